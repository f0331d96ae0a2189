"""Demand models by name, and in files."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import polars as pl

from dockcast.core.errors import DockcastError, require_choice
from dockcast.core.model_file import open_model_file, write_model_file
from dockcast.demand import paper
from dockcast.demand.base import DemandModel
from dockcast.demand.default import DefaultDemand
from dockcast.demand.format_1 import migrate

HOURS_A_WEEK = 168


@dataclass(eq=False, repr=False, kw_only=True)
class HourOfWeek(DemandModel):
    """The baseline: the mean of log(1 + count) for each hour of the week.

    Args:
        seed: Unused, as nothing is random.
    """

    seed: int = 0
    fitted: ClassVar[dict[str, Any]] = DemandModel.fitted | {"means_": np.ndarray}

    def _learn(self, frame: pl.DataFrame) -> None:
        logs, slots = np.log1p(frame["count"].to_numpy()), self._slots(frame)
        sums, rows = np.bincount(slots, logs, HOURS_A_WEEK), np.bincount(slots, minlength=HOURS_A_WEEK)
        self.means_ = np.where(rows > 0, sums / rows.clip(1), logs.mean())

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
    """Refuse a setting that none of the named models has."""
    known = sorted({key for name in names for key in make_model(name).get_params()})
    for key in settings:
        require_choice(key, known, f"setting for {', '.join(names[:3])}")


def save_model(model: DemandModel, path: str | Path) -> None:
    """Save a fitted model, with its settings, as data.

    Args:
        model: One of dockcast's demand models.
        path: The file to write. It is replaced whole or not at all.
    """
    names = {kind: name for name, kind in MODELS.items()}
    if type(model) not in names:
        raise DockcastError(f"A {type(model).__name__} cannot be saved. Give one of dockcast's own demand models.")
    write_model_file(path, "demand", {"model": names[type(model)]} | model.to_state(), model.libraries)


def load_model(path: str | Path) -> DemandModel:
    """Open a model that this or an earlier version saved. No code in the file is run.

    Args:
        path: The model file.

    Returns:
        The fitted model.

    Raises:
        DockcastError: The file is damaged or newer, or needs another version of a library.
    """
    with open_model_file(path, "demand") as file:
        state = migrate(file.payload) if file.format == 1 else file.state
        if state["model"] not in MODELS:
            raise DockcastError(
                f"{path} holds a model, {state['model']!r}, that this dockcast lacks. Upgrade dockcast."
            )
        return MODELS[state["model"]].from_state(state)
