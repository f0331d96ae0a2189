"""What a move saves, given the stock to be expected when the van arrives."""

from typing import NamedTuple

import numpy as np

from dockcast.core.compiled import compiled
from dockcast.plan.chain import step_backwards, step_forwards

ROUGH = 1e-3  # the chance below which a stock, or a number of riders, is left out


class LaterVans(NamedTuple):
    """How much of a station's later losses is left for later stops to prevent.

    Attributes:
        at_work: By hour from the start of this one: the share of it in which vans are out.
        wait_hours: While they are, the mean time until one can come to a station that is worth it.
        stop_price: What such a stop costs, in the trips that the van would otherwise save.
        bike_price: What each bike that it handles costs.
        horizon_hours: The time over which the weight of a loss falls by a factor of e.
    """

    at_work: np.ndarray
    wait_hours: float
    stop_price: float
    bike_price: float
    horizon_hours: float


@compiled(fastmath=True)
def losses_ahead(
    pickups: np.ndarray,
    returns: np.ndarray,
    capacity: np.ndarray,
    weights: tuple[float, float],
    later: LaterVans,
    slots_in_hour: int,
    slots_kept: int,
) -> np.ndarray:
    """The cost to come from the start of each of the first slots, by slot, station and stock.

    Each station is a control problem of its own, in which a van comes now and then if that is worth its price. This
    is the Lagrangian relaxation of the vans' time. A station that fails within the hour is thus urgent, and one that
    fails tonight is worth about the stop that it will need. Slots that are not kept are taken an hour at a time.
    """
    levels = capacity.max() + 1
    kept, scratch = np.zeros((slots_kept, len(capacity), levels), np.float32), np.zeros((2, levels + 2))
    for station, docks in enumerate(capacity):
        losses, slot = np.zeros(docks + 1), pickups.shape[1] * slots_in_hour
        while slot:
            length = slots_in_hour if slot - slots_in_hour >= slots_kept else 1
            slot -= length
            hour, hours = slot // slots_in_hour, length / slots_in_hour
            taken, left = pickups[station, hour] * hours, returns[station, hour] * hours
            step_backwards(losses, taken, left, weights[0], weights[1], ROUGH, scratch)
            discount = np.exp(-hours / later.horizon_hours)
            for stock in range(docks + 1):
                losses[stock] *= discount
                if slot < slots_kept:
                    kept[slot, station, stock] = losses[stock]
            if later.at_work[hour]:
                _let_a_van_come(losses, 1 - np.exp(-hours * later.at_work[hour] / later.wait_hours), later, scratch)
    return kept


@compiled(inline="always")
def _let_a_van_come(losses: np.ndarray, chance: float, later: LaterVans, scratch: np.ndarray) -> None:
    """With this chance, each stock can be changed for the best other, at the price of a stop and of its bikes."""
    scratch[0, 0] = losses[0]
    for stock in range(1, len(losses)):
        scratch[0, stock] = min(losses[stock], scratch[0, stock - 1] + later.bike_price)
    best = scratch[0, len(losses) - 1]
    for stock in range(len(losses) - 1, -1, -1):
        best = min(scratch[0, stock], best + later.bike_price)
        losses[stock] -= chance * max(losses[stock] - best - later.stop_price, 0.0)


@compiled(fastmath=True)
def gains_on_arrival(
    losses: np.ndarray,
    pickups: np.ndarray,
    returns: np.ndarray,
    capacity: np.ndarray,
    bikes: np.ndarray,
    minute: float,
    slot_minutes: float,
    slots: int,
) -> tuple[np.ndarray, np.ndarray]:
    """The gain of each level at `slots` times, from `minute` past the hour on, and the stock expected then.

    gain(move at t) = Σ P(stock at t) · (losses(stock) - losses(stock + move)), where the part of a move that the stock
    turns out not to allow gains nothing. `losses` is by slot from the start of the hour, station and stock.
    """
    levels = losses.shape[2]
    gains = np.zeros((slots, len(capacity), levels), np.float32)
    expected = np.zeros((slots, len(capacity)), np.int64)
    scratch, shifted = np.zeros((2, levels + 2)), np.zeros(2 * levels, np.float32)
    for station, docks in enumerate(capacity):
        now, chances = bikes[station], np.zeros(docks + 1)
        chances[now] = 1
        for slot in range(slots):
            clock = minute + slot * slot_minutes
            if slot:
                taken, left = _riders(pickups, returns, station, clock - slot_minutes, clock)
                step_forwards(chances, taken, left, ROUGH, scratch)
            position = min(clock / slot_minutes, len(losses) - 1)
            before, after, share = int(position), int(np.ceil(position)), position - int(position)
            for index in range(2 * docks + 1):  # at index stock + level: the losses after moving level - now bikes
                stock = min(max(index - now, 0), docks)
                shifted[index] = (1 - share) * losses[before, station, stock] + share * losses[after, station, stock]
            mean = 0.0
            for stock in range(docks + 1):
                mean += stock * chances[stock]
                if chances[stock] > ROUGH:
                    chance, unmoved = np.float32(chances[stock]), shifted[stock + now]
                    for level in range(docks + 1):
                        gains[slot, station, level] += chance * (unmoved - shifted[np.uint64(stock + level)])
            expected[slot, station] = round(mean)
    return gains, expected


@compiled(inline="always")
def _riders(pickups: np.ndarray, returns: np.ndarray, station: int, start: float, end: float) -> tuple[float, float]:
    """Expected pickups and returns between two minutes. There are none past the last hour."""
    taken = left = 0.0
    for hour in range(int(start // 60), min(int(end // 60) + 1, pickups.shape[1])):
        share = (min(end, 60.0 * hour + 60) - max(start, 60.0 * hour)) / 60
        taken, left = taken + share * pickups[station, hour], left + share * returns[station, hour]
    return taken, left
