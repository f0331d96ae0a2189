"""Which columns tell where a ride started and ended.

The two ends share a vocabulary, so they come in pairs of columns. Of such pairs, an id, a name and a position fix
one another, which a dock's number or a district does not.
"""

from dataclasses import dataclass
from itertools import combinations

import numpy as np

from dockcast.core.notices import Notice
from dockcast.read import cells
from dockcast.read.memo import memo
from dockcast.read.profiles import Profile, fixes
from dockcast.read.roles import direction
from dockcast.read.roles.casting import SIDES, Casting, contradiction, question
from dockcast.read.roles.moments import MOST, Ride, is_timelike
from dockcast.read.roles.positions import AXES, as_position, called_axis, centre, degree_columns, note_swapped_axes

SHARED = 0.5  # of one end's rows, the share whose station the other end has too
FEW_ROWS = 20
MOST_DOCKS = 60  # a dock's number is seldom higher
SAME_SPOT_DEGREES = 0.002
SAME_SYSTEM_DEGREES = 0.5
_STATION_WORDS = ("station", "id", "name", "dock", "address", "trip", "bike")


@dataclass(eq=False)
class Pair:
    """Two columns that say the same of a ride's two ends. A file may lack one of them."""

    start: Profile | None
    end: Profile | None

    @property
    def columns(self) -> list[Profile]:
        return [column for column in (self.start, self.end) if column]

    @memo
    def flipped(self) -> "Pair":
        return Pair(self.end, self.start)

    @property
    def said(self) -> int:
        """1 if the headers put the sides this way round, -1 if the other way, else 0."""
        votes = [
            {side: 1, None: 0}.get(column.meaning.side, -1)
            for side, column in zip(SIDES, (self.start, self.end), strict=True)
            if column
        ]
        return int(np.sign(sum(votes)))

    def says(self, *words: str) -> bool:
        return any(column.meaning.says(*words) for column in self.columns)

    @property
    def is_wordy(self) -> bool:
        return any(column.is_wordy for column in self.columns)

    @memo
    def distinct(self) -> int:
        return len(np.unique(self.labels[self.labels != 0]))

    @memo
    def labels(self) -> np.ndarray:
        """The start's labels and then the end's."""
        nothing = np.zeros_like(self.columns[0].labels)
        return np.concatenate([column.labels if column else nothing for column in (self.start, self.end)])

    @property
    def repute(self) -> int:
        """How firmly the headers call these stations."""
        is_lesser = self.says("address") or (self.says("dock") and not self.says("station", "name"))
        return 2 * self.says("station") + self.says("id", "name") + bool(self.said) - 4 * is_lesser

    @property
    def is_solid(self) -> bool:
        """Whether it could stand for the stations by itself. Numbers that are merely alike need a name beside them."""
        one, other = self.columns[0], self.columns[-1]
        return bool(self.said) or self.says("station") or self.is_wordy or one.share_in(other) >= SHARED

    def kinship(self, other: "Pair") -> float:
        """How far each fixes the other, over both ends of the rides."""
        return min(fixes(self.labels, other.labels), fixes(other.labels, self.labels))


def could_be_station(column: Profile) -> bool:
    """Whether the header and the values leave it open."""
    meaning = column.meaning
    if not meaning.only(*_STATION_WORDS) or (meaning.says("bike") and not meaning.says("station", "dock")):
        return False
    if meaning.says("trip") and not meaning.side:
        return False
    if column.kind == "number":
        return not is_timelike(column) and (
            column.is_whole or (meaning.says("id", "station") and not column.is_degrees)
        )
    return column.kind in ("text", "empty")


def is_called_station(column: Profile) -> bool:
    """Whether the header alone makes it one end's station."""
    meaning = column.meaning
    if not meaning.side or not meaning.only(*_STATION_WORDS):
        return False
    if meaning.says("station") or (meaning.says("dock") and not meaning.unknown):
        return True
    return not meaning.unknown and meaning.says("id", "name") and not meaning.says("trip", "bike")


def find_pairs(casting: Casting) -> list[Pair]:
    """The pairs of columns that could be stations, each the way round that its headers suggest."""
    given = {column: role.split("_")[0] for role, column in casting.roles.items() if "_station" in role}
    candidates = [column for column in casting.free if could_be_station(column)] + list(given)
    merits = {two: merit for two in combinations(candidates, 2) if (merit := _merit(*two, given)) is not None}
    pairs, paired = [], set[Profile]()
    for two in sorted(merits, key=merits.__getitem__, reverse=True):
        if paired.isdisjoint(two):
            paired.update(two)
            pair = Pair(*two)
            told = [
                1 if given[column] == side else -1 for side, column in zip(SIDES, two, strict=True) if column in given
            ]
            pairs.append(pair.flipped if (told[0] if told else pair.said) < 0 else pair)
    for column in candidates:
        if column not in paired and (column in given or is_called_station(column)):
            pair = Pair(column, None)
            pairs.append(pair if given.get(column, column.meaning.side) == "start" else pair.flipped)
    return pairs


