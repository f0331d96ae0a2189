"""Routes for a whole shift, by simulated annealing over the stops and their moves together.

A routing solver needs each stop's move fixed beforehand, and most of the saving lies in choosing it.
A route here has a column for each stop after the van's own station, and the rows `VISIT`, `MOVE` and `COLLECTED`.
"""

from typing import NamedTuple

import numpy as np

from dockcast.core.compiled import compiled
from dockcast.plan.problem import (
    Problem,
    allocating_nothing,
    gain_at,
    is_barred,
    last_departure,
    minutes_at_stop,
    moves_allowed,
)

VISIT, MOVE, COLLECTED = range(3)
GIVE_UP = -1
# The kinds of change, as running totals of their chances.
ADD_PAIR, ADD, REPLACE, REMOVE, SHIFT_BIKE, RELOCATE, REVERSE = 0.15, 0.4, 0.6, 0.7, 0.86, 0.93, 1.0
SWAP_TAILS = 0.15  # the chance that a step is between two vans instead
WILD = 0.1  # the chance that a change reaches anywhere, and not only nearby
NEAR_STOPS = 6
MEETING_NEIGHBOURS = 12
HOPELESS = 20  # temperatures. A worse change is refused without drawing a number


class Visits(NamedTuple):
    """The stops on offer. Each can be made once. A station that needs several vanloads has several, in a row.

    Attributes:
        station: By visit.
        level: The level that it starts from: the station's stock, plus a vanload for each earlier visit.
        least: Its least move.
        greatest: Its greatest move.
        wanted: The move that gains most.
        broken: The broken bikes that it may collect.
        gains: By station and level, in the middle of the shift. They guide changes, and do not judge them.
        nearby: By station: the first visits of the nearest others.
    """

    station: np.ndarray
    level: np.ndarray
    least: np.ndarray
    greatest: np.ndarray
    wanted: np.ndarray
    broken: np.ndarray
    gains: np.ndarray
    nearby: np.ndarray


@compiled
def anneal(
    problem: Problem, visits: Visits, routes: np.ndarray, sizes: np.ndarray, temperature: float, steps: int, seed: int
) -> float:
    """Improve `routes` and `sizes`, which are by van, in place at one temperature. Returns their worth."""
    np.random.seed(seed)
    taken, worths = np.zeros(len(visits.station), np.bool_), np.zeros(len(sizes))
    for van in range(len(sizes)):
        worths[van] = _worth(problem, visits, van, routes[van], sizes[van])
        taken[routes[van, VISIT, : sizes[van]]] = True
    trial, other_trial = np.zeros_like(routes[0]), np.zeros_like(routes[0])
    for _ in range(steps):
        van, other = _pick(len(sizes)), _pick(len(sizes))
        is_swap = van != other and sizes[van] > 0 and np.random.random() < SWAP_TAILS
        if is_swap:
            size, other_size = _swap_tails(visits, routes, sizes, van, other, trial, other_trial)
        else:
            _copy(routes[van], 0, sizes[van], trial, 0)
            size, other_size = _change(visits, trial, sizes[van], taken), 0
        if size == GIVE_UP:
            continue
        worth = _worth(problem, visits, van, trial, size)
        other_worth = _worth(problem, visits, other, other_trial, other_size) if is_swap else worths[other]
        gain = worth - worths[van] + other_worth - worths[other]
        if gain > -HOPELESS * temperature and gain > temperature * np.log(np.random.random()):
            if is_swap:
                _copy(other_trial, 0, other_size, routes[other], 0)
                sizes[other], worths[other] = other_size, other_worth
            else:
                for stop in range(sizes[van]):
                    taken[routes[van, VISIT, stop]] = False
                for stop in range(size):
                    taken[trial[VISIT, stop]] = True
            _copy(trial, 0, size, routes[van], 0)
            sizes[van], worths[van] = size, worth
    return worths.sum()


