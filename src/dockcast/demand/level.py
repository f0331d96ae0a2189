"""The daily level of log demand, as a Gaussian process."""

from dataclasses import dataclass, replace
from itertools import product

import numpy as np
import polars as pl
import scipy.linalg

from dockcast.demand.features import DAYS_A_YEAR

# The candidates of `likeliest_prior`: a steady, a usual and a fast-changing system, each with calm to erratic days.
# They were chosen on five cities' daily totals and on the training parts of the benchmarks' tables.
TRENDS_AND_DRIFTS = ((0.0, 0.006), (0.15, 0.012), (0.5, 0.024))
DAY_NOISES = (0.09, 0.15, 0.25)
MAX_DAYS_COMPARED = 730  # the cost is cubic, and the latest days say most about the next


def days_since_1970(frame: pl.DataFrame) -> np.ndarray:
    """The day of each row's `time`."""
    return frame["time"].dt.date().cast(pl.Int32).to_numpy()


@dataclass(frozen=True)
class LevelPrior:
    """How the level may move, as a sum of independent parts. Sizes are standard deviations of log demand.

    The defaults suit forecasts of a few days. For longer ones, `likeliest_prior` adapts them to the system.

    Attributes:
        mean: A constant: the system's size.
        drift: One day's step of a random walk.
        growth: A smooth rise or fall.
        growth_days: The length scale of `growth`.
        trend: A straight line's change in a year.
        trend_days: After the training days, the line's slope fades with this time constant.
        season: A yearly wave of a fixed shape, which a part of a year is enough to learn.
        season_peak: The day of the year at which that wave peaks.
        season_flatness: 1 makes it a cosine. More gives it a long summer and a short, deep winter.
        yearly: A cycle of any shape that repeats each year.
        yearly_sharpness: The larger, the finer that cycle's detail.
        spell: Good and bad spells.
        spell_days: The time constant of spells.
        day_noise: Each day's own luck, which is no part of the level.
    """

    mean: float = 2.0
    drift: float = 0.012
    growth: float = 0.25
    growth_days: float = 500
    trend: float = 0.0
    trend_days: float = 730
    season: float = 0.0
    season_peak: int = 200
    season_flatness: float = 1.0
    yearly: float = 0.10
    yearly_sharpness: float = 4.0
    spell: float = 0.04
    spell_days: float = 8
    day_noise: float = 0.09

    def covariance(self, a: np.ndarray, b: np.ndarray, seen: np.ndarray) -> np.ndarray:
        """The covariance of the levels on days `a` and `b`, which broadcast. `seen` are the training days, in order."""
        apart = np.abs(a - b)
        lag = np.arange(apart.max(initial=0) + 1)
        stationary = (
            self.mean**2
            + self.growth**2 * np.exp(-0.5 * (lag / self.growth_days) ** 2)
            + self.yearly**2 * np.exp(-self.yearly_sharpness * np.sin(np.pi * lag / DAYS_A_YEAR) ** 2)
            + self.spell**2 * np.exp(-lag / self.spell_days)
        )
        walk = self.drift**2 * (np.abs(a - seen[0]) + np.abs(b - seen[0]) - apart) / 2
        line = self.trend**2 * self._damped_years(a, seen) * self._damped_years(b, seen)
        return stationary[apart] + walk + line + self.season**2 * self._wave(a) * self._wave(b)

    def cholesky(self, seen: np.ndarray) -> np.ndarray:
        """The lower Cholesky factor of the covariance of the training days' levels, with their own luck."""
        covariance = self.covariance(seen[:, None], seen, seen) + self.day_noise**2 * np.eye(len(seen))
        return scipy.linalg.cholesky(covariance, lower=True)

    def posterior_variance(self, days: np.ndarray, seen: np.ndarray) -> np.ndarray:
        """How uncertain the level on `days` remains, once the days `seen` are known."""
        cross = self.covariance(seen[:, None], days, seen)
        explained = scipy.linalg.solve_triangular(self.cholesky(seen), cross, lower=True)
        return self.covariance(days, days, seen) - (explained**2).sum(axis=0)

    def _damped_years(self, days: np.ndarray, seen: np.ndarray) -> np.ndarray:
        inside = days.clip(seen[0], seen[-1])
        beyond = days - inside
        damped = np.sign(beyond) * self.trend_days * -np.expm1(-np.abs(beyond) / self.trend_days)
        return (inside - seen[0] + damped) / DAYS_A_YEAR

    def _wave(self, days: np.ndarray) -> np.ndarray:
        wintriness = np.abs(np.sin(np.pi * (days - self.season_peak) / DAYS_A_YEAR))
        return 1 - 2 * wintriness ** (2 * self.season_flatness)


def likeliest_prior(prior: LevelPrior, days: np.ndarray, levels: np.ndarray, *, with_trend: bool) -> LevelPrior:
    """The prior with the trend, drift, noise and hemisphere under which the levels are likeliest (empirical Bayes).

    Args:
        prior: The other settings.
        days: Days since 1970, in order.
        levels: Each day's log demand, without the effects of its calendar and weather.
        with_trend: Whether the level may have a trend.
    """
    days, levels = days[-MAX_DAYS_COMPARED:], levels[-MAX_DAYS_COMPARED:]

    def log_likelihood(candidate: LevelPrior) -> float:
        factor = candidate.cholesky(days)
        whitened = scipy.linalg.solve_triangular(factor, levels, lower=True)
        return float(-0.5 * whitened @ whitened - np.log(np.diag(factor)).sum())

    candidates = (
        replace(prior, trend=trend if with_trend else 0.0, drift=drift, day_noise=noise)
        for (trend, drift), noise in product(TRENDS_AND_DRIFTS, DAY_NOISES)
    )
    northern = max(candidates, key=log_likelihood)
    southern = replace(northern, season_peak=round(prior.season_peak - DAYS_A_YEAR / 2))
    return max((northern, southern), key=log_likelihood)
