"""Where the vans should go next."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from dockcast.core.errors import require_between
from dockcast.plan.beam import Beam, candidates
from dockcast.plan.gains import LaterVans, losses_ahead
from dockcast.plan.losses import EQUAL_COSTS, Costs
from dockcast.plan.memo import remembering
from dockcast.plan.problem import Problem, Stops
from dockcast.plan.situation import NO_RULES, Situation, StationRules
from dockcast.plan.targets import at
from dockcast.plan.together import route_together
from dockcast.plan.vans import Crew, Vans

HOURS_AHEAD = 24
SLOTS_IN_HOUR = 4
SLOT_MINUTES = 60 / SLOTS_IN_HOUR
MAX_SLOTS = 12
MAX_LANES = 8
LONG_ROUTE = 1.5  # gains are worked out for this many times a typical route's length, and then held
TYPICAL_LOAD = 1 / 3  # the share of a van that a typical stop fills or empties
NEIGHBOURS_TIMED = 8  # a typical drive is to one of this many nearest stations


class Route(NamedTuple):
    """A crew's stops in order, and the bikes to leave at each (negative: to take). The first is its own station."""

    stations: np.ndarray
    moves: np.ndarray


@dataclass(frozen=True)
class DispatchSettings:
    """How `next_stops` values and searches. Nothing here is in trips or minutes of one city: those are derived.

    They were chosen by replay of weeks before the benchmark's, in parts of four cities with one to ten vans. Large
    changes to the prices and times moved the lost trips by a few percent. The search's sizes were chosen for speed.

    Attributes:
        horizon_hours: The time over which the weight of a loss falls by a factor of e.
        wait_hours: The mean time until another van could come to a station that needs one.
        rest_hours: From the end of the last shift until vans are assumed to be out again.
        later_price: The price of a later van's minute, as a share of the day's losses without vans for each minute
            that the vans have.
        extra_spread: Added to the variance of a station's net flow, as a share of Poisson's. Forecasts err, and
            riders come in groups.
        patience_stops: The number of typical stops over which the worth of a later stop falls by a factor of e.
        beam_price: What the search expects of a van's time, as a share of what a quick first route earns.
        work_cost: What a typical stop's time must save to be spent at all, as a share of the best stops' gains.
        least_gain: The same in trips, when all stations are nearly right.
        trifle: A planned list is kept unless another is better by this share.
        stops: The most stops in a route, with the van's own station.
        width: See `Beam`.
        load_classes: See `Beam`.
        nearest: The nearest stations that a van may go on to.
        richest: The further stations that it may go on to.
    """

    horizon_hours: float = 10.0
    wait_hours: float = 3.0
    rest_hours: float = 12.0
    later_price: float = 0.5
    extra_spread: float = 0.5
    patience_stops: float = 3.5
    beam_price: float = 0.7
    work_cost: float = 0.03
    least_gain: float = 0.03
    trifle: float = 0.1
    stops: int = 6
    width: int = 5
    load_classes: int = 4
    nearest: int = 12
    richest: int = 12

    def __post_init__(self) -> None:
        may_be_zero = ("rest_hours", "extra_spread", "work_cost", "least_gain", "trifle")
        for field in fields(self):
            least = 0 if field.name in may_be_zero else 1 if field.type is int else 0.001
            require_between(getattr(self, field.name), least, 1_000, f"`{field.name}=`")


def next_stops(
    pickups: ArrayLike,
    returns: ArrayLike,
    capacity: ArrayLike,
    bikes: ArrayLike,
    minutes: ArrayLike,
    crews: Sequence[Crew],
    vans: Vans,
    minute: float = 0.0,
    *,
    costs: Costs = EQUAL_COSTS,
    rules: StationRules = NO_RULES,
    depot: int | None = None,
    settings: DispatchSettings = DispatchSettings(),
) -> list[Route]:
    """Each crew's next stops. It takes arrays and keeps no state, so any simulator can drive it.

    Ask again whenever a crew reaches a station: make its first move, and send it to its second stop. A crew with no
    second stop has nothing worth doing, and should ask again in a few minutes.

    Args:
        pickups: Expected pickups wanted, by station and hour, from the start of this hour. Up to 24 hours are used.
        returns: Expected returns wanted, likewise.
        capacity: Working docks, by station.
        bikes: Usable bikes now, by station. More than the capacity counts as full.
        minutes: Driving time, station by station.
        crews: Where each van is or is going, its load and its time left.
        vans: Their capacity and handling times.
        minute: Minutes past the hour.
        costs: What a lost pickup and a lost return count for.
        rules: Stations' minimums, priorities, barred times and broken bikes, and where riders walk.
        depot: A station to which crews must be able to return by the end of their shifts.
        settings: How to value and search.

    Returns:
        For each crew, its stations and moves. A positive move leaves bikes. The first stop is the crew's own station,
        whose move may be 0. Every move is possible both with the stock now and with the stock expected on arrival.

    Example:
        Station 0 is full and filling, and station 1 is empty and in demand.

        >>> rates = {"pickups": [[0], [9]], "returns": [[9], [0]]}
        >>> stations, moves = next_stops(
        ...     **rates, capacity=[10, 10], bikes=[10, 0], minutes=[[0, 5], [5, 0]],
        ...     crews=[Crew(0, 0, minutes_left=20)], vans=Vans(1, capacity=6),
        ... )[0]
        >>> stations.tolist(), moves.tolist()
        ([0, 1], [-6, 6])
    """
    situation = Situation(pickups, returns, capacity, bikes, minutes, crews, vans, minute, rules, depot)
    if not crews:
        return []
    return [Route(stops.stations, stops.moves) for stops in plan_daytime(situation, costs, settings)[1]]


