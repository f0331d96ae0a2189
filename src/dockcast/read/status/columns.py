"""Which column of a status table is which, by its header and by its values."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, combinations

import polars as pl

from dockcast.core.errors import DockcastError, some
from dockcast.read import cells
from dockcast.read.columns import Roles, squash
from dockcast.read.documents import SNAPSHOT
from dockcast.read.raw import RawTable, ReadOptions, without_blank_rows
from dockcast.read.status.headers import TIME_PARTS, given_roles, ranks, suggested_roles
from dockcast.read.status.times import choose_times, looks_like_times, time_in_name

SAMPLE_ROWS = 30_000  # a dozen polls of the largest system
LARGEST_STATION = 1_000
# Of the changes in a station's bikes, the share that its free docks mirror exactly. Bikes breaking and being
# mended spoil the rest. Unrelated columns manage under a fifth.
MIRRORED_SHARE = 0.5
FEWEST_CHANGES = 4


def recognise(table: RawTable, options: ReadOptions, file_name: str = "", *, insist: bool = False) -> Roles | None:
    """Find the roles of a table's columns, if it holds station status.

    Args:
        table: Any table. Its rows can still be read afterwards.
        options: The user's word on columns wins over headers and values.
        file_name: Dates a snapshot that has no time within it.
        insist: Take any table with stations and bikes for status, even an undated list of stations.

    Returns:
        Each role's column, or None if the table is of another kind.

    Raises:
        DockcastError: It holds status, and a column that matters cannot be told.
    """
    ignored = {squash(name) for name in options.ignore}
    left_out = {n for n, name in enumerate(table.header) if name == SNAPSHOT or squash(name) in ignored}
    given = given_roles(table.header, options.columns)
    roles = suggested_roles(table.header, given, left_out)
    if not roles.keys() & {"bikes", "docks", "other_bikes"} and not _could_be_unnamed_status(table, roles):
        return None
    block = _first_block(table)
    sample = _Sample(table.header, block.head(SAMPLE_ROWS), roles, given, left_out)
    if not sample.settle_station():
        return None
    if not sample.settle_counts():
        return None
    station = block[str(roles.get("station", roles.get("name")))]
    choose_times(table.header, block, station.head(SAMPLE_ROWS), roles, given, left_out, options)
    if roles.keys() & {"time", "reported", "date", "day"} or insist:
        return roles
    if SNAPSHOT in table.header and time_in_name(block[str(table.header.index(SNAPSHOT))][0]):
        return roles
    # Without a time, a list of stations with their positions is no more than that.
    is_located = bool(roles.keys() & {"latitude", "position"})
    is_list = is_located and not time_in_name(file_name) and not station.is_duplicated().any()
    return None if is_list else roles


def _could_be_unnamed_status(table: RawTable, roles: Roles) -> bool:
    """A quick look, since every other kind of table comes this way: a time, and two columns of small counts."""
    rows = table.sample().drop("line").head(50)
    counts = sum(_as_counts(column) is not None for column in rows)
    return counts >= 2 and (bool(roles.keys() & set(TIME_PARTS)) or any(map(looks_like_times, rows)))


def _first_block(table: RawTable) -> pl.DataFrame:
    """The first block with rows, which stays to be read."""
    empty = table.sample()
    if empty.is_empty():
        return empty
    blocks = filter(len, map(without_blank_rows, table.blocks))
    held = [next(blocks)]
    table.blocks = chain((held.pop() for _ in range(1)), blocks)
    return held[0]


def _as_counts(column: pl.Series) -> pl.Series | None:
    """A column's values, if nearly all could be numbers of bikes or docks."""
    if not (column.dtype == pl.String or column.dtype.is_numeric()):
        return None
    values = column.cast(pl.Float64, strict=False)
    fits = (values.is_between(-9, LARGEST_STATION) & (values == values.floor())).sum()
    return values if fits and fits >= 0.8 * column.count() else None


