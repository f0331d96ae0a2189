"""Stations' capacities as they were known at an earlier time."""

from collections.abc import Sequence

import polars as pl

from dockcast.city.catalog import Source
from dockcast.read.status.rows import MAX_DOCKS


def with_capacities_at(
    stations: pl.DataFrame, places: pl.DataFrame, seen: pl.DataFrame, sources: Sequence[Source], instant: int
) -> pl.DataFrame:
    """The station table, with each capacity from the best evidence that there was at `instant`.

    Args:
        stations: The city's stations.
        places: The city's places.
        seen: What `StatusHistory.capacities` gives for the instant.
        sources: The station lists and status logs, the most trusted first.
        instant: Microseconds since 1970.
    """
    lists = [source for source in sources if source.kind == "stations"]
    later = sorted((source for source in lists if source.known_from > instant), key=lambda source: source.known_from)
    known = [source for source in sources if source.lists_stations and source not in later]
    order = [*(source.id for source in known), "stated by status", "shown by status", *(source.id for source in later)]
    ranks = {source: rank for rank, source in enumerate(order)}

    numbers = stations.select("station", number=pl.int_range(pl.len(), dtype=pl.Int32))
    listed = places.filter(pl.col("source").is_in([source.id for source in lists]))
    evidence = pl.concat(
        [
            listed.join(numbers, "station", maintain_order="left").select("source", "number", "capacity"),
            seen.select("source", number="station", capacity="stated"),
            seen.select(source=pl.lit("shown by status"), number="station", capacity="size"),
        ]
    )
    best = (
        evidence.filter(pl.col("capacity").is_between(1, MAX_DOCKS))
        .sort(pl.col("source").replace_strict(ranks, default=ranks["stated by status"]), maintain_order=True)
        .unique("number", keep="first")
    )
    then = numbers.join(best, "number", how="left", maintain_order="left")["capacity"]
    return stations.with_columns(capacity=then.fill_null(stations["capacity"]))
