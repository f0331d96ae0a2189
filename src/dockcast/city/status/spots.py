"""Spots: the stations as a log describes them. Rows name a spot, so stations can be matched anew without them."""

import numpy as np
import polars as pl

from dockcast.city.status.parts import WEEK, conform
from dockcast.read.places import PLACES
from dockcast.read.status.rows import MAX_DOCKS

MEASURED = ("place", "first", "last", "uses", "capacity")
DESCRIPTION = ["source", *(name for name in PLACES if name not in MEASURED)]
SURVEY_LAG = WEEK
POSITION_DECIMALS = 4  # about 10 m: a position that jitters by less is the same spot
# `place` is the spot's number, and `station` its station's. `size` is the station's capacity where only its bikes and
# docks show it, with 0 if they do not. Routine polls may be later than `last` by up to `SURVEY_LAG`.
SPOTS = PLACES | pl.Schema({"source": pl.String, "station": pl.Int32, "size": pl.Int32})


def find_spots(spots: pl.DataFrame, places: list[tuple[str, pl.DataFrame]]) -> tuple[pl.DataFrame, list[np.ndarray]]:
    """Give the places of files, each with its log's id, their spots.

    Returns:
        The spots with any new ones; and for each file, the spot of each of its places, with -1 for no place.
    """
    seen = pl.concat(
        conform(frame, PLACES).with_columns(source=pl.lit(log), file=pl.lit(number, pl.Int32))
        for number, (log, frame) in enumerate(places)
    )
    known = spots.select(key=_key(), spot="place")
    seen = seen.with_columns(key=_key()).join(known, "key", how="left", maintain_order="left")
    if seen["spot"].has_nulls():
        is_new, next_number = pl.col("spot").is_null(), spots["place"].to_numpy().max(initial=-1) + 1
        new = seen.filter(is_new).unique("key", keep="first").sort(DESCRIPTION)
        new = new.with_columns(place=pl.int_range(pl.len(), dtype=pl.Int32) + next_number, uses=0)
        spots = pl.concat([spots, conform(new, SPOTS)])
        seen = seen.update(new.select("key", spot="place"), on="key")
    lookups = [np.full(frame["place"].to_numpy().max(initial=0) + 2, -1, np.int32) for _, frame in places]
    for (number,), own in seen.select("file", "place", "spot").partition_by("file", as_dict=True).items():
        lookups[number][own["place"].to_numpy()] = own["spot"].to_numpy()
    return spots, lookups


def _key() -> pl.Expr:
    parts = (
        pl.col(name).round(POSITION_DECIMALS) if PLACES.get(name) == pl.Float64 else pl.col(name)
        for name in DESCRIPTION
    )
    return pl.concat_str((part.cast(pl.String).fill_null("") for part in parts), separator="\0")


def by_spot(spots: pl.DataFrame, values: pl.Series) -> pl.Series:
    """Values in the order of `spots`, rearranged so that a spot's number is its position."""
    numbers = spots["place"].to_numpy()
    position = np.zeros(numbers.max(initial=-1) + 1, np.uint32)
    position[numbers] = np.arange(len(numbers))
    return values.gather(position)


def capacities(sightings: pl.DataFrame) -> pl.DataFrame:
    """For each `spot`, the capacity last `stated`, and its `size`: the most bikes and docks that it had at once.

    Both come from the last two weeks in which it was seen, as a station can shrink.
    """
    recent = sightings.drop_nulls("bikes").filter(pl.col("week") >= pl.max("week").over("spot") - 1)
    return (
        recent.sort("time")
        .group_by("spot")
        .agg(
            pl.last("time"),
            pl.col("stated").last(ignore_nulls=True).cast(pl.Int32),
            pl.col("size").filter(pl.col("size").is_between(1, MAX_DOCKS)).max(),
        )
    )
