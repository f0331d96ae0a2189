"""Telling which station a bare id meant, where the station tables of different years give it to different ones."""

import numpy as np
import polars as pl

from dockcast.core.geometry import to_metres

YEAR_IN_NAME = r".*(?:^|\D)((?:19|20)\d\d)"  # the last one: a member's own name comes after its archive's


def with_eras(places: pl.DataFrame, farthest: float) -> pl.DataFrame:
    """Add `era`: for a place known only by such an id, the station table nearest to it in time.

    A table is dated by the year in its file's name. An id is contested if tables put it over `farthest` metres apart.
    """
    listed = places.filter("listed", ~pl.col("misplaced")).drop_nulls(["id", "latitude", "longitude"])
    listed = listed.with_columns(year=pl.col("file").str.extract(YEAR_IN_NAME).cast(pl.Int32)).drop_nulls("year")
    if listed["year"].n_unique() < 2:
        return places.with_columns(era=pl.lit(None, pl.String))
    east, north = np.transpose(to_metres(listed["latitude"].to_numpy(), listed["longitude"].to_numpy()))[:2]
    spread = sum((pl.max(axis) - pl.min(axis)).over("id") ** 2 for axis in ("east", "north"))
    contested = listed.with_columns(east=east, north=north).filter(spread > farthest**2)
    bare = places.filter(~pl.col("listed"), pl.col("name").is_null(), pl.col("latitude").is_null())
    used = ((pl.col("first") + pl.col("last")) // 2).cast(pl.Datetime("us")).dt.year()
    eras = (
        bare.select("source", "place", "id", used=used)
        .join(contested.select("id", "year", era="source"), "id")
        .sort((pl.col("used") - pl.col("year")).abs(), "year", "era")
        .unique(["source", "place"], keep="first")
    )
    return places.join(eras.select("source", "place", "era"), ["source", "place"], how="left", maintain_order="left")
