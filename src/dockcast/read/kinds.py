"""Telling what kind of table a file holds, and which of its columns is which."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

from dockcast.core.errors import DockcastError, some
from dockcast.core.notices import Notice
from dockcast.read import calendars, counts, stations, status, trips, weather
from dockcast.read.columns import Roles, match_roles
from dockcast.read.memo import memo
from dockcast.read.profiles import Profile, profile_columns
from dockcast.read.raw import RawTable, Reading, ReadOptions, SkippedFileError
from dockcast.read.roles.casting import Casting
from dockcast.read.roles.counts import cast_counts
from dockcast.read.roles.moments import moments_in
from dockcast.read.roles.positions import degree_columns, with_points_split
from dockcast.read.roles.stations import cast_stations
from dockcast.read.roles.trips import cast_trips, is_called_trips, unused_columns
from dockcast.read.when import has_time
from dockcast.read.words import meaning_of, squash

Reader = Callable[[RawTable, Roles, ReadOptions], Reading]
EXAMPLES = {
    "trips": "start_time, end_time, start_station and end_station",
    "counts": "time, station, departures and arrivals",
    "status": "time, station, bikes and docks",
    "weather": "time, temperature and precipitation",
    "stations": "station, name, latitude, longitude and capacity",
}


@dataclass
class Understood:
    """How a table is to be read."""

    reader: Reader
    table: RawTable
    roles: Roles
    unused: list[str] = field(default_factory=list)
    notices: list[Notice] = field(default_factory=list)


@dataclass
class Recogniser:
    """Tries the kinds of table in turn: those that headers name, and then those that only values show."""

    table: RawTable
    options: ReadOptions
    file_name: str
    sink: status.Sink | None = None

    def recognise(self) -> Understood:
        header = self.table.header
        if is_called_trips(header, self.options.columns):
            is_grouped = any(meaning_of(name).says("count") for name in header)
            understood = (self._counts() if is_grouped else None) or self._trips(insist=True)
            return understood or self._refuse("it holds trips, but no column is the start time", "trips")
        attempts = (self.status, self._matches, self._counts, self._weather, self._events, self._trips)
        for attempt in (*attempts, self._holidays, self._stations, self._conditions):
            if understood := attempt():
                return understood
        raise SkippedFileError(self._advice("it is of no known kind", *self._likely_kinds()))

    def status(self, *, insist: bool = False) -> Understood | None:
        roles = status.recognise(self.table, self.options, self.file_name, insist=insist)
        reader = partial(status.read_status, sink=self.sink, file_name=self.file_name)
        return Understood(reader, self.table, roles) if roles else None

    @memo
    def _columns(self) -> list[Profile]:
        """Profiles of the table, which from now on has its points split."""
        self.table = with_points_split(self.table)
        columns = profile_columns(self.table)
        if not columns or (not len(columns[0].cells) and not self.table.rejects):
            raise SkippedFileError("it has a header and no rows")
        return columns

    def _by_headers(self, *tables: str) -> Roles:
        return match_roles(self.table.header, tables, self.options.columns)

    def _mentions(self, word: str) -> bool:
        return word in squash(self.file_name) + " ".join(map(squash, self.table.header))

    def _understood(self, reader: Reader, casting: Casting | None) -> Understood | None:
        if casting is None:
            return None
        return Understood(reader, self.table, casting.positions, unused_columns(casting), casting.notices)

    def _trips(self, *, insist: bool = False) -> Understood | None:
        casting = cast_trips(self._columns, self.options.columns, self.options.timezone, insist=insist)
        return self._understood(trips.read_trips, casting)

    def _matches(self) -> Understood | None:
        roles = self._by_headers("matches")
        return Understood(stations.read_matches, self.table, roles) if "station" in roles and len(roles) > 1 else None

    def _counts(self) -> Understood | None:
        return self._understood(counts.read_counts, cast_counts(self._columns, self.options.columns))

    def _weather(self) -> Understood | None:
        roles = weather.recognise(self.table, self.options)
        return Understood(weather.read_weather, self.table, roles) if roles else None

    def _conditions(self) -> Understood | None:
        roles = self._by_headers("weather", "when")
        return Understood(weather.read_weather, self.table, roles) if "condition" in roles and has_time(roles) else None

    def _events(self) -> Understood | None:
        roles = self._by_headers("events", "when")
        is_events = self._mentions("event") and "event" in roles and ("start" in roles or has_time(roles))
        return Understood(calendars.read_events, self.table, roles) if is_events else None

    def _holidays(self) -> Understood | None:
        roles = self._by_headers("holidays", "when")
        is_holidays = self._mentions("holiday") and has_time(roles)
        return Understood(calendars.read_holidays, self.table, roles) if is_holidays else None

    def _stations(self) -> Understood | None:
        casting = cast_stations(self._columns, self.options.columns, self.options.timezone)
        return self._understood(stations.read_stations, casting)

    def _likely_kinds(self) -> list[str]:
        """What the values suggest, for advice."""
        moments = {moment.lead for moment in moments_in(self._columns)}
        if len(moments) > 1:
            return ["trips"]
        if not moments and (degree_columns(self._columns) or all(c.kind != "date" for c in self._columns)):
            return ["stations"]
        if any(column.kind == "number" and not column.is_whole for column in self._columns) or not moments:
            return ["weather"]
        return ["trips", "counts", "status"]

    def _refuse(self, fault: str, kind: str) -> Understood:
        raise DockcastError(self._advice(fault, kind))

    def _advice(self, fault: str, *kinds: str) -> str:
        header = self.table.header
        examples = "; ".join(f"{EXAMPLES[kind]} for {kind}" for kind in kinds)
        return (
            f"{fault}. Its columns are {some((repr(name[:40]) for name in header), len(header), limit=12)}. "
            f"Say what they mean with `columns=` ROLE=HEADER, with roles such as {examples}."
        )
