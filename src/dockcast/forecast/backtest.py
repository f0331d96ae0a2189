"""Scoring what would have been forecast on past days."""

from collections.abc import Mapping
from concurrent.futures import Executor
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from dockcast.city.panel import DIRECTIONS
from dockcast.city.snapshot import Snapshot
from dockcast.core.errors import DockcastError, require_between
from dockcast.core.scores import pinball_losses, poisson_deviances
from dockcast.core.summary import Block, Summary
from dockcast.forecast.baselines import HourOfWeekMean
from dockcast.forecast.distribution import central_coverage, quantiles_of
from dockcast.forecast.history import Forecaster
from dockcast.forecast.levels import LEVELS, USUAL_QUANTILES, Level
from dockcast.forecast.model import Outlook
from dockcast.forecast.predict import MAX_HOURS, Moment, day_hours, weather_note, weather_sources
from dockcast.forecast.rolling import Rolling

METRICS = ("rmse", "mae", "deviance", "pinball", "coverage")


@dataclass(repr=False)
class Backtest(Summary):
    """`forecasts` are the default model's. Scores are by level, by hours ahead and by station.

    `coverage` is the share of counts whose randomised probability integral transform is between 0.1 and 0.9.
    """

    headline: str
    forecasts: pl.DataFrame
    scores: pl.DataFrame
    by_horizon: pl.DataFrame
    by_station: pl.DataFrame
    system: pl.DataFrame  # the system's forecasts beside what happened

    def blocks(self) -> list[Block]:
        step = 6 if (self.by_horizon["hours_ahead"] <= 48).all() else 24
        spans = self.by_horizon.filter(direction="departures").group_by(
            "model", up_to_hours_ahead=(pl.col("hours_ahead") + step - 1) // step * step, maintain_order=True
        )
        deviance = spans.agg((pl.col("deviance") * pl.col("cells")).sum() / pl.sum("cells")).pivot(
            "model", index="up_to_hours_ahead"
        )
        return [self.headline, self.scores.drop("cells"), "Deviance of stations' departures, by horizon:", deviance]


@dataclass
class _Scorer:
    hours: int | None
    models: dict[str, Forecaster]
    levels: list[Level]
    scored: np.ndarray
    zone_excess: np.ndarray | None = field(default=None)

    def __call__(
        self, rolling: Rolling, origin: int
    ) -> tuple[pl.DataFrame, pl.DataFrame, pl.Series, dict[tuple[str, str], tuple[np.ndarray, np.ndarray]]]:
        past = rolling.history.before(origin)
        hours = day_hours(past, origin) if self.hours is None else origin + np.arange(self.hours)
        outlook, actual, times = rolling.model.outlook(past, hours), rolling.actual(hours), past.times(hours)
        means = {"default": outlook.mean} | {
            name: _checked(model.predict(past, hours), outlook, name) for name, model in self.models.items()
        }
        sums = {}
        for level in self.levels:
            included = self.scored if level.name == "station" else rolling.model.habits.started
            seen = (
                level.total(actual, included)
                if level.name == "station"
                else np.where(
                    np.isnan(actual).all(axis=2, keepdims=True), np.nan, level.total(np.nan_to_num(actual), included)
                )
            )
            for name, mean in means.items():
                mean = level.total(mean, included)
                variance = level.variance(outlook, included, self.zone_excess) if name == "default" else mean
                losses = _losses(seen, mean, variance)
                sums[name, level.name] = losses.sum(axis=3), losses.sum(axis=2)
        started = rolling.model.habits.started
        stations, system = (
            level.table(
                times, started, level.total(outlook.mean, started), level.variance(outlook, started), USUAL_QUANTILES
            )
            for level in (self.levels[0], self.levels[-1])
        )
        system = system.with_columns(actual=pl.Series(seen[0, :, 0], nan_to_null=True))
        return stations.with_columns(origin=times[:1].item()), system, weather_sources(past, rolling.model, hours), sums


def _checked(mean: np.ndarray, outlook: Outlook, name: str) -> np.ndarray:
    if np.shape(mean) != outlook.mean.shape or not (np.asarray(mean) >= 0).all():
        raise DockcastError(
            f"The model {name!r} must return non-negative means of shape {outlook.mean.shape}, not {np.shape(mean)}."
        )
    return np.asarray(mean)


