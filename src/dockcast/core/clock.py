"""Between a city's wall clock and UTC. Arrays hold microseconds since 1970."""

from datetime import UTC, date, datetime, timedelta
from importlib.resources import files
from zoneinfo import ZoneInfo, available_timezones

import numpy as np
import polars as pl

from dockcast.core.errors import DockcastError, require_choice

SECOND = 1_000_000
MINUTE = 60 * SECOND
QUARTER = 15 * MINUTE
HOUR = 60 * MINUTE
DAY = 24 * HOUR
EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def checked_timezone(name: str) -> str:
    """The IANA spelling of a time zone, whatever its letter case."""
    if name in ("UTC", name.title()) and name != "Factory":
        try:
            return ZoneInfo(name).key  # listing every zone is slow, so try the likely spelling first
        except (KeyError, ValueError, OSError):
            pass
    known = {zone.lower(): zone for zone in available_timezones() - {"localtime", "Factory"}}
    return known.get(name.lower()) or require_choice(name, known.values(), "time zone (give one like Europe/London)")


def zone_place(timezone: str | None) -> tuple[str, int] | None:
    """The country code of a time zone's chief city, and its latitude in whole degrees. None if it has no city.

    >>> zone_place("Australia/Sydney"), zone_place("UTC")
    (('AU', -33), None)
    """
    for line in files("tzdata.zoneinfo").joinpath("zone.tab").read_text("utf-8").splitlines():
        if (fields := line.split("\t"))[2:3] == [timezone]:
            return fields[0], int(fields[1][:3])
    return None


def micros(moment: datetime) -> int:
    return (moment - EPOCH) // timedelta(microseconds=1)


def moment_at(instant: int, timezone: str) -> datetime:
    return (EPOCH + timedelta(microseconds=int(instant))).astimezone(ZoneInfo(timezone))


def midnight(day: date, timezone: str) -> int:
    return micros(datetime(day.year, day.month, day.day, tzinfo=ZoneInfo(timezone)))


def zoned(instants: np.ndarray | pl.Series, timezone: str) -> pl.Series:
    return pl.Series("time", instants).cast(pl.Int64).cast(pl.Datetime("us", "UTC")).dt.convert_time_zone(timezone)


def parse_moment(value: str | date | datetime, timezone: str) -> int:
    """An instant from `now`, a date or a time, on the city's clock unless it carries an offset."""
    if isinstance(value, str):
        try:
            value = datetime.now(UTC) if value.lower() == "now" else datetime.fromisoformat(value)
        except ValueError as error:
            raise DockcastError(
                f"Cannot read the time {value!r}: write 2024-05-01, 2024-05-01T06:00 or now."
            ) from error
    if not isinstance(value, datetime):
        return midnight(value, timezone)
    return micros(value if value.tzinfo else value.replace(tzinfo=ZoneInfo(timezone)))


def readings(wall: np.ndarray, timezone: str) -> tuple[np.ndarray, np.ndarray]:
    """The instants that wall-clock times mean by the offset before, and after, any change of the clocks.

    They are equal on ordinary days. The second is later in a repeated hour, and earlier in a skipped one.
    """
    if not len(wall):
        return wall, wall
    first = int(wall.min()) // QUARTER
    grid = pl.Series(np.arange(first, int(wall.max()) // QUARTER + 1) * QUARTER).cast(pl.Datetime("us"))
    before, after = (
        (grid.dt.epoch("us") - grid.dt.replace_time_zone(timezone, ambiguous=side, non_existent="null").dt.epoch("us"))
        for side in ("earliest", "latest")
    )
    if before.has_nulls():
        zone = ZoneInfo(timezone)
        skipped = before.is_null().arg_true()
        for offsets, fold in ((before, 0), (after, 1)):
            moments = [moment.replace(tzinfo=zone, fold=fold) for moment in grid.gather(skipped)]
            offsets.scatter(skipped, [moment.utcoffset() // timedelta(microseconds=1) for moment in moments])
    if before.n_unique() == 1 and before.equals(after):
        instants = wall - before[0]
        return instants, instants
    slot = wall // QUARTER - first
    return wall - before.to_numpy()[slot], wall - after.to_numpy()[slot]


def standard_offset(timezone: str, instant: int) -> int:
    """The zone's offset without daylight saving, in the year of `instant`."""
    year = moment_at(instant, timezone).year
    seasons = [datetime(year, month, 1, tzinfo=ZoneInfo(timezone)).utcoffset() or timedelta() for month in (1, 7)]
    return min(seasons) // timedelta(microseconds=1)


def hour_grid(start: int, end: int, timezone: str) -> pl.Series:
    """Every hour that starts in `[start, end)`, in the city's zone."""
    return zoned(np.arange(start, end, HOUR, dtype=np.int64), timezone)
