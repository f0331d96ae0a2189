"""What is known of the city at one poll. A view never changes, so any number of requests can read it."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import polars as pl

from dockcast.core.notices import Notice
from dockcast.live.trail import Trail

HEADLINE_MINUTES = 60
NO_OUTLOOK = pl.DataFrame(
    schema={
        "station": pl.String,
        "minutes": pl.Int64,
        "bikes": pl.Float64,
        "bikes_p10": pl.Int64,
        "bikes_p90": pl.Int64,
    }
    | {"p_empty": pl.Float64, "p_full": pl.Float64}
)


@dataclass(frozen=True)
class View:
    """Times are UTC microseconds.

    Attributes:
        stock: A row for each station: its place and `label`, its status, and its `state`.
        outlook: Each station's stock if no van comes, by `minutes` ahead.
        risks: `station`, `fails_as` and `fails_at`, soonest first. None while there is no forecast.
        is_frozen: Whether the feed, though freshly dated, has stopped telling anything new.
        outages: `station`, `state`, `minutes` and `minutes_to_penalty`, nearest a penalty first.
        service: Today so far, as `schema.Service` has it.
    """

    timezone: str
    as_of: int
    stock: pl.DataFrame
    trail: Trail
    outlook: pl.DataFrame = field(default_factory=NO_OUTLOOK.clone)
    risks: pl.DataFrame | None = None
    is_frozen: bool = False
    rule: str | None = None
    outages: pl.DataFrame | None = None
    service: dict[str, Any] | None = None
    notices: tuple[Notice, ...] = ()

    def ahead(self, minutes: int) -> pl.DataFrame:
        """`stock`, with the chances of empty and of full some minutes ahead."""
        chances = self.outlook.filter(minutes=minutes).select("station", pl.col("p_empty", "p_full").round(4))
        return self.stock.join(chances, "station", how="left", maintain_order="left")

    @cached_property
    def stations(self) -> dict[str, dict[str, Any]]:
        """By id, as `schema.Station` has them."""
        columns = ["latitude", "longitude", "capacity", "bikes", "docks", "is_renting", "is_returning", "state"]
        table = self.ahead(HEADLINE_MINUTES).select(
            "station", pl.col("label").alias("name"), *columns, "p_empty", "p_full"
        )
        return {row["station"]: row for row in table.iter_rows(named=True)}
