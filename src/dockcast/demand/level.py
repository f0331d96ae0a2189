"""An additive model of log demand, whose daily level drifts smoothly."""

from dataclasses import dataclass

import numpy as np
import polars as pl
import scipy.linalg
import scipy.sparse as sparse

from dockcast.demand.features import CALENDAR

DAY_NOISE = 0.09**2
DAILY_DRIFT = 0.012**2
HOUR_NOISE = 0.3**2
RIDGE = 1.0
KNOTS = 4


def days_since_1970(frame: pl.DataFrame) -> np.ndarray:
    return frame["time"].dt.date().cast(pl.Int32).to_numpy()


def _covariance(days: np.ndarray, others: np.ndarray) -> np.ndarray:
    """A random walk, slow growth, a yearly cycle and spells of a week or two. Days count from the first in training."""
    a, b = days[:, None].astype(float), others[None, :].astype(float)
    apart = np.abs(a - b)
    walk = DAILY_DRIFT * (np.abs(a) + np.abs(b) - apart) / 2
    growth = 0.25**2 * np.exp(-0.5 * (apart / 500) ** 2)
    yearly = 0.10**2 * np.exp(-4 * np.sin(np.pi * apart / 365.25) ** 2)
    return 4.0 + walk + growth + yearly + 0.04**2 * np.exp(-apart / 8)


@dataclass
class Additive:
    """log(1 + count) = hour by kind of day + piecewise-linear weather + level(day) + the day's own luck.

    The level is a Gaussian process, solved together with the other terms, so season and temperature share the credit.
    """

    knots: dict[str, np.ndarray]
    scales: dict[str, tuple[float, float]]
    coefficients: np.ndarray
    first_day: int
    days: np.ndarray
    day_weights: np.ndarray

    @classmethod
    def fit(cls, features: pl.DataFrame, day: np.ndarray, target: np.ndarray) -> "Additive":
        smooth = [name for name in features.columns if name not in CALENDAR and features[name].count()]
        values = {name: features[name].drop_nulls().to_numpy() for name in smooth}
        knots = {name: np.unique(np.quantile(v, np.arange(KNOTS) / KNOTS)) for name, v in values.items()}
        scales = {name: (float(v.mean()), float(v.std()) or 1.0) for name, v in values.items()}
        days, which = np.unique(day - day.min(), return_inverse=True)
        model = cls(knots, scales, np.zeros(0), int(day.min()), days, np.zeros(0))

        # Quiet hours are mostly noise, and say little about a day's level.
        usual = np.expm1(
            pl.DataFrame({"y": target}).select(pl.mean("y").over(features["hour"], features["off"]))["y"].to_numpy()
        )
        weights = 1 / (HOUR_NOISE + 1 / (usual + 1))
        terms = model._design(features)
        by_day = sparse.csr_array((weights, (which, np.arange(len(day)))))
        prior = scipy.linalg.inv(_covariance(days, days) + DAY_NOISE * np.eye(len(days)))
        cross = by_day @ terms
        normal = np.block(
            [
                [(terms.T * weights) @ terms + RIDGE / HOUR_NOISE * np.eye(terms.shape[1]), cross.T],
                [cross, prior + np.diag(by_day.sum(axis=1))],
            ]
        )
        solution = scipy.linalg.solve(
            normal, np.concatenate([terms.T @ (weights * target), by_day @ target]), assume_a="pos"
        )
        model.coefficients, model.day_weights = solution[: terms.shape[1]], prior @ solution[terms.shape[1] :]
        return model

    def level(self, day: np.ndarray) -> np.ndarray:
        days, which = np.unique(day - self.first_day, return_inverse=True)
        return (_covariance(days, self.days) @ self.day_weights)[which]

    def shape(self, features: pl.DataFrame) -> np.ndarray:
        return self._design(features) @ self.coefficients

    def days_from_data(self, day: np.ndarray) -> np.ndarray:
        days, which = np.unique(day - self.first_day, return_inverse=True)
        return np.abs(days[:, None] - self.days).min(axis=1)[which]

    def _design(self, features: pl.DataFrame) -> np.ndarray:
        hour = np.eye(24)[features["hour"].to_numpy().astype(int)]
        column = {name: features[name].to_numpy()[:, None] for name in CALENDAR}
        parts = [3 * hour, 3 * hour * column["off"], hour * column["off_before"], hour * column["off_after"]]
        parts += [
            np.eye(7)[features["weekday"].to_numpy().astype(int) - 1],
            column["holiday"],
            column["year_end"],
            column["long_break"],
        ]
        parts += [0.3 * (hour - 1 / 24) * column[name] for name in ("summer", "spring")]
        for name, knots in self.knots.items():
            mean, spread = self.scales[name]
            parts.append(0.15 * np.maximum(features[name].fill_null(mean).to_numpy()[:, None] - knots, 0) / spread)
        return np.hstack(parts)
