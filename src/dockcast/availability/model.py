"""A model of availability that is fitted once, and then asked after each poll."""

from collections.abc import Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, field, replace
from datetime import date
from typing import Any, Self

import numpy as np
import polars as pl

from dockcast.availability.chances import StockChances
from dockcast.availability.correction import Correction
from dockcast.availability.days import CityDays
from dockcast.availability.features import Forecasts
from dockcast.availability.fitting import learn
from dockcast.availability.habits import Habits
from dockcast.availability.horizons import USUAL_MINUTES, checked_minutes, watched_minutes
from dockcast.availability.neighbours import all_fail_nearby
from dockcast.availability.notices import history_notices
from dockcast.availability.recent import Cases
from dockcast.availability.result import VANS, Availability, first_failures, stock_columns
from dockcast.availability.settings import AvailabilitySettings
from dockcast.availability.situation import Situation
from dockcast.availability.wanted import Wanted, quick_forecaster
from dockcast.city.snapshot import Snapshot
from dockcast.core.clock import MINUTE, midnight, moment_at, parse_moment
from dockcast.core.errors import DockcastError, require_between, require_choice
from dockcast.forecast import FittedForecaster, Moment

USUAL_WALK, LONGEST_WALK = 400.0, 2_000.0  # metres. The first takes five minutes


