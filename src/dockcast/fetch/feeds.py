"""Stations and status from GBFS, and weather from Open-Meteo."""

import json
from collections.abc import Mapping, Sequence
from datetime import date, timedelta
from pathlib import Path
from typing import Any
from urllib.parse import urljoin, urlsplit

import xxhash

from dockcast.core.atomic import replacing
from dockcast.core.errors import DockcastError
from dockcast.fetch.web import Downloads

HOURLY = "temperature_2m,relative_humidity_2m,precipitation,weather_code,cloud_cover,wind_speed_10m"
ARCHIVE_DELAY = timedelta(6)
FORECAST_PAST_DAYS = 14


def gbfs_files(web: Downloads, url: str, feeds: Sequence[str], bounds: Sequence[float] | None = None) -> list[Path]:
    """The named feeds of a `gbfs.json`, in any version from 1 to 3. The address of a single feed works too."""
    folder = f"gbfs-{urlsplit(url).hostname}-{xxhash.xxh32_hexdigest(url.encode())}"
    index = web.get(url, web.path(folder, "feed.json"))
    try:
        data = json.loads(index.read_bytes())["data"]
        if "stations" in data:
            return [index]
        listed = data.get("feeds") or (data.get("en") or next(iter(data.values())))["feeds"]
        addresses = {feed["name"]: urljoin(url, feed["url"]) for feed in listed}
    except (ValueError, KeyError, TypeError, AttributeError, StopIteration) as error:
        raise DockcastError(
            f"{url.split('?')[0]} is not a GBFS feed. Give the address of the system's gbfs.json."
        ) from error
    if missing := [name for name in feeds if name not in addresses]:
        raise DockcastError(f"The GBFS feed lists no {missing[0]}, so it has no stations to plan for.")
    files = [web.get(addresses[name], web.path(folder, f"{name}.json")) for name in feeds]
    return [_within(files[0], bounds), *files[1:]] if bounds else files


def _within(path: Path, bounds: Sequence[float]) -> Path:
    south, west, north, east = bounds
    feed = json.loads(path.read_bytes())
    feed["data"]["stations"] = [
        s for s in feed["data"]["stations"] if south <= s["lat"] <= north and west <= s["lon"] <= east
    ]
    with replacing(path) as scratch:
        scratch.write_text(json.dumps(feed), encoding="utf-8")
    return path


def weather_files(
    web: Downloads,
    service: Mapping[str, Any],
    name: str,
    centre: Sequence[float],
    first: date,
    last: date,
    api_key: str | None,
) -> list[Path]:
    """Past weather a year at a time and, if the period is recent, the weather since then and the forecast."""
    # In GMT, because a reply applies one offset to winter and summer alike.
    query = {"latitude": centre[0], "longitude": centre[1], "hourly": HOURLY, "timezone": "GMT"} | (
        {"apikey": api_key} if api_key else {}
    )
    archive, forecast = (service[f"paid_{api}" if api_key else api] for api in ("archive", "forecast"))
    is_recent, files = last > date.today() - timedelta(90), []
    first, last = first - timedelta(1), date.today() - ARCHIVE_DELAY if is_recent else last + timedelta(1)
    for year in range(first.year, last.year + 1) if first <= last else ():
        span = {
            "start_date": max(first, date(year, 1, 1)).isoformat(),
            "end_date": min(last, date(year, 12, 31)).isoformat(),
        }
        files.append(
            web.get(archive, web.path(name, f"open-meteo-{'-'.join(span.values())}.json"), query | span, reuse=True)
        )
    if is_recent:
        files.append(
            web.get(
                forecast,
                web.path(name, "open-meteo-forecast.json"),
                query | {"forecast_days": 16, "past_days": FORECAST_PAST_DAYS},
            )
        )
    return files