@dataclass
class _Sample:
    """The first rows of a table, and the roles that they bear out. `roles` is corrected in place."""

    header: list[str]
    rows: pl.DataFrame
    roles: Roles
    given: Roles
    left_out: set[int]

    def cells(self, position: int) -> pl.Series:
        return self.rows[str(position)]

    def unclaimed(self) -> Iterator[int]:
        taken = {*self.roles.values(), *self.left_out}
        return (position for position in range(len(self.header)) if position not in taken)

    def settle_station(self) -> bool:
        """Make sure of a column that tells stations apart, and say whether there is one."""
        roles = self.roles
        if "station" in self.given or self.rows.is_empty():
            return "station" in roles
        if "station" in roles and (not self._numbers_rows(roles["station"]) or not self._repeating_labels()):
            return True
        roles.pop("station", None)
        labels = self._repeating_labels()
        # A station's name may follow its id, or its id may be all there is.
        spaced = [n for n in labels if self.cells(n).cast(pl.String).str.contains(" ").mean() > 0.3]  # type: ignore[operator]
        ids = [position for position in labels if position not in spaced and position != roles.get("name")]
        if "name" not in roles and len(spaced) == 1:
            roles["name"] = spaced[0]
        if len(ids) == 1:
            roles["station"] = ids[0]
        if roles.keys() & {"station", "name"}:
            return True
        if labels and "bikes" in roles:
            raise DockcastError(
                f"it holds station status, and any of {self._listed(labels)} could be the station. "
                "Say which with `columns=` station=HEADER."
            )
        return False

    def _numbers_rows(self, position: int) -> bool:
        """Whether a column called `id` is a database's count of its rows."""
        is_vague = ranks(self.header[position]).get("station", (0, 0))[1] > 3
        return is_vague and not self.cells(position).is_duplicated().any()

    def _repeating_labels(self) -> list[int]:
        """The columns whose values recur through time, and seldom twice at one time."""
        times = [column for column in self.rows.drop("line") if looks_like_times(column)]
        times += [self.cells(self.roles[part]) for part in (*TIME_PARTS, "time") if part in self.roles]
        times += [self.cells(self.header.index(SNAPSHOT))] if SNAPSHOT in self.header else []
        if not times:
            return []
        moment = pl.DataFrame({column.name: column for column in times}).hash_rows()
        found = {}
        for position in [*self.unclaimed(), *(self.roles[role] for role in ("name", "alias") if role in self.roles)]:
            column = self.cells(position)
            if column.dtype.is_nested() or looks_like_times(column) or column.null_count() > len(column) // 10:
                continue
            is_measure = column.head(50).cast(pl.String).str.contains(r"^-?\d+[.,]\d{3,}").any()
            distinct = column.n_unique()
            is_key = pl.DataFrame([column, moment]).n_unique() >= 0.9 * len(column)
            if is_key and not is_measure and 1 < distinct <= len(column) / 2 and self._keeps_stock(column):
                found[position] = distinct
        return [position for position, distinct in found.items() if distinct >= 0.9 * max(found.values())]

    def _keeps_stock(self, label: pl.Series) -> bool:
        """Whether a label could be a station, and not a count: within it, some two counts mirror each other."""
        counts = self._counts([n for n in range(len(self.header)) if str(n) != label.name and n not in self.left_out])
        if len(counts) < 2:
            return _as_counts(label) is None or "bikes" in self.roles
        return _as_counts(label) is None or any(
            _mirrored(_changes(counts, label), *pair) for pair in combinations(counts, 2)
        )

    def _counts(self, positions: list[int]) -> dict[int, pl.Series]:
        found = {position: _as_counts(self.cells(position)) for position in positions}
        return {position: values for position, values in found.items() if values is not None}

    def settle_counts(self) -> bool:
        """Make sure of the bikes and the free docks, and say whether there are bikes."""
        roles = self.roles
        vague = roles.pop("some_docks", None)
        if "bikes" in roles:
            roles.pop("other_bikes", None)
        if self.rows.is_empty():
            return "bikes" in roles
        station = self.cells(roles.get("station", roles.get("name", 0)))
        is_snapshot = not station.is_duplicated().any()
        if not is_snapshot:
            self._settle_by_changes(station, vague)
        if vague is not None and vague not in roles.values() and "bikes" in roles:
            roles.setdefault("capacity" if "docks" in roles or self._is_total(vague, station) else "docks", vague)
        if "docks" in roles and not roles.keys() & {"bikes", "other_bikes"} and not is_snapshot:
            raise DockcastError("it holds free docks, and no column of bikes. Name it with `columns=` bikes=HEADER.")
        if "bikes" in roles and "bikes" not in self.given and self.cells(roles["bikes"]).count():
            values = cells.numbers(self.cells(roles["bikes"]).head(200))
            return bool(values.count()) and values.median() <= LARGEST_STATION  # type: ignore[operator]
        return "bikes" in roles or {"other_bikes", "ebikes"} <= roles.keys()

    def _settle_by_changes(self, station: pl.Series, vague: int | None) -> None:
        """When a bike leaves, a dock comes free. So either of the two columns shows the other."""
        roles = self.roles
        known = [role for role in ("bikes", "docks") if role in roles]
        counts = self._counts([*self.unclaimed(), *(roles[role] for role in known)])
        changes = _changes(counts, station)
        pairs = [pair for pair in combinations(counts, 2) if _mirrored(changes, *pair)]
        if len(known) == 2 or {"other_bikes", "ebikes"} <= roles.keys():
            return
        if not known and vague is not None and any(vague in pair for pair in pairs):
            roles["docks"], known = vague, ["docks"]
        if not known:
            if pairs:
                raise DockcastError(
                    f"it holds station status, where {self._listed(list(pairs[0]))} add up to a steady total, but "
                    "nothing says which is the bikes. Say so with `columns=` bikes=HEADER."
                )
            return
        anchor, missing = roles[known[0]], "docks" if known == ["bikes"] else "bikes"
        partners = [sum(pair) - anchor for pair in pairs if anchor in pair]
        if partners:
            roles[missing] = max(partners, key=lambda partner: (_mirrored(changes, anchor, partner), partner == vague))

    def _is_total(self, position: int, station: pl.Series) -> bool:
        """Whether a column called `docks` counts all of a station's docks, and not only the free ones."""
        docks, bikes = (cells.numbers(self.cells(n)) for n in (position, self.roles["bikes"]))
        if (docks < bikes).mean() > 0.05:  # type: ignore[operator]
            return False
        changes = _changes({0: bikes, 1: docks}, station).filter(pl.col("0") != 0)
        if changes.height:
            return bool((changes["1"] == 0).mean() > 0.9)  # type: ignore[operator]
        # In one snapshot, some of many stations would be over half full.
        return len(docks) >= 20 and bool((bikes > docks / 2).mean() > 0.2)  # type: ignore[operator]

    def _listed(self, positions: list[int]) -> str:
        return some(repr(self.header[position]) for position in positions)


def _changes(counts: dict[int, pl.Series], station: pl.Series) -> pl.DataFrame:
    """How each count differs from the station's row before."""
    rows = pl.DataFrame({"station": station.hash()} | {str(position): values for position, values in counts.items()})
    return rows.sort("station", maintain_order=True).select(
        pl.exclude("station").diff().filter(pl.col("station") == pl.col("station").shift())
    )


def _mirrored(changes: pl.DataFrame, one: int, other: int) -> float:
    """The share of two columns' changes that cancel, or 0 if that is too little to show a steady total."""
    first, second = changes[str(one)], changes[str(other)]
    moved = (first != 0) | (second != 0)
    share = ((first + second == 0) & moved).sum() / max(moved.sum(), FEWEST_CHANGES / MIRRORED_SHARE)
    return share if share >= MIRRORED_SHARE else 0
