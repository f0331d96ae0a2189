"""What the report says of each station."""

from typing import Any

import polars as pl

from dockcast.report.answers import stations_at_risk
from dockcast.report.findings import Findings
from dockcast.web.stations import told_apart

SERIES = ["departures", "departures_p10", "departures_p90", "arrivals"]
PLANNED = ["working_docks", "bikes", "target", "low", "high", "move", "lost", "van_move"]


def station_table(found: Findings, forecast: pl.DataFrame) -> pl.DataFrame:
    """The stations told apart, with the day's trips, the plan for each, and whether it `is_closed`."""
    totals = forecast.group_by("station").agg(pl.sum("departures", "arrivals"))
    stations = told_apart(found.stations).join(totals, "station", how="left", maintain_order="left")
    if found.plan:
        planned = stations_at_risk(found.plan).rename({"capacity": "working_docks"})
        stations = stations.join(
            planned.select("station", pl.selectors.by_name(PLANNED, require_all=False)),
            "station",
            how="left",
            maintain_order="left",
        )
    unplanned = (pl.lit(None, pl.Float64).alias(name) for name in PLANNED if name not in stations.columns)
    notices = found.plan.notices if found.plan else []
    shut = [station for notice in notices if notice.code == "closed-stations" for station in notice.stations]
    is_unforecast = pl.col("departures").is_null() & (found.forecast is not None)
    return stations.with_columns(*unplanned, is_closed=is_unforecast | pl.col("station").is_in(shut))


def station_details(stations: pl.DataFrame, forecast: pl.DataFrame) -> dict[str, dict[str, Any]]:
    """By id, for the page's script: each station's `label`, its `facts` in words, and its hourly series."""
    series = {row.pop("station"): row for row in forecast.group_by("station").agg(pl.col(SERIES).round(2)).to_dicts()}
    return {
        row["station"]: {"label": row["label"], "facts": _facts(row)} | series.get(row["station"], {})
        for row in stations.to_dicts()
    }


def _bikes(count: int) -> str:
    return f"{count:,} bike{'s' * (count != 1)}"


def _facts(station: dict[str, Any]) -> list[str]:
    if station["is_closed"]:
        return ["Closed, or never used."]
    if station["departures"] is None:
        return ["There is no forecast."]
    facts = [f"Expect {station['departures']:,.0f} departures and {station['arrivals']:,.0f} arrivals."]
    if station["target"] is None:
        return [*facts, "It has no target, as its docks are unknown."]
    good = f" From {station['low']} to {station['high']} is nearly as good." if station["low"] < station["high"] else ""
    facts.append(f"Target: {_bikes(station['target'])} in {station['working_docks']} docks.{good}")
    if (move := station["move"]) is not None:
        ideal = f"Ideally, {'bring' if move > 0 else 'take'} {abs(move)}." if move else "Leave it as it is."
        facts.append(f"It has {station['bikes']} now. {ideal}{_by_vans(station['van_move'], move)}")
    if station["lost"] >= 1:
        stock = "Even at its target" if move is None else "As stocked now"
        facts.append(f"{stock}, it would refuse about {station['lost']:,.0f} pickups and returns together.")
    return facts


def _by_vans(made: int | None, ideal: int) -> str:
    if made is None or not (made or ideal):
        return ""
    return f" The vans {'bring' if made > 0 else 'take'} {abs(made)}." if made else " No van stops here."
