"""Times as status logs spell them, in cells and in files' names."""

import re
from dataclasses import dataclass
from datetime import UTC, datetime

import polars as pl

from dockcast.core.clock import DAY, HOUR, MINUTE, SECOND, micros
from dockcast.core.errors import DockcastError
from dockcast.read import cells
from dockcast.read.columns import Roles
from dockcast.read.status.headers import TIME_PARTS
from dockcast.read.times import Times, parse_file_times, parse_times
from dockcast.read.when import column, says_utc, spelt_times

EARLIEST = 10_957 * DAY  # 2000. Feeds write 0 or 86400 for "never", and R's days since 1970 pass for Excel's 1950s.
YEAR_2033 = 2_000_000_000 * SECOND  # from here on, ten digits may be a date and an hour
NEARLY_ALL = 0.98
_WHOLE_TIME = r"^\s*(1\d{9}(\d{3}){0,3}([.,]\d+)?|1([., ]\d{3}){3,4}|20\d{10}(\d\d)?|.*\d{2}.*[ T]\d{1,2}:\d\d.*)$"
_UNIX_DATE = r"^[A-Za-z]{3} ([A-Za-z]{3}) +(\d\d?) ([\d:]{8})( [A-Z]{3,4})? (\d{4})$"  # as a shell's `date` writes it
_EPOCH_IN_NAME = re.compile(r"(?<![0-9A-Za-z])(1[2-9]\d{8})(\d{3})?(?![0-9A-Za-z])")
_TIME_IN_NAME = re.compile(
    r"(?<!\d)(20\d\d)\D?([01]\d)\D?([0-3]\d)(?:[^/\d]{0,3}|/[^/\d]*)([0-2]\d)"
    r"(?:[-_:./h]?([0-5]\d)(?:[-_:.m]?([0-5]\d)(?:\.\d+)?)?)?(Z|[-_ ]?UTC|\+\d\d[-_:]?\d\d)?(?!\d)"
)


def looks_like_times(spelt: pl.Series) -> bool:
    """Whether a column holds dates with their times of day, judged from a few cells."""
    if spelt.dtype == pl.Datetime:
        return True
    if spelt.dtype.is_nested() or spelt.dtype in (pl.Binary, pl.Duration, pl.Object):
        return False
    few = spelt.head(2_000).drop_nulls().head(20).cast(pl.String)
    return bool(few.str.contains(_WHOLE_TIME).sum() * 2 > len(few))


def time_in_name(name: str) -> tuple[int, bool] | None:
    """The time that a snapshot's file is named by, and whether it is UTC.

    >>> time_in_name("1970/status_1709625600.json"), time_in_name("2024-03-05/0800.csv")
    ((1709625600000000, True), (1709625600000000, False))
    """
    if found := _EPOCH_IN_NAME.findall(name):
        return int(found[-1][0]) * SECOND, True
    if not (found := _TIME_IN_NAME.findall(re.sub(r"(?i)(year|month|day|hour|minute|date)=", "", name))):
        return None
    *parts, zone = found[-1]
    try:
        moment = datetime(*(int(part or 0) for part in parts), tzinfo=UTC)  # type: ignore[misc, arg-type]
    except ValueError:
        return None
    offset = int(zone[1:3]) * HOUR + int(zone[-2:]) * MINUTE if zone.startswith("+") else 0
    return micros(moment) - offset, bool(zone)


def date_in_name(name: str) -> str | None:
    """The day that a file is named by.

    >>> date_in_name("logs/2024/03/05.csv")
    '2024-03-05'
    """
    found = re.findall(r"(?<!\d)(20\d\d)\D?([01]\d)\D?([0-3]\d)(?!\d)", name)
    return "-".join(found[-1]) if found else None


