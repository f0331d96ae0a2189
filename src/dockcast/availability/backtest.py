"""Scoring past days' forecasts of availability, beside simple baselines."""

from collections.abc import Sequence
from concurrent.futures import Executor
from dataclasses import dataclass
from datetime import date, timedelta

import numpy as np
import polars as pl

from dockcast.availability.baselines import Prediction, baselines
from dockcast.availability.correction import Correction
from dockcast.availability.days import Day, Pattern
from dockcast.availability.features import Forecasts
from dockcast.availability.fitting import pattern_of, run_on_cores
from dockcast.availability.horizons import USUAL_MINUTES, checked_minutes
from dockcast.availability.model import AvailabilityModel, corrected
from dockcast.availability.notices import little_history, passed_on
from dockcast.availability.recent import Cases
from dockcast.availability.result import stock_columns
from dockcast.availability.scores import OUTCOMES, calibration, score_sums, scores_from
from dockcast.availability.settings import AvailabilitySettings
from dockcast.availability.track import FRESH, STEP
from dockcast.city.snapshot import Snapshot
from dockcast.core.clock import MINUTE, midnight, moment_at, parse_moment, zoned
from dockcast.core.errors import DockcastError, require_between
from dockcast.core.notices import Notice
from dockcast.core.summary import Block, Summary
from dockcast.forecast import Moment

MODEL = "dockcast"
FIRST_HOUR, LAST_HOUR = 6, 21  # of the origins
MAX_DAYS = 366
SHARE_JUDGED = 0.01  # a tenth of the scale with fewer of the forecasts says little of calibration


@dataclass(repr=False)
class AvailabilityBacktest(Summary):
    """Forecasts from each whole hour from 06:00 to 21:00, by a model that was fitted before the first.

    Attributes:
        headline: What was scored.
        scores: By model: `brier`, `log_score`, `rmse`, `caught` and `warnings_right`.
        by_horizon: The same by model and `minutes`.
        calibration: The default model's, for each failure and tenth of the scale.
        forecasts: The default model's, for each station that was open at the origin. `actual_bikes`, `is_empty` and
            `is_full` are null, and the row is not scored, where it was closed or unknown at the horizon.
        notices: What to know of the scores.
    """

    headline: str
    scores: pl.DataFrame
    by_horizon: pl.DataFrame
    calibration: pl.DataFrame
    forecasts: pl.DataFrame
    notices: list[Notice]

    @property
    def by_station(self) -> pl.DataFrame:
        """The default model's mean Brier score, and its error in bikes, at each station."""
        brier = ((pl.col("p_empty") - pl.col("is_empty")) ** 2 + (pl.col("p_full") - pl.col("is_full")) ** 2) / 2
        rmse = ((pl.col("bikes") - pl.col("actual_bikes")) ** 2).mean().sqrt()
        by_station = self.forecasts.group_by("station", maintain_order=True)
        return by_station.agg(forecasts=pl.count("actual_bikes"), brier=brier.mean(), rmse=rmse)

    @property
    def calibration_error(self) -> float:
        """The widest gap between chance and outcome, in the tenths that hold 1% of the forecasts or more."""
        judged = self.calibration.filter(pl.col("share") >= SHARE_JUDGED)
        return float(judged.select((pl.col("chance") - pl.col("outcome")).abs().max()).item())

    def blocks(self) -> list[Block]:
        fine = pl.col("brier", "log_score").map_elements("{:.5f}".format, pl.String)
        within = self.forecasts.select(pl.col("actual_bikes").is_between("bikes_p10", "bikes_p90").mean()).item()
        return [
            self.headline,
            self.scores.drop("forecasts").with_columns(fine),
            "`caught` is the share of new failures that were given a chance of a half or more.",
            self.by_horizon.drop("forecasts").with_columns(fine),
            f"Outcomes are within {self.calibration_error:.3f} of the chances, in each tenth of the scale that holds "
            f"1% of the forecasts. {within:.0%} of stocks lay from bikes_p10 to bikes_p90, both included.",
            self.calibration,
            *map(str, self.notices),
        ]


