"""The vans, and the crews that drive them."""

from dataclasses import dataclass
from numbers import Real
from typing import Any

from dockcast.core.errors import DockcastError, require_between

MAX_VANS = 500
MAX_CAPACITY = 1_000


@dataclass(frozen=True)
class Vans:
    """What the vans are like.

    Attributes:
        count: How many there are. Dispatch takes that from its crews instead.
        capacity: The bikes that each holds.
        shift_hours: The length of an overnight shift, and the time left to a crew that does not say.
        stop_minutes: To park and leave.
        bike_seconds: To load or unload one bike.
        speed_kmh: Over 1.3 times the straight line.
        depot: Latitude and longitude. Overnight routes begin and end there, by default at the stations' centroid.
            Dispatch brings crews back to it only if it is given.
        travel_times: A file or frame with `from`, `to` and `minutes`, or a square matrix with ids in its first column.
            The depot's id is `depot`.
        depot_bikes: Spare bikes that vans may fetch from the depot.
        start_load: The bikes aboard each van at the start of an overnight shift or a replay.
        collect_broken: Whether to bring back the broken bikes that the status reports.

    Example:
        >>> Vans(2, capacity=16, depot=(51.5, -0.12)).shift_hours
        6.0
    """

    count: int
    capacity: int = 20
    shift_hours: float = 6.0
    stop_minutes: float = 2.0
    bike_seconds: float = 30.0
    speed_kmh: float = 20.0
    depot: tuple[float, float] | None = None
    travel_times: Any = None
    depot_bikes: int = 0
    start_load: int = 0
    collect_broken: bool = False

    def __post_init__(self) -> None:
        _require_whole(self.count, 1, MAX_VANS, "The number of vans")
        _require_whole(self.capacity, 1, MAX_CAPACITY, "A van's capacity")
        require_between(self.shift_hours, 0.01, 24, "`shift_hours=`")
        require_between(self.stop_minutes, 0, 600, "`stop_minutes=`")
        require_between(self.bike_seconds, 0, 3_600, "`bike_seconds=`")
        require_between(self.speed_kmh, 1, 200, "`speed_kmh=`")
        _require_whole(self.depot_bikes, 0, 100_000, "`depot_bikes=`")
        _require_whole(self.start_load, 0, self.capacity, "`start_load=`")
        if self.depot is not None and not _is_position(self.depot):
            raise DockcastError(f"`depot=` is {self.depot}, which is no place. Give a latitude and a longitude.")


@dataclass(frozen=True)
class Crew:
    """A van on the road, for `next_stops`.

    Attributes:
        station: The number of the station that it is at, or is driving to. It is never turned round.
        load: Working bikes aboard.
        arrives_in: Minutes until it is there.
        minutes_left: Minutes from now to the end of its shift. By default, the vans' `shift_hours`.
        capacity: By default, the vans'.
        broken: Broken bikes aboard.
        planned: The stations that it was told to go to after `station`. They stay unless a change is clearly better.
    """

    station: int
    load: int
    arrives_in: float = 0.0
    minutes_left: float | None = None
    capacity: int | None = None
    broken: int = 0
    planned: tuple[int, ...] = ()

    def check(self, name: str, vans: Vans, stations: int) -> None:
        """Refuse what cannot be, calling the crew `name`."""
        for station in (self.station, *self.planned):
            if not (isinstance(station, Real) and station == station // 1 and 0 <= float(station) < stations):
                raise DockcastError(
                    f"{name} has the unknown station {station}. Give a number from 0 to {stations - 1}."
                )
        if self.capacity is not None:
            _require_whole(self.capacity, 1, MAX_CAPACITY, f"{name}'s capacity")
        _require_whole(self.load, 0, float("inf"), f"{name}'s load")
        _require_whole(self.broken, 0, float("inf"), f"{name}'s count of broken bikes")
        if self.load + self.broken > (room := self.capacity or vans.capacity):
            raise DockcastError(
                f"{name} is overloaded: it carries {self.load + self.broken} bikes, and holds {room}. "
                "Correct its load, or give its capacity."
            )
        require_between(self.arrives_in, 0, 24 * 60, f"{name}'s `arrives_in=`")
        if self.minutes_left is not None and not self.minutes_left >= 0:
            raise DockcastError(f"{name}'s shift is over: it has {self.minutes_left:g} minutes left. Leave it out.")


def _require_whole(value: float, low: float, high: float, what: str) -> None:
    require_between(value, low, high, what)
    if value != value // 1:
        raise DockcastError(f"{what} is {value:g}; it must be a whole number.")


def _is_position(place: Any) -> bool:
    try:
        latitude, longitude = place
        return bool(abs(latitude) <= 90 and abs(longitude) <= 180)
    except (TypeError, ValueError):
        return False