def spelt_time(block: pl.DataFrame, roles: Roles) -> pl.Series:
    """The rows' times as one column, from a column of whole times or from their parts."""
    if "time" in roles and not roles.keys() & set(TIME_PARTS):
        return column(block, roles, "time")
    if "date" in roles:
        block = block.with_columns(_with_century(block[str(roles["date"])]))
    if "pm" in roles and "hour" in roles:
        is_afternoon = cells.words(column(block, roles, "pm")).is_in(["1", "true", "pm"]).cast(pl.Int64)
        hours = cells.numbers(column(block, roles, "hour")) % 12 + 12 * is_afternoon
        block = block.with_columns(hours.alias(str(roles["hour"])))
    if "minute" in roles and "hour" in roles:
        hour, minute, second = (cells.identifier(column(block, roles, part)).str.zfill(2) for part in TIME_PARTS[-3:])
        block = block.with_columns((hour + ":" + minute + ":" + second.fill_null("00")).alias(str(roles["hour"])))
    return spelt_times(block, roles)


def _with_century(dates: pl.Series) -> pl.Series:
    """Dates like 24-03-19 start with the year if it is their last part that changes from day to day."""
    if dates.dtype != pl.String or not dates.head(20).str.contains(r"^\d\d-\d\d-\d\d$").any():
        return dates
    distinct = dates.unique()
    if distinct.str.head(2).n_unique() < distinct.str.tail(2).n_unique():
        return ("20" + dates).alias(dates.name)
    if distinct.str.head(2).n_unique() == distinct.str.tail(2).n_unique():
        raise DockcastError(f"its dates, such as {dates[0]!r}, could start or end with the year. Write years in full.")
    return dates


@dataclass
class TimeParser:
    """Parses one column of times, block after block, in the day-month order that the first shows."""

    order: str | None
    header: str = ""
    shown_order: str | None = None

    def parse(self, spelt: pl.Series) -> Times:
        """Null where a cell is no plausible time."""
        if (instants := _plain_epochs(spelt)) is not None:
            return Times(instants, absolute=True)
        is_text = not spelt.dtype.is_temporal()
        distinct = spelt.unique(maintain_order=True).drop_nulls() if is_text else spelt
        written = distinct.str.replace(_UNIX_DATE, "$2 $1 $5 $3$4") if distinct.dtype == pl.String else distinct
        if is_text and len(distinct) and cells.identifier(distinct.head(20)).str.contains(r"^\d+(\.\d+)?$").all():
            times = _parse_numbers(distinct)
        elif self.shown_order:
            times = parse_times(written, self.shown_order)
        else:
            (times,), self.shown_order = parse_file_times([written], self.order, series=True)
        values = times.values.set((times.values < EARLIEST).fill_null(False), None)
        if is_text:
            values = spelt.replace_strict(distinct, values, default=None, return_dtype=pl.Int64)
        return Times(values, times.absolute or says_utc(self.header))


def _plain_epochs(spelt: pl.Series) -> pl.Series | None:
    """The quick way, for whole seconds since 1970 as GBFS has them. None for any other column."""
    if not (spelt.dtype == pl.String or spelt.dtype.is_integer()):
        return None
    seconds = spelt.cast(pl.Int64, strict=False)
    if seconds.null_count() > spelt.null_count() or not EARLIEST <= (seconds.max() or 0) * SECOND < YEAR_2033:  # type: ignore[operator]
        return None
    return seconds.set((seconds < EARLIEST // SECOND).fill_null(False), None) * SECOND


def _parse_numbers(spelt: pl.Series) -> Times:
    """Epochs, or digits such as 20240305080000. A feed's 0 for "never" must not decide which."""
    text = cells.identifier(spelt)
    if text.str.contains(r"^20[0-3]\d[01]\d[0-3]\d[0-2]\d([0-5]\d){0,2}$").sum() * 2 > len(text):
        return Times(text.str.pad_end(14, "0").str.to_datetime("%Y%m%d%H%M%S", strict=False).dt.epoch("us"))
    is_epoch = text.str.contains(r"^\d{9}").fill_null(False)
    return parse_times(text.set(~is_epoch, None) if is_epoch.any() else text)
