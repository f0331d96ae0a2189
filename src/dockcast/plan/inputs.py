"""The small tables that users hand to a plan, and the stations that they name."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import polars as pl

from dockcast.city.snapshot import Snapshot
from dockcast.core.errors import DockcastError, some
from dockcast.core.frames import as_polars
from dockcast.core.notices import Notice
from dockcast.read import cells
from dockcast.read.columns import squash
from dockcast.read.files import contents
from dockcast.read.formats import open_table
from dockcast.read.raw import RawTable
from dockcast.read.recognise import naming

Spellings = Mapping[str, Sequence[str]]  # a column's name, and other headers that mean it
NOT_A_PLAIN_NUMBER = r"(?i)^\s*nan\s*$|\d\s*(s|secs?|seconds?|h|hrs?|hours?)\s*$"  # times here are in minutes


@dataclass
class UserTable:
    """A file or frame, whose columns are found by their headers, whatever their case and punctuation.

    Attributes:
        name: What to call it in messages.
        header: Its headers as they stand.
        block: Its rows that are not blank: `line`, and a column for each header, named by its position.
        positions: Where each known column is.
    """

    name: str
    header: list[str]
    block: pl.DataFrame
    positions: dict[str, int]

    @classmethod
    def read(cls, source: Any, what: str, spellings: Spellings) -> "UserTable":
        meanings = {squash(word): column for column, words in spellings.items() for word in (column, *words)}
        if isinstance(source, str | Path):
            file = contents(Path(source))[0]
            name = file.name
            with naming(name), open_table(file, lambda row: len({squash(cell) for cell in row} & set(meanings))) as raw:
                block = raw.whole()
            if rejects := [row for rows in raw.rejects for row in rows.rows()]:
                raise DockcastError(f"{name}, line {rejects[0][0]}: {rejects[0][1]}. Mend or remove that row.")
            block = cells.without_formula_guard(block) if raw.is_delimited else block
        else:
            name, raw = f"The table of {what}", RawTable.of(as_polars(source))
            with naming(name):
                block = raw.whole()
        positions: dict[str, int] = {}
        for position, word in enumerate(raw.header):
            if (column := meanings.get(squash(word))) and positions.setdefault(column, position) != position:
                raise DockcastError(f"{name}: {raw.header[positions[column]]} and {word} both mean {column}. Keep one.")
        return cls(name, raw.header, block, positions)

    def require(self, *columns: str) -> None:
        if missing := [column for column in columns if column not in self.positions]:
            raise DockcastError(
                f"{self.name} has no column {' or '.join(missing)}. Its columns are {some(self.header, limit=12)}."
            )

    def cells(self, column: str) -> pl.Series:
        """A column as it is spelt. One that the table lacks is all null."""
        if column not in self.positions:
            return pl.Series(column, [None] * self.block.height, pl.String)
        return self.block[str(self.positions[column])].alias(column)

    def ids(self, column: str) -> pl.Series:
        return cells.identifier(self.cells(column))

    def numbers(self, column: str, low: float, high: float, *, whole: bool = False) -> pl.Series:
        """A column's numbers, null where a cell is empty. Anything else, `nan` included, is refused."""
        spelt = self.cells(column)
        values = cells.numbers(spelt)
        misleads = spelt.cast(pl.String).str.contains(NOT_A_PLAIN_NUMBER).fill_null(False)
        fits = values.is_between(low, high) & ((values == values.round()) | (not whole))
        if (wrong := misleads | ~fits.fill_null(True) | cells.unreadable(spelt, values)).any():
            row = wrong.arg_true()[0]
            kind = "whole number" if whole else "number"
            raise self.fault(row, f"{column} is {spelt[row]}. Give a {kind} from {low:g} to {high:g}")
        return values.alias(column)

    def stations(self, city: Snapshot, column: str, but: pl.Series | None = None) -> pl.Series:
        """A column's stations as numbers, null where a cell is empty. An unknown one is refused, `but` in some rows."""
        spelt = self.ids(column)
        numbers = station_numbers(city, spelt)
        if but is not None:
            spelt, numbers = spelt.set(but, None), numbers.set(but, None)
        if (unknown := spelt.is_not_null() & numbers.is_null()).any():
            row = unknown.arg_true()[0]
            raise self.fault(
                row, f"unknown station {spelt[row]}. Give an id or a name of `dockcast export CITY stations`"
            )
        return numbers.alias(column)

    def one_row_a_station(self, city: Snapshot) -> pl.Series:
        """The numbers in the column `station`, which must name a different one in each row."""
        self.require("station")
        stations = self.stations(city, "station")
        if stations.has_nulls():
            raise self.fault(stations.is_null().arg_true()[0], "it names no station")
        if len(repeated := (~stations.is_first_distinct()).arg_true()):
            raise self.fault(repeated[0], f"station {self.ids('station')[repeated[0]]} is listed twice. Keep one row")
        return stations

    def fault(self, row: int, message: str) -> DockcastError:
        return DockcastError(f"{self.name}, line {self.block['line'][row]}: {message}.")

    def notices(self) -> list[Notice]:
        unused = [word for position, word in enumerate(self.header) if word and position not in self.positions.values()]
        return [Notice("unused-columns", f"{self.name} has columns that were not used: {some(unused)}.")] * bool(unused)


def station_numbers(city: Snapshot, spelt: pl.Series) -> pl.Series:
    """The number of each station, given by its id, an id from any of the city's files, or its name. Null if unknown."""
    numbers = city.stations.select("station").with_row_index("number")
    places = city.table("places").join(numbers, "station", maintain_order="left").sort("service", maintain_order=True)
    known = pl.concat(
        [
            numbers.select("number", key="station"),
            *(places.select("number", key=key) for key in ("id", "alias", "name")),
        ]
    ).drop_nulls()

    def found(keys: pl.Series, wanted: pl.Series) -> pl.Series:
        first = keys.is_first_distinct()
        return wanted.replace_strict(
            keys.filter(first), known["number"].filter(first), default=None, return_dtype=pl.Int64
        )

    return found(known["key"], spelt).fill_null(found(known["key"].str.to_lowercase(), spelt.str.to_lowercase()))


def about(code: str, words: str, stations: pl.DataFrame, limit: int = 20) -> list[Notice]:
    """A notice that names these stations, if there are any."""
    if stations.is_empty():
        return []
    names = [f'"{name}"' if "," in name else name for name in stations["name"].fill_null(stations["station"])]
    return [Notice(code, f"{words}: {some(names, limit=limit)}.", tuple(stations["station"]))]
