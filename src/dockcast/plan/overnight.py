"""Routes for a whole shift from the depot and back."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from dockcast.core.parallel import threads
from dockcast.plan.annealing import COLLECTED, MOVE, VISIT, Visits, anneal
from dockcast.plan.beam import candidates
from dockcast.plan.problem import Problem, Stops
from dockcast.plan.situation import NO_RULES, Situation, StationRules
from dockcast.plan.targets import WORTH_MOVING
from dockcast.plan.vans import Crew, Vans

SLOT_MINUTES = 60.0


@dataclass(frozen=True)
class AnnealingSettings:
    """How long and how hot to anneal. They were chosen on London's routes, a week before the benchmark's day.

    Attributes:
        steps_for_a_stop: Steps for each stop that the vans can be expected to make.
        max_steps: In one run.
        runs: Independent runs, of which the best is kept. They use a thread each.
        temperatures: How many there are, from the first to the last in equal ratios.
        first_temperature: As a share of what a typical stop saves. A minute costs as much as the temperature, so
            that routes tighten instead of just filling the shift.
        last_temperature: Likewise.
        nearby: The stations near a stop from which new stops are drawn.
    """

    steps_for_a_stop: int = 30_000
    max_steps: int = 10_000_000
    runs: int = 2
    temperatures: int = 60
    first_temperature: float = 0.08
    last_temperature: float = 0.005
    nearby: int = 40


def overnight_situation(
    rates: np.ndarray,
    capacity: np.ndarray,
    bikes: np.ndarray,
    minutes: np.ndarray,
    vans: Vans,
    *,
    minute: float = 0.0,
    rules: StationRules = NO_RULES,
    depot_docks: int = 0,
) -> Situation:
    """The vans at their depot, which is a station without riders after the others.

    Args:
        rates: Expected trips by direction, hour and station.
        capacity: Working docks, by station.
        bikes: Usable bikes, by station.
        minutes: Driving times between the stations and, last, the depot.
        vans: With the bikes that they and the depot start with.
        minute: Minutes past the hour at the start of the shift.
        rules: For the stations and the depot.
        depot_docks: The bikes that may be taken off the street and left at the depot.
    """
    pickups, returns = np.pad(rates.transpose(0, 2, 1), ((0, 0), (0, 1), (0, 0)))
    capacity, bikes = np.append(capacity, vans.depot_bikes + depot_docks), np.append(bikes, vans.depot_bikes)
    depot = len(capacity) - 1
    crews = [Crew(depot, vans.start_load)] * vans.count
    return Situation(pickups, returns, capacity, bikes, minutes, crews, vans, minute, rules, depot)


def hours_needed(vans: Vans, minute: float = 0.0) -> int:
    """For how many whole hours, from this one, `overnight_problem` needs the losses."""
    return int(np.ceil(minute / 60 + vans.shift_hours)) + 1


def overnight_problem(situation: Situation, losses: np.ndarray) -> Problem:
    """The problem in which each bike moved must be worth it, and no van ends with more bikes than it began with.

    `losses` is by hour from this one, station and stock. It lacks the depot.
    """
    problem = situation.problem(_with_depot(losses, situation), SLOT_MINUTES, hours_needed(situation.vans))
    handling = WORTH_MOVING * np.abs(np.arange(problem.gains.shape[2]) - problem.stock[:, None])
    return problem._replace(gains=(problem.gains - handling).astype(np.float32), last_load=problem.load)


def _with_depot(losses: np.ndarray, situation: Situation) -> np.ndarray:
    """Losses for all the situation's places: none at the depot."""
    wider = max(situation.capacity.max() + 1 - losses.shape[2], 0)
    return np.pad(np.nan_to_num(losses).astype(np.float32), ((0, 0), (0, 1), (0, wider)))


def shift_routes(
    problem: Problem, seed: int = 0, effort: float = 1.0, settings: AnnealingSettings = AnnealingSettings()
) -> list[Stops]:
    """Each van's stops, from its own station on. `effort` scales the number of steps, which does not depend on time."""
    visits = _visits(problem, settings.nearby)
    with threads() as pool:
        runs = pool.map(
            partial(_run, problem, visits, effort, settings), range(seed * settings.runs, (seed + 1) * settings.runs)
        )
    _, routes = max(runs, key=lambda run: run[0])
    made = (route[:, route[COLLECTED] >= 0] for route in routes)
    return [
        Stops(np.append(start, visits.station[route[VISIT]]), np.append(0, route[MOVE]), np.append(0, route[COLLECTED]))
        for start, route in zip(problem.start, made, strict=True)
    ]


def _visits(problem: Problem, nearby: int) -> Visits:
    """Several visits to one station all go one way, and each has its own stretch of the docks."""
    room, stock, gains = int(problem.room.max()), problem.stock, problem.gains[len(problem.gains) // 3]
    lowest = np.minimum(problem.lowest.min(axis=0), stock)
    highest = np.maximum(problem.highest.max(axis=0), stock)
    levels = np.arange(gains.shape[1])
    needed = np.where((levels >= lowest[:, None]) & (levels <= highest[:, None]), gains, -np.inf).argmax(axis=1) - stock
    if (depot := problem.depot) >= 0:
        needed[depot] = -stock[depot] or highest[depot]
    loads = np.maximum(-(-np.abs(needed) // room), 1)
    station, first = np.repeat(np.arange(len(stock)), loads), loads.cumsum() - loads
    earlier = np.arange(len(station)) - first[station]
    way = np.where(loads > 1, np.sign(needed), 0)[station]
    level = stock[station] + way * earlier * room
    near = candidates(problem.minutes, np.zeros(len(stock)), 1.0, max(min(nearby, len(stock) - 1), 1), 0)
    return Visits(
        station,
        level,
        np.where(way > 0, 0, np.maximum(lowest[station] - level, -room)),
        np.where(way < 0, 0, np.minimum(highest[station] - level, room)),
        (stock[station] + needed[station] - level).clip(-room, room),
        np.where(earlier == 0, problem.broken[station], 0),
        gains,
        first[near],
    )


def _run(
    problem: Problem, visits: Visits, effort: float, settings: AnnealingSettings, seed: int
) -> tuple[float, list[np.ndarray]]:
    vans, count = len(problem.start), len(visits.station)
    quickest_stop = max(problem.stop_minutes.max() + problem.bike_minutes, 1)
    longest = int(min(count, problem.deadline.max() / quickest_stop)) + 2
    routes, sizes = np.zeros((vans, 3, longest), np.int64), np.zeros(vans, np.int64)
    stops = min(count, vans * longest // 3 + 1)
    gains = visits.gains[visits.station, visits.level + visits.wanted] - visits.gains[visits.station, visits.level]
    typical = float(np.sort(gains + problem.broken_gain * visits.broken)[-stops:].mean()) + 1e-9
    steps = int(effort * min(stops * settings.steps_for_a_stop, settings.max_steps)) // settings.temperatures + 1
    temperatures = typical * np.geomspace(settings.first_temperature, settings.last_temperature, settings.temperatures)
    worth = 0.0
    for round_, temperature in enumerate([*temperatures, temperatures[-1] / 100]):
        priced = problem._replace(minute_cost=float(temperature))
        round_seed = (seed * (settings.temperatures + 1) + round_) % 2**31
        worth = anneal(priced, visits, routes, sizes, temperature, steps, round_seed)
    return worth, [route[:, :size] for route, size in zip(routes, sizes, strict=True)]
