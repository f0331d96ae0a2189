"""JSON, JSON Lines and XML text, opened as tables."""

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import chain, islice
from typing import Any
from xml.etree import ElementTree

import jiter
import polars as pl

from dockcast.core.errors import DockcastError
from dockcast.read import feeds
from dockcast.read.raw import REJECTS, RawTable, SkippedFileError
from dockcast.read.records import Columns, Record
from dockcast.read.weather_sources import open_weather_json

SNAPSHOT = "(snapshot)"  # the header of the column that tells one snapshot from another in a table of several
MAX_DOCUMENT_BYTES = 1 << 30
BLOCK_ROWS = 250_000
RECORDS_AT_ONCE = 2_000
LINES_TO_JUDGE_BY = 10
_JSON_START = re.compile(rb'\s*(\{\s*["}]|\[\s*[{\[\]"])')
_RECORDS_START = re.compile(rb'[\s\[]*\{\s*"')
_STAMPED_JSON = re.compile(rb'"?(\d[\d:/.TZ +-]{8,34}?)"?[\s,;|:]+([{\[]\s*["{].*)', re.DOTALL)
_XML_STATION = ("station", "place", "marker")
_XML_START = re.compile(rb"\s*<(?!!doctype html|html).*<(station|place|marker)[\s>]", re.DOTALL | re.IGNORECASE)


def is_json(start: bytes) -> bool:
    return bool(_JSON_START.match(start) or _STAMPED_JSON.match(start[:200]))


def is_station_xml(start: bytes) -> bool:
    return bool(_XML_START.match(start[:4_096]))


def snapshot_names(header: list[str], block: pl.DataFrame, file_name: str) -> pl.Series:
    """The name of the snapshot that each row is from."""
    if SNAPSHOT in header:
        return block[str(header.index(SNAPSHOT))]
    return pl.repeat(file_name, block.height, eager=True)


def parse_json(text: bytes) -> Any:
    return jiter.from_json(text, cache_mode="keys")


def open_json(first: bytes, rest: Iterator[bytes]) -> RawTable:
    """One document, a document on each line, or documents one after another as `curl >> log` leaves them."""
    opening = [line for line in first.split(b"\n", LINES_TO_JUDGE_BY)[:LINES_TO_JUDGE_BY] if line.strip()]
    if len(opening) > 1 or _STAMPED_JSON.match(first[:200]):
        whole = [parse_line(line) is not None for line in opening]
        if whole[0] or (first.lstrip().startswith(b"{") and sum(whole) * 2 > len(whole)):
            lines = enumerate(_lines(chain([first], rest)), start=1)
            return of_documents((number, parse_line(line)) for number, line in lines if line.strip())
    text = bytearray(first)
    for block in rest:
        text += block
        if len(text) > MAX_DOCUMENT_BYTES:
            raise DockcastError("it is JSON past the limit of 1 GB. Save it as JSON Lines or CSV.")
    try:
        document = parse_json(bytes(text))
    except ValueError as error:
        if not _RECORDS_START.match(first):  # prose may start with a bracket
            raise SkippedFileError("it is of no known kind") from error
        if "trailing characters" in str(error):
            return of_documents(enumerate(_one_after_another(text.decode(errors="replace")), start=1))
        raise DockcastError(f"it is not valid JSON ({error}). Download or save it again.") from error
    return _of_document(document)


def open_xml(first: bytes, rest: Iterator[bytes]) -> RawTable:
    return _of_document(parse_xml(b"".join(chain([first], rest))))


def parse_xml(text: bytes) -> Record:
    """A list of stations in XML, in the shape that it would have in JSON."""
    try:
        root = ElementTree.fromstring(text)
    except ElementTree.ParseError as error:
        raise DockcastError(f"it is not valid XML ({error}). Download it again.") from error
    stations = [
        station.attrib | {field.tag: field.text for field in station}
        for station in root.iter()
        if station.tag in _XML_STATION
    ]
    return {**root.attrib, "stations": stations}


def _lines(blocks: Iterable[bytes]) -> Iterator[bytes]:
    unfinished = b""
    for block in blocks:
        *lines, unfinished = (unfinished + block).split(b"\n")
        if len(unfinished) > MAX_DOCUMENT_BYTES:
            raise DockcastError("it has a line of JSON past the limit of 1 GB. Save it as CSV.")
        yield from lines
    yield unfinished


