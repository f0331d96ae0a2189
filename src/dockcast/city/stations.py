"""The station table: one row for each station, from whichever file is trusted most."""

import polars as pl

from dockcast.read.counts import MAX_DOCKS

NO_STATION = "(no station)"
# Real stations have such names too, so these count only for a station that is unplaced or barely used.
PERHAPS_SERVICE = r"(?i)\b(depot|warehouse|workshop|repair|maintenance|mobile tech|tech office)\b"
MOVED_DEGREES = 0.001


def station_order(column: str = "station") -> list[pl.Expr]:
    """Numbers in numeric order, then text."""
    return [pl.col(column).cast(pl.Float64, strict=False).fill_null(float("inf")), pl.col(column)]


def station_table(places: pl.DataFrame) -> pl.DataFrame:
    """`places` is identified, and ordered with the most trusted row first."""
    placed = ~pl.col("misplaced") & pl.col("latitude").is_not_null() & pl.col("longitude").is_not_null()
    possible = pl.col("capacity").is_between(1, MAX_DOCKS)
    wrong_spot = pl.format("impossible position ({}, {})", "latitude", "longitude").filter("misplaced").first()
    wrong_size = pl.format("impossible capacity ({})", "capacity").filter(~possible).first()
    is_untitled = pl.col("name").is_null() & pl.col("matched_by").ne_missing("your table")  # a bare id has no say
    stations = places.group_by("station").agg(
        pl.col("name").drop_nulls().first(),
        pl.col("latitude", "longitude").filter(placed).first(),
        pl.col("capacity").filter(possible).first(),
        pl.col("service").any() & (pl.col("service") | is_untitled).all(),
        pl.sum("uses"),
        wrong_spot=wrong_spot,
        wrong_size=wrong_size,
    )
    name = pl.coalesce("name", "station")
    unplaced = pl.col("latitude").is_null() & pl.col("latitude").is_not_null().any()
    barely_used = pl.col("uses") * 10 < pl.col("uses").median()
    faults = [
        pl.when(pl.col("latitude").is_null()).then("wrong_spot"),
        pl.when(pl.col("capacity").is_null()).then("wrong_size"),
    ]
    return stations.select(
        "station",
        name.alias("name"),
        "latitude",
        "longitude",
        "capacity",
        service=pl.col("service") | (name.str.contains(PERHAPS_SERVICE) & (unplaced | barely_used)),
        flag=pl.concat_str(faults, separator="; ", ignore_nulls=True).replace("", None),
    ).sort(station_order())


def station_conflicts(places: pl.DataFrame) -> pl.DataFrame:
    """Where station tables disagree with the value that was taken."""
    listed = places.filter("listed")
    found = []
    for name, tolerance in (("latitude", MOVED_DEGREES), ("longitude", MOVED_DEGREES), ("capacity", 0)):
        rows = (
            listed.drop_nulls(name)
            .filter(~pl.col("misplaced"))
            .with_columns(taken=pl.col(name).first().over("station"))
        )
        found.append(
            rows.filter((pl.col(name) - pl.col("taken")).abs() > tolerance).select(
                "source", conflict=pl.format(f"station {{}} has {name} {{}}; {{}} was taken", "station", name, "taken")
            )
        )
    return pl.concat(found)
