"""Scoring what would have been forecast on past days."""

from collections.abc import Mapping, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import nullcontext
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from dockcast.city.panel import DIRECTIONS
from dockcast.city.snapshot import Snapshot
from dockcast.core.errors import DockcastError
from dockcast.core.notices import Notice
from dockcast.core.parallel import cores
from dockcast.core.summary import Block, Summary
from dockcast.forecast.baselines import HourOfWeekMean
from dockcast.forecast.history import Forecaster
from dockcast.forecast.levels import LEVELS, USUAL_QUANTILES, Level
from dockcast.forecast.notices import history_notices, weather_note, weather_notices
from dockcast.forecast.origins import Moment, check_hours
from dockcast.forecast.present import Present
from dockcast.forecast.rolling import Rolling
from dockcast.forecast.scoring import losses, score_table
from dockcast.forecast.settings import ForecastSettings

DEFAULT = "default"
THREADS_FROM = 200  # stations
BASELINES = {"last-week": 1, "hour-of-week-mean": 4}  # and the weeks that they average


@dataclass(repr=False)
class Backtest(Summary):
    """Forecasts of trips made, scored against the trips that were.

    Attributes:
        headline: What was forecast.
        forecasts: The default model's, by station, each with its `origin`. In a city with status, they also have
            `departures_wanted` and `arrivals_wanted`.
        scores: By model, level and direction. `coverage` is the share of counts whose randomised probability integral
            transform is between 0.1 and 0.9.
        by_horizon: Stations' scores by hours ahead.
        by_station: Their scores by station.
        system: The system's forecasts beside what happened.
        notices: Warnings, as data.
    """

    headline: str
    forecasts: pl.DataFrame
    scores: pl.DataFrame
    by_horizon: pl.DataFrame
    by_station: pl.DataFrame
    system: pl.DataFrame
    notices: list[Notice] = field(default_factory=list)

    def blocks(self) -> list[Block]:
        longest = self.by_horizon["hours_ahead"].to_numpy().max()
        step = 1 if longest <= 6 else 6 if longest <= 48 else 24
        spans = self.by_horizon.filter(direction="departures").group_by(
            "model", up_to_hours_ahead=(pl.col("hours_ahead") + step - 1) // step * step, maintain_order=True
        )
        deviance = spans.agg((pl.col("deviance") * pl.col("cells")).sum() / pl.sum("cells"))
        notes = [str(notice) for notice in self.notices if not notice.code.endswith("-weather")]
        return [
            "\n".join([self.headline, *notes]),
            self.scores.drop("cells"),
            "Deviance of stations' departures, by horizon:",
            deviance.pivot("model", index="up_to_hours_ahead"),
        ]


@dataclass
class _Scored:
    """One origin's results. Sums of losses are by model and level, and then by metric and direction."""

    stations: pl.DataFrame
    system: pl.DataFrame
    weather: pl.Series
    by_hour: dict[tuple[str, str], np.ndarray]
    by_station: dict[str, np.ndarray]


@dataclass
class _Scorer:
    hours: int | None
    models: dict[str, Forecaster]
    levels: list[Level]
    overdispersion: list[np.ndarray | None]  # by level
    scored: np.ndarray

    def __call__(self, rolling: Rolling, origin: int) -> _Scored:
        forecast = rolling.forecast(origin, self.hours)
        past, hours, started = forecast.history, forecast.hours, forecast.present.started
        made, actual, times = forecast.present.made(forecast.outlook, hours), rolling.actual(hours), past.times(hours)
        others = {name: _checked(model.predict(past, hours), made.mean, name) for name, model in self.models.items()}
        by_hour, by_station = {}, {}
        for level, overdispersion in zip(self.levels, self.overdispersion, strict=True):
            included = self.scored if level.name == "station" else started
            counts = level.known_total(actual, included)
            for name, mean in ({DEFAULT: made.mean} | others).items():
                variance = level.variance(made, included, overdispersion) if name == DEFAULT else None
                cells = losses(counts, level.total(mean, included), variance)
                by_hour[name, level.name] = cells.sum(axis=3, dtype=float)
                if level.name == "station":
                    by_station[name] = cells.sum(axis=2, dtype=float)

        station, system = self.levels[0], self.levels[-1]
        stations, total = (
            level.table(times, started, level.total(made.mean, started), level.variance(made, started), USUAL_QUANTILES)
            for level in (station, system)
        )
        stations = stations.with_columns(origin=times[:1].item())
        if forecast.outlook.trips == "wanted":
            wanted = zip(DIRECTIONS, station.total(forecast.outlook.mean, started), strict=True)
            stations = stations.with_columns(
                pl.Series(f"{name}_wanted", mean.T.ravel(), pl.Float64).round(6) for name, mean in wanted
            )
        total = total.with_columns(actual=pl.Series(system.known_total(actual, started)[0, :, 0], nan_to_null=True))
        return _Scored(stations, total, forecast.weather, by_hour, by_station)


