"""One van's next few stops, by beam search.

A partial route is worth the sum of its stops' gains, less the cost of its minutes, each discounted by when the stop is
done. Routes that have used different amounts of time are compared by their *promise*: their worth, plus what the rest
of the shift would earn at the going price. Each round extends the most promising ones by a stop.
"""

from typing import NamedTuple

import numpy as np

from dockcast.plan.problem import (
    Problem,
    allocating_nothing,
    gain_at,
    is_barred,
    last_departure,
    minutes_at_stop,
    moves_allowed,
)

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


class _Tables(NamedTuple):
    """A search's working memory."""

    routes: np.ndarray  # those kept in every round so far, from the empty one on
    offers: np.ndarray  # this round's extensions
    offer_of: np.ndarray  # by station, lane and class of load: its row in `offers`
    class_of: np.ndarray  # by load
    discount_of: np.ndarray  # by bikes handled
    ranking: np.ndarray  # by class of load: the most promising offers, best first
    promises: np.ndarray  # theirs


def best_route(problem: Problem, van: int, left: Left, beam: Beam, depth: int) -> np.ndarray:
    """The best route found of at most `depth` stops, as `ROUTE` rows. The first is at the van's own station."""
    room, kept = int(problem.room[van]), beam.width * beam.load_classes
    tables = _Tables(
        np.zeros(1 + depth * kept, ROUTE),
        np.empty(kept * beam.candidates.shape[1] * beam.load_classes + room + 1, ROUTE),
        np.full((len(left.level), beam.lanes, beam.load_classes), EMPTY, np.int32),
        np.arange(room + 1) * beam.load_classes // (room + 1),
        np.exp(-problem.bike_minutes / problem.patience * np.arange(2 * room + 1)),
        np.empty((beam.load_classes, beam.width), np.int64),
        np.empty((beam.load_classes, beam.width)),
    )
    rows, parents = [_search(problem, van, left, beam, depth, tables)], tables.routes["parent"]
    while parents[rows[0]]:
        rows.insert(0, parents[rows[0]])
    return tables.routes[rows]


@allocating_nothing
def _search(problem: Problem, van: int, left: Left, beam: Beam, depth: int, tables: _Tables) -> int:
    """Fill `tables.routes`, and return the row of the one that is worth most."""
    routes, root = tables.routes, tables.routes[0]
    root.station, root.clock = problem.start[van], problem.ready[van]
    root.load, root.broken_load = problem.load[van], problem.broken_load[van]
    first, count, best = 0, 1, 1
    for _ in range(depth):
        offered = 0
        for parent in range(first, count):
            _count_stops(routes, parent, left, 1)
            for choice in range(beam.candidates.shape[1] if parent else 1):
                station = beam.candidates[routes[parent].station, choice] if parent else root.station
                if not parent or station not in (EMPTY, routes[parent].station):
                    offered = _offer_stop(problem, van, left, beam, tables, parent, station, offered)
            _count_stops(routes, parent, left, -1)
        first, count = count, _keep_best(tables, offered, count)
        for row in range(first, count):
            best = row if routes[row].worth > routes[best].worth else best
    return best


