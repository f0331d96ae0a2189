"""The next stops for a city's crews, from its status and a fitted forecaster."""

from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from dockcast.city.snapshot import Snapshot
from dockcast.core.clock import MINUTE, moment_at
from dockcast.core.errors import DockcastError, some
from dockcast.core.notices import Notice
from dockcast.core.summary import Block, Summary
from dockcast.forecast import Rates
from dockcast.plan.crews import read_crews
from dockcast.plan.daytime import DispatchSettings, plan_daytime
from dockcast.plan.inputs import UserTable, about, station_numbers
from dockcast.plan.losses import EQUAL_COSTS, Costs
from dockcast.plan.planned import require_arrivals
from dockcast.plan.rules import CityRules, read_rules
from dockcast.plan.sheets import Routes
from dockcast.plan.situation import Situation
from dockcast.plan.stock import Stock
from dockcast.plan.timetable import timetable
from dockcast.plan.travel import driving_minutes, require_depot_in_reach, street_metres, with_depot
from dockcast.plan.vans import Crew, Vans
from dockcast.plan.walking import within_a_walk
from dockcast.read.raw import SkippedFileError

ASTRAY_MINUTES = 180


@dataclass(repr=False)
class Dispatch(Summary):
    """Each van's next stops.

    Attributes:
        headline: What the vans will do, in a sentence.
        routes: Every leg, with the crews' sheets.
        notices: What a dispatcher should know.
    """

    headline: str
    routes: Routes
    notices: list[Notice]

    @property
    def stops(self) -> pl.DataFrame:
        """A row for each stop, with `van`, `stop`, `time`, `station`, `move`, `load` and `lost_trips_saved`."""
        return self.routes.stops

    def blocks(self) -> list[Block]:
        return [self.headline, *filter(None, ["\n".join(map(str, self.notices))]), *self.routes.blocks()]

    def write_sheets(self, path: str | Path) -> None:
        """A page to print for each van, as `.html` or `.xlsx`."""
        self.routes.write_sheets(path)

    def write_geojson(self, path: str | Path) -> None:
        """A line for each van, and a point for each stop."""
        self.routes.write_geojson(path)


@dataclass
class Orders:
    """What the dispatcher brings, checked against the city before any forecast is made.

    Attributes:
        now: The instant, in microseconds.
        crews: From `read_crews`.
        vans: What they are like.
        rules: The stations' rules.
        skipped: The numbers of stations to send nobody to.
        told: By van: the stations that it was last told to go to. They stay unless a change is clearly better.
        notices: On the tables.
    """

    now: int
    crews: pl.DataFrame
    vans: Vans
    rules: CityRules
    skipped: list[int]
    told: dict[str, list[str]]
    notices: list[Notice]

    @classmethod
    def read(
        cls,
        city: Snapshot,
        now: int,
        crews: Any,
        vans: Vans | None,
        rules: Any = None,
        skip: Collection[str] = (),
        previous: Any = None,
    ) -> "Orders":
        """The arguments are those of `City.dispatch`."""
        vans = vans or Vans(1)
        if vans.depot_bikes and vans.depot is None:
            raise DockcastError("`depot_bikes=` needs the depot's position. Give `depot=`.")
        table, notices = read_crews(city, crews, vans, now)
        ids = pl.Series([skip] if isinstance(skip, str) else [str(station) for station in skip], dtype=pl.String)
        if (skipped := station_numbers(city, ids)).has_nulls():
            raise DockcastError(f"`skip=` has the unknown station {some(ids.filter(skipped.is_null()))}. Check its id.")
        city_rules = read_rules(city, rules)
        return cls(now, table, vans, city_rules, skipped.to_list(), _told(previous), notices + city_rules.notices)


def dispatch_city(
    city: Snapshot,
    orders: Orders,
    stock: Stock,
    rates: Rates,
    *,
    costs: Costs = EQUAL_COSTS,
    walk_metres: float = 0.0,
) -> Dispatch:
    """Plan the crews' next stops, as `next_stops` does.

    Args:
        city: The city.
        orders: The moment, the crews and the rules.
        stock: The stock at that moment.
        rates: A day's rates from the hour that holds it.
        costs: What lost trips count for.
        walk_metres: How far riders walk to a neighbour when a station fails them.
    """
    require_arrivals(rates.pickups, rates.returns)
    notices = [*orders.notices, *stock.notices, *stock.gaps(pl.Series(rates.is_open))]
    places, crews = _places(stock, orders, rates.is_open, notices)
    vans, number = orders.vans, places["number"].fill_null(0).to_numpy()
    minutes = driving_minutes(places, vans, notices)
    require_depot_in_reach(minutes, vans, vans.shift_hours * 60)
    is_served = places["is_served"].to_numpy()[:, None]
    notices += _astray(crews, places, minutes[:, is_served[:, 0]])
    rules = orders.rules.at(places, orders.now, city.timezone, collect_broken=vans.collect_broken)
    if walk_metres:
        rules = replace(rules, walkable=within_a_walk(street_metres(places), walk_metres))
    situation = Situation(
        rates.pickups[number] * is_served,
        rates.returns[number] * is_served,
        places["working_docks"].to_numpy(),
        places["bikes"].to_numpy(),
        minutes,
        _crews(crews, places, minutes, orders.told),
        vans,
        (orders.now - rates.times.dt.epoch("us")[0]) / MINUTE,
        rules,
        None if vans.depot is None else places.height - 1,
    )
    times = timetable(*plan_daytime(situation, costs, DispatchSettings()))
    routes = Routes.of(times, places, crews["van"], orders.now, city.timezone)
    work = routes.totals() if routes.stops.height else "No stop is worth making now."
    if routes.stops.height and len(idle := crews["van"].filter(~crews["van"].is_in(routes.stops["van"].implode()))):
        notices.append(Notice("idle-vans", f"Nothing is worth doing within the shift for van {some(idle)}."))
    headline = f"Next stops from {moment_at(orders.now, city.timezone):%Y-%m-%d %H:%M}. {work}"
    return Dispatch(headline, routes, notices + rates.notices)


