"""What was usual before each day, judged without knowing any weekday."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import scipy.sparse as sparse

from dockcast.days.settings import FeatureSettings


def log_ratio(seen: np.ndarray, expected: np.ndarray, prior: float) -> np.ndarray:
    """The log of seen over expected trips, with `prior` imaginary trips added to each."""
    return np.log((seen + prior) / (expected + prior))


@dataclass
class Usual:
    """Weighted means over earlier days. The first day stands in for those before it.

    Attributes:
        weights: Day by earlier day. Each row adds up to 1.

    >>> Usual.recent(4, FeatureSettings(memory_days=2)).of(np.array([10.0, 20, 40, 0])).tolist()
    [10.0, 10.0, 15.0, 30.0]
    """

    weights: sparse.csr_array

    @classmethod
    def recent(cls, days: int, settings: FeatureSettings) -> Self:
        """Each of the last weeks' days counts the same."""
        return cls._from_lags(np.ones((days, settings.memory_days)))

    @classmethod
    def similar(cls, departures: np.ndarray, settings: FeatureSettings) -> Self:
        """Days count by how recent they are and how alike their rush hours, which compares like with like.

        Args:
            departures: Day by clock hour.
            settings: The memory, and what counts as alike.
        """
        morning = departures[:, slice(*settings.rush_hours)].sum(axis=1)
        midday = departures[:, slice(*settings.midday_hours)].sum(axis=1)
        rush = log_ratio(morning, midday + settings.count_prior, settings.count_prior)  # midday is two parts of a day
        lags = np.arange(1, settings.memory_days + 1)
        earlier = np.arange(len(departures))[:, None] - lags
        distance = (rush[:, None] - rush[earlier.clip(0)]) / settings.rush_bandwidth
        similarity = np.exp(-0.5 * distance**2) + settings.least_similarity
        weights = similarity * np.exp(-lags / settings.fading_days) * (earlier >= 0)
        weights[0, 0] = 1
        return cls._from_lags(weights)

    @classmethod
    def _from_lags(cls, weights: np.ndarray) -> Self:
        day, lag = np.indices(weights.shape).reshape(2, -1)
        shares = (weights / weights.sum(axis=1, keepdims=True)).ravel()
        return cls(sparse.csr_array((shares, (day, (day - lag - 1).clip(0))), (len(weights),) * 2))

    def of(self, values: np.ndarray) -> np.ndarray:
        """For each day, the mean of earlier days' `values`, whose first axis is the day."""
        return (self.weights.astype(values.dtype) @ values.reshape(len(values), -1)).reshape(values.shape)

    def anomaly(self, values: np.ndarray) -> np.ndarray:
        """How far each day's `values` were above that mean."""
        return values - self.of(values)
