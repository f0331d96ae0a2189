"""Each day's trips by hour and by station, whether they come from trips, counts or status."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from dockcast.city.calendar import Calendar
from dockcast.city.gaps import runs
from dockcast.city.panel import Panel
from dockcast.core.errors import DockcastError
from dockcast.days.unusual.settings import UnusualSettings

MIN_DAYS = 21
CLOCK_HOURS = 24


@dataclass
class Record:
    """The days that can be judged.

    Attributes:
        dates: In order, with gaps.
        day_off: By day.
        hourly: Day by clock hour: the system's departures, and 0 where they are not known.
        is_known: Like `hourly`.
        profile: Like `hourly`: each hour's usual share of that type of day.
        estimated: By day, whether most of its trips are estimates from status.
        stations: Those for the public.
        activity: Day by station: departures and arrivals together.
        presence: Like `activity`: the station's usual share of the system, or 0 while it is not a part of it.
        left_out: The dates with too large a gap.
    """

    dates: pl.Series
    day_off: np.ndarray
    hourly: np.ndarray
    is_known: np.ndarray
    profile: np.ndarray
    estimated: np.ndarray
    stations: pl.DataFrame
    activity: np.ndarray
    presence: np.ndarray
    left_out: pl.Series

    @property
    def trips(self) -> np.ndarray:
        """By day."""
        return self.hourly.sum(axis=1)

    def exposure(self, hours: slice = slice(None)) -> np.ndarray:
        """By day, what some hours' trips should be in proportion to: the stations present, and the hours known."""
        usual = self.profile[:, hours]
        coverage = (usual * self.is_known[:, hours]).sum(axis=1) / usual.sum(axis=1)
        size = self.presence.sum(axis=1)
        return coverage * np.where(size > 0, size, 1)  # trips may name no station

    @classmethod
    def of(cls, panel: Panel, calendar: Calendar, settings: UnusualSettings) -> Self:
        """Add up a city's panel by day."""
        dates, slots = panel.hours.dt.date().alias("date"), (panel.day, panel.hours.dt.hour().to_numpy())
        dates = pl.date_range(dates[0], dates[-1], eager=True).alias("date")
        day_off = pl.select(calendar.is_day_off(pl.lit(dates))).to_series().to_numpy()
        hourly, is_known = np.zeros((len(dates), CLOCK_HOURS)), np.ones((len(dates), CLOCK_HOURS), bool)
        demand = np.where(panel.observed, panel.demand, 0)
        np.add.at(hourly, slots, demand)
        np.logical_and.at(is_known, slots, panel.observed)
        hourly *= is_known

        # One imaginary trip in each hour keeps every share above zero.
        means = [(hourly[kind].sum(axis=0) + 1) / (is_known[kind].sum(axis=0) + 1) for kind in (~day_off, day_off)]
        profile = np.array([mean / mean.sum() for mean in means])[day_off.astype(int)]
        judged = (profile * is_known).sum(axis=1) >= settings.least_coverage
        if judged.sum() < MIN_DAYS:
            raise DockcastError(
                f"Too few days: {judged.sum()} are complete, and telling the unusual from the usual takes {MIN_DAYS}. "
                "Add more trips, counts or status."
            )
        estimated = np.bincount(panel.day, demand * panel.estimated) > hourly.sum(axis=1) / 2
        public = np.flatnonzero(~panel.stations["service"].to_numpy()[:-1])
        activity = panel.daily[judged][:, public].astype(float)
        known_share = _known_share(panel)[judged][:, public]
        return cls(
            dates.filter(judged),
            day_off[judged],
            hourly[judged],
            is_known[judged],
            profile[judged],
            estimated[judged],
            panel.stations[public],
            activity,
            _presence(activity, known_share, settings.absence_days),
            dates.filter(~judged),
        )


def _known_share(panel: Panel) -> np.ndarray:
    """Day by station: the share of the system's known hours for which the station has a count."""
    shares = []
    for hours in np.split(np.arange(len(panel.day)), np.flatnonzero(np.diff(panel.day)) + 1):
        is_known = ~np.isnan(panel.counts[:, hours[panel.observed[hours]]]).all(axis=0)
        shares.append(is_known.sum(axis=0) / max(len(is_known), 1))
    return np.array(shares)


def _presence(activity: np.ndarray, known_share: np.ndarray, absence_days: int) -> np.ndarray:
    """Stations that open or leave change what is expected. One that shuts for a few days must not."""
    is_used = activity >= 0.5  # an estimate is never quite zero
    present = known_share * (is_used.cumsum(axis=0) > 0)
    for station in np.flatnonzero((~is_used).sum(axis=0) >= absence_days):
        for start, stop in runs(~is_used[:, station]):
            if stop - start >= absence_days:
                present[start:stop, station] = 0
    usual_share = activity.sum(axis=0) / np.maximum(activity.sum(axis=1) @ present, 1)
    return present * usual_share
