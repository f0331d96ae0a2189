"""Pairs of columns that say the same thing of a ride's two ends, and so share a vocabulary."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np

from dockcast.read.memo import memo
from dockcast.read.profiles import Profile, fixes
from dockcast.read.roles.casting import SIDES, Casting
from dockcast.read.roles.moments import MOST, is_timelike
from dockcast.read.words import meaning_of, tokens

SHARED = 0.5  # of one end's rows, the share whose station the other end has too
FEW_ROWS = 20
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

    @property
    def step(self) -> int:
        """How many columns the end's stands to the right of the start's."""
        return self.columns[-1].position - self.columns[0].position

    @property
    def rises(self) -> bool:
        return self.step > 0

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
        is_one_dock = self.says("dock") and not self.says("station", "name") and not self.is_wordy
        is_lesser = self.says("address") or is_one_dock
        return (
            2 * self.says("station") + self.says("id", "name") + bool(self.said) - 4 * is_lesser - 2 * self.are_sockets
        )

    @property
    def are_sockets(self) -> bool:
        return any("socket" in column.meaning.shades for column in self.columns)

    @property
    def is_solid(self) -> bool:
        """Whether it could stand for the stations by itself. Numbers that are merely alike need a name beside them."""
        one, other = self.columns[0], self.columns[-1]
        return bool(self.said) or self.says("station") or self.is_wordy or one.share_in(other) >= SHARED

    def qualifies(self, other: "Pair") -> bool:
        """Whether its header names a part or a property of the other's station: `start_station_position`."""
        ours, theirs = (
            {word for word in tokens(pair.columns[0].header) if not meaning_of(word).says("id", "name")}
            for pair in (self, other)
        )
        more = meaning_of(" ".join(sorted(ours - theirs)))
        return other.says("station") and ours > theirs and (more.says("dock") or bool(more.unknown))

    def kinship(self, other: "Pair") -> float:
        """How far each fixes the other, over both ends of the rides."""
        return min(fixes(self.labels, other.labels), fixes(other.labels, self.labels))


def could_be_station(column: Profile) -> bool:
    """Whether the header and the values leave it open."""
    meaning = column.meaning
    suffixes = ("x", "y") if meaning.says("name", "id") and not column.is_degrees else ()  # left by joining tables
    is_where = meaning.words == {"time"} and tokens(column.header)[-1] == "at" and column.is_wordy  # `started at`
    if not (is_where or meaning.only(*_STATION_WORDS, *suffixes)) or (
        meaning.says("bike") and not meaning.says("station", "dock")
    ):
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
        is_mirrored = alike and one.meaning.unknown == other.meaning.unknown
        is_bare = is_mirrored and not words[0] and not one.meaning.unknown  # `from`, `to`
        is_label = one.meaning.says("id", "name") or any(word.endswith("id") for word in one.meaning.unknown)
        are_labels = is_mirrored and (is_label or (one.is_wordy and one.coverage < SHARED))
        same_sort = one.is_wordy == other.is_wordy or not (one.filled and other.filled)
        if max(shares) >= SHARED or (same_sort and (is_bare or are_labels or are_stations)):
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
