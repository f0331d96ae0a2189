"""The list of unusual days."""

from dataclasses import dataclass, field

import polars as pl

from dockcast.core.notices import Notice
from dockcast.core.summary import MAX_ROWS, Block, Summary


@dataclass(repr=False)
class UnusualDays(Summary):
    """The days that their calendar and weather do not explain. Trips are those made.

    Attributes:
        table: The unusual days, in order: `date`, `trips`, `expected`, `surprise` (in standard deviations), `event`
            (the kind of the chief finding), `zones` and `reason`.
        calendar: Every day that was judged: `date`, `trips`, `expected`, `estimated` (from status), `weather` as
            observed (`rainy`, `cloudy`, `sunny`, `dry` if the cloud is not known, or null), `calendar_day_type`, the
            `day_type` that its rhythm showed, `unusual` and `reason`.
        events: The chief findings as an events table for `City.add`: `event`, `start`, `end` and `station`.
        simulated: Whether the city is.
        notices: What could not be judged, or was judged with less than it needs.
    """

    table: pl.DataFrame
    calendar: pl.DataFrame
    events: pl.DataFrame
    simulated: bool = False
    notices: list[Notice] = field(default_factory=list)

    def blocks(self) -> list[Block]:
        dates, found = self.calendar["date"], self.table.height
        days = f"{len(dates):,}{' simulated' * self.simulated} days from {dates[0]} to {dates[-1]}"
        if not found:
            return [f"None of {days} was unusual.", *map(str, self.notices)]
        shown = self.table.sort("surprise", descending=True, maintain_order=True).select(
            "date",
            pl.col("date").dt.strftime("%a").alias("day"),
            "trips",
            "expected",
            pl.col("surprise").round().cast(int),
            "reason",
        )
        headline = f"{found:,} of {days} {'was' if found == 1 else 'were'} unusual."
        order = f"The {MAX_ROWS} most surprising" if found > MAX_ROWS else "The most surprising first"
        return [f"{headline} {order}, in standard deviations:", shown.head(MAX_ROWS), *map(str, self.notices)]
