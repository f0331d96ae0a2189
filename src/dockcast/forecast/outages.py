"""The share of trips wanted that will be made: a station serves nobody while it is empty, full or out of service."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr

from dockcast.forecast.days import Day
from dockcast.forecast.settings import OutageSettings
from dockcast.forecast.smoothing import with_adjacent_hours


@dataclass(frozen=True)
class Outages:
    """Each station's record of being blocked.

    Attributes:
        settings: Its settings.
        blocked: Weighted hours blocked, by kind of day, direction, clock hour and station.
        hours: Weighted hours with data, in the same shape.
        last: The share of the latest hour that was blocked, by direction and station.
        last_hour: That hour, since 1970.
    """

    settings: OutageSettings
    blocked: np.ndarray
    hours: np.ndarray
    last: np.ndarray
    last_hour: int

    @classmethod
    def empty(cls, settings: OutageSettings) -> "Outages":
        """A record of no station."""
        nothing = np.zeros((2, 2, 24, 0), np.float32)
        return cls(settings, nothing, nothing, np.zeros((2, 0), np.float32), 0)

    def after(self, day: Day, blocked: np.ndarray, is_known: np.ndarray) -> "Outages":
        """The record with these hours, given by direction, hour and station. Further stations follow the old ones."""
        if not is_known.any():
            return self
        decay = np.float32(0.5 ** (len(day.hours) / 24 / self.settings.half_life))
        sums = []
        for old, new in ((self.blocked, blocked * is_known), (self.hours, is_known.astype(np.float32))):
            sums.append(_widened(old * decay, blocked.shape[-1]))
            sums[-1][day.kind] += day.by_clock_hour(new)
        last = int(np.flatnonzero(is_known.any(axis=(0, 2)))[-1])
        return Outages(self.settings, sums[0], sums[1], blocked[:, last].copy(), int(day.since_1970[last]))

    def served(self, day: Day, stations: int) -> np.ndarray:
        """By direction, hour and station. The latest state fades into what is usual at that time of day."""
        prior = self.settings.prior_hours
        all_day = self.blocked.sum(axis=(0, 2))[:, None] / (self.hours.sum(axis=(0, 2))[:, None] + prior)
        blocked, hours = (with_adjacent_hours(sums[day.kind])[:, day.clock] for sums in (self.blocked, self.hours))
        usual = (blocked + prior * all_day) / (hours + prior)
        lasting = np.exp((self.last_hour - day.since_1970) / self.settings.fades_in)[:, None]
        return 1 - _widened(usual + lasting * (self.last[:, None] - usual), stations)

    def wanted(self, day: Day, made: np.ndarray, shares: np.ndarray, least_served: float) -> np.ndarray:
        """Stations' trips wanted, in these shares, such that those served add up to the system's trips `made`."""
        if self.last.size:
            made = made / np.maximum((shares * self.served(day, shares.shape[-1])).sum(axis=-1), least_served)
        return (made[..., None] * shares).astype(np.float32)


def given_stock(wanted: np.ndarray, served: np.ndarray, stock: np.ndarray, settings: OutageSettings) -> np.ndarray:
    """Trips made, moved between stations by what their stock at the origin says of the next hours.

    A station's net flow is a difference of Poisson counts, so about normal, with the trips so far as its variance.

    Args:
        wanted: Trips wanted, by direction, hour from the origin, and station.
        served: The share of them that the stations' records expect to be made.
        stock: Bikes, then free docks, by station. NaN where unknown.
        settings: How far the stock is trusted.
    """
    made = wanted * served
    so_far = np.cumsum(made, axis=1) - made / 2
    room = stock[:, None] - 0.5 + so_far[::-1] - so_far  # less a half, as a continuity correction
    has_room = ndtr(room / np.sqrt(so_far.sum(axis=0) + settings.least_variance))
    trust = settings.stock_weight * np.exp(-np.arange(wanted.shape[1]) / settings.stock_fades_in)[:, None]
    moved = wanted * np.where(np.isnan(has_room), served, served + trust * (has_room - served))
    to_same_total = made.sum(axis=-1, dtype=float) / np.maximum(moved.sum(axis=-1, dtype=float), 1e-12)
    return np.minimum(moved * to_same_total[..., None], wanted).astype(np.float32)


def _widened(values: np.ndarray, stations: int) -> np.ndarray:
    return np.pad(values, [*[(0, 0)] * (values.ndim - 1), (0, stations - values.shape[-1])])
