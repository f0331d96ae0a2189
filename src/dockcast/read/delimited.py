"""Delimited text to cells, with every row's line number."""

import codecs
import csv
import io
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice

import numpy as np
import polars as pl

from dockcast.core.errors import DockcastError
from dockcast.read.profiles import kind_of
from dockcast.read.raw import REJECTS, RawTable, SkippedFileError, handed_over

BLOCK_BYTES = 24 << 20  # the C library reuses memory of under 32 MB, and maps anything larger afresh
MAX_LINE_BYTES = 1 << 20
HEADER_LINES = 60
CERTAINLY_A_HEADER = 5  # known columns
MAX_LINES_IN_A_CELL = 20
ENCODINGS = (
    *("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"),
    *("cp1252", "cp1250", "cp1251", "cp949", "cp932", "big5", "gb18030"),
)

HeaderScore = Callable[[Sequence[str]], int]


def utf8_blocks(stream: io.BufferedReader, encoding: str | None = None) -> Iterator[bytes]:
    """The stream as UTF-8, in pieces that end with a line."""
    decoder = codecs.getincrementaldecoder(encoding)(errors="replace") if encoding else None

    def next_block() -> bytes:
        nonlocal decoder
        block = _whole_lines(stream)
        if stream.peek(1)[:1] == b"\0":  # the other half of a UTF-16 line end
            block += stream.read(1)
        if decoder is None and block.isascii():
            return block
        if decoder is None:
            import chardet

            detected = chardet.detect(block, include_encodings=ENCODINGS, max_bytes=len(block))["encoding"]
            if detected is None:
                raise SkippedFileError("it is not text, a workbook or Parquet")
            decoder = codecs.getincrementaldecoder(detected)(errors="replace")
        try:
            return decoder.decode(block).encode()
        except UnicodeError as error:
            raise DockcastError(f"it is not in that encoding ({error}). Give another `encoding=`.") from error

    return iter(next_block, b"")  # a generator would keep each block until the next


def _whole_lines(stream: io.BufferedReader) -> bytes:
    """A block's worth of bytes, and the rest of the line that they end in."""
    if not stream.seekable():
        return stream.read(BLOCK_BYTES) + stream.readline(MAX_LINE_BYTES)
    start = stream.tell()  # finding the end first saves copying the block
    stream.seek(start + BLOCK_BYTES)
    size = BLOCK_BYTES + len(stream.readline(MAX_LINE_BYTES))
    stream.seek(start)
    return stream.read(size)


def is_data(row: Sequence[str]) -> bool:
    """Whether a row holds values that no header would: a time, or a position."""
    filled = [cell for cell in map(str.strip, row) if cell]
    figures = [cell for cell in filled if cell[0].isdigit() or cell[0] == "-" or cell[-1].isdigit()]
    times = sum(kind_of(cell) in ("time", "date") for cell in figures)
    return len(filled) >= 3 and (times > 0 or sum(bool(re.fullmatch(r"-?\d+[.,]\d\d+", cell)) for cell in figures) >= 2)


def find_header(rows: Iterable[Sequence[str]], score: HeaderScore) -> tuple[int, int, int]:
    """The known columns, the width and the position of the row that looks most like a header."""
    best = (-1, 0, 0)
    for position, row in enumerate(rows):
        width = sum(bool(cell.strip()) for cell in row)
        if is_data(row):  # it stands for a missing header, unless a row above is nearly as wide
            best = (0, width, position) if best[0] < 2 and width > 2 * best[1] else best
            if width >= best[1] >= 3:
                break
            continue
        known = score(row)
        if (known, width) > best[:2]:
            best = known, width, position
        if known >= CERTAINLY_A_HEADER:
            break
    return best


def open_delimited(first: bytes, rest: Iterator[bytes], score: HeaderScore) -> RawTable:
    lines = [line.decode(errors="replace") for line in islice(io.BytesIO(first), HEADER_LINES)]
    if len(lines[0]) > MAX_LINE_BYTES:
        raise SkippedFileError(f"its first line is longer than the limit of {MAX_LINE_BYTES >> 20} MB")
    best = (-1, 0, 0, ",")
    for separator in ",;\t|":
        found = find_header((_fields([line], separator) for line in lines), score)
        best = (*found, separator) if found[:2] > best[:2] else best
        if best[0] >= CERTAINLY_A_HEADER:
            break
    position, separator = best[2:]
    rows = [_fields([line], separator) for line in lines[: position + 1]]
    quote = "'" if all(re.fullmatch(r"'.*'|", cell.strip()) for cell in rows[position]) else '"'
    header = [cell.strip() for cell in _fields([lines[position]], separator, quote)]
    table = RawTable(header, [], preamble=rows[:position], is_delimited=True)
    if not any(table.header):
        raise SkippedFileError("it is empty")
    table.blocks = _blocks(table, handed_over([first], rest), separator, quote, position + 1)
    return table


