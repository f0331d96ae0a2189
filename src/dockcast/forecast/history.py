"""What a forecaster is given, and what it must do."""

from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np
import polars as pl

from dockcast.city.calendar import Calendar
from dockcast.city.panel import Panel
from dockcast.core.clock import HOUR, zoned


@dataclass
class History:
    """Counts before an origin, with the calendar and the weather on both sides of it.

    Hours are numbered from the panel's first.

    Attributes:
        panel: The counts, by direction, hour and station.
        conditions: A row for each hour, with `time` on the local clock, `holiday`, `weekend` and the weather.
        station_events: The `first` and `last` hour that each event at a `station` (a number) affects.
        calendar: The city's days off.
    """

    panel: Panel
    conditions: pl.DataFrame
    station_events: pl.DataFrame
    calendar: Calendar

    def hour_number(self, instant: int) -> int:
        """The number of the hour that holds an instant, given in microseconds since 1970."""
        return (instant - self.panel.start) // HOUR

    def times(self, hours: np.ndarray) -> pl.Series:
        """The starts of these hour numbers, in the city's zone."""
        return zoned(self.panel.start + hours.astype(np.int64) * HOUR, self.panel.timezone)

    def before(self, hour: int) -> "History":
        """The history with no count from this hour number on."""
        return replace(self, panel=self.panel.before(self.panel.start + hour * HOUR))

    def events_at(self, hours: np.ndarray) -> np.ndarray | None:
        """Hour by station: whether an event is on there. None if there is none anywhere."""
        if self.station_events.is_empty():
            return None
        marks = np.zeros((len(hours), self.panel.stations.height), bool)
        during = self.station_events.filter(pl.col("first") <= hours[-1], pl.col("last") >= hours[0])
        for first, last, station in during.rows():
            marks[(hours >= first) & (hours <= last), station] = True
        return marks if marks.any() else None


class Forecaster(Protocol):
    """A model that `backtest` can score. It is fitted once, and then asked again as the history grows."""

    def fit(self, history: History) -> None: ...

    def predict(self, history: History, hours: np.ndarray) -> np.ndarray:
        """Mean departures and arrivals at these hour numbers, of shape (2, hours, stations)."""
