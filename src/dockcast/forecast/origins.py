"""When a forecast starts."""

from dataclasses import dataclass
from datetime import date, datetime, timedelta
from typing import Self

import numpy as np

from dockcast.city.coverage import coverage
from dockcast.city.panel import data_period
from dockcast.city.snapshot import Snapshot
from dockcast.core.clock import DAY, HOUR, midnight, moment_at, parse_moment
from dockcast.core.errors import DockcastError, require_between

Moment = str | date | datetime
MAX_HOURS = 14 * 24 + 1
MAX_DAYS_STALE = 3_660


@dataclass(frozen=True)
class Origin:
    """Instants are in microseconds since 1970.

    Attributes:
        instant: The start of the first hour to forecast.
        asked_at: The time given, with its minutes. Weather forecasts issued since are unknown. None if no time was
            given, when the forecast is for whatever comes after the data, and knows all that the city does.
    """

    instant: int
    asked_at: int | None

    @classmethod
    def of(cls, city: Snapshot, start: Moment | None) -> Self:
        """The hour that holds `start`. By default, the first midnight at or after the end of the data."""
        first, last = data_period(city)
        if start is None:
            end = first + (int(np.flatnonzero(coverage(city)[1]).max(initial=-1)) + 1) * HOUR
            day = moment_at(end, city.timezone).date()
            is_midnight = midnight(day, city.timezone) == end
            return cls(end if is_midnight else midnight(day + timedelta(1), city.timezone), None)
        instant = parse_moment(start, city.timezone)
        if instant > last + MAX_DAYS_STALE * DAY:
            raise DockcastError(f"{start} is over ten years past the city's data. Add recent trips, or check the year.")
        return cls(instant - (instant - first) % HOUR, instant)


def origin_of(city: Snapshot, start: Moment | None) -> int:
    """The start of the first hour to forecast; see `Origin.of`."""
    return Origin.of(city, start).instant


def check_hours(hours: int | None) -> None:
    """Refuse a horizon that is too long. None stands for one day."""
    require_between(24 if hours is None else hours, 1, MAX_HOURS, "`hours=`")
