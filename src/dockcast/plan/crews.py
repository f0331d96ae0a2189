"""A table of crews: where each van is, what it carries, and when its shift ends."""

import re
from datetime import timedelta
from typing import Any

import polars as pl

from dockcast.city.snapshot import Snapshot
from dockcast.core.clock import DAY, HOUR, MINUTE, micros, moment_at, readings
from dockcast.core.errors import DockcastError
from dockcast.core.notices import Notice
from dockcast.plan.inputs import UserTable
from dockcast.plan.rules import clock_time
from dockcast.plan.travel import DEPOT
from dockcast.plan.vans import MAX_CAPACITY, MAX_VANS, Crew, Vans
from dockcast.read import cells
from dockcast.read.times import parse_times

SPELLINGS = {
    "van": ("van id", "vehicle", "truck", "crew"),
    "load": ("bikes", "bikes aboard", "on board"),
    "station": ("station id",),
    "latitude": ("lat",),
    "longitude": ("lon", "lng", "long"),
    "capacity": ("van capacity",),
    "shift_end": ("shift ends", "end of shift", "until"),
    "broken": ("broken bikes",),
    "heading_to": ("heading for", "next station"),
    "arrives": ("arrival", "eta"),
}
SPREADSHEET_DATE = re.compile(r"^(1899-12-3[01]|1900-01-01|1970-01-01)[ T]")  # put before a time that has no date
NIGHT_SHIFT = 12 * HOUR  # a time of day that has passed means tomorrow's, if that is no further off than this


def read_crews(city: Snapshot, source: Any, vans: Vans, now: int) -> tuple[pl.DataFrame, list[Notice]]:
    """Check a file or frame of crews.

    Returns:
        A row for each van: `van`, `load`, `broken`, `capacity`, `minutes_left`; where it is, as `station` (a number),
        `at_depot`, or `latitude` and `longitude`; and `heading_to` (a number) and `arrives_in` if given. Also notices.
    """
    given = UserTable.read(source, "crews", SPELLINGS)
    given.require("van", "load")
    if given.block.height > MAX_VANS:
        raise DockcastError(f"{given.name} has {given.block.height:,} rows. At most {MAX_VANS} vans can be dispatched.")
    at_depot = (given.ids("station").str.to_lowercase() == DEPOT).fill_null(False)
    crews = pl.DataFrame(
        [
            given.ids("van"),
            given.numbers("load", 0, 1e6, whole=True).cast(pl.Int64),
            given.numbers("broken", 0, 1e6, whole=True).cast(pl.Int64).fill_null(0),
            given.numbers("capacity", 1, MAX_CAPACITY, whole=True).cast(pl.Int64).fill_null(vans.capacity),
            given.stations(city, "station", but=at_depot),
            at_depot.alias("at_depot"),
            given.numbers("latitude", -90, 90),
            given.numbers("longitude", -180, 180),
            given.stations(city, "heading_to"),
            _minutes_until(given, "shift_end", now, city.timezone)
            .fill_null(vans.shift_hours * 60)
            .alias("minutes_left"),
            _minutes_until(given, "arrives", now, city.timezone).clip(0).alias("arrives_in"),
        ]
    )
    for row, crew in enumerate(crews.with_columns(is_new=pl.col("van").is_first_distinct()).to_dicts()):
        if fault := _fault(crew, vans, cells.text(given.cells("shift_end"))[row]):
            raise given.fault(row, fault)
        Crew(0, crew["load"], capacity=crew["capacity"], broken=crew["broken"]).check(f"Van {crew['van']}", vans, 1)
    return crews, given.notices()


def _fault(crew: dict[str, Any], vans: Vans, shift_end: str | None) -> str | None:
    van, has_position = f"van {crew['van']}", None not in (crew["latitude"], crew["longitude"])
    is_somewhere = has_position or crew["at_depot"] or crew["station"] is not None or crew["heading_to"] is not None
    faults = {
        "it names no van": crew["van"] is None,
        "it is a total, and not a van. Remove it": str(crew["van"]).lower() == "total",
        f"{van} is listed twice. Keep one row": not crew["is_new"],
        f"{van} has no load. Write 0 if it is empty": crew["load"] is None,
        f"{van} is nowhere. Give its station, or its latitude and longitude": not is_somewhere,
        f"{van} is at the depot. Say where that is with `depot=`": crew["at_depot"] and vans.depot is None,
        f"the shift of {van} is over: it ended at {shift_end}. Leave the van out, or give a later shift_end": (
            crew["minutes_left"] <= 0
        ),
    }
    return next((fault for fault, applies in faults.items() if applies), None)


def _minutes_until(given: UserTable, column: str, now: int, timezone: str) -> pl.Series:
    """From a column of times of day, or of dates with times."""
    midnight = moment_at(now, timezone).replace(hour=0, minute=0, second=0, microsecond=0)
    minutes: list[float | None] = []
    for row, spelt in enumerate(cells.text(given.cells(column))):
        if spelt is None:
            minutes.append(None)
            continue
        if (clock := clock_time(SPREADSHEET_DATE.sub("", spelt))) is not None:
            instant = micros(midnight + clock)
            if instant + DAY - now <= NIGHT_SHIFT:
                instant = micros(midnight + timedelta(1) + clock)
        elif dated := _instants(spelt, timezone):
            instant = min(dated, key=lambda instant: abs(instant - now))  # days and months the wrong way are weeks off
        else:
            raise given.fault(row, f"cannot read {column} {spelt!r}. Write 22:00 or 2024-05-01T22:00")
        minutes.append((instant - now) / MINUTE)
    return pl.Series(minutes, dtype=pl.Float64)


def _instants(spelt: str, timezone: str) -> list[int]:
    """What a date and time may mean, with its day first and with its month first."""
    parsed = (parse_times(pl.Series([spelt]), order) for order in ("dmy", "mdy"))
    return [
        int(instant)
        for times in parsed
        if times.values.count()
        for instant in (times.values if times.absolute else readings(times.values.to_numpy(), timezone)[0])
    ]
