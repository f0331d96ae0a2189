"""Lost pickups and returns for every starting stock of a station."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from dockcast.core.compiled import compiled
from dockcast.core.errors import DockcastError
from dockcast.plan.chain import EXACT, checked_counts, checked_rates, step_backwards


@dataclass(frozen=True)
class Costs:
    """What a lost trip counts for.

    Attributes:
        pickup: The weight of a rider who finds no bike.
        dropoff: The weight of a rider who finds no free dock.
    """

    pickup: float = 1.0
    dropoff: float = 1.0

    def __post_init__(self) -> None:
        for name, weight in (("pickup", self.pickup), ("return", self.dropoff)):
            if not 0 <= weight < np.inf:
                raise DockcastError(f"The weight of a lost {name} is {weight:g}. Give a number from 0 up.")
        if not self.pickup + self.dropoff:
            raise DockcastError("The weights of a lost pickup and a lost return are both 0. Raise at least one.")

    def of(self, lost: np.ndarray) -> np.ndarray:
        """The cost of lost pickups, `lost[0]`, and lost returns, `lost[1]`."""
        return self.pickup * lost[0] + self.dropoff * lost[1]

    def of_rates(self, rates: np.ndarray, capacity: np.ndarray) -> np.ndarray:
        """Loss curves for Poisson rates by direction, hour and station."""
        return expected_lost_trips(rates[0].T, rates[1].T, capacity, self.pickup, self.dropoff)


EQUAL_COSTS = Costs()


def expected_lost_trips(
    pickups: ArrayLike, returns: ArrayLike, capacity: ArrayLike, pickup_weight: float = 1.0, return_weight: float = 1.0
) -> np.ndarray:
    """The user dissatisfaction function of Raviv and Kolka (2013).

    F(stock) = ∫ pickup_weight · λ(t) · P(empty at t) + return_weight · μ(t) · P(full at t) dt, where pickups and
    returns are Poisson with hourly rates λ and μ.

    Args:
        pickups: Expected pickups by hour, or by station and hour.
        returns: Expected returns, likewise.
        capacity: Docks: one number, or one for each station.
        pickup_weight: What a lost pickup counts for.
        return_weight: What a lost return counts for.

    Returns:
        Losses by starting stock, or by station and stock, with NaN past a station's capacity.

    Example:
        >>> expected_lost_trips([2, 0.5, 1], [0.5, 3, 1], 4).round(3).tolist()
        [2.612, 1.884, 1.588, 1.741, 2.278]
    """
    taken, left = checked_rates(np.atleast_2d(pickups), np.atleast_2d(returns))
    if not np.isfinite([pickup_weight, return_weight]).all():
        raise DockcastError(f"The weights are {pickup_weight:g} and {return_weight:g}. Give numbers.")
    docks = checked_counts(capacity, len(taken), "capacity")
    curves = _expected(taken, left, docks, float(pickup_weight), float(return_weight))
    return curves[0] if np.ndim(pickups) < 2 else curves


@compiled
def _expected(
    pickups: np.ndarray, returns: np.ndarray, capacity: np.ndarray, pickup_weight: float, return_weight: float
) -> np.ndarray:
    levels = (capacity.max() if len(capacity) else 0) + 1
    curves, scratch = np.full((len(capacity), levels), np.nan), np.zeros((2, levels + 2))
    for station, docks in enumerate(capacity):
        losses = curves[station, : docks + 1]
        losses[:] = 0
        for hour in range(pickups.shape[1] - 1, -1, -1):
            taken, left = pickups[station, hour], returns[station, hour]
            step_backwards(losses, taken, left, pickup_weight, return_weight, EXACT, scratch)
    return curves


@compiled
def replayed_losses(counts: np.ndarray, capacity: np.ndarray, seed: int, orders: int) -> np.ndarray:
    """Lost pickups and lost returns by station and starting stock, with each hour's events in random order.

    `counts` is by direction, hour and station; a fraction is rounded at random. The result is the mean over `orders`.
    """
    np.random.seed(seed)
    lost = np.zeros((2, len(capacity), capacity.max() + 1))
    for station, docks in enumerate(capacity):
        pickups, returns = lost[0, station], lost[1, station]
        for _ in range(orders):
            mark_losses(in_random_order(counts, station), docks, 1.0, pickups, returns)
        spread_marks(docks, pickups, returns)
    return lost / orders


@compiled(inline="always")
def in_random_order(counts: np.ndarray, station: int) -> np.ndarray:
    """A station's riders, -1 for a pickup and 1 for a return, from counts by direction, hour and station."""
    most = 0
    for hour in range(counts.shape[1]):
        most += int(counts[0, hour, station]) + int(counts[1, hour, station]) + 2
    changes, rider = np.empty(most, np.int8), 0
    for hour in range(counts.shape[1]):
        pickups, returns = _rounded(counts[0, hour, station]), _rounded(counts[1, hour, station])
        while pickups + returns:
            taken = int(np.random.random() * (pickups + returns) < pickups if pickups and returns else pickups > 0)
            changes[rider] = 1 - 2 * taken
            pickups, returns, rider = pickups - taken, returns + taken - 1, rider + 1
    return changes[:rider]


@compiled(inline="always")
def mark_losses(changes: np.ndarray, docks: int, weight: float, pickups: np.ndarray, returns: np.ndarray) -> None:
    """Add `weight` at the highest starting stock that loses each pickup, and at the lowest that loses each return.

    All stocks are followed at once: after any riders, a stock x has become clip(x + net, low, high).
    """
    net, low, high = 0, 0, docks
    for change in changes:
        net, low, high = net + change, low + change, high + change
        if low < 0:
            pickups[docks if high < 0 else min(max(-net - 1, 0), docks)] += weight
            low, high = 0, max(high, 0)
        elif high > docks:
            returns[0 if low > docks else min(max(docks - net + 1, 0), docks)] += weight
            low, high = min(low, docks), docks


@compiled(inline="always")
def spread_marks(docks: int, pickups: np.ndarray, returns: np.ndarray) -> None:
    """Turn marks into losses, in place: every lower stock loses that pickup too, and every higher one that return."""
    for stock in range(docks):
        pickups[docks - stock - 1] += pickups[docks - stock]
        returns[stock + 1] += returns[stock]


@compiled
def _rounded(count: float) -> int:
    whole = int(count)
    return whole if whole == count else whole + (np.random.random() < count - whole)
