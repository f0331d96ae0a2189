"""The trips that a station loses in a day, for each number of docks that it could have."""

import numpy as np

from dockcast.core.compiled import compiled
from dockcast.invest.past import PastDays
from dockcast.plan.losses import Costs, in_random_order, mark_losses, spread_marks

ORDERS = 3  # random orders of each hour's riders. More changed no saving before the benchmarks' periods
KINDS = 2  # of day: working days, then days off


def daily_losses(days: PastDays, station: int, capacities: np.ndarray, costs: Costs, seed: int) -> np.ndarray:
    """A station's losses on a mean day on which it was open, by kind of day, capacity and starting stock.

    Each kind counts for its share of those days, so the kinds add up. Every capacity meets the same riders in the same
    order, which keeps the curves convex. They are NaN past a capacity.
    """
    played = days.is_open[:, station]
    trips, its_seed = np.ascontiguousarray(days.trips[..., station, None]), (seed * 1_000_003 + station) % 2**31
    lost = _replayed(trips, days.hours[played], days.is_day_off[played].astype(np.int64), capacities, its_seed)
    is_possible = np.arange(lost.shape[-1]) <= capacities[:, None]
    return np.where(is_possible, costs.of(lost) / max(played.sum(), 1), np.nan)


@compiled
def _replayed(trips: np.ndarray, hours: np.ndarray, kinds: np.ndarray, capacities: np.ndarray, seed: int) -> np.ndarray:
    """One station's lost trips on all these days, by direction, kind of day, capacity and starting stock."""
    np.random.seed(seed)
    lost = np.zeros((2, KINDS, len(capacities), capacities.max() + 1))
    for day, kind in enumerate(kinds):
        for _ in range(ORDERS):
            changes = in_random_order(trips[:, hours[day, 0] : hours[day, 1]], 0)
            for option, docks in enumerate(capacities):
                mark_losses(changes, docks, 1.0, lost[0, kind, option], lost[1, kind, option])
    for kind in range(KINDS):
        for option, docks in enumerate(capacities):
            spread_marks(docks, lost[0, kind, option], lost[1, kind, option])
    return lost / ORDERS
