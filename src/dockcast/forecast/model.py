"""dockcast's station forecaster."""

from collections import deque
from copy import deepcopy
from dataclasses import dataclass

import numpy as np

from dockcast.core.boosting import boost, boosted
from dockcast.forecast.days import Day, days_in
from dockcast.forecast.distribution import fit_excess
from dockcast.forecast.habits import Habits, over_stations
from dockcast.forecast.history import History
from dockcast.forecast.system import SystemModel

TRAINING_DAYS = 150
TRAINING_ROWS = 400_000
LONGEST_LEAD = 49
DAYS_KEPT = 21
TREES = {"objective": "poisson", "poisson_max_delta_step": 0.05, "learning_rate": 0.16, "num_leaves": 24, "max_bin": 31}
TREES |= {"min_data_in_leaf": 200, "min_sum_hessian_in_leaf": 300, "lambda_l2": 300, "feature_fraction": 0.6}
ROUNDS = 50


@dataclass
class Outlook:
    """Means by direction, hour and station, and what their spread is made of."""

    mean: np.ndarray
    own_excess: np.ndarray  # each station's variance beyond Poisson, were the system's total known
    system_linear: np.ndarray  # by hour
    system_squared: np.ndarray
    recent: np.ndarray  # trips seen and due on the last days, for the spread of groups of stations


