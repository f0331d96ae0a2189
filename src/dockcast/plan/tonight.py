"""Tonight's plan for a city: targets, moves and routes."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from dockcast.city.snapshot import Snapshot
from dockcast.core.clock import HOUR, MINUTE, moment_at
from dockcast.core.errors import DockcastError, require_between
from dockcast.core.notices import Notice
from dockcast.core.summary import Block, Summary
from dockcast.forecast import CityForecast
from dockcast.plan.inputs import about
from dockcast.plan.losses import Costs
from dockcast.plan.overnight import (
    SLOT_MINUTES,
    hours_needed,
    overnight_problem,
    overnight_situation,
    shift_routes,
    with_depot_losses,
)
from dockcast.plan.planned import planned_stations, require_arrivals, require_capacities
from dockcast.plan.rules import CityRules, read_rules
from dockcast.plan.scenarios import Scenarios
from dockcast.plan.sheets import Routes
from dockcast.plan.stock import Stock, stock_now
from dockcast.plan.targets import at, band, fleet_targets
from dockcast.plan.timetable import timetable
from dockcast.plan.travel import NEEDS_POSITIONS, driving_minutes, require_depot_in_reach, with_depot
from dockcast.plan.vans import Vans

__all__ = ["Plan", "plan_city", "require_capacities", "stock_for_plan"]

FRESH_FOR = 12 * HOUR


@dataclass(repr=False)
class Plan(Summary):
    """How many bikes each station should have, and how they get there.

    Attributes:
        headline: The plan in a few sentences.
        stations: The targets and ideal moves, the most useful first. With vans, also the moves that those make.
        notices: On the forecast, the status and the stations left out.
        routes: Every leg of the vans' routes, with the crews' sheets, if there are vans.
        depot: Its latitude and longitude, if there are vans.
    """

    headline: str
    stations: pl.DataFrame
    notices: list[Notice]
    routes: Routes | None = None
    depot: tuple[float, float] | None = None

    @property
    def stops(self) -> pl.DataFrame | None:
        """A row for each stop, if there are vans. `load` is what the van carries on leaving."""
        return None if self.routes is None else self.routes.stops

    @property
    def notes(self) -> list[str]:
        """The notices as sentences."""
        return [notice.message for notice in self.notices]

    def blocks(self) -> list[Block]:
        shown = self.stations.select(column for column in self.stations if column.count())
        return [self.headline, "\n".join(self.notes), shown.head(15), *(self.routes.blocks() if self.routes else [])]

    def write_sheets(self, path: str | Path) -> None:
        """A page to print for each van, as `.html` or `.xlsx`."""
        self._routes().write_sheets(path)

    def write_geojson(self, path: str | Path) -> None:
        """A line for each van, from the depot and back, and a point for each stop."""
        self._routes().write_geojson(path)

    def _routes(self) -> Routes:
        if self.routes is None:
            raise DockcastError("There are no routes to write. Ask for some with `vans=`.")
        return self.routes


def stock_for_plan(city: Snapshot, status: Any, start: int | None) -> Stock | None:
    """The given status or the city's own, as a plan from `start` judges it. By default, the latest."""
    return status if isinstance(status, Stock) else stock_now(city, status, start, fresh_for=FRESH_FOR)


def plan_city(
    city: Snapshot,
    forecast: CityForecast,
    *,
    start: int | None = None,
    status: Any = None,
    fleet: int | None = None,
    vans: Vans | None = None,
    costs: Costs | None = None,
    rules: Any = None,
) -> Plan:
    """Plan the forecast's day. `start` is an instant in its first hour, and the rest is as for `City.plan`."""
    require_arrivals(*forecast.outlook.mean)
    if fleet is not None:
        require_between(fleet, 0, np.inf, "`fleet=`")
    origin = int(forecast.history.times(forecast.hours).dt.epoch("us")[0])
    start = origin if start is None else start
    city_rules, minute = rules if isinstance(rules, CityRules) else read_rules(city, rules), (start - origin) / MINUTE
    notices = [*forecast.notices, *city_rules.notices]
    stock = _usable_stock(city, status, start, vans, notices)
    stations = planned_stations(forecast.history.panel.stations, forecast.is_open, stock, notices)
    stations = stations.with_columns(address=city_rules.table["address"].gather(stations["number"]))

    scenarios = Scenarios.of(forecast.history, forecast.hours, forecast.outlook.mean, stations["number"].to_numpy())
    hours = hours_needed(vans, minute) if vans else 1 + (minute > 0)
    losses = scenarios.losses(stations["working_docks"].to_numpy(), costs or Costs(), forecast.seed, hours)
    curves = losses[0] + (losses[1] - losses[0]) * minute / 60 if minute else losses[0]
    valued = city_rules.at(stations, start, city.timezone, collect_broken=False)
    spare = vans.depot_bikes + vans.count * vans.start_load if vans else 0
    table = _targets(stations, curves, valued.applied_to(curves, shortfall=1e6), fleet, spare)
    plan = Plan(_headline(table, len(forecast.hours), moment_at(start, city.timezone), fleet), table, notices)
    if vans:
        routed = (stations["bikes"].is_not_null() & stations["latitude"].is_not_null()).to_numpy()
        unplaced = pl.col("bikes").is_not_null() & pl.col("latitude").is_null()
        notices += about("no-position", "No position, so on no route", stations.filter(unplaced))
        if not routed.any():
            raise DockcastError(NEEDS_POSITIONS)
        vans, depot_docks = _with_fleet(vans, fleet, int(table["move"].sum()))
        places = with_depot(stations.filter(routed), vans)
        minutes = driving_minutes(places, vans)
        require_depot_in_reach(minutes, vans, vans.shift_hours * 60)
        situation = overnight_situation(
            scenarios.expected[..., routed],
            *(places[column][:-1].to_numpy() for column in ("working_docks", "bikes")),
            minutes,
            vans,
            minute=minute,
            rules=city_rules.at(places, start, city.timezone, collect_broken=vans.collect_broken),
            depot_docks=depot_docks,
        )
        problem = overnight_problem(situation, losses[:, routed])
        in_trips = situation.gains(with_depot_losses(losses[:, routed], situation), SLOT_MINUTES, len(problem.gains))[0]
        times = timetable(problem._replace(gains=in_trips), shift_routes(problem, forecast.seed))
        plan.depot = places.select("latitude", "longitude").row(-1)
        _add_routes(plan, Routes.of(times, places, pl.Series(range(1, vans.count + 1)), start, city.timezone))
    plan.stations = plan.stations.sort(
        "lost_trips_saved", "lost_at_target", descending=True, nulls_last=True, maintain_order=True
    )
    return plan


