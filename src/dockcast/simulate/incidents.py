"""Days out of the ordinary, planted in a simulated city so that the truth about them is known."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from typing import Protocol

import numpy as np
import polars as pl


@dataclass
class Schedule:
    """What incidents can change. Each array has a value for every hour of the world.

    Attributes:
        hours: On the city's clock.
        day_off: Whether people keep a day off.
        factor: Multiplies the trips wanted.
        closed: For some of those hours, the ids of the stations that are shut.
    """

    hours: pl.Series
    day_off: np.ndarray
    factor: np.ndarray
    closed: list[tuple[np.ndarray, Sequence[str]]]

    def during(self, first_day: date, days: int = 1, hours: tuple[int, int] = (0, 24)) -> np.ndarray:
        """By hour, whether it is in this part of these days."""
        since = (self.hours.dt.date() - first_day).dt.total_days()
        return (since.is_between(0, days, "left") & self.hours.dt.hour().is_between(*hours, "left")).to_numpy()


class Incident(Protocol):
    """Something to give to `World(incidents=...)`."""

    def apply(self, schedule: Schedule) -> None:
        """Change the hours concerned."""


@dataclass(frozen=True)
class Strike:
    """Demand changes everywhere: up when public transport strikes, and down when the operator's staff do.

    Attributes:
        day: The first.
        factor: Multiplies the trips wanted.
        days: How many.
        hours: From and to which hour of each.
    """

    day: date
    factor: float = 1.6
    days: int = 1
    hours: tuple[int, int] = (0, 24)

    def apply(self, schedule: Schedule) -> None:
        schedule.factor[schedule.during(self.day, self.days, self.hours)] *= self.factor


@dataclass(frozen=True)
class Closure:
    """A district is shut. Trips that would have started or ended there are not made.

    Attributes:
        day: The first.
        stations: Their ids.
        days: How many.
    """

    day: date
    stations: Sequence[str]
    days: int = 1

    def apply(self, schedule: Schedule) -> None:
        schedule.closed.append((schedule.during(self.day, self.days), self.stations))


@dataclass(frozen=True)
class UnlistedHoliday:
    """People keep a day off that the country's calendar does not have."""

    day: date

    def apply(self, schedule: Schedule) -> None:
        schedule.day_off |= schedule.during(self.day)