def _merit(one: Profile, other: Profile, given: dict[Profile, str]) -> float | None:
    """How much two columns look like the two ends of one thing. None if they cannot be."""
    sides = [given.get(column, column.meaning.side) for column in (one, other)]
    if sides[0] and sides[0] == sides[1]:
        return None
    shares = (one.share_in(other), other.share_in(one))
    words = [column.meaning.words - {"trip"} for column in (one, other)]
    if all(sides):
        alike = words[0] == words[1]
        are_stations = all(column in given or is_called_station(column) for column in (one, other))
        is_bare = alike and not words[0] and not one.meaning.unknown and not other.meaning.unknown  # `from`, `to`
        same_sort = one.is_wordy == other.is_wordy or not (one.filled and other.filled)
        if max(shares) >= SHARED or (same_sort and (is_bare or are_stations)):
            return 2 + sum(shares) + alike + 0.5 * (one.meaning.unknown == other.meaning.unknown)
        return None
    # Without both headers' word for it, the values must be convincing.
    fewest, most = sorted((one.distinct, other.distinct))
    is_key = len(one.cells) > FEW_ROWS and fewest >= 0.98 * len(one.cells) and not one.is_wordy
    is_varied = fewest >= (2 if one.is_wordy or any(sides) else 3)
    if is_key or not is_varied or one.differs_from(other) < 0.2:
        return None
    # A few rows of a large system have few stations in common, but as many as they repeat, and of one sort.
    expected = min(one.coverage, other.coverage)
    is_like = one.resemblance(other) >= SHARED and fewest * 3 >= most
    is_sparse = expected < MOST and (max(shares) >= expected / 5 or expected < SHARED or fewest < FEW_ROWS // 2)
    if min(shares) < SHARED and not (is_like and is_sparse):
        return None
    return 0.6 * (sum(shares) + one.resemblance(other) + 0.5 * any(sides) + 0.25 * (words[0] == words[1]))


def cast_endpoints(casting: Casting, ride: Ride, timezone: str | None) -> None:
    """Give out the roles of stations and positions, and of the bike if its rides form a chain."""
    spots = _position_pairs(casting, timezone)
    pairs = [pair for pair in find_pairs(casting) if not any(c in spot.columns for c in pair.columns for spot in spots)]
    stations = _one_station(casting, pairs, spots)
    if stations:
        spots = [_spots_along(stations[0], spot) for spot in spots]
    elif len(spots) == 2 and spots[1].said == 0:  # both axes of one end stand side by side
        spots = [spot if spot.said or _rises(spot) == _rises(spots[0]) else spot.flipped for spot in spots]
    if (stations or spots) and _direction(casting, ride, stations, spots) < 0:
        stations, spots = [pair.flipped for pair in stations], [pair.flipped for pair in spots]
    for index, side in enumerate(SIDES):
        columns = [column for pair in stations if (column := (pair.start, pair.end)[index])]
        _cast_labels(casting, side, [column for column in columns if column not in casting.roles.values()])
        for axis, spot in zip(AXES, spots, strict=False):
            casting.give(f"{side}_{axis}", (spot.start, spot.end)[index])
    note_swapped_axes(casting)


def _step(pair: Pair) -> int:
    return pair.columns[-1].position - pair.columns[0].position


def _rises(pair: Pair) -> bool:
    return _step(pair) > 0


def _one_station(casting: Casting, pairs: list[Pair], spots: list[Pair]) -> list[Pair]:
    """The id and the name that identify stations, both the same way round."""
    given = {column for role, column in casting.roles.items() if "_station" in role}
    kin = {pair: [along for other in pairs if other is not pair and (along := _along(pair, other))] for pair in pairs}

    def merit(pair: Pair) -> tuple[bool, bool, int, bool, bool]:
        fixes_spot = bool(spots) and _scatter(pair, _spots_along(pair, spots[0])) < SAME_SPOT_DEGREES
        is_dock = all(column.is_whole and column.known_numbers.max() <= MOST_DOCKS for column in pair.columns)
        is_told = not given.isdisjoint(pair.columns)
        return is_told, pair.distinct > 0, pair.repute, fixes_spot or bool(kin[pair]), not is_dock

    merits = {pair: merit(pair) for pair in pairs if pair.is_solid or spots or not given.isdisjoint(pair.columns)}
    if not merits:
        return []
    rivals = [pair for pair in merits if merits[pair] == max(merits.values())]
    anchor = max(rivals, key=lambda pair: (len(pair.columns), pair.distinct, pair.is_wordy))
    if anchor.repute < 2 and not merits[anchor][0]:
        _refuse_rivals(anchor, rivals)
    if spots and anchor.repute < 2 and not merits[anchor][0] and not merits[anchor][3]:
        return []  # whatever these are, they are not places
    family = [anchor, *kin[anchor]]
    # Ids do get reused and stations renamed, so plain headers need less from their values.
    related = {column for pair in family for column in pair.columns}
    for pair in (pair for pair in pairs if related.isdisjoint(pair.columns)):
        is_plain = pair.repute >= 3 and all(not column.meaning.unknown for column in pair.columns)
        completes = pair.is_wordy != anchor.is_wordy or len(pair.columns) == 1
        is_as_fine = pair.distinct * 4 >= anchor.distinct or not pair.distinct
        if (is_plain and completes and is_as_fine) or not given.isdisjoint(pair.columns):
            family.append(pair)
    return _id_and_name(family, given)


def _refuse_rivals(anchor: Pair, rivals: list[Pair]) -> None:
    """Stop if another pair, which is not merely the stations' districts, could as well be the stations."""
    for rival in rivals:
        follows = max(fixes(anchor.labels, way.labels) for way in (rival, rival.flipped)) >= MOST
        if not follows and rival.distinct * 2 > anchor.distinct:
            doubt = f"either {anchor.columns} or {rival.columns} could be its stations"
            raise question(doubt, "start_station", anchor.columns[0])


def _along(anchor: Pair, other: Pair) -> Pair | None:
    """`other` turned to match `anchor`, if they are two labels for the same stations."""
    along = anchor.kinship(other)
    across = 0.0 if along > 0.95 and anchor.said and other.said else anchor.kinship(other.flipped)
    if len(other.columns) == 1 or len(anchor.columns) == 1:
        return other if along >= MOST and other.repute >= 2 else None
    if max(along, across) < MOST or min(anchor.distinct, other.distinct) < SHARED * max(
        anchor.distinct, other.distinct
    ):
        return None
    if anchor.said and other.said and across > max(along + 0.15, 0.95):
        raise contradiction(f"{anchor.start} goes with {other.end}, and not with {other.start}")
    if across == along:
        return other if (anchor.said and other.said) or _rises(anchor) == _rises(other) else other.flipped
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


def _position_pairs(casting: Casting, timezone: str | None) -> list[Pair]:
    """The latitudes and the longitudes, or nothing."""
    given = {column: role for role, column in casting.roles.items() if role.endswith(AXES)}
    columns = [*given, *degree_columns(casting.free)]
    claims = {column: given.get(column) or f"{column.meaning.side}_{called_axis(column)}" for column in columns}
    by_role = {role: column for column, role in reversed(claims.items())}
    named = [Pair(by_role.get(f"start_{axis}"), by_role.get(f"end_{axis}")) for axis in AXES]
    if named[0].columns and len(named[0].columns) == len(named[1].columns):
        whole = all(len(pair.columns) == 2 for pair in named)
        if len(named[0].columns) == 2 or len(columns) < 4:
            for pair in named if whole else ():
                if abs(centre(pair.columns[0]) - centre(pair.columns[1])) > 10 * SAME_SYSTEM_DEGREES and not given:
                    raise contradiction(f"{pair.start} and {pair.end} are far apart")
            first = [pair.columns[0] for pair in named]
            return named if given or as_position(first[0], first[1], timezone)[0] is first[0] else named[::-1]
    near = [Pair(a, b) for a, b in combinations(columns, 2) if abs(centre(a) - centre(b)) < SAME_SYSTEM_DEGREES]
    near = [pair.flipped if pair.said < 0 else pair for pair in near]
    near.sort(key=lambda pair: (pair.says("x", "y", *AXES), abs(pair.said), pair.distinct), reverse=True)
    for one, other in combinations(near, 2):
        if set(one.columns).isdisjoint(other.columns):
            named_first = [max(pair.columns, key=lambda column: bool(called_axis(column))) for pair in (one, other)]
            return (
                [one, other]
                if as_position(named_first[0], named_first[1], timezone)[0] in one.columns
                else [other, one]
            )
    starts = [column for column in columns if column.meaning.side == "start"]
    if len(starts) == 2:
        return [Pair(column, None) for column in as_position(starts[0], starts[1], timezone)]
    return []


def _scatter(stations: Pair, spots: Pair) -> float:
    """How far positions stray from the first one seen at their station, in degrees, in all but a few rows."""
    rows = len(stations.columns[0].labels)
    degrees = np.concatenate(
        [column.numbers if column else np.full(rows, np.nan) for column in (spots.start, spots.end)]
    )
    is_known = (stations.labels != 0) & (np.abs(degrees) > 0)  # which NaN is not
    degrees = degrees[is_known]
    _, firsts, station = np.unique(stations.labels[is_known], return_index=True, return_inverse=True)
    strays = np.delete(np.abs(degrees - degrees[firsts][station]), firsts)
    return float(np.quantile(strays, 0.7)) if len(strays) else 0.0


def _spots_along(stations: Pair, spots: Pair) -> Pair:
    """One axis of the positions, turned to match the stations."""
    if len(spots.columns) < 2 or len(stations.columns) < 2:
        return spots
    along, across = _scatter(stations, spots), _scatter(stations, spots.flipped)
    if stations.said and spots.said:
        if across * 10 < along and along > SAME_SPOT_DEGREES / 4:
            raise contradiction(f"{stations.start} goes with {spots.end}, and not with {spots.start}")
        return spots
    return spots if along < across or (along == across and _rises(stations) == _rises(spots)) else spots.flipped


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
    in_step = [pair for pair in pairs if pair in stations or _step(pair) == _step(pairs[0])]  # points are split apart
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
