"""Which column of a trip file is which."""

from dockcast.core.errors import DockcastError
from dockcast.core.notices import Notice
from dockcast.read import riders
from dockcast.read.columns import Named, given_roles
from dockcast.read.profiles import Profile
from dockcast.read.roles.audit import audit_trips
from dockcast.read.roles.casting import SIDES, Casting, contradiction, question
from dockcast.read.roles.endpoints import cast_endpoints, is_called_bike
from dockcast.read.roles.moments import MOST, cast_ride, find_ride, may_be_distance
from dockcast.read.roles.pairs import could_be_station, is_called_station
from dockcast.read.roles.positions import AXES
from dockcast.read.when import PARTS
from dockcast.read.words import meaning_of

_LABELS = ("station", "station_id", "station_name")
ROLES = (
    "trip_id",
    "bike_id",
    *(f"{side}_{part}" for part in (*PARTS, *_LABELS, *AXES) for side in SIDES),
    "duration",
    "rider",
    "staff",
    "bike_type",
)
MAX_CATEGORIES = 40
PLAUSIBLE_DURATIONS = (2, 5_400)  # a median ride, in minutes or in seconds


def is_called_trips(header: list[str], named: Named) -> bool:
    """Whether the headers alone speak of one end's station or position."""
    if any(role.startswith(SIDES) for role in given_roles(header, ROLES, named)):
        return True
    # `rental_station` and `stop_location` alone may head a list of stations, so it takes both sides or a time.
    sided = [meaning for meaning in map(meaning_of, header) if meaning.side]
    placed = [meaning for meaning in sided if meaning.says("station", *AXES) and not meaning.says("other", "count")]
    is_timed = any(meaning.says("time", "date") or not meaning.words for meaning in sided)
    is_plain = any(meaning.side == "start" and not meaning.unknown and not meaning.says("trip") for meaning in placed)
    return is_plain or len({meaning.side for meaning in placed}) == 2 or (bool(placed) and is_timed)


def cast_trips(columns: list[Profile], named: Named, timezone: str | None, *, insist: bool) -> Casting | None:
    """The roles of a table's columns as trips, or None if it does not hold trips.

    With `insist`, a start time is enough. Without it, the table must have more of a trip's roles.

    Raises:
        DockcastError: The values contradict the headers, or leave open something that matters.
    """
    casting = Casting.of(columns, given_roles([column.header for column in columns], ROLES, named))
    if (ride := find_ride(casting)) is None:
        return None
    cast_ride(casting, ride)
    is_hinted = ride.end or casting.has("duration") or any(column.meaning.side for column in columns)
    if not insist and (not is_hinted or any(column.meaning.words == {"capacity"} for column in columns)):
        return None  # a dated list of stations has a time and two labels too
    cast_endpoints(casting, ride, timezone)
    _cast_categories(casting)
    _cast_ids(casting)
    if not insist and not _is_convincing(casting):
        return None
    audit_trips(casting, ride)
    _check_whole(casting)
    return casting


def _is_convincing(casting: Casting) -> bool:
    """Whether a table that is not called trips has enough of their roles to be taken for them."""
    has_places = all(casting.has(*(f"{side}_{label}" for label in (*_LABELS, "latitude"))) for side in SIDES)
    has_end = casting.has("duration", *(f"end_{part}" for part in PARTS))
    cast = casting.roles.items()
    is_sided = any(column.meaning.side for role, column in cast if role.startswith(SIDES) and "station" in role)
    if has_places:
        return has_end or is_sided or any(column.is_wordy for role, column in cast if "station" in role)
    is_started = any(column.meaning.side == "start" for role, column in cast if role.startswith("start"))
    # Outages and shifts have a start, an end and a length too.
    is_of_a_station = any(column.meaning.says("station") for column in casting.free)
    is_described = casting.has("bike_id", "rider") or (
        not is_of_a_station and (casting.has("trip_id", "duration") or len(casting.columns) == 2)
    )
    return is_started and has_end and is_described


