"""An additive model of log demand, whose daily level drifts smoothly."""

from dataclasses import dataclass, field
from typing import Self

import numpy as np
import polars as pl
import scipy.linalg
import scipy.sparse as sparse

from dockcast.demand.features import CALENDAR
from dockcast.demand.level import LevelPrior


@dataclass(frozen=True)
class AdditiveSettings:
    """The additive model's settings, set by judgement.

    All terms share one ridge penalty, so a term with a larger scale is held back less.

    Attributes:
        level: How the daily level may move.
        hour_noise: The standard deviation of a busy hour's log demand. Quiet hours add Poisson noise to it.
        ridge: The penalty on the coefficients' squares.
        knots: How many straight pieces make up the effect of each weather feature.
        hour_scale: The scale of the daily profiles of working days and days off.
        season_scale: The scale of the profile's change with the seasons.
        weather_scale: The scale of the weather and further features, once standardised.
    """

    level: LevelPrior = field(default_factory=LevelPrior)
    hour_noise: float = 0.3
    ridge: float = 1.0
    knots: int = 4
    hour_scale: float = 3.0
    season_scale: float = 0.3
    weather_scale: float = 0.15

    @property
    def daily_drift(self) -> float:
        """The variance that the level gains in a day."""
        return self.level.drift**2


def one_hot(features: pl.DataFrame, name: str, first: int, count: int) -> np.ndarray:
    """Row by value, for a feature whose values are `count` whole numbers from `first`."""
    return np.eye(count)[features[name].to_numpy().astype(int) - first]


@dataclass
class Additive:
    """log(1 + count) = hour by kind of day + piecewise-linear weather + level(day) + the day's own luck.

    The level is a Gaussian process, solved together with the other terms, so season and temperature share the credit.

    Attributes:
        settings: What it was fitted with.
        knots: For each weather or further feature, where its straight pieces start.
        scales: For each of those, its mean and standard deviation in training.
        coefficients: The weight of each term.
        days: The training days, since 1970.
        day_weights: Their weights in the Gaussian process's mean.
    """

    settings: AdditiveSettings
    knots: dict[str, np.ndarray]
    scales: dict[str, tuple[float, float]]
    coefficients: np.ndarray
    days: np.ndarray
    day_weights: np.ndarray

    @classmethod
    def fit(cls, features: pl.DataFrame, day: np.ndarray, target: np.ndarray, settings: AdditiveSettings) -> Self:
        """Fit by generalised least squares.

        Args:
            features: From `hourly_features`.
            day: Each row's day, since 1970.
            target: Each row's log(1 + count).
            settings: The model's settings.
        """
        amounts = {c.name: c.drop_nulls().to_numpy() for c in features if c.name not in CALENDAR and c.count()}
        shares = np.arange(settings.knots) / settings.knots
        knots = {name: np.unique(np.quantile(values, shares)) for name, values in amounts.items()}
        scales = {name: (float(values.mean()), float(values.std()) or 1.0) for name, values in amounts.items()}
        days, which = np.unique(day, return_inverse=True)
        model = cls(settings, knots, scales, np.zeros(0), days, np.zeros(0))

        terms, weights = model._design(features), model._precisions(features, target)
        by_day = sparse.csr_array((weights, (which, np.arange(len(day)))))
        day_precision = scipy.linalg.cho_solve((settings.level.cholesky(days), True), np.eye(len(days)))
        penalty = settings.ridge / settings.hour_noise**2 * np.eye(terms.shape[1])
        cross = by_day @ terms
        normal = np.block(
            [[(terms.T * weights) @ terms + penalty, cross.T], [cross, day_precision + np.diag(by_day.sum(axis=1))]]
        )
        totals = np.concatenate([terms.T @ (weights * target), by_day @ target])
        model.coefficients, day_effects = np.split(scipy.linalg.solve(normal, totals, assume_a="pos"), [terms.shape[1]])
        model.day_weights = day_precision @ day_effects
        return model

    def level(self, day: np.ndarray) -> np.ndarray:
        """The level on each day, since 1970."""
        days, which = np.unique(day, return_inverse=True)
        return (self.settings.level.covariance(days[:, None], self.days, self.days) @ self.day_weights)[which]

    def shape(self, features: pl.DataFrame) -> np.ndarray:
        """Each row's sum of the terms other than the level."""
        return self._design(features) @ self.coefficients

    def observed_levels(self, features: pl.DataFrame, day: np.ndarray, target: np.ndarray) -> np.ndarray:
        """For each distinct day, what the other terms leave of its target: the level and the day's own luck."""
        which, weights = np.unique(day, return_inverse=True)[1], self._precisions(features, target)
        return np.bincount(which, weights * (target - self.shape(features))) / np.bincount(which, weights)

    def _precisions(self, features: pl.DataFrame, target: np.ndarray) -> np.ndarray:
        """Quiet hours are mostly noise, and say little about a day's level."""
        usual = features.select(pl.lit(pl.Series(target)).mean().over("hour", "off")).to_series().to_numpy()
        return 1 / (self.settings.hour_noise**2 + np.exp(-usual))

    def _design(self, features: pl.DataFrame) -> np.ndarray:
        settings, hour = self.settings, one_hot(features, "hour", 0, 24)
        column = {name: features[name].to_numpy()[:, None] for name in CALENDAR}
        terms = [
            settings.hour_scale * hour,
            settings.hour_scale * hour * column["off"],
            hour * column["off_before"],
            hour * column["off_after"],
            one_hot(features, "weekday", 1, 7),
            column["holiday"],
            column["year_end"],
            column["long_break"],
            # Centred, so that the seasons change the day's profile here, and its total only through the level.
            settings.season_scale * (hour - 1 / 24) * column["summer"],
            settings.season_scale * (hour - 1 / 24) * column["spring"],
        ]
        for name, knots in self.knots.items():
            mean, deviation = self.scales[name]
            hinges = np.maximum(features[name].fill_null(mean).to_numpy()[:, None] - knots, 0)
            terms.append(settings.weather_scale * hinges / deviation)
        return np.hstack(terms)