def plan_daytime(situation: Situation, costs: Costs, settings: DispatchSettings) -> tuple[Problem, list[Stops]]:
    """State the daytime problem, with prices derived from the situation, and search it."""
    stop_minutes = _typical_stop_minutes(situation)
    slots = min(int(settings.stops * stop_minutes * LONG_ROUTE / SLOT_MINUTES) + 2, MAX_SLOTS)
    bike_minutes = situation.vans.bike_seconds / 60
    losses = _losses(
        situation.pickups[:, :HOURS_AHEAD],
        situation.returns[:, :HOURS_AHEAD],
        situation.capacity,
        round((situation.minute + situation.deadlines.max()) / SLOT_MINUTES) / SLOTS_IN_HOUR,
        len(situation.crews),
        (stop_minutes - TYPICAL_LOAD * situation.vans.capacity * bike_minutes, bike_minutes),
        slots + SLOTS_IN_HOUR,
        costs,
        settings,
    )
    problem = situation.problem(losses, SLOT_MINUTES, slots)
    best_gains = problem.gains[1].max(axis=1) + problem.broken_gain * problem.broken
    going_gain = float(np.sort(best_gains)[-len(situation.crews) * settings.stops :].mean())
    problem = problem._replace(
        patience=settings.patience_stops * stop_minutes,
        minute_cost=max(settings.work_cost * going_gain, settings.least_gain) / stop_minutes,
    )
    choices = candidates(problem.minutes, best_gains, stop_minutes, settings.nearest, settings.richest)
    lanes = min(-(-settings.width * settings.nearest // len(problem.stock)), MAX_LANES)  # few stations must repeat
    beam = Beam(choices, going_gain / stop_minutes, settings.width, settings.load_classes, lanes)
    planned = [crew.planned for crew in situation.crews]
    return problem, route_together(problem, beam, settings.stops, planned, settings.trifle, settings.beam_price)


def _typical_stop_minutes(situation: Situation) -> float:
    """A drive to a near station, parking, and handling."""
    vans, sample = situation.vans, situation.minutes[:: len(situation.minutes) // 50 + 1]
    drives = np.sort(sample, axis=1)[:, 1 : NEIGHBOURS_TIMED + 1]
    drive = float(np.median(drives.mean(axis=1))) if drives.size else 0.0
    return max(drive + vans.stop_minutes + TYPICAL_LOAD * vans.capacity * vans.bike_seconds / 60, 1.0)


@remembering
def _losses(
    pickups: np.ndarray,
    returns: np.ndarray,
    capacity: np.ndarray,
    shift_end: float,
    crews: int,
    handling: tuple[float, float],
    slots: int,
    costs: Costs,
    settings: DispatchSettings,
) -> np.ndarray:
    """`shift_end` is in hours from the start of this one. `handling` has the minutes of a stop and of a bike."""
    spread = settings.extra_spread * (pickups + returns) / 2
    arrays = pickups + spread, returns + spread, capacity, (float(costs.pickup), float(costs.dropoff))
    hours = np.arange(pickups.shape[1], dtype=float)

    unaided = losses_ahead(*arrays, LaterVans(0 * hours, 1.0, 0.0, 0.0, np.inf), 1, 1)[0]
    price = settings.later_price * float(at(unaided, capacity // 2).sum()) / (crews * len(hours) * 60)

    at_work = np.maximum(shift_end - hours, hours + 1 - shift_end - settings.rest_hours).clip(0, 1)
    wait, horizon = float(settings.wait_hours), float(settings.horizon_hours)
    later = LaterVans(at_work, wait, price * handling[0], price * handling[1], horizon)
    return losses_ahead(*arrays, later, SLOTS_IN_HOUR, slots)
