"""Finding the records in a parsed JSON or XML document: a feed's stations, or any other list."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache
from typing import Any, TypeGuard

from dockcast.core.clock import SECOND, micros
from dockcast.read.raw import SkippedFileError
from dockcast.read.records import MAX_DEPTH, Record
from dockcast.read.sniffing import BIKES_KEY

FEED = "time (the feed's "  # begins the header of a time that a whole snapshot shares
_HOLDS_STATIONS = frozenset({"stations", "stationBeanList", "places", "cities"})
_TIME_KEY = re.compile(r"(?i)time|date|stamp|epoch|fetch|poll|scrape|collect|retriev|(^|_)(at|ts|t)$|^_id$")
_TIME_VALUE = re.compile(r"\d{10}(\d{3})?(\.\d+)?$|\d{1,4}[-/.]\d\d?[-/.]\d{1,4}[T ,]+\d\d?:\d\d")
_ID_KEY = re.compile(r"(?i)(^|_)(id|uid|number|code|name|station|sno)$|station_?(id|code)")


@dataclass
class Listing:
    """Records, and the values around them in the document that belong to each."""

    records: list[Record]
    shared: Record


def station_lists(node: Any, around: Record | None = None, depth: int = 0) -> Iterator[Listing]:
    """Each list of stations or their status in a document, however it is wrapped, with the times stated around it."""
    around = around or {}
    if depth > MAX_DEPTH:
        return
    if isinstance(node, list):
        records = [item for item in node if type(item) is dict]
        if records and _is_status(records[0]):
            yield _listing(records, around)
        elif any(any(station_lists(item, around, depth + 1)) for item in node[:5]):  # the first may be an error
            for item in node:
                yield from station_lists(item, around, depth + 1)
    elif isinstance(node, dict) and node:
        parts = {key: part for key, part in node.items() if isinstance(part, dict | list)}
        around = around | {key: value for key, value in node.items() if key not in parts}
        around |= {key: part["$date"] for key, part in parts.items() if type(part) is dict and "$date" in part}
        if len(node) > 1 and all(type(part) is dict and _is_status(part) for part in node.values()):
            key_role = "time" if _is_time(next(iter(node))) else "station_id"
            yield _listing([{key_role: key} | part for key, part in node.items()], around)
            return
        for key, part in parts.items():
            if key == "stations" and _is_records(part):
                inner = [] if _is_status(part[0]) else list(station_lists(part, around, depth + 1))
                yield from inner or [_listing(part, around)]
            else:
                label = {"time": key} if _is_time(key) else {"station_id": key} if key.isdecimal() else {}
                yield from station_lists(part, around | label, depth + 1)


def _is_records(node: Any) -> TypeGuard[list[Record]]:
    return type(node) is list and set(map(type, node)) == {dict}


def _is_status(record: Record) -> bool:
    """Whether a record has a number of bikes, of its own or one level down, and is not a whole city's summary."""
    if not _HOLDS_STATIONS.isdisjoint(record):
        return False
    if "additionalProperties" in record and "commonName" in record:
        return True
    inner = [part for part in record.values() if type(part) is dict]
    if len(inner) == len(record):  # not a record, but records by their keys
        inner = []
    return "totalStands" in record or any(
        _names_bikes(key) and _could_be_count(value) for part in (record, *inner) for key, value in part.items()
    )


def _could_be_count(value: Any) -> bool:
    """A station's valet service has `bikes_availability` too, but it is a word."""
    return not value.isalpha() if isinstance(value, str) else not isinstance(value, dict | list)


@lru_cache(maxsize=4_096)
def _names_bikes(key: str) -> bool:
    return bool(BIKES_KEY.search(key))


def _is_time(value: Any) -> bool:
    return bool(_TIME_VALUE.match(str(value)))


def _feed_header(key: str) -> str:
    return f"{FEED}{key})"