def recorded(history: History, day: Day, observed: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A day's counts, and the share of each hour in which a trip could have been made and recorded."""
    counts = history.panel.counts[:, day.hours]
    usable = (~np.isnan(counts) & observed[day.hours, None]).astype(np.float32)
    counts = np.nan_to_num(counts) * usable
    if history.panel.blocked is not None:
        # A trip shows that the station was not blocked for the whole hour, whatever the snapshots say.
        usable *= np.maximum(1 - history.panel.blocked[:, day.hours], 0.15 * (counts > 0))
    return counts, usable


class StationForecaster:
    """rate = the system's total x the station's share, where the share is its habits, corrected by boosted trees.

    Shares add up to one, so stations add up to zones and to the system. Counts are negative binomial.
    """

    def __init__(self, seed: int = 0) -> None:
        self.seed = seed

    def fit(self, history: History) -> None:
        history.require_enough()
        panel, random = history.panel, np.random.default_rng(self.seed)
        self.habits, self.totals = Habits(panel.stations), np.zeros((2, 0))
        self.recent: deque[np.ndarray] = deque(maxlen=DAYS_KEPT)
        days = self._whole_days(history)
        complete = [number for number, day in enumerate(days) if panel.observed[day.hours].any()]
        origins = set(complete[min(7, len(complete) // 3) :][-TRAINING_DAYS:])
        samples = []
        for number, day in enumerate(days):
            if number in origins:
                later = min(number + int(LONGEST_LEAD ** random.random()), len(days) - 1)
                for target, share in ((day, 0.75), (days[later], 0.25)):
                    samples.append(self._sample(history, target, int(share * TRAINING_ROWS / len(origins)), random))
            self._learn(self.habits, history, day, panel.observed, keep=True)
        features, counts, due, evidence = (np.concatenate(parts) for parts in zip(*samples, strict=True))
        self.trees = boost(features, counts, ROUNDS, TREES | {"seed": self.seed}, init_score=np.log(due))
        some = random.permutation(len(counts))[:40_000]
        mean = due[some] * np.exp(boosted(self.trees, features[some]))
        self.excess = fit_excess(counts[some], mean, _spread_terms(mean, evidence[some], features[some, -1]))
        # A city with arrivals alone has those modelled in the departures' place.
        self.order = slice(None) if np.nansum(self.totals[0]) else slice(None, None, -1)
        self.system = SystemModel(history.conditions, self.totals[self.order], self.seed)

    def predict(self, history: History, hours: np.ndarray) -> np.ndarray:
        return self.outlook(history, hours).mean

    def outlook(self, history: History, hours: np.ndarray, opening: np.ndarray | None = None) -> Outlook:
        """The forecast with its spread. `opening` marks stations that are known to be open and have had no trip yet."""
        for day in self._whole_days(history):  # each as it looked that night, however the origins are spaced
            self._learn(self.habits, history, day, history.before(day.hours[-1] + 1).panel.observed, keep=True)
        habits, seen = self.habits, self.totals
        rest = list(days_in(history, np.arange(seen.shape[1], len(history.panel.hours))))
        if rest or opening is not None:
            habits = deepcopy(habits)
            seen = np.hstack(
                [seen, *(self._learn(habits, history, day, history.panel.observed, keep=False) for day in rest)]
            )
            habits.open_stations(habits.started if opening is None else opening)
        totals, linear, squared = self.system.predict(seen[self.order][0], hours)
        totals, live = totals[self.order], np.flatnonzero(habits.started)
        mean, excess = np.zeros((2, 2, len(hours), len(habits.started)), np.float32)
        for day in days_in(history, hours):
            part = day.hours - hours[0]
            shares = habits.shares(day, history.events_at(day.hours))
            cells = (np.arange(2)[:, None, None], np.arange(len(part))[:, None], live)
            features = _features(habits, day, totals[:, part], shares, cells)
            shares[..., live] *= np.exp(boosted(self.trees, features)).reshape(2, len(part), -1)
            mean[:, part] = totals[:, part, None] * shares / over_stations(shares)[..., None]
            excess[:, part] = np.tensordot(
                self.excess, _spread_terms(mean[:, part], habits.evidence(day), day.number - habits.last_day), 1
            )
        return Outlook(mean, excess, linear, squared, np.concatenate(self.recent, axis=2))

    def _whole_days(self, history: History) -> list[Day]:
        """The complete dates that have not been learnt yet."""
        stop = len(history.panel.hours)
        return list(days_in(history, np.arange(self.totals.shape[1], stop + 1)))[:-1]

    def _learn(self, habits: Habits, history: History, day: Day, observed: np.ndarray, *, keep: bool) -> np.ndarray:
        counts, usable = recorded(history, day, observed)
        totals, due = habits.learn(day, counts, usable, history.events_at(day.hours))
        totals = np.where(usable.any(axis=-1), totals, np.nan)
        if keep:
            self.totals = np.hstack([self.totals, totals])
            if usable.any():
                self.recent.append(np.stack([counts * (due > 0), due]))
        return totals

    def _sample(self, history: History, day: Day, size: int, random: np.random.Generator) -> tuple[np.ndarray, ...]:
        """Training rows for a day, from the habits as they stand before it.

        Trees learn shares, so totals are the true ones.
        """
        counts, usable = recorded(history, day, history.panel.observed)
        shares = self.habits.shares(day, history.events_at(day.hours))
        totals = (counts * self.habits.started).sum(axis=-1) / np.maximum(over_stations(shares * usable), 0.25)
        due = (shares * usable * totals[..., None]).ravel()
        # Busy cells say more, so they are drawn more often.
        live = np.flatnonzero(due)
        chosen = live[random.random(len(live)) * np.sqrt(due[live]).sum() < size * np.sqrt(due[live])]
        cells = np.unravel_index(chosen, counts.shape)
        return (
            _features(self.habits, day, totals, shares, cells),
            counts[cells],
            due[chosen],
            self.habits.evidence(day)[cells],
        )


def _features(
    habits: Habits, day: Day, totals: np.ndarray, shares: np.ndarray, cells: tuple[np.ndarray, ...]
) -> np.ndarray:
    """A row for each cell. The last column is the days since the last data."""
    signals = [shares * habits.started.sum(), np.arange(2)[:, None, None], *habits.signals(day, totals)]
    return np.stack(
        [np.broadcast_to(signal, shares.shape)[cells].ravel() for signal in signals], axis=1, dtype=np.float32
    )


def _spread_terms(mean: np.ndarray, evidence: np.ndarray, lead: np.ndarray | int) -> np.ndarray:
    """Riders in groups; a share's own swings; a share that rests on few trips; and one that has had time to change."""
    return np.stack([mean, mean**2, mean**2 / (evidence + 1), mean**2 * np.log(np.maximum(lead, 1))])
