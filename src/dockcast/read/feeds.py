"""JSON and XML publications, flattened to tables: GBFS, BikePoint, Open-Meteo, GOV.UK holidays, plain records."""

import json
from collections.abc import Iterator, Sequence
from datetime import datetime
from itertools import chain
from typing import Any
from xml.etree import ElementTree

import polars as pl

from dockcast.core.clock import SECOND, micros
from dockcast.core.errors import DockcastError
from dockcast.read.raw import REJECTS, RawTable, SkippedFileError

MAX_DOCUMENT_BYTES = 1 << 30
MAX_KEYS = 2_000


def open_json(first: bytes, rest: Iterator[bytes]) -> RawTable:
    head = [_record(line) for line in first[: 1 << 20].split(b"\n", 6)[:6] if line.strip()]
    if len(head) > 1 and any(head[:2]) and first.lstrip().startswith(b"{") and sum(map(bool, head)) * 2 >= len(head):
        return _json_lines(first, rest)
    text = bytearray(first)
    for block in rest:
        text += block
        if len(text) > MAX_DOCUMENT_BYTES:
            raise DockcastError("it is JSON past the limit of 1 GB. Save it as JSON Lines or CSV.")
    try:
        return _document(json.loads(text))
    except (ValueError, RecursionError) as error:
        if isinstance(error, DockcastError):
            raise
        raise DockcastError(f"it is not valid JSON ({error}). Download or save it again.") from error
    except (AttributeError, KeyError, TypeError) as error:
        raise SkippedFileError("it is JSON of no known shape") from error


def _record(line: bytes) -> dict[str, Any] | None:
    try:
        record = json.loads(line)
    except (ValueError, RecursionError):
        return None
    return record if isinstance(record, dict) else None


def _json_lines(first: bytes, rest: Iterator[bytes]) -> RawTable:
    table = RawTable([], [])

    def blocks() -> Iterator[tuple[list[dict[str, Any]], list[int]]]:
        before = 0
        for text in chain([first], rest):
            lines = text.split(b"\n")
            parsed = [(before + n, _record(line)) for n, line in enumerate(lines, start=1) if line.strip()]
            if bad := [(number, "not a JSON object") for number, record in parsed if record is None]:
                table.rejects.append(pl.DataFrame(bad, REJECTS, orient="row"))
            rows = [(row, number) for number, record in parsed if record for row in _gbfs_rows(record) or [record]]
            yield [row for row, _ in rows], [number for _, number in rows]
            before += len(lines) - 1

    pieces = blocks()
    opening = next(pieces)
    table.header = _keys(opening[0])
    table.blocks = (
        _cells(records, table.header).with_columns(line=pl.Series(numbers, dtype=pl.UInt32))
        for records, numbers in chain([opening], pieces)
    )
    return table


def _document(document: Any) -> RawTable:
    if isinstance(document, list):
        table = _records([_bike_point(item) if "additionalProperties" in item else item for item in document])
        table.stamp = max(
            _stamp(part.get("modified")) for item in document for part in item.get("additionalProperties") or [{}]
        )
        return table
    if rows := _gbfs_rows(document):
        table = _records(rows)
        table.stamp = _stamp(document.get("last_updated"))
        return table
    if "utc_offset_seconds" in document:
        return _open_meteo(document)
    if document and all(isinstance(part, dict) and "events" in part for part in document.values()):
        events = [(division, event) for division, part in document.items() for event in part["events"]]
        return _records(
            [{"date": event["date"], "holiday": event["title"], "division": where} for where, event in events]
        )
    lists = [part for part in document.values() if isinstance(part, list) and part and isinstance(part[0], dict)]
    return _records(lists[0] if len(lists) == 1 else [document])


def _gbfs_rows(document: dict[str, Any]) -> list[dict[str, Any]]:
    data = document.get("data")
    stations = data.get("stations") if isinstance(data, dict) else None
    if not isinstance(stations, list):
        return []
    # A snapshot is dated by the feed: a station's own `last_reported` only says when it last changed.
    return [{**station, "time": document.get("last_updated")} for station in stations if isinstance(station, dict)]


def _stamp(value: Any) -> int:
    try:
        return int(value * SECOND) if isinstance(value, int | float) else micros(datetime.fromisoformat(value))
    except (TypeError, ValueError, OverflowError):
        return 0


def _bike_point(place: dict[str, Any]) -> dict[str, Any]:
    properties = {item["key"]: item["value"] for item in place["additionalProperties"]}
    station = {"id": place["id"].removeprefix("BikePoints_"), "name": place["commonName"]}
    return properties | station | {"lat": place["lat"], "lon": place["lon"]}


def _open_meteo(reply: dict[str, Any]) -> RawTable:
    """The same shape as Open-Meteo's CSV: units in the header, and the offset above it."""
    span = "hourly" if "hourly" in reply else "daily"
    units = reply.get(f"{span}_units", {})
    columns = {f"{name} ({units.get(name, '')})": values for name, values in reply[span].items()}
    table = _records([dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)])
    table.preamble = [["utc_offset_seconds", "current"], [str(reply["utc_offset_seconds"]), str("current" in reply)]]
    return table


def open_tfl_xml(text: bytes) -> RawTable:
    try:
        root = ElementTree.fromstring(text)
    except ElementTree.ParseError as error:
        raise DockcastError(f"it is not valid XML ({error}). Download it again.") from error
    table = _records([{field.tag: field.text for field in station} for station in root])
    updated = root.get("lastUpdate", "")
    table.stamp = int(updated) * 1_000 if updated.isdecimal() else 0
    return table


def _records(records: Sequence[dict[str, Any]]) -> RawTable:
    header = _keys(records)
    if not header:
        raise SkippedFileError("it is empty")
    return RawTable(header, [_cells(records, header).with_row_index("line", 1)])


def _keys(records: Sequence[dict[str, Any]]) -> list[str]:
    keys = list(dict.fromkeys(key for record in records for key in record.keys()))  # noqa: SIM118 (lists must fail)
    if len(keys) > MAX_KEYS:
        raise SkippedFileError(f"its records have more than the limit of {MAX_KEYS:,} keys")
    return keys


def _cells(records: Sequence[dict[str, Any]], header: Sequence[str]) -> pl.DataFrame:
    return pl.DataFrame(
        pl.Series(str(position), [_text(record.get(key)) for record in records], pl.String)
        for position, key in enumerate(header)
    )


def _text(value: Any) -> str | None:
    if isinstance(value, list) and value and isinstance(value[0], dict):  # GBFS 3 lists a name's translations
        value = value[0].get("text")
    return None if value is None or isinstance(value, list | dict) else str(value)
