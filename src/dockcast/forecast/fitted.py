"""A forecaster that is fitted once, and then asked from any later start."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from importlib import import_module
from pathlib import Path
from typing import Any, Self

import numpy as np
import polars as pl

from dockcast.city.snapshot import Snapshot
from dockcast.city.stations import NO_STATION
from dockcast.core.boosting import parse_trees
from dockcast.core.clock import DAY, HOUR, SECOND, moment_at, parse_moment
from dockcast.core.errors import DockcastError, require_between, require_choice
from dockcast.core.model_file import open_model_file, restore, write_model_file
from dockcast.core.parallel import threads
from dockcast.forecast.days import day_hours, days_in
from dockcast.forecast.hindcast import WARM_UP_DAYS, past_rates
from dockcast.forecast.known import READ_AHEAD, CityReader
from dockcast.forecast.levels import LEVELS, USUAL_QUANTILES, checked_quantiles
from dockcast.forecast.model import StationModel
from dockcast.forecast.notices import span_in_words
from dockcast.forecast.origins import MAX_DAYS_STALE, MAX_HOURS, Moment, Origin, check_hours
from dockcast.forecast.present import Present
from dockcast.forecast.recording import STATION_COLUMNS
from dockcast.forecast.result import CityForecast, Rates
from dockcast.forecast.scenario import Scenario
from dockcast.forecast.settings import ForecastSettings
from dockcast.forecast.trip_types import TYPE_COLUMNS, TypeShares

HISTORY_DAYS = 125  # of counts that a `CityForecast` carries, for plans to draw on
SAME_PLACE_DEGREES = 0.05  # a few kilometres
TRIPS = ("wanted", "made")


@dataclass
class _Memo:
    """What is kept between forecasts from one snapshot, to save time. No answer depends on it."""

    reader: CityReader
    latest: StationModel  # the model, with the days up to the last origin learnt


class FittedForecaster:
    """A station forecaster with its city. Make one with `City.fit_forecaster` or `City.load_forecaster`.

    A forecast uses all that the city holds from before its start, that day's hours included, and nothing later. It
    changes nothing, so starts may come in any order.

    Example:
        >>> model = City("mycity").fit_forecaster("2024-04-22")  # doctest: +SKIP
        >>> model.forecast("2024-04-25T08:00", hours=3, level="system")  # doctest: +SKIP
    """

    def __init__(self, model: StationModel, reader: CityReader, *, follows_city: bool = False) -> None:
        """With `follows_city`, each call sees what has since been added to the reader's city."""
        _require_same_city(model, reader.city)
        self.model, self.follows_city = model, follows_city
        self._memo = _Memo(reader, model)

    @classmethod
    def fit(
        cls,
        city: Snapshot,
        until: Moment | None = None,
        *,
        seed: int = 0,
        settings: ForecastSettings | None = None,
        follows_city: bool = False,
    ) -> Self:
        """Fit on a snapshot, and get ready for many forecasts. See `City.fit_forecaster`."""
        reader, origin = CityReader(city), Origin.of(city, until)
        model = fit_model(reader, origin, settings or ForecastSettings(), seed, READ_AHEAD)
        present = cls(model, reader)._present(origin, 0)
        days = days_in(present.history, present.history.hour_number(origin.instant) + np.arange(MAX_HOURS))
        choices = {(), model.system.measures, *(present.totals.measures(day) for day in days)}
        return cls(replace(model, system=model.system.prepared(choices)), reader, follows_city=follows_city)

    @classmethod
    def load(cls, path: str | Path, city: Snapshot, *, follows_city: bool = False) -> Self:
        """Open a saved model, to forecast for the city that it was fitted on."""
        with open_model_file(path, "forecast") as file:
            model = restore(StationModel, file.state["model"])
            for trees in (model.correction.trees, *(part.learner.trees for part in model.system.regressions)):
                parse_trees(trees)  # so that a fault is explained now
        return cls(model, CityReader(city), follows_city=follows_city)

    def save(self, path: str | Path) -> None:
        """Write the model's settings and state. The file holds sums by station and hour, and no trip."""
        write_model_file(path, "forecast", {"model": self.model}, libraries=["lightgbm"])

    def __repr__(self) -> str:
        model = self.model
        fitted, learnt = (moment_at(instant, model.timezone) for instant in (model.fitted_until, model.learnt_until))
        return (
            f"A forecaster for {model.profiles.stations.height:,} stations, fitted on "
            f"{span_in_words(model.system.training.height)} up to {fitted:%Y-%m-%d}. "
            f"It forecasts from {learnt:%Y-%m-%d %H:%M} on."
        )

    @property
    def settings(self) -> ForecastSettings:
        return self.model.settings

    def on(self, city: Snapshot) -> Self:
        """The same model, reading this snapshot of its city."""
        memo = self._memo
        same = type(self)(self.model, memo.reader if _is_unchanged(memo.reader.city, city) else CityReader(city))
        same._memo.latest = memo.latest if same._memo.reader is memo.reader else self.model
        return same

    def update(self, until: Moment | None = None) -> Self:
        """A new forecaster that has learnt the whole days since, and so need not read them at each forecast.

        Its forecasts are those of this one. The effects of calendar and weather stay as they were fitted.

        Args:
            until: Learn nothing from this time on. By default, learn to the end of the data.
        """
        reader = self._current().reader
        present = self._present(Origin.of(reader.city, until), 0)
        # Days that have no data yet are left, as it may still come.
        past = present.history.before(present.history.hour_number(present.data_end))
        is_past_data = present.model.learnt_until > present.data_end
        model = self.model.updated(past) if is_past_data else present.model
        return type(self)(model, reader, follows_city=self.follows_city)

    def predict(
        self,
        start: Moment | None = None,
        hours: int | None = 24,
        *,
        weather: Any = None,
        events: Any = None,
        trips: str = "wanted",
        max_age_hours: float | None = None,
        observed_weather: bool = True,
        weather_as_of: Moment | None = None,
        history_days: int = HISTORY_DAYS,
    ) -> CityForecast:
        """A forecast with its warnings, which can be tabled at any level or explained.

        Args:
            start: A date or time, not before the end of what the model has learnt. By default, the first midnight at or
                after the end of the data.
            hours: From 1 to 337. None is one day on the city's clock.
            weather: A scenario's weather, as a file or frame. It replaces the city's where it has any.
            events: A scenario's events, as a file or frame. They are added to the city's.
            trips: `wanted`, or `made` to leave out those that stations are expected to turn away.
            max_age_hours: Fail if the data ends longer than this before `start` or, with no `start`, before now.
            observed_weather: Whether weather observed after the start may stand in for a forecast that the city lacks.
            weather_as_of: Use the weather that was known at this time, in place of the start.
            history_days: Days of counts that the result's `history` must hold.

        Raises:
            DockcastError: The start is too early, the data too old, or the scenario of no use.
        """
        check_hours(hours)
        require_choice(trips, TRIPS, "`trips=`")
        city = self._current().reader.city
        origin, notices = Origin.of(city, start), []
        asked_at = origin.asked_at if weather_as_of is None else parse_moment(weather_as_of, city.timezone)
        present = self._present(Origin(origin.instant, asked_at), history_days, observed_weather=observed_weather)
        _require_fresh(present, origin, max_age_hours)
        first = present.history.hour_number(origin.instant)
        numbers = day_hours(present.history, first) if hours is None else first + np.arange(hours)
        if tables := {kind: table for kind, table in (("weather", weather), ("events", events)) if table is not None}:
            covariates = present.known.covariates
            scenario = Scenario.read(city, self.model.system, tables, (origin.instant, covariates.end), len(numbers))
            known, notices = replace(present.known, covariates=scenario.applied_to(covariates)), scenario.notices
            present = Present.of(present.model, known, known.covariates.history(present.history.panel))
        outlook = present.outlook(numbers)
        return CityForecast(present, numbers, present.made(outlook, numbers) if trips == "made" else outlook, notices)

    def forecast(
        self,
        start: Moment | None = None,
        *,
        hours: int = 24,
        level: str = "station",
        quantiles: Sequence[float] = USUAL_QUANTILES,
        by: str | None = None,
        **options: Any,
    ) -> pl.DataFrame:
        """The table of `City.forecast`. Its warnings are logged; `predict` gives them as data.

        Args:
            start: As for `predict`.
            hours: From 1 to 337.
            level: `station`, `zone` or `system`.
            quantiles: Each between 0 and 1.
            by: `rider` or `bike_type`, for a row for each type.
            **options: `weather`, `events`, `trips`, `max_age_hours` and `observed_weather`, as for `predict`.
        """
        forecast, table = self.tabled(start, hours, level, quantiles, by, **options)
        forecast.log_notices()
        return table

    def tabled(
        self, start: Moment | None, hours: int, level: str, quantiles: Sequence[float], by: str | None, **options: Any
    ) -> tuple[CityForecast, pl.DataFrame]:
        """The results of `predict` and of `forecast` together."""
        check_table(level, quantiles, by)
        forecast = self.predict(start, hours, history_days=self.settings.types.days if by else 0, **options)
        city, end = self._memo.reader.city, forecast.present.data_end
        types = TypeShares.fit(city, forecast.history, end, by, self.settings.types) if by else None
        return forecast, forecast.table(level, quantiles, types)

    def rates(self, start: Moment | None = None, hours: int | None = 24, **options: Any) -> Rates:
        """Expected pickups and returns by station and hour, from the hour that holds `start`, as for `predict`."""
        return self.predict(start, hours, history_days=0, **options).rates()

    def past_rates(self, days: int = 70) -> tuple[int, np.ndarray]:
        """Trips wanted on the last days that the model has learnt, for another model to train on.

        Stations' shares are those of each day's own midnight, without their correction. The system's totals come from
        the regression, which was fitted on these days too, so they are closer than a real forecast's.

        Returns:
            The first hour's instant, and rates by direction, hour and the city's stations.
        """
        require_between(days, 1, MAX_DAYS_STALE, "`days=`")
        self._current()
        end = self.model.learnt_until
        return past_rates(self._present(Origin(end, end), days + WARM_UP_DAYS), days)

    def explain(
        self,
        start: Moment | None = None,
        *,
        hours: int = 24,
        level: str = "system",
        station: str | None = None,
        **options: Any,
    ) -> pl.DataFrame:
        """The table of `City.explain`. `options` are those of `predict`."""
        forecast = self.predict(start, hours, history_days=0, **options)
        table = forecast.explain(level, station)
        forecast.log_notices()
        return table

    def _current(self) -> _Memo:
        if self.follows_city:
            city = Snapshot.of(self._memo.reader.city.folder)
            if not _is_unchanged(self._memo.reader.city, city):
                _require_same_city(self.model, city)
                self._memo = _Memo(CityReader(city), self.model)
        return self._memo

    def _present(self, origin: Origin, history_days: int, *, observed_weather: bool = True) -> Present:
        model, memo = self.model, self._memo
        if origin.instant < model.learnt_until:
            learnt, start = (moment_at(instant, model.timezone) for instant in (model.learnt_until, origin.instant))
            raise DockcastError(
                f"The model has learnt up to {learnt:%Y-%m-%d %H:%M}, so a forecast from {start:%Y-%m-%d %H:%M} would "
                "see its own future. Give a later `start=`, or fit a model up to that time."
            )
        panel = memo.reader.panel(model.data_end - max(history_days, 1) * DAY, origin.instant, READ_AHEAD)
        known = memo.reader.known(origin, model, panel, observed_weather=observed_weather)
        latest = memo.latest if memo.latest.learnt_until <= origin.instant else model
        present = Present.of(latest, known, known.history(panel))
        memo.latest = present.model
        return present


