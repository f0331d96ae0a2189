"""Van routes that save the most trips."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from dockcast.core.errors import DockcastError, require_between, some
from dockcast.core.geometry import distances, to_metres
from dockcast.core.parallel import threads
from dockcast.graph.areas import plain_table
from dockcast.graph.zones import points_of
from dockcast.plan.annealing import anneal
from dockcast.plan.targets import WORTH_MOVING, at, best_stock
from dockcast.read import cells

DEPOT = "depot"
DETOUR = 1.3
NEARBY = 40
TEMPERATURES = 60
STEPS_FOR_A_STOP = 80_000
MAX_STEPS = 60_000_000
RUNS = 2
HEAT = (0.35, 0.004)  # first and last, as shares of what a typical stop saves
TIME_PRICE = 0.15


@dataclass(frozen=True)
class Vans:
    """Vans start empty from the depot, and are back there, empty, by the end of the shift.

    The depot is (latitude, longitude), by default the stations' centroid. `travel_times` is a file or frame with
    `from`, `to` and `minutes`, or a square matrix with ids in its first column; the depot's id is `depot`.
    """

    count: int
    capacity: int = 20
    shift_hours: float = 6.0
    stop_minutes: float = 2.0
    bike_seconds: float = 30.0
    speed_kmh: float = 20.0
    depot: tuple[float, float] | None = None
    travel_times: Any = None

    def __post_init__(self) -> None:
        require_between(self.count, 1, 500, "--vans")
        require_between(self.capacity, 1, 1_000, "--van-capacity")
        require_between(self.shift_hours, 0.01, 24, "--shift-hours")
        require_between(self.stop_minutes, 0, 600, "--stop-minutes")
        require_between(self.bike_seconds, 0, 3_600, "--bike-seconds")
        require_between(self.speed_kmh, 1, 200, "--speed")

    def depot_among(self, stations: pl.DataFrame) -> tuple[float, float]:
        return self.depot or stations.select(pl.col("latitude", "longitude").mean()).row(0)

    def minutes(self, stations: pl.DataFrame) -> np.ndarray:
        """Travel times between the stations and, last, the depot."""
        points = np.vstack([points_of(stations), to_metres(*map(np.array, self.depot_among(stations)))])
        minutes = distances(points, points) * DETOUR / (self.speed_kmh * 1_000 / 60)
        if self.travel_times is not None:
            _fill_given(minutes, [*stations["station"], DEPOT], plain_table(self.travel_times))
        if minutes[-1, :-1].min() * 2 > self.shift_hours * 60 and self.depot:
            raise DockcastError(
                f"No station can be reached from the depot at {self.depot} within a shift. "
                "Give --depot as LATITUDE,LONGITUDE."
            )
        return minutes


def _fill_given(minutes: np.ndarray, ids: list[str], table: pl.DataFrame) -> None:
    """Every pair of stations must be given, one way at least. The depot's times may be left to distance."""
    if {"from", "to", "minutes"} <= {name.lower() for name in table.columns}:
        table = table.rename(str.lower)
    else:
        table = table.rename({table.columns[0]: "from"}).unpivot(index="from", variable_name="to", value_name="minutes")
    rows = pl.DataFrame(
        [
            *(
                cells.identifier(table[end]).replace_strict(ids, range(len(ids)), default=None)
                for end in ("from", "to")
            ),
            cells.numbers(table["minutes"]).alias("minutes"),
        ]
    )
    origin, destination, given = (column.to_numpy() for column in rows.drop_nulls().filter(pl.col("minutes") >= 0))
    known = np.eye(len(ids), dtype=bool)
    for pair in ((destination, origin), (origin, destination)):
        minutes[pair], known[pair] = given, True
    np.fill_diagonal(minutes, 0)
    if len(missing := np.argwhere(~known[:-1, :-1])):
        raise DockcastError(
            f"The travel times lack {some((f'{ids[a]} to {ids[b]}' for a, b in missing), len(missing))}. "
            "Give from, to and minutes for every pair."
        )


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
        spare = vans.shift_hours * 60 - _legs(order, minutes).sum() - vans.stop_minutes * len(order)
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


def _legs(order: np.ndarray, minutes: np.ndarray) -> np.ndarray:
    return minutes[np.append(-1, order), np.append(order, -1)]


def stop_list(
    routes: Sequence[Route],
    stations: pl.DataFrame,
    curves: np.ndarray,
    stock: np.ndarray,
    minutes: np.ndarray,
    vans: Vans,
) -> pl.DataFrame:
    """A row for each stop. `load` is what the van carries on leaving, and minutes count from the start of the shift."""
    nothing = np.zeros(0, int)
    tables, stock = [], stock.copy()
    for van, (order, left) in enumerate(routes or [(nothing, nothing)], start=1):
        handling = vans.stop_minutes + np.abs(left) * vans.bike_seconds / 60
        leaving = np.cumsum(_legs(order, minutes)[:-1] + handling)
        where = stations[order].select(
            van=pl.repeat(van, pl.len()),
            stop=pl.int_range(1, pl.len() + 1),
            station="station",
            name="name",
            latitude="latitude",
            longitude="longitude",
        )
        saved = np.zeros(len(order))
        for stop, (station, bikes) in enumerate(zip(order, left, strict=True)):
            saved[stop] = curves[station, stock[station]] - curves[station, stock[station] + bikes]
            stock[station] += bikes
        tables.append(
            where.with_columns(
                move=left,
                load=-np.cumsum(left),
                arrive_minute=(leaving - handling).round(2),
                leave_minute=leaving.round(2),
                lost_trips_saved=saved.round(4),
            )
        )
    return pl.concat(tables)


def geojson(stops: pl.DataFrame, depot: tuple[float, float] | None) -> dict[str, Any]:
    """A line for each van, from the depot and back, and a point for each stop."""

    def feature(kind: str, coordinates: Any, properties: dict[str, Any]) -> dict[str, Any]:
        return {"type": "Feature", "geometry": {"type": kind, "coordinates": coordinates}, "properties": properties}

    home = [list(depot[::-1])] if depot else []
    lines = [
        feature(
            "LineString",
            home + route.select("longitude", "latitude").to_numpy().tolist() + home,
            {"van": route["van"][0], "lost_trips_saved": route["lost_trips_saved"].sum()},
        )
        for route in stops.partition_by("van")
        if route.height
    ]
    points = [feature("Point", [stop.pop("longitude"), stop.pop("latitude")], stop) for stop in stops.to_dicts()]
    return {"type": "FeatureCollection", "features": lines + points}
