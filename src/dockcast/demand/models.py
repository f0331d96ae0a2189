"""Demand models by name, and in files."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from dockcast.core.errors import require_choice
from dockcast.core.model_file import pack, read_model, unpack, write_model
from dockcast.demand import paper
from dockcast.demand.base import DemandModel
from dockcast.demand.default import DefaultDemand
from dockcast.demand.learners import LevelAndTrees, Networks
from dockcast.demand.level import Additive


@dataclass(eq=False, repr=False, kw_only=True)
class HourOfWeek(DemandModel):
    """The baseline: the mean of log(1 + count) for each hour of the week."""

    seed: int = 0

    def _learn(self, frame: pl.DataFrame) -> None:
        logs, slots = np.log1p(frame["count"].to_numpy()), self._slots(frame)
        self.means_ = (np.bincount(slots, logs, 168) + 1e-9 * logs.mean()) / (np.bincount(slots, minlength=168) + 1e-9)

    def _forecast(self, frame: pl.DataFrame) -> np.ndarray:
        return np.expm1(self.means_[self._slots(frame)])

    def _slots(self, frame: pl.DataFrame) -> np.ndarray:
        return ((frame["time"].dt.weekday().cast(int) - 1) * 24 + frame["time"].dt.hour()).to_numpy()


MODELS: dict[str, type[DemandModel]] = {
    "default": DefaultDemand,
    "svm": paper.SVM,
    "neural-network": paper.NeuralNetwork,
    "poisson": paper.PoissonRegression,
    "random-forest": paper.RandomForest,
    "extra-trees": paper.ExtraTrees,
    "gradient-boosting": paper.GradientBoosting,
    "linear-combination": paper.LinearCombination,
    "discriminating-linear-combination": paper.DiscriminatingLinearCombination,
    "hour-sliced": paper.HourSliced,
    "hour-of-week": HourOfWeek,
}


def make_model(name: str, seed: int = 0, settings: Mapping[str, Any] | None = None) -> DemandModel:
    """A model with those of `settings` that it has."""
    model = MODELS[require_choice(name, MODELS, "demand model")]()
    return model.set_params(
        **{key: value for key, value in ({"seed": seed} | dict(settings or {})).items() if key in model.get_params()}
    )


def check_settings(names: list[str], settings: Mapping[str, Any]) -> None:
    known = sorted({key for name in names for key in make_model(name).get_params()})
    for key in settings:
        require_choice(key, known, f"setting for {', '.join(names[:3])}")


def save_model(model: DemandModel, path: str | Path) -> None:
    write_model(path, "demand", {}, pack(model))


def load_model(path: str | Path) -> DemandModel:
    return unpack(read_model(path, "demand")[1], list(MODELS.values()), [Additive, LevelAndTrees, Networks], path)
