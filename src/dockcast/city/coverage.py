"""Which hours a city has data for, found without reading its trips, counts or status."""

import numpy as np
import polars as pl

from dockcast.city.gaps import observed_hours
from dockcast.city.panel import recorded_panel
from dockcast.city.period import data_period, recorded_period
from dockcast.city.polling import polled_hours
from dockcast.city.snapshot import Snapshot
from dockcast.core.clock import HOUR, hour_grid


def counted_demand(city: Snapshot) -> pl.DataFrame:
    """The `demand` table, which a city with files of counts keeps because they are slow to add up."""
    return pl.DataFrame({"demand": recorded_panel(city, recorded_period(city) or data_period(city)).demand})


def coverage(city: Snapshot, *, status: bool = True) -> tuple[pl.Series, np.ndarray]:
    """The edges of the hours of the city's period, and whether each hour has data.

    With `status`, hours that polls stand in for count too.
    """
    recorded = recorded_period(city)
    start, end = recorded if recorded and not status else data_period(city)
    edges = hour_grid(start, end + HOUR, city.timezone)
    has_data = np.zeros(len(edges) - 1, bool)
    if recorded:
        hours = hour_grid(*recorded, city.timezone)
        first = (recorded[0] - start) // HOUR
        has_data[first : first + len(hours)] = observed_hours(_recorded_demand(city, recorded[0], len(hours)), hours)
    if status and city.status_period():
        has_data |= polled_hours(city, start, len(has_data))
    return edges, has_data


def _recorded_demand(city: Snapshot, start: int, hours: int) -> np.ndarray:
    if city.catalog.of_kind("counts"):
        return city.table("demand")["demand"].to_numpy()
    quarters = city.busy_quarters()
    dropped = city.table("dropped").filter(pl.col("source").is_in(quarters["source"].unique().implode()))
    tally = pl.concat([quarters.select("time", "trips"), dropped.select("time", trips=pl.lit(-1, pl.Int64))])
    hour = ((tally["time"].to_numpy() - start) // HOUR).clip(0, hours - 1)
    return np.bincount(hour, tally["trips"].to_numpy(), hours).clip(0)
