"""Looking over a city's trips as an analyst would, for what no single row shows."""

import numpy as np
import polars as pl

from dockcast.city.catalog import Source
from dockcast.city.snapshot import Snapshot
from dockcast.city.weather_checks import weather_notices
from dockcast.core.clock import zoned
from dockcast.core.errors import some
from dockcast.core.notices import Notice

ENOUGH_TRIPS = 200  # with fewer, one night out can be a file's busiest time
NIGHT = slice(1, 5)  # 01:00 to 05:00, when real systems make under 5% of their trips
BUSY_NIGHT = 0.12  # a share of trips; an even spread over the day would give 0.17


def check_city(city: Snapshot) -> list[Notice]:
    """What looks wrong in the city's files, taken together."""
    return [*_night_rush(city), *weather_notices(city)]


def _night_rush(city: Snapshot) -> list[Notice]:
    profiles = _daily_profiles(city)
    nocturnal = [source.name for source, trips in profiles if trips[NIGHT].sum() > BUSY_NIGHT * trips.sum()]
    if not nocturnal:
        return []
    message = f"The night is busy in {some(nocturnal)}. If its times are on another clock, add it again with `clock=`."
    return [Notice("night-rush", message)]


def _daily_profiles(city: Snapshot) -> list[tuple[Source, np.ndarray]]:
    """Trips by the city's hour of the day, for each file with enough of them."""
    quarters = city.busy_quarters()
    quarters = quarters.with_columns(hour=zoned(quarters["time"], city.timezone).dt.hour())
    parts: dict[tuple[str], pl.DataFrame] = quarters.partition_by("source", as_dict=True)  # type: ignore[assignment]
    return [
        (source, np.bincount(part["hour"], part["trips"], 24))
        for source in city.catalog.of_kind("trips")
        if (part := parts.get((source.id,))) is not None and part["trips"].sum() >= ENOUGH_TRIPS
    ]
