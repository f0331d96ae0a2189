"""dockcast's own model of hourly demand."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from scipy.special import ndtri

from dockcast.core.errors import require_between
from dockcast.core.splits import block_folds
from dockcast.demand.base import DemandModel
from dockcast.demand.features import all_features
from dockcast.demand.learners import LevelAndTrees, Networks, break_factor
from dockcast.demand.level import DAILY_DRIFT, days_since_1970
from dockcast.demand.table import TARGETS

LEVELS = np.linspace(0.005, 0.995, 199)
SIZE_BANDS = 6


@dataclass(eq=False, repr=False, kw_only=True)
class DefaultDemand(DemandModel):
    """log(1 + count) = a drifting level + the mean of boosted trees and neural networks.

    Half the weight goes to the networks. The trees' half is shared between the total and, where the table has
    them, casual and registered riders added up. Intervals come from errors on held-out fortnights.
    """

    seed: int = 0
    assume_breaks: bool = True

    def _learn(self, frame: pl.DataFrame) -> None:
        self.context_ = {
            column.name: column.to_list() if column.dtype == pl.String else column.to_numpy()
            for column in frame.drop(TARGETS, strict=False)
        }
        features, day = self._features(frame), days_since_1970(frame)
        ordinary = {name: frame[name].to_numpy() / self._breaks(features) for name in TARGETS if name in frame.columns}
        counts = ordinary["count"]
        self.total_ = LevelAndTrees.fit(features, day, counts, self.seed)
        self.networks_ = Networks.fit(self.total_.additive, features, day, counts, self.seed)
        adds_up = len(ordinary) == len(TARGETS) and np.allclose(ordinary["casual"] + ordinary["registered"], counts)
        self.parts_ = [LevelAndTrees.fit(features, day, ordinary[part], self.seed) for part in TARGETS[1:] if adds_up]

        fold, held_out = block_folds(frame["time"], 3), np.zeros(len(day))
        for number in np.unique(fold):
            rest = LevelAndTrees.fit(
                features.filter(fold != number), day[fold != number], counts[fold != number], self.seed, rounds=250
            )
            held_out[fold == number] = rest.predict(features.filter(fold == number), day[fold == number])
        self.band_centres_, self.errors_ = _errors_by_size(held_out, np.log1p(counts) - held_out)

    def _forecast(self, frame: pl.DataFrame) -> np.ndarray:
        features, day = self._features(frame), days_since_1970(frame)
        trees = self.total_.predict(features, day)
        if self.parts_:
            added = sum(np.expm1(part.predict(features, day)).clip(0) for part in self.parts_)
            trees = 0.35 * trees + 0.65 * np.log1p(added)
        return np.expm1((trees + self.networks_.predict(features, day)) / 2) * self._breaks(features)

    def predict_quantiles(self, X: Any, quantiles: tuple[float, ...] = (0.1, 0.9)) -> np.ndarray:
        """Row by quantile. Intervals widen with the distance from the training days, as the level may have drifted."""
        centre = np.log1p(self.predict(X))
        drift = DAILY_DRIFT * np.maximum(self.total_.additive.days_from_data(days_since_1970(self._checked(X))) - 4, 0)
        columns = []
        for quantile in quantiles:
            require_between(quantile, LEVELS[0], LEVELS[-1], "A quantile")
            error = np.interp(
                centre, self.band_centres_, [np.interp(quantile, LEVELS, errors) for errors in self.errors_]
            )
            columns.append(centre + np.sign(error) * np.sqrt(error**2 + ndtri(quantile) ** 2 * drift))
        return np.expm1(np.column_stack(columns)).clip(0)

    def _features(self, frame: pl.DataFrame) -> pl.DataFrame:
        context = self._typed(pl.DataFrame(self.context_), [])
        return all_features(frame, context, self.inputs_, self.categories_)

    def _breaks(self, features: pl.DataFrame) -> np.ndarray:
        return break_factor(features) if self.assume_breaks else np.ones(features.height)


def _errors_by_size(predicted: np.ndarray, errors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Quiet hours have wider errors on the log scale, so each band of sizes gets quantiles of its own."""
    bands = np.array_split(np.argsort(predicted), SIZE_BANDS)
    quantiles = np.array([np.quantile(errors[band], LEVELS) for band in bands])
    return np.array([predicted[band].mean() for band in bands]), quantiles - quantiles[:, [len(LEVELS) // 2]]