def _fields(lines: Sequence[str], separator: str, quote: str = '"') -> list[str]:
    try:
        return next(csv.reader(lines, delimiter=separator, quotechar=quote, skipinitialspace=True), [])
    except csv.Error:
        return []


def _blocks(table: RawTable, texts: Iterator[bytes], separator: str, quote: str, skip: int) -> Iterator[pl.DataFrame]:
    width, lines_before = len(table.header), 0
    needed = max(position for position, name in enumerate(table.header) if name) + 1
    for text in texts:
        if len(text) >= BLOCK_BYTES + MAX_LINE_BYTES and b"\n" not in text[-MAX_LINE_BYTES:]:
            raise DockcastError(f"it has a line longer than the limit of {MAX_LINE_BYTES >> 20} MB.")
        if quote != '"':
            text = _requoted(text, separator)
        lines = _line_ends(text) + (not text.endswith(b"\n"))
        if (block := _regular(text, separator, width, needed, skip, lines - skip)) is not None:
            parsed = [block.with_row_index("line", lines_before + skip + 1)]
        else:
            parsed = [_irregular(table, text, separator, needed, skip, lines_before)]
        del text, block  # each is large, and would be kept while the next is read
        yield parsed.pop()
        lines_before, skip = lines_before + lines, 0


def _line_ends(text: bytes) -> int:
    """Counted in pieces that fit the processor's cache, which is four times as quick as `bytes.count`."""
    codes, step = np.frombuffer(text, np.uint8), 1 << 18
    return sum(int(np.count_nonzero(codes[at : at + step] == ord("\n"))) for at in range(0, len(codes), step))


def _requoted(text: bytes, separator: str) -> bytes:
    """Cells in single quotes, put in double ones. An apostrophe inside a cell stays."""
    edge = re.escape(separator).encode()
    cell = rb"(?m)(^|" + edge + rb") *'(.*?)' *(?=" + edge + rb"|\r?$)"
    return re.sub(cell, lambda found: found[1] + b'"' + found[2].replace(b'"', b'""') + b'"', text)


def _regular(text: bytes, separator: str, width: int, needed: int, skip: int, lines: int) -> pl.DataFrame | None:
    """The fast way, if each line is one row of the right width."""
    names = [str(position) for position in range(width)]
    if re.search(re.escape(separator.encode()) + b' +"', text[:100_000]):
        return None
    try:
        block = pl.read_csv(
            text, has_header=False, skip_lines=skip, separator=separator, schema=dict.fromkeys(names, pl.String)
        )
    except pl.exceptions.PolarsError:
        return None
    if block.height != lines:
        return None
    suspects = block[names[needed - 1]].is_null()  # an empty last cell, or a row that is short of one
    if suspects.any():
        raw = pl.read_lines(text).to_series().slice(skip).filter(suspects)
        cells = raw.str.replace_all('"[^"]*"', "").str.count_matches(separator, literal=True) + 1
        if ((cells < needed) & (raw.str.strip_chars() != "")).any():
            return None
    return block


def _irregular(table: RawTable, text: bytes, separator: str, needed: int, skip: int, before: int) -> pl.DataFrame:
    """Line by line, so that one stray quote or missing field costs one row."""
    lines, width = [line + "\n" for line in text.decode(errors="replace").split("\n")], len(table.header)
    rows, numbers, rejects = [], [], []
    position = skip
    while position < len(lines):
        cells, used = _fields(lines[position : position + 1], separator), 1
        if cells and cells[-1].endswith("\n"):  # a quote is still open
            cells, used = _across_lines(lines[position : position + MAX_LINES_IN_A_CELL], separator, width)
        if used and len(cells) >= needed and not "".join(cells[width:]).strip():
            rows.append((cells + [""] * width)[:width])
            numbers.append(before + position + 1)
        elif lines[position].replace(separator, "").strip():
            fault = f"wrong number of fields: {len(cells)} for {width} columns" if used else "a quote is never closed"
            rejects.append((before + position + 1, fault))
        position += used or 1
    if rejects:
        table.rejects.append(pl.DataFrame(rejects, REJECTS, orient="row"))
    block = pl.DataFrame(rows, dict.fromkeys(map(str, range(width)), pl.String), orient="row")
    return block.select(pl.Series("line", numbers, pl.UInt32), pl.all().replace("", None))


def _across_lines(lines: Sequence[str], separator: str, width: int) -> tuple[list[str], int]:
    """A row with line breaks inside its quotes, and the lines that it takes; none if it is no such row."""
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    try:
        cells = next(reader)
    except csv.Error:
        return [], 0
    return (cells, reader.line_num) if len(cells) == width else ([], 0)
