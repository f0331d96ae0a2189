"""The forecaster's rates, as they looked at each midnight."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Self

import numpy as np
import polars as pl

from dockcast.city.polling import history_period
from dockcast.city.snapshot import Snapshot
from dockcast.city.weather import weather_rows
from dockcast.core.clock import DAY, HOUR, midnight, moment_at
from dockcast.core.errors import DockcastError
from dockcast.core.notices import Notice
from dockcast.forecast import FittedForecaster, ForecastSettings
from dockcast.forecast.fitted import fit_model
from dockcast.forecast.known import READ_AHEAD, CityReader
from dockcast.forecast.origins import Origin
from dockcast.forecast.settings import CorrectionSettings
from dockcast.plan.planned import require_arrivals

HOURS_BEFORE, HOURS_AFTER = 24, 40  # a midnight: a day to look back over, and one with the longest horizon after it
DAYS_KEPT = 4
# The forecaster's own correction is kept small: the one of availability follows it, and learns the same lessons.
QUICK = ForecastSettings(correction=CorrectionSettings(training_days=14, training_rows=40_000, rounds=5))


def quick_forecaster(city: Snapshot, until: int, seed: int) -> FittedForecaster | None:
    """A forecaster fitted on what came before an instant, or None if the city has too little history for one."""
    reader = CityReader(city)
    try:
        origin = Origin.of(city, moment_at(until, city.timezone))
        return FittedForecaster(fit_model(reader, origin, QUICK, seed, READ_AHEAD), reader)
    except DockcastError:
        return None


@dataclass
class Wanted:
    """Trips wanted, by direction, hour and station. The last few days asked for are kept.

    The hours since a midnight are left to the status, which shows them sooner and by the minute.

    Attributes:
        city: The city.
        forecaster: Its forecaster.
        past_days: How many of the days that it has learnt may be asked for.
        observed_weather: Whether observed weather may stand in where the city has no earlier forecast.
    """

    city: Snapshot
    forecaster: FittedForecaster
    past_days: int
    observed_weather: bool
    kept: dict[tuple[int, object], tuple[np.ndarray, list[Notice]]] = field(default_factory=dict)

    def on(self, city: Snapshot) -> Self:
        """Reading a later snapshot. Unless it has other stations, the two share what they keep."""
        kept = self.kept if city.labels.equals(self.city.labels) else {}
        return type(self)(city, self.forecaster.on(city), DAYS_KEPT, self.observed_weather, kept)

    def around(self, start: int, as_of: int) -> tuple[np.ndarray, list[Notice]]:
        """From `HOURS_BEFORE` the midnight `start` to `HOURS_AFTER` it, with the weather that was known `as_of`."""
        timezone = self.city.timezone
        yesterday = midnight(moment_at(start - DAY // 2, timezone).date(), timezone)
        hours = ((start - yesterday) // HOUR + np.arange(-HOURS_BEFORE, 0)).clip(0)
        before, (after, notices) = self._from(yesterday, yesterday)[0], self._from(start, as_of)
        return np.concatenate([before[:, hours], after], axis=1), notices

    def is_usable(self, instant: int) -> bool:
        """Whether there are returns to match the pickups. If not, a history of status must give the rates alone.

        Raises:
            DockcastError: The city's trips have no ends, and it has no such history.
        """
        timezone = self.city.timezone
        pickups, returns = self._from(midnight(moment_at(instant, timezone).date(), timezone), instant)[0]
        try:
            require_arrivals(pickups.T, returns.T)
        except DockcastError:
            if (heard := history_period(self.city)) is None or heard[0] > instant - DAY:
                raise
            return False
        return True

    def _from(self, start: int, as_of: int) -> tuple[np.ndarray, list[Notice]]:
        key = start, (self._issued < as_of).sum()
        if (found := self.kept.get(key)) is None:
            found = self.kept[key] = self._learnt(start) if start < self._learnt_until else self._forecast(start, as_of)
            for old in list(self.kept)[:-DAYS_KEPT]:
                self.kept.pop(old, None)
        return found

    def _forecast(self, start: int, as_of: int) -> tuple[np.ndarray, list[Notice]]:
        origin, known_at = (moment_at(instant, self.city.timezone) for instant in (start, as_of))
        options = {"observed_weather": self.observed_weather, "weather_as_of": known_at}
        rates = self.forecaster.rates(origin, HOURS_AFTER, **options)
        return np.array([rates.pickups.T, rates.returns.T], np.float32), rates.notices

    def _learnt(self, start: int) -> tuple[np.ndarray, list[Notice]]:
        """Past their end, the last day is repeated. Before their start, nothing is known."""
        first, rates = self._past
        hours, count = (start - first) // HOUR + np.arange(HOURS_AFTER), rates.shape[1]
        hours = np.where(hours < count, hours, count - 24 + (hours - count) % 24)
        return rates[:, hours.clip(0)] * (hours >= 0)[:, None], []

    @property
    def _learnt_until(self) -> int:
        return self.forecaster.model.learnt_until

    @cached_property
    def _past(self) -> tuple[int, np.ndarray]:
        return self.forecaster.past_rates(self.past_days)

    @cached_property
    def _issued(self) -> pl.Series:
        """When each row of weather forecast was issued: long ago, if unknown."""
        if not self.city.catalog.of_kind("weather"):
            return pl.Series(dtype=pl.Int64)
        return weather_rows(self.city).filter("forecast")["issued"].fill_null(0)
