"""Recognising a file's format by its content, and opening it as a table."""

import io
from collections.abc import Iterator
from contextlib import contextmanager

import polars as pl

from dockcast.core.errors import DockcastError
from dockcast.read import documents
from dockcast.read.bundles import Bundle
from dockcast.read.delimited import HEADER_LINES, HeaderScore, find_header, open_delimited, utf8_blocks
from dockcast.read.files import FileRef
from dockcast.read.packing import ZIP
from dockcast.read.raw import REJECTS, RawTable, SkippedFileError
from dockcast.read.records import Columns
from dockcast.read.sniffing import STATION_LIST
from dockcast.read.weather_sources import open_weather_text

OLD_OFFICE = b"\xd0\xcf\x11\xe0"
# What a workbook names among its parts, and a text document or a slide show does not.
WORKBOOK_MARKS = (
    b"xl/workbook.",
    b"opendocument.spreadsheet",
    *(name.encode("utf-16-le") for name in ("Workbook\0", "Book\0", "EncryptedPackage")),
)
NOT_TABLES = {
    b"%PDF-": "it is a PDF",
    b"\x89PNG": "it is a picture",
    b"\xff\xd8\xff": "it is a picture",
    b"{\\rtf": "it is a document",
    b"7z\xbc\xaf": "it is a 7z archive, which must be unpacked first",
    b"Rar!\x1a": "it is a RAR archive, which must be unpacked first",
    b"SQLite format": "it is a database: export its tables as CSV or Parquet",
}
PARQUET_BLOCK_ROWS = 1_000_000
_LINE = "(line)"


@contextmanager
def open_table(file: FileRef, score: HeaderScore, encoding: str | None = None) -> Iterator[RawTable]:
    """Open any format.

    Args:
        file: A file, or a bundle of snapshots.
        score: Counts the columns that a row would name, to find the header under a title.
        encoding: The codec of a text file. By default it is detected.
    """
    if isinstance(file, Bundle):
        yield _open_bundle(file, score, encoding)
        return
    with file.open() as stream:
        try:
            yield _open(stream, score, encoding)
        except pl.exceptions.ComputeError as error:
            raise DockcastError(f"it is damaged ({str(error).splitlines()[0]}). Download or save it again.") from error


def _open(stream: io.BufferedReader, score: HeaderScore, encoding: str | None) -> RawTable:
    magic = stream.peek(16)
    if magic.startswith(b"PAR1"):
        return _parquet(stream)
    if magic.startswith((ZIP, OLD_OFFICE)):
        return _workbook(stream.read(), score)
    if fault := next((fault for start, fault in NOT_TABLES.items() if magic.startswith(start)), None):
        raise SkippedFileError(fault)
    blocks = utf8_blocks(stream, encoding)
    first = next(blocks, b"")
    if b"\n" not in first[: 1 << 20]:  # old Macs end lines with a bare carriage return
        first, blocks = first.replace(b"\r", b"\n"), (block.replace(b"\r", b"\n") for block in blocks)
    if not first or first.isspace():
        raise SkippedFileError("it is empty")
    if documents.is_json(first):
        return documents.open_json(first, blocks)
    if documents.is_station_xml(first):
        return documents.open_xml(first, blocks)
    return open_weather_text(first, blocks) or open_delimited(first, blocks, score)


def _open_bundle(bundle: Bundle, score: HeaderScore, encoding: str | None) -> RawTable:
    """All the snapshots' rows, each with its file's number as its line. A file that cannot be read is one reject."""
    table, columns = RawTable([], []), Columns()
    frames: list[pl.DataFrame] = []
    faults: list[tuple[int, str]] = []
    stamps: list[int] = []
    for number, part in enumerate(bundle.parts, start=1):
        name = part.dated_name
        try:
            stamp = _add_feed(columns, part, name, number) if encoding is None else None
            if stamp is None:
                with open_table(part, score, encoding) as one:
                    frames.append(
                        _by_header(one.whole().with_columns(line=pl.lit(number, pl.UInt32)), one.header, name)
                    )
                faults += [(number, f"{name}, line {line}: {why}") for rows in one.rejects for line, why in rows.rows()]
                stamp, table.is_delimited = one.stamp, one.is_delimited
            stamps.append(stamp)
        except DockcastError as error:
            faults.append((number, f"{name}: {error}"))
    if columns.height:
        frames.insert(0, _by_header(columns.block(columns.header, as_text=False), columns.header))
    if not frames:
        raise DockcastError(f"none of its files could be read. {faults[0][1]}")
    rows = pl.concat(frames, how="diagonal_relaxed", rechunk=True)
    whole = RawTable.of(rows.drop(_LINE))
    table.header, table.blocks = whole.header, [block.with_columns(line=rows[_LINE]) for block in whole.blocks]
    table.rejects += [pl.DataFrame(faults, REJECTS, orient="row")] if faults else []
    table.stamp = min(stamps) if bundle.layout == STATION_LIST else max(stamps)  # equal lists date from the first
    return table


def _add_feed(columns: Columns, part: FileRef, name: str, number: int) -> int | None:
    """The quick way, for one JSON document in UTF-8 that lists stations. Returns its stamp, or None for any other."""
    with part.open() as stream:
        if not stream.peek(1).startswith((b"{", b"[")):
            return None
        try:
            document = documents.parse_json(stream.read())
        except ValueError:
            return None
    return documents.add_stations(columns, document, name, number)


def _by_header(block: pl.DataFrame, header: list[str], file_name: str | None = None) -> pl.DataFrame:
    """A block's columns under their headers, with the file that they came from."""
    frame = pl.DataFrame({_LINE: block["line"]} | {name: block[str(header.index(name))] for name in header})
    if file_name is None:
        return frame
    label = f"{file_name}, " + pl.col(documents.SNAPSHOT) if documents.SNAPSHOT in header else pl.lit(file_name)
    return frame.with_columns(label.alias(documents.SNAPSHOT))


def _parquet(stream: io.BufferedReader) -> RawTable:
    scan = pl.scan_parquet(stream if stream.seekable() else stream.read())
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

    if not any(mark in data for mark in WORKBOOK_MARKS):
        raise SkippedFileError("it is a document, and not a workbook")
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
