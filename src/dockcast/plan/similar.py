"""Earlier days like the one being planned, and how much each counts."""

from dataclasses import dataclass

import numpy as np

from dockcast.forecast import History
from dockcast.forecast.days import days_in

DAYS_BACK = 120


@dataclass(frozen=True)
class EarlierDays:
    """One clock time on each of some days. Arrays are by day, oldest first.

    Attributes:
        start: The hour's number in the history.
        kind: 1 on a day off.
        weekday: From 0 for Monday.
    """

    start: np.ndarray
    kind: np.ndarray
    weekday: np.ndarray

    @classmethod
    def like(cls, history: History, hour: int, until: int) -> "EarlierDays":
        """The clock time of `hour`, on each day that has it in the `DAYS_BACK` days up to the hour `until`."""
        clock = next(days_in(history, np.array([hour]))).clock[0]
        rows = [
            (start, day.kind, day.weekday)
            for day in days_in(history, np.arange(max(until - 24 * DAYS_BACK, 0), until + 1))
            for start in day.hours[day.clock == clock][:1]
        ]
        return cls(*np.array(rows, np.int64).reshape(-1, 3).T)

    def __getitem__(self, which: np.ndarray) -> "EarlierDays":
        return EarlierDays(self.start[which], self.kind[which], self.weekday[which])

    def observed(self, history: History, offsets: np.ndarray) -> np.ndarray:
        """Whether the counts are complete at each day's start plus every one of these hours."""
        known, hours = history.panel.observed, self.start[:, None] + offsets
        return ((hours >= 0) & (hours < len(known)) & known[hours.clip(0, len(known) - 1)]).all(axis=1)

    def weights(self, start: np.ndarray, weekday: np.ndarray, half_life: float, other_weekday: float) -> np.ndarray:
        """How much each day says of others: half for each `half_life` days apart, and less on another weekday."""
        recency = 0.5 ** (np.abs(start - self.start) / 24 / half_life)
        return recency * np.where(weekday == self.weekday, 1, other_weekday)
