"""A city's overnight routes, and how they differ from the ideal moves."""

from dataclasses import replace

import numpy as np
import polars as pl

from dockcast.core.errors import DockcastError
from dockcast.core.notices import Notice
from dockcast.plan.inputs import about
from dockcast.plan.overnight import overnight_problem, overnight_situation, shift_routes
from dockcast.plan.situation import StationRules
from dockcast.plan.timetable import timetable
from dockcast.plan.travel import NEEDS_POSITIONS, driving_minutes, require_depot_in_reach
from dockcast.plan.vans import Vans


def routable(stations: pl.DataFrame, notices: list[Notice]) -> np.ndarray:
    """Which stations have a stock and a position."""
    has_stock, has_position = stations["bikes"].is_not_null(), stations["latitude"].is_not_null()
    notices += about("no-position", "No position, so on no route", stations.filter(has_stock & ~has_position))
    if not (has_stock & has_position).any():
        raise DockcastError(NEEDS_POSITIONS if has_stock.any() else "No station in the status is open to serve.")
    return (has_stock & has_position).to_numpy()


def night_timetable(
    places: pl.DataFrame,
    rates: np.ndarray,
    losses: np.ndarray,
    vans: Vans,
    rules: StationRules,
    *,
    minute: float,
    fleet_change: int,
    seed: int,
    notices: list[Notice],
) -> pl.DataFrame:
    """The `timetable` of the best routes found.

    Args:
        places: The stations, with `working_docks` and `bikes`, and last the depot.
        rates: Expected trips by direction, hour and station.
        losses: By hour, station and stock.
        vans: The vans.
        rules: For the places.
        minute: Minutes past the hour at the start.
        fleet_change: The bikes to put on the street. Those that the vans do not start with are at the depot, unless
            its stock is given. Below zero: the bikes that may be left there.
        seed: For the search.
        notices: Gains any on the travel times.
    """
    vans = replace(vans, depot_bikes=vans.depot_bikes or max(fleet_change - vans.count * vans.start_load, 0))
    minutes = driving_minutes(places, vans, notices)
    require_depot_in_reach(minutes, vans, vans.shift_hours * 60)
    docks, bikes = (places[column][:-1].to_numpy() for column in ("working_docks", "bikes"))
    situation = overnight_situation(
        rates, docks, bikes, minutes, vans, minute=minute, rules=rules, depot_docks=max(-fleet_change, 0)
    )
    problem = overnight_problem(situation, losses)
    return timetable(problem, shift_routes(problem, seed))


def with_van_moves(targets: pl.DataFrame, stops: pl.DataFrame, notices: list[Notice]) -> pl.DataFrame:
    """The table of targets with `van_move`, and `not_moved` for what that leaves of the ideal move."""
    made = stops.group_by("station").agg(van_move=pl.sum("move"))
    table = (
        targets.join(made, "station", how="left", maintain_order="left")
        .with_columns(van_move=pl.when(pl.col("bikes").is_not_null()).then(pl.col("van_move").fill_null(0)))
        .with_columns(not_moved=pl.col("move") - pl.col("van_move"))
    )
    after = (pl.col("bikes") + pl.col("van_move")).clip(upper_bound="capacity")
    missed = table.filter(~after.is_between("low", "high"))
    words = f"The vans' moves (van_move) leave {missed.height:,} outside their good range"
    notices += about("targets-missed", words, missed)
    return table
