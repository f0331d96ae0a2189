"""Deciding which spellings, ids and names are one station.

Evidence is tried from strongest to weakest. Two groups never merge if one file shows them in use side by side
under different ids.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import combinations

import numpy as np
import polars as pl

from dockcast.city.eras import with_eras
from dockcast.city.positions import misplaced
from dockcast.core.geometry import distances, to_metres
from dockcast.read.cells import is_wordy
from dockcast.read.stations import shared_ids
from dockcast.read.words import squash

SAME_SPOT = 30.0
SAME_NAME_RANGE = 500.0
SAME_ID_RANGE = 1_000.0
MAX_RIVALS = 200  # a name shared more widely than this, such as "Public Rack", is no evidence
SERVICE = re.compile(
    r"^[#.] ?[^\W\d]|(?i:(?<![^\W_])test(ing)?(?![^\W_])(?! (st|street|ave|avenue|rd|road|lane|way)\b))|^Test[A-Z]"
    r"|(?i:^(the |main |bike |service )?(depot|warehouse|workshop)\W*\d*$|^virtual station$)"
)


def _id_key(identifier: str) -> str:
    """`001108` and `1108` agree, and so do `5379.10` and `5379.1`."""
    if re.fullmatch(r"\d+(\.\d+)?", identifier):
        return (identifier.rstrip("0").rstrip(".") if "." in identifier else identifier).lstrip("0")
    return _name_key(identifier) if is_wordy(identifier) else identifier.casefold()


def _name_key(name: str) -> str:
    return squash(name.replace("&", "and")) or name


@dataclass(eq=False)
class Spelling:
    """One (id, name) as it occurs in any number of files."""

    id: str | None
    name: str | None
    alias: str | None
    point: np.ndarray | None
    tables: list[str]  # the station tables that list it
    era: str | None  # for a bare id that tables give to different stations, the table of its time
    shares_id: bool  # its table gives its id to several stations at once
    first: int | None
    last: int | None
    uses: int
    spans: Callable[[], dict[str, tuple[int, int]]]
    reason: str = ""
    group: list["Spelling"] = field(default_factory=list)

    @cached_property
    def title(self) -> str | None:
        return self.name or (self.id if self.id and is_wordy(self.id) else None)

    @cached_property
    def id_key(self) -> str | None:
        return _id_key(self.id) if self.id else None

    @cached_property
    def name_key(self) -> str | None:
        return _name_key(self.title) if self.title else None

    @cached_property
    def is_service(self) -> bool:
        return bool(self.title and SERVICE.search(self.title))

    @property
    def is_bare(self) -> bool:
        return self.title is None and self.point is None


def identify(places: pl.DataFrame, overrides: pl.DataFrame) -> pl.DataFrame:
    """Add `station`, `matched_by`, `service` and `misplaced` to every file's places.

    `places` has a `listed` flag for rows of station tables, and is ordered with the most trusted file first.
    """
    cell = pl.when(pl.col("name").is_null()).then(pl.col("latitude").round(2) * 1e3 + pl.col("longitude").round(2))
    spots = places.select("latitude", "longitude").drop_nulls().unique().sort(pl.all())
    spots = spots.with_columns(misplaced=misplaced(spots["latitude"].to_numpy(), spots["longitude"].to_numpy()))
    places = places.join(spots, ["latitude", "longitude"], how="left", maintain_order="left")
    places = places.with_columns(pl.col("misplaced").fill_null(False), cell=cell)
    places = _with_shared_ids(with_eras(places, SAME_ID_RANGE))
    keys, spellings = _spellings(places)
    _merge_all(spellings)
    labels = _labels(spellings, overrides)
    verdicts = keys.with_columns(
        station=pl.Series([labels[spelling] for spelling in spellings], dtype=pl.String),
        matched_by=pl.Series([spelling.reason for spelling in spellings], dtype=pl.String),
        service=pl.Series(
            [spelling.is_service and spelling.reason != "your table" for spelling in spellings], dtype=pl.Boolean
        ),
    )
    return places.join(verdicts, keys.columns, how="left", nulls_equal=True, maintain_order="left").drop(
        "cell", "era", "shares_id"
    )


def _with_shared_ids(places: pl.DataFrame) -> pl.DataFrame:
    crowded = places.filter("listed").filter(pl.len().over("source", "id") > 2)
    shared = {station_id for table in crowded.partition_by("source") for station_id in shared_ids(table)}
    return places.with_columns(shares_id=pl.col("id").is_in(list(shared)).fill_null(False) & pl.col("listed"))


def _spellings(places: pl.DataFrame) -> tuple[pl.DataFrame, list[Spelling]]:
    trusted = ~pl.col("misplaced") & pl.col("latitude").is_not_null() & pl.col("longitude").is_not_null()
    seen = places.group_by("id", "name", "cell", "era").agg(
        pl.col("shares_id").any(),
        pl.col("latitude", "longitude").filter(trusted).first(),
        pl.col("alias").drop_nulls().first(),
        pl.min("first"),
        pl.max("last"),
        pl.sum("uses"),
        tables=pl.col("source").filter("listed"),
        spans=pl.struct("source", "first", "last"),
    ).sort("id", "name", "cell", "era", nulls_last=True)  # fmt: skip
    points = to_metres(seen["latitude"].to_numpy(), seen["longitude"].to_numpy())

    def spans_of(index: int) -> Callable[[], dict[str, tuple[int, int]]]:
        return lambda: {file: (a, b) for file, a, b in seen["spans"][index].struct.unnest().rows() if a is not None}

    spellings = []
    for index, row in enumerate(seen.drop("spans", "cell", "latitude", "longitude").iter_rows(named=True)):
        spelling = Spelling(**row, point=None if np.isnan(points[index, 0]) else points[index], spans=spans_of(index))
        spelling.group = [spelling]
        spellings.append(spelling)
    return seen.select("id", "name", "cell", "era"), spellings


def _pairs(spellings: list[Spelling], key: Callable[[Spelling], object]) -> Iterator[tuple[Spelling, Spelling]]:
    for sharing in _index(spellings, key).values():
        if len(sharing) <= MAX_RIVALS:
            yield from combinations(sharing, 2)


def _index(spellings: list[Spelling], key: Callable[[Spelling], object]) -> dict[object, list[Spelling]]:
    index = defaultdict(list)
    for spelling in spellings:
        if (value := key(spelling)) is not None:
            index[value].append(spelling)
    return index


def _merge_all(spellings: list[Spelling]) -> None:
    full = [spelling for spelling in spellings if spelling.id and not spelling.is_bare]
    for one, other in _pairs(full, lambda s: (s.id_key, s.name_key) if s.name_key else None):
        _merge(one, other, "id and name")
    for one, other in _pairs(full, lambda s: s.name_key):
        apart = _distance(one, other)
        if not apart > SAME_NAME_RANGE and not _rivals(one, other, tables_only=apart < SAME_SPOT):
            _merge(one, other, "name")
    for one, other in _pairs(full, lambda s: None if s.shares_id else s.id_key):
        apart = _distance(one, other)
        listed_twice = one.id == other.id and bool(set(one.tables) & set(other.tables))
        agrees = not apart > SAME_ID_RANGE if one.id == other.id else apart < SAME_SPOT * 3
        if (listed_twice or agrees) and one.is_service == other.is_service and not _rivals(one, other):
            _merge(one, other, "id")

    by_name, by_id = _index(spellings, lambda s: s.name_key), _index(spellings, lambda s: s.id_key)
    by_alias = _index(spellings, lambda s: _id_key(s.alias) if s.alias else None)
    for spelling in spellings:
        if spelling.id is None:
            _join_best(spelling, by_name[spelling.name_key], "name")
        elif spelling.is_bare:
            exact = [other for other in by_id[spelling.id_key] if other.id == spelling.id and other is not spelling]
            _join_best(spelling, exact or by_id[spelling.id_key], "id")
            if len(by_id[spelling.id_key]) == 1:  # a name such as "3M" looks like an id
                _join_best(spelling, by_name[_name_key(spelling.id)], "name")
    for spelling in spellings:
        owners = by_alias.get(spelling.id_key, [])
        unlisted = not any(member.tables for member in spelling.group)
        if unlisted and len({id(owner.group) for owner in owners}) == 1 and not spelling.is_service:
            _join_best(spelling, owners, "alias")
    _merge_by_position([spelling for spelling in spellings if spelling.point is not None and not spelling.is_service])


def _join_best(spelling: Spelling, candidates: list[Spelling], reason: str) -> None:
    """Thin evidence joins one group only: the one in use at the time, else the listed or the busiest."""

    def merit(other: Spelling) -> tuple[bool, bool, bool, bool, bool, int]:
        is_of_its_time, is_real = spelling.era in other.tables, not other.is_service
        return other.id is not None, is_of_its_time, is_real, _overlap(spelling, other), bool(other.tables), other.uses

    others = [other for other in candidates[:MAX_RIVALS] if other is not spelling]
    for other in sorted(others, key=merit, reverse=True):
        if other.group is spelling.group:
            return
        if not _distance(spelling, other) > SAME_ID_RANGE and not _rivals(spelling, other):
            _merge(spelling, other, reason)
            return


def _merge_by_position(spellings: list[Spelling]) -> None:
    """A new id and a new name on the spot where another station has stopped."""
    if not spellings:
        return
    points = np.array([spelling.point for spelling in spellings])
    order = np.argsort(points[:, np.argmax(points.std(axis=0))], kind="stable")
    axis = points[order, np.argmax(points.std(axis=0))]
    for position, stop in enumerate(
        np.minimum(np.searchsorted(axis, axis + SAME_SPOT), np.arange(len(axis)) + MAX_RIVALS)
    ):
        if stop == position + 1:
            continue
        one, near = spellings[order[position]], order[position + 1 : stop]
        for index in near[distances(points[order[position]][None], points[near])[0] < SAME_SPOT]:
            other = spellings[index]
            side_by_side = any(_overlap(a, b) or set(a.tables) & set(b.tables) for a in one.group for b in other.group)
            if one.group is not other.group and not side_by_side and not _rivals(one, other):
                _merge(one, other, "position")


def _overlap(one: Spelling, other: Spelling) -> bool:
    if one.first is None or one.last is None or other.first is None or other.last is None:
        return False
    return one.first <= other.last and other.first <= one.last


def _distance(one: Spelling, other: Spelling) -> float:
    """Metres between the nearest known positions of two groups; NaN if either has none."""
    ours, theirs = ([s.point for s in spelling.group if s.point is not None] for spelling in (one, other))
    return float(distances(np.array(ours), np.array(theirs)).min()) if ours and theirs else float("nan")


def _rivals(one: Spelling, other: Spelling, *, tables_only: bool = False) -> bool:
    """Whether some file has members of the two groups side by side under different ids."""
    for a in one.group:
        for b in other.group:
            differ = a.id != b.id if a.is_bare and b.is_bare else a.id_key != b.id_key
            if not (a.id and b.id and differ):
                continue
            if set(a.tables) & set(b.tables):
                return True
            if not tables_only and _overlap(a, b):
                ours, theirs = a.spans(), b.spans()
                if any(ours[f][0] <= theirs[f][1] and theirs[f][0] <= ours[f][1] for f in ours.keys() & theirs.keys()):
                    return True
    return False


def _merge(one: Spelling, other: Spelling, reason: str) -> None:
    if one.group is other.group:
        return
    one.reason, other.reason = one.reason or reason, other.reason or reason
    one.group += other.group
    for member in other.group:
        member.group = one.group


def _labels(spellings: list[Spelling], overrides: pl.DataFrame) -> dict[Spelling, str]:
    """Each group is called by the id that trips used last. An id that several groups claim goes to the latest."""

    def recency(s: Spelling) -> tuple[bool, bool, bool, int, int]:
        return bool(s.id and not is_wordy(s.id)), not s.is_service, s.uses > 0, s.last or 0, s.uses

    leaders = [max(group, key=recency) for group in {id(s.group): s.group for s in spellings}.values()]
    labels: dict[Spelling, str] = {}
    taken: set[str] = set()
    for leader in sorted(leaders, key=recency, reverse=True):
        fullest = (
            [s for s in leader.group if s.id_key == leader.id_key]
            if leader.id and not is_wordy(leader.id)
            else [leader]
        )
        label = base = max((s.id or s.name or "" for s in fullest), key=len)
        copies, name = 1, leader.name or next((s.name for s in leader.group if s.name), None)
        while label in taken:
            copies += 1
            label = f"{base} ({name})" if name and copies == 2 else f"{base} ({copies})"
        taken.add(label)
        labels |= dict.fromkeys(leader.group, label)
    wishes = {
        (row["operator_id"], row["operator_name"]): row["station"] for row in overrides.reverse().iter_rows(named=True)
    }
    for spelling in spellings:
        asked = ((spelling.id, spelling.name), (spelling.id, None), (None, spelling.title), (spelling.name, None))
        if wish := next((wishes[key] for key in asked if key in wishes), None):
            labels[spelling], spelling.reason = wish, "your table"
    return labels