@dataclass(frozen=True)
class AvailabilityModel:
    """A queue for each station's stock, corrected by what its past forecasts got wrong.

    A forecast uses the city's status up to its start, and nothing later. Starts may come in any order.

    Attributes:
        days: The reader of its city.
        until: The instant up to which it was fitted.
        habits: As they stood at the last midnight before that.
        wanted: The forecaster's rates, or None if the city had too little history for a forecaster.
        corrections: For vans as `usual` or for `none`. None where there was too little status to learn one.

    Example:
        >>> city = City("mycity")  # doctest: +SKIP
        >>> model = AvailabilityModel.fit(city.snapshot())  # doctest: +SKIP
        >>> model.on(city.snapshot()).predict(minutes=[60]).table  # doctest: +SKIP
    """

    days: CityDays
    until: int
    habits: Habits
    wanted: Wanted | None
    corrections: dict[str, Correction | None]
    _later_habits: dict[date, Habits] = field(default_factory=dict, repr=False)

    @classmethod
    def fit(
        cls,
        city: Snapshot,
        until: Moment | None = None,
        *,
        forecaster: FittedForecaster | None = None,
        vans: Sequence[str] = tuple(VANS),
        observed_weather: bool = True,
        settings: AvailabilitySettings | None = None,
        seed: int = 0,
        executor: Executor | None = None,
    ) -> Self:
        """Learn from a city's history, however short.

        Args:
            city: The city.
            until: Learn nothing from this time on. By default, the latest status.
            forecaster: A fitted one, for the rates. By default, one is fitted if the city has history enough.
            vans: Which of `usual` and `none` will be asked for.
            observed_weather: Whether observed weather may stand in where the city has no earlier forecast.
            settings: Others than the usual ones.
            seed: The seed of whatever is random.
            executor: Where the days' examples are drawn. By default, on this machine's cores.

        Returns:
            A model that forecasts from `until` or any later time.
        """
        settings, heard = settings or AvailabilitySettings(), city.status_period()
        for choice in vans:
            require_choice(choice, VANS, "`vans=`")
        end = Situation.of(city, None, None).origin if until is None else parse_moment(until, city.timezone)
        if forecaster and heard and end < min(heard[1], forecaster.model.learnt_until):
            learnt = moment_at(forecaster.model.learnt_until, city.timezone)
            raise DockcastError(
                f"The forecaster has learnt up to {learnt:%Y-%m-%d %H:%M}, so it has seen what follows {until}. "
                "Give a later `start=`, or a forecaster that was fitted up to that time."
            )
        forecaster = forecaster.on(city) if forecaster else quick_forecaster(city, end, seed)
        wanted = Wanted(city, forecaster, settings.training.days + 2, observed_weather) if forecaster else None
        if wanted and not wanted.is_usable(end):
            wanted = None
        days = CityDays(city, settings)
        habits, corrections = learn(days, wanted, end, vans, seed, executor)
        if wanted:  # now, so that the first forecast is as quick as the rest
            wanted.around(midnight(moment_at(end, city.timezone).date(), city.timezone), end)
        return cls(days, end, habits, wanted, corrections)

    @property
    def city(self) -> Snapshot:
        return self.days.city

    def on(self, city: Snapshot) -> Self:
        """The same model, reading a later snapshot of its city, which may have new stations."""
        model = replace(self, days=CityDays(city, self.days.settings), wanted=self.wanted and self.wanted.on(city))
        if city.labels.equals(self.city.labels):
            return model
        numbers = self.city.stations.select("station").with_row_index("number")
        before = city.stations.join(numbers, "station", "left", maintain_order="left")["number"]
        habits = self.habits.for_stations(before.cast(pl.Int64).fill_null(-1).to_numpy())
        return replace(model, habits=habits, _later_habits={})

    def predict(
        self,
        start: Moment | None = None,
        *,
        minutes: Sequence[int] = USUAL_MINUTES,
        status: Any = None,
        vans: str = "usual",
        walk_metres: float = USUAL_WALK,
    ) -> Availability:
        """Each station's distribution of stock. `City.availability` describes the arguments and the result."""
        asked = check_request(minutes, vans, walk_metres)
        return self.forecast(Situation.of(self.city, start, status), asked, vans, walk_metres)

    def forecast(self, situation: Situation, minutes: np.ndarray, vans: str, walk_metres: float) -> Availability:
        """`predict`, for a situation that has been read and for options that have been checked."""
        timezone = self.city.timezone
        origin, day = (
            moment_at(situation.origin, timezone),
            moment_at(situation.origin - situation.lead, timezone).date(),
        )
        if situation.origin < self.until:
            raise DockcastError(
                f"The model has learnt up to {moment_at(self.until, timezone):%Y-%m-%d %H:%M:%S}, so a forecast from "
                f"{origin:%Y-%m-%d %H:%M:%S} would see its own future. Give a later `start=`, or fit up to that time."
            )
        require_choice(vans, self.corrections, "`vans=` for this model")
        rates, notices = self.wanted.around(midnight(day, timezone), situation.origin) if self.wanted else (None, [])
        pattern, track = self.days.pattern(day, self.habits_on(day), rates), situation.track(self.city)

        stations, watched = situation.stations(), watched_minutes(minutes)
        numbers = stations["number"].to_numpy().astype(np.int64)
        ahead = np.tile(watched + situation.lead / MINUTE, (len(numbers), 1))
        cases = Cases(np.array([len(track.times) - 1]), np.zeros_like(numbers), numbers, ahead)
        chances = corrected(Forecasts(track, pattern, cases), self.corrections[vans])

        shown = chances.take(np.flatnonzero(np.tile(np.isin(watched, minutes), len(numbers))))
        rows = stations.select("station", "name")[np.repeat(np.arange(len(numbers)), len(minutes))]
        table = rows.with_columns(origin=origin, minutes=np.tile(minutes, len(numbers)), **stock_columns(shown))
        for column, failure in (("p_no_bike_nearby", "p_empty"), ("p_no_dock_nearby", "p_full")):
            alone = table[failure].to_numpy().reshape(-1, len(minutes))
            together = all_fail_nearby(stations, alone, walk_metres, self.days.settings.neighbours.dependence)
            table = table.with_columns(pl.Series(column, together.ravel(), nan_to_null=True))
        failures = first_failures(stations.select("station", "name", "bikes", "docks"), origin, watched, chances)
        notices = history_notices(situation.stock, pattern, self.corrections[vans] is not None, notices)
        return Availability(origin, vans, table, failures, shown, [*situation.notices, *notices])

    def habits_on(self, day: date) -> Habits:
        """The habits at a date's first midnight. The latest are kept, so that each day is read once."""
        timezone, heard = self.city.timezone, self.city.status_period()
        known = {moment_at(self.until, timezone).date(): self.habits} | self._later_habits
        first = max((earlier for earlier in known if earlier <= day), default=min(known))
        if heard is None or first >= day or heard[1] < midnight(first, timezone):
            return known[first]
        last = min(day, moment_at(heard[1], timezone).date() + date.resolution)
        for days in self.days.read(known[first], first, last, midnight(last, timezone)):
            habits = days[-1].habits
        if heard[1] >= midnight(last, timezone):  # otherwise the last day's status may still come
            self._later_habits.clear()
            self._later_habits[last] = habits
        return habits


def corrected(forecasts: Forecasts, correction: Correction | None) -> StockChances:
    """The queue's forecasts with the correction, if there is one."""
    return correction.apply(forecasts.inputs()) if correction and len(forecasts.bikes) else forecasts.queue


def check_request(minutes: Sequence[int], vans: str, walk_metres: float) -> np.ndarray:
    """Refuse a mistake in the options before the work. Return the horizons."""
    require_choice(vans, VANS, "`vans=`")
    require_between(walk_metres, 0, LONGEST_WALK, "`walk_metres=`")
    return checked_minutes(minutes)
