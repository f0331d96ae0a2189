"""How far it is between places, and how long a van takes."""

from collections.abc import Collection
from typing import Any

import numpy as np
import polars as pl

from dockcast.core.errors import DockcastError, some
from dockcast.core.geometry import to_metres
from dockcast.core.notices import Notice
from dockcast.plan.inputs import UserTable
from dockcast.plan.vans import Vans
from dockcast.read import cells

DEPOT = "depot"
DETOUR = 1.3  # streets against the straight line
NEEDS_POSITIONS = "Routes need the stations' positions. Add a table with their latitude and longitude."
MAX_MINUTES = 100_000
SPELLINGS = {
    "from": ("origin", "source", "from station", "from id", "origin id", "start", "start station"),
    "to": ("destination", "target", "to station", "to id", "destination id", "end", "end station"),
    "minutes": ("min", "mins", "travel minutes", "duration minutes", "duration min", "time minutes"),
}


def street_metres(places: pl.DataFrame) -> np.ndarray:
    """Between each pair of places, which have `latitude` and `longitude`."""
    from scipy.spatial.distance import cdist

    points = DETOUR * to_metres(places["latitude"].to_numpy(), places["longitude"].to_numpy())
    return cdist(points, points)


def driving_minutes(places: pl.DataFrame, vans: Vans, notices: list[Notice] | None = None) -> np.ndarray:
    """Between each pair of places. The vans' travel times are used for those that have a `station` id."""
    minutes = street_metres(places)
    minutes /= vans.speed_kmh * 1_000 / 60
    if vans.travel_times is not None:
        given = _fill_given(minutes, places["station"], vans.travel_times)
        if notices is not None and places["station"][-1] == DEPOT and not given[-1, :-1].any():
            words = f"The travel times have no id `{DEPOT}`, so the depot's times come from straight lines."
            notices.append(Notice("depot-by-distance", words))
    return minutes


def with_depot(stations: pl.DataFrame, vans: Vans) -> pl.DataFrame:
    """The stations and, last, the depot: by default at their centroid."""
    latitude, longitude = vans.depot or stations.select(pl.col("latitude", "longitude").mean()).row(0)
    depot = pl.DataFrame(
        {"station": DEPOT, "name": "Depot", "latitude": float(latitude), "longitude": float(longitude)}
    )
    return pl.concat([stations, depot], how="diagonal_relaxed")


def require_depot_in_reach(minutes: np.ndarray, vans: Vans, longest_shift: float) -> None:
    """The depot is the last place."""
    if vans.depot is not None and (minutes[-1, :-1] + minutes[:-1, -1]).min() > longest_shift:
        raise DockcastError(
            f"No station can be reached from the depot at {vans.depot} within a shift. "
            "Give `depot=` as latitude and longitude, in that order."
        )


def _fill_given(minutes: np.ndarray, ids: pl.Series, source: Any) -> np.ndarray:
    """Returns which pairs were given. All must be, one way at least, but the depot may be left out altogether."""
    table = UserTable.read(source, "travel times", SPELLINGS)
    numbers = {station: number for number, station in reversed(list(enumerate(ids))) if station is not None}
    rows = _pairs(table, numbers).with_columns(
        pl.when(pl.col(end).str.to_lowercase() == DEPOT)
        .then(pl.lit(DEPOT))
        .otherwise(end)
        .replace_strict(numbers, default=None, return_dtype=pl.Int64)
        .alias(end)
        for end in ("from", "to")
    )
    origin, destination, given = (column.to_numpy() for column in rows.drop_nulls())
    known = np.eye(len(ids), dtype=bool)
    for pair in ((destination, origin), (origin, destination)):
        minutes[pair], known[pair] = given, True
    np.fill_diagonal(minutes, 0)
    needed = np.array([number for station, number in numbers.items() if station != DEPOT or known[number].sum() > 1])
    needed.sort()
    if len(missing := needed[np.argwhere(np.triu(~known[np.ix_(needed, needed)]))]):
        pairs = some((f"{ids[int(a)]} to {ids[int(b)]}" for a, b in missing), len(missing))
        raise DockcastError(f"The travel times lack {pairs}. Give from, to and minutes for every pair.")
    return known


def _pairs(table: UserTable, ids: Collection[str]) -> pl.DataFrame:
    """`from`, `to` and `minutes`, from a list or a matrix."""
    if table.positions.keys() == SPELLINGS.keys():
        return pl.DataFrame([table.ids("from"), table.ids("to"), table.numbers("minutes", 0, MAX_MINUTES)])
    ends = cells.identifier(pl.Series(table.header[1:], dtype=pl.String))
    if not any(end in ids for end in ends):
        raise DockcastError(
            f"{table.name} has the columns {some(table.header, limit=8)}. Travel times need from, to and minutes, "
            "or a square matrix with the stations' ids in its first column and its header."
        )
    origins = cells.identifier(table.block["0"])
    table.positions = {f"the time to {end}": position for position, end in enumerate(ends, start=1)}
    return pl.concat(
        pl.DataFrame({"from": origins, "to": end, "minutes": table.numbers(f"the time to {end}", 0, MAX_MINUTES)})
        for end in ends.drop_nulls()
    )
