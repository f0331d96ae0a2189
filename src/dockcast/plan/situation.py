"""Stations, vans and crews at one moment, as checked arrays, and the problem that they pose."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from dockcast.core.errors import DockcastError, require_between
from dockcast.plan.chain import checked_counts, checked_rates
from dockcast.plan.gains import gains_on_arrival
from dockcast.plan.problem import NO_DEPOT, Problem
from dockcast.plan.vans import Crew, Vans
from dockcast.plan.walking import walking_weights

SHORTFALL = 1.0  # what each bike short of a station's minimum counts for, in trips: as much as any bike can save once
BROKEN_BIKE = 0.5  # what bringing one back counts for: enough for a short detour, and not to pass an empty station
LONGEST_SHIFT = 7 * 24 * 60.0


@dataclass(frozen=True)
class StationRules:
    """What an operator asks of each station. Each is an array by station, or one number for all.

    Attributes:
        minimum: Vans take no bike below it, and each bike short of it counts as a lost trip.
        priority: The weight of the station's lost trips.
        broken: Broken bikes to bring back. They may fill half of a van.
        barred: By station and period: from and until which minute, counted from now, no stop may begin.
        walkable: Station by station: whether riders walk from one to the other when the first fails them.
    """

    minimum: Any = 0
    priority: Any = 1.0
    broken: Any = 0
    barred: Any = None
    walkable: Any = None

    def checked(self, stations: int) -> "StationRules":
        """The same rules, with a full array for each, and without `walkable`, which `Situation` turns into weights."""
        priority = np.asarray(self.priority, float)
        if priority.shape not in ((), (stations,)) or not ((priority >= 0) & (priority < np.inf)).all():
            raise DockcastError(f"`priority=` is {priority}. Give a number from 0 up for each of {stations} stations.")
        barred = np.zeros((stations, 0, 2)) if self.barred is None else np.ascontiguousarray(self.barred, float)
        if barred.ndim != 3 or barred.shape[::2] != (stations, 2) or np.isnan(barred).any():
            raise DockcastError(f"`barred=` has shape {barred.shape}. Give pairs of minutes, by station and period.")
        return StationRules(
            checked_counts(self.minimum, stations, "minimum"),
            np.broadcast_to(priority, stations),
            checked_counts(self.broken, stations, "broken"),
            barred,
        )

    def applied_to(self, losses: np.ndarray, shortfall: float = SHORTFALL) -> np.ndarray:
        """Losses by station and stock, weighted by priority, and with a cost for each bike short of the minimum."""
        short = np.maximum(self.minimum[:, None] - np.arange(losses.shape[-1]), 0)
        return (losses * self.priority[:, None] + shortfall * short).astype(losses.dtype)

    @property
    def changes_losses(self) -> bool:
        return bool(self.minimum.any() or (self.priority != 1).any())


NO_RULES = StationRules()


@dataclass
class Situation:
    """The arguments of `next_stops`, which describes them. They are checked, and become arrays."""

    pickups: Any
    returns: Any
    capacity: Any
    bikes: Any
    minutes: Any
    crews: Sequence[Crew]
    vans: Vans
    minute: float = 0.0
    rules: StationRules = NO_RULES
    depot: int | None = None

    def __post_init__(self) -> None:
        self.pickups, self.returns = checked_rates(self.pickups, self.returns)
        stations, hours = self.pickups.shape
        if not (stations and hours):
            raise DockcastError(f"The rates are for {stations} stations and {hours} hours. Give at least one of each.")
        self.capacity = checked_counts(self.capacity, stations, "capacity")
        self.bikes = np.minimum(checked_counts(self.bikes, stations, "bikes"), self.capacity)
        self.minutes = _checked_minutes(self.minutes, stations)
        walkable, self.rules = self.rules.walkable, self.rules.checked(stations)
        if walkable is not None:
            weights = walking_weights(self.pickups, self.returns, self.capacity, self.bikes, np.asarray(walkable))
            self.rules = replace(self.rules, priority=self.rules.priority * weights)
        require_between(self.minute, 0, 60, "`minute=`")
        if self.depot is not None:
            require_between(self.depot, 0, stations - 1, "`depot=`")
        for number, crew in enumerate(self.crews):
            crew.check(f"Crew {number}", self.vans, stations)

    @property
    def deadlines(self) -> np.ndarray:
        """By crew: the minutes to the end of its shift."""
        usual = self.vans.shift_hours * 60
        left = [usual if crew.minutes_left is None else crew.minutes_left for crew in self.crews]
        return np.minimum(np.array(left, float), LONGEST_SHIFT)

    def problem(self, losses: np.ndarray, slot_minutes: float, slots: int) -> Problem:
        """The problem in which time is free and patience infinite, and vans may end with any load.

        Args:
            losses: The trips lost from then on, by slot from the start of this hour, station and stock.
            slot_minutes: The length of a slot.
            slots: How many to look ahead from now.
        """
        rules = self.rules
        now = self.pickups, self.returns, self.capacity, self.bikes, float(self.minute), float(slot_minutes), slots
        trips, expected = gains_on_arrival(losses, *now)
        gains = gains_on_arrival(rules.applied_to(losses), *now)[0] if rules.changes_losses else trips
        drift = expected - self.bikes
        room = np.array([crew.capacity or self.vans.capacity for crew in self.crews], np.int64)
        return Problem(
            gains=gains,
            trips=trips,
            lowest=rules.minimum - np.minimum(drift, 0),
            highest=self.capacity - np.maximum(drift, 0),
            slot_minutes=float(slot_minutes),
            stock=self.bikes,
            broken=rules.broken,
            broken_gain=BROKEN_BIKE,
            barred=rules.barred,
            minutes=self.minutes,
            depot=NO_DEPOT if self.depot is None else int(self.depot),
            stop_minutes=np.where(self.capacity + rules.broken > 0, float(self.vans.stop_minutes), 0.0),
            bike_minutes=self.vans.bike_seconds / 60,
            minute_cost=0.0,
            patience=np.inf,
            start=np.array([crew.station for crew in self.crews], np.int64),
            ready=np.array([crew.arrives_in for crew in self.crews], float),
            deadline=self.deadlines,
            room=room,
            load=np.array([crew.load for crew in self.crews], np.int64),
            broken_load=np.array([crew.broken for crew in self.crews], np.int64),
            last_load=room,
        )


def _checked_minutes(given: Any, stations: int) -> np.ndarray:
    minutes = np.ascontiguousarray(given, float).view()
    minutes.flags.writeable = False  # so that callers' read-only arrays need neither a copy nor code of their own
    if minutes.shape != (stations, stations):
        raise DockcastError(f"`minutes=` has shape {minutes.shape}. Give {stations} by {stations} driving times.")
    if not (minutes.min() >= 0 and minutes.max() < np.inf):
        origin, destination = np.argwhere(~((minutes >= 0) & (minutes < np.inf)))[0]
        raise DockcastError(
            f"The travel time from station {origin} to station {destination} is {minutes[origin, destination]:g}. "
            "Give minutes from 0 up for every pair."
        )
    return minutes