@dataclass(frozen=True)
class _Trial:
    """One day to forecast and score. It is plain data, so it can be sent to a cluster."""

    day: Day
    pattern: Pattern
    correction: Correction | None
    origins: np.ndarray
    minutes: np.ndarray

    def run(self) -> tuple[pl.DataFrame, pl.DataFrame] | None:
        """The model's forecasts, and each model's `score_sums`. None for a day without status."""
        track, horizons = self.day.track, len(self.minutes)
        which, station = np.nonzero(track.is_known(self.origins[:, None], np.arange(track.states.bikes.shape[1])))
        if not len(station):
            return None
        cases = Cases(self.origins, which, station, np.tile(self.minutes, (len(station), 1)))
        forecasts = Forecasts(track, self.pattern, cases)
        chances, minutes, station = (
            corrected(forecasts, self.correction),
            cases.minutes.ravel(),
            station.repeat(horizons),
        )
        rows = cases.rows.repeat(horizons) + minutes * MINUTE // STEP
        bikes, docks = (values[rows.clip(max=len(track.times) - 1), station] for values in track.states[:2])
        was = (state.repeat(horizons) for state in (forecasts.bikes == 0, forecasts.bikes == forecasts.size))
        outcomes = pl.DataFrame(dict(zip(OUTCOMES, (bikes.astype(int), bikes == 0, docks == 0, *was), strict=True)))
        is_known = pl.Series(track.is_known(rows, station))
        sums = [
            score_sums(outcomes.with_columns(minutes=minutes, **values._asdict()).filter(is_known)).with_columns(
                model=pl.lit(name)
            )
            for name, values in ({MODEL: Prediction.of(chances)} | baselines(forecasts)).items()
        ]
        keys = {"station": station, "origin": track.times[cases.rows].repeat(horizons), "minutes": minutes}
        known = outcomes.select(pl.when(is_known).then(pl.exclude("was_empty", "was_full")))
        return pl.DataFrame(keys | stock_columns(chances)).hstack(known), pl.concat(sums)


def backtest_availability(
    city: Snapshot,
    start: Moment,
    days: int,
    *,
    minutes: Sequence[int] = USUAL_MINUTES,
    observed_weather: bool = True,
    settings: AvailabilitySettings | None = None,
    seed: int = 0,
    executor: Executor | None = None,
) -> AvailabilityBacktest:
    """See `City.backtest_availability`."""
    horizons, timezone = checked_minutes(minutes), city.timezone
    if len(odd := horizons[horizons * MINUTE % STEP > 0]):
        raise DockcastError(f"`minutes=` has {odd[0]}. A backtest scores multiples of {STEP // MINUTE}.")
    require_between(days, 1, MAX_DAYS, "`days=`")
    begin = parse_moment(start, timezone)
    first = moment_at(begin, timezone).date()
    last, end = _last_day(city, first, days)
    model = AvailabilityModel.fit(
        city, start, vans=["usual"], observed_weather=observed_weather, settings=settings, seed=seed, executor=executor
    )
    correction = model.corrections["usual"]
    of_forecaster = model.wanted.around(midnight(first, timezone), begin)[1] if model.wanted else []
    results: list[tuple[pl.DataFrame, pl.DataFrame]] = []
    for some_days in model.days.read(model.habits, first, last, end):
        trials = [
            _Trial(day, pattern_of(day, model.days, model.wanted), correction, _origins(day, begin, timezone), horizons)
            for day in some_days
        ]
        results += filter(None, run_on_cores(_Trial.run, trials, executor, "Forecasting days"))
    if not any(sums.height for _, sums in results):
        raise DockcastError(
            f"Nothing can be scored from {first} to {last}: no station was open at a whole hour and at a horizon after "
            f"it, with a status from the {FRESH // MINUTE} minutes before each. Give another `start=`."
        )
    table, sums = (pl.concat(parts) for parts in zip(*results, strict=True))
    table = table.with_columns(city.labels.gather(table["station"]), origin=zoned(table["origin"], timezone))
    scored = table.drop_nulls("actual_bikes")
    headline = (
        f"{scored.height:,} forecasts at {scored['station'].n_unique():,} stations, from each hour from "
        f"{FIRST_HOUR:02}:00 to {LAST_HOUR}:00 on {first} to {last}.{' The data is simulated.' * city.is_simulated}"
    )
    notices = little_history(model.habits.days, model.wanted is not None, correction is not None)
    notices += passed_on(of_forecaster)
    by_horizon = scores_from(sums, ["model", "minutes"]).sort("minutes", maintain_order=True)
    return AvailabilityBacktest(headline, scores_from(sums, ["model"]), by_horizon, calibration(scored), table, notices)


def _last_day(city: Snapshot, first: date, days: int) -> tuple[date, int]:
    """The last date, and the instant after which no status is fresh."""
    city.require("status", purpose="a backtest of availability")
    heard, last = city.status_period(), first + timedelta(days - 1)
    if heard is None or heard[1] < midnight(last, city.timezone):
        ends = f"ends on {moment_at(heard[1], city.timezone):%Y-%m-%d}" if heard else "is empty"
        raise DockcastError(
            f"The city's status {ends}, before the last of {days} days from {first}. "
            "Give an earlier `start=`, or fewer `days=`."
        )
    return last, heard[1] + FRESH


def _origins(day: Day, begin: int, timezone: str) -> np.ndarray:
    times = day.track.times
    clock = zoned(times, timezone).dt
    is_origin = ((clock.minute() == 0) & clock.hour().is_between(FIRST_HOUR, LAST_HOUR)).to_numpy()
    return np.flatnonzero(is_origin & (times >= max(begin, day.period[0])) & (times < day.period[1]))