def _losses(actual: np.ndarray, mean: np.ndarray, variance: np.ndarray) -> np.ndarray:
    """Each cell's share of `METRICS`, and last whether it counts."""
    known = ~np.isnan(actual)
    actual, mean, variance = actual[known], mean[known], variance[known]
    quantiles = quantiles_of(mean, variance, USUAL_QUANTILES)
    pinball = np.mean(
        [pinball_losses(actual, count, level) for count, level in zip(quantiles, USUAL_QUANTILES, strict=True)], axis=0
    )
    losses = np.zeros((len(METRICS) + 1, *known.shape))
    for row, values in zip(
        losses,
        (
            (actual - mean) ** 2,
            np.abs(actual - mean),
            poisson_deviances(actual, mean),
            pinball,
            central_coverage(actual, mean, variance),
            1,
        ),
        strict=True,
    ):
        row[known] = values
    return losses


def _score_table(sums: np.ndarray, model: str, key: pl.Series) -> pl.DataFrame:
    """From sums by metric, direction and `key`."""
    cells = sums[-1].ravel()
    means = {name: total.ravel() / np.maximum(cells, 1) for name, total in zip(METRICS, sums, strict=False)}
    table = pl.DataFrame(
        {
            "model": model,
            key.name: pl.concat([key, key]),
            "direction": np.repeat(DIRECTIONS, len(key)),
            **means,
            "cells": cells.astype(int),
        }
    )
    return table.filter(pl.col("cells") > 0).with_columns(pl.col("rmse").sqrt()).with_columns(pl.col(METRICS).round(6))


def backtest_city(
    city: Snapshot,
    start: Moment,
    days: int,
    *,
    hours: int | None = None,
    models: Mapping[str, Forecaster] | None = None,
    seed: int = 0,
    executor: Executor | None = None,
) -> Backtest:
    """Forecast from the same time on each of `days` days: one day ahead, or `hours`."""
    require_between(24 if hours is None else hours, 1, MAX_HOURS, "--hours")
    rolling = Rolling.of(city, start, days, hours, seed)
    first, stations = rolling.history.before(rolling.origins[0]), rolling.history.panel.stations
    others: dict[str, Forecaster] = {
        **(models or {}),
        "last-week": HourOfWeekMean(1),
        "hour-of-week-mean": HourOfWeekMean(4),
    }
    for model in others.values():
        model.fit(first)
    # Stations are scored if they had a departure before the first origin.
    used = np.nansum(first.panel.counts[rolling.model.order][0], axis=0) > 0
    scored = used & rolling.model.habits.started & ((np.arange(len(used)) < len(used) - 1) | (not used[:-1].any()))
    levels = [Level.of(name, stations, seed) for name in LEVELS if name != "zone" or stations["latitude"].count()]
    zone_excess = levels[1].excess(
        rolling.model.outlook(first, rolling.origins[0] + np.arange(1)), rolling.model.habits.started
    )
    forecasts, system, weather, sums = zip(
        *rolling.run(_Scorer(hours, others, levels, scored, zone_excess), executor, "Backtesting days"), strict=True
    )

    scores, by_horizon, by_station = [], [], []
    longest = max(len(sources) for sources in weather)
    for model_name, level in sums[0]:
        hourly = sum(
            np.pad(day[model_name, level][0], ((0, 0), (0, 0), (0, longest - len(sources))))
            for day, sources in zip(sums, weather, strict=True)
        )
        scores.append(_score_table(np.sum(hourly, axis=2, keepdims=True), model_name, pl.Series("level", [level])))
        if level == "station":
            by_horizon.append(
                _score_table(np.asarray(hourly), model_name, pl.Series("hours_ahead", range(1, longest + 1)))
            )
            by_station.append(
                _score_table(
                    np.sum([day[model_name, level][1] for day in sums], axis=0),
                    model_name,
                    stations["station"].filter(scored),
                )
            )
    table = pl.concat(scores).sort("direction", descending=True, maintain_order=True)
    if table.is_empty():
        raise DockcastError(f"The city has no data in the {days} days from {start}. `dockcast info` shows its gaps.")
    headline = (
        f"{days} days from {system[0]['time'][0]:%Y-%m-%d %H:%M}, fitted once on earlier data; "
        f"{scored.sum():,} stations scored.\n{weather_note(pl.concat(weather))}"
    )
    return Backtest(
        headline, pl.concat(forecasts), table, pl.concat(by_horizon), pl.concat(by_station), pl.concat(system)
    )
