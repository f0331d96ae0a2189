"""The table of each station's target and ideal move."""

from datetime import datetime

import numpy as np
import polars as pl

from dockcast.plan.situation import StationRules
from dockcast.plan.targets import at, band, fleet_targets

BEFORE_ALL_ELSE = 1e6  # the cost of a bike short of a minimum, when setting targets


def ideal_moves(
    stations: pl.DataFrame, curves: np.ndarray, rules: StationRules, fleet: int | None, spare: int
) -> pl.DataFrame:
    """Targets and moves, the most useful first. They follow the rules, and what they save is counted in trips.

    Args:
        stations: From `planned_stations`.
        curves: Losses by station and stock.
        rules: Minimums and priorities.
        fleet: See `fleet_targets`.
        spare: Likewise.
    """
    docks, counted = stations["working_docks"].to_numpy(), stations["bikes"].fill_null(0).to_numpy()
    has_stock, valued = stations["bikes"].is_not_null().to_numpy(), rules.applied_to(curves, BEFORE_ALL_ELSE)
    bikes = np.where(has_stock, np.minimum(counted, docks), docks // 2)
    target = fleet_targets(valued, bikes, has_stock, int(counted.sum()), fleet, spare)
    low, high = band(valued, target)
    return stations.select(
        "station",
        capacity=pl.col("working_docks").cast(pl.Int32),
        bikes=pl.col("bikes").cast(pl.Int32),
        target=target,
        low=low,
        high=high,
        move=pl.Series(target) - pl.col("bikes"),
        lost_trips_saved=pl.when(pl.Series(has_stock)).then(pl.Series(at(curves, bikes) - at(curves, target)).round(4)),
        lost_at_target=at(curves, target).round(4),
        name="name",
    ).sort("lost_trips_saved", "lost_at_target", descending=True, nulls_last=True, maintain_order=True)


def moves_in_words(table: pl.DataFrame, hours: int, start: datetime, fleet: int | None) -> str:
    opening = f"Plan for {table.height:,} stations, for {hours} hours from {start:%Y-%m-%d %H:%M}."
    if not table["bikes"].count():
        limit = "" if fleet is not None else " `fleet=` limits the targets to the bikes that you have."
        return f"{opening} The targets take {table['target'].sum():,} bikes.\n`status=` gives the moves.{limit}"
    moved, net = max(table["move"].clip(0).sum(), (-table["move"]).clip(0).sum()), int(table["move"].sum())
    if not moved:
        return f"{opening} Nothing is worth moving."
    depot = f" Of the bikes, {abs(net):,} {'come from' if net > 0 else 'go to'} the depot." if net else ""
    return f"{opening} Moving {moved:,} bikes saves about {table['lost_trips_saved'].sum():,.0f} lost trips.{depot}"
