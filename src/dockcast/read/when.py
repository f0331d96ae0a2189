"""The time column of a table that has a row for each hour, day or snapshot."""

import re

import polars as pl

from dockcast.core.clock import DAY
from dockcast.read import cells
from dockcast.read.columns import Roles
from dockcast.read.raw import RawTable, ReadOptions
from dockcast.read.times import Times, is_time_of_day, joined, parse_file_times
from dockcast.read.words import tokens

PARTS = ("time", "date", "year", "month", "day", "hour", "minute")


def has_time(roles: Roles) -> bool:
    return bool({"time", "date", "day"} & roles.keys())


def column(block: pl.DataFrame, roles: Roles, role: str) -> pl.Series:
    """A role's cells, or nulls if the file lacks it."""
    if role in roles:
        return block[str(roles[role])].alias(role)
    return cells.nulls(role, block.height)


def says_utc(header: str) -> bool:
    """Whether a header says that its times are UTC, and not some hours from it."""
    is_said = not {"utc", "gmt"}.isdisjoint(tokens(header)) or bool(re.search(r"(utc|gmt)\W*$", header.lower()))
    return is_said and not re.search(r"(utc|gmt) ?[+-] ?\d*[1-9]", header.lower())


def spelt_times(block: pl.DataFrame, roles: Roles) -> pl.Series:
    """The times as one column, from whichever parts the file has."""
    time, hour = column(block, roles, "time"), column(block, roles, "hour")
    if {"hour", "minute"} <= roles.keys():
        minute = cells.identifier(column(block, roles, "minute")).str.zfill(2)
        hour = cells.identifier(hour).str.replace(r"^(\d+)$", "$1:").str.replace(r":\d.*", ":") + minute
    if "time" in roles and {"date", "day"} & roles.keys():
        time = with_colons(time)
    if "time" in roles and not is_time_of_day(time):
        is_daily = "hour" in roles and not cells.text(time).str.contains(r"\d:\d").any()
        return joined(time, hour) if is_daily else time
    if "date" not in roles and {"year", "month", "day"} <= roles.keys():
        year, month, day = (cells.identifier(column(block, roles, part)) for part in ("year", "month", "day"))
        date = year + "-" + month + "-" + day
    else:
        date = column(block, roles, next((role for role in ("date", "day", "time") if role in roles), "hour"))
    clock = time if "time" in roles else hour
    whole = date.dtype == pl.Datetime and (date.dt.epoch("us") % DAY != 0).any()
    unpadded = cells.text(date.head(500)).str.replace(f"{cells.MIDNIGHT}$", "")
    whole = whole or unpadded.str.contains(r"[1-9]\d?:\d\d|0:[1-5]\d").any()
    return date if whole or not clock.count() or clock.name == date.name else joined(date, clock)


def with_colons(clocks: pl.Series) -> pl.Series:
    """Times of day that are written as digits alone, such as 80311 or 803, with their colons."""
    if not all(cell.isdecimal() and len(cell) <= 6 for cell in cells.glance(clocks)):
        return clocks
    digits = cells.text(clocks)
    longest = digits.str.len_chars().quantile(0.9) or 0
    if longest < 3:
        return clocks
    padded = digits.str.zfill(6) if longest > 4 else digits.str.zfill(4) + "00"
    return padded.str.replace(r"^(\d\d)(\d\d)(\d\d)$", "$1:$2:$3")


def read_times(
    table: RawTable, block: pl.DataFrame, roles: Roles, options: ReadOptions, guesses: dict[str, str]
) -> tuple[pl.Series, Times]:
    """The times as spelt, and as parsed."""
    spelt = spelt_times(block, roles)
    (times,), order = parse_file_times([spelt], options.date_order, series=True)
    if order:
        guesses["date order"] = order
    times.absolute |= "time" in roles and says_utc(table.header[roles["time"]])
    return spelt, times
