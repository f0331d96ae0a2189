"""Counts of trips, with a row for each station and hour."""

import polars as pl

from dockcast.core.clock import DAY
from dockcast.core.errors import DockcastError
from dockcast.read import cells
from dockcast.read.columns import Roles
from dockcast.read.places import PlaceBook
from dockcast.read.raw import RawTable, Reading, ReadOptions, quoting
from dockcast.read.times import has_own_offset
from dockcast.read.when import column, read_times

MAX_COUNT = 10_000_000
MAX_DOCKS = 500  # feeds write 999 or more for "no limit"


def read_counts(table: RawTable, roles: Roles, options: ReadOptions) -> Reading:
    reading = _by_station_and_time(table, roles, options)
    rows = table.set_aside(reading.rows, (pl.coalesce("departures", "arrivals").is_null(), "no count"))
    days = rows["time"].unique()
    if len(days) > 2 and (days % DAY).n_unique() == 1:
        raise DockcastError("its counts are daily, and dockcast needs hours. Add hourly counts or trips.")
    reading.rows = rows
    return reading


def _by_station_and_time(table: RawTable, roles: Roles, options: ReadOptions) -> Reading:
    block, book = table.whole(), PlaceBook()
    reading = Reading("counts", block)
    spelt, times = read_times(table, block, roles, options, reading.guesses)
    reading.clock = "utc" if times.absolute else "local"
    reading.has_own_offset = times.absolute and has_own_offset(spelt)
    place = book.encode(column(block, roles, "station"), column(block, roles, "name"))
    rows = block.select("line", place=place, time=times.values, spelt_time=spelt)
    checks = [(pl.col("time").is_null(), quoting("unreadable time", "spelt_time"))]
    for role in ("departures", "arrivals"):
        spelt = column(block, roles, role)
        values = cells.numbers(spelt, whole=True)
        bad = cells.unreadable(spelt, values) | ~values.is_between(0, MAX_COUNT) | (values != values.floor())
        rows = rows.with_columns(
            values.cast(pl.Int32, strict=False).alias(role), spelt.alias(f"spelt_{role}"), bad.alias(f"bad_{role}")
        )
        checks.append((pl.col(f"bad_{role}"), quoting(f"{role} is not a count", f"spelt_{role}")))
    reading.rows = table.set_aside(rows, *checks).drop("^(spelt|bad)_.*$")
    book.observe(reading.rows.select("place", "time"))
    reading.places = book.table()
    return reading
