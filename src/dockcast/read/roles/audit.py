"""Catching headers that stand over the wrong values, as when a header row is from another export.

Only headers whose every word we know are held to account. One that is plainly false makes the others suspect, so
the file is refused, and not patched.
"""

from dockcast.core.clock import MINUTE
from dockcast.read import riders
from dockcast.read.profiles import Profile
from dockcast.read.roles.casting import Casting, contradiction, false_header
from dockcast.read.roles.moments import MOST, Ride
from dockcast.read.roles.pairs import SHARED, could_be_station, is_called_station
from dockcast.read.roles.positions import AXES, called_axis

_OF_TIME = ("time", "date", "year", "month", "day", "hour", "minute", "duration", "other", "personal", "flag")
FEWEST_LABELS = 3  # a column with fewer shows nothing of its sort


def audit_kinds(casting: Casting) -> None:
    """Stop if a header rules out the kind of value under it, such as times under `bike id`."""
    for column in casting.columns:
        meaning = column.meaning
        if meaning.unknown or column in casting.given or meaning.says(*_OF_TIME, "address"):
            continue
        is_label = meaning.says("id", "name") and meaning.says("station", "bike", "trip")
        is_thing = is_label or meaning.says("station", "bike", "rider", *AXES)
        if (
            (is_thing and column.kind in ("time", "date", "clock"))
            or (is_label and column.kind in ("point", "duration") and column.distinct >= FEWEST_LABELS)
            or (
                is_label
                and not meaning.says(*AXES, "x", "y")
                and column.is_degrees
                and column.distinct >= FEWEST_LABELS
            )
            or (called_axis(column) and column.kind == "text" and column.distinct > 1)
        ):
            raise false_header(column)


def audit_trips(casting: Casting, ride: Ride) -> None:
    """Stop if the values show that some column of a trip file is not what its header says."""
    audit_kinds(casting)
    _audit_times(casting)
    _audit_stations(casting)
    _audit_duration(casting, ride)
    _audit_riders(casting)


def _audit_times(casting: Casting) -> None:
    """A column called a side's time must hold times, unless another with that name does."""
    for column in casting.free:
        meaning = column.meaning
        is_claim = (
            meaning.side and meaning.says("time", "date") and meaning.only("time", "date") and not meaning.unknown
        )
        if is_claim and column.kind in ("text", "number", "point") and column.distinct >= FEWEST_LABELS:
            holder = casting.roles.get(f"{meaning.side}_time")
            if holder is None or (holder.meaning.side != meaning.side and holder not in casting.given):
                raise false_header(column)


def _audit_stations(casting: Casting) -> None:
    """Columns that are called one thing's two ends must hold the same sort of label."""
    chosen = [column for role, column in casting.roles.items() if "_station" in role]

    def is_claim(column: Profile) -> bool:
        is_hinted = column.meaning.side and (column.meaning.says("id", "name") or not chosen)
        return is_called_station(column) or bool(is_hinted and could_be_station(column))

    claims = [
        column
        for column in casting.columns
        if is_claim(column) and column not in casting.given and column.distinct >= 2
        if not column.meaning.says("address") and column.kind != "point"
        if column in chosen or column not in casting.roles.values()
    ]
    for column in (column for column in claims if column in chosen or not column.meaning.says("dock")):
        across = [other for other in (*claims, *chosen) if other.meaning.side != column.meaning.side]
        own = max((_common(column, other) for other in across if other.differs_from(column)), default=0.0)
        if not across or own >= SHARED or column.distinct < FEWEST_LABELS:
            continue
        said = column.meaning.words, column.meaning.unknown
        mirrors = [other for other in across if (other.meaning.words, other.meaning.unknown) == said and other.filled]
        if mirrors and not own and all(other.is_wordy != column.is_wordy for other in mirrors):
            examples = [repr(other.examples[0][:40]) for other in (column, mirrors[0])]
            raise contradiction(f"{column} holds {examples[0]}, and {mirrors[0]} {examples[1]}")
        for other in casting.columns:
            is_called_else = other.meaning.words and not other.meaning.says("station")  # a home station may be here too
            is_stranger = other not in claims and other not in chosen and is_called_else
            if is_stranger and other.kind == column.kind and _is_other_end(column, other, own):
                raise contradiction(f"{other} holds the same stations as {column}")


def _common(one: Profile, other: Profile) -> float:
    return min(one.share_in(other), other.share_in(one))


def _is_other_end(station: Profile, other: Profile, own: float) -> bool:
    """Whether `other` has far more in common with a station's column than its `own` counterpart has."""
    enough = 0.05 if station.is_wordy else SHARED * max(station.coverage, SHARED)  # numbers agree by chance
    is_counter = not station.is_wordy and other.distinct == len(other.cells) == station.distinct
    is_shared = _common(station, other) >= max(enough, 2 * own) and station.resemblance(other) >= SHARED
    return is_shared and not is_counter and station.differs_from(other) > 0


def _audit_duration(casting: Casting, ride: Ride) -> None:
    called = [column for column in casting.columns if column.meaning.says("duration") and column not in casting.given]
    if not called or not ride.end or any(ride.agreement(column)[0] >= SHARED for column in called):
        return
    for column in casting.columns:
        share, error = ride.agreement(column)
        is_named = column.meaning.says("id", "station", "bike", "rider") and column.distinct > FEWEST_LABELS
        if is_named and share >= MOST and -error < MINUTE:
            raise contradiction(f"{column} is the length of each ride, and {called[0]} is not")


def _audit_riders(casting: Casting) -> None:
    for column in casting.columns:
        meaning = column.meaning
        is_other = (
            meaning.says("id", "station", "duration", "bike") and not meaning.says("rider") and not meaning.unknown
        )
        is_open = is_other and column.kind == "text" and column.coverage > SHARED and column not in casting.given
        if is_open and column.share_that(riders.PLAINLY.search) >= MOST:
            raise false_header(column)
        is_typed = is_open or (meaning.says("id") and meaning.says("trip") and column.kind == "text")
        if is_typed and not meaning.says("bike") and column.share_that(riders.BIKE_TYPE.search) >= MOST:
            raise false_header(column)