def _listing(records: list[Record], around: Record) -> Listing:
    shared = {_feed_header(key): value for key, value in around.items() if _TIME_KEY.search(key) and _is_time(value)}
    first = records[0]
    if "additionalProperties" in first:
        return Listing([_bike_point(place) for place in records], shared)
    if "free_bikes" in first and "empty_slots" in first and not shared:
        # citybik.es stamps each station a moment apart, as it goes through them.
        stamps = [record["timestamp"] for record in records if type(record.get("timestamp")) is str]
        if stamps and len({str(record.get("id")) for record in records}) == len(records):
            shared = {_feed_header("timestamp"): max(stamps)}
    records = unwrapped(records)
    if not any(map(_ID_KEY.search, records[0])):  # one station's history, under the station
        shared |= {key: value for key, value in around.items() if key not in first and _feed_header(key) not in shared}
    return Listing(records, shared)


def _bike_point(place: Record) -> Record:
    properties = place["additionalProperties"]
    station = {"id": place["id"].removeprefix("BikePoints_"), "name": place["commonName"]}
    modified = max((item.get("modified", "") for item in properties), default="")
    position = {"lat": place["lat"], "lon": place["lon"]}
    return {item["key"]: item["value"] for item in properties} | station | position | {"modified": modified}


def unwrapped(records: list[Record]) -> list[Record]:
    """Records without the wrapper that GeoJSON, ArcGIS or Opendatasoft puts around their fields."""
    wrapper = next((key for key in ("properties", "attributes", "fields") if type(records[0].get(key)) is dict), None)
    if wrapper is None or len(records[0]) > 5:
        return records
    return [_position(record.get("geometry")) | (record.get(wrapper) or {}) for record in records]


def _position(geometry: Any) -> Record:
    if type(geometry) is not dict or geometry.get("type") != "Point":
        return {}
    return dict(zip(("longitude", "latitude"), geometry["coordinates"], strict=False))


def plain_records(document: Any) -> list[Record]:
    """The rows of a document that is not a station feed: its longest list of records, or its columns."""
    if isinstance(document, list):
        if document and not _is_records(document):
            raise TypeError("a list of something other than records")
        return unwrapped(document) if document else []
    parts = list(document.values())
    if parts and all(isinstance(part, dict) and "events" in part for part in parts):  # GOV.UK's holidays
        events = [(division, event) for division, part in document.items() for event in part["events"]]
        return [{"date": event["date"], "holiday": event["title"], "division": where} for where, event in events]
    if longest := max(_record_lists(document, 0), key=len, default=None):
        return unwrapped(longest)
    # The ways that pandas writes a frame.
    if {"columns", "data"} <= document.keys():
        return [dict(zip(document["columns"], row, strict=False)) for row in document["data"]]
    if len(parts) > 1 and all(type(part) is list and len(part) == len(parts[0]) for part in parts):
        return [dict(zip(document, row, strict=True)) for row in zip(*parts, strict=True)]
    if parts and all(type(part) is dict and part.keys() == parts[0].keys() for part in parts):
        if all(key.isdecimal() for key in document):
            return parts
        return [{name: part[row] for name, part in document.items()} for row in parts[0]]
    if "$schema" in document:
        raise SkippedFileError("it is a JSON schema")
    return [document]


def _record_lists(node: Record, depth: int) -> Iterator[list[Record]]:
    for part in node.values():
        if _is_records(part):
            yield part
        elif type(part) is dict and depth < MAX_DEPTH:
            yield from _record_lists(part, depth + 1)


def stamp_of(shared: Record) -> int:
    """When a feed says that it was made, or 0."""
    value = next((value for key, value in shared.items() if key.startswith(FEED)), None)
    try:
        if isinstance(value, str) and not value.isdecimal():
            return micros(datetime.fromisoformat(value))
        seconds = float(value)  # type: ignore[arg-type]
    except (TypeError, ValueError):
        return 0
    return int(seconds * SECOND if seconds < 1e11 else seconds * 1_000)
