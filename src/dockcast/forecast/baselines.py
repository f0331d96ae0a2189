"""Forecasts from the same hour of earlier weeks."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from dockcast.forecast.history import History


@dataclass
class HourOfWeekMean:
    """The mean of that hour of the week over the last `weeks` that have data for it."""

    weeks: int

    def fit(self, history: History) -> None:
        pass

    def predict(self, history: History, hours: np.ndarray) -> np.ndarray:
        time = pl.col("time").dt
        slot = history.conditions.select(time.weekday().cast(int) * 24 + time.hour()).to_series().to_numpy()
        known = np.flatnonzero(history.panel.observed)
        mean = np.zeros((2, len(hours), history.panel.stations.height), np.float32)
        for position, hour in enumerate(hours):
            counts = history.panel.counts[:, known[slot[known] == slot[hour]][-self.weeks :]]
            mean[:, position] = np.nansum(counts, axis=1) / np.maximum((~np.isnan(counts)).sum(axis=1), 1)
        return mean
