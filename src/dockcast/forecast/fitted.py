"""A forecaster that is fitted once, and then asked from any later start."""

from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass
from typing import Self

import polars as pl

from dockcast.city.snapshot import Snapshot
from dockcast.core.clock import HOUR, moment_at
from dockcast.core.errors import DockcastError, require_between
from dockcast.forecast.history import city_history
from dockcast.forecast.levels import USUAL_QUANTILES, checked_quantiles
from dockcast.forecast.model import StationForecaster
from dockcast.forecast.origins import MAX_HOURS, Moment, origin_of
from dockcast.forecast.predict import CityForecast, Rates, forecast_with


@dataclass
class FittedForecaster:
    """Forecasting changes nothing in it."""

    city: Snapshot
    until: int
    model: StationForecaster

    @classmethod
    def fit(cls, city: Snapshot, until: Moment | None = None, *, seed: int = 0) -> Self:
        origin, model = origin_of(city, until), StationForecaster(seed)
        history = city_history(city, origin, origin, origin + 400 * 24 * HOUR)
        model.fit(history)
        return cls(city, origin if until else history.panel.end - 24 * HOUR, model)

    def on(self, city: Snapshot) -> Self:
        """The same model, reading another snapshot."""
        return type(self)(city, self.until, self.model)

    def predict(self, start: Moment | None = None, hours: int | None = 24) -> CityForecast:
        """With `hours` None, one day on the city's clock."""
        require_between(24 if hours is None else hours, 1, MAX_HOURS, "`hours=`")
        if (origin := origin_of(self.city, start)) < self.until:
            learnt = moment_at(self.until, self.city.timezone)
            raise DockcastError(f"The model has learnt up to {learnt:%Y-%m-%d %H:%M}. Give a later `start=`.")
        history = city_history(self.city, self.until, origin, origin + (hours or 25) * HOUR)
        return forecast_with(deepcopy(self.model), self.city, history, origin, hours)

    def rates(self, start: Moment | None = None, hours: int | None = 24) -> Rates:
        """Pickups and returns wanted, by station and hour, from the hour that holds `start`."""
        return self.predict(start, hours).rates()

    def forecast(
        self,
        start: Moment | None = None,
        *,
        hours: int = 24,
        level: str = "station",
        quantiles: Sequence[float] = USUAL_QUANTILES,
    ) -> pl.DataFrame:
        """The table of `City.forecast`."""
        return self.predict(start, hours).table(level, checked_quantiles(tuple(quantiles)))
