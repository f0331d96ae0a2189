"""Which column is which in a table of stations, or of counts."""

import re

import numpy as np

from dockcast.core.notices import Notice
from dockcast.read.columns import Named, given_roles, match_roles, role_names
from dockcast.read.profiles import Profile
from dockcast.read.roles.audit import audit_kinds
from dockcast.read.roles.casting import Casting, contradiction, false_header, question
from dockcast.read.roles.endpoints import is_called_station
from dockcast.read.roles.moments import Moment, moments_in
from dockcast.read.roles.positions import AXES, as_position, degree_columns, note_swapped_axes
from dockcast.read.when import PARTS, has_time
from dockcast.read.words import tokens

USUAL_DOCKS = (4, 80)  # a system's median station
SELDOM_UNIQUE = 0.45  # a share of rows; a file that is all there twice still has 0.5
BALANCED = 0.1  # over a whole file, arrivals are within this share of departures


def _by_headers(columns: list[Profile], named: Named, *tables: str) -> tuple[Casting, set[str]]:
    """The roles by the patterns of `columns.toml`, and which of them the user gave."""
    header = [column.header for column in columns]
    given = given_roles(header, role_names(*tables), named)
    casting = Casting.of(columns, given)
    casting.roles |= {role: columns[position] for role, position in match_roles(header, tables, named).items()}
    return casting, set(given)


def cast_stations(columns: list[Profile], named: Named, timezone: str | None) -> Casting | None:
    """The roles of a table's columns as a list of stations, or None if it is not one."""
    casting, given = _by_headers(columns, named, "stations")
    is_called_so = casting.has("station", "name")
    _cast_position(casting, given, timezone)
    located = all(map(casting.has, AXES))
    _cast_labels(casting, given, located)
    if not casting.has("station", "name"):
        return None
    labels = [casting.roles[role] for role in ("station", "name") if casting.has(role)]
    is_evident = any(column.meaning.says("station", "name") for column in labels) or len(labels) == 2
    if not is_called_so and not (located and is_evident):  # any list of places has names and positions
        return None
    _cast_capacity(casting, given, located)
    is_list = len(labels) == 2 and all(column.meaning.says("station") and column.is_unique for column in labels)
    if not (located or casting.has("capacity") or is_list or len(casting.roles) == len(columns) > 1):
        return None
    audit_kinds(casting)
    if casting.has(*AXES) and not located:
        half = casting.roles.get("latitude") or casting.roles["longitude"]
        lacking = next(axis for axis in AXES if not casting.has(axis))
        raise question(f"it holds stations, with {half} and no {lacking}", lacking, Profile(0, "HEADER", half.cells))
    if not located:
        message = "No columns give its stations' positions. If some do, use `columns=` latitude=… and longitude=…."
        casting.notices.append(Notice("no-positions", message))
    return casting


def _cast_position(casting: Casting, given: set[str], timezone: str | None) -> None:
    for axis in set(AXES) & casting.roles.keys() - given:
        column, others = casting.roles[axis], [c for c in casting.columns if c not in map(casting.roles.get, AXES)]
        if column.filled and not column.is_degrees and any(other.is_degrees for other in others):
            raise false_header(column)
    degrees = sorted(degree_columns(casting.free), key=lambda column: not column.meaning.says("x", "y", *AXES))
    lacking = [axis for axis in AXES if not casting.has(axis)]
    if len(lacking) == 1 and degrees:
        casting.give(lacking[0], degrees[0])
    elif len(lacking) == 2 and len(degrees) >= 2:
        casting.roles |= dict(zip(AXES, as_position(degrees[0], degrees[1], timezone), strict=True))
    elif not lacking and given.isdisjoint(AXES):
        position = as_position(casting.roles["latitude"], casting.roles["longitude"], timezone)
        casting.roles |= dict(zip(AXES, position, strict=True))
        note_swapped_axes(casting)


