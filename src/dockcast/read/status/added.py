"""Columns that a log of status keeps elsewhere: as JSON within a cell, or in its file's name."""

import re
from collections.abc import Callable, Iterator
from pathlib import PurePosixPath

import polars as pl

from dockcast.read import documents, feeds
from dockcast.read.raw import RawTable
from dockcast.read.status.headers import FLAGS, ranks
from dockcast.read.status.times import time_in_name

_STATION_IN_NAME = re.compile(r"(?i)(?:[a-z]+[-_ ])*((?:[a-z]*\d[\w-]*))(?:\.[a-z]\w*)*")


def unpack_json_cells(table: RawTable) -> None:
    """Replace a table of saved replies by their stations, or add the useful fields of a column of extras."""
    first = table.sample().head(1)
    for position, name in enumerate(table.header):
        cell = first[str(position)].first()
        document = documents.parse_line(cell.encode()) if isinstance(cell, str) and cell[:1] in "{[" else None
        with documents.of_known_shape():
            is_reply = any(feeds.station_lists(document))
        if is_reply:
            replies = documents.of_documents(_replies(table.header, iter(table.blocks), position), table.rejects)
            table.header, table.blocks, table.is_delimited = replies.header, replies.blocks, False
            return
        if isinstance(document, dict) and any("bikes" in ranks(header) for header in table.header):
            for key in document:
                if key.isidentifier() and ranks(key).keys() & {*FLAGS, "ebikes", "capacity"}:
                    field = pl.col(str(position)).str.json_path_match(f"$.{key}")
                    _add_column(table, f"{name}.{key}", lambda block, field=field: block.select(field).to_series())  # type: ignore[misc]


def _replies(header: list[str], blocks: Iterator[pl.DataFrame], position: int) -> Iterator[tuple[int, object]]:
    """Each row as one document: the reply, among the row's other cells."""
    for block in blocks:
        for line, *row in block.select("line", pl.exclude("line").cast(pl.String)).iter_rows():
            reply = documents.parse_line((row[position] or "").encode())
            yield line, reply and dict(zip(header, row, strict=True)) | {header[position]: reply}


def station_in_name(name: str) -> str | None:
    """The id that a file of one station's history is named by.

    >>> [station_in_name(name) for name in ("logs/station_0042.csv.gz", "totals.csv", "log_2024-03-05.csv")]
    ['0042', None, None]
    """
    found = _STATION_IN_NAME.fullmatch(PurePosixPath(name).name)
    is_date = found and (time_in_name(found[1]) or re.match(r"20\d\d[-_]?[01]\d", found[1]))
    return found[1] if found and not is_date else None


def add_from_names(table: RawTable, file_name: str, header: str, find: Callable[[str], str | None]) -> bool:
    """Add a column of what `find` gives for the name of each row's file, and say whether it gives anything."""

    def found(block: pl.DataFrame) -> pl.Series:
        names = documents.snapshot_names(table.header, block, file_name)
        return names.replace_strict({name: find(name) for name in names.unique()}, return_dtype=pl.String)

    if is_named := bool(found(table.sample()).count()):
        _add_column(table, header, found)
    return is_named


def _add_column(table: RawTable, header: str, cells: Callable[[pl.DataFrame], pl.Series]) -> None:
    name = str(len(table.header))
    table.header = [*table.header, header]
    table.blocks = (block.with_columns(cells(block).alias(name)) for block in table.blocks)
