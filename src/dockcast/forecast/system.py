"""The system's hourly departures and arrivals, from the calendar and the weather."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from dockcast.core.splits import block_folds
from dockcast.demand.features import all_features
from dockcast.demand.learners import LevelAndTrees, break_factor
from dockcast.demand.level import DAILY_DRIFT, days_since_1970
from dockcast.demand.table import WEATHER
from dockcast.forecast.distribution import fit_excess
from dockcast.forecast.history import MIN_DAYS

FORECAST_WEATHER_ERROR = 0.04**2  # assumed, for each day ahead: there are no past forecasts to measure it on
RECENT_DAYS = 28


@dataclass
class _Fit:
    """A model for one set of weather columns, and its answer for every hour of the conditions."""

    expected: np.ndarray
    excess: np.ndarray


class SystemModel:
    """Fitted once. A model is made for whichever weather columns the hours to forecast turn out to have."""

    def __init__(self, conditions: pl.DataFrame, totals: np.ndarray, seed: int) -> None:
        """`totals` is by direction and hour, NaN where unknown."""
        self.conditions, self.totals, self.seed = conditions, totals, seed
        self.rows = np.flatnonzero(~np.isnan(totals[0]))
        self.day = days_since_1970(conditions)
        self._fits: dict[tuple[str, ...], _Fit] = {}
        time = conditions["time"]
        self.slot = (time.dt.hour() + 24 * ((time.dt.weekday() > 5) | conditions["holiday"]).cast(int)).to_numpy()
        rides = np.nan_to_num(self._ending(totals[0]))
        known = self.rows[self.rows > 0]
        sums = [np.bincount(self.slot[known], values[known], 48) + 5 for values in (np.nan_to_num(totals[1]), rides)]
        self.arrivals_per_ride = sums[0] / sums[1] if np.nansum(totals[1]) else np.zeros(48)

    @staticmethod
    def _ending(departures: np.ndarray) -> np.ndarray:
        """About a quarter of rides end in the hour after their start; `arrivals_per_ride` corrects the rest."""
        return 0.75 * departures + 0.25 * np.append(
            departures[0], np.where(np.isnan(departures[:-1]), departures[1:], departures[:-1])
        )

    def weather_columns(self, hours: np.ndarray) -> tuple[str, ...]:
        """Those that most of these hours have, and that there was enough of to learn from."""
        names = (*WEATHER, "condition")
        ahead, past = self.conditions[hours], self.conditions[self.rows]
        return tuple(
            name for name in names if ahead[name].count() * 2 > len(hours) and past[name].count() >= 24 * MIN_DAYS // 2
        )

    def _fit(self, columns: tuple[str, ...]) -> _Fit:
        if columns not in self._fits:
            inputs = [*columns, *{"events"} & set(self.conditions.columns)]
            frame = self.conditions.select("time", "holiday", *inputs)
            features = all_features(frame, frame.clear(), inputs, {"condition": []} if "condition" in columns else {})
            breaks, rows = break_factor(features), self.rows
            counts = self.totals[0] / breaks[: self.totals.shape[1]]

            def answers(train: np.ndarray, asked: np.ndarray, rounds: int) -> np.ndarray:
                model = LevelAndTrees.fit(
                    features[train], self.day[train], counts[train], self.seed, poisson=True, rounds=rounds
                )
                return np.exp(model.predict(features[asked], self.day[asked])) * breaks[asked]

            recent = rows[rows > rows[-1] - 24 * 365]
            fold = block_folds(frame["time"].gather(recent), 2)
            tested = [recent[fold == number] for number in (0, 1) if (fold == number).any() and (fold != number).any()]
            mean = np.concatenate([answers(np.setdiff1d(recent, test), test, 60) for test in tested])
            excess = fit_excess(self.totals[0, np.concatenate(tested)], mean, np.stack([mean, mean**2]))
            self._fits[columns] = _Fit(answers(rows, np.arange(frame.height), 160), excess)
        return self._fits[columns]

    def _correction(self, expected: np.ndarray, seen: np.ndarray, known: np.ndarray, hours: np.ndarray) -> np.ndarray:
        """Factors from recent errors: a lasting level and daily shape, and the last day's surprise, which fades."""
        age, days_ahead = (known[-1] - known) / 24, (hours - known[-1]) / 24

        def surprise(half_life: float, prior_days: float) -> float:
            weights, prior = 0.5 ** (age / half_life), prior_days * expected[known].mean() * 24 + 10
            return float(np.log((weights @ seen[known] + prior) / (weights @ expected[known] + prior)))

        level = surprise(6, 0.5)
        last_day = (surprise(0.7, 0.1) - level) * 0.55 * np.exp(-days_ahead / 2.5)
        last_hours = (surprise(0.15, 0.03) - level) * 0.7 * np.exp(-days_ahead / 0.25)
        trips, due = (np.bincount(self.slot[known], 0.5 ** (age / 12) * part[known], 48) for part in (seen, expected))
        shape = ((trips + 20) / (due * trips.sum() / due.sum() + 20)) ** 0.7
        return np.exp(level + last_day + last_hours) * shape[self.slot[hours]]

    def predict(self, seen: np.ndarray, hours: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The mean by direction and hour; and by hour, a and b in variance = (1 + a) mean + b mean².

        `seen` holds the departures so far, which correct the level for what has happened since the fit.
        """
        known = np.flatnonzero(~np.isnan(seen))[-24 * RECENT_DAYS :]
        days_ahead = (hours - known[-1]) / 24
        mean, excess = np.zeros((2, len(hours))), np.zeros((2, len(hours)))
        for day in np.unique(self.day[hours]):
            part = self.day[hours] == day
            columns = self.weather_columns(hours[part])
            fit = self._fit(columns)
            corrected = self._correction(fit.expected, seen, known, hours[part])
            mean[0, part] = fit.expected[hours[part]] * corrected
            mean[1, part] = (
                self._ending(fit.expected)[hours[part]] * corrected * self.arrivals_per_ride[self.slot[hours[part]]]
            )
            is_forecast = bool(columns) and (self.conditions["source"].gather(hours[part]) == "forecast").any()
            unsure = (DAILY_DRIFT * days_ahead[part]) + is_forecast * FORECAST_WEATHER_ERROR * np.minimum(
                1 + (hours[part] - hours[0]) / 24, 10
            )
            excess[:, part] = np.stack([np.full(part.sum(), fit.excess[0]), fit.excess[1] + unsure])
        return mean, excess[0], excess[1]
