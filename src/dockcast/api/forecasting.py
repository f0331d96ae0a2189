"""The `City` methods that forecast demand."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, overload

import polars as pl

from dockcast.api.base import CityBase
from dockcast.core.errors import DockcastError

if TYPE_CHECKING:
    from dockcast.availability.backtest import AvailabilityBacktest
    from dockcast.forecast import FittedForecaster, Forecaster, ForecastSettings, Moment
    from dockcast.forecast.backtest import Backtest


class ForecastingMethods(CityBase):
    def fit_forecaster(
        self, until: Moment | None = None, *, seed: int = 0, settings: ForecastSettings | None = None
    ) -> FittedForecaster:
        """Fit a forecaster once, for many forecasts and plans.

        Args:
            until: It learns from what came before this date or time. By default, from everything.
            seed: The seed of whatever is random.
            settings: Others than the usual ones.

        Returns:
            A model that forecasts from any later start, and sees what is added to the city afterwards.

        Example:
            >>> model = City("mycity").fit_forecaster("2024-04-22")  # doctest: +SKIP
            >>> model.forecast("2024-04-25", hours=24)  # doctest: +SKIP
        """
        from dockcast.forecast import FittedForecaster

        return FittedForecaster.fit(self.snapshot(), until, seed=seed, settings=settings, follows_city=True)

    def load_forecaster(self, path: str | Path) -> FittedForecaster:
        """Open a forecaster of this city that was saved with its `save`."""
        from dockcast.forecast import FittedForecaster

        return FittedForecaster.load(path, self.snapshot(), follows_city=True)

    def forecast(
        self,
        start: Moment | None = None,
        *,
        hours: int = 24,
        level: str = "station",
        quantiles: Sequence[float] = (0.1, 0.5, 0.9),
        by: str | None = None,
        trips: str = "wanted",
        weather: Any = None,
        events: Any = None,
        max_age_hours: float | None = None,
        observed_weather: bool = True,
        model: FittedForecaster | str | Path | None = None,
        seed: int = 0,
    ) -> pl.DataFrame:
        """Departures and arrivals. Warnings are logged; a fitted model's `predict` gives them as data.

        Args:
            start: A date or time. By default, the first midnight at or after the end of the data.
            hours: From 1 to 337.
            level: `station`, `zone` or `system`.
            quantiles: Each between 0 and 1.
            by: `rider` or `bike_type`, for a row for each type.
            trips: `wanted`, or `made` to leave out those that stations are expected to turn away.
            weather: A scenario's weather, as a file or frame. It replaces the city's where it has any.
            events: A scenario's events, as a file or frame. They are added to the city's.
            max_age_hours: Fail if the data ends longer than this before `start` or, with no `start`, before now.
            observed_weather: Whether weather observed after the start may stand in for a forecast that the city lacks.
            model: A fitted forecaster, or its file. By default, one is fitted for this call.
            seed: The seed of that fit.

        Returns:
            A row for each open station, or zone, and hour, with means, quantiles and variances.

        Example:
            >>> City("mycity").forecast(hours=48, level="zone", by="rider")  # doctest: +SKIP
        """
        from dockcast.forecast.fitted import check_table, forecaster_for
        from dockcast.forecast.origins import check_hours

        check_hours(hours)
        check_table(level, quantiles, by)
        return forecaster_for(self.snapshot(), model, start, seed).forecast(
            start,
            hours=hours,
            level=level,
            quantiles=quantiles,
            by=by,
            trips=trips,
            weather=weather,
            events=events,
            max_age_hours=max_age_hours,
            observed_weather=observed_weather,
        )

    def explain(
        self,
        start: Moment | None = None,
        *,
        hours: int = 24,
        level: str = "system",
        station: str | None = None,
        model: FittedForecaster | str | Path | None = None,
        seed: int = 0,
        **options: Any,
    ) -> pl.DataFrame:
        """A forecast split into `usual`, `calendar`, `weather`, `events` and `recent`, which add up to it.

        Args:
            start: As for `forecast`, as are `hours`, `model` and `seed`.
            level: `system`, `zone` or `station`.
            station: The id or name of one station to explain, whatever the level.
            **options: `trips`, `weather`, `events`, `max_age_hours` and `observed_weather`, as for `forecast`.

        Returns:
            A row for each place, direction and hour, in trips.

        Example:
            >>> City("mycity").explain("2024-04-25", station="Elm Street")  # doctest: +SKIP
        """
        from dockcast.forecast.fitted import forecaster_for

        forecaster = forecaster_for(self.snapshot(), model, start, seed)
        return forecaster.explain(start, hours=hours, level=level, station=station, **options)

    @overload
    def backtest(
        self, start: Moment, days: int, *, availability: Literal[True], observed_weather: bool = ..., seed: int = ...
    ) -> AvailabilityBacktest: ...

    @overload
    def backtest(
        self,
        start: Moment,
        days: int,
        *,
        availability: Literal[False] = ...,
        hours: int | None = ...,
        every_hours: int = ...,
        observed_weather: bool = ...,
        models: Mapping[str, Forecaster] | None = ...,
        settings: ForecastSettings | None = ...,
        seed: int = ...,
    ) -> Backtest: ...

    def backtest(
        self,
        start: Moment,
        days: int,
        *,
        availability: bool = False,
        hours: int | None = None,
        every_hours: int = 24,
        observed_weather: bool = True,
        models: Mapping[str, Forecaster] | None = None,
        settings: ForecastSettings | None = None,
        seed: int = 0,
    ) -> Backtest | AvailabilityBacktest:
        """Fit once, forecast trips made from `start` and each following day, and score that beside baselines.

        Args:
            start: The first origin.
            days: How many days.
            availability: Score forecasts of empty and full stations instead, as `backtest_availability` does.
            hours: How far each forecast looks ahead. By default, one day.
            every_hours: The hours from one origin to the next.
            observed_weather: Whether observed weather may stand in where the city has no earlier forecast.
            models: Your own, by name, to score too.
            settings: Others than the usual ones, for dockcast's model.
            seed: The seed of whatever is random.

        Example:
            >>> City("mycity").backtest("2024-04-22", 7, hours=1, every_hours=1).scores  # doctest: +SKIP
        """
        if availability:
            from dockcast.availability.backtest import backtest_availability

            if hours is not None or every_hours != 24 or models or settings:
                raise DockcastError("A backtest of availability takes no `hours=`, `every_hours=`, models or settings.")
            return backtest_availability(
                self.snapshot(), start, days, observed_weather=observed_weather, seed=seed, executor=self.executor
            )
        from dockcast.forecast.backtest import backtest_city

        return backtest_city(
            self.snapshot(),
            start,
            days,
            hours=hours,
            every_hours=every_hours,
            observed_weather=observed_weather,
            models=models,
            settings=settings,
            seed=seed,
            executor=self.executor,
        )
