"""The system's hourly departures and arrivals, from the calendar, the weather and its recent errors."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
import polars as pl

from dockcast.core.splits import block_folds
from dockcast.demand.columns import WEATHER
from dockcast.demand.features import hourly_features, weather_features
from dockcast.demand.learners import LevelAndTrees
from dockcast.demand.level import days_since_1970
from dockcast.forecast.covariates import Covariates
from dockcast.forecast.distribution import fit_overdispersion
from dockcast.forecast.history import History
from dockcast.forecast.settings import SystemSettings
from dockcast.forecast.smoothing import shrunk_ratio

MEASURES = (*WEATHER, "condition")
SLOTS = 48  # the hours of a working day, then those of a day off
Measures = tuple[str, ...]


def slots_of(conditions: pl.DataFrame) -> np.ndarray:
    """Each row's place among `SLOTS`."""
    is_off = conditions["weekend"] | conditions["holiday"]
    return (conditions["time"].dt.hour() + 24 * is_off.cast(pl.Int64)).to_numpy()


@dataclass(frozen=True)
class Regression:
    """The total from the calendar and some weather measures.

    Attributes:
        measures: The weather that it uses.
        features: The names of its features.
        learner: The fitted model of hourly demand.
        overdispersion: a and b in variance = (1 + a) mean + b mean², by cross-validation.
    """

    measures: Measures
    features: list[str]
    learner: LevelAndTrees
    overdispersion: np.ndarray

    def expected(self, features: pl.DataFrame, day: np.ndarray) -> np.ndarray:
        """Trips, before holiday priors."""
        return np.exp(self.learner.predict(features.select(self.features), day))


