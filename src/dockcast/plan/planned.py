"""Which stations can be planned for."""

import numpy as np
import polars as pl

from dockcast.city.snapshot import Snapshot
from dockcast.core.errors import DockcastError
from dockcast.core.notices import Notice
from dockcast.plan.inputs import about
from dockcast.plan.stock import Stock


def require_capacities(city: Snapshot) -> None:
    if not city.stations["capacity"].count():
        raise DockcastError(
            "No station has a known capacity, which a plan needs. "
            "Add a station table with a column `capacity`, or a GBFS feed."
        )


def require_arrivals(pickups: np.ndarray, returns: np.ndarray) -> None:
    """Refuse a forecast in which bikes only leave or only come, since it would fill or empty every station.

    Give the stations' own trips, without the column for those that have no station.
    """
    if pickups.sum() > 0 and returns.sum() < 0.05 * pickups.sum():
        raise DockcastError(
            "The city's trips have no ends, so nothing is known of where bikes arrive, which a plan needs. "
            "Add trips with an end station and an end time or a duration, counts with arrivals, or status history."
        )
    if returns.sum() > 0 and pickups.sum() < 0.05 * returns.sum():
        raise DockcastError(
            "The city's data has arrivals and no departures, and a plan needs both. "
            "Add trips with a start station, counts with departures, or status history."
        )


def planned_stations(
    stations: pl.DataFrame, wanted: np.ndarray, stock: Stock | None, notices: list[Notice]
) -> pl.DataFrame:
    """The `wanted` stations whose docks are known.

    Args:
        stations: A panel's, with its last row for trips without a station.
        wanted: By such row.
        stock: The stock now, if known.
        notices: Gains the stock's notices, and those on stations left out.

    Returns:
        Their rows, with `number`, `working_docks`, `broken_bikes`, and `bikes`, null where no move can be made.
    """
    stations = stations[:-1].with_columns(number=pl.int_range(pl.len()), wanted=wanted[:-1])
    if stock is None:
        unknown = pl.lit(None, pl.Int64)
        stations = stations.with_columns(working_docks="capacity", bikes=unknown, broken_bikes=unknown)
    else:
        is_open = pl.col("state") == "open"
        stations = stations.hstack(stock.stations.select("state", "bikes", "working_docks", "broken_bikes"))
        stations = stations.with_columns(
            pl.when(is_open).then(pl.col("bikes", "broken_bikes")),
            working_docks=pl.when(is_open).then("working_docks").otherwise("capacity"),
            wanted=pl.col("wanted") & (pl.col("state") != "virtual"),
        )
        absent = stations.filter("wanted", pl.col("state") == "absent", pl.col("working_docks").is_not_null())
        notices += stock.notices + about("absent-stations", "Not in the status, so given a target and no move", absent)
    stations = stations.filter("wanted").cast({"working_docks": pl.Int64})
    unsized = stations.filter(pl.col("working_docks").is_null())
    notices += about("unknown-capacity", "Left out, as their capacity is unknown or impossible", unsized, limit=200)
    if unsized.height == stations.height:
        raise DockcastError(
            "None of the open stations has a known capacity. Add a station table whose ids or names match the trips'."
        )
    return stations.drop_nulls("working_docks")
