"""Weather services' own shapes of file, which are not one table under one header."""

import io
import re
from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from typing import Any

import polars as pl

from dockcast.core.errors import DockcastError
from dockcast.read import cells, units
from dockcast.read.columns import squash
from dockcast.read.delimited import open_delimited
from dockcast.read.raw import REJECTS, RawTable
from dockcast.read.times import parse_times
from dockcast.read.weather_columns import MEASURES, is_weather_header, match_weather
from dockcast.read.weather_times import is_daily

_NUMBER, _PRESSURE = r"(?:-?[\d.]+)?", r"(?:(?:9|10)\d\d(?:\.\d)?)?"
# Files that are published without a header: the pattern of their first line, and the header that they would have.
HEADERLESS = {
    rf"\d{{4}}-\d\d-\d\d,\d\d(?:,{_NUMBER}){{8}},{_PRESSURE}(?:,{_NUMBER}){{2}}": (
        "date,hour,temp,dwpt,rhum,prcp,snow,wdir,wspd,wpgt,pres,tsun,coco"  # Meteostat's hours
    ),
    rf"\d{{4}}-\d\d-\d\d(?:,(?:-?\d+\.\d)?){{4}}(?:,{_NUMBER}){{4}},{_PRESSURE},{_NUMBER}": (
        "date,tavg,tmin,tmax,prcp,snow,wdir,wspd,wpgt,pres,tsun"  # Meteostat's days
    ),
    r"[A-Z]{2}\w{9},\d{8},[A-Z][A-Z\d]{3},-?\d+,\w?,\w?,\w?,\d*": (
        "ID,DATE,ELEMENT,DATA_VALUE,M_FLAG,Q_FLAG,S_FLAG,OBS_TIME"  # NOAA's GHCN archive
    ),
}
OPEN_METEO_FACTS = re.compile(rb"(?im)^[^\n]{0,200}utc[_ ]?offset[_ ]?seconds")
OPEN_METEO_SECTION = re.compile(rb'(?im)^(?:[^\n]{0,2000}[,;\t])?[" ]*time[" ]*(?:[,;\t]|\r?$)')
KNMI_HEADER = re.compile(rb"^# *STN, *YYYYMMDD.*$", re.MULTILINE)
SNIFFED_BYTES = 16_384


def open_weather_text(first: bytes, rest: Iterator[bytes]) -> RawTable | None:
    """The table in a text file of such a shape. For any other file, `rest` is left untouched."""
    start = first[:SNIFFED_BYTES]
    if (found := OPEN_METEO_FACTS.search(start)) and not OPEN_METEO_SECTION.match(start, found.start()):
        return _open_meteo_csv(first + b"".join(rest), found.start())
    if found := KNMI_HEADER.search(start):  # its legend is a comment, and so is its header
        body = re.sub(rb"(?m)^#.*$", b"", first[found.end() :])
        return _delimited(found[0][1:] + body, rest, lines_above=first.count(b"\n", 0, found.start()))
    first_line = start.partition(b"\n")[0].strip().decode(errors="replace")
    header = next((header for pattern, header in HEADERLESS.items() if re.fullmatch(pattern, first_line)), None)
    return _delimited(f"{header}\n".encode() + first, rest, lines_above=-1) if header else None


def open_weather_json(document: Any) -> RawTable | None:
    """The table in a JSON reply that holds hours and days apart, or one within the other."""
    match document:
        case {"utc_offset_seconds": _, "hourly": dict()} | {"utc_offset_seconds": _, "daily": dict()}:
            return _open_meteo_json(document)
        case {"days": [{"datetime": str()}, *_] as days}:  # Visual Crossing
            hours = [
                hour | {"datetime": f"{day['datetime']}T{hour['datetime']}", "span": "hour"}
                for day in days
                for hour in day.get("hours") or []
            ]
            return _of_records([*(day | {"span": "day"} for day in days), *hours])
        case {"forecast": {"forecastday": [{"hour": list()}, *_] as days}}:  # WeatherAPI
            table = _of_records([hour for day in days for hour in day["hour"]])
            return _issued(table, document.get("current", {}).get("last_updated_epoch"))
        case {"timezone_offset": _, "hourly": [{"dt": _}, *_] as hours}:  # OpenWeather's One Call
            days = [_of_records(document["daily"])] if document.get("daily") else []
            return _issued(_stacked(_of_records(hours), *days), document.get("current", {}).get("dt"))
        case {
            "list": [{"dt": _, "main": dict()}, *_] as hours
        }:  # OpenWeather, which leaves out rain where there is none
            return _of_records([{"rain": {"3h" if "pop" in hour else "1h": 0}} | hour for hour in hours])
        case {"weather": [{"timestamp": _}, *_] as hours, "sources": _}:  # Bright Sky
            return _of_records([{key: value for key, value in hour.items() if "source" not in key} for hour in hours])
        case {"properties": {"periods": [{"temperatureUnit": _}, *_] as periods, "generatedAt": issued}}:
            return _issued(_of_records([_us_weather_service_period(period) for period in periods]), issued)
        case {"properties": {"timeseries": [{"time": _}, *_] as hours, "meta": {"updated_at": issued}}}:  # MET Norway
            return _issued(_of_records(hours), issued)
    return None


def _delimited(first: bytes, rest: Iterator[bytes], lines_above: int) -> RawTable:
    """Delimited text that starts with its header, numbered as if `lines_above` stood before that."""
    table = open_delimited(first, rest, lambda row: sum(map(is_weather_header, row)))
    line = (pl.col("line").cast(pl.Int64) + lines_above).cast(pl.UInt32)
    table.blocks = [block.with_columns(line) for block in table.blocks]
    table.rejects = [rejects.with_columns(line) for rejects in table.rejects]
    return table


