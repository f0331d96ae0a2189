"""Which columns tell where a ride started and ended.

Of the pairs of columns that share a vocabulary, an id, a name and a position fix one another, which a dock's number
or a district does not.
"""

from typing import NamedTuple

import numpy as np

from dockcast.core.notices import Notice
from dockcast.read import cells
from dockcast.read.profiles import Profile, fixes
from dockcast.read.roles import direction
from dockcast.read.roles.casting import SIDES, Casting, contradiction, question
from dockcast.read.roles.moments import MOST, Ride
from dockcast.read.roles.pairs import SHARED, Pair, find_pairs
from dockcast.read.roles.positions import AXES, note_swapped_axes
from dockcast.read.roles.spots import SAME_SPOT_DEGREES, position_pairs, scatter, spots_along

MOST_DOCKS = 60  # a dock's number is seldom higher
CALLED_STATIONS = 2  # the `repute` of headers that say so


def cast_endpoints(casting: Casting, ride: Ride, timezone: str | None) -> None:
    """Give out the roles of stations and positions, and of the bike if its rides form a chain."""
    spots = position_pairs(casting, timezone)
    pairs = [pair for pair in find_pairs(casting) if not any(c in spot.columns for c in pair.columns for spot in spots)]
    stations = _one_station(casting, pairs, spots)
    if stations:
        spots = [spots_along(stations[0], spot) for spot in spots]
    elif len(spots) == 2 and spots[1].said == 0:  # both axes of one end stand side by side
        spots = [spot if spot.said or spot.rises == spots[0].rises else spot.flipped for spot in spots]
    if (stations or spots) and _direction(casting, ride, stations, spots) < 0:
        stations, spots = [pair.flipped for pair in stations], [pair.flipped for pair in spots]
    for index, side in enumerate(SIDES):
        columns = [column for pair in stations if (column := (pair.start, pair.end)[index])]
        _cast_labels(casting, side, [column for column in columns if column not in casting.roles.values()])
        for axis, spot in zip(AXES, spots, strict=False):
            casting.give(f"{side}_{axis}", (spot.start, spot.end)[index])
    note_swapped_axes(casting)


class _Merit(NamedTuple):
    """Why a pair should stand for the stations, the weightiest reason first."""

    is_given: bool
    is_filled: bool
    repute: int
    is_borne_out: bool  # by a position, or by another label
    is_beyond_docks: bool


def _one_station(casting: Casting, pairs: list[Pair], spots: list[Pair]) -> list[Pair]:
    """The id and the name that identify stations, both the same way round."""
    given = {column for role, column in casting.roles.items() if "_station" in role}
    kin = {pair: [along for other in pairs if other is not pair and (along := _along(pair, other))] for pair in pairs}

    def merit(pair: Pair) -> _Merit:
        fixes_spot = bool(spots) and scatter(pair, spots_along(pair, spots[0])) < SAME_SPOT_DEGREES
        is_dock = all(column.is_whole and column.known_numbers.max() <= MOST_DOCKS for column in pair.columns)
        is_given = not given.isdisjoint(pair.columns)
        is_filled = pair.distinct > 0 and (len(pair.columns) == 2 or pair.says("station"))
        return _Merit(is_given, is_filled, pair.repute, fixes_spot or bool(kin[pair]), not is_dock)

    merits = {pair: merit(pair) for pair in pairs if pair.is_solid or spots or not given.isdisjoint(pair.columns)}
    whole = [pair for pair in merits if len(pair.columns) == 2 and pair.distinct]
    for pair in [pair for pair in merits if not merits[pair].is_given]:
        if any(pair.qualifies(other) and pair.kinship(other) < MOST for other in whole):
            del merits[pair]
    if not merits:
        return []
    best = max(merits.values())
    rivals = [pair for pair in merits if merits[pair] == best]
    anchor = max(rivals, key=lambda pair: (len(pair.columns), pair.distinct, pair.is_wordy))
    if best.repute < CALLED_STATIONS and not best.is_given:
        may_be_docks = not best.is_beyond_docks and not best.is_borne_out
        others = [pair for pair in merits if pair.said and len(pair.columns) == 2 and not pair.are_sockets]
        others = [pair for pair in others if may_be_docks and not pair.says("address")]
        _refuse_rivals(anchor, rivals + others, may_be_docks=may_be_docks)
        are_doorsteps = anchor.says("address") and anchor.columns[0].coverage < SHARED
        if are_doorsteps or (spots and not best.is_borne_out):
            return []  # whatever these are, they are not stations
    family = [anchor, *kin[anchor]]
    # Ids do get reused and stations renamed, so plain headers need less from their values.
    related = {column for pair in family for column in pair.columns}
    for pair in (pair for pair in pairs if related.isdisjoint(pair.columns)):
        is_plain = pair.repute > CALLED_STATIONS and all(not column.meaning.unknown for column in pair.columns)
        completes = pair.is_wordy != anchor.is_wordy or len(pair.columns) == 1
        is_as_fine = pair.distinct * 4 >= anchor.distinct or not pair.distinct
        if (is_plain and completes and is_as_fine) or not given.isdisjoint(pair.columns):
            family.append(pair)
    return _id_and_name(family, given)


def _refuse_rivals(anchor: Pair, rivals: list[Pair], *, may_be_docks: bool) -> None:
    """Stop if another pair, which is not merely the stations' districts, could as well be the stations."""
    for rival in rivals:
        follows = max(fixes(anchor.labels, way.labels) for way in (rival, rival.flipped)) >= MOST
        # A few stations may have more docks each than there are stations.
        if not follows and (rival.distinct * 2 > anchor.distinct or (may_be_docks and rival.distinct > 2)):
            doubt = f"either {anchor.columns} or {rival.columns} could be its stations"
            raise question(doubt, "start_station", anchor.columns[0])