def _check_whole(casting: Casting) -> None:
    """Stop for what would be misread, and note what is missing."""
    _refuse_counts_as_stations(casting)
    for column in casting.free:
        meaning = column.meaning
        is_count = meaning.says("count") and meaning.only("count", "trip", "id") and not meaning.unknown
        if is_count and column.is_whole and column.known_numbers.max() > 1 and not casting.has("trip_id", "bike_id"):
            raise DockcastError(
                f"each row seems to stand for several trips, counted in {column}. Add single trips or hourly "
                f"counts by station, or read each row as one trip with `ignore={column.header}`."
            )
    if not casting.has("duration", *(f"end_{part}" for part in PARTS)):
        if length := next(filter(may_be_distance, casting.free), None):
            raise question(f"{length} could be a ride's duration or its distance", "duration", length)
        unknown = [column for column in casting.free if not column.meaning.words and _could_be_duration(column)]
        if unknown:
            raise question(f"no column ends its rides, unless {unknown[0]} is their length", "duration", unknown[0])
        _note_missing(casting, "no-end", "when rides end, so they give no arrivals", "end_time")
    lacking = [side for side in SIDES if not casting.has(*(f"{side}_{label}" for label in _LABELS))]
    if lacking:
        unknown = [column for column in casting.free if column.meaning.only("station", "name") and column.is_wordy]
        unknown = [column for column in unknown if column.distinct > 2 and column.coverage < 0.95]
        sided = [column for column in casting.free if column.meaning.side in lacking and column.meaning.unknown]
        sided = [c for c in sided if could_be_station(c) and c.filled and not c.meaning.says("address", "trip")]
        if names := unknown + (sided if not casting.has("start_latitude") else []):
            raise question(f"it lacks stations, unless {names[0]} has some", f"{lacking[0]}_station", names[0])
        where = " or ".join(f"{side}s" for side in lacking)
        fault = f"at which station a ride {where}, so that counts only for the system as a whole"
        _note_missing(casting, "no-stations", fault, f"{lacking[0]}_station")


def _refuse_counts_as_stations(casting: Casting) -> None:
    """Departures and arrivals are two columns of small numbers too, but beside one station and one time."""
    ends = [column for role, column in casting.roles.items() if "_station" in role]
    lone = [column for column in casting.free if column.meaning.says("station") and not column.meaning.side]
    has_end = casting.has("duration", *(f"end_{part}" for part in PARTS))
    are_bare = all(c.is_whole and not c.meaning.says("station") and c not in casting.given for c in ends)
    if lone and ends and are_bare and not has_end:
        raise question(f"{ends} could be stations, or counts of trips at {lone[0]}", "departures", ends[0])


def _could_be_duration(column: Profile) -> bool:
    return PLAUSIBLE_DURATIONS[0] <= column.median <= PLAUSIBLE_DURATIONS[1] and column.distinct > 1


def _note_missing(casting: Casting, code: str, fault: str, role: str) -> None:
    casting.notices.append(Notice(code, f"No column says {fault}. If one does, name it with `columns={role}=HEADER`."))


