"""The calendar, weather and events around an origin: all that a forecast knows of the hours ahead."""

from dataclasses import dataclass, field
from typing import Self

import numpy as np
import polars as pl

from dockcast.city.calendar import Calendar, city_calendar, city_events
from dockcast.city.panel import Panel
from dockcast.city.snapshot import Snapshot
from dockcast.core.clock import HOUR, hour_grid
from dockcast.demand.city import conditions_at
from dockcast.forecast.history import History


@dataclass(frozen=True)
class Covariates:
    """Many origins may share them, and so the system's expected trips that follow from them.

    Attributes:
        start: The instant of the first row.
        conditions: A row for each hour, as in `History`.
        events: As `city_events` gives them.
        calendar: The city's days off.
        withholds_weather: Whether the city has weather forecasts that were issued too late to be in them.
        expected: The system model's memo: by weather columns, the first row that holds and the trips from row 0.
    """

    start: int
    conditions: pl.DataFrame
    events: pl.DataFrame
    calendar: Calendar
    withholds_weather: bool = False
    expected: dict[tuple[str, ...], tuple[int, np.ndarray]] = field(default_factory=dict, init=False, repr=False)

    @classmethod
    def of(cls, city: Snapshot, period: tuple[int, int], weather: pl.DataFrame, withholds: bool = False) -> Self:
        """A city's, for the hours of `period`, with this table of weather."""
        hours = hour_grid(*period, city.timezone)
        calendar = city_calendar(city, hours[0].year, hours[-1].year)
        return cls(period[0], conditions_at(city, hours, weather), city_events(city), calendar, withholds)

    @property
    def end(self) -> int:
        return self.start + self.conditions.height * HOUR

    def rows(self, since_1970: np.ndarray) -> np.ndarray:
        """The rows of hours that are numbered from 1970."""
        return since_1970 - self.start // HOUR

    def history(self, panel: Panel) -> History:
        """With the counts of a panel that starts no earlier."""
        numbers = panel.stations.select("station").with_row_index("number")
        events = self.events.join(numbers, "station").select(
            # People come the hour before an event, and leave the hour after.
            first=(pl.col("start") - panel.start) // HOUR - 1,
            last=(pl.col("end") - panel.start) // HOUR,
            station="number",
        )
        return History(panel, self.conditions[(panel.start - self.start) // HOUR :], events, self.calendar)
