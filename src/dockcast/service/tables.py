"""Turning stations' numbers and instants into what people read."""

import polars as pl

from dockcast.city.snapshot import Snapshot
from dockcast.core.clock import zoned


def for_people(rows: pl.DataFrame, city: Snapshot) -> pl.DataFrame:
    """With each station's id and name, and `time`, `start` and `end` on the city's clock."""
    times = [zoned(rows[name], city.timezone).alias(name) for name in ("time", "start", "end") if name in rows.columns]
    return city.stations.select("station", "name")[rows["station"]].hstack(rows.with_columns(times).drop("station"))
