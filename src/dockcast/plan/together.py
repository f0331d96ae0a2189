"""Several vans' next stops, each valued on what the others leave."""

from collections.abc import Sequence

import numpy as np

from dockcast.plan.beam import EMPTY, Beam, Left, best_route
from dockcast.plan.problem import Problem, Stops

PILOT_WIDTH = 2
PILOT_PRICE = 0.15  # of the beam's: too high a price favours quick, trifling stops, and too low a one does little harm


def route_together(
    problem: Problem, beam: Beam, stops: int, planned: Sequence[Sequence[int]], trifle: float, price_share: float
) -> list[Stops]:
    """Routes for all the vans.

    Every van first has its own station. They then choose in the order in which they are free. Last, each tries
    choosing before the nearest van that chose before it, and the two keep whichever way is worth more in all.

    Args:
        problem: What to solve.
        beam: How widely to search, with a first guess at the price of time.
        stops: The most in a route.
        planned: By van: the stations that it was told to go to after its own.
        trifle: Those are kept unless a change is better by this share.
        price_share: The price of a van's time, as a share of the rate at which a quick first route saves trips.
    """
    board = _Board(problem, beam, stops, planned, trifle)
    order = np.argsort(problem.ready, kind="stable").tolist()
    for van in order:
        board.put(van, best_route(problem, van, board.left, beam, 1))
    for van in order:
        board.set_price(van, price_share)
        board.choose(van)
    for place, van in enumerate(order[1:], start=1):
        board.try_before(van, order[problem.minutes[problem.start[van], problem.start[order[:place]]].argmin()])
    return [Stops(*(route[name].copy() for name in ("station", "move", "collected"))) for route in board.routes]


class _Board:
    """The routes so far, and what they leave."""

    def __init__(self, problem: Problem, beam: Beam, stops: int, planned: Sequence[Sequence[int]], trifle: float):
        self.problem, self.stops, self.planned, self.trifle = problem, stops, planned, trifle
        self.beams = [beam] * len(problem.start)
        self.left = Left(problem.stock.copy(), problem.broken.copy())
        self.routes: list[np.ndarray] = [np.zeros(0)] * len(problem.start)

    def put(self, van: int, route: np.ndarray) -> None:
        for sign, stops in ((-1, self.routes[van]), (1, route)):
            for _, station, move, collected, *_ in stops.tolist():
                self.left.level[station] += sign * move
                self.left.broken[station] -= sign * collected
        self.routes[van] = route

    def set_price(self, van: int, share: float) -> None:
        self.put(van, self.routes[van][:0])
        beam, patience = self.beams[van], self.problem.patience
        pilot = beam._replace(width=PILOT_WIDTH, price=PILOT_PRICE * beam.price)
        route = best_route(self.problem, van, self.left, pilot, self.stops)
        start, end = np.exp(-np.array([self.problem.ready[van], route[-1]["clock"]]) / patience)
        rate = max(_worth(route), 0) / max(patience * (start - end), 1e-9)  # for each discounted minute
        self.beams[van] = beam._replace(price=float(share * rate))

    def choose(self, van: int) -> None:
        """The best route, unless one that keeps the planned stops, or at least the next, is nearly as good."""
        self.put(van, self.routes[van][:0])
        best, planned = best_route(self.problem, van, self.left, self.beams[van], self.stops), self.planned[van]
        for kept in sorted({min(len(planned), self.stops - 1), min(len(planned), 1)} - {0}, reverse=True):
            path = [self.problem.start[van], *planned[:kept]]
            route = best_route(self.problem, van, self.left, _along(self.beams[van], path), self.stops)
            if route["station"][: len(path)].tolist() == path and not _beats(_worth(best), _worth(route), self.trifle):
                best = route
                break
        self.put(van, best)

    def try_before(self, van: int, rival: int) -> None:
        ours, theirs = self.routes[van], self.routes[rival]
        self.put(rival, theirs[:1])
        self.choose(van)
        if self.routes[van].tolist() != ours.tolist():
            self.choose(rival)
            margin = self.trifle if len(self.planned[van]) or len(self.planned[rival]) else 0
            if _beats(_worth(self.routes[van]) + _worth(self.routes[rival]), _worth(ours) + _worth(theirs), margin):
                return
        self.put(van, ours)
        self.put(rival, theirs)


def _worth(route: np.ndarray) -> float:
    return float(route[-1]["worth"])


def _beats(worth: float, other: float, margin: float) -> bool:
    return worth - margin * abs(worth) > other


def _along(beam: Beam, path: Sequence[int]) -> Beam:
    """The same beam, but from each station of the path it can only follow the path."""
    choices = beam.candidates.copy()
    choices[list(path[:-1])] = EMPTY
    for step in range(len(path) - 1):
        choices[path[step], step % choices.shape[1]] = path[step + 1]
    return beam._replace(candidates=choices)
