"""Prediction intervals: errors on held-out fortnights, widened by what is unknown of the level."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import ndtri

from dockcast.core.errors import require_between
from dockcast.demand.additive import Additive
from dockcast.demand.features import DAYS_A_YEAR

PROBABILITIES = np.linspace(0.005, 0.995, 199)
SIZE_BANDS = 6  # quiet hours have wider errors on the log scale, so each band of sizes gets quantiles of its own
HELD_OUT_DISTANCE = 4  # days from a held-out hour to the nearest training day, on average
# Systems grow more often than they shrink. Both were chosen for the coverage a year ahead, on the same data as the
# level's prior.
TREND_RISE = 0.8
TREND_FALL = 0.25


@dataclass
class Intervals:
    """The distribution of errors in log(1 + count).

    Attributes:
        probabilities: Those at which `errors` has quantiles.
        band_centres: The mean prediction in each band of sizes.
        errors: Band by probability: the held-out errors' quantiles, less their median.
        held_out_distance: The errors already hold the level's uncertainty at this many days from the training days.
        trend_rise: The standard deviation of a rise in the yearly growth of log demand after the training days.
            New stations and prices cause such changes, and the past does not show them coming.
        trend_fall: The same for a fall.
        drift_only: Whether the level's uncertainty is that of its random walk alone, as in files of format 1.
    """

    probabilities: np.ndarray
    band_centres: np.ndarray
    errors: np.ndarray
    held_out_distance: int
    trend_rise: float
    trend_fall: float
    drift_only: bool

    @classmethod
    def fit(cls, predicted: np.ndarray, actual: np.ndarray) -> Self:
        """Learn from held-out predictions and outcomes, both on the log scale."""
        bands = np.array_split(np.argsort(predicted), SIZE_BANDS)
        errors = [(actual - predicted)[band] for band in bands]
        return cls(
            PROBABILITIES,
            np.array([predicted[band].mean() for band in bands]),
            np.array([np.quantile(band, PROBABILITIES) - np.median(band) for band in errors]),
            HELD_OUT_DISTANCE,
            TREND_RISE,
            TREND_FALL,
            drift_only=False,
        )

    def quantiles(
        self, predicted: np.ndarray, additive: Additive, day: np.ndarray, probabilities: Sequence[float]
    ) -> np.ndarray:
        """Row by probability: the outcomes' quantiles, on the log scale. Errors add as independent normal ones would.

        Args:
            predicted: Each row's prediction, on the log scale.
            additive: The model that gave its level.
            day: Each row's day, since 1970.
            probabilities: The quantiles wanted.
        """
        level_variance = self._level_variance(additive, day)
        years_ahead = (day - additive.days[-1]).clip(0) / DAYS_A_YEAR
        columns = []
        for probability in probabilities:
            require_between(probability, self.probabilities[0], self.probabilities[-1], "A quantile")
            by_band = [np.interp(probability, self.probabilities, errors) for errors in self.errors]
            error, score = np.interp(predicted, self.band_centres, by_band), ndtri(probability)
            variance = level_variance + ((self.trend_rise if score > 0 else self.trend_fall) * years_ahead) ** 2
            columns.append(predicted + np.sign(score) * np.sqrt(error**2 + score**2 * variance))
        return np.column_stack(columns)

    def _level_variance(self, additive: Additive, day: np.ndarray) -> np.ndarray:
        """For each day, the variance of the level beyond what the held-out errors hold."""
        prior, seen = additive.settings.level, additive.days
        days, which = np.unique(day, return_inverse=True)
        if self.drift_only:
            variance = prior.drift**2 * (np.abs(days[:, None] - seen).min(axis=1) - self.held_out_distance)
        else:
            posterior = prior.posterior_variance(np.append(days, seen[-1] + self.held_out_distance), seen)
            variance = posterior[:-1] - posterior[-1]
        return variance.clip(0)[which]