def _places(
    stock: Stock, orders: Orders, is_forecast: np.ndarray, notices: list[Notice]
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The stations that vans can serve, then other places where crews are, then any depot; and the crews' places."""
    stations = stock.stations.with_columns(number=pl.int_range(pl.len()), address=orders.rules.table["address"])
    # A station without a forecast would seem to need nothing, and vans would strip it.
    is_open, is_placed = (pl.col("state") == "open") & pl.Series(is_forecast), pl.col("latitude").is_not_null()
    notices += about("no-position", "No position, so on no route", stations.filter(is_open & ~is_placed))
    stations = stations.with_columns(is_served=is_open & is_placed & ~pl.col("number").is_in(orders.skipped))
    if not stations["is_served"].any():
        raise DockcastError(
            "No station can be served: each needs its bikes, its docks and its position. "
            "Add a station table with capacity, latitude and longitude, or the feed's station_information.json."
        )
    crews = orders.crews.with_row_index("crew")
    named = pl.col("number").is_in(pl.concat([crews["station"], crews["heading_to"]]).drop_nulls().implode())
    if (unplaced := stations.filter(named & ~is_placed)).height:
        raise DockcastError(
            f"A crew is at station {some(unplaced['station'])}, whose position is unknown. "
            "Give the van's latitude and longitude instead."
        )
    on_the_road = crews.filter(pl.col("station").is_null() & ~pl.col("at_depot") & is_placed)
    places = pl.concat(
        [
            stations.filter(pl.col("is_served") | named),
            on_the_road.select("crew", "latitude", "longitude", name=pl.lit("On the road")),
        ],
        how="diagonal_relaxed",
    )
    if orders.vans.depot is not None:
        places = with_depot(places, orders.vans)
    is_depot = (pl.int_range(pl.len()) == pl.len() - 1) & (orders.vans.depot is not None)
    places = places.with_columns(pl.col("is_served").fill_null(False), place=pl.int_range(pl.len())).with_columns(
        pl.when("is_served").then(pl.col("bikes", "working_docks")).otherwise(is_depot * orders.vans.depot_bikes),
        pl.when("is_served").then("broken_bikes"),
    )

    def place_of(column: str, key: str) -> pl.Expr:
        known = places.drop_nulls(key)
        return pl.col(column).replace_strict(known[key], known["place"], default=None, return_dtype=pl.Int64)

    depot = pl.when("at_depot").then(places.height - 1)
    return places, crews.with_columns(
        place=pl.coalesce(place_of("station", "number"), depot, place_of("crew", "crew")),
        goal=place_of("heading_to", "number"),
    )


def _astray(crews: pl.DataFrame, places: pl.DataFrame, to_stations: np.ndarray) -> list[Notice]:
    """Name the vans whose positions are too far from every station to be right. If all are, that is an error."""
    astray = [
        f"van {van} at {places.select('latitude', 'longitude').row(place)}"
        for van, place in crews.drop_nulls("place").select("van", "place").rows()
        if to_stations[place].min() > ASTRAY_MINUTES
    ]
    words = f"Hours from any station: {some(astray)}. Check the position, and give the latitude first."
    if len(astray) == crews.height:
        raise DockcastError(words)
    return [Notice("vans-astray", words)] if astray else []


def _crews(crews: pl.DataFrame, places: pl.DataFrame, minutes: np.ndarray, told: dict[str, list[str]]) -> list[Crew]:
    served = dict(places.filter("is_served").select("station", "place").rows())
    result = []
    for row in crews.to_dicts():
        here, goal = row["place"], row["goal"]
        if goal is not None and here is not None and not places["is_served"][goal]:
            goal, row["arrives_in"] = None, None  # closed or skipped meanwhile, which is no trifle
        drive = 0.0 if None in (here, goal) else float(minutes[here, goal])
        arrives_in = drive if row["arrives_in"] is None else row["arrives_in"]
        station = here if goal is None else goal
        planned = [served[id_] for id_ in told.get(row["van"], []) if id_ in served]
        planned = planned[planned.index(station) + 1 :] if station in planned else planned
        result.append(
            Crew(station, row["load"], arrives_in, row["minutes_left"], row["capacity"], row["broken"], tuple(planned))
        )
    return result


def _told(previous: Any) -> dict[str, list[str]]:
    stops = previous.stops if isinstance(previous, Dispatch) else previous
    told: dict[str, list[str]] = {}
    if stops is not None:
        with suppress(SkippedFileError):  # a header alone: nobody was told anything
            table = UserTable.read(stops, "previous stops", {"van": (), "station": ()})
            table.require("van", "station")
            for van, station in zip(table.ids("van"), table.ids("station"), strict=True):
                told.setdefault(van, []).append(station)
    return told
