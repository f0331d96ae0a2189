"""The station forecaster's state, and how it learns.

rate = the system's total x the station's share. The share is the station's profile, times a learnt correction. Shares
add up to one, so stations add up to zones and to the system.

The total is of trips made, which are recorded facts, so status cannot add noise to it. Shares are of trips wanted.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from dockcast.city.gaps import observed_hours
from dockcast.core.clock import HOUR, hour_grid
from dockcast.core.errors import DockcastError
from dockcast.forecast.correction import Correction
from dockcast.forecast.days import Day, whole_days
from dockcast.forecast.history import History
from dockcast.forecast.outages import Outages
from dockcast.forecast.profiles import Profiles, Recorded
from dockcast.forecast.recording import Recorder, public_stations
from dockcast.forecast.settings import ForecastSettings
from dockcast.forecast.system import SystemModel
from dockcast.forecast.training import Sampler


@dataclass(frozen=True)
class StationModel:
    """Plain data, which nothing changes: learning further days makes a new one. It always ends at a midnight.

    Attributes:
        settings: Its settings.
        seed: The seed that it was fitted with.
        timezone: The city's.
        start: The instant at which its history starts.
        fitted_until: The instant up to which the system's model and the correction were fitted.
        leading: The direction whose total is modelled: departures (0), unless the city has only arrivals.
        recorded: For each hour learnt, that direction's trips in the files, by which gaps are judged.
        made: Those with an allowance for stations whose counts are unknown; NaN in gaps.
        estimated_hours: How many of those hours were estimated from status.
        profiles: Stations' shares.
        outages: Their record of being blocked. It holds no station until the city has status.
        correction: The shares' correction.
        system: The total's model.
    """

    settings: ForecastSettings
    seed: int
    timezone: str
    start: int
    fitted_until: int
    leading: int
    recorded: np.ndarray
    made: np.ndarray
    estimated_hours: int
    profiles: Profiles
    outages: Outages
    correction: Correction
    system: SystemModel

    @classmethod
    def fit(cls, history: History, settings: ForecastSettings, seed: int) -> Self:
        """Learn from the history's whole days, up to the end of its data."""
        panel, observed = history.panel, history.panel.observed
        days = whole_days(history, 0, history.hour_number(panel.end))
        hours = sum(len(day.hours) for day in days)
        _require_enough(int(observed[:hours].sum()), float(panel.demand[:hours][observed[:hours]].sum()), settings)

        used = panel.daily[: len(days)].sum(axis=0) > 0
        profiles = Profiles.empty(public_stations(history, used), settings.profile)
        recorder, outages = Recorder.of(history, profiles), Outages.empty(settings.outages)
        sampler = Sampler.of([observed[day.hours].any() for day in days], settings.correction, seed)
        examples, totals = [], []
        for position, day in enumerate(days):
            recorded = recorder.recorded(day, observed[day.hours])
            comparison = profiles.compare(recorded)
            if position in sampler.days:
                examples.append(sampler.same_day(profiles, recorded, comparison))
                if (later := sampler.later_day(position)) is not None:
                    target = recorder.recorded(days[later], observed[days[later].hours])
                    examples.append(sampler.long_lead(profiles, day, target))
            profiles.learn(recorded, comparison)
            outages = outages_after(outages, recorded)
            totals.append(comparison.made)

        made = np.hstack(totals).astype(float)
        leading = 0 if np.nansum(made[0]) else 1
        return cls(
            settings=settings,
            seed=seed,
            timezone=panel.timezone,
            start=panel.start,
            fitted_until=panel.start + hours * HOUR,
            leading=leading,
            recorded=panel.totals[leading, :hours],
            made=made[leading],
            estimated_hours=int((panel.estimated & observed)[:hours].sum()),
            profiles=profiles,
            outages=outages,
            correction=Correction.fit(examples, settings.correction, seed),
            system=SystemModel.fit(history, made[[leading, 1 - leading]], settings.system, seed),
        )

    @property
    def learnt_until(self) -> int:
        """The midnight up to which it has learnt."""
        return self.start + len(self.recorded) * HOUR

    @property
    def data_end(self) -> int:
        """The end of the last hour learnt that had data."""
        return self.start + (int(np.flatnonzero(~np.isnan(self.made))[-1]) + 1) * HOUR

    def observed(self, history: History, day: Day) -> np.ndarray:
        """In which of its hours the day that comes next has complete data, judged from nothing later."""
        recorded = np.append(self.recorded, history.panel.totals[self.leading, day.hours])
        hours = hour_grid(self.start, self.start + len(recorded) * HOUR, self.timezone)
        return observed_hours(recorded, hours)[len(self.recorded) :]

    def updated(self, history: History) -> Self:
        """The model after the history's further whole days. Each is learnt as it looked that night.

        So the result is the same whether the days come one at a time or together.
        """
        model = self
        if (missing := -history.hour_number(self.learnt_until)) > 0:  # the city's files start after the model ends
            gap = np.full(missing, np.nan)
            model = replace(self, recorded=np.append(self.recorded, gap), made=np.append(self.made, gap))
        for day in whole_days(history, history.hour_number(model.learnt_until), len(history.panel.hours)):
            model = model._after(history, day)
        return model

    def _after(self, history: History, day: Day) -> Self:
        observed = self.observed(history, day)
        recorder = Recorder.of(history, self.profiles)
        profiles = self.profiles.with_stations(recorder.newcomers(recorder.active(day, observed)))
        recorded = Recorder.of(history, profiles).recorded(day, observed)
        comparison = profiles.compare(recorded)
        profiles.learn(recorded, comparison)
        return replace(
            self,
            recorded=np.append(self.recorded, history.panel.totals[self.leading, day.hours]),
            made=np.append(self.made, comparison.made[self.leading]),
            estimated_hours=self.estimated_hours + int(history.panel.estimated[day.hours[observed]].sum()),
            profiles=profiles,
            outages=outages_after(self.outages, recorded),
        )


def outages_after(outages: Outages, recorded: Recorded) -> Outages:
    """The record with these hours, from the first in which a station is blocked."""
    blocked = recorded.is_known - recorded.usable
    return outages.after(recorded.day, blocked, recorded.is_known) if outages.last.size or blocked.any() else outages


def _require_enough(hours: int, trips: float, settings: ForecastSettings) -> None:
    days = (hours + 1) // 24  # a day may have 23 hours
    if days < settings.fewest_days or trips < settings.fewest_trips:
        raise DockcastError(
            f"Too little history: there are {days} complete days, with {trips:,.0f} trips, before the forecast starts. "
            f"At least {settings.fewest_days} days and {settings.fewest_trips} trips are needed. "
            "Add earlier trips or status, or give a later `start=`."
        )
