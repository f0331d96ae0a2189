"""A model brought up to an origin, and the forecast that follows."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import polars as pl

from dockcast.city.gaps import in_service
from dockcast.core.clock import HOUR
from dockcast.forecast.days import Day, days_in
from dockcast.forecast.features import station_features
from dockcast.forecast.history import History
from dockcast.forecast.known import Known
from dockcast.forecast.model import StationModel, outages_after
from dockcast.forecast.outages import Outages, given_stock
from dockcast.forecast.profiles import Comparison, Profiles
from dockcast.forecast.recording import Recorder
from dockcast.forecast.totals import Totals


@dataclass(frozen=True)
class Outlook:
    """Negative binomial forecasts for the panel's stations.

    Attributes:
        mean: By direction, hour and station.
        extra_variance: Each station's variance beyond Poisson, were the system's total known.
        system_overdispersion: For each hour, a and b in the total's variance = (1 + a) mean + b mean².
        weather: For each hour: `observed`, `forecast`, `scenario`, or `normal` where the model went without.
        trips: `wanted` or `made`. Without status, those turned away are unknown, and so all are `made`.
    """

    mean: np.ndarray
    extra_variance: np.ndarray
    system_overdispersion: np.ndarray
    weather: pl.Series
    trips: str


@dataclass(frozen=True)
class Present:
    """What a model makes of all that came before an origin.

    Attributes:
        model: The model, which has learnt the whole days.
        known: What else was known.
        recorder: The history, cut at the origin.
        profiles: The model's, with the stations that have opened since midnight.
        at_work: Which of their stations have had a trip since then, or have newly begun renting.
        last_hours: The last day learnt, and the hours since.
        outages: The model's, with those hours.
        totals: The system's forecast.
    """

    model: StationModel
    known: Known
    recorder: Recorder
    profiles: Profiles
    at_work: np.ndarray
    last_hours: list[Comparison]
    outages: Outages
    totals: Totals

    @classmethod
    def of(cls, model: StationModel, known: Known, history: History) -> Self:
        """`history` is cut at the origin, and holds all of the city's counts since the model's end."""
        model = model.updated(history)
        profiles, recorder = model.profiles, Recorder.of(history, model.profiles)
        today = next(
            days_in(history, np.arange(history.hour_number(model.learnt_until), len(history.panel.hours))), None
        )
        at_work = known.renting & ~known.was_renting
        if today:
            observed = model.observed(history, today)
            observed[:-1] &= observed[1:]  # files that stop in the middle of a day cut their last hour short
            at_work = at_work | recorder.active(today, observed)
        if (newcomers := recorder.newcomers(at_work | known.renting)).height:
            profiles = profiles.with_stations(newcomers)
            recorder = Recorder.of(history, profiles)
        at_work = recorder.gather(at_work)
        profiles = profiles.opened(at_work, recorder.gather(known.renting))

        last_hours, outages, made = profiles.recent[-1:], model.outages, model.made
        if today:
            recorded = recorder.recorded(today, observed)
            last_hours, outages = [*last_hours, profiles.compare(recorded)], outages_after(outages, recorded)
            made = np.append(made, last_hours[-1].made[model.leading])
        hours = np.flatnonzero(~np.isnan(made))
        hours = hours[hours > hours[-1] - 24 * model.settings.system.recent_days]
        covariates = known.covariates
        origin, rows = (known.origin - covariates.start) // HOUR, covariates.rows(hours + model.start // HOUR)
        totals = Totals(model.system, covariates, origin, rows, made[hours])
        return cls(model, known, recorder, profiles, at_work, last_hours, outages, totals)

    @property
    def history(self) -> History:
        return self.recorder.history

    @property
    def data_end(self) -> int:
        """The end of the last hour with data."""
        return self.known.covariates.start + (int(self.totals.rows[-1]) + 1) * HOUR

    @property
    def started(self) -> np.ndarray:
        """Which of the panel's stations have had a trip, or are known to have opened."""
        return self.recorder.scatter(self.profiles.sums.started)

    def is_open(self) -> np.ndarray:
        """Which of them are still in service: not silent for longer than chance explains, or else renting."""
        sums, is_open = self.profiles.sums, self.profiles.sums.started.copy()
        if len(sums.activity) and (silent := is_open & (sums.activity[-1] == 0) & ~self.at_work).any():
            activity = np.column_stack([sums.activity[:, silent], sums.activity[:, ~silent].sum(axis=1)])
            is_open[silent] = in_service(activity, np.ones(len(activity), bool))[-1, :-1]
        return self.recorder.scatter(is_open) | (self.started & self.known.renting)

    def by_direction(self, totals: np.ndarray) -> np.ndarray:
        """Totals with departures first, from those with the modelled direction first."""
        return totals[::-1] if self.model.leading else totals

    def wanted(self, day: Day, made: np.ndarray, shares: np.ndarray) -> np.ndarray:
        """The profiles' stations' trips wanted, from their shares and the system's trips made."""
        return self.outages.wanted(day, made, shares, self.profiles.settings.least_served)

    def share_out(self, day: Day, made: np.ndarray, *, events: bool = True, recent: bool = True) -> np.ndarray:
        """As `wanted`, with the corrected shares. Explanations leave out `events` or what is `recent`."""
        profiles, origins = self.profiles, np.full(len(day.hours), self.known.origin // HOUR)
        shares = profiles.shares(day, self.recorder.events(day) if events else None, recent=recent)
        totals, settings = self.wanted(day, made, shares).sum(axis=-1), self.model.settings.correction
        features = station_features(profiles, day, totals, shares, self.last_hours, origins, settings)
        shares = self.model.correction.corrected(shares, features if recent else features.without_recent())
        return self.wanted(day, made, shares)

    def outlook(self, hours: np.ndarray) -> Outlook:
        """The forecast of trips wanted at these hour numbers, which run on from the origin."""
        means, extras, system, weather = [], [], [], []
        for day in days_in(self.history, hours):
            totals = self.totals.forecast(day)
            means.append(self.share_out(day, self.by_direction(totals.mean)))
            evidence, lead = self.profiles.evidence(day), day.number - self.profiles.last_day
            extras.append(self.model.correction.extra_variance(means[-1], evidence, lead))
            system.append(totals.overdispersion)
            weather += totals.weather
        mean, extra = (self.recorder.scatter(np.concatenate(parts, axis=1)) for parts in (means, extras))
        trips = "wanted" if self.outages.last.size else "made"
        return Outlook(mean, extra, np.hstack(system), pl.Series("weather", weather), trips)

    def made(self, outlook: Outlook, hours: np.ndarray) -> Outlook:
        """The forecast of trips made: those wanted, less those that stations are expected to turn away."""
        if outlook.trips == "made":
            return outlook
        stations = self.profiles.stations.height
        shares = [self.outages.served(day, stations) for day in days_in(self.history, hours)]
        served = self.recorder.scatter(np.concatenate(shares, axis=1).astype(np.float32))
        mean = given_stock(outlook.mean, served, self.known.stock, self.outages.settings)
        extra_variance = outlook.extra_variance * mean / np.maximum(outlook.mean, 1e-12)
        return replace(outlook, mean=mean, extra_variance=extra_variance, trips="made")

    def recent_errors(self) -> np.ndarray:
        """Trips observed and expected on the last days, by direction, hour and the panel's stations."""
        days = [np.stack([day.observed, day.expected]) for day in self.profiles.recent]
        return self.recorder.scatter(np.concatenate(days, axis=2))