def _checked(mean: np.ndarray, default: np.ndarray, name: str) -> np.ndarray:
    if np.shape(mean) != default.shape or not (np.asarray(mean) >= 0).all():
        raise DockcastError(
            f"The model {name!r} must return non-negative means of shape {default.shape}, not {np.shape(mean)}."
        )
    return np.asarray(mean)


def backtest_city(
    city: Snapshot,
    start: Moment,
    days: int,
    *,
    hours: int | None = None,
    every_hours: int = 24,
    observed_weather: bool = True,
    models: Mapping[str, Forecaster] | None = None,
    settings: ForecastSettings | None = None,
    seed: int = 0,
    executor: Executor | None = None,
) -> Backtest:
    """See `City.backtest`."""
    check_hours(hours)
    if taken := {DEFAULT, *BASELINES} & set(models or ()):
        raise DockcastError(f"The name {taken.pop()!r} is one of dockcast's own models. Give yours another.")
    rolling = Rolling.of(
        city, start, days, hours, seed, every_hours=every_hours, observed_weather=observed_weather, settings=settings
    )
    first = rolling.present(rolling.origins[0])
    stations, scored = first.history.panel.stations, _scored_stations(first)
    others: dict[str, Forecaster] = {**(models or {}), **{name: HourOfWeekMean(n) for name, n in BASELINES.items()}}
    for model in others.values():
        model.fit(first.history)
    levels = [Level.of(name, stations, seed) for name in LEVELS if name != "zone" or stations["latitude"].count()]
    scorer = _Scorer(hours, others, levels, [level.overdispersion(first, first.started) for level in levels], scored)
    # Users' models may not be safe in threads, and a small city's arrays are too short to gain by them.
    in_threads = executor is None and not models and len(scored) >= THREADS_FROM
    with ThreadPoolExecutor(cores()) if in_threads else nullcontext(executor) as pool:
        results = rolling.run(scorer, pool, "Backtesting")

    scores, by_horizon, by_station = _score_tables(results, stations["station"].filter(scored))
    if scores.is_empty():
        raise DockcastError(f"The city has no data in the {days} days from {start}. `dockcast info` shows its gaps.")
    weather = pl.concat([result.weather for result in results])
    every = "" if every_hours == 24 else f", every {every_hours} h"
    headline = (
        f"{days} days from {results[0].system['time'][0]:%Y-%m-%d %H:%M}{every}, fitted once on earlier data; "
        f"{scored.sum():,} stations scored, on trips made.\n{weather_note(weather)}"
    )
    notices = [*history_notices(first), *weather_notices(weather, withholds_weather=False)]
    times = pl.concat([result.system["time"] for result in results]).dt.replace_time_zone(None)
    notices += first.model.settings.system.holidays.notices(times, rolling.history.calendar)
    if rolling.history.panel.estimated[rolling.origins[0] :].any():
        notices.append(Notice("estimated-truth", "Some of the trips scored against are estimates from status."))
    forecasts = pl.concat([result.stations for result in results], how="diagonal")
    system = pl.concat([result.system for result in results])
    return Backtest(headline, forecasts, scores, by_horizon, by_station, system, notices)


def _scored_stations(first: Present) -> np.ndarray:
    """Those with a departure before the first origin. Trips without a station count only if there are no others."""
    used = (first.history.panel.counts[first.model.leading] > 0).any(axis=0) & first.started
    used[-1] &= not used[:-1].any()
    return used


def _score_tables(results: Sequence[_Scored], stations: pl.Series) -> list[pl.DataFrame]:
    """The scores by level, by hours ahead and by station."""
    scores, by_horizon, by_station = [], [], []
    longest = max(len(result.weather) for result in results)
    for model, level in results[0].by_hour:
        hourly = np.zeros((*results[0].by_hour[model, level].shape[:2], longest))
        for result in results:
            hourly[..., : len(result.weather)] += result.by_hour[model, level]
        scores.append(score_table(hourly.sum(axis=2, keepdims=True), model, pl.Series("level", [level])))
        if level == "station":
            by_horizon.append(score_table(hourly, model, pl.Series("hours_ahead", range(1, longest + 1))))
            sums = np.sum([result.by_station[model] for result in results], axis=0)
            by_station.append(score_table(sums, model, stations))
    by_level = pl.concat(scores).sort("direction", descending=True, maintain_order=True)
    return [by_level, pl.concat(by_horizon), pl.concat(by_station)]
