"""A history's counts in the order of a model's stations, which need not be the city's."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from dockcast.forecast.days import Day
from dockcast.forecast.history import History
from dockcast.forecast.profiles import Profiles, Recorded

STATION_COLUMNS = ("station", "latitude", "longitude")


def public_stations(history: History, chosen: np.ndarray) -> pl.DataFrame:
    """The chosen ones of the panel's stations, for `Profiles`. Workshops and the like are no demand."""
    return history.panel.stations.filter(chosen, ~pl.col("service")).select(STATION_COLUMNS).sort("station")


@dataclass(frozen=True)
class Recorder:
    """Reads days for one set of profiles.

    Attributes:
        history: What it reads.
        columns: Each of the profiles' stations' number in the panel; -1 for one that the city no longer has.
        least_usable: The share of an hour that a trip proves usable, whatever the status says.
    """

    history: History
    columns: np.ndarray
    least_usable: float

    @classmethod
    def of(cls, history: History, profiles: Profiles) -> Self:
        numbers = {station: number for number, station in enumerate(history.panel.stations["station"])}
        columns = np.array([numbers.get(station, -1) for station in profiles.stations["station"]], int)
        return cls(history, columns, profiles.settings.least_usable)

    def gather(self, values: np.ndarray) -> np.ndarray:
        """From the panel's stations to the profiles'."""
        gathered = values.take(self.columns, axis=-1)
        gathered[..., self.columns < 0] = 0
        return gathered

    def scatter(self, values: np.ndarray) -> np.ndarray:
        """From the profiles' stations to the panel's. The others get 0."""
        scattered = np.zeros((*values.shape[:-1], self.history.panel.stations.height + 1), values.dtype)
        scattered[..., self.columns] = values
        return scattered[..., :-1]

    def newcomers(self, at_work: np.ndarray) -> pl.DataFrame:
        """Those of the panel's stations at work that the profiles lack."""
        return public_stations(self.history, at_work & ~self.scatter(np.ones(len(self.columns), bool)))

    def active(self, day: Day, observed: np.ndarray) -> np.ndarray:
        """The panel's stations with a trip in those of the day's hours that were `observed`."""
        return np.nansum(self.history.panel.counts[:, day.hours[observed]], axis=(0, 1)) > 0

    def events(self, day: Day) -> np.ndarray | None:
        """By hour and station, whether an event is on."""
        events = self.history.events_at(day.hours)
        return None if events is None else self.gather(events)

    def recorded(self, day: Day, observed: np.ndarray) -> Recorded:
        """The day's counts. `observed` says in which of its hours the files are complete."""
        panel, hours = self.history.panel, slice(day.hours[0], day.hours[-1] + 1)
        counts = self.gather(panel.counts[:, hours])
        is_known = ~np.isnan(counts) & observed[:, None]
        counts, usable = np.where(is_known, counts, 0), is_known.astype(np.float32)
        if panel.blocked is not None:
            unblocked = 1 - np.nan_to_num(self.gather(panel.blocked[:, hours]))
            usable *= np.maximum(unblocked, np.float32(self.least_usable) * (counts > 0))
        return Recorded(day, counts, is_known, usable, self.events(day))
