"""Tonight's plan: targets, moves and routes."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from dockcast.city.snapshot import Snapshot
from dockcast.core.atomic import replacing
from dockcast.core.errors import DockcastError, require_between, some
from dockcast.core.summary import Block, Summary
from dockcast.forecast.predict import CityForecast
from dockcast.plan.policy import Costs, loss_curves
from dockcast.plan.routes import van_routes
from dockcast.plan.stock import current_stock
from dockcast.plan.stops import geojson, stop_list
from dockcast.plan.targets import WORTH_MOVING, at, band, best_stock
from dockcast.plan.vans import Vans


@dataclass(repr=False)
class Plan(Summary):
    """`stations` has the targets, with the most useful moves first. `stops` has the vans' routes, if there are vans."""

    headline: str
    stations: pl.DataFrame
    notes: list[str]
    stops: pl.DataFrame | None = None
    depot: tuple[float, float] | None = None

    def blocks(self) -> list[Block]:
        shown = self.stations.select(column for column in self.stations if column.count())
        blocks: list[Block] = [self.headline, "\n".join(self.notes), shown.head(15)]
        for route in [] if self.stops is None else self.stops.partition_by("van"):
            if route.height:
                blocks += [
                    f"Van {route['van'][0]} (a positive move leaves bikes):",
                    route.select("stop", "station", "name", "move", "load", pl.col("arrive_minute").round().cast(int)),
                ]
        return blocks

    def write_geojson(self, path: str | Path) -> None:
        if self.stops is None:
            raise DockcastError("There are no routes to write. Ask for some with --vans.")
        with replacing(path) as scratch:
            scratch.write_text(json.dumps(geojson(self.stops, self.depot)), encoding="utf-8")


def require_capacities(city: Snapshot) -> None:
    if not city.stations["capacity"].count():
        raise DockcastError(
            "No station has a known capacity, which a plan needs. "
            "Add a station table with a column `capacity`, or a GBFS feed."
        )


def with_capacity(stations: pl.DataFrame, wanted: np.ndarray, notes: list[str]) -> np.ndarray:
    """The numbers of the `wanted` stations whose docks are known. `stations` is a panel's."""
    wanted = wanted & (np.arange(stations.height) < stations.height - 1)
    known = stations["capacity"].is_not_null().to_numpy()
    if (wanted & ~known).any():
        notes.append(
            "Left out, as their capacity is unknown or impossible: "
            f"{some(stations['station'].filter(wanted & ~known), limit=200)}."
        )
    if not (wanted & known).any():
        raise DockcastError(
            "None of the open stations has a known capacity. Add a station table whose ids or names match the trips'."
        )
    return np.flatnonzero(wanted & known)


