"""A city's days, each with what was expected of it at its midnight."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, timedelta
from functools import cached_property

import numpy as np
import polars as pl

from dockcast.availability.habits import SLOT, SLOTS_A_DAY, SLOTS_AN_HOUR, Habits, Usual
from dockcast.availability.horizons import LONGEST
from dockcast.availability.neighbours import Neighbours
from dockcast.availability.settings import AvailabilitySettings
from dockcast.availability.track import STEP, Track
from dockcast.availability.wanted import HOURS_AFTER, HOURS_BEFORE
from dockcast.city.calendar import Calendar, city_calendar
from dockcast.city.snapshot import Snapshot
from dockcast.core.clock import DAY, HOUR, MINUTE, midnight, zoned

CELLS_AT_ONCE = 2_000_000  # of a track, which bounds the memory
FEWEST_DAYS_AT_ONCE = 7  # so that reading the days on either side adds little


@dataclass(frozen=True)
class Pattern:
    """What is expected at each station in the half hours around a midnight. Arrays are by half hour and station.

    Attributes:
        start: When the first begins, a day before the midnight.
        slots: Each one's place among the habits'.
        habits: As they stood at the midnight.
        wanted: The forecaster's rates, by direction and hour, if there is a forecaster.
        neighbours: Among the stations that were known by then.
        settings: The model's.
    """

    start: int
    slots: np.ndarray
    habits: Habits
    wanted: np.ndarray | None
    neighbours: Neighbours
    settings: AvailabilitySettings

    def position(self, times: np.ndarray) -> np.ndarray:
        """Instants as half hours from the start, with their fractions."""
        return (times - self.start) / SLOT

    def index(self, position: np.ndarray) -> np.ndarray:
        """The half hour that holds each position, or else the nearest."""
        return position.astype(np.int64).clip(0, len(self.slots) - 1)

    @cached_property
    def usual(self) -> Usual:
        return Usual.of(self.habits.lasting, self.slots, self.settings.habits, self.settings.habits.other_kind)

    @cached_property
    def lately(self) -> Usual:
        return Usual.of(self.habits.recent, self.slots, self.settings.habits, self.settings.habits.recent_other_kind)

    @cached_property
    def rates(self) -> np.ndarray:
        """Pickups and returns an hour: the forecaster's blended with the habits'. Without it, the habits' alone."""
        usual = np.array([self.usual.pickups, self.usual.returns])
        if self.wanted is None:
            return usual
        settings, seen = self.settings.rates, self.habits.days_seen
        is_forecast = self.wanted[:, HOURS_BEFORE:].any(axis=1, keepdims=True)
        weight = np.where(is_forecast, settings.habit_weight * seen / (seen + settings.habit_days), np.float32(1))
        return weight * usual + (1 - weight) * np.repeat(self.wanted, SLOTS_AN_HOUR, axis=1)


@dataclass(frozen=True)
class Day:
    """A date, with the status from a day before it to the longest horizon after it, and the habits before it."""

    date: date
    period: tuple[int, int]
    track: Track
    habits: Habits


class CityDays:
    """Reads one snapshot's days in order, learning the habits on the way."""

    def __init__(self, city: Snapshot, settings: AvailabilitySettings) -> None:
        self.city, self.settings = city, settings
        self._calendars: dict[int, Calendar] = {}
        self._neighbours: dict[bytes, Neighbours] = {}

    def read(self, habits: Habits, first: date, last: date, until: int) -> Iterator[list[Day]]:
        """The dates from `first` to `last`, a few at a time, from no status after `until`. `habits` precede them."""
        city, count = self.city, (last - first).days + 1
        at_once = max(CELLS_AT_ONCE // (city.stations.height * DAY // STEP), FEWEST_DAYS_AT_ONCE)
        for start in range(0, count, at_once):
            dates = [first + timedelta(number) for number in range(start, min(start + at_once, count) + 1)]
            edges = [midnight(day, city.timezone) for day in dates]
            track, days = Track.read(city, edges[0] - DAY, min(edges[-1] + LONGEST * MINUTE, until)), []
            for day, begin, end in zip(dates, edges, edges[1:], strict=False):
                days.append(Day(day, (begin, end), track.between(begin - DAY, end + LONGEST * MINUTE), habits))
                own = track.between(begin, end)
                habits = habits.after(own.states, self.slots(own.times, day.year))
            yield days

    def pattern(self, day: date, habits: Habits, wanted: np.ndarray | None) -> Pattern:
        """The pattern around a date's first midnight."""
        start = midnight(day, self.city.timezone) - HOURS_BEFORE * HOUR
        times = start + SLOT * np.arange((HOURS_BEFORE + HOURS_AFTER) * SLOTS_AN_HOUR)
        known = habits.days_seen > 0
        if (key := known.tobytes()) not in self._neighbours:
            self._neighbours[key] = Neighbours.of(self.city.stations, known, self.settings.neighbours)
        return Pattern(start, self.slots(times, day.year), habits, wanted, self._neighbours[key], self.settings)

    def slots(self, times: np.ndarray, year: int) -> np.ndarray:
        """The habits' slot for each instant in or next to a year, by the city's clock and calendar."""
        if year not in self._calendars:
            self._calendars[year] = city_calendar(self.city, year, year)
        time = pl.col("time")
        minute = time.dt.hour().cast(pl.Int64) * 60 + time.dt.minute()
        slot = SLOTS_A_DAY * self._calendars[year].is_day_off(time.dt.date()) + minute // (SLOT // MINUTE)
        return zoned(times, self.city.timezone).to_frame().select(slot).to_series().to_numpy(writable=True)
