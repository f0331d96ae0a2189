"""Recognising a file's format by its content, and opening it as a table."""

import io
from collections.abc import Iterator
from contextlib import contextmanager

import polars as pl

from dockcast.core.errors import DockcastError
from dockcast.read import feeds
from dockcast.read.delimited import HEADER_LINES, HeaderScore, find_header, open_delimited, utf8_blocks
from dockcast.read.files import ZIP, FileRef
from dockcast.read.raw import RawTable, SkippedFileError

OLD_EXCEL = b"\xd0\xcf\x11\xe0"
PARQUET_BLOCK_ROWS = 1_000_000


@contextmanager
def open_table(file: FileRef, score: HeaderScore) -> Iterator[RawTable]:
    """Open any format. `score` counts the columns that a row would name, to find the header under a title."""
    with file.open() as stream:
        try:
            yield _open(stream, score)
        except pl.exceptions.ComputeError as error:
            raise DockcastError(f"it is damaged ({str(error).splitlines()[0]}). Download or save it again.") from error


def _open(stream: io.BufferedReader, score: HeaderScore) -> RawTable:
    magic = stream.peek(4)[:4]
    if magic == b"PAR1":
        return _parquet(stream.read())
    if magic in (ZIP, OLD_EXCEL):
        return _workbook(stream.read(), score)
    blocks = utf8_blocks(stream)
    first = next(blocks, b"")
    if b"\n" not in first[: 1 << 20]:  # old Macs end lines with a bare carriage return
        first, blocks = first.replace(b"\r", b"\n"), (block.replace(b"\r", b"\n") for block in blocks)
    start = first[:4096].lstrip()
    if not start and not first.strip():
        raise SkippedFileError("it is empty")
    if start.startswith((b"{", b"[")) and start[1:].lstrip()[:1] in (b"{", b'"', b"[", b"]", b"}"):
        return feeds.open_json(first, blocks)
    if start.startswith(b"<") and b"<stations" in start:
        return feeds.open_tfl_xml(first)
    return open_delimited(first, blocks, score)


def _parquet(data: bytes) -> RawTable:
    scan = pl.scan_parquet(data)
    header, height = scan.collect_schema().names(), scan.select(pl.len()).collect().item()
    blocks = (
        block
        for start in range(0, max(height, 1), PARQUET_BLOCK_ROWS)
        for block in RawTable.of(scan.slice(start, PARQUET_BLOCK_ROWS).collect(), start + 1).blocks
    )
    return RawTable(header, blocks)


def _workbook(data: bytes, score: HeaderScore) -> RawTable:
    """The sheet with the most known columns, and every other sheet with the same header."""
    import fastexcel

    try:
        book = fastexcel.read_excel(data)
        sheets = [
            book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string").to_polars()
            for name in book.sheet_names
        ]
    except fastexcel.FastExcelError as error:
        raise DockcastError("it is not a workbook that can be opened. Save it again, or leave it out.") from error
    tables = []
    for sheet in filter(len, sheets):
        rows = [[(cell or "").strip() for cell in row] for row in sheet.head(HEADER_LINES).rows()]
        known, width, position = find_header(rows, score)
        tables.append(((known, width), rows[position], rows[:position], sheet.slice(position + 1)))
    if not tables:
        raise SkippedFileError("it is empty")
    _, header, preamble, _ = max(tables, key=lambda table: table[0])
    blocks: list[pl.DataFrame] = []
    for _, its_header, above, cells in tables:
        if len(its_header) == len(header) and sorted(map(str.lower, its_header)) == sorted(map(str.lower, header)):
            if its_header != header:
                lowered = [name.lower() for name in its_header]
                cells = cells.select(pl.nth(lowered.index(name.lower())).alias(str(n)) for n, name in enumerate(header))
            blocks += RawTable.of(cells, len(above) + 2).blocks
    return RawTable(header, blocks, preamble)