def _along(anchor: Pair, other: Pair) -> Pair | None:
    """`other` turned to match `anchor`, if they are two labels for the same stations."""
    along = anchor.kinship(other)
    across = 0.0 if along > 0.95 and anchor.said and other.said else anchor.kinship(other.flipped)
    if len(other.columns) == 1 or len(anchor.columns) == 1:
        return other if along >= MOST and other.repute >= CALLED_STATIONS else None
    fewest, most = sorted((anchor.distinct, other.distinct))
    if max(along, across) < MOST or fewest < SHARED * most:
        return None
    if anchor.said and other.said and across > max(along + 0.15, 0.95):
        raise contradiction(f"{anchor.start} goes with {other.end}, and not with {other.start}")
    if across == along:
        return other if (anchor.said and other.said) or anchor.rises == other.rises else other.flipped
    return other if along > across or (anchor.said and other.said) else other.flipped


def _id_and_name(family: list[Pair], given: set[Profile]) -> list[Pair]:
    """The best of the ids and the best of the names, judged on nothing that reordering columns would change."""

    def merit(pair: Pair) -> tuple[bool, int, int, int, int, float, str]:
        examples = [value for column in pair.columns for value in column.examples]
        length = float(np.mean([len(value) for value in examples] or [0]))
        capitals = sum(not value[0].islower() for value in examples) * 10 // max(len(examples), 1)
        filled = sum(column.filled for column in pair.columns)
        is_told = not given.isdisjoint(pair.columns)
        is_called = sum(column.meaning.says("name", "id") for column in pair.columns)
        return is_told, len(pair.columns), is_called + pair.repute, filled, capitals, -length, pair.columns[0].header

    names = [pair for pair in family if pair.is_wordy or (pair.says("name") and not pair.says("id"))]
    if len(names) == len(family) > 1:  # ids may be words too
        names = [pair for pair in names if not pair.says("id")] or names
    chosen = []
    for sort in ([pair for pair in family if pair not in names], names):
        if sort:
            best = max(sort, key=merit)
            lone = [pair for pair in sort if len(best.columns) == len(pair.columns) == 1 and pair.said != 0]
            ends = [(best.start or p.start, best.end or p.end) for p in lone if bool(p.start) != bool(best.start)]
            chosen.append(Pair(*ends[0]) if ends else best)
    return chosen


def _cast_labels(casting: Casting, side: str, columns: list[Profile]) -> None:
    """`columns` are a side's id and then its name, or only one of them."""
    ids, names = f"{side}_station_id", f"{side}_station_name"
    if casting.has(f"{side}_station"):
        is_name = casting.roles[f"{side}_station"].is_wordy
        columns = [column for column in columns if column.is_wordy != is_name]
    if len(columns) == 2:
        casting.give(ids, columns[0])
        casting.give(names, columns[1])
    elif columns:
        (column,) = columns
        meaning = column.meaning
        are_words = column.is_wordy and column.share_that(cells.is_wordy) >= MOST and not meaning.says("id")
        is_name = casting.has(ids) or are_words or (meaning.says("name") and not meaning.says("id"))
        casting.give(names if is_name else ids, column)


def _direction(casting: Casting, ride: Ride, stations: list[Pair], spots: list[Pair]) -> int:
    """1 if the pairs are the right way round, and -1 if they must be flipped."""
    pairs = [pair for pair in (*stations, *spots) if len(pair.columns) == 2]
    if not pairs:
        return 1
    ones, others = ([pair.columns[index] for pair in pairs] for index in (0, 1))
    is_told = any(column in casting.roles.values() for column in ones + others)
    chained = _chained(casting, ride, pairs[0], ones + others) if stations and len(stations[0].columns) == 2 else 0
    said = int(np.sign(sum(pair.said for pair in pairs))) or direction.echo(ride, ones, others)
    if is_told:
        return 1
    if said and chained == -said:
        start, end = (ones[0], others[0])[::said]
        raise contradiction(f"each bike's next ride has in {end} what its last had in {start}, so they are swapped")
    if said or chained:
        return said or chained
    has_key = casting.columns[0].is_unique and casting.columns[0] in [*casting.free, casting.roles.get("trip_id")]
    in_step = [pair for pair in pairs if pair in stations or pair.step == pairs[0].step]  # points are split apart
    placed = ([pair.columns[index] for pair in in_step] for index in (0, 1))
    if not (ordered := direction.order(ride, next(placed), next(placed), len(casting.columns), has_key)):
        doubt = f"nothing tells which of {ones[0]} and {others[0]} is where a ride starts"
        raise question(doubt, "start_station" if stations else "start_latitude", ones[0])
    start, end = (ones[0], others[0])[::ordered]
    message = f"Only the order of its columns says that rides go from {start} to {end}. If not, use `columns=`."
    casting.notices.append(Notice("direction-assumed", message))
    return ordered


def _chained(casting: Casting, ride: Ride, stations: Pair, taken: list[Profile]) -> int:
    """The direction in which some column's rides form a chain. That column is the bike."""
    one, other = stations.columns
    free = [column for column in casting.free if column not in taken and column.kind in ("number", "text")]
    candidates = [casting.roles["bike_id"]] if casting.has("bike_id") else []
    candidates = candidates or [column for column in free if is_called_bike(column)]
    for column in candidates or [column for column in free if column.meaning.only("id") and not column.meaning.side]:
        if found := direction.chain(column, ride.start.times, one, other):
            casting.give("bike_id", column)
            return found
    return 0


def is_called_bike(column: Profile) -> bool:
    meaning = column.meaning
    return meaning.says("bike") and meaning.only("bike", "id", "name", "trip") and column.kind in ("number", "text")
