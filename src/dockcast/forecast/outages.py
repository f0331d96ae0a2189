"""The share of trips wanted that will be made: a station serves nobody while it is empty, full or out of service."""

from dataclasses import dataclass

import numpy as np

from dockcast.forecast.days import Day
from dockcast.forecast.settings import OutageSettings
from dockcast.forecast.smoothing import with_adjacent_hours


@dataclass(frozen=True)
class Outages:
    """Each station's record of being blocked.

    Attributes:
        settings: Its settings.
        blocked: Weighted hours blocked, by kind of day, direction, clock hour and station.
        hours: Weighted hours with data, in the same shape.
        last: The share of the latest hour that was blocked, by direction and station.
        last_hour: That hour, since 1970.
    """

    settings: OutageSettings
    blocked: np.ndarray
    hours: np.ndarray
    last: np.ndarray
    last_hour: int

    @classmethod
    def empty(cls, settings: OutageSettings) -> "Outages":
        """A record of no station."""
        nothing = np.zeros((2, 2, 24, 0), np.float32)
        return cls(settings, nothing, nothing, np.zeros((2, 0), np.float32), 0)

    def after(self, day: Day, blocked: np.ndarray, is_known: np.ndarray) -> "Outages":
        """The record with these hours, given by direction, hour and station. Further stations follow the old ones."""
        if not is_known.any():
            return self
        decay = np.float32(0.5 ** (len(day.hours) / 24 / self.settings.half_life))
        sums = []
        for old, new in ((self.blocked, blocked * is_known), (self.hours, is_known.astype(np.float32))):
            sums.append(_widened(old * decay, blocked.shape[-1]))
            sums[-1][day.kind] += day.by_clock_hour(new)
        last = int(np.flatnonzero(is_known.any(axis=(0, 2)))[-1])
        return Outages(self.settings, sums[0], sums[1], blocked[:, last].copy(), int(day.since_1970[last]))

    def served(self, day: Day, stations: int) -> np.ndarray:
        """By direction, hour and station. The latest state fades into what is usual at that time of day."""
        prior = self.settings.prior_hours
        all_day = self.blocked.sum(axis=(0, 2))[:, None] / (self.hours.sum(axis=(0, 2))[:, None] + prior)
        blocked, hours = (with_adjacent_hours(sums[day.kind])[:, day.clock] for sums in (self.blocked, self.hours))
        usual = (blocked + prior * all_day) / (hours + prior)
        lasting = np.exp((self.last_hour - day.since_1970) / self.settings.fades_in)[:, None]
        return 1 - _widened(usual + lasting * (self.last[:, None] - usual), stations)


def _widened(values: np.ndarray, stations: int) -> np.ndarray:
    return np.pad(values, [*[(0, 0)] * (values.ndim - 1), (0, stations - values.shape[-1])])
