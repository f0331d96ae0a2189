"""One van's next few stops, by beam search.

A partial route is worth the sum of its stops' gains, less the cost of its minutes, each discounted by when the stop is
done. Routes that have used different amounts of time are compared by their *promise*: their worth, plus what the rest
of the shift would earn at the going price. Each round extends the most promising ones by a stop.
"""

from typing import NamedTuple

import numpy as np

from dockcast.core.compiled import compiled
from dockcast.plan.problem import Problem, gain_at, is_barred, last_departure, minutes_at_stop, moves_allowed

# A partial route: its last stop, the van's state after it, and the row of the route before that stop.
ROUTE = np.dtype(
    [(name, np.int64) for name in ("parent", "station", "move", "collected", "load", "broken_load")]
    + [(name, np.float64) for name in ("clock", "worth", "promise")]
)
EMPTY = -1


class Beam(NamedTuple):
    """How widely to search.

    Attributes:
        candidates: By station: the stations that a van may go on to, padded with `EMPTY`.
        price: The trips that a van can expect to save in a minute.
        width: The routes kept in each round, for each class of load.
        load_classes: Routes compete only within this many classes of load, since taking bikes often saves nothing
            until they are left somewhere.
        lanes: The most routes kept that end at one station with one class of load. A few keep the beam varied.
    """

    candidates: np.ndarray
    price: float
    width: int
    load_classes: int
    lanes: int


class Left(NamedTuple):
    """What other vans' routes leave, by station: its level, and the broken bikes that nobody is to collect."""

    level: np.ndarray
    broken: np.ndarray


@compiled
def best_route(problem: Problem, van: int, left: Left, beam: Beam, depth: int) -> np.ndarray:
    """The best route found of at most `depth` stops, as `ROUTE` rows. The first is at the van's own station."""
    room = problem.room[van]
    routes = np.zeros(1 + depth * beam.width * beam.load_classes, ROUTE)
    root = routes[0]
    root.station, root.clock = problem.start[van], problem.ready[van]
    root.load, root.broken_load = problem.load[van], problem.broken_load[van]
    first, count = 0, 1
    for _ in range(depth):
        offers = _extensions(problem, van, left, beam, routes, first, count)
        first, kept = count, np.zeros(beam.load_classes, np.int64)
        for row in np.argsort(-offers["promise"], kind="mergesort"):
            load_class = offers[row].load * beam.load_classes // (room + 1)
            if kept[load_class] < beam.width:
                kept[load_class] += 1
                routes[count] = offers[row]
                count += 1
    row, rows = 1 + routes["worth"][1:count].argmax(), np.zeros(0, np.int64)
    while row:
        rows, row = np.append(rows, row), routes[row].parent
    return routes[rows[::-1]]


@compiled
def _extensions(
    problem: Problem, van: int, left: Left, beam: Beam, routes: np.ndarray, first: int, count: int
) -> np.ndarray:
    """The most promising ways to add a stop to `routes[first:count]`: one for each station, class of load and lane."""
    room, is_own_station = problem.room[van], first == 0
    classes = room + 1 if is_own_station else min(beam.load_classes, room + 1)
    class_of = np.arange(room + 1) * classes // (room + 1)
    offer_of = np.full((1 if is_own_station else len(left.level), beam.lanes, classes), EMPTY, np.int32)
    offers, offered = np.empty((count - first) * beam.candidates.shape[1] * classes, ROUTE), 0
    discount_of = np.exp(-problem.bike_minutes * np.arange(2 * room + 1) / problem.patience)
    for parent in range(first, count):
        route, lane = routes[parent], parent % beam.lanes
        _count_stops(routes, parent, left, 1)
        for choice in range(1 if is_own_station else beam.candidates.shape[1]):
            station = route.station if is_own_station else beam.candidates[route.station, choice]
            if station == EMPTY or (station == route.station and not is_own_station):
                continue
            arrival = route.clock + (0.0 if is_own_station else problem.minutes[route.station, station])
            latest = last_departure(problem, van, station)
            level = left.level[station]
            least, greatest = moves_allowed(problem, station, level, arrival)
            aboard = 0 if station == problem.depot else route.broken_load
            space = room - aboard - route.load + min(greatest, route.load)
            collected = max(min(left.broken[station], space, room // 2 - aboard), 0)
            if arrival + minutes_at_stop(problem, station, collected) > latest or is_barred(problem, station, arrival):
                if not is_own_station:
                    continue
                least = greatest = collected = 0
            aboard += collected
            before = gain_at(problem, station, level, arrival) - problem.broken_gain * collected
            on_parking = np.exp(-(arrival + problem.stop_minutes[station]) / problem.patience)
            cell = 0 if is_own_station else station
            for move in range(max(least, route.load + aboard - room), min(greatest, route.load) + 1):
                handled = abs(move) + collected
                done = arrival + minutes_at_stop(problem, station, handled)
                if done > latest if handled else not (is_own_station or aboard < route.broken_load):
                    continue
                gain = gain_at(problem, station, level + move, arrival) - before
                discount = on_parking * discount_of[handled]
                worth = route.worth + discount * (gain - problem.minute_cost * (done - route.clock))
                promise = worth + discount * beam.price * problem.patience
                row = offer_of[cell, lane, class_of[route.load - move]]
                if row == EMPTY:
                    row = offer_of[cell, lane, class_of[route.load - move]] = offered
                    offered += 1
                elif promise <= offers[row].promise:
                    continue
                offer = offers[row]
                offer.parent, offer.station, offer.move, offer.collected = parent, station, move, collected
                offer.load, offer.broken_load = route.load - move, aboard
                offer.clock, offer.worth, offer.promise = done, worth, promise
        _count_stops(routes, parent, left, -1)
    return offers[:offered]


@compiled(inline="always")
def _count_stops(routes: np.ndarray, row: int, left: Left, sign: int) -> None:
    """Take a route's own stops into what is left, or with a `sign` of -1 take them out again."""
    while row:
        stop = routes[row]
        left.level[stop.station] += sign * stop.move
        left.broken[stop.station] -= sign * stop.collected
        row = stop.parent


@compiled
def candidates(minutes: np.ndarray, gain: np.ndarray, stop_minutes: float, nearest: int, richest: int) -> np.ndarray:
    """By station: its `nearest` others, and the `richest` of the rest in gain for each minute of getting there."""
    chosen = np.full((len(minutes), nearest + richest), EMPTY)
    scores = np.empty(nearest + richest)
    for here in range(len(minutes)):
        scores[:] = -np.inf
        for station in range(len(minutes)):
            if station != here and -minutes[here, station] > scores[nearest - 1]:
                _rank(chosen[here], scores, 0, nearest, station, -minutes[here, station])
        farthest = -scores[nearest - 1]
        for station in range(len(minutes) if richest else 0):
            if minutes[here, station] >= farthest and station != here:
                rate = gain[station] / (minutes[here, station] + stop_minutes)
                if rate > scores[-1]:
                    _rank(chosen[here], scores, nearest, nearest + richest, station, rate)
    return chosen


@compiled(inline="always")
def _rank(chosen: np.ndarray, scores: np.ndarray, first: int, end: int, station: int, score: float) -> None:
    """Put a station into the list `chosen[first:end]`, which is best first, and drop the list's last."""
    place = end - 1
    while place > first and scores[place - 1] < score:
        chosen[place], scores[place] = chosen[place - 1], scores[place - 1]
        place -= 1
    chosen[place], scores[place] = station, score
