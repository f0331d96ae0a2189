"""The `City` methods that say which stations will be empty or full."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from dockcast.api.base import CityBase

if TYPE_CHECKING:
    from dockcast.availability import Availability, AvailabilityBacktest, AvailabilitySettings
    from dockcast.forecast import FittedForecaster, Moment


class AvailabilityMethods(CityBase):
    def availability(
        self,
        start: Moment | None = None,
        *,
        status: Any = None,
        minutes: Sequence[int] = (30, 60, 120, 180),
        vans: str = "usual",
        walk_metres: float = 400.0,
        observed_weather: bool = True,
        model: FittedForecaster | str | Path | None = None,
        seed: int = 0,
    ) -> Availability:
        """What each station will hold, and how likely it is to be empty or full.

        It fits a model for this one answer. For many, keep a `dockcast.availability.AvailabilityModel`.

        Args:
            start: The time to look ahead from, to the second. A status of that very second counts. By default, the
                time of the latest status, or of `status`.
            status: A file or frame of current stock, to use instead of the city's own.
            minutes: The horizons, each from 5 to 720.
            vans: `usual` for the operator's habitual visits, or `none` for what happens if no van comes.
            walk_metres: How far riders walk to another station, in a straight line.
            observed_weather: Whether weather observed after the start may stand in for a forecast that the city lacks.
            model: A fitted forecaster, or its file. By default, one is fitted for this call.
            seed: The seed of whatever is random.

        Returns:
            A result with a `table` by station and horizon, the `stations` in order of urgency, the whole
            `distribution`, and `notices`.

        Example:
            >>> City("mycity").availability("2024-05-01T15:30", minutes=[120]).table  # doctest: +SKIP
        """
        from dockcast.availability.model import AvailabilityModel, check_request
        from dockcast.availability.situation import Situation
        from dockcast.core.clock import moment_at
        from dockcast.forecast.fitted import forecaster_for

        horizons, city = check_request(minutes, vans, walk_metres), self.snapshot()
        situation = Situation.of(city, start, status)
        origin = moment_at(situation.origin, city.timezone)
        fitted = AvailabilityModel.fit(
            city,
            origin,
            forecaster=None if model is None else forecaster_for(city, model, origin),
            vans=[vans],
            observed_weather=observed_weather,
            seed=seed,
            executor=self.executor,
        )
        return fitted.forecast(situation, horizons, vans, walk_metres)

    def backtest_availability(
        self,
        start: Moment,
        days: int,
        *,
        minutes: Sequence[int] = (30, 60, 120, 180),
        observed_weather: bool = True,
        settings: AvailabilitySettings | None = None,
        seed: int = 0,
    ) -> AvailabilityBacktest:
        """Fit once, forecast availability from each hour from 06:00 to 21:00, and score that beside baselines.

        Args:
            start: The first day. The model is fitted on what came before.
            days: How many days, at most 366.
            minutes: The horizons, in multiples of 10 up to 720.
            observed_weather: Whether observed weather may stand in where the city has no earlier forecast.
            settings: Others than the usual ones.
            seed: The seed of whatever is random.

        Returns:
            The `scores`, also `by_horizon` and `by_station`, the `calibration`, and the `forecasts`.

        Example:
            >>> City("mycity").backtest_availability("2024-04-22", 7).scores  # doctest: +SKIP
        """
        from dockcast.availability.backtest import backtest_availability

        return backtest_availability(
            self.snapshot(),
            start,
            days,
            minutes=minutes,
            observed_weather=observed_weather,
            settings=settings,
            seed=seed,
            executor=self.executor,
        )
