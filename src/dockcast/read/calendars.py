"""Tables of holidays and events."""

import polars as pl

from dockcast.core.clock import DAY, HOUR
from dockcast.read import cells
from dockcast.read.columns import Roles
from dockcast.read.raw import RawTable, Reading, ReadOptions, quoting
from dockcast.read.times import parse_file_times
from dockcast.read.when import column, read_times, spelt_times


def read_holidays(table: RawTable, roles: Roles, options: ReadOptions) -> Reading:
    block = table.whole()
    reading = Reading("holidays", block)
    spelt, times = read_times(table, block, roles, options, reading.guesses)
    names = column(block, roles, "holiday")
    rows = block.select(
        "line",
        date=(times.values // DAY).cast(pl.Int32).cast(pl.Date),
        name=cells.text(names),
        is_holiday=cells.flags(names).fill_null(True),  # a calendar of every day marks holidays with 1 or yes
        division=cells.text(column(block, roles, "division")),
        spelt=spelt,
    )
    reading.rows = table.set_aside(rows, (pl.col("date").is_null(), quoting("unreadable date", "spelt"))).drop("spelt")
    return reading


def read_events(table: RawTable, roles: Roles, options: ReadOptions) -> Reading:
    """An event without an end lasts three hours or, given only a date, all day. An end date is included."""
    block = table.whole()
    spelt = column(block, roles, "start") if "start" in roles else spelt_times(block, roles)
    (start, end), _ = parse_file_times([spelt, column(block, roles, "end")], options.date_order)
    all_day = (pl.col("start") % DAY == 0) & (pl.col("end") % DAY == 0).fill_null(True)
    rows = block.select(
        "line",
        start=start.values,
        end=end.values,
        event=cells.text(column(block, roles, "event")).fill_null("event"),
        station=cells.identifier(column(block, roles, "station")),
        spelt=spelt,
    ).with_columns(
        end=pl.when(all_day)
        .then(pl.coalesce("end", "start") + DAY)
        .otherwise(pl.coalesce("end", pl.col("start") + 3 * HOUR))
    )
    rows = table.set_aside(
        rows,
        (pl.col("start").is_null(), quoting("unreadable start time", "spelt")),
        (pl.col("end") < pl.col("start"), "ends before it starts"),
    )
    return Reading("events", rows.drop("spelt"), clock="utc" if start.absolute else "local")
