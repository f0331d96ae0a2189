"""What status says about each station and hour, for a period of any length."""

from dataclasses import dataclass

import numpy as np

from dockcast.city.period import recorded_period
from dockcast.city.polling import history_period
from dockcast.city.snapshot import Snapshot
from dockcast.core.clock import DAY, HOUR

STATION_HOURS_AT_ONCE = 2_000_000
LEAST_HOURS_AT_ONCE = 14 * 24  # so that reading each stretch's run-in adds little


@dataclass
class HourlyStatus:
    """Arrays of direction by hour by station, with a last column for no station.

    Attributes:
        trips: Estimated trips made, and NaN where too little was seen.
        blocked: The share of the hour that a station was known to have no bike to lend, or no dock to give.
        has_estimates: By hour, whether any station has one.
    """

    trips: np.ndarray
    blocked: np.ndarray
    has_estimates: np.ndarray

    def first(self, hours: int) -> "HourlyStatus":
        return HourlyStatus(self.trips[:, :hours], self.blocked[:, :hours], self.has_estimates[:hours])


def hourly_status(city: Snapshot, period: tuple[int, int]) -> HourlyStatus | None:
    """For a period from the start of an hour. None if it has no history of status. No hour depends on later rows."""
    start, end = period
    heard = history_period(city, recorded_period(city))
    if heard is None or heard[0] >= end or heard[1] < start - DAY:
        return None
    from dockcast.city.estimates import read_riders
    from dockcast.city.timeline import EMPTY, FULL, NOT_RENTING, NOT_RETURNING, read_timeline

    shape = (2, -((start - end) // HOUR), city.stations.height + 1)
    trips, blocked = np.full(shape, np.nan, np.float32), np.zeros(shape, np.float32)
    step = max(STATION_HOURS_AT_ONCE // shape[2], LEAST_HOURS_AT_ONCE)
    for first in range(max((heard[0] - start) // HOUR, 0), min((heard[1] + DAY - start) // HOUR + 1, shape[1]), step):
        timeline = read_timeline(city, (start + first * HOUR, min(start + (first + step) * HOUR, end)))
        trips[:, first : first + step, :-1] = read_riders(timeline).trips
        for side, flags in enumerate((EMPTY | NOT_RENTING, FULL | NOT_RETURNING)):
            blocked[side, first : first + step, :-1] = timeline.share_of_hours(flags)[timeline.own_hours]
    return HourlyStatus(trips, blocked, ~np.isnan(trips[0]).all(axis=1))
