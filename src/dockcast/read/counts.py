"""Tables with a row for each station and time: counts of trips, and status snapshots."""

import polars as pl

from dockcast.core.clock import DAY
from dockcast.core.errors import DockcastError
from dockcast.read import cells
from dockcast.read.columns import Roles
from dockcast.read.places import PlaceBook
from dockcast.read.raw import RawTable, Reading, ReadOptions, quoting
from dockcast.read.times import parse_times
from dockcast.read.when import column, has_time, read_times

MAX_COUNT = 10_000_000
MAX_DOCKS = 500  # feeds write 999 or more for "no limit"


def read_counts(table: RawTable, roles: Roles, options: ReadOptions) -> Reading:
    reading = _by_station_and_time("counts", table, roles, options, ("departures", "arrivals"))
    rows = table.set_aside(reading.rows, (pl.coalesce("departures", "arrivals").is_null(), "no count"))
    days = rows["time"].unique()
    if len(days) > 2 and (days % DAY).n_unique() == 1:
        raise DockcastError("its counts are daily, and dockcast needs hours. Add hourly counts or trips.")
    reading.rows = rows
    return reading


def read_status(table: RawTable, roles: Roles, options: ReadOptions) -> Reading:
    if "reported" in roles and not has_time(roles):
        roles = roles | {"time": roles["reported"]}
    reading = _by_station_and_time("status", table, roles, options, ("bikes", "docks"))
    installed = pl.col("is_installed").fill_null(True)
    reading.rows = table.set_aside(reading.rows, (pl.col("bikes").is_null(), "no number of bikes")).select(
        "line",
        "place",
        "time",
        "bikes",
        "reported",
        docks=pl.when(pl.col("docks") <= MAX_DOCKS).then("docks"),
        renting=pl.col("is_renting").fill_null(True) & installed,
        returning=pl.col("is_returning").fill_null(True) & installed,
    )
    if reading.places is not None:  # a capacity to fall back on, where no station table gives one
        sizes = reading.rows.group_by("place").agg(capacity=(pl.col("bikes") + pl.col("docks")).max().replace(0, None))
        reading.places = reading.places.update(sizes, on="place").with_columns(uses=pl.lit(0, pl.Int64))
    return reading


def _by_station_and_time(
    kind: str, table: RawTable, roles: Roles, options: ReadOptions, amounts: tuple[str, str]
) -> Reading:
    block, book = table.whole(), PlaceBook()
    reading = Reading(kind, block)
    rows = block.select("line", place=book.encode(column(block, roles, "station"), column(block, roles, "name")))
    checks = []
    if has_time(roles):
        spelt, times = read_times(table, block, roles, options, reading.guesses)
        reading.clock = "utc" if times.absolute else "local"
        rows = rows.with_columns(time=times.values, spelt_time=spelt)
        checks.append((pl.col("time").is_null(), quoting("unreadable time", "spelt_time")))
    else:
        rows = rows.with_columns(time=pl.lit(None, pl.Int64))
    for role in amounts:
        spelt = column(block, roles, role)
        values = cells.numbers(spelt, whole=True)
        bad = cells.unreadable(spelt, values) | ~values.is_between(0, MAX_COUNT) | (values != values.floor())
        rows = rows.with_columns(
            values.cast(pl.Int32, strict=False).alias(role), spelt.alias(f"spelt_{role}"), bad.alias(f"bad_{role}")
        )
        checks.append((pl.col(f"bad_{role}"), quoting(f"{role} is not a count", f"spelt_{role}")))
    if kind == "status":
        rows = rows.with_columns(
            cells.flags(column(block, roles, f"is_{state}")) for state in ("installed", "renting", "returning")
        )
        reported = parse_times(column(block, roles, "reported"))
        rows = rows.with_columns(reported=reported.values if reported.absolute else pl.lit(None, pl.Int64))
    reading.rows = table.set_aside(rows, *checks).drop("^(spelt|bad)_.*$")
    book.observe(reading.rows.select("place", "time"))
    reading.places = book.table()
    return reading