def fit_model(
    reader: CityReader, origin: Origin, settings: ForecastSettings, seed: int, ahead: int = 0
) -> StationModel:
    """Fit on what was known at an origin. The reader keeps the counts up to `ahead` past it."""
    first = min(origin.instant, reader.period[1]) - int(settings.years * 365) * DAY
    if origin.instant <= reader.period[0]:
        raise DockcastError(
            f"The city's data starts on {moment_at(reader.period[0], reader.city.timezone):%Y-%m-%d}, and there is "
            "none before the time asked for. Give a later `start=`."
        )
    with threads() as pool:  # a large city takes as long to read as the learners do to import
        history = pool.submit(reader.training_history, origin, first, ahead)
        import_module("lightgbm")
    return StationModel.fit(history.result(), settings, seed)


def forecaster_for(
    city: Snapshot, model: FittedForecaster | str | Path | None, start: Moment | None, seed: int = 0
) -> FittedForecaster:
    """The model that a user gave, as an object or a file; or with None, one fitted for this start alone."""
    if model is None:
        reader = CityReader(city)
        return FittedForecaster(fit_model(reader, Origin.of(city, start), ForecastSettings(), seed), reader)
    if isinstance(model, str | Path):
        return FittedForecaster.load(model, city)
    if not isinstance(model, FittedForecaster):
        raise DockcastError(f"`model=` must be a fitted forecaster or its file, not a {type(model).__name__}.")
    return model.on(city)


