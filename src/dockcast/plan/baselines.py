"""Simple dispatchers, to measure `next_stops` against. They take its arguments, and choose only the next stop."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from dockcast.plan.daytime import Route
from dockcast.plan.losses import EQUAL_COSTS, Costs
from dockcast.plan.memo import remembering
from dockcast.plan.targets import WORTH_MOVING
from dockcast.plan.vans import Crew, Vans

NEARLY_EMPTY, NEARLY_FULL = 0.2, 0.8
GREEDY_HORIZONS = (4, 8, 16)  # hours. Their mean loses fewer trips than short ones do


def reactive(
    pickups: np.ndarray,
    returns: np.ndarray,
    capacity: np.ndarray,
    bikes: np.ndarray,
    minutes: np.ndarray,
    crews: Sequence[Crew],
    vans: Vans,
    minute: float = 0.0,
) -> list[Route]:
    """With half a load or more, go to the nearest nearly empty station, else to the nearest nearly full one.

    Bring each station visited to half. It uses no forecast.
    """

    def choose(crew: Crew, free: np.ndarray) -> Route:
        here = crew.station
        move = int(np.clip(capacity[here] // 2 - bikes[here], crew.load - vans.capacity, crew.load))
        has_bikes = 2 * (crew.load - move) >= vans.capacity
        wanting = free & (bikes < NEARLY_EMPTY * capacity if has_bikes else bikes > NEARLY_FULL * capacity)
        return _route(here, move, np.where(wanting, 1 / (minutes[here] + 1), 0))

    return _for_crews_at_stations(crews, len(bikes), choose)


@dataclass
class Greedy:
    """Make the best move here, and go to the stop that saves the most expected trips a minute.

    It values every stop by the stock now, on loss curves from the start of this hour.
    """

    costs: Costs = EQUAL_COSTS

    def __call__(
        self,
        pickups: np.ndarray,
        returns: np.ndarray,
        capacity: np.ndarray,
        bikes: np.ndarray,
        minutes: np.ndarray,
        crews: Sequence[Crew],
        vans: Vans,
        minute: float = 0.0,
    ) -> list[Route]:
        curves = _mean_curves(pickups, returns, capacity, self.costs)

        def gains(stations: np.ndarray, load: int) -> tuple[np.ndarray, np.ndarray]:
            moves, stock = np.arange(load - vans.capacity, load + 1), bikes[stations, None]
            after = (stock + moves).clip(0, capacity[stations, None])
            saved = curves[stations[:, None], stock] - curves[stations[:, None], after] - WORTH_MOVING * abs(moves)
            return moves, np.where(after == stock + moves, saved, -np.inf)

        def choose(crew: Crew, free: np.ndarray) -> Route:
            moves, saved = gains(np.array([crew.station]), crew.load)
            move = int(moves[saved.argmax()])
            moves, saved = gains(np.arange(len(bikes)), crew.load - move)
            spent = minutes[crew.station, :, None] + vans.stop_minutes + abs(moves) * vans.bike_seconds / 60
            rates = np.where(spent < (crew.minutes_left or np.inf), saved / np.maximum(spent, 1e-6), 0)
            return _route(crew.station, move, rates.max(axis=1) * free)

        return _for_crews_at_stations(crews, len(bikes), choose)


@remembering
def _mean_curves(pickups: np.ndarray, returns: np.ndarray, capacity: np.ndarray, costs: Costs) -> np.ndarray:
    rates = np.stack([pickups.T, returns.T])
    return np.mean([costs.of_rates(rates[:, :hours], capacity) for hours in GREEDY_HORIZONS], axis=0)


def _for_crews_at_stations(
    crews: Sequence[Crew], stations: int, choose: Callable[[Crew, np.ndarray], Route]
) -> list[Route]:
    """`choose` is told which stations no van is at or going to. Crews on their way decide when they arrive."""
    free = np.ones(stations, bool)
    free[[crew.station for crew in crews]] = False
    routes = []
    for crew in crews:
        routes.append(_route(crew.station, 0, np.zeros(1)) if crew.arrives_in else choose(crew, free))
        free[routes[-1].stations] = False
    return routes


def _route(here: int, move: int, appeal: np.ndarray) -> Route:
    """A move here, and then the most appealing station, if any appeals."""
    if appeal.max() > 0:
        return Route(np.array([here, appeal.argmax()]), np.array([move, 0]))
    return Route(np.array([here]), np.array([move]))
