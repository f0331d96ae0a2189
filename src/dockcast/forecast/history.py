"""What a forecaster is given, and what it must do."""

from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np
import polars as pl

from dockcast.city.calendar import city_events
from dockcast.city.panel import Panel, build_panel, data_period
from dockcast.city.snapshot import Snapshot
from dockcast.city.weather import weather_table
from dockcast.core.clock import DAY, HOUR, hour_grid
from dockcast.core.errors import DockcastError
from dockcast.demand.city import conditions_at

YEARS_REMEMBERED = 3
MIN_DAYS = 14
FEWEST_DAYS = 2


@dataclass
class History:
    """Counts before an origin, with the calendar and the weather on both sides of it.

    Hours are numbered from the panel's first. `conditions` has a row for each, and its `time` is the local clock's.
    """

    panel: Panel
    conditions: pl.DataFrame
    station_events: pl.DataFrame  # first hour, last hour, station number

    def hour_number(self, instant: int) -> int:
        return (instant - self.panel.start) // HOUR

    def times(self, hours: np.ndarray) -> pl.Series:
        return hour_grid(
            self.panel.start, self.panel.start + (int(hours.max()) + 1) * HOUR, self.panel.timezone
        ).gather(hours)

    def before(self, hour: int) -> "History":
        return replace(self, panel=self.panel.before(self.panel.start + hour * HOUR))

    def events_at(self, hours: np.ndarray) -> np.ndarray | None:
        """Hour by station: whether an event is on there. None if there is none anywhere."""
        rows = (
            self.station_events.filter(pl.col("first") <= hours[-1], pl.col("last") >= hours[0]).rows()
            if self.station_events.height
            else []
        )
        if not rows:
            return None
        marks = np.zeros((len(hours), self.panel.stations.height), bool)
        for first, last, station in rows:
            marks[(hours >= first) & (hours <= last), station] = True
        return marks

    def require_enough(self) -> None:
        panel = self.panel
        if (days := int(panel.observed.sum()) // 24 if np.nansum(panel.totals) > 50 else 0) < FEWEST_DAYS:
            raise DockcastError(
                f"Too little history: there are {days} complete days before the forecast starts, and {FEWEST_DAYS} "
                "are needed. "
                "Add earlier trips, or give a later --from."
            )


class Forecaster(Protocol):
    """A model that `backtest` can score. It is fitted once, and then asked again as the history grows."""

    def fit(self, history: History) -> None: ...

    def predict(self, history: History, hours: np.ndarray) -> np.ndarray:
        """Mean departures and arrivals at these hour numbers, of shape (2, hours, stations)."""


def city_history(city: Snapshot, origin: int, counts_until: int, until: int) -> History:
    """Counts from a few years before `origin` up to `counts_until`, and conditions to a few days past `until`."""
    latest = data_period(city)[1]
    panel = build_panel(city, (min(origin, latest) - YEARS_REMEMBERED * 365 * DAY, counts_until))
    hours = hour_grid(panel.start, until + 4 * DAY, city.timezone)
    numbers = city.stations.select("station").with_row_index("number")
    events = (
        city_events(city)
        .join(numbers, "station")
        .select(
            # People come the hour before an event, and leave the hour after.
            first=(pl.col("start") - panel.start) // HOUR - 1,
            last=(pl.col("end") - panel.start) // HOUR,
            station="number",
        )
    )
    return History(panel, conditions_at(city, hours, weather_table(city)), events)