def forecast_city(city: Snapshot, start: Moment | None = None, hours: int | None = 24, seed: int = 0) -> CityForecast:
    """Fit, and forecast once. With `hours` None, one day on the city's clock."""
    check_hours(hours)
    return forecaster_for(city, None, start, seed).predict(start, hours)


def check_table(level: str, quantiles: Sequence[float], by: str | None) -> None:
    """Refuse a mistake in a table's options before the work."""
    require_choice(level, LEVELS, "level")
    checked_quantiles(quantiles)
    if by is not None:
        require_choice(by, TYPE_COLUMNS, "`by=`")


def _is_unchanged(city: Snapshot, later: Snapshot) -> bool:
    return city.folder.path == later.folder.path and city.catalog == later.catalog


def _require_same_city(model: StationModel, city: Snapshot) -> None:
    """Many cities number their stations from 1, so an id counts only at about the same position."""
    stations = model.profiles.stations
    both = stations.join(city.stations.select(STATION_COLUMNS), "station", suffix="_now")
    apart = pl.max_horizontal((pl.col(axis) - pl.col(f"{axis}_now")).abs() for axis in ("latitude", "longitude"))
    shared = both.filter(apart.fill_null(0) < SAME_PLACE_DEGREES).height
    if city.timezone != model.timezone or 2 * shared < (stations["station"] != NO_STATION).sum():
        raise DockcastError(
            f"The model is of another city: it has {len(stations):,} stations in the time zone {model.timezone}, and "
            f"{city.folder.path} has {shared:,} of them, in {city.timezone}. Fit a model on this city."
        )


def _require_fresh(present: Present, origin: Origin, max_age_hours: float | None) -> None:
    """A default start follows the data, however old that is. So with no start, the age is by the clock."""
    if max_age_hours is None:
        return
    require_between(max_age_hours, 0, float("inf"), "`max_age_hours=`")
    until, what = (int(time.time() * SECOND), "now") if origin.asked_at is None else (origin.instant, "the start")
    if (age := (until - present.data_end) / HOUR) > max_age_hours:
        raise DockcastError(
            f"The data ends at {moment_at(present.data_end, present.model.timezone):%Y-%m-%d %H:%M}, "
            f"{span_in_words(int(age))} before {what}, which is past the limit `max_age_hours={max_age_hours:g}`. "
            "Add newer data."
        )
