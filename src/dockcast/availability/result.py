"""A forecast of availability from one origin, as tables."""

from dataclasses import dataclass
from datetime import datetime

import numpy as np
import polars as pl

from dockcast.availability.chances import StockChances
from dockcast.core.notices import Notice
from dockcast.core.summary import Block, Summary

LIKELY = 0.5  # the chance from which a failure counts as likely
QUANTILES = {"bikes_p10": 0.1, "bikes_p50": 0.5, "bikes_p90": 0.9}
MOST_AT_RISK = 15
VANS = {"usual": "with vans as usual", "none": "if no van comes"}


@dataclass(repr=False)
class Availability(Summary):
    """What each station will hold, and how likely it is to fail.

    Attributes:
        origin: The time from which it looks ahead, on the city's clock.
        vans: `usual`, or `none` for what happens if no van comes.
        table: For each station and horizon: `station`, `name`, `origin`, `minutes`, the mean `bikes` and its quantiles,
            `p_empty`, `p_full`, and the chances that no station within a walk has a bike or a dock.
        stations: Those forecast, the most urgent first: `station`, `name`, `bikes` and `docks` now; `fails_at`,
            `fails_in` (minutes) and `failure` (`empty` or `full`), which are null unless one becomes likely within the
            longest horizon; and `risk`, the greatest chance of either at any time until then.
        chances: The distribution behind each row of `table`.
        notices: What to know of the status, of stations left out, and of how much history there is.
    """

    origin: datetime
    vans: str
    table: pl.DataFrame
    stations: pl.DataFrame
    chances: StockChances
    notices: list[Notice]

    @property
    def distribution(self) -> pl.DataFrame:
        """`station`, `origin`, `minutes`, and the `chance` of each number of `bikes`."""
        rows = self.table.select("station", "origin", "minutes")[
            np.repeat(np.arange(self.table.height), self.chances.sizes + 1)
        ]
        return rows.with_columns(bikes=self.chances.levels, chance=self.chances.chances.astype(float))

    def blocks(self) -> list[Block]:
        is_working = (pl.col("bikes") > 0) & (pl.col("docks") > 0)
        working = self.stations.filter(is_working)
        empty, full = ((self.stations[column] == 0).sum() for column in ("bikes", "docks"))
        expected = self.table.group_by("minutes", maintain_order=True).agg(
            pl.sum("p_empty").round().cast(int).alias("stations empty"),
            pl.sum("p_full").round().cast(int).alias("stations full"),
        )
        blocks: list[Block] = [
            f"{self.stations.height:,} stations from {self.origin:%Y-%m-%d %H:%M}, {VANS[self.vans]}. "
            f"Now {empty:,} are empty and {full:,} full. Expected:",
            expected,
        ]
        for heading, stations in (
            ("Most at risk, of those that still have a bike and a dock:", working),
            ("Empty or full now, and likeliest to stay so:", self.stations.filter(~is_working)),
        ):
            if stations.height:
                blocks += [heading, self._risks(stations)]
        return [*blocks, *map(str, self.notices)]

    def _risks(self, stations: pl.DataFrame) -> pl.DataFrame:
        """The first stations, with their chance at each horizon of the failure that they are more prone to."""
        is_empty = (pl.max("p_empty") >= pl.max("p_full")).over("station")
        risks = self.table.select(
            "station",
            risk=pl.when(is_empty).then(pl.lit("empty")).otherwise(pl.lit("full")),
            horizon=pl.format("{} min", "minutes"),
            chance=pl.format("{}%", (100 * pl.when(is_empty).then("p_empty").otherwise("p_full")).round().cast(int)),
        ).pivot("horizon", index=["station", "risk"], values="chance")
        shown = stations.head(MOST_AT_RISK).select(
            "station", pl.coalesce("name", "station"), "bikes", "docks", pl.col("fails_at").dt.strftime("%H:%M")
        )
        shown = shown.join(risks, "station", maintain_order="left").rename({"fails_at": "likely from"})
        return shown.select("name", "bikes", "docks", "risk", pl.exclude("station", "name", "bikes", "docks", "risk"))


def stock_columns(chances: StockChances) -> dict[str, np.ndarray]:
    """The mean, the quantiles and the chances of failing, all from one distribution."""
    return {
        "bikes": chances.moments[0].astype(float),
        **{name: chances.quantile(share) for name, share in QUANTILES.items()},
        "p_empty": chances.empty.astype(float),
        "p_full": chances.full.astype(float),
    }


def first_failures(
    stations: pl.DataFrame, origin: datetime, minutes: np.ndarray, chances: StockChances
) -> pl.DataFrame:
    """`Availability.stations`, given their stock now, and a row of chances for each of them at each of `minutes`."""
    empty, full = (side.reshape(stations.height, len(minutes)) for side in (chances.empty, chances.full))
    risk = np.maximum(empty, full)
    first, rows = (risk >= LIKELY).argmax(axis=1), np.arange(stations.height)
    when_likely = pl.when(pl.col("risk") >= LIKELY)
    table = stations.with_columns(risk=risk.max(axis=1).astype(float), mean_risk=risk @ np.diff(minutes, prepend=0))
    table = table.with_columns(
        fails_in=when_likely.then(pl.Series(minutes[first])),
        failure=when_likely.then(pl.Series(np.where(empty[rows, first] >= full[rows, first], "empty", "full"))),
    )
    table = table.sort("fails_in", "mean_risk", descending=[False, True], nulls_last=True, maintain_order=True)
    fails_at = pl.lit(origin) + pl.duration(minutes="fails_in")
    return table.select(*stations.columns, fails_at.alias("fails_at"), "fails_in", "failure", "risk")
