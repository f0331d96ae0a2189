"""Each station's usual share of the system's trips, learnt a day at a time from earlier days alone."""

import numpy as np
import polars as pl
import scipy.sparse as sparse
from scipy.spatial import KDTree

from dockcast.forecast.days import Day
from dockcast.graph.zones import points_of

NEIGHBOURS = 8
SHUT_IF_DUE = 8.0  # a day without a trip, where this many were due, is a closure and teaches nothing
PROFILE_HALF_LIFE = 70
# Running comparisons of trips seen with trips due: what each is kept by, its half-life in days, and its prior count.
TALLIES = {
    "yesterday": ((), 0.5, 4),
    "days": ((), 3, 8),
    "weeks": ((), 12, 12),
    "kind": (("kind",), 10, 10),
    "weekday": (("weekday",), 50, 12),
    "recent hour": (("kind", "hour"), 6, 4),
    "weekday hour": (("weekday", "hour"), 70, 6),
}


def over_stations(values: np.ndarray) -> np.ndarray:
    """Summed in double precision, so that a station that has yet to open does not even change the rounding."""
    return values.sum(axis=-1, dtype=float).astype(np.float32)


def _shrunk(seen: np.ndarray, due: np.ndarray, prior: float) -> np.ndarray:
    return (seen + prior) / (due + prior)


def _ratio(tally: np.ndarray, prior: float) -> np.ndarray:
    return _shrunk(tally[0], tally[1], prior)


def _with_adjacent_hours(values: np.ndarray) -> np.ndarray:
    return values + np.roll(values, 1, axis=-2) + np.roll(values, -1, axis=-2)


