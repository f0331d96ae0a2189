"""What the city already knows of a date, which helps a person to see why it was unusual."""

from dataclasses import dataclass
from datetime import date, timedelta
from typing import Self

import polars as pl

from dockcast.city.calendar import city_events
from dockcast.city.holiday_names import holiday_names
from dockcast.city.snapshot import Snapshot
from dockcast.core.clock import midnight
from dockcast.core.errors import some

NEARBY = {0: "{}", 1: "The day after {}", -1: "The day before {}"}
NEARBY |= {days: f"{abs(days)} days {'after' if days > 0 else 'before'} {{}}" for days in (2, -2, 3, -3)}


@dataclass
class Occasions:
    """A city's holidays by date, and its events."""

    holidays: dict[date, str]
    events: pl.DataFrame
    timezone: str

    @classmethod
    def of(cls, city: Snapshot, first_year: int, last_year: int) -> Self:
        """Those of some years, and of the one on either side."""
        return cls(holiday_names(city, first_year - 1, last_year + 1), city_events(city), city.timezone)

    def holiday(self, day: date) -> str | None:
        """The holiday on this day, or the nearest within three days.

        >>> Occasions({date(2024, 11, 28): "Thanksgiving"}, pl.DataFrame(), "UTC").holiday(date(2024, 11, 29))
        'The day after Thanksgiving'
        """
        for days, words in NEARBY.items():
            if name := self.holidays.get(day - timedelta(days)):
                return words.format(name)
        return None

    def listed_events(self, day: date) -> str | None:
        """The names of the events that touch this day."""
        start, end = (midnight(day + timedelta(days), self.timezone) for days in (0, 1))
        names = self.events.filter(pl.col("start") < end, pl.col("end") > start)["event"].unique(maintain_order=True)
        return some(names, limit=3) or None
