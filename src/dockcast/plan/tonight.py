"""Tonight's plan for a city: targets, moves and routes."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from dockcast.city.coverage import coverage
from dockcast.city.panel import data_period
from dockcast.city.snapshot import Snapshot
from dockcast.core.clock import HOUR, MINUTE, moment_at
from dockcast.core.errors import DockcastError, require_between
from dockcast.core.notices import Notice
from dockcast.core.summary import Block, Summary
from dockcast.forecast import CityForecast
from dockcast.forecast.origins import origin_of
from dockcast.plan.losses import Costs
from dockcast.plan.moves import ideal_moves, moves_in_words
from dockcast.plan.night_shift import night_timetable, routable, with_van_moves
from dockcast.plan.overnight import (
    hours_needed,
)
from dockcast.plan.planned import planned_stations, require_arrivals, require_capacities
from dockcast.plan.rules import CityRules, read_rules
from dockcast.plan.scenarios import Scenarios
from dockcast.plan.sheets import Routes
from dockcast.plan.stock import Stock, stock_now
from dockcast.plan.travel import with_depot
from dockcast.plan.vans import Vans

__all__ = ["Plan", "default_start", "plan_city", "require_capacities", "stock_for_plan"]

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


def default_start(city: Snapshot, stock: Stock | None) -> int:
    """The midnight after the data, unless the status is the newest thing known, and is later or too old by then."""
    midnight = origin_of(city, None)
    if stock is None or stock.time is None or 0 <= midnight - stock.time <= FRESH_FOR:
        return midnight
    last_hour = data_period(city)[0] + int(np.flatnonzero(coverage(city)[1]).max(initial=0)) * HOUR
    return stock.time if stock.time >= last_hour else midnight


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
    require_arrivals(*forecast.outlook.mean[..., :-1])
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
    spare = vans.depot_bikes + vans.count * vans.start_load if vans else 0
    table = ideal_moves(stations, curves, city_rules.at(stations, start, city.timezone), fleet, spare)
    headline = moves_in_words(table, len(forecast.hours), moment_at(start, city.timezone), fleet)
    if vans is None:
        return Plan(headline, table, notices)

    routed = routable(stations, notices)
    places = with_depot(stations.filter(routed), vans)
    times = night_timetable(
        places,
        scenarios.expected[..., routed],
        losses[:, routed],
        vans,
        city_rules.at(places, start, city.timezone, collect_broken=vans.collect_broken),
        minute=minute,
        fleet_change=0 if fleet is None else int(table["move"].sum()),
        seed=forecast.seed,
        notices=notices,
    )
    routes = Routes.of(times, places, pl.Series(range(1, vans.count + 1)), start, city.timezone)
    headline += f" {routes.totals()}" if routes.stops.height else " No van trip is worth making."
    table = with_van_moves(table, routes.stops, notices)
    return Plan(headline, table, notices, routes, places.select("latitude", "longitude").row(-1))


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