class Habits:
    """Arrays are by direction, clock hour and station. A station with little history leans on its neighbours."""

    def __init__(self, stations: pl.DataFrame) -> None:
        size = stations.height
        self.points, self.public = points_of(stations), ~stations["service"].to_numpy()
        self.started, self.near = np.zeros(size, bool), sparse.csr_array((size, size), dtype=np.float32)
        self.trips, self.exposure = np.zeros((2, 2, 2, 24, size), np.float32)  # by kind of day first
        self.usual_totals = np.zeros((2, 2, 2, 24), np.float32)  # sums and their weights
        self.tallies = {
            name: np.zeros(
                (2, 7 if "weekday" in by else 2 if "kind" in by else 1, 2, 24 if "hour" in by else 1, size), np.float32
            )
            for name, (by, _, _) in TALLIES.items()
        }
        self.elasticity = np.zeros((2, 2, size), np.float32)  # how a share moves as the system gets busier
        self.at_events = np.zeros((2, 2, 1, size), np.float32)
        self.silence = np.zeros(size, np.float32)  # trips that were due since the last one
        self.last_day = -1
        self._profiles: dict[int, np.ndarray] = {}

    def open_stations(self, opened: np.ndarray) -> None:
        """Neighbours are among the stations known so far, so that a later opening changes nothing before it."""
        if not (opened & self.public & ~self.started).any():
            return
        self.started, self._profiles = self.started | (opened & self.public), {}
        placed = np.flatnonzero(self.started & ~np.isnan(self.points[:, 0]))
        if (count := min(NEIGHBOURS, len(placed) - 1)) > 0:
            nearest = placed[KDTree(self.points[placed]).query(self.points[placed], list(range(2, count + 2)))[1]]
            self.near = sparse.csr_array(
                (np.ones(nearest.size, np.float32), (np.repeat(placed, count), nearest.ravel())), self.near.shape
            )

    def around(self, values: np.ndarray) -> np.ndarray:
        """Sums over each station's neighbours."""
        return (self.near @ values.reshape(-1, values.shape[-1]).T).T.reshape(values.shape)

    def profile(self, kind: int) -> np.ndarray:
        """The long-run share, narrowed down from the neighbours' to the station's own at that hour."""
        if kind not in self._profiles:
            trips, exposure = self.trips[kind], self.exposure[kind]
            all_trips, all_exposure = (array.sum(axis=(0, 2))[:, None] for array in (self.trips, self.exposure))
            even = np.float32(1 / max(self.started.sum(), 1))
            share = even * _shrunk(self.around(all_trips), self.around(all_exposure) * even, 5)
            share = share * _shrunk(all_trips, all_exposure * share, 2)
            share = share * _shrunk(self.around(trips), self.around(exposure * share), 15)
            share = share * _shrunk(trips.sum(axis=1, keepdims=True), (exposure * share).sum(axis=1, keepdims=True), 10)
            share = share * _shrunk(_with_adjacent_hours(trips), _with_adjacent_hours(exposure * share), 6)
            self._profiles[kind] = share * _shrunk(trips, exposure * share, 5) * self.started
        return self._profiles[kind]

    def _tally(self, name: str, day: Day) -> np.ndarray:
        by = TALLIES[name][0]
        return self.tallies[name][:, day.weekday if "weekday" in by else day.kind if "kind" in by else 0]

    def busyness(self, day: Day, totals: np.ndarray) -> np.ndarray:
        """The log of the system's trips over those usual for the hour, by direction and hour."""
        sums, weights = self.usual_totals[:, day.kind][..., day.clock]
        return np.log(_shrunk(totals, (sums + 1e-3 * totals) / (weights + 1e-3), 10)).astype(np.float32)

    def shares(self, day: Day, events: np.ndarray | None) -> np.ndarray:
        """A first guess at the day's shares, which add up to 1 at each hour."""
        share = (
            self.profile(day.kind)[:, day.clock]
            * np.sqrt(_ratio(self._tally("weeks", day), 12))
            / (1 + self.silence / 30)
        )
        if events is not None:
            everywhere = _ratio(over_stations(self.at_events)[..., None], 10)
            share = np.where(
                events, share * everywhere * _shrunk(self.at_events[0], self.at_events[1] * everywhere, 10), share
            )
        return share / np.maximum(over_stations(share)[..., None], 1e-12)

    def signals(self, day: Day, totals: np.ndarray) -> list[np.ndarray]:
        """What may correct the first guess. Each broadcasts to direction by hour by station."""
        tallies = {
            name: self._tally(name, day)[:, :, day.clock if "hour" in by else slice(None)]
            for name, (by, _, _) in TALLIES.items()
        }
        ratios = {name: _ratio(tally, TALLIES[name][2]) for name, tally in tallies.items()}
        hourly = {
            name: _with_adjacent_hours(self._tally(name, day))[:, :, day.clock]
            for name in ("recent hour", "weekday hour")
        }
        moved, spread = self.elasticity[:, day.kind]
        by_kind = (
            self.trips.sum(axis=(1, 2)) + 5,
            self.exposure.sum(axis=(1, 2)) * self.profile(0).mean(axis=(0, 1)) + 5,
        )
        busyness = self.busyness(day, totals)[..., None]
        return [
            *ratios.values(),
            *(_ratio(tally, 10) for tally in hourly.values()),
            _ratio(self.around(hourly["weekday hour"]), 20),
            _ratio(self.around(tallies["days"]), 20),
            ratios["yesterday"][::-1] / ratios["yesterday"],  # bikes that came yesterday can leave today
            busyness,
            busyness * moved / (spread + 10),
            by_kind[0][1] * by_kind[1][0] / (by_kind[0][0] * by_kind[1][1]),  # a leisure station or a commuters' one
            self.silence,
            day.clock[:, None],
            np.array(day.weekday),
            np.array(day.number - self.last_day),
        ]

    def evidence(self, day: Day) -> np.ndarray:
        """The trips that each share rests on."""
        return _with_adjacent_hours(self.trips[day.kind])[:, day.clock]

    def learn(
        self, day: Day, counts: np.ndarray, usable: np.ndarray, events: np.ndarray | None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Take in a day. `usable` is the share of each hour in which a trip could have been made and recorded.

        Returns the system's trips with those that empty and full stations hid, and the trips that were due.
        """
        active = counts.sum(axis=(0, 1)) > 0
        guess = self.shares(day, events)
        reachable = np.where(self.started.any(), over_stations(guess * usable), 1)
        totals = (counts * self.public).sum(axis=-1) / np.maximum(reachable, 0.25)
        exposure = totals[..., None] * usable
        first_day = active & ~self.started
        self.open_stations(active)
        due = self.profile(day.kind)[:, day.clock] * exposure
        self.silence = np.where(active, 0, self.silence + due.sum(axis=(0, 1))).astype(np.float32)
        teaches = (self.started & (self.silence < SHUT_IF_DUE)) * np.ones(exposure.shape, np.float32)
        teaches[:, :, first_day] *= counts[:, :, first_day].sum(axis=0).cumsum(axis=0) > 0
        if events is not None:
            self.at_events += np.stack([counts, due]).sum(axis=2, keepdims=True, where=events & (teaches > 0))
            teaches *= ~events
        seen_and_due = np.stack([counts * teaches, due * teaches])

        if usable.any():  # nothing is forgotten over a gap
            for name, (by, half_life, _) in TALLIES.items():
                self.tallies[name] *= 0.5 ** (1 / half_life)
                if "hour" in by:
                    self._tally(name, day)[:, :, day.clock] += seen_and_due
                else:
                    self._tally(name, day)[:] += seen_and_due.sum(axis=2, keepdims=True)
            busyness = self.busyness(day, totals)[..., None]
            for array in (self.trips, self.exposure, self.elasticity):
                array *= 0.5 ** (1 / PROFILE_HALF_LIFE)
            self.elasticity[:, day.kind] += np.stack(
                [(seen_and_due[0] - seen_and_due[1]) * busyness, seen_and_due[1] * busyness**2]
            ).sum(axis=(1, 2))
            self.trips[day.kind][:, day.clock] += seen_and_due[0]
            self.exposure[day.kind][:, day.clock] += exposure * teaches
            self.usual_totals *= 0.5 ** (1 / 25)
            recorded = usable.any(axis=-1)
            self.usual_totals[:, day.kind][..., day.clock] += np.stack([totals * recorded, recorded])
            self.last_day, self._profiles = day.number, {}
        return totals, guess * exposure
