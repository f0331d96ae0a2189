"""Telling what kind of table a file holds, and reading it as that."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

import polars as pl

from dockcast.core.clock import SECOND
from dockcast.core.errors import DockcastError, some
from dockcast.read import calendars, counts, stations, status, trips, weather
from dockcast.read.cells import without_formula_guard
from dockcast.read.columns import Roles, count_known, match_roles, squash
from dockcast.read.files import FileRef
from dockcast.read.formats import open_table
from dockcast.read.raw import REJECTS, RawTable, Reading, ReadOptions, SkippedFileError
from dockcast.read.weather_columns import is_weather_header
from dockcast.read.when import has_time

Reader = Callable[[RawTable, Roles, ReadOptions], Reading]


@dataclass
class ReadFile:
    reading: Reading
    rejects: pl.DataFrame
    header: list[str]
    stamp: int


@contextmanager
def naming(name: str) -> Iterator[None]:
    """Readers say "it"; this puts the file's name in front."""
    try:
        yield
    except DockcastError as error:
        if name in str(error):
            raise
        raise type(error)(f"{name}: {error}") from error


def read_file(
    file: FileRef, options: ReadOptions, *, as_status: bool = False, sink: status.Sink | None = None
) -> ReadFile:
    """Read one file of any format and kind.

    `as_status` reads any table with stations and bikes as their stock. `sink` takes rows of status block by block.
    """

    def score(row: Sequence[str]) -> int:
        return max(count_known(row, options.columns), status.count_known(row), sum(map(is_weather_header, set(row))))

    with naming(file.name), open_table(file, score, options.encoding) as table:
        if roles := status.recognise(table, options, file.name, insist=as_status):
            reading = status.read_status(table, roles, options, sink, file.name)
        elif as_status:
            raise DockcastError(
                "it is not a station status. Give a GBFS station_status.json, or a table with station and bikes."
            )
        else:
            reader, roles = _recognise(table, options, file.name)
            reading = reader(table, roles, options)
        rejects = pl.concat([REJECTS.to_frame(), *table.rejects]).sort("line")
        if reading.rows.is_empty() and rejects.height and reading.kind != "status":
            raise DockcastError(f"no row of it could be read. Line {rejects['line'][0]}: {rejects['reason'][0]}.")
    if table.is_delimited:
        reading.rows = without_formula_guard(reading.rows)
        reading.places = None if reading.places is None else without_formula_guard(reading.places)
    reading.roles = reading.roles or {role: table.header[position] for role, position in roles.items()}
    reading.guesses["columns"] = ", ".join(f"{role}={table.header[position]}" for role, position in roles.items())
    if reading.kind == "weather":
        weather.settle_forecasts(reading, file.name, int(file.path.stat().st_mtime * SECOND))
    return ReadFile(reading, rejects, table.header, table.stamp)


def _recognise(table: RawTable, options: ReadOptions, file_name: str) -> tuple[Reader, Roles]:
    header, named = table.header, options.columns

    def roles_of(*tables: str) -> Roles:
        return match_roles(header, tables, named)

    def has(roles: Roles, *any_of: str) -> bool:
        return any(role in roles for role in any_of)

    trip, hints = roles_of("trips"), squash(file_name) + " ".join(map(squash, header))
    stationed = any(role.startswith(("start_station", "end_station", "start_lat")) for role in trip)
    timed = has(trip, "start_time", "start_date")
    event = roles_of("events", "when")
    is_event = "event" in hints and has(event, "event") and (has(event, "start") or has_time(event))
    if timed and (stationed or (has(trip, "end_time", "end_date", "duration") and not is_event)):
        if not stationed and not has(trip, "trip_id", "bike_id", "duration", "rider") and len(header) > 2:
            raise SkippedFileError(_unknown(header, "it may hold trips, but no column names a station"))
        return trips.read_trips, trip
    if stationed:
        raise DockcastError(_unknown(header, "it holds trips, but no column is the start time"))
    if has(roles := roles_of("matches"), "operator_id", "operator_name") and has(roles, "station"):
        return stations.read_matches, roles
    if has(roles := roles_of("counts", "when"), "departures", "arrivals") and has_time(roles):
        return counts.read_counts, roles
    place = roles_of("stations")
    located = has(place, "latitude") and has(place, "longitude")
    if measures := weather.recognise(table, options):
        return weather.read_weather, measures
    if is_event:
        return calendars.read_events, event
    if has(place, "station", "name") and (located or has(place, "capacity") or len(place) == len(header) > 1):
        if has(place, "latitude", "longitude") and not located:
            raise DockcastError(_unknown(header, "it holds stations, with only one of latitude and longitude"))
        return stations.read_stations, place
    if "holiday" in hints and has_time(roles := roles_of("holidays", "when")):
        return calendars.read_holidays, roles
    if has(roles := roles_of("weather", "when"), "condition") and has_time(roles):
        return weather.read_weather, roles
    raise SkippedFileError(_unknown(header, "it is of no known kind"))


def _unknown(header: list[str], fault: str) -> str:
    return (
        f"{fault}. Its columns are {some((repr(name[:40]) for name in header), len(header), limit=12)}. "
        "Say what they mean with --column ROLE=HEADER, for example start_time, end_time, start_station, end_station."
    )
