"""Which column is which in a table of stations."""

import re

import numpy as np

from dockcast.core.notices import Notice
from dockcast.read.columns import Named
from dockcast.read.profiles import Profile, fixes
from dockcast.read.roles.audit import audit_kinds
from dockcast.read.roles.casting import Casting, contradiction, false_header, question
from dockcast.read.roles.positions import AXES, as_position, degree_columns, note_swapped_axes
from dockcast.read.status.headers import suggested_roles

STOCK = ("bikes", "docks", "broken_bikes", "broken_docks")
USUAL_DOCKS = (4, 80)  # a system's median station
FEW_STATIONS = 12  # more than this cannot all differ in size
REAL_WORD = re.compile(r"(?!colu|olum|lumn)[^\W\d_]{4}", re.IGNORECASE)


def cast_stations(columns: list[Profile], named: Named, timezone: str | None) -> Casting | None:
    """The roles of a table's columns as a list of stations, or None if it is not one."""
    casting = Casting.by_headers(columns, named, "stations")
    is_called_so = casting.has("station", "name")
    _cast_position(casting, timezone)
    located = all(map(casting.has, AXES))
    _cast_labels(casting, located)
    if not casting.has("station", "name"):
        return None
    labels = [casting.roles[role] for role in ("station", "name") if casting.has(role)]
    is_evident = any(column.meaning.says("station", "name") for column in labels) or len(labels) == 2
    if not is_called_so and not (located and is_evident):  # any list of places has names and positions
        return None
    _cast_capacity(casting, located)
    is_list = len(labels) == 2 and all(column.meaning.says("station") and column.is_unique for column in labels)
    if not (located or casting.has("capacity") or is_list or len(casting.roles) == len(columns) > 1):
        return None
    if _is_history(labels[0], columns):
        return None
    audit_kinds(casting)
    if casting.has(*AXES) and not located:
        half = casting.roles.get("latitude") or casting.roles["longitude"]
        lacking = next(axis for axis in AXES if not casting.has(axis))
        raise question(f"it holds stations, with {half} and no {lacking}", lacking)
    if not located:
        message = "No columns give its stations' positions. If some do, use `columns=` latitude=… and longitude=…."
        casting.notices.append(Notice("no-positions", message))
    return casting


def _is_history(station: Profile, columns: list[Profile]) -> bool:
    """Whether stations recur through time, as in a log of something and not in a list."""
    rows_each = station.filled / max(station.distinct, 1)
    has_time = any(column.kind == "time" for column in columns)
    moves = any(c.kind in ("time", "clock") and fixes(station.labels, c.labels) < 0.5 for c in columns)
    return (has_time and rows_each >= 3) or (moves and rows_each >= 2)


def _cast_position(casting: Casting, timezone: str | None) -> None:
    for axis in (axis for axis in AXES if casting.has(axis) and not casting.is_given(axis)):
        column, others = casting.roles[axis], [c for c in casting.columns if c not in map(casting.roles.get, AXES)]
        if column.filled and not column.is_degrees and any(other.is_degrees for other in others):
            raise false_header(column)
    degrees = sorted(degree_columns(casting.free), key=lambda column: not column.meaning.says("x", "y", *AXES))
    lacking = [axis for axis in AXES if not casting.has(axis)]
    if len(lacking) == 1 and degrees:
        casting.give(lacking[0], degrees[0])
    elif len(lacking) == 2 and len(degrees) >= 2:
        casting.roles |= dict(zip(AXES, as_position(degrees[0], degrees[1], timezone), strict=True))
    elif not lacking and not casting.is_given(*AXES):
        position = as_position(casting.roles["latitude"], casting.roles["longitude"], timezone)
        casting.roles |= dict(zip(AXES, position, strict=True))
        note_swapped_axes(casting)


def _cast_labels(casting: Casting, located: bool) -> None:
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
    if station and name and not casting.is_given("station", "name"):
        if station.is_wordy and name.filled and not name.is_wordy and name.is_whole:
            raise contradiction(f"{station} holds names, and {name} holds numbers")
        capacity = casting.roles.get("capacity")
        if capacity and capacity.is_unique and capacity.distinct > 3 and station.distinct * 2 <= station.filled:
            raise contradiction(f"{station} repeats, and {capacity} never does")
    if station and not name and not casting.is_given("station") and station.is_wordy and codes:
        casting.roles |= {"station": codes.pop(0), "name": station}
    casting.give("station", next(iter(codes), None))
    casting.give("name", next(iter(names), None))
    if casting.has("station") and located and not casting.roles["station"].is_wordy:
        addresses = [c for c in casting.free if c.meaning.words - {"station"} == {"address"} and c.is_wordy]
        casting.give("name", next((column for column in addresses if column.is_unique), None))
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
    is_key = column.is_unique and column.distinct > FEW_STATIONS
    return column.is_whole and not is_key and USUAL_DOCKS[0] <= column.median <= USUAL_DOCKS[1]


def _bikes_and_docks(casting: Casting) -> dict[str, Profile]:
    """A list that was saved from a live feed has bikes and free docks, which add up to the capacity."""
    suggested = suggested_roles([column.header for column in casting.columns], {}, casting.positions.values())
    stock = {role: casting.columns[suggested[role]] for role in STOCK if role in suggested}
    stock = {role: column for role, column in stock.items() if column.is_whole}
    return stock if {"bikes", "docks"} <= stock.keys() else {}


def _cast_capacity(casting: Casting, located: bool) -> None:
    if column := casting.roles.get("capacity"):
        others = [other for other in casting.columns if other is not column and _could_be_capacity(other)]
        is_unlikely = column.kind == "text" or column.is_degrees or column.median > 10 * USUAL_DOCKS[1]
        if not casting.is_given("capacity") and is_unlikely and others and len(column.cells) > 2:
            raise false_header(column)
        return
    amounts = [column for column in casting.free if _could_be_capacity(column)]
    words = ("capacity", "dock", "station", "bike", "id", "count")
    called = [c for c in amounts if c.meaning.says("capacity", "dock") and c.meaning.only(*words)]
    unnamed = [column for column in amounts if not column.meaning.words and not _is_counter(column)]
    if called:
        casting.give("capacity", max(called, key=lambda column: (column.median, not column.meaning.unknown)))
    elif stock := _bikes_and_docks(casting):
        casting.roles |= stock
    elif located and len(unnamed) == 1 and not REAL_WORD.search(unnamed[0].header):  # which may mean a height or a ward
        casting.give("capacity", unnamed[0])
    elif unnamed:
        message = f"No column gives its capacities, unless {unnamed[0]} does: `columns=capacity={unnamed[0].header}`."
        casting.notices.append(Notice("no-capacity", message))