def _cast_labels(casting: Casting, given: set[str], located: bool) -> None:
    """An id and a name each occur once. Which is which, the values tell."""
    station, name = casting.roles.get("station"), casting.roles.get("name")
    keys = [
        column
        for column in casting.free
        if column.meaning.only("station", "id", "name", "dock") and column.header.strip() and column.is_unique
        if (column.kind == "text" or column.is_whole) and (located or column.meaning.says("station"))
    ]
    codes = sorted((column for column in keys if not column.is_wordy), key=_key_merit, reverse=True)
    names = sorted((column for column in keys if column.is_wordy), key=_name_merit, reverse=True)
    codes = [column for column in codes if column.meaning.says("station", "id") or not _could_be_capacity(column)] or (
        codes if len(codes) > 1 or (codes and _is_counter(codes[0])) else []
    )
    if station and name and given.isdisjoint(("station", "name")):
        if station.is_wordy and name.filled and not name.is_wordy and name.is_whole:
            raise contradiction(f"{station} holds names, and {name} holds numbers")
        if (
            len(station.cells) > 3
            and station.distinct * 2 <= station.filled
            and any(c.is_unique for c in casting.columns if c.is_whole and c is casting.roles.get("capacity"))
        ):
            raise contradiction(f"{station} repeats, and {casting.roles['capacity']} never does")
    if station and not name and "station" not in given and station.is_wordy and codes:
        casting.roles |= {"station": codes.pop(0), "name": station}
    casting.give("station", next(iter(codes), None))
    casting.give("name", next(iter(names), None))
    casting.give("alias", next((c for c in codes if c in casting.free and c.meaning.says("station")), None))


def _is_counter(column: Profile) -> bool:
    return column.is_whole and bool((np.diff(np.sort(column.known_numbers)) == 1).all())


def _key_merit(column: Profile) -> tuple[bool, bool, bool, str]:
    is_row_number = _is_counter(column) and column.known_numbers.min() <= 1
    return column.meaning.says("station"), column.meaning.says("id"), not is_row_number, column.header


def _name_merit(column: Profile) -> tuple[bool, bool, int]:
    with_digits = sum(any(map(str.isdigit, value)) for value in column.examples)  # as addresses have
    return column.meaning.says("name"), column.meaning.says("station"), -with_digits


def _could_be_capacity(column: Profile) -> bool:
    is_key = column.is_unique and column.distinct > 12
    return column.is_whole and not is_key and USUAL_DOCKS[0] <= column.median <= USUAL_DOCKS[1]


def _cast_capacity(casting: Casting, given: set[str], located: bool) -> None:
    if column := casting.roles.get("capacity"):
        others = [other for other in casting.columns if other is not column and _could_be_capacity(other)]
        is_unlikely = column.kind == "text" or column.is_degrees or column.median > 10 * USUAL_DOCKS[1]
        if "capacity" not in given and is_unlikely and others and len(column.cells) > 2:
            raise false_header(column)
        return
    amounts = [column for column in casting.free if _could_be_capacity(column)]
    words = ("capacity", "dock", "station", "bike", "id", "count")
    called = [c for c in amounts if c.meaning.says("capacity", "dock") and c.meaning.only(*words)]
    unnamed = [column for column in amounts if not column.meaning.words and not _is_counter(column)]
    if called:
        casting.give("capacity", max(called, key=lambda column: (column.median, not column.meaning.unknown)))
    # A header with a real word in it may mean a height or a ward.
    elif (
        located and len(unnamed) == 1 and not re.search(r"[^\W\d_]{4}", unnamed[0].header.lower().replace("column", ""))
    ):
        casting.give("capacity", unnamed[0])
    elif unnamed:
        message = f"No column gives its capacities, unless {unnamed[0]} does: `columns=capacity={unnamed[0].header}`."
        casting.notices.append(Notice("no-capacity", message))


