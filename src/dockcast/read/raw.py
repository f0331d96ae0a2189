"""What every file format is opened into, and what every kind of table is read into."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

import polars as pl

from dockcast.core.errors import DockcastError, require_choice

REJECTS = pl.Schema({"line": pl.UInt32, "reason": pl.String})


class SkippedFileError(DockcastError):
    """The file is empty, or of no known kind."""


class AmbiguousDatesError(DockcastError):
    """Nothing in the file says whether days or months come first."""


@dataclass(frozen=True)
class ReadOptions:
    """What the user told us about the files."""

    columns: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    units: Mapping[str, str] = field(default_factory=dict)
    date_order: str | None = None

    def __post_init__(self) -> None:
        if self.date_order is not None:
            require_choice(self.date_order, ("dmy", "mdy"), "date order")


@dataclass
class RawTable:
    """Cells under a header. Each block has a column for each header, named by its position, and `line`."""

    header: list[str]
    blocks: Iterable[pl.DataFrame]
    preamble: list[list[str]] = field(default_factory=list)
    rejects: list[pl.DataFrame] = field(default_factory=list)
    is_delimited: bool = False
    stamp: int = 0  # when a feed says that it was made

    @classmethod
    def of(cls, frame: pl.DataFrame, first_line: int = 1) -> "RawTable":
        cells = frame.rename({name: str(position) for position, name in enumerate(frame.columns)})
        return cls(frame.columns, [cells.with_row_index("line", first_line)])

    def whole(self) -> pl.DataFrame:
        """Every row that is not blank."""
        blocks = [without_blank_rows(block) for block in self.blocks]
        if not any(block.height for block in blocks) and not self.rejects:
            raise SkippedFileError("it has a header and no rows")
        return pl.concat(blocks)

    def set_aside(self, rows: pl.DataFrame, *checks: tuple[pl.Expr, pl.Expr | str]) -> pl.DataFrame:
        """Return the rows that fail no check. The others are recorded, each with its first reason."""
        bad = rows.select(pl.any_horizontal(fails.fill_null(False) for fails, _ in checks)).to_series()
        if not bad.any():
            return rows
        reasons = [pl.when(fails).then(pl.lit(why) if isinstance(why, str) else why) for fails, why in checks]
        self.rejects.append(rows.filter(bad).select("line", reason=pl.coalesce(reasons)))
        return rows.filter(~bad)


def without_blank_rows(block: pl.DataFrame) -> pl.DataFrame:
    blank = block.drop("line").with_row_index("row")
    for name in blank.columns[1:]:  # almost always settled by the first column
        is_text = blank.schema[name] == pl.String
        blank = blank.filter(
            (pl.col(name).str.strip_chars() == "").fill_null(True) if is_text else pl.col(name).is_null()
        )
        if blank.is_empty():
            return block
    return block.filter(~pl.int_range(pl.len(), dtype=pl.UInt32).is_in(blank["row"].implode()))


def quoting(reason: str, column: str) -> pl.Expr:
    """A reject's reason, followed by the value at fault."""
    return pl.format(f"{reason}: '{{}}'", pl.col(column).cast(pl.String).fill_null("").str.head(40))


@dataclass
class Reading:
    """One file's rows in dockcast's columns and units, with its times still on the file's own clock."""

    kind: str
    rows: pl.DataFrame
    places: pl.DataFrame | None = None
    clock: str = "local"  # or "utc", or "standard" for local time without daylight saving
    duplicates: int = 0
    guesses: dict[str, str] = field(default_factory=dict)
