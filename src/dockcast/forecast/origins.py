"""When a forecast starts."""

from datetime import date, datetime, timedelta

import numpy as np

from dockcast.city.coverage import coverage
from dockcast.city.panel import data_period
from dockcast.city.snapshot import Snapshot
from dockcast.core.clock import DAY, HOUR, midnight, moment_at, parse_moment
from dockcast.core.errors import DockcastError

Moment = str | date | datetime
MAX_HOURS = 14 * 24 + 1
MAX_DAYS_STALE = 3_660


def origin_of(city: Snapshot, start: Moment | None) -> int:
    """The start of the first hour to forecast. By default, the first midnight at or after the end of the data."""
    first, last = data_period(city)
    if start is None:
        end = first + (int(np.flatnonzero(coverage(city)[1]).max(initial=-1)) + 1) * HOUR
        day = moment_at(end, city.timezone).date()
        return end if midnight(day, city.timezone) == end else midnight(day + timedelta(1), city.timezone)
    instant = parse_moment(start, city.timezone)
    if instant > last + MAX_DAYS_STALE * DAY:
        raise DockcastError(
            f"--from {start} is over ten years past the city's data. Add recent trips, or check the year."
        )
    return instant - (instant - first) % HOUR
