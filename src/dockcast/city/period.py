"""The days that a city has data for."""

from datetime import date, timedelta

from dockcast.city.polling import LEAST_COVERAGE, history_period
from dockcast.city.snapshot import Snapshot
from dockcast.core.clock import HOUR, midnight, moment_at
from dockcast.core.errors import DockcastError


def recorded_period(city: Snapshot) -> tuple[int, int] | None:
    """From the local midnight before the first trip or count to the one after the last, if there are any."""
    days = [
        moment_at(time, "UTC" if source.clock == "local" else city.timezone).date()
        for source in city.catalog.of_kind("trips", "counts")
        for time in (source.first, source.last)
    ]
    return _whole_days(min(days), max(days), city.timezone) if days else None


def polled_period(city: Snapshot) -> tuple[int, int] | None:
    """The same for a history of status. Its last poll or two do not open a new day."""
    if (history := history_period(city, recorded_period(city))) is None:
        return None
    first, last = history[0], max(history[0], history[1] - int(LEAST_COVERAGE * HOUR))
    return _whole_days(moment_at(first, city.timezone).date(), moment_at(last, city.timezone).date(), city.timezone)


def data_period(city: Snapshot) -> tuple[int, int]:
    """From the local midnight before the first trip, count or history of status to the one after the last."""
    periods = [period for period in (recorded_period(city), polled_period(city)) if period]
    if not periods:
        snapshots = " Its status is single snapshots, which show no trips." if city.status_period() else ""
        raise DockcastError(
            f"{city.folder.path} has no trips or counts, nor status polled at least hourly, which this needs."
            f"{snapshots} Add some with `dockcast add {city.folder.path} FILE`."
        )
    return min(start for start, _ in periods), max(end for _, end in periods)


def _whole_days(first: date, last: date, timezone: str) -> tuple[int, int]:
    return midnight(first, timezone), midnight(last + timedelta(1), timezone)
