"""A forecast from one origin, as tables and as arrays."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from dockcast.core.clock import HOUR
from dockcast.core.notices import Notice
from dockcast.core.progress import log
from dockcast.core.summary import Block, Summary
from dockcast.forecast.explanation import explanation
from dockcast.forecast.history import History
from dockcast.forecast.levels import USUAL_QUANTILES, Level, checked_quantiles
from dockcast.forecast.notices import forecast_notices, weather_note
from dockcast.forecast.present import Outlook, Present
from dockcast.forecast.trip_types import TypeShares


@dataclass(frozen=True)
class Rates:
    """Expected trips wanted, as arrays whose rows are the city's stations.

    Attributes:
        times: The start of each hour.
        stations: The city's, with their capacities as known at the start.
        pickups: By station and hour; 0 where a station is not open.
        returns: The same for returns.
        is_open: By station.
        notices: What to know of the forecast.
    """

    times: pl.Series
    stations: pl.DataFrame
    pickups: np.ndarray
    returns: np.ndarray
    is_open: np.ndarray
    notices: list[Notice]


@dataclass(repr=False)
class CityForecast(Summary):
    """One forecast, which can be tabled at any level, or explained.

    Attributes:
        present: What was known at the origin.
        hours: The numbers, in `history`, of the hours forecast.
        outlook: Means and variances by direction, hour and station.
        scenario_notices: What to know of a scenario, if there was one.
    """

    present: Present
    hours: np.ndarray
    outlook: Outlook
    scenario_notices: Sequence[Notice] = ()

    @property
    def history(self) -> History:
        """The counts before the origin, with the conditions around it."""
        return self.present.history

    @property
    def seed(self) -> int:
        return self.present.model.seed

    @property
    def weather(self) -> pl.Series:
        """For each hour: `observed`, `forecast`, `scenario`, or `normal` where the model went without."""
        return self.outlook.weather

    @property
    def data_age_hours(self) -> int:
        """From the end of the data to the start of the forecast."""
        return (self.present.known.origin - self.present.data_end) // HOUR

    @cached_property
    def is_open(self) -> np.ndarray:
        """Which of the history's stations are forecast."""
        return self.present.is_open()

    @cached_property
    def notices(self) -> list[Notice]:
        """Warnings, as data."""
        return [*forecast_notices(self.present, self.hours, self.weather, self.is_open), *self.scenario_notices]

    def log_notices(self) -> None:
        """Pass the warnings to the log, for callers that return a bare table."""
        for notice in self.notices:
            log.info(notice.message)

    @property
    def headline(self) -> str:
        """What is forecast, and from when."""
        start = self.history.times(self.hours)[0]
        return (
            f"Trips {self.outlook.trips} at {self.is_open[:-1].sum():,} stations, for {len(self.hours)} hours from "
            f"{start:%Y-%m-%d %H:%M}."
        )

    def blocks(self) -> list[Block]:
        notes = [weather_note(self.weather), *(str(n) for n in self.notices if not n.code.endswith("-weather"))]
        return [self.headline, overview(self.table("system"), self.history.panel.stations), "\n".join(notes)]

    def table(
        self, level: str = "station", quantiles: Sequence[float] = USUAL_QUANTILES, types: TypeShares | None = None
    ) -> pl.DataFrame:
        """A row for each station or zone, or the system, and each hour; with `types`, for each type too."""
        groups, included = Level.of(level, self.history.panel.stations, self.seed), self.is_open
        times, quantiles = self.history.times(self.hours), checked_quantiles(quantiles)
        mean = groups.total(self.outlook.mean, included)
        variance = groups.variance(self.outlook, included, groups.overdispersion(self.present, included))
        if types is None:
            table = groups.table(times, included, mean, variance, quantiles)
        else:
            tables = []
            for name, shares in types.shares(self.history, self.hours, self.outlook.mean).items():
                share = groups.total(self.outlook.mean * shares, included) / np.maximum(mean, 1e-12)
                # Each trip is of the type with this chance: binomial thinning.
                spread = share**2 * variance + share * (1 - share) * mean
                part = groups.table(times, included, share * mean, spread, quantiles)
                tables.append(part.insert_column(part.get_column_index("time") + 1, pl.lit(name).alias(types.column)))
            table = pl.concat(tables)
        return table.with_columns(
            self.weather.gather(np.arange(table.height) % len(self.hours)),
            data_age_hours=self.data_age_hours,
            trips=pl.lit(self.outlook.trips),
        )

    def rates(self) -> Rates:
        """The means as arrays."""
        pickups, returns = (np.ascontiguousarray((side * self.is_open).T[:-1], float) for side in self.outlook.mean)
        stations = self.history.panel.stations[:-1]
        return Rates(self.history.times(self.hours), stations, pickups, returns, self.is_open[:-1], self.notices)

    def explain(self, level: str = "system", station: str | None = None) -> pl.DataFrame:
        """The forecast split into `usual`, `calendar`, `weather`, `events` and `recent`, which add up to it.

        Args:
            level: `system`, `zone` or `station`.
            station: The id or name of one station to explain, whatever the level.

        Returns:
            A row for each place, direction and hour, in trips.
        """
        return explanation(self.present, self.hours, self.outlook, self.is_open, level, station)


def overview(forecast: pl.DataFrame, stations: pl.DataFrame) -> pl.DataFrame:
    """A forecast table in short: the system's hours, or each place's totals with the busiest first."""
    keys = [name for name in forecast.columns[: forecast.get_column_index("departures")] if name != "time"]
    if not keys:
        return forecast.drop("^.*_variance$", "data_age_hours", "trips")
    if "station" in keys:
        forecast, keys = forecast.join(stations.select("station", "name"), "station"), [keys[0], "name", *keys[1:]]
    busiest_hour = pl.col("time").sort_by("departures").last()
    return (
        forecast.group_by(keys)
        .agg(pl.sum("departures", "arrivals"), busiest_hour=busiest_hour)
        .sort("departures", *keys, descending=True)
    )
