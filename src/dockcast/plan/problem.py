"""A rebalancing problem as data, and the rules for what a van can do in it.

Overnight routes and daytime dispatch differ only in this data, and in how it is searched. Times are minutes from the
start. A station's *level* is its stock now plus the vans' moves there, whatever riders do meanwhile.

The rules:

- A van begins with a stop at its own station, where it may move nothing.
- Its bikes, working and broken, never exceed its capacity. It leaves only working bikes that it has.
- A level stays within the station's bounds at the time of arrival: see `Problem.lowest`.
- All moves at one station go the same way, so they are possible in whatever order vans arrive.
- No stop begins while its station is barred.
- Every stop ends within the shift. With a depot, the van is back there by then, and broken bikes are unloaded there.
"""

from typing import NamedTuple

import numpy as np

from dockcast.core.compiled import compiled

NO_DEPOT = -1
SLACK = 1e-6  # minutes, for rounding
# For kernels that make no array. Numba then counts no references to their arguments, which would double their time.
allocating_nothing = compiled(_nrt=False, forceinline=True)


class Problem(NamedTuple):
    """Arrays, so that compiled code can take it whole. The depot, if there is one, is a station without riders.

    Attributes:
        gains: By time slot, station and level: the worth, in trips, of bringing the station to that level then.
        trips: The same without priorities, minimums or the cost of handling. Only for telling what a stop saves.
        lowest: By slot and station: the lowest level allowed. It respects the station's minimum, and takes no bike
            that is not there now or is not expected to be there then.
        highest: The highest level allowed, likewise, within working docks.
        slot_minutes: The time between slots. Gains are interpolated between them, and the last goes on.
        stock: Usable bikes now, by station.
        broken: Broken bikes, by station.
        broken_gain: What bringing one back counts for, in trips.
        barred: By station and period: the first and last minute at which no stop may begin.
        minutes: Driving time, station by station.
        depot: The depot's number, or `NO_DEPOT`.
        stop_minutes: By station: the time to park and leave.
        bike_minutes: To load or unload one bike.
        minute_cost: What a minute of a van's work must save, in trips.
        patience: The minutes over which the worth of a later stop falls by a factor of e. It may be infinite.
        start: By van: its station.
        ready: By van: when it is there.
        deadline: By van: the end of its shift.
        room: By van: its capacity.
        load: By van: the working bikes aboard.
        broken_load: By van: the broken bikes aboard.
        last_load: By van: the most working bikes that it may end with.
    """

    gains: np.ndarray
    trips: np.ndarray
    lowest: np.ndarray
    highest: np.ndarray
    slot_minutes: float
    stock: np.ndarray
    broken: np.ndarray
    broken_gain: float
    barred: np.ndarray
    minutes: np.ndarray
    depot: int
    stop_minutes: np.ndarray
    bike_minutes: float
    minute_cost: float
    patience: float
    start: np.ndarray
    ready: np.ndarray
    deadline: np.ndarray
    room: np.ndarray
    load: np.ndarray
    broken_load: np.ndarray
    last_load: np.ndarray


class Stops(NamedTuple):
    """One van's stops in order: their stations, the bikes left (negative: taken), and the broken bikes collected."""

    stations: np.ndarray
    moves: np.ndarray
    collected: np.ndarray


@allocating_nothing
def slot_at(problem: Problem, minute: float) -> tuple[int, int, float]:
    """The slots before and after a time, and the share of the way between them."""
    position = min(minute / problem.slot_minutes, len(problem.gains) - 1)
    return int(position), int(np.ceil(position)), position - int(position)


@allocating_nothing
def gain_at(problem: Problem, station: int, level: int, minute: float) -> float:
    """The worth of bringing a station to a level at a time."""
    before, after, share = slot_at(problem, minute)
    return (1 - share) * problem.gains[before, station, level] + share * problem.gains[after, station, level]


@allocating_nothing
def moves_allowed(problem: Problem, station: int, level: int, minute: float) -> tuple[int, int]:
    """The least and the greatest move that a station at this level allows a van that arrives then."""
    before, after, share = slot_at(problem, minute)
    slot = before if share < 0.5 else after
    least = 0 if level > problem.stock[station] else min(problem.lowest[slot, station] - level, 0)
    greatest = 0 if level < problem.stock[station] else max(problem.highest[slot, station] - level, 0)
    return least, greatest


@allocating_nothing
def is_barred(problem: Problem, station: int, minute: float) -> bool:
    barred = False
    for period in range(problem.barred.shape[1]):
        barred |= problem.barred[station, period, 0] <= minute < problem.barred[station, period, 1]
    return barred


@allocating_nothing
def minutes_at_stop(problem: Problem, station: int, bikes: int) -> float:
    """The time that a stop takes, with this many bikes to handle.

    A first stop without a move takes its time too. So a van that has arrived does not drive on for a trifle.
    """
    if station == problem.depot and not bikes:
        return 0.0
    return problem.stop_minutes[station] + problem.bike_minutes * bikes


@allocating_nothing
def last_departure(problem: Problem, van: int, station: int) -> float:
    """The latest that a van may be done at a station."""
    way_home = 0.0 if problem.depot == NO_DEPOT else problem.minutes[station, problem.depot]
    return problem.deadline[van] - way_home + SLACK
