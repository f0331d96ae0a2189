"""What every file format is opened into, and what every kind of table is read into."""

import codecs
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import TypeVar

import polars as pl

from dockcast.core.clock import checked_timezone
from dockcast.core.errors import DockcastError, require_choice
from dockcast.core.notices import Notice

REJECTS = pl.Schema({"line": pl.UInt32, "reason": pl.String})
SAMPLE_ROWS = 2_000
T = TypeVar("T")


class SkippedFileError(DockcastError):
    """The file is empty, or of no known kind."""


class NoHeaderError(SkippedFileError):
    """The file starts with its first row. Read it again, with `sibling_headers`."""


class AmbiguousDatesError(DockcastError):
    """Nothing in the file says whether days or months come first."""


@dataclass(frozen=True)
class ReadOptions:
    """What the user told us about the files.

    Attributes:
        columns: For a role, the headers that play it.
        units: For a role, its unit.
        date_order: `dmy` or `mdy`, for files that do not show it.
        encoding: The codec of text files. By default it is detected.
        clock: The time zone that the files' times are in, or `local` for the city's.
        ignore: Headers to leave out.
        sibling_headers: The headers of the city's other files, for a file that has none. None until they are known.
        timezone: The city's, if it is known yet. It only helps to judge what is plausible.
    """

    columns: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    units: Mapping[str, str] = field(default_factory=dict)
    date_order: str | None = None
    encoding: str | None = None
    clock: str | None = None
    ignore: tuple[str, ...] = ()
    sibling_headers: tuple[tuple[str, ...], ...] | None = None
    timezone: str | None = None

    def __post_init__(self) -> None:
        if self.date_order is not None:
            require_choice(self.date_order, ("dmy", "mdy"), "date order")
        if self.clock not in (None, "local"):
            checked_timezone(self.clock)
        if self.encoding is not None:
            try:
                "".encode(codecs.lookup(self.encoding).name)  # codecs such as `zip` are not for text
            except (LookupError, ValueError) as error:
                raise DockcastError(
                    f"Unknown encoding {self.encoding!r}. Give one like `encoding=utf-8`, cp1252 or big5."
                ) from error


@dataclass
class RawTable:
    """Cells under a header. Each block has a column for each header, named by its position, and `line`."""

    header: list[str]
    blocks: Iterable[pl.DataFrame]
    preamble: list[list[str]] = field(default_factory=list)
    rejects: list[pl.DataFrame] = field(default_factory=list)
    is_delimited: bool = False
    stamp: int = 0  # when a feed says that it was made
    headerless: bool = False  # the file has no header, and its columns are called "column 1" and so on
    _sampled: tuple[object, pl.DataFrame] | None = field(default=None, init=False, repr=False)

    @classmethod
    def of(cls, frame: pl.DataFrame, first_line: int = 1) -> "RawTable":
        cells = frame.rename({name: str(position) for position, name in enumerate(frame.columns)})
        return cls(frame.columns, [cells.with_row_index("line", first_line)])

    def sample(self) -> pl.DataFrame:
        """Some rows that are not blank, from the first block that has any. They can still be read afterwards."""
        if self._sampled and self._sampled[0] is self.blocks:
            return self._sampled[1]
        blocks, seen = iter(self.blocks), []
        rows = pl.DataFrame(schema={"line": pl.UInt32} | dict.fromkeys(map(str, range(len(self.header))), pl.String))
        for block in blocks:
            seen.append(block)
            if (filled := without_blank_rows(block)).height:
                # Neighbours show what is steady, and rows from all over show what varies.
                half = SAMPLE_ROWS // 2
                rest = filled.slice(half)
                rows = pl.concat([filled.head(half), rest.gather_every(rest.height // half + 1)], rechunk=True)
                rows = pl.DataFrame([_detached(column) for column in rows])
                break
        self.blocks = handed_over(seen, blocks)
        self._sampled = self.blocks, rows
        return rows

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


def _detached(column: pl.Series) -> pl.Series:
    """A few cells of text, no longer holding on to the memory of the block that they came from."""
    return pl.Series(column.name, column.to_list(), pl.String) if column.dtype == pl.String else column


def handed_over(first: list[T], rest: Iterable[T]) -> Iterator[T]:
    """Like `itertools.chain`, but it lets go of the first blocks, which are large, as it yields them."""
    while first:
        yield first.pop(0)
    yield from rest


def without_blank_rows(block: pl.DataFrame) -> pl.DataFrame:
    first = block.get_column("0", default=None)
    if first is not None and first.dtype == pl.String and not first.has_nulls() and str(first.min())[:1] > " ":
        return block  # an empty cell, or one of spaces, would have sorted first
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
    """One file's rows in dockcast's columns and units, with its times still on the file's own clock.

    Attributes:
        kind: The kind of table, such as `trips`.
        rows: What was kept.
        places: The stations as the file spells them.
        clock: `local`, `utc`, `standard` for local time without daylight saving, or a time zone's name.
        duplicates: How many rows were left out for being equal to another.
        conflicts: The `line` and `reason` of each row left out for contradicting another.
        guesses: What was inferred, such as a unit, by its subject.
        roles: Each role that a column plays, and that column's header.
        unused: The headers of columns that play no role, and look as if they could.
        notices: What the user should know about this file.
        has_own_offset: Its times give an offset other than UTC's, which no `clock` overrules.
    """

    kind: str
    rows: pl.DataFrame
    places: pl.DataFrame | None = None
    clock: str = "local"
    duplicates: int = 0
    guesses: dict[str, str] = field(default_factory=dict)
    conflicts: pl.DataFrame = field(default_factory=REJECTS.to_frame)
    roles: dict[str, str] = field(default_factory=dict)
    unused: list[str] = field(default_factory=list)
    notices: list[Notice] = field(default_factory=list)
    has_own_offset: bool = False