def _usable_stock(city: Snapshot, status: Any, start: int, vans: Vans | None, notices: list[Notice]) -> Stock | None:
    """A given status is always used, and the city's own only while it is fresh."""
    stock, why = stock_for_plan(city, status, start), ""
    if status is None and city.status_period() and (stock is None or start - (stock.time or 0) > FRESH_FOR):
        why = f"The city has no status from the {FRESH_FOR // HOUR} hours before the plan starts, so none was used."
        notices.append(Notice("stale-status", why))
        stock = None
    if vans and stock is None:
        raise DockcastError(f"Routes need the bikes at each station now. Give `status=`, or fetch a GBFS feed. {why}")
    return stock


def _targets(
    stations: pl.DataFrame, curves: np.ndarray, valued: np.ndarray, fleet: int | None, spare: int
) -> pl.DataFrame:
    """Targets are chosen on the `valued` curves, which follow the rules. What they save is counted in trips."""
    docks, counted = stations["working_docks"].to_numpy(), stations["bikes"].fill_null(0).to_numpy()
    has_stock = stations["bikes"].is_not_null().to_numpy()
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
    )


def _with_fleet(vans: Vans, fleet: int | None, net_move: int) -> tuple[Vans, int]:
    """Bikes of the fleet that are on neither a station nor a van are at the depot, and a surplus can be left there."""
    if fleet is None:
        return vans, 0
    to_fetch = max(net_move - vans.count * vans.start_load, 0)
    return replace(vans, depot_bikes=vans.depot_bikes or to_fetch), max(-net_move, 0)


def _headline(table: pl.DataFrame, hours: int, start: Any, fleet: int | None) -> str:
    opening = f"Plan for {table.height:,} stations, for {hours} hours from {start:%Y-%m-%d %H:%M}."
    if not table["bikes"].count():
        limit = "" if fleet is not None else " `fleet=` limits the targets to the bikes that you have."
        return f"{opening} The targets take {table['target'].sum():,} bikes.\n`status=` gives the moves.{limit}"
    moved, net = max(table["move"].clip(0).sum(), (-table["move"]).clip(0).sum()), int(table["move"].sum())
    if not moved:
        return f"{opening} Nothing is worth moving."
    depot = f" Of those, {abs(net):,} {'come from' if net > 0 else 'go to'} the depot." if net else ""
    return f"{opening} Moving {moved:,} bikes saves about {table['lost_trips_saved'].sum():,.0f} lost trips.{depot}"


def _add_routes(plan: Plan, routes: Routes) -> None:
    """Set what the vans do beside the ideal."""
    made = routes.stops.group_by("station").agg(van_move=pl.sum("move"))
    table = plan.stations.join(made, "station", how="left", maintain_order="left").with_columns(
        van_move=pl.when(pl.col("bikes").is_not_null()).then(pl.col("van_move").fill_null(0))
    )
    plan.routes, plan.stations = routes, table.with_columns(not_moved=pl.col("move") - pl.col("van_move"))
    plan.headline += f" {routes.totals()}" if routes.stops.height else " No van trip is worth making."
    after = (pl.col("bikes") + pl.col("van_move")).clip(upper_bound="capacity")
    missed = table.filter(~after.is_between("low", "high")).sort("lost_trips_saved", descending=True)
    plan.notices += about(
        "targets-missed",
        f"The vans leave {missed.height:,} outside their good range (see van_move and not_moved)",
        missed,
    )
