"""The vans, and how long they take to get about."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from dockcast.core.errors import DockcastError, require_between, some
from dockcast.core.geometry import distances, to_metres
from dockcast.graph.areas import plain_table
from dockcast.graph.zones import points_of
from dockcast.read import cells

DEPOT = "depot"
DETOUR = 1.3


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
