"""The times of a weather table, as weather services write them."""

import re
from dataclasses import dataclass

import polars as pl

from dockcast.core.clock import DAY, HOUR, SECOND
from dockcast.core.errors import DockcastError
from dockcast.read import cells
from dockcast.read.columns import Roles
from dockcast.read.raw import RawTable, ReadOptions, SkippedFileError
from dockcast.read.times import parse_file_times
from dockcast.read.weather_columns import TIME_PARTS
from dockcast.read.weather_layouts import Layout
from dockcast.read.when import column, spelt_times

COMPACT = r"^((?:19|20)\d\d)(0[1-9]|1[0-2])([0-3]\d)[T ]?([0-2]\d):?([0-5]\d)?$"  # 2024053117, which is no Unix time
END_OF_DAY = r"([ T])24:00"
SAYS_UTC = re.compile(r"(utc|gmt|\(z\))(?![a-z]| ?[+-] ?0?[1-9])", re.IGNORECASE)
SAYS_STANDARD = re.compile(r"(?<![a-z])(lst|hnl)(?![a-z])|standard ?time", re.IGNORECASE)


@dataclass
class WeatherTimes:
    """Each row's time as `spelt` and as `values`, whether it is `daily`, and the `clock`, as in `Reading.clock`."""

    spelt: pl.Series
    values: pl.Series
    daily: pl.Series
    clock: str
    date_order: str | None


def read_weather_times(
    table: RawTable, block: pl.DataFrame, roles: Roles, layout: Layout, options: ReadOptions, offset: int | None
) -> WeatherTimes:
    """`offset` is the seconds by which all the file's times are ahead of UTC, if it says so."""
    spelt = spelt_times(_with_plain_times(block, roles), roles)
    ends_day = pl.repeat(False, len(spelt), eager=True)
    if spelt.dtype == pl.String:
        ends_day, spelt = spelt.str.contains(END_OF_DAY).fill_null(False), spelt.str.replace(END_OF_DAY, "${1}00:00")
    (times,), order = parse_file_times([spelt], options.date_order, series=True)
    values = times.values + (ends_day & (not ends_day.all())).cast(pl.Int64) * DAY  # a whole day is named by its date
    if "minute" in roles and "time" not in roles:
        values += cells.numbers(column(block, roles, "minute")).fill_null(0).cast(pl.Int64) * 60 * SECOND
    span = cells.words(column(block, roles, "span"))
    daily = span.replace_strict({"day": True, "hour": False}, default=is_daily(values), return_dtype=pl.Boolean)

    headers = " ".join(table.header[roles[part]] for part in TIME_PARTS if part in roles)
    if offset is not None:  # days become midnight UTC, which names a date in any zone
        local = values + offset * SECOND * times.absolute
        values, clock = (local // DAY * DAY).zip_with(daily, local - offset * SECOND), "utc"
    elif times.absolute:
        clock = "utc"
    elif daily.all():
        clock = "local"
    else:
        clock = "utc" if SAYS_UTC.search(headers) else "standard" if SAYS_STANDARD.search(headers) else layout.clock
    return WeatherTimes(spelt, values, daily, clock, order)


def column_with_clock(block: pl.DataFrame, positions: list[int]) -> int:
    """Of several columns that are called a time, the first that holds more than dates."""
    clocked = (at for at in positions if cells.text(block[str(at)].head(500)).str.contains(r"\d:\d|^\d{9}").any())
    return next(clocked, positions[0])


def refuse_other_steps(days: pl.DataFrame) -> None:
    """Rows with only a date must be days: neither hours whose column is unknown, nor weeks or months."""
    if (each := days.group_by("time", "site", "issued", "element").len().select(pl.median("len")).item() or 0) >= 4:
        raise DockcastError(
            f"it has {each:.0f} rows for each date, and no column that tells them apart. "
            "Name the hour's with `columns=hour=HEADER`, or the weather station's with `columns=site=HEADER`."
        )
    steps = (days["time"].unique().sort().diff().drop_nulls() / DAY).round()
    if len(steps) >= 3 and ((steps == 7).all() or steps.is_between(28, 31).all()):
        raise SkippedFileError("it has a row of weather for each week or month. Give hours or days.")


def is_daily(times: pl.Series) -> bool:
    stamps = times.drop_nulls().unique().sort()
    return len(stamps) > 0 and bool(
        (stamps % DAY == 0).all() or (stamps.diff() >= 23 * HOUR).sum() == len(stamps) - 1 > 0
    )


def _with_plain_times(block: pl.DataFrame, roles: Roles) -> pl.DataFrame:
    """Spell out times that are only digits: 2024053117, and 1700 or 300 for a time of day."""
    for role in ("time", "date", "hour"):
        if role not in roles or block[str(roles[role])].dtype.is_temporal():
            continue
        spelt = cells.text(block[str(roles[role])])
        if spelt.str.contains(COMPACT).sum() * 2 > spelt.count():
            spelt = spelt.str.replace(COMPACT, "$1-$2-$3 $4:$5").str.replace(":$", ":00")
        elif role != "date" and _is_hours_and_minutes(spelt):
            spelt = spelt.str.strip_suffix(" UTC").str.zfill(4).str.replace(r"(\d\d)$", ":$1")
        block = block.with_columns(spelt)
    return block


def _is_hours_and_minutes(spelt: pl.Series) -> bool:
    return bool(spelt.str.contains(r"^\d{1,4}( UTC)?$").all() and spelt.str.contains(r"^\d{3}").any())
