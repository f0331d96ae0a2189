"""Vans driven by a policy through recorded or simulated days. It takes arrays, and knows no city."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np

from dockcast.core.errors import DockcastError
from dockcast.plan.events import Events, play
from dockcast.plan.vans import Crew, Vans

WAIT_MINUTES = 10.0  # before a crew with nothing to do asks again
LEAST_MINUTES = 0.5  # between a crew's questions, so that time passes even where stops and drives take none


class Policy(Protocol):
    """A dispatcher with the arguments and the result of `next_stops`.

    It is asked whenever a crew reaches a station. That crew has an `arrives_in` of 0, makes as much of its first move
    as is possible, and drives to its second stop. The arrays are read-only.
    """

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
    ) -> Sequence[tuple[Any, Any]]: ...


@dataclass
class Days:
    """What a policy is tried on. Times are minutes from the start of the first hour.

    Attributes:
        events: The riders.
        ends: When each day ends.
        shifts: When each day's shift starts and ends.
        capacity: Docks, by day and station.
        rates: For an hour's number: the pickups and the returns expected from its start, by station and hour.
        minutes: Driving time, station by station.
        metres: Driving distance, likewise.
    """

    events: Events
    ends: np.ndarray
    shifts: np.ndarray
    capacity: np.ndarray
    rates: Callable[[int], tuple[np.ndarray, np.ndarray]]
    minutes: np.ndarray
    metres: np.ndarray


@dataclass
class Outcome:
    """What came of a policy.

    Attributes:
        lost: By event: whether the rider was turned away.
        stops: A row for each stop at which bikes were moved: minute, van, station, move.
        bikes_moved: By day: the bikes that vans left at stations.
        km: By day.
    """

    lost: np.ndarray
    bikes_moved: np.ndarray
    km: np.ndarray
    stops: list[tuple[float, int, int, int]] = field(default_factory=list)


def drive(days: Days, policy: Policy | None, vans: Vans) -> Outcome:
    """Play the days while a policy, or none, directs the vans.

    Stations start half full, and vans at the most central station. Stock, loads and places carry over from day to day.
    """
    fleet = _Fleet(days, vans)
    for day, end in enumerate(days.ends):
        fleet.begin(day)
        while policy is not None and fleet.clocks.min() < days.shifts[day][1]:
            fleet.ask(policy, day)
        fleet.play_until(end)
    return fleet.outcome


class _Fleet:
    def __init__(self, days: Days, vans: Vans) -> None:
        self.days, self.vans, self.next_event = days, vans, 0
        self.bikes = days.capacity[0] // 2
        self.places = np.full(vans.count, days.minutes.sum(axis=1).argmin())
        self.loads = np.full(vans.count, vans.start_load)
        self.outcome = Outcome(
            np.zeros(len(days.events.minute), bool), np.zeros(len(days.ends), int), np.zeros(len(days.ends))
        )

    def begin(self, day: int) -> None:
        self.capacity = self.days.capacity[day]
        self.bikes = np.minimum(self.bikes, self.capacity)
        self.clocks = np.full(self.vans.count, float(self.days.shifts[day][0]))

    def play_until(self, minute: float) -> None:
        events, lost = self.days.events, self.outcome.lost
        self.next_event = play(events, self.next_event, float(minute), self.bikes, self.capacity, lost)

    def ask(self, policy: Policy, day: int) -> None:
        """The van that is free first does as the policy says."""
        van, end = int(self.clocks.argmin()), self.days.shifts[day][1]
        now, here = self.clocks[van], int(self.places[van])
        self.play_until(now)
        crews = [
            Crew(int(place), int(load), 0.0 if other == van else max(clock - now, 1e-3), float(end - now))
            for other, (place, load, clock) in enumerate(zip(self.places, self.loads, self.clocks, strict=True))
        ]
        arrays = [*self.days.rates(int(now // 60)), self.capacity, self.bikes.copy(), self.days.minutes]
        routes = policy(*(_read_only(array) for array in arrays), crews, self.vans, minute=now % 60)  # type: ignore[arg-type,misc,call-arg]
        move, onward = _first_step(routes, van, crews, len(self.bikes))

        load, bikes, bike_minutes = self.loads[van], self.bikes[here], self.vans.bike_seconds / 60
        time_for = (end - now - self.vans.stop_minutes + 1e-6) / max(bike_minutes, 1e-9)
        most = int(max(min(time_for, self.vans.capacity), 0))
        move = int(
            np.clip(move, -min(self.vans.capacity - load, bikes, most), min(load, self.capacity[here] - bikes, most))
        )
        spent = 0.0
        if move:
            self.bikes[here] += move
            self.loads[van] -= move
            self.outcome.bikes_moved[day] += max(move, 0)
            self.outcome.stops.append((now, van, here, move))
            spent = self.vans.stop_minutes + abs(move) * bike_minutes
        if onward != here and now + spent + self.days.minutes[here, onward] <= end:
            spent += self.days.minutes[here, onward]
            self.outcome.km[day] += self.days.metres[here, onward] / 1_000
            self.places[van] = onward
        elif not move:
            spent = WAIT_MINUTES
        self.clocks[van] += max(spent, LEAST_MINUTES)


def _read_only(array: np.ndarray) -> np.ndarray:
    view = array.view()
    view.flags.writeable = False
    return view


def _first_step(routes: Any, van: int, crews: Sequence[Crew], stations: int) -> tuple[int, int]:
    """A van's move at its own station, and its next station."""
    here = crews[van].station
    try:
        stops, moves = routes[van]
        if len(routes) == len(crews) and stops[0] == here and 0 <= (onward := int(stops[:2][-1])) < stations:
            return int(moves[0]), onward
    except (TypeError, ValueError, IndexError, KeyError):
        pass
    raise DockcastError(
        f"A policy answered {str(routes)[:200]} when crew {van} was at station {here}. It must give each crew's "
        f"stations and moves, starting with its own station, and number the stations from 0 to {stations - 1}."
    )