@dataclass(frozen=True)
class SystemModel:
    """A regression for whichever weather measures the hours to forecast have, of departures or, lacking them, arrivals.

    Attributes:
        settings: Its settings.
        seed: The seed of its trees.
        training: For each hour with data: `time`, `trips`, `prior` (the holiday priors' factor) and every feature.
        measures: The weather that there was enough of to learn from.
        knows_events: Whether there were events to learn from.
        arrivals_per_ride: By slot, the other direction's trips over those that `riding_into` gives.
        regressions: Those fitted in advance. Any other is fitted from `training` when first needed.
    """

    settings: SystemSettings
    seed: int
    training: pl.DataFrame
    measures: Measures
    knows_events: bool
    arrivals_per_ride: np.ndarray
    regressions: tuple[Regression, ...] = ()
    _on_demand: dict[Measures, Regression] = field(default_factory=dict, init=False, repr=False)

    @classmethod
    def fit(cls, history: History, totals: np.ndarray, settings: SystemSettings, seed: int) -> Self:
        """`totals` is by direction and hour, with the direction to model first, and NaN where unknown."""
        conditions, rows = history.conditions[: totals.shape[1]], np.flatnonzero(~np.isnan(totals[0]))
        past = conditions[rows]
        measures = tuple(name for name in MEASURES if past[name].count() >= 24 * settings.weather_days)
        knows_events = "events" in past.columns and bool(past["events"].sum())
        inputs = [*measures, *["events"] * knows_events]
        training = hourly_features(conditions, history.calendar, inputs, settings.features)[rows].with_columns(
            past["time"], trips=totals[0, rows], prior=settings.holidays.factor(past["time"], history.calendar)
        )
        slots, rides = slots_of(past), _riding_into(totals[0], settings.late_arrivals)[rows]
        rides = rides * ~np.isnan(totals[1, rows])  # hours whose arrivals are unknown say nothing of them
        arrivals, rides = (np.bincount(slots, part, SLOTS) for part in (np.nan_to_num(totals[1, rows]), rides))
        per_ride = shrunk_ratio(arrivals, rides, settings.prior / 2) * arrivals.any()
        return cls(settings, seed, training, measures, knows_events, per_ride)

    def prepared(self, choices: Iterable[Measures]) -> Self:
        """The model with the regressions for these sets of measures fitted in advance."""
        wanted = {*choices, *(regression.measures for regression in self.regressions)}
        return replace(self, regressions=tuple(self.regression(measures) for measures in sorted(wanted)))

    def measures_in(self, conditions: pl.DataFrame) -> Measures:
        """Those that it can use and that most of these hours have."""
        return tuple(name for name in self.measures if conditions[name].count() * 2 > conditions.height)

    def features(self, covariates: Covariates, conditions: pl.DataFrame, measures: Measures) -> pl.DataFrame:
        """The features of consecutive rows of the covariates' conditions."""
        if "events" not in conditions.columns:
            conditions = conditions.with_columns(events=0.0)
        inputs = [*measures, *["events"] * self.knows_events]
        return hourly_features(conditions, covariates.calendar, inputs, self.settings.features)

    def regression(self, measures: Measures) -> Regression:
        """The regression on these measures."""
        for regression in self.regressions:
            if regression.measures == measures:
                return regression
        if measures not in self._on_demand:
            self._on_demand[measures] = self._fit(measures)
        return self._on_demand[measures]

    def _fit(self, measures: Measures) -> Regression:
        settings, training = self.settings, self.training
        unused = [name for name in self.measures if name not in measures]
        features = training.drop("time", "trips", "prior", *feature_names(unused, settings))
        day, trips, prior = days_since_1970(training), training["trips"].to_numpy(), training["prior"].to_numpy()

        def fitted(rows: np.ndarray, rounds: int) -> LevelAndTrees:
            return LevelAndTrees.fit(
                features[rows],
                day[rows],
                (trips / prior)[rows],
                self.seed,
                rounds=rounds,
                poisson=True,
                additive_settings=settings.additive,
                tree_settings=settings.trees,
            )

        recent = np.flatnonzero(day > day[-1] - settings.spread_days)
        is_first_fold, mean = block_folds(training["time"].gather(recent), 2) == 0, np.zeros(len(day))
        halves = recent[is_first_fold], recent[~is_first_fold]
        for test, train in (halves, halves[::-1]) if all(map(len, halves)) else [(recent, recent)]:
            mean[test] = np.exp(fitted(train, settings.spread_rounds).predict(features[test], day[test])) * prior[test]
        overdispersion = fit_overdispersion(trips[recent], mean[recent], np.stack([mean, mean**2])[:, recent])
        return Regression(measures, features.columns, fitted(np.arange(len(day)), settings.rounds), overdispersion)

    def expected(self, covariates: Covariates, measures: Measures, first_row: int) -> np.ndarray:
        """Trips for every row of the covariates from `first_row` on, before the correction by recent errors."""
        if measures not in covariates.expected or covariates.expected[measures][0] > first_row:
            run_in = max(first_row - 24 * (self.settings.features.anomaly_days + 1), 0)
            conditions = covariates.conditions[run_in:]
            features = self.features(covariates, conditions, measures)
            trips = self.regression(measures).expected(features, days_since_1970(conditions))
            trips *= self.settings.holidays.factor(conditions["time"], covariates.calendar)
            covariates.expected[measures] = first_row, np.concatenate([np.full(run_in, np.nan), trips])
        return covariates.expected[measures][1]

    def both_directions(self, trips: np.ndarray, slots: np.ndarray) -> np.ndarray:
        """Trips by direction and hour, from the modelled direction's in those hours and the one before them."""
        rides = _riding_into(trips, self.settings.late_arrivals)
        return np.stack([trips[1:], rides[1:] * self.arrivals_per_ride[slots]])


def feature_names(measures: Iterable[str], settings: SystemSettings) -> list[str]:
    """The features that come from these weather measures."""
    schema = {"time": pl.Datetime("us")} | {name: pl.String if name == "condition" else pl.Float64 for name in measures}
    frame = pl.DataFrame(schema=schema)
    return weather_features(frame, frame, settings.features).columns


def _riding_into(departures: np.ndarray, late: float) -> np.ndarray:
    """The rides that end in each hour, if the share `late` of them end in the hour after their start."""
    before = np.append(np.nan, departures[:-1])
    return (1 - late) * departures + late * np.where(np.isnan(before), departures, before)
