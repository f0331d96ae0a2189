"""Making stations that share a name or a spot distinguishable on a page."""

import numpy as np
import polars as pl

METRES_A_DEGREE = 111_200
SAME_SPOT_DECIMALS = 4  # about ten metres
SPREAD_METRES = 12


def told_apart(stations: pl.DataFrame) -> pl.DataFrame:
    """Add each station's `label`, which is unique, and the `x` and `y` at which to draw it.

    Namesakes get their id after their name. Stations at one spot are drawn in a small ring around it.
    """
    name = pl.coalesce("name", "station")
    spot = pl.struct(pl.col("latitude", "longitude").round(SAME_SPOT_DECIMALS))
    sharing = pl.len().over(spot)
    angle = 2 * np.pi * pl.int_range(pl.len()).over(spot) / sharing
    radius = (sharing > 1) * (SPREAD_METRES / METRES_A_DEGREE)
    return stations.with_columns(
        label=pl.when(name.is_duplicated()).then(pl.format("{} ({})", name, "station")).otherwise(name),
        x=(pl.col("longitude") + radius * angle.cos() / pl.col("latitude").radians().cos()).round(6),
        y=(pl.col("latitude") + radius * angle.sin()).round(6),
    )