@allocating_nothing
def _worth(problem: Problem, visits: Visits, van: int, route: np.ndarray, size: int) -> float:
    """Trips saved less the cost of the time, or minus infinity if a rule is broken. It fills in `COLLECTED`.

    A stop at which there is nothing to do is passed over, and marked with a `COLLECTED` below zero.
    """
    load, room = problem.load[van], problem.room[van]
    for stop in range(size):  # most changes fail here, so this comes first
        visit, move = route[VISIT, stop], route[MOVE, stop]
        load -= move
        if not (0 <= load <= room and visits.least[visit] <= move <= visits.greatest[visit]):
            return -np.inf
    if load > problem.last_load[van]:
        return -np.inf
    here, load, aboard = problem.start[van], problem.load[van], problem.broken_load[van]
    clock, saved = problem.ready[van] + minutes_at_stop(problem, here, 0), 0.0
    for stop in range(size):
        visit, move = route[VISIT, stop], route[MOVE, stop]
        station, level = visits.station[visit], visits.level[visit]
        kept = 0 if station == problem.depot else aboard
        collected = max(min(visits.broken[visit], room // 2 - kept, room - kept - load + move), 0)
        if move == 0 and collected == 0 and kept == aboard:
            route[COLLECTED, stop] = -1
            continue
        clock += problem.minutes[here, station]
        least, greatest = moves_allowed(problem, station, level, clock)
        here, load, aboard, route[COLLECTED, stop] = station, load - move, kept + collected, collected
        if not least <= move <= greatest or load + aboard > room or is_barred(problem, station, clock):
            return -np.inf
        saved += gain_at(problem, station, level + move, clock) - gain_at(problem, station, level, clock)
        saved += problem.broken_gain * collected
        clock += minutes_at_stop(problem, station, abs(move) + collected)
    if size and clock > last_departure(problem, van, here):
        return -np.inf
    return saved - problem.minute_cost * (clock + problem.deadline[van] - last_departure(problem, van, here))


@allocating_nothing
def _change(visits: Visits, route: np.ndarray, size: int, taken: np.ndarray) -> int:
    """Change a route at random, mostly keeping the sum of its moves. Returns its new size, or `GIVE_UP`."""
    kind, stop, is_wild = np.random.random() * (1.0 if size else ADD), _pick(size), np.random.random() < WILD
    if kind < REPLACE:
        visit = _free_visit(visits, taken, GIVE_UP if is_wild or not size else route[VISIT, stop])
        if visit == GIVE_UP or size + 2 > route.shape[1]:
            return GIVE_UP
        move, position = _first_guess(visits, visit), min(stop + _pick(2), size)
        if kind < ADD_PAIR:
            partner = _free_visit(visits, taken, GIVE_UP if is_wild else visit)
            if partner == GIVE_UP or visits.station[partner] == visits.station[visit]:
                return GIVE_UP
            if visits.wanted[partner] * move < 0:
                move = np.sign(move) * min(abs(move), abs(visits.wanted[partner]))
            elif not is_wild:
                return GIVE_UP
            size = _insert(route, size, position, visit, move)
            return _insert(route, size, position + _pick(2), partner, -move)
        if kind < ADD:
            if size and _pick(10):
                _spread(visits, route, size, stop, -move)
            return _insert(route, size, position, visit, move)
        surplus = route[MOVE, stop] - move
        route[VISIT, stop], route[MOVE, stop] = visit, move
        _spread(visits, route, size, stop, surplus)
        return size
    other = _pick(size) if _pick(3) == 0 else min(max(stop + _pick(2 * NEAR_STOPS + 1) - NEAR_STOPS, 0), size - 1)
    visit, move = route[VISIT, stop], route[MOVE, stop]
    if kind < REMOVE:
        size = _remove(route, size, stop)
        if size and not is_wild:
            _spread(visits, route, size, stop, move)
    elif kind < SHIFT_BIKE:
        route[MOVE, stop] += 1 if other != stop or _pick(2) else -1
        route[MOVE, other] -= other != stop
    elif kind < RELOCATE:
        _insert(route, _remove(route, size, stop), other, visit, move)
    else:
        first, last = min(stop, other), max(stop, other)
        for offset in range((last - first + 1) // 2):
            for row in (VISIT, MOVE):
                route[row, first + offset], route[row, last - offset] = (
                    route[row, last - offset],
                    route[row, first + offset],
                )
    return size


@allocating_nothing
def _free_visit(visits: Visits, taken: np.ndarray, near: int) -> int:
    """A visit that no van makes, near another or anywhere. `GIVE_UP` if the station drawn has none."""
    if near == GIVE_UP:
        visit = _pick(len(taken))
    else:
        visit = visits.nearby[visits.station[near], int(visits.nearby.shape[1] * np.random.random() ** 2)]
    while taken[visit] and visit + 1 < len(taken) and visits.station[visit + 1] == visits.station[visit]:
        visit += 1
    return GIVE_UP if taken[visit] else visit


@allocating_nothing
def _first_guess(visits: Visits, visit: int) -> int:
    """Most of what a station wants. One that wants nothing may still have bikes or docks to spare."""
    wanted = visits.wanted[visit]
    if wanted != 0:
        return int(wanted * (0.4 + 0.6 * np.random.random()) + 0.5 * np.sign(wanted))
    limit = visits.least[visit] if _pick(2) else visits.greatest[visit]
    return int(np.sign(limit) * (1 + abs(limit) * np.random.random() ** 2))


@allocating_nothing
def _spread(visits: Visits, route: np.ndarray, size: int, around: int, bikes: int) -> None:
    """Leave `bikes` more in all at the stops near one, each bike where it does the most good."""
    step, reach = (1 if bikes > 0 else -1), 1 + _pick(NEAR_STOPS - 1)
    for _ in range(abs(bikes)):
        best, most = min(around, size - 1), -np.inf
        for stop in range(max(around - reach, 0), min(around + reach + 1, size)):
            visit, move = route[VISIT, stop], route[MOVE, stop]
            if visits.least[visit] <= min(move, move + step) and max(move, move + step) <= visits.greatest[visit]:
                station, level = visits.station[visit], visits.level[visit] + move
                gain = visits.gains[station, level + step] - visits.gains[station, level]
                if gain > most:
                    best, most = stop, gain
        route[MOVE, best] += step


@allocating_nothing
def _swap_tails(
    visits: Visits, routes: np.ndarray, sizes: np.ndarray, van: int, other: int, ours: np.ndarray, theirs: np.ndarray
) -> tuple[int, int]:
    """Two vans exchange the rest of their routes, at points close together where they have moved as many bikes."""
    cut = 1 + _pick(sizes[van])
    neighbour = _pick(min(visits.nearby.shape[1], MEETING_NEIGHBOURS))
    meeting = visits.nearby[visits.station[routes[van, VISIT, cut - 1]], neighbour]
    for other_cut in range(sizes[other]):
        if routes[other, VISIT, other_cut] == meeting:
            size, other_size = cut + sizes[other] - other_cut, other_cut + sizes[van] - cut
            is_level = _moved(routes[van], cut) == _moved(routes[other], other_cut)
            if is_level and max(size, other_size) <= routes.shape[2]:
                _copy(routes[van], 0, cut, ours, 0)
                _copy(routes[other], other_cut, sizes[other], ours, cut)
                _copy(routes[other], 0, other_cut, theirs, 0)
                _copy(routes[van], cut, sizes[van], theirs, other_cut)
                return size, other_size
    return GIVE_UP, GIVE_UP


@allocating_nothing
def _moved(route: np.ndarray, stops: int) -> int:
    total = 0
    for stop in range(stops):
        total += route[MOVE, stop]
    return total


@allocating_nothing
def _pick(count: int) -> int:
    return int(np.random.random() * count)


@allocating_nothing
def _copy(source: np.ndarray, first: int, end: int, target: np.ndarray, position: int) -> None:
    for row in range(3):
        for stop in range(end - first):
            target[row, position + stop] = source[row, first + stop]


@allocating_nothing
def _insert(route: np.ndarray, size: int, position: int, visit: int, move: int) -> int:
    for stop in range(size, position, -1):
        route[VISIT, stop], route[MOVE, stop] = route[VISIT, stop - 1], route[MOVE, stop - 1]
    route[VISIT, position], route[MOVE, position] = visit, move
    return size + 1


@allocating_nothing
def _remove(route: np.ndarray, size: int, position: int) -> int:
    for stop in range(position, size - 1):
        route[VISIT, stop], route[MOVE, stop] = route[VISIT, stop + 1], route[MOVE, stop + 1]
    return size - 1
