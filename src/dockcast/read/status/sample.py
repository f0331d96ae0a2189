"""The first rows of a table, and the measures by which its columns are judged."""

from collections.abc import Iterable
from dataclasses import dataclass

import polars as pl

from dockcast.core.errors import some
from dockcast.read.columns import Roles

SAMPLE_ROWS = 30_000  # a dozen polls of the largest system
LARGEST_STATION = 1_000
# Of the changes in a station's bikes, the share that its free docks must mirror exactly. Bikes breaking and being
# mended spoil some.
MIRRORED_SHARE = 0.5
FEWEST_CHANGES = 4


@dataclass
class Sample:
    """Rows, and the roles that their columns are so far thought to play. `roles` is corrected in place.

    Attributes:
        given: The roles that the user named, which stand.
        left_out: The columns that may play no role.
    """

    header: list[str]
    rows: pl.DataFrame
    roles: Roles
    given: Roles
    left_out: set[int]

    def cells(self, position: int) -> pl.Series:
        return self.rows[str(position)]

    @property
    def station(self) -> pl.Series:
        return self.cells(self.roles["station" if "station" in self.roles else "name"])

    def unclaimed(self) -> list[int]:
        taken = {*self.roles.values(), *self.left_out}
        return [position for position in range(len(self.header)) if position not in taken]

    def counts(self, positions: Iterable[int]) -> dict[int, pl.Series]:
        """The values of those columns that could be numbers of bikes or docks."""
        found = {position: as_counts(self.cells(position)) for position in positions}
        return {position: values for position, values in found.items() if values is not None}

    def listed(self, positions: Iterable[int]) -> str:
        return some(repr(self.header[position]) for position in positions)


def as_counts(column: pl.Series) -> pl.Series | None:
    """A column's values, if nearly all could be numbers of bikes or docks."""
    if not (column.dtype == pl.String or column.dtype.is_numeric()):
        return None
    values = column.cast(pl.Float64, strict=False)
    fits = (values.is_between(-9, LARGEST_STATION) & (values == values.floor())).sum()
    return values if fits and fits >= 0.8 * column.count() else None


def share(truths: pl.Series) -> float:
    return float(truths.sum()) / max(truths.count(), 1)


def changes(counts: dict[int, pl.Series], station: pl.Series) -> pl.DataFrame:
    """How each count differs from the station's row before."""
    rows = pl.DataFrame({"station": station.hash()} | {str(position): values for position, values in counts.items()})
    return rows.sort("station", maintain_order=True).select(
        pl.exclude("station").diff().filter(pl.col("station") == pl.col("station").shift())
    )


def mirrored(steps: pl.DataFrame, one: int, other: int) -> float:
    """The share of two columns' `changes` that cancel, or 0 if that is too little to show a steady total."""
    first, second = steps[str(one)], steps[str(other)]
    moved = (first != 0) | (second != 0)
    cancelling = int(((first + second == 0) & moved).sum()) / max(int(moved.sum()), FEWEST_CHANGES / MIRRORED_SHARE)
    return cancelling if cancelling >= MIRRORED_SHARE else 0