def plan_city(
    city: Snapshot,
    forecast: CityForecast,
    *,
    status: Any = None,
    fleet: int | None = None,
    vans: Vans | None = None,
    costs: Costs | None = None,
) -> Plan:
    history, notes = forecast.history, forecast.notes()
    stock, stock_notes = current_stock(city, status, int(history.times(forecast.hours).dt.epoch("us")[0]))
    if vans and stock is None:
        raise DockcastError(
            "Routes need the bikes at each station now. Give --status FILE, or fetch a GBFS feed. "
            + " ".join(stock_notes)
        )
    notes += stock_notes
    numbers = with_capacity(history.panel.stations, forecast.is_open, notes)
    curves = loss_curves(history, forecast.hours, forecast.outlook.mean, numbers, costs or Costs(), forecast.seed)
    stations = history.panel.stations[numbers].with_columns(number=numbers, bikes=pl.lit(None, pl.Int32))
    if stock is not None:
        stations = _with_stock(stations, stock, notes)
    capacity, has_stock = stations["capacity"].to_numpy(), stations["bikes"].is_not_null().to_numpy()
    bikes = np.where(has_stock, np.minimum(stations["bikes"].fill_null(0).to_numpy(), capacity), capacity // 2)

    if fleet is not None:
        require_between(fleet, 0, np.inf, "--fleet")
    target = best_stock(curves, bikes, cost_of_moving=1e-6 if stock is None else WORTH_MOVING, bikes=fleet)
    if fleet is None and has_stock.any():  # no spare bikes are known of, so the moves must add up to zero
        total = int(stations["bikes"].sum())
        target[has_stock] = best_stock(
            curves[has_stock], bikes[has_stock], cost_of_moving=WORTH_MOVING, bikes=total, exactly=True
        )
    low, high = band(curves, target)
    table = stations.with_columns(
        target=target, low=low, high=high, lost_at_target=at(curves, target).round(4)
    ).with_columns(
        move=pl.col("target") - pl.col("bikes"),
        lost_trips_saved=pl.when(pl.Series(has_stock)).then(
            pl.Series((at(curves, bikes) - at(curves, target)).round(4))
        ),
    )
    table = table.select(
        "station", "capacity", "bikes", "target", "low", "high", "move", "lost_trips_saved", "lost_at_target", "name"
    )
    plan = Plan(
        _headline(table, forecast, fleet),
        table.sort("lost_trips_saved", "lost_at_target", descending=True, nulls_last=True, maintain_order=True),
        notes,
    )
    if vans:
        _add_routes(plan, stations, curves, bikes, vans, forecast.seed)
    return plan


def _with_stock(stations: pl.DataFrame, stock: pl.DataFrame, notes: list[str]) -> pl.DataFrame:
    stations = stations.drop("bikes").join(
        stock.cast({"station": pl.Int64}), left_on="number", right_on="station", how="left", maintain_order="left"
    )
    for note, rows in (
        ("Not in the status, so given a target and no move", pl.col("bikes").is_null()),
        ("Not renting or not taking returns, so given no move", ~pl.col("working")),
        ("Stock above capacity, valued as full", pl.col("bikes") > pl.col("capacity")),
    ):
        if (found := stations.filter(rows)).height:
            notes.append(f"{note}: {some(found['station'], limit=20)}.")
    return stations.with_columns(bikes=pl.when("working").then("bikes"))


def _headline(table: pl.DataFrame, forecast: CityForecast, fleet: int | None) -> str:
    start = (
        f"Plan for {table.height:,} stations, for {len(forecast.hours)} hours from "
        f"{forecast.history.times(forecast.hours)[0]:%Y-%m-%d %H:%M}."
    )
    if not table["bikes"].count():
        limit = "" if fleet is not None else " --fleet limits the targets to the bikes that you have."
        return f"{start} The targets take {table['target'].sum():,} bikes.\n--status gives the moves.{limit}"
    moved = max(table["move"].clip(0).sum(), (-table["move"]).clip(0).sum())
    return (
        f"{start} Moving {moved:,} bikes saves about {table['lost_trips_saved'].sum():,.0f} lost trips."
        if moved
        else f"{start} Nothing is worth moving."
    )


def _add_routes(
    plan: Plan, stations: pl.DataFrame, curves: np.ndarray, bikes: np.ndarray, vans: Vans, seed: int
) -> None:
    unplaced = stations["bikes"].is_not_null() & stations["latitude"].is_null()
    if unplaced.any():
        plan.notes.append(f"No position, so on no route: {some(stations['station'].filter(unplaced))}.")
    reachable = (stations["bikes"].is_not_null() & ~unplaced).to_numpy()
    if not reachable.any():
        raise DockcastError("Routes need the stations' positions. Add a table with their latitude and longitude.")
    stations, curves, bikes = stations.filter(reachable), curves[reachable], bikes[reachable]
    minutes = vans.minutes(stations)
    routes = van_routes(curves, bikes, minutes, vans, seed)
    plan.stops, plan.depot = stop_list(routes, stations, curves, bikes, minutes, vans), vans.depot_among(stations)
    summary = (
        f"{len(routes)} van{'s' * (len(routes) > 1)} can move {plan.stops['move'].clip(0).sum():,} bikes in "
        f"{plan.stops.height:,} stops, and save about {plan.stops['lost_trips_saved'].sum():,.0f}."
    )
    plan.headline += f" {summary}" if routes else " No van trip is worth making."
