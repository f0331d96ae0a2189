"""Van routes that save the most trips."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from dockcast.core.parallel import threads
from dockcast.plan.annealing import anneal
from dockcast.plan.targets import WORTH_MOVING, at, best_stock
from dockcast.plan.vans import Vans

NEARBY = 40
TEMPERATURES = 60
STEPS_FOR_A_STOP = 50_000
MAX_STEPS = 40_000_000
RUNS = 2
HEAT = (0.15, 0.01)  # first and last, as shares of what a typical stop saves
TIME_PRICE = 1.0


Route = tuple[np.ndarray, np.ndarray]  # its stations, and the bikes left at each


def van_routes(
    curves: np.ndarray, stock: np.ndarray, minutes: np.ndarray, vans: Vans, seed: int = 0, effort: float = 1.0
) -> list[Route]:
    """Routes over stations with these loss curves and bikes."""
    if len(stock) < 2:
        return []
    station, before, gains = _visits(curves, stock, vans.capacity)
    minutes = minutes[np.ix_(*[np.append(station, -1)] * 2)]
    with threads() as pool:
        searches = pool.map(
            partial(_search, gains, before, minutes, vans, effort), range(seed * RUNS, (seed + 1) * RUNS)
        )
    _, orders = max(searches, key=lambda search: search[0])
    loaded = (_load(order, gains, before, minutes, vans) for order in orders)
    return [(station[order], left) for order, left in loaded if len(order)]


def _visits(curves: np.ndarray, stock: np.ndarray, room: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The visits on offer: their stations, the stock that each starts from, and the gain for each stock that it leaves.

    A station that needs more than a vanload has a further visit for each. Those go one way only, and each has its own
    stretch of the docks, so the stock stays within bounds in whatever order they are made.
    """
    needed = best_stock(curves, stock, cost_of_moving=WORTH_MOVING) - stock
    loads = np.maximum(-(-np.abs(needed) // room), 1)
    station = np.repeat(np.arange(len(stock)), loads)
    earlier = np.arange(len(station)) - np.repeat(loads.cumsum() - loads, loads)
    way = np.sign(needed[station])
    before = stock[station] + way * earlier * room
    change = np.arange(curves.shape[1]) - before[:, None]
    gains = at(curves[station], before)[:, None] - curves[station] - WORTH_MOVING * np.abs(change)
    allowed = (np.abs(change) <= room) & ((earlier == 0)[:, None] | (change * way[:, None] >= 0)) & ~np.isnan(gains)
    return station, before, np.where(allowed, gains, -np.inf)


def stock_after(routes: Sequence[Route], stock: np.ndarray) -> np.ndarray:
    return stock + sum(np.bincount(order, left, len(stock)).astype(int) for order, left in routes)


def _search(
    gains: np.ndarray, stock: np.ndarray, minutes: np.ndarray, vans: Vans, effort: float, seed: int
) -> tuple[float, list[np.ndarray]]:
    shift, count = vans.shift_hours * 60, len(stock)
    longest = int(min(count, shift / max(vans.stop_minutes + vans.bike_seconds / 60, 1))) + 2
    nearby = np.argsort(minutes[:-1, :-1] + np.diag(np.full(count, np.inf)), axis=1)[:, : min(NEARBY, count - 1)].copy()
    wanted = gains.argmax(axis=1) - stock
    routes, sizes = np.zeros((vans.count, 2, longest), np.int64), np.zeros(vans.count, np.int64)
    limits = np.array([vans.capacity, shift, vans.stop_minutes, vans.bike_seconds / 60], float)
    stops = min(count, vans.count * longest // 3 + 1)
    typical = float(np.sort(gains.max(axis=1))[-stops:].mean()) + 1e-9  # what a stop worth making saves
    steps, merit = int(effort * min(stops * STEPS_FOR_A_STOP, MAX_STEPS)) // TEMPERATURES + 1, 0.0
    for round_, heat in enumerate(typical * np.geomspace(*HEAT, TEMPERATURES)):
        # While hot, time has a price, so that routes tighten instead of just filling the shift.
        merit = anneal(
            routes,
            sizes,
            gains,
            stock.astype(np.int64),
            minutes,
            nearby,
            wanted,
            limits,
            heat,
            TIME_PRICE * heat,
            steps,
            (seed * TEMPERATURES + round_) % 2**31,
        )
    return merit, [route[0, :size] for route, size in zip(routes, sizes, strict=True)]


def _load(order: np.ndarray, gains: np.ndarray, stock: np.ndarray, minutes: np.ndarray, vans: Vans) -> Route:
    """The best loads for a van's stops within its capacity and shift, solved exactly by OR-Tools."""
    from ortools.linear_solver import pywraplp

    while len(order) > 1:
        solver = pywraplp.Solver.CreateSolver("SCIP")
        possible = [np.flatnonzero(np.isfinite(gains[visit])) - stock[visit] for visit in order]
        left = [solver.IntVar(int(changes[0]), int(changes[-1]), "") for changes in possible]
        handled, saved = ([solver.NumVar(-solver.infinity(), 1e7, "") for _ in order] for _ in range(2))
        for stop, station in enumerate(order):
            solver.Add(handled[stop] >= left[stop])
            solver.Add(handled[stop] >= -left[stop])
            solver.Add(sum(left[: stop + 1]) <= 0)
            solver.Add(sum(left[: stop + 1]) >= (-vans.capacity if stop < len(order) - 1 else 0))
            curve = gains[station][np.isfinite(gains[station])]
            # A concave gain lies under each of its segments.
            for change, gain, slope in zip(possible[stop], curve, np.diff(curve), strict=False):
                solver.Add(saved[stop] <= gain + slope * (left[stop] - int(change)))
        spare = vans.shift_hours * 60 - legs(order, minutes).sum() - vans.stop_minutes * len(order)
        solver.Add(sum(handled) <= (int(spare * 60 / vans.bike_seconds + 1e-9) if vans.bike_seconds else 1e6))
        solver.Maximize(sum(saved))
        if spare < 0 or solver.Solve() != solver.OPTIMAL:
            order = order[:-1]
            continue
        bikes_left = np.array([round(variable.solution_value()) for variable in left])
        if bikes_left.all():
            return order, bikes_left
        order = order[bikes_left != 0]
    return order[:0], order[:0]


def legs(order: np.ndarray, minutes: np.ndarray) -> np.ndarray:
    return minutes[np.append(-1, order), np.append(order, -1)]
