"""Everything that one `fetch` brings."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import UTC, date, datetime
from pathlib import Path
from typing import Any

from dockcast.core.errors import DockcastError
from dockcast.core.notices import Notice
from dockcast.core.progress import log
from dockcast.fetch.live import Bounds, Feed
from dockcast.fetch.systems import known_systems, system_named
from dockcast.fetch.trips import Month, check_table, days_of, is_renumbered, month_of, trip_files
from dockcast.fetch.weather import OpenMeteo, is_recent
from dockcast.fetch.web import Downloads


@dataclass
class Haul:
    """The `files` to add, the `settings` to add them with, and `notices` of what could not be had."""

    files: list[Path] = field(default_factory=list)
    settings: dict[str, Any] = field(default_factory=dict)
    notices: list[Notice] = field(default_factory=list)

    @contextmanager
    def optional(self, what: str) -> Iterator[None]:
        """Trips are worth having without the rest."""
        try:
            yield
        except DockcastError as error:
            message = f"The {what} could not be fetched. {error} Fetching again adds what is missing."
            self.notices.append(Notice(f"no-{what.replace(' ', '-')}", message))


def download(
    system: str | None,
    start: str | None,
    end: str | None,
    scratch: Path,
    *,
    gbfs: str | None,
    api_key: str | None,
    cache: str | Path | None,
    systems: str | Path | None,
) -> Haul:
    """Download as `City.fetch` describes. What changes from one call to the next goes to `scratch`, not the cache."""
    known = known_systems(systems)
    if not system and not gbfs:
        raise DockcastError(f"Name a system ({', '.join(known['systems'])}), or give a live feed with `gbfs=URL`.")
    if not system and (start or end):
        raise DockcastError("A live feed has no past. Name a system, or leave out `start=` and `end=`.")
    name, entry = system_named(system, known) if system else ("", {})
    haul = Haul(settings={key: entry.get(key) for key in ("timezone", "country", "date_order")})
    with Downloads(cache) as web:
        if gbfs:
            haul.files += _live_files(web, gbfs, None, scratch)
        elif not (start or end):
            if not (feed := entry.get("gbfs") or entry.get("stations")):
                raise DockcastError(f"{name} has no live feed. For its trips, give a month, such as `start=2022-06`.")
            haul.files += _live_files(web, feed, entry.get("bounds"), scratch)
        if start or end:
            first, last = _months(start, end)
            if not {"centre", "terms"} <= entry.keys() or not {"bucket", "monthly"} & entry.keys():
                raise DockcastError(f"The system {name} needs `centre`, `terms`, and `bucket` or `monthly`.")
            log.warning("Trips and stations: %s\n%s", entry["terms"], known["open-meteo"]["terms"])
            trips = trip_files(web, name, entry, first, last)
            if not trips:
                raise DockcastError(
                    f"{name} has published no trips from {start} to {end or 'now'}. Try earlier months."
                )
            haul.files += trips
            if not is_renumbered(entry, last):
                with haul.optional("stations"):
                    haul.files += _station_files(web, name, entry, scratch)
            key = api_key or os.environ.get("OPEN_METEO_API_KEY")
            weather = OpenMeteo(web, known["open-meteo"], name, entry["centre"], key, scratch)
            _add_weather(haul, weather, *days_of(trips, first, last))
    return haul


def _months(start: str | None, end: str | None) -> tuple[Month, Month]:
    first, last = month_of(start, "start"), month_of(end or f"{date.today():%Y-%m}", "end")
    if first > last:
        raise DockcastError(f"`start={start}` is after `end={end or 'this month'}`. Swap them.")
    return first, last


def _add_weather(haul: Haul, weather: OpenMeteo, first: date, last: date) -> None:
    with haul.optional("weather"):
        for file in weather.past(first, last):  # the years before a failure are kept
            haul.files.append(file)
    if is_recent(last):
        with haul.optional("weather forecast"):
            haul.files.append(weather.forecast())


def _live_files(web: Downloads, url: str, bounds: Bounds | None, scratch: Path) -> list[Path]:
    feed, files = Feed.discover(web, url), []
    if stations := feed.fetch_stations(web):
        stations = stations.within(bounds)
        files.append(_saved(scratch / "station_information.json", stations.served))
    if feed.status:
        status = feed.fetch_status(web)
        status = status.only(stations.ids) if stations and bounds else status
        files.append(_saved(scratch / f"status-{datetime.now(UTC):%Y%m%dT%H%M%S}.json", status.served))
    return files


def _station_files(web: Downloads, name: str, entry: dict[str, Any], scratch: Path) -> Iterator[Path]:
    if "stations" in entry:
        yield web.file(entry["stations"], web.path(name, "stations.json"), check_table)
    if "gbfs" in entry and (stations := Feed.discover(web, entry["gbfs"]).fetch_stations(web)):
        yield _saved(scratch / f"{name}-stations.json", stations.within(entry.get("bounds")).served)


def _saved(path: Path, content: bytes) -> Path:
    path.write_bytes(content)
    return path
