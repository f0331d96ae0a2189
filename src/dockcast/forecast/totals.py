"""The forecast of the system's total from one origin: its regression, corrected by its recent errors."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from dockcast.forecast.covariates import Covariates
from dockcast.forecast.days import Day
from dockcast.forecast.smoothing import shrunk_ratio
from dockcast.forecast.system import SLOTS, Measures, SystemModel, slots_of


@dataclass(frozen=True)
class DayTotals:
    """The system's forecast for some hours of a day.

    Attributes:
        mean: By direction, the modelled one first, and hour.
        overdispersion: For each hour, a and b in variance = (1 + a) mean + b mean².
        weather: For each hour: `observed`, `forecast`, `scenario`, or `normal` where the model went without.
    """

    mean: np.ndarray
    overdispersion: np.ndarray
    weather: list[str]


@dataclass(frozen=True)
class Totals:
    """The system as seen from an origin.

    Attributes:
        model: The fitted model.
        covariates: The calendar and the weather, as known at the origin.
        origin: Its row in the covariates.
        rows: The rows of the recent hours with data.
        observed: Their trips made.
    """

    model: SystemModel
    covariates: Covariates
    origin: int
    rows: np.ndarray
    observed: np.ndarray

    @cached_property
    def slots(self) -> np.ndarray:
        return slots_of(self.covariates.conditions)

    def measures(self, day: Day) -> Measures:
        """The weather to use: judged to the day's end, so that a short forecast is the start of a long one."""
        first = int(self.covariates.rows(day.since_1970)[0])
        return self.model.measures_in(self.covariates.conditions[first : first + 24 - int(day.clock[0])])

    def forecast(self, day: Day) -> DayTotals:
        """The forecast for a day's hours."""
        rows, measures = self.covariates.rows(day.since_1970), self.measures(day)
        expected = self.model.expected(self.covariates, measures, int(self.rows[0]))
        with_hour_before = np.append(rows[0] - 1, rows)
        trips = expected[with_hour_before] * self._correction(expected[self.rows], with_hour_before)
        if rows[0] - 1 == self.rows[-1]:  # riders who are on their way
            trips[0] = self.observed[-1]
        sources = self.covariates.conditions["source"].gather(rows)
        weather = sources.fill_null("normal").to_list() if measures else ["normal"] * len(rows)
        return DayTotals(
            self.model.both_directions(trips, self.slots[rows]), self._overdispersion(rows, measures, weather), weather
        )

    def _correction(self, expected: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """Factors from recent errors: a lasting level and daily shape, and surprises that fade."""
        settings, age, ahead = self.model.settings, self.rows[-1] - self.rows, rows - self.rows[-1]

        weights, slots = 0.5 ** (age / settings.shape_half_life), self.slots[self.rows]
        trips, usual = (np.bincount(slots, weights * part, SLOTS) for part in (self.observed, expected))
        shape = shrunk_ratio(trips, usual * trips.sum() / usual.sum(), 2 * settings.prior) ** settings.shape_weight
        expected = expected * shape[slots]

        def log_error(half_life: float, prior_hours: float) -> float:
            weights, prior = 0.5 ** (age / half_life), prior_hours * expected.mean() + settings.prior
            return float(np.log(shrunk_ratio(weights @ self.observed, weights @ expected, prior)))

        level = log_error(settings.level_half_life, settings.level_prior_hours)
        fading = sum(
            (log_error(error.half_life, error.prior_hours) - level) * error.weight * np.exp(-ahead / error.fades_in)
            for error in settings.persistence
        )
        return np.exp(level + fading) * shape[self.slots[rows]]

    def is_unseen_kind(self, rows: np.ndarray) -> np.ndarray:
        """Whether hours are on a day off and the regression was fitted on none, or the same for working days."""
        days_off = self.model.training["off"] == 1
        return np.where(self.slots[rows] >= 24, not days_off.any(), days_off.all())

    def _overdispersion(self, rows: np.ndarray, measures: Measures, weather: list[str]) -> np.ndarray:
        settings, (linear, squared) = self.model.settings, self.model.regression(measures).overdispersion
        ahead = rows - self.rows[-1]
        remaining = 1 - sum(error.explains * np.exp(-ahead / error.fades_in) for error in settings.persistence)
        drift = settings.daily_drift**2 * ahead / 24
        weather_days = np.minimum(1 + (rows - self.origin) / 24, settings.weather_error_days)
        weather_error = ("forecast" in weather) * settings.weather_error**2 * weather_days
        unseen_kind = self.is_unseen_kind(rows) * settings.unseen_kind_error**2
        return np.stack([np.full(len(rows), linear), squared * remaining + drift + weather_error + unseen_kind])