def _open_meteo_csv(text: bytes, offset_at: int) -> RawTable:
    """Facts, then any of the current, 15-minute, hourly and daily sections, each under a header of its own."""
    starts = [found.start() for found in OPEN_METEO_SECTION.finditer(text)]
    if not starts:
        return _delimited(text, iter([]), 0)
    facts_table = io.BytesIO(text[offset_at:])
    names, values = _cells_of(facts_table.readline()), _cells_of(facts_table.readline())
    facts = {"utcoffsetseconds": dict(zip(map(squash, names), values, strict=False)).get("utcoffsetseconds", "0")}
    days: list[RawTable] = []
    hours: list[RawTable] = []
    for start, end in zip(starts, [*starts[1:], None], strict=True):
        section = _delimited(text[start:end], iter([]), text.count(b"\n", 0, start))
        spelt = cells.text(section.whole()[str(match_weather(section.header, {}).get("time", 0))]).drop_nulls()
        is_days = is_daily(parse_times(spelt).values.fill_null(parse_times(spelt, "mdy").values))
        (days if is_days and (hours or end is None) else hours).append(section)
        if start == starts[0] and end is not None and spelt.n_unique() == 1:
            facts["issued"] = spelt[0]
    # The sections come from the finest to the coarsest, and only one of them can stand for the hours.
    spare = hours if "issued" in facts and len(hours) == 1 else hours[:-1]
    table = _stacked(*hours[len(spare) :], *days[:1])
    for section in (*spare, *days[1:]):
        lines = section.whole().select("line", reason=pl.lit("a section beside those of the hours and days"))
        table.rejects += [lines.cast(REJECTS), *section.rejects]
    table.preamble = [list(facts), list(facts.values())]
    return table


def _cells_of(line: bytes) -> list[str]:
    return [cell.strip('" \r\n') for cell in re.split(r"[,;\t]", line.decode(errors="replace"))]


def _open_meteo_json(reply: dict[str, Any]) -> RawTable:
    """The same shape as Open-Meteo's CSV: units in the header, and the offset above it."""
    sections = []
    for span in ("hourly", "daily"):
        if span in reply:
            stated = reply.get(f"{span}_units", {})
            columns = {f"{name} ({stated.get(name, '')})": values for name, values in reply[span].items()}
            sections.append(
                _of_records([dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)])
            )
    table = _stacked(*sections)
    table.preamble = [["utc_offset_seconds"], [str(reply["utc_offset_seconds"])]]
    return _issued(table, reply.get("issued") or reply.get("current", reply.get("current_weather", {})).get("time"))


def _us_weather_service_period(period: dict[str, Any]) -> dict[str, Any]:
    start, end = (datetime.fromisoformat(period[name]) for name in ("startTime", "endTime"))
    if end - start > timedelta(hours=1):
        raise DockcastError("it is the National Weather Service's forecast by half days. Give its hourly forecast.")
    measures = {name: period.get(name) for name in ("windSpeed", "relativeHumidity", "shortForecast")}
    return {"time": period["startTime"], f"temperature ({period['temperatureUnit']})": period["temperature"]} | measures


def _issued(table: RawTable, issued: str | int | None) -> RawTable:
    if issued:
        names, values = table.preamble or [[], []]
        table.preamble = [[*names, "issued"], [*values, str(issued)]]
    return table


def _stacked(hours: RawTable, days: RawTable | None = None) -> RawTable:
    """One table with a `span` column, in which the days' columns stand under the hours' of the same role."""
    if days is None:
        return hours
    header, blocks = [*hours.header, "span"], [hours.whole().with_columns(pl.lit("hour").alias(str(len(hours.header))))]
    hourly_roles, moved = match_weather(hours.header, {}), {}
    for role, position in match_weather(days.header, {}).items():
        if role not in hourly_roles:
            hourly_roles[role] = len(header)
            header.append(days.header[position])
        elif role in MEASURES:
            both, quantity = (days.header[position], header[hourly_roles[role]]), units.quantity_of(role)
            if len({units.unit_in(name, quantity) for name in both}) > 1:
                raise DockcastError(f"its columns {both[0]!r} and {both[1]!r} differ in unit. Write them in one.")
        moved[str(hourly_roles[role])] = pl.col(str(position))
    blocks.append(days.whole().select("line", pl.lit("day").alias(str(len(hours.header))), **moved))
    block = pl.concat(blocks, how="diagonal")
    if block["line"].is_duplicated().any():  # JSON's records are counted through both lists
        block = block.drop("line").with_row_index("line", 1)
    return RawTable(header, [block], rejects=[*hours.rejects, *days.rejects])


def _of_records(records: Sequence[dict[str, Any]]) -> RawTable:
    rows = [dict(_leaves(record, "")) for record in records]
    header = list(dict.fromkeys(key for row in rows for key in row))
    return RawTable.of(pl.DataFrame(pl.Series(key, [row.get(key) for row in rows], pl.String) for key in header))


def _leaves(record: dict[str, Any], prefix: str) -> Iterator[tuple[str, str | None]]:
    for key, value in record.items():
        if key == "weather" and isinstance(value, list) and value:  # OpenWeather lists the chief condition first
            value = value[0]
        if isinstance(value, dict):
            yield from _leaves(value, f"{prefix}{key}.")
        elif not isinstance(value, list):
            yield prefix + key, None if value is None else str(value)
