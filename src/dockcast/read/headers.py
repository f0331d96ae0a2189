"""Putting a table's header right before its kind is told: a missing one, and columns to leave out."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import chain

import polars as pl

from dockcast.read.delimited import is_data
from dockcast.read.raw import NoHeaderError, RawTable, ReadOptions
from dockcast.read.words import squash


def with_header(table: RawTable, options: ReadOptions) -> RawTable:
    """The table itself or, if it starts with its first row, under its siblings' header or under numbers."""
    if not is_data(table.header) or not _is_text(table):
        return table
    if options.sibling_headers is None:
        raise NoHeaderError("it has no header")
    width = len(table.header)
    fitting = {header for header in options.sibling_headers if len(header) == width and not _is_numbered(header)}
    cells = {str(position): [cell or None] for position, cell in enumerate(table.header)}
    first = pl.DataFrame(cells, dict.fromkeys(cells, pl.String))
    first = first.select(pl.lit(len(table.preamble) + 1, pl.UInt32).alias("line"), pl.all())
    blocks = iter(table.blocks)
    opening = pl.concat([first, next(blocks, first.clear()).select(first.columns)])
    is_borrowed = len(fitting) == 1
    header = list(fitting.pop()) if is_borrowed else _numbered(width)
    return replace(table, header=header, blocks=chain([opening], blocks), headerless=not is_borrowed)


def _is_text(table: RawTable) -> bool:
    return all(dtype == pl.String for dtype in table.sample().drop("line").dtypes)


def _numbered(width: int) -> list[str]:
    return [f"column {number}" for number in range(1, width + 1)]


def _is_numbered(header: Sequence[str]) -> bool:
    return list(header) == _numbered(len(header))


def without_ignored(table: RawTable, ignore: Sequence[str]) -> RawTable:
    """The table without the columns that the user leaves out."""
    left_out = {squash(name) or name for name in ignore}
    kept = [position for position, name in enumerate(table.header) if (squash(name) or name) not in left_out]
    if len(kept) == len(table.header):
        return table
    columns = [pl.col(str(position)).alias(str(number)) for number, position in enumerate(kept)]
    blocks = (block.select("line", *columns) for block in table.blocks)
    return replace(table, header=[table.header[position] for position in kept], blocks=blocks)
