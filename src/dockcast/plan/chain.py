"""The one model of a station's stock: a birth-death chain on 0 to its working docks.

Pickups and returns are Poisson, at rates that hold for an hour. A pickup from an empty station is lost, and so is a
return to a full one. Run forwards, the chain gives the chance of each stock. Run backwards, it gives the trips that
each stock goes on to lose. Both use uniformisation: average over the Poisson number of riders who come, each of whom
moves the stock by one.
"""

import numpy as np
from numpy.typing import ArrayLike

from dockcast.core.compiled import compiled
from dockcast.core.errors import DockcastError

MAX_RATE = 1e6
MAX_DOCKS = 100_000
RIDERS_IN_A_STEP = 200.0  # keeps exp(-riders) far from underflow
EXACT = 1e-13  # the chance of a number of riders below which the sum stops


def checked_rates(pickups: ArrayLike, returns: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    """Expected pickups and returns as float arrays of one shape."""
    taken, left = (np.array(values, float, order="C") for values in (pickups, returns))
    if taken.shape != left.shape or taken.ndim != 2:
        raise DockcastError(
            f"Pickups of shape {taken.shape} do not fit returns of shape {left.shape}. Give each by station and hour."
        )
    for name, rates in (("pickups", taken), ("returns", left)):
        if rates.size and not (rates.min() >= 0 and rates.max() <= MAX_RATE):
            station, hour = np.argwhere(~((rates >= 0) & (rates <= MAX_RATE)))[0]
            raise DockcastError(
                f"Station {station} has {rates[station, hour]:g} {name} in hour {hour}. "
                "Rates must be between 0 and a million."
            )
    return taken, left


def checked_counts(values: ArrayLike, stations: int, name: str) -> np.ndarray:
    """A whole number for each station. One number stands for all."""
    counts = np.asarray(values, float)
    if counts.shape not in ((), (stations,)):
        raise DockcastError(f"`{name}=` has shape {counts.shape}, for {stations} stations. Give one number for each.")
    counts = np.broadcast_to(counts, stations)
    if len(wrong := np.flatnonzero(~((counts >= 0) & (counts <= MAX_DOCKS) & (counts == counts.round())))):
        raise DockcastError(
            f"`{name}=` is {counts[wrong[0]]:g} at station {wrong[0]}. Give whole numbers from 0 to {MAX_DOCKS:,}."
        )
    return counts.astype(np.int64)


def stock_chances(
    pickups: ArrayLike,
    returns: ArrayLike,
    capacity: ArrayLike,
    bikes: ArrayLike,
    minutes_ahead: ArrayLike,
    *,
    minute: float = 0.0,
    tolerance: float = 1e-9,
) -> np.ndarray:
    """The chance of each stock at later times, if no van comes.

    Args:
        pickups: Expected pickups wanted, by station and hour, from the start of this hour. Past the last hour, its
            rates go on.
        returns: Expected returns wanted, likewise.
        capacity: Working docks, by station.
        bikes: The stock now, by station. More than the capacity counts as full.
        minutes_ahead: The times wanted, in rising order.
        minute: Minutes past the hour now.
        tolerance: About the largest error allowed in a chance. A larger one is quicker.

    Returns:
        Chances by time, station and stock. They are zero past a station's capacity.

    Example:
        With one pickup an hour, the last bike is still there after an hour with a chance of 1/e.

        >>> stock_chances([[1]], [[0]], [2], [1], [60]).round(3).tolist()
        [[[0.632, 0.368, 0.0]]]
    """
    taken, left = checked_rates(pickups, returns)
    docks = checked_counts(capacity, len(taken), "capacity")
    stock = np.minimum(checked_counts(bikes, len(taken), "bikes"), docks)
    times = np.append(0.0, minutes_ahead) + minute
    if not (taken.shape[1] and minute >= 0 and (np.diff(times) >= 0).all() and np.isfinite(times[-1])):
        raise DockcastError(
            f"Cannot look {np.asarray(minutes_ahead).tolist()} minutes ahead from minute {minute:g}. "
            "Give times from 0 up in rising order, and at least one hour of rates."
        )
    return _chances(taken, left, docks, stock, times, tolerance)


@compiled
def _chances(
    pickups: np.ndarray, returns: np.ndarray, docks: np.ndarray, stock: np.ndarray, times: np.ndarray, tolerance: float
) -> np.ndarray:
    levels = (docks.max() if len(docks) else 0) + 1
    chances, scratch = np.zeros((len(times) - 1, len(docks), levels)), np.zeros((2, levels + 2))
    for station in range(len(docks)):
        now, clock = np.zeros(docks[station] + 1), times[0]
        now[stock[station]] = 1
        for moment in range(1, len(times)):
            while clock < times[moment]:
                until = min((clock // 60 + 1) * 60, times[moment])
                hour, share = min(int(clock // 60), pickups.shape[1] - 1), (until - clock) / 60
                step_forwards(now, pickups[station, hour] * share, returns[station, hour] * share, tolerance, scratch)
                clock = until
            for level in range(len(now)):
                chances[moment - 1, station, level] = now[level]
    return chances


@compiled(fastmath=True)
def step_forwards(chances: np.ndarray, pickups: float, returns: float, tolerance: float, scratch: np.ndarray) -> None:
    """Carry the chance of each stock, in place, over a period with this many expected pickups and returns.

    `scratch` has two rows, each at least two longer than `chances`.
    """
    _step(chances, pickups, returns, 0.0, 0.0, True, tolerance, scratch)


@compiled(fastmath=True)
def step_backwards(
    losses: np.ndarray,
    pickups: float,
    returns: float,
    pickup_weight: float,
    return_weight: float,
    tolerance: float,
    scratch: np.ndarray,
) -> None:
    """Turn each stock's losses from the end of a period on, in place, into its losses from the start of it on."""
    _step(losses, pickups, returns, pickup_weight, return_weight, False, tolerance, scratch)


@compiled(fastmath=True)
def _step(
    values: np.ndarray,
    pickups: float,
    returns: float,
    pickup_weight: float,
    return_weight: float,
    forwards: bool,
    tolerance: float,
    scratch: np.ndarray,
) -> None:
    """`scratch` holds the values after some riders and after one more, with a place beyond each end of the docks."""
    riders, levels = pickups + returns, len(values)
    if riders <= 0:
        return
    steps = int(np.ceil(riders / RIDERS_IN_A_STEP))
    down, mean = pickups / riders, riders / steps
    from_below = 1 - down if forwards else down
    for _ in range(steps):
        chance, count, row = np.exp(-mean), 0, 0
        covered = chance
        for level in range(levels):
            scratch[0, level + 1] = values[level]
            values[level] *= chance
        while count < mean or chance * mean > tolerance * (count + 1):
            count += 1
            chance *= mean / count
            covered += chance
            empty, full = scratch[row, 1], scratch[row, levels]
            scratch[row, 0] = 0.0 if forwards else empty + pickup_weight
            scratch[row, levels + 1] = 0.0 if forwards else full + return_weight
            for level in range(levels):
                scratch[1 - row, level + 1] = (
                    from_below * scratch[row, level] + (1 - from_below) * scratch[row, level + 2]
                )
            row = 1 - row
            if forwards:  # a rider who is turned away leaves the stock as it was
                scratch[row, 1] += down * empty
                scratch[row, levels] += (1 - down) * full
            for level in range(levels):
                values[level] += chance * scratch[row, level + 1]
        for level in range(levels):  # more riders than were counted leave things much as the last did
            values[level] += (1 - covered) * scratch[row, level + 1]
