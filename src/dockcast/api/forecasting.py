"""The `City` methods that forecast demand."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import polars as pl

from dockcast.api.base import CityBase
from dockcast.core.errors import require_choice
from dockcast.core.progress import log

if TYPE_CHECKING:
    from dockcast.forecast.backtest import Backtest
    from dockcast.forecast.fitted import FittedForecaster
    from dockcast.forecast.history import Forecaster
    from dockcast.forecast.predict import Moment


class ForecastingMethods(CityBase):
    def forecast(
        self,
        start: Moment | None = None,
        *,
        hours: int = 24,
        level: str = "station",
        quantiles: Sequence[float] = (0.1, 0.5, 0.9),
        seed: int = 0,
    ) -> pl.DataFrame:
        """Departures and arrivals from `start`, which by default is the first midnight at or after the data's end."""
        from dockcast.forecast.levels import LEVELS, checked_quantiles
        from dockcast.forecast.predict import forecast_city

        level, quantiles = require_choice(level, LEVELS, "level"), checked_quantiles(tuple(quantiles))
        forecast = forecast_city(self.snapshot(), start, hours, seed)
        table = forecast.table(level, quantiles)
        for note in forecast.notes():
            log.info(note)
        return table

    def fit_forecaster(self, until: Moment | None = None, *, seed: int = 0) -> FittedForecaster:
        """A forecaster that has learnt from what came before `until`: by default, from everything."""
        from dockcast.forecast.fitted import FittedForecaster

        return FittedForecaster.fit(self.snapshot(), until, seed=seed)

    def backtest(
        self,
        start: Moment,
        days: int,
        *,
        hours: int | None = None,
        models: Mapping[str, Forecaster] | None = None,
        seed: int = 0,
    ) -> Backtest:
        """Forecast from `start` and each following day, and score that beside baselines and your own `models`."""
        from dockcast.forecast.backtest import backtest_city

        return backtest_city(
            self.snapshot(), start, days, hours=hours, models=models, seed=seed, executor=self.executor
        )
