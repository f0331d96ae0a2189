"""Hours grouped into the days of the city's calendar."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import timedelta

import numpy as np

from dockcast.core.clock import HOUR
from dockcast.forecast.history import History

THURSDAY = 3  # the weekday of 1 January 1970


@dataclass(frozen=True)
class Day:
    """Some consecutive hours of one date.

    Attributes:
        hours: Their numbers in the history.
        since_1970: Their numbers since 1970, which no history changes.
        clock: Their hours on the city's clock. One may come twice, or not at all.
        weekday: From 0 for Monday. A holiday counts as the weekend's last day.
        kind: 1 for a day off, and 0 for a working day.
        number: Days since 1970.
    """

    hours: np.ndarray
    since_1970: np.ndarray
    clock: np.ndarray
    weekday: int
    kind: int
    number: int

    def by_clock_hour(self, values: np.ndarray) -> np.ndarray:
        """Values by hour and station, added up into the 24 hours of the clock."""
        if np.array_equal(self.clock, np.arange(24)):
            return values
        return (np.arange(24)[:, None] == self.clock).astype(values.dtype) @ values


def days_in(history: History, hours: np.ndarray) -> Iterator[Day]:
    """The dates that these hour numbers fall on, in order."""
    if not len(hours):
        return
    date, clock = np.divmod(history.conditions["time"].gather(hours).dt.epoch("us").to_numpy() // HOUR, 24)
    is_holiday, weekend = history.conditions["holiday"].gather(hours).to_numpy(), history.calendar.weekend
    since_1970 = hours + history.panel.start // HOUR
    for part in np.split(np.arange(len(hours)), np.flatnonzero(np.diff(date)) + 1):
        number = int(date[part[0]])
        weekday = max(weekend) - 1 if is_holiday[part[0]] else (number + THURSDAY) % 7
        yield Day(hours[part], since_1970[part], clock[part], weekday, int(weekday + 1 in weekend), number)


def whole_days(history: History, first: int, stop: int) -> list[Day]:
    """The dates from the midnight at hour number `first` that have ended by hour number `stop`."""
    return list(days_in(history, np.arange(first, stop + 1)))[:-1]


def day_hours(history: History, first_hour: int) -> np.ndarray:
    """The hours up to the same time on the next day: 23, 24 or 25 of them."""
    times = history.conditions["time"]
    later = times[first_hour + 22 : first_hour + 27] >= times[first_hour] + timedelta(1)
    return first_hour + np.arange(22 + (later.arg_max() or 0))
