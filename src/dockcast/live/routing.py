"""Asking dispatch for the next stops of the vans on the roster."""

from typing import Any

import polars as pl

from dockcast.city.snapshot import Snapshot
from dockcast.core.clock import MINUTE, SECOND, moment_at
from dockcast.forecast import Rates
from dockcast.live.roster import Crews, Stop, Van
from dockcast.plan import Vans
from dockcast.plan.dispatch import Orders, dispatch_city
from dockcast.plan.stock import Stock

# Around the time that a van is due, the feed shows its driver's own work. Planning that stop again would change the
# number on the driver's screen half way through, and Done would then record the wrong load.
AT_WORK = (-3 * MINUTE, 15 * MINUTE)
CREWS = pl.Schema(
    dict.fromkeys(["van", "station", "heading_to", "arrives"], pl.String)
    | dict.fromkeys(["load", "capacity"], pl.Int64)
    | dict.fromkeys(["latitude", "longitude"], pl.Float64)
)


def next_routes(
    city: Snapshot, stock: Stock, rates: Rates, crews: Crews, now: int, vans: Vans, rules: Any
) -> dict[str, list[Stop]]:
    """The stops of each van that is on duty. `vans` and `rules` are as for `City.dispatch`."""
    placed = stock.stations.drop_nulls("latitude")
    known, serving = set(placed["station"]), set(placed.filter(state="open")["station"])
    centre = vans.depot or placed.select(pl.median("latitude", "longitude")).row(0)
    routes: dict[str, list[Stop]] = {}
    rows, told = [], []
    for van in crews.vans.values():
        if van.on_duty:
            first = van.stops[0] if van.stops and van.stops[0].station in serving else None
            is_at_work = first is not None and AT_WORK[0] <= now - first.arrives <= AT_WORK[1]
            routes[van.van] = [first] if first and is_at_work else []
            row = _at_work(van, vans, now) if is_at_work else _on_the_way(van, first, known, centre)
            rows.append(row | {"arrives": row["arrives"] and moment_at(row["arrives"], city.timezone).isoformat()})
            told += [(van.van, stop.station) for stop in van.stops]
    if not rows:
        return routes
    skip = (crews.resting_at(now).keys() & known) | {stops[0].station for stops in routes.values() if stops}
    previous = pl.DataFrame(told, ["van", "station"], orient="row") if told else None
    orders = Orders.read(city, now, pl.DataFrame(rows, CREWS), vans, rules, sorted(skip), previous)
    stops = dispatch_city(city, orders, stock, rates).stops.filter(
        pl.col("station").is_in(serving), pl.col("move") != 0
    )
    for van_name, *stop in stops.select(
        "van", "station", pl.col("time").dt.epoch("us"), "move", pl.col("lost_trips_saved").round(2)
    ).rows():
        routes[van_name].append(Stop(*stop))
    return routes


def _at_work(van: Van, vans: Vans, now: int) -> dict[str, Any]:
    """A van as it will leave the stop that it is making."""
    stop = van.stops[0]
    handling = int(vans.stop_minutes * MINUTE + abs(stop.move) * vans.bike_seconds * SECOND)
    leaves = max(stop.arrives + handling, now)
    return {
        "van": van.van,
        "capacity": van.capacity,
        "load": van.load - stop.move,
        "heading_to": stop.station,
        "arrives": leaves,
    }


def _on_the_way(van: Van, first: Stop | None, known: set[str], centre: tuple[float, float]) -> dict[str, Any]:
    place = {"station": van.station} if van.station in known else {"latitude": centre[0], "longitude": centre[1]}
    heading = {"heading_to": first and first.station, "arrives": first and first.arrives}
    return {"van": van.van, "capacity": van.capacity, "load": van.load} | place | heading
