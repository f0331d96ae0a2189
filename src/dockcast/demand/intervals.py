"""Prediction intervals: errors on held-out fortnights, widened by what is unknown of the level."""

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
TREND_CHANGE = 0.4  # chosen for the coverage a year ahead, on the data that chose the level's prior


@dataclass
class Intervals:
    """The distribution of errors in log(1 + count).

    Attributes:
        probabilities: Those at which `errors` has quantiles.
        band_centres: The mean prediction in each band of sizes.
        errors: Band by probability: the held-out errors' quantiles, less their median.
        held_out_distance: The errors already hold the level's uncertainty at this many days from the training days.
        trend_change: The standard deviation of a change in the yearly growth of log demand after the training days.
            New stations and prices cause such changes, and the past does not show them coming.
        drift_only: Whether the level's uncertainty is that of its random walk alone, as in files of format 1.
    """

    probabilities: np.ndarray
    band_centres: np.ndarray
    errors: np.ndarray
    held_out_distance: int
    trend_change: float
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
            TREND_CHANGE,
            drift_only=False,
        )

    def level_variance(self, additive: Additive, day: np.ndarray) -> np.ndarray:
        """For each day, the variance of the level beyond what the held-out errors hold."""
        prior, seen = additive.settings.level, additive.days
        days, which = np.unique(day, return_inverse=True)
        if self.drift_only:
            variance = prior.drift**2 * (np.abs(days[:, None] - seen).min(axis=1) - self.held_out_distance)
        else:
            posterior = prior.posterior_variance(np.append(days, seen[-1] + self.held_out_distance), seen)
            variance = posterior[:-1] - posterior[-1]
        years_ahead = (days - seen[-1]).clip(0) / DAYS_A_YEAR
        return (variance.clip(0) + (self.trend_change * years_ahead) ** 2)[which]

    def quantile(self, predicted: np.ndarray, level_variance: np.ndarray, probability: float) -> np.ndarray:
        """A quantile of each outcome, on the log scale. The two kinds of error add as independent normal ones would."""
        require_between(probability, self.probabilities[0], self.probabilities[-1], "A quantile")
        by_band = [np.interp(probability, self.probabilities, errors) for errors in self.errors]
        error, score = np.interp(predicted, self.band_centres, by_band), ndtri(probability)
        return predicted + np.sign(score) * np.sqrt(error**2 + score**2 * level_variance)