def parse_line(line: bytes) -> Any:
    """The document on a line, with the time that a logger may have put before it. None if there is none."""
    stamped = _STAMPED_JSON.match(line)
    try:
        document = parse_json(stamped[2] if stamped else line)
    except ValueError:
        return None
    if not isinstance(document, dict | list):
        return None
    return {"logged_at": stamped[1].decode(), "reply": document} if stamped else document


def _one_after_another(text: str) -> Iterator[Any]:
    decoder, position, gap = json.JSONDecoder(), 0, re.compile(r"[\s,]*")
    while (position := gap.match(text, position).end()) < len(text):  # type: ignore[union-attr]
        try:
            document, position = decoder.raw_decode(text, position)
        except (ValueError, RecursionError) as error:
            raise DockcastError(f"it is not valid JSON ({error}). Download or save it again.") from error
        yield document


@contextmanager
def of_known_shape() -> Iterator[None]:
    """A document that only resembles a known one fails in looking up its parts."""
    try:
        yield
    except (AttributeError, KeyError, TypeError) as error:
        raise SkippedFileError("it is JSON of no known shape") from error


def add_stations(columns: Columns, document: Any, snapshot: str | None, line: int | None = None) -> int | None:
    """Add a feed's stations to `columns`. Return when it was made, 0 if it does not say, or None if it lists none."""
    stamp = None
    with of_known_shape():
        for listing in feeds.station_lists(document):
            count, before = len(listing.records), columns.height
            lines = range(before + 1, before + count + 1) if line is None else [line] * count
            columns.add(listing.records, lines, listing.shared | ({SNAPSHOT: snapshot} if snapshot else {}))
            stamp = max(stamp or 0, feeds.stamp_of(listing.shared))
    return stamp


def _of_document(document: Any) -> RawTable:
    columns = Columns()
    with of_known_shape():
        if isinstance(document, dict) and (weather := open_weather_json(document)):
            return weather
        is_series = isinstance(document, list) and document and isinstance(document[0], list)
        if is_series and any(feeds.station_lists(document[0])):
            return of_documents(enumerate(document, start=1))
        stamp = add_stations(columns, document, None)
        if stamp is None:
            records = feeds.plain_records(document)
            columns.add(records, range(1, len(records) + 1))
    if not columns.header:
        raise SkippedFileError("it is empty")
    return RawTable(columns.header, [columns.block(columns.header)], stamp=stamp or 0)


def of_documents(documents: Iterator[tuple[int, Any]], rejects: list[pl.DataFrame] | None = None) -> RawTable:
    """Numbered documents, each a record or each a snapshot. The first block of rows settles the header."""
    opening = list(islice(documents, LINES_TO_JUDGE_BY))
    with of_known_shape():
        are_snapshots = any(any(feeds.station_lists(document)) for _, document in opening)
    table = RawTable([], [], rejects=[] if rejects is None else rejects)
    gather = _snapshot_blocks if are_snapshots else _record_blocks
    pieces = gather(chain(opening, documents), table)
    first = next(pieces)
    if not first.header:
        raise SkippedFileError("it is JSON of no known shape")
    header = table.header = first.header
    table.blocks = chain([first.block(header)], (columns.block(header) for columns in pieces))
    return table


def _snapshot_blocks(documents: Iterator[tuple[int, Any]], table: RawTable) -> Iterator[Columns]:
    columns = Columns()
    for number, document in documents:
        if columns.height >= BLOCK_ROWS:
            yield columns
            columns = Columns()
        stamp = add_stations(columns, document, f"line {number}", number)
        if stamp is None:
            _reject(table, [number], "not valid JSON" if document is None else "a reply without stations")
        table.stamp = max(table.stamp, stamp or 0)
    yield columns


def _record_blocks(documents: Iterator[tuple[int, Any]], table: RawTable) -> Iterator[Columns]:
    columns = Columns()
    while some := list(islice(documents, RECORDS_AT_ONCE)):
        if columns.height >= BLOCK_ROWS:
            yield columns
            columns = Columns()
        records = {number: document for number, document in some if type(document) is dict}
        _reject(table, [number for number, _ in some if number not in records], "not a JSON object")
        if records:
            with of_known_shape():
                columns.add(feeds.unwrapped(list(records.values())), list(records))
    yield columns


def _reject(table: RawTable, lines: list[int], reason: str) -> None:
    if lines:
        table.rejects.append(pl.DataFrame([(line, reason) for line in lines], REJECTS, orient="row"))
