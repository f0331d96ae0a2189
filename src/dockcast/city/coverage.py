"""Which hours a city has data for, found without reading its trips or counts."""

import numpy as np
import polars as pl

from dockcast.city.gaps import observed_hours
from dockcast.city.panel import build_panel, data_period
from dockcast.city.snapshot import Snapshot
from dockcast.core.clock import HOUR, hour_grid


def counted_demand(city: Snapshot) -> pl.DataFrame:
    """The `demand` table, which a city with files of counts keeps because they are slow to add up."""
    return pl.DataFrame({"demand": build_panel(city).demand})


def coverage(city: Snapshot) -> tuple[pl.Series, np.ndarray]:
    """The edges of the hours of the city's period, and whether each hour has data."""
    start, end = data_period(city)
    edges = hour_grid(start, end + HOUR, city.timezone)
    if city.catalog.of_kind("counts"):
        return edges, observed_hours(city.table("demand")["demand"].to_numpy(), edges[:-1])
    quarters = city.busy_quarters()
    dropped = city.table("dropped").filter(pl.col("source").is_in(quarters["source"].unique().implode()))
    tally = pl.concat([quarters.select("time", "trips"), dropped.select("time", trips=pl.lit(-1, pl.Int64))])
    hour = ((tally["time"].to_numpy() - start) // HOUR).clip(0, len(edges) - 2)
    return edges, observed_hours(np.bincount(hour, tally["trips"].to_numpy(), len(edges) - 1).clip(0), edges[:-1])
