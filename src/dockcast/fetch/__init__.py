"""Downloading operators' trips and stations, and the weather."""

import os
import re
import tomllib
from datetime import date, timedelta
from importlib.resources import files
from pathlib import Path
from typing import Any

from dockcast.core.errors import DockcastError, require_choice
from dockcast.core.progress import log
from dockcast.fetch.feeds import gbfs_files, weather_files
from dockcast.fetch.trips import Month, trip_files
from dockcast.fetch.web import Downloads


def known_systems(extra: str | Path | None = None) -> dict[str, Any]:
    """`systems.toml`, with the user's own file of the same form laid over it."""
    known = tomllib.loads(files("dockcast.fetch").joinpath("systems.toml").read_text("utf-8"))
    try:
        own = tomllib.loads(Path(extra).read_text("utf-8")) if extra else {}
    except (OSError, ValueError) as error:
        raise DockcastError(f"Cannot read the systems in {extra}: {error}") from error
    return {table: entries | own.get(table, {}) for table, entries in known.items()}


def download(
    system: str | None,
    start: str | None,
    end: str | None,
    *,
    gbfs: str | None,
    api_key: str | None,
    cache: str | Path | None,
    systems: str | Path | None,
) -> tuple[list[Path], dict[str, Any]]:
    """The files to add, and the time zone, country and date order to add them with."""
    known = known_systems(systems)
    if not system and not gbfs:
        raise DockcastError(f"Name a system ({', '.join(known['systems'])}), or give --gbfs URL.")
    with Downloads(cache) as web:
        live = gbfs_files(web, gbfs, ["station_information", "station_status"]) if gbfs else []
        if not system:
            return live, {}
        name = require_choice(re.sub("[ _]", "-", system.lower()), known["systems"], "system")
        entry = known["systems"][name]
        if not {"centre", "terms"} <= entry.keys() or not {"bucket", "monthly"} & entry.keys():
            raise DockcastError(f"The system {name} needs `centre`, `terms`, and `bucket` or `monthly`.")
        first, last = _month(start, "--from"), _month(end or f"{date.today():%Y-%m}", "--to")
        if first > last:
            raise DockcastError(f"--from {start} is after --to {end or 'this month'}. Swap them.")
        log.warning("Trips and stations: %s\n%s", entry["terms"], known["open-meteo"]["terms"])
        trips = trip_files(web, name, entry, first, last)
        if not trips:
            raise DockcastError(f"{name} has published no trips from {start} to {end or 'now'}. Try earlier months.")
        stations = (
            gbfs_files(web, entry["gbfs"], ["station_information"], entry.get("bounds")) if "gbfs" in entry else []
        )
        stations += [web.get(entry["stations"], web.path(name, "stations.json"))] if "stations" in entry else []
        period = date(*first, 1), date(last[0] + last[1] // 12, last[1] % 12 + 1, 1) - timedelta(1)
        weather = weather_files(
            web, known["open-meteo"], name, entry["centre"], *period, api_key or os.environ.get("OPEN_METEO_API_KEY")
        )
    return [*trips, *stations, *weather, *live], {key: entry.get(key) for key in ("timezone", "country", "date_order")}


def _month(text: str | None, option: str) -> Month:
    if found := re.fullmatch(r"(20\d\d)-(0?[1-9]|1[0-2])(-\d\d)?", text or ""):
        return int(found[1]), int(found[2])
    raise DockcastError(f"{option} is {text or 'missing'}. Give a month, such as {option} 2022-06.")