def cast_counts(columns: list[Profile], named: Named) -> Casting | None:
    """The roles of a table's columns as counts of trips, or None if no header speaks of departures or arrivals."""
    casting, given = _by_headers(columns, named, "counts", "when")
    for role, side in (("departures", "start"), ("arrivals", "end")):
        sided = [c for c in casting.free if c.meaning.side == side and c.meaning.only("count", "trip", "bike")]
        is_plural = [c for c in sided if c.meaning.says("count") or _is_plural(c.header)]
        casting.give(role, next((column for column in is_plural if _is_count(column)), None))
    if not casting.has("departures", "arrivals") and not _cast_counts_of_one_end(casting):
        return None
    if (hour := casting.roles.get("hour")) and hour.kind == "time":
        casting.give("time", casting.roles.pop("hour"))
    if not has_time(casting.positions) or (casting.has("date") and not casting.has("time", "hour")):
        found = moments_in([*casting.free, *filter(None, [casting.roles.get("date")])])
        if len(found) > 1 and not has_time(casting.positions):
            raise question("it holds counts, and several columns could be their time", "time", found[0].lead)
        casting.roles |= found[0].parts if len(found) == 1 and found[0].lead is not casting.roles.get("date") else {}
    if not has_time(casting.positions):
        return None
    if len({column.meaning.side for column in columns if is_called_station(column)}) > 1:
        return None  # they are by route
    counts = [casting.roles[role] for role in ("departures", "arrivals") if casting.has(role)]
    if any(column.kind in ("time", "date", "clock") for column in counts):
        return None  # `starts` and `ends` may be times
    audit_kinds(casting)
    _cast_counted_station(casting, given)
    if len(counts) == 1 and (total := counts[0].known_numbers.sum()):
        alike = counts[0].meaning.words
        unnamed = [column for column in casting.free if column.meaning.words <= alike and _is_count(column)]
        balancing = [column for column in unnamed if abs(column.known_numbers.sum() / total - 1) <= BALANCED]
        casting.give("departures" if casting.has("arrivals") else "arrivals", next(iter(balancing), None))
    if not casting.has("departures"):
        casting.notices.append(Notice("no-departures", "No column counts departures: `columns=departures=HEADER`."))
    elif not casting.has("arrivals"):
        casting.notices.append(Notice("no-end", "No column counts arrivals. If one does: `columns=arrivals=HEADER`."))
    return casting


def _is_plural(header: str) -> bool:
    return any(word.endswith(("s", "en")) for word in tokens(header))


def _cast_counts_of_one_end(casting: Casting) -> bool:
    """Trips grouped by `start_station` and hour have a plain `count`, which is of departures."""
    stations = [column for column in casting.columns if is_called_station(column)]
    counts = [c for c in casting.free if c.meaning.words in ({"count"}, {"count", "trip"}) and _is_count(c)]
    if len(counts) != 1 or len({column.meaning.side for column in stations}) != 1:
        return False
    casting.give("departures" if stations[0].meaning.side == "start" else "arrivals", counts[0])
    return True


def _is_count(column: Profile) -> bool:
    return column.is_whole and column.known_numbers.min() >= 0


def _cast_counted_station(casting: Casting, given: set[str]) -> None:
    """The station is the column that, with the time, tells the rows apart."""
    times = Moment({part: casting.roles[part] for part in PARTS if casting.has(part)}).times.tolist()

    def rows_told_apart(column: Profile) -> float:
        return len(set(zip(times, column.labels.tolist(), strict=True))) / len(times)

    if not times or "station" in given:
        return
    if station := casting.roles.get("station") or casting.roles.get("name"):
        keys = [column for column in casting.roles.values() if column is not station and rows_told_apart(column) == 1]
        if len(times) > 10 and rows_told_apart(station) < SELDOM_UNIQUE and keys:
            raise contradiction(f"{station} repeats within an hour, and {keys[0]} does not")
        return
    labels = [column for column in casting.free if column.meaning.only("station", "id", "name", "bike", "dock")]
    repeats = len(set(times)) < 0.9 * len(times)
    keys = [
        c for c in labels if c.meaning.says("station") or (repeats and rows_told_apart(c) > 0.95 and not c.is_unique)
    ]
    keys.sort(key=lambda column: (not column.meaning.says("station"), column.distinct))
    casting.give("station", next((column for column in keys if not column.is_wordy), None))
    casting.give("name" if casting.has("station") else "station", next((c for c in keys if c.is_wordy), None))
    if not keys and repeats and (other := next((c for c in casting.free if rows_told_apart(c) > 0.95), None)):
        raise question(f"it has several rows an hour, which {other} tells apart", "station", other)
    if not keys:
        message = (
            "No column names a station, so its counts are the whole system's. If one does: `columns=station=HEADER`."
        )
        casting.notices.append(Notice("no-stations", message))
