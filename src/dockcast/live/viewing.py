"""Making a view of a city: its stock, then today's service, then the hours ahead."""

from dataclasses import replace

import polars as pl

from dockcast.availability import AvailabilityModel
from dockcast.city.snapshot import Snapshot
from dockcast.core.clock import MINUTE, moment_at
from dockcast.live.trail import Trail
from dockcast.live.view import View
from dockcast.plan.stock import Stock
from dockcast.service import Rule, service_now
from dockcast.web.stations import told_apart

MINUTES_AHEAD = (15, 30, 45, 60, 90, 120, 180)
WARNING_MINUTES = 120


def stock_view(city: Snapshot, stock: Stock, earlier: View | None) -> View:
    """The stations that are in the feed, as it last gave them."""
    assert stock.time is not None
    bikes, docks = pl.col("bikes"), (pl.col("working_docks") - pl.col("bikes")).clip(0)
    states = {
        "out-of-service": pl.col("state") == "closed",
        "empty": bikes == 0,
        "full": docks == 0,
        "ok": pl.lit(True),
    }
    table = stock.stations.filter(pl.col("state") != "absent", ~pl.col("service")).select(
        "station",
        "name",
        "latitude",
        "longitude",
        "capacity",
        "bikes",
        docks=docks,
        is_renting="renting",
        is_returning="returning",
        state=pl.coalesce(pl.when(is_so).then(pl.lit(state)) for state, is_so in states.items()),
    )
    trail = Trail.of(city, stock.time, earlier.trail if earlier else None)
    return View(city.timezone, stock.time, told_apart(table), trail, notices=tuple(stock.notices))


def with_service(view: View, city: Snapshot, rule: Rule | None) -> View:
    """Add today's service and the running outages, and mark the stations that have gone silent."""
    now = service_now(city, view.as_of, rule)
    believed = pl.col("station").is_in(now.today.filter("is_known")["station"].implode())
    is_frozen = not now.today["is_known"].any()
    total = now.today.select(pl.col("^minutes_.*$").sum()).row(0, named=True)
    in_service = total["minutes_observed"] - total["minutes_out_of_service"]
    service = {
        "served_share": 1 - (total["minutes_empty"] + total["minutes_full"]) / in_service if in_service > 0 else None,
        "minutes_empty": round(total["minutes_empty"], 1),
        "minutes_full": round(total["minutes_full"], 1),
        "penalty": now.penalty if rule else None,
        "currency": rule.currency if rule else None,
    }
    outages = now.outages.select(
        "station", "state", pl.col("minutes").round(1), minutes_to_penalty=pl.col("minutes_left").round(1)
    )
    return replace(
        view,
        stock=view.stock.with_columns(state=pl.when(believed | is_frozen).then("state").otherwise(pl.lit("unknown"))),
        is_frozen=is_frozen,
        rule=rule.name if rule else None,
        outages=outages.join(view.stock, "station", how="semi", maintain_order="left"),
        service=service,
        notices=(*view.notices, *now.notices),
    )


def with_outlook(view: View, model: AvailabilityModel) -> View:
    """Add what stations will hold if no van comes, which is what a dispatcher has to prevent."""
    ahead = model.predict(moment_at(view.as_of, view.timezone), minutes=MINUTES_AHEAD, vans="none")
    working = view.stock.filter(state="ok")
    risks = (
        ahead.stations.filter(pl.col("fails_in") <= WARNING_MINUTES)
        .join(working, "station", how="semi", maintain_order="left")
        .select("station", fails_as="failure", fails_at=view.as_of + pl.col("fails_in").cast(pl.Int64) * MINUTE)
    )
    outlook = ahead.table.select(view.outlook.columns).join(
        view.stock.filter(pl.col("state") != "unknown"), "station", how="semi"
    )
    return replace(view, outlook=outlook, risks=risks, notices=(*view.notices, *ahead.notices))
