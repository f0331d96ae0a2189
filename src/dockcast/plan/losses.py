"""Lost pickups and returns for every starting stock of a station."""

import numpy as np
from numba import njit
from numpy.typing import ArrayLike

from dockcast.core.errors import DockcastError

RATE_IN_A_STEP = 200.0  # keeps exp(-rate) far from underflow
MAX_RATE = 1e6


def expected_lost_trips(
    pickups: ArrayLike, returns: ArrayLike, capacity: ArrayLike, pickup_weight: float = 1.0, return_weight: float = 1.0
) -> np.ndarray:
    """The user dissatisfaction function of Raviv and Kolka (2013).

    F(stock) = ∫ pickup_weight · λ(t) · P(empty at t) + return_weight · μ(t) · P(full at t) dt, where pickups and
    returns are Poisson with hourly rates λ and μ. Rates are by hour, or by station and hour. The result is by stock,
    or by station and stock, with NaN past a station's capacity.

    >>> expected_lost_trips([2, 0.5, 1], [0.5, 3, 1], 4).round(3).tolist()
    [2.612, 1.884, 1.588, 1.741, 2.278]
    """
    taken, left, docks = (np.asarray(values, float) for values in (pickups, returns, capacity))
    if taken.shape != left.shape or taken.ndim not in (1, 2) or docks.shape not in ((), taken.shape[:-1]):
        raise DockcastError(
            f"Rates of shapes {taken.shape} and {left.shape} do not fit a capacity of shape {docks.shape}. "
            "Give each by station and hour."
        )
    if (
        not all(((values >= 0) & (values <= MAX_RATE)).all() for values in (taken, left, docks))
        or (docks != docks.round()).any()
    ):
        raise DockcastError("Rates must be between 0 and a million, and capacities whole numbers from 0 up.")
    rates = [np.ascontiguousarray(np.atleast_2d(values)) for values in (taken, left)]
    curves = _uniformised(
        rates[0],
        rates[1],
        np.broadcast_to(docks, len(rates[0])).astype(np.int64),
        float(pickup_weight),
        float(return_weight),
    )
    return curves[0] if taken.ndim == 1 else curves


@njit(cache=True, nogil=True)
def _uniformised(
    pickups: np.ndarray, returns: np.ndarray, capacity: np.ndarray, pickup_weight: float, return_weight: float
) -> np.ndarray:
    """Backwards in time: the loss to come after k more events, averaged over the Poisson number of events."""
    most = capacity.max() if len(capacity) else 0
    curves = np.full((len(capacity), most + 1), np.nan)
    now, following, total = np.zeros(most + 3), np.zeros(most + 3), np.zeros(most + 3)
    for station, docks in enumerate(capacity):
        total[:] = 0
        for hour in range(pickups.shape[1] - 1, -1, -1):
            rate = pickups[station, hour] + returns[station, hour]
            steps = int(np.ceil(rate / RATE_IN_A_STEP))
            for _ in range(steps):
                down = pickups[station, hour] / rate
                chance, events = np.exp(-rate / steps), 0
                for stock in range(1, docks + 2):
                    now[stock] = total[stock]
                    total[stock] *= chance
                while events < rate / steps or chance > 1e-13:
                    now[0], now[docks + 2] = now[1] + pickup_weight, now[docks + 1] + return_weight
                    events += 1
                    chance *= rate / steps / events
                    for below in range(docks + 1):
                        following[below + 1] = down * now[below] + (1 - down) * now[below + 2]
                    for below in range(docks + 1):
                        now[below + 1] = following[below + 1]
                        total[below + 1] += chance * following[below + 1]
        for stock in range(docks + 1):
            curves[station, stock] = total[stock + 1]
    return curves


@njit(cache=True, nogil=True)
def replayed_losses(counts: np.ndarray, capacity: np.ndarray, seed: int, orders: int) -> np.ndarray:
    """Lost pickups and lost returns by station and starting stock, with each hour's events in random order.

    `counts` is by direction, hour and station; a fraction is rounded at random. The result is the mean over `orders`.
    All stocks are followed at once: after any events, a stock x has become clip(x + net, low, high).
    """
    np.random.seed(seed)
    lost = np.zeros((2, len(capacity), capacity.max() + 1))
    for station, docks in enumerate(capacity):
        for _ in range(orders):
            net, low, high = 0, 0, docks
            for hour in range(counts.shape[1]):
                pickups, returns = _rounded(counts[0, hour, station]), _rounded(counts[1, hour, station])
                while pickups + returns:
                    if pickups and (not returns or np.random.random() * (pickups + returns) < pickups):
                        if low == 0:
                            lost[0, station, docks if high == 0 else min(max(-net, 0), docks)] += (
                                1  # and every lower stock
                            )
                        pickups, net, low, high = pickups - 1, net - 1, max(low - 1, 0), max(high - 1, 0)
                    else:
                        if high == docks:
                            lost[1, station, 0 if low == docks else min(max(docks - net, 0), docks)] += (
                                1  # and every higher one
                            )
                        returns, net, low, high = returns - 1, net + 1, min(low + 1, docks), min(high + 1, docks)
        for stock in range(docks):
            lost[0, station, docks - stock - 1] += lost[0, station, docks - stock]
            lost[1, station, stock + 1] += lost[1, station, stock]
    return lost / orders


@njit(cache=True, nogil=True)
def _rounded(count: float) -> int:
    whole = int(count)
    return whole if whole == count else whole + (np.random.random() < count - whole)
