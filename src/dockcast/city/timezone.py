"""A city's time zone and country, where the user has not given them."""

import polars as pl

from dockcast.city.calendar import country_of
from dockcast.city.catalog import Catalog
from dockcast.core.errors import DockcastError


def centre_of(places: pl.DataFrame) -> list[float] | None:
    """The median latitude and longitude, to about a kilometre, or None if nothing has a position."""
    centre = places.select(pl.col("latitude", "longitude").quantile(0.5, "lower").round(2)).row(0)
    return None if None in centre else list(centre)


def timezone_at(centre: list[float]) -> str:
    """The zone of a latitude and longitude."""
    from tzfpy import get_tz

    return get_tz(centre[1], centre[0])


def settle_timezone(catalog: Catalog, stations: pl.DataFrame) -> None:
    """Guess what the user has not said, from where the stations are."""
    centre = centre_of(stations)
    if centre and (not catalog.timezone or catalog.timezone_guessed_at not in (None, centre)):
        catalog.timezone, catalog.timezone_guessed_at = timezone_at(centre), centre
    if not catalog.timezone:
        raise DockcastError(
            "No station has a position to tell the time zone by. Give it, as in `timezone=Europe/London`."
        )
    if catalog.country_guessed:
        catalog.country = country_of(catalog.timezone)