def _cast_categories(casting: Casting) -> None:
    """Who rode, and on what."""
    few = [
        column
        for column in casting.free
        if column.kind in ("text", "number", "empty") and not column.meaning.says("id", "station", "area")
        if column.distinct <= MAX_CATEGORIES or column.meaning.says("type")
    ]
    for column in few:
        meaning = column.meaning
        if meaning.says("electric") or (meaning.says("type") and (meaning.says("bike") or "rideable" in column.header)):
            casting.give("bike_type", column)
    unnamed = [column for column in few if column.meaning.only("type") and column.kind == "text"]
    casting.give("bike_type", next((c for c in unnamed if c.share_that(riders.BIKE_TYPE.search) >= MOST), None))

    called = [column for column in few if column.meaning.says("rider") and column in casting.free]
    called = [
        c for c in called if c.meaning.only("rider", "type", "trip", "role", "name", "flag") and not _is_rider_id(c)
    ]
    evident = [
        column for column in unnamed if column in casting.free and column.share_that(riders.PLAINLY.search) >= MOST
    ]

    def merit(column: Profile) -> tuple[bool, bool, float]:
        return (
            not column.meaning.says("role", "name"),
            not column.meaning.unknown,
            column.share_that(riders.kind_of_rider),
        )

    casting.give("rider", max(called or evident, key=merit, default=None))
    for column in (column for column in few if column in casting.free):
        is_flag = column.meaning.says("staff") and column.meaning.only("staff", "trip", "other", "rider", "flag")
        is_open = column.meaning.only("rider", "type", "role", "trip", "other")
        if is_flag or (is_open and (column.meaning.says("role") or _has_some_staff(column))):
            casting.give("staff", column)


def _has_some_staff(column: Profile) -> bool:
    return 0 < sum(riders.is_staff(label.lower()) for label in set(column.values) if label) < column.distinct


def _is_rider_id(column: Profile) -> bool:
    return column.kind == "number" and not column.meaning.says("type") and column.distinct > 2


def _is_bare_first(column: Profile) -> bool:
    """A table's key comes first. In a few rows, a "number of" something unknown could as well be a rider's."""
    return column.position == 0 and not (column.meaning.says("id") and column.meaning.unknown)


def _cast_ids(casting: Casting) -> None:
    """A column under an unknown header may be a rider's id, so it is kept only if it is a key or forms a chain."""
    labels = [column for column in casting.free if column.kind in ("number", "text") and not column.is_degrees]

    def plainness(column: Profile) -> tuple[bool, bool, bool, int, str]:
        meaning = column.meaning
        return meaning.says("trip"), not meaning.unknown, meaning.says("id"), -len(column.header), column.header

    bikes = [column for column in labels if is_called_bike(column)]
    is_type = [column for column in bikes if column.is_wordy and column.share_that(riders.BIKE_TYPE.search) >= MOST]
    casting.give("bike_type", next(iter(is_type), None))
    bikes = [column for column in bikes if column not in is_type]
    casting.give("bike_id", max(bikes, key=lambda column: plainness(column)[1:], default=None))

    labels = [column for column in labels if column in casting.free and not is_called_station(column)]
    called = [column for column in labels if column.meaning.only("trip", "id") and column.meaning.says("id")]
    # A booking may cover two bikes, and an export may repeat its rows.
    keys = [c for c in called if c.distinct >= 0.4 * c.filled and (c.meaning.says("trip") or not c.meaning.unknown)]
    unnamed = [
        column
        for column in labels
        if column.meaning.only("trip", "id") and column.header.strip() and not column.is_wordy
        if column.distinct >= 0.99 * len(column.cells)
        if (column.kind == "text" or column.is_whole) and (_is_bare_first(column) or column.distinct >= MAX_CATEGORIES)
        if not column.meaning.side and not column.meaning.unknown[1:]
    ]
    casting.give("trip_id", max(keys or unnamed, key=lambda column: (plainness(column), column.distinct), default=None))
    bike = casting.roles.get("bike_id")
    if called and not keys and bike and bike.is_unique and any(column.meaning.says("trip") for column in called):
        raise contradiction(f"{called[0]} repeats as a bike would, and {bike} never does")


def unused_columns(casting: Casting) -> list[str]:
    """The headers of columns without a role that may matter: those that give a side, or that we cannot read."""
    is_placed = not any(notice.code == "no-stations" for notice in casting.notices)
    beside_the_point = ("other", "rider", "type", "flag", *(("area", "address") if is_placed else ()))
    return [
        column.header
        for column in casting.free
        if column.header and not column.meaning.says(*beside_the_point)
        if (column.meaning.side or not column.meaning.words or column.meaning.says("station", "time", "date"))
        if column.distinct > 1 and column.kind != "point"
    ]