@allocating_nothing
def _offer_stop(
    problem: Problem, van: int, left: Left, beam: Beam, tables: _Tables, parent: int, station: int, offered: int
) -> int:
    """Offer a route's next stop with each possible move, and return the new number of offers.

    The empty route's stop is at the van's own station, and all its moves are offered. Other offers replace less
    promising ones in their station, lane and class of load.
    """
    route, room, level, is_first = tables.routes[parent], problem.room[van], left.level[station], parent == 0
    arrival = route.clock + (0.0 if is_first else problem.minutes[route.station, station])
    latest = last_departure(problem, van, station)
    least, greatest = moves_allowed(problem, station, level, arrival)
    aboard = 0 if station == problem.depot else route.broken_load
    space = room - aboard - route.load + min(greatest, route.load)
    collected = max(min(left.broken[station], space, room // 2 - aboard), 0)
    if arrival + minutes_at_stop(problem, station, collected) > latest or is_barred(problem, station, arrival):
        if not is_first:
            return offered
        least = greatest = collected = 0
    aboard += collected
    before = gain_at(problem, station, level, arrival) - problem.broken_gain * collected
    on_parking, lane = np.exp(-(arrival + problem.stop_minutes[station]) / problem.patience), parent % beam.lanes
    for move in range(max(least, route.load + aboard - room), min(greatest, route.load) + 1):
        handled = abs(move) + collected
        done = arrival + minutes_at_stop(problem, station, handled)
        is_allowed = done <= latest if handled else is_first or aboard < route.broken_load
        if not is_allowed:
            continue
        gain = gain_at(problem, station, level + move, arrival) - before
        discount = on_parking * tables.discount_of[handled]
        worth = route.worth + discount * (gain - problem.minute_cost * (done - route.clock))
        promise = worth + discount * beam.price * problem.patience
        row = tables.offer_of[station, lane, tables.class_of[route.load - move]]
        if row == EMPTY or is_first:
            row = tables.offer_of[station, lane, tables.class_of[route.load - move]] = offered
            offered += 1
        elif promise <= tables.offers[row].promise:
            continue
        offer = tables.offers[row]
        offer.parent, offer.station, offer.move, offer.collected = parent, station, move, collected
        offer.load, offer.broken_load = route.load - move, aboard
        offer.clock, offer.worth, offer.promise = done, worth, promise
    return offered


@allocating_nothing
def _keep_best(tables: _Tables, offered: int, count: int) -> int:
    """Append each class's most promising offers to the routes, and clear the offers. Returns the routes' count."""
    ranking, promises = tables.ranking, tables.promises
    for load_class in range(len(ranking)):
        for place in range(ranking.shape[1]):
            promises[load_class, place] = -np.inf
    for row in range(offered):
        offer = tables.offers[row]
        load_class = tables.class_of[offer.load]
        tables.offer_of[offer.station, offer.parent % tables.offer_of.shape[1], load_class] = EMPTY
        if offer.promise > promises[load_class, -1]:
            _rank(ranking[load_class], promises[load_class], row, offer.promise)
    for load_class in range(len(ranking)):
        for place in range(ranking.shape[1]):
            if promises[load_class, place] > -np.inf:
                tables.routes[count] = tables.offers[ranking[load_class, place]]
                count += 1
    return count


@allocating_nothing
def _count_stops(routes: np.ndarray, row: int, left: Left, sign: int) -> None:
    """Take a route's own stops into what is left, or with a `sign` of -1 take them out again."""
    while row:
        stop = routes[row]
        left.level[stop.station] += sign * stop.move
        left.broken[stop.station] -= sign * stop.collected
        row = stop.parent


def candidates(minutes: np.ndarray, gain: np.ndarray, stop_minutes: float, nearest: int, richest: int) -> np.ndarray:
    """By station: its `nearest` others, and the `richest` of the rest in gain for each minute of getting there."""
    chosen, by_gain = np.full((len(minutes), nearest + richest), EMPTY), np.argsort(-gain, kind="stable")
    _choose(minutes, gain.astype(float), by_gain, stop_minutes, nearest, chosen, np.empty(nearest + richest))
    return chosen


@allocating_nothing
def _choose(
    minutes: np.ndarray,
    gain: np.ndarray,
    by_gain: np.ndarray,
    stop_minutes: float,
    nearest: int,
    chosen: np.ndarray,
    scores: np.ndarray,
) -> None:
    for here in range(len(minutes)):
        for place in range(len(scores)):
            scores[place] = -np.inf
        reach = np.inf
        for station in range(len(minutes)):
            if minutes[here, station] < reach and station != here:
                _rank(chosen[here, :nearest], scores[:nearest], station, -minutes[here, station])
                reach = -scores[nearest - 1]
        for station in by_gain[: len(by_gain) if len(scores) > nearest else 0]:
            if gain[station] <= scores[-1] * (reach + stop_minutes):  # even next door, it and the rest would not do
                break
            if minutes[here, station] >= reach and station != here:
                rate = gain[station] / (minutes[here, station] + stop_minutes)
                if rate > scores[-1]:
                    _rank(chosen[here, nearest:], scores[nearest:], station, rate)


@allocating_nothing
def _rank(items: np.ndarray, scores: np.ndarray, item: int, score: float) -> None:
    """Put an item into a list that is best first, and drop the list's last."""
    place = len(items) - 1
    while place and scores[place - 1] < score:
        items[place], scores[place] = items[place - 1], scores[place - 1]
        place -= 1
    items[place], scores[place] = item, score
