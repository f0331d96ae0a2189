"""Finding the trips that more than one file holds."""

from itertools import combinations_with_replacement

import polars as pl

from dockcast.city.catalog import Source
from dockcast.core.clock import MINUTE, SECOND


def richest_first(sources: list[Source]) -> list[Source]:
    """Of two copies of a trip, the one that says more is kept."""
    return sorted(sources, key=lambda source: (_detail(source), source.precedence), reverse=True)


def _detail(source: Source) -> tuple[bool, bool, bool]:
    return source.has_trip_ids, source.has_bikes, source.has_seconds


def repeated_trips(trips: pl.DataFrame, sources: list[Source], nowhere: int = -1) -> pl.DataFrame:
    """The rows of `trips` that an earlier one of `sources` also holds, and whether each `differs` from that copy.

    `rank` is a row's position in `sources`, and `nowhere` is the station of a ride that has none.
    """
    minute = pl.col("start") // MINUTE
    trips = trips.sort("rank", "row").with_columns(
        pl.col("trip_id", "bike_id").str.strip_chars_start("0").str.to_lowercase(), minute=minute
    )
    by_id = pl.col("trip_id").is_not_null() & (pl.col("rank") > pl.min("rank").over("trip_id", "minute"))
    same_trip = ("trip_id", "minute")
    trips = trips.with_columns(repeat=by_id, differs=False)
    if trips["repeat"].any():  # what only one copy gives, or gives more finely, is no disagreement
        facts = [pl.when(pl.col(name) != nowhere).then(name) for name in ("start_station", "end_station")]
        differs = [fact != fact.first().over(same_trip) for fact in facts]
        differs.append((pl.col("end") - pl.first("end").over(same_trip)).abs() >= MINUTE)
        trips = trips.with_columns(differs=(pl.col("repeat") & pl.any_horizontal(differs)).fill_null(False))
    repeats = [trips.filter("repeat")]
    contested = pl.col("rank").n_unique().over("minute", "start_station", "end_station") > 1
    trips = trips.filter(~pl.col("repeat")).filter(contested)

    details = sorted({_detail(sources[rank]) for rank in trips["rank"].unique()}, reverse=True)
    trips = trips.with_columns(
        detail=pl.col("rank").replace_strict(
            {n: details.index(_detail(s)) for n, s in enumerate(sources) if _detail(s) in details},
            default=None,
            return_dtype=pl.Int32,
        )
    )
    # Files of one sort first, so that each sort holds a trip once before sorts are compared on what they share.
    for one, other in sorted(
        combinations_with_replacement(range(len(details)), 2), key=lambda pair: pair[0] != pair[1]
    ):
        ids, bikes, seconds = (a and b for a, b in zip(details[one], details[other], strict=True))
        step = SECOND if seconds else MINUTE
        key = [pl.col("start") // step, pl.col("end") // step, pl.col("start_station"), pl.col("end_station")]
        key += [pl.col("bike_id")] if bikes else []
        if ids:  # different ids are different trips, unless one bike would have made both
            told_apart = pl.col("bike_id").is_null() | (pl.col("end") <= pl.col("start")) if bikes else pl.lit(True)
            key.append(pl.when(told_apart).then("trip_id").alias("told_apart"))
        compared = trips.filter(pl.col("detail").is_in([one, other])).with_columns(key=pl.struct(key))
        # The second of two friends matches only a second in the other file.
        compared = compared.with_columns(
            friend=pl.int_range(pl.len()).over("key", "rank" if one == other else "detail")
        )
        found = compared.filter(~pl.struct("key", "friend").is_first_distinct())
        repeats.append(found)
        trips = trips.join(found, ["rank", "row"], how="anti", maintain_order="left")
    return pl.concat([found.select("rank", "row", "line", "start", "differs") for found in repeats])
