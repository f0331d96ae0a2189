"""The live page's figures: the map, and one station's day."""

from typing import Any

import numpy as np
import polars as pl

from dockcast.core.clock import MINUTE, midnight, moment_at, zoned
from dockcast.live.roster import Crews
from dockcast.live.view import View
from dockcast.web.map import badge, station_map, station_marks, van_route
from dockcast.web.style import (
    BLUE,
    GREY,
    INK,
    ORANGE,
    SILVER,
    SKY,
    VERMILION,
    Figure,
    Trace,
    band,
    chart,
    line,
    van_colour,
    wall_clock,
)

NEARLY = 2  # bikes, or free docks
LIKELY, POSSIBLE = 0.5, 0.2
STOPS_DRAWN = 3
CROWDED_STATIONS = 300  # with more, marks shrink
# From the least pressing to the most, which is drawn on top: the name now, the name ahead, colour, symbol and size.
LOOKS = (
    ("Closed or silent", "No forecast", GREY, "x-thin", 7),
    ("Fine (larger with more bikes)", "Fine", SILVER, "circle", 10),
    ("Nearly or soon full", "May be full", SKY, "triangle-up", 14),
    ("Nearly or soon empty", "May be empty", ORANGE, "triangle-down", 14),
    ("Full", "Likely full", BLUE, "triangle-up", 21),
    ("Empty", "Likely empty", VERMILION, "triangle-down", 21),
)


def live_map(view: View, crews: Crews, minutes: int) -> Figure | None:
    """Stock now or, with some `minutes`, the risk that far ahead. None if no station has a position."""
    stations = (_ahead(view, minutes) if minutes else _now(view)).drop_nulls("x")
    if stations.is_empty():
        return None
    shrink = min((CROWDED_STATIONS / stations.height) ** 0.35, 1)
    marks = []
    for look, (name_now, name_ahead, colour, symbol, size) in enumerate(LOOKS):
        rows = stations.filter(look=look)
        sizes = (rows["scale"] * size * shrink).round(1).to_list()
        marks.append(station_marks(rows, name_ahead if minutes else name_now, colour, symbol, sizes))
    routes, badges = _vans(stations, crews)
    return station_map(routes + marks, float(stations["y"].to_numpy().mean()), badges)


def _look(*tests: pl.Expr) -> pl.Expr:
    """The position in `LOOKS` of the last test that holds."""
    return pl.max_horizontal(0, *(pl.when(test).then(look) for look, test in enumerate(tests, start=1)))


def _hover(*lines: pl.Expr) -> pl.Expr:
    return pl.concat_str("label", *lines, separator="\n", ignore_nulls=True)


def _now(view: View) -> pl.DataFrame:
    state, bikes, docks = pl.col("state"), pl.col("bikes"), pl.col("docks")

    def is_near(failure: str, left: pl.Expr) -> pl.Expr:
        soon = [] if view.risks is None else view.risks.filter(fails_as=failure)["station"].to_list()
        return (state == "ok") & ((left <= NEARLY) | pl.col("station").is_in(soon))

    look = _look(state == "ok", is_near("full", docks), is_near("empty", bikes), state == "full", state == "empty")
    return view.stock.with_columns(
        look=look,
        scale=pl.when(look == 1).then(0.5 + bikes / (bikes + docks)).fill_null(1),
        hover=_hover(pl.format("Bikes: {}", bikes), pl.format("Free docks: {}", docks)),
    )


def _ahead(view: View, minutes: int) -> pl.DataFrame:
    empty, full = pl.col("p_empty"), pl.col("p_full")
    look = _look(empty.is_not_null(), full >= POSSIBLE, empty >= POSSIBLE, full >= LIKELY, empty >= LIKELY)
    percents = ((100 * chance).round().clip(0, 99).cast(int) for chance in (empty, full))
    return view.ahead(minutes).with_columns(
        look=look, scale=1, hover=_hover(pl.format("{}% empty, {}% full", *percents))
    )


def _vans(stations: pl.DataFrame, crews: Crews) -> tuple[list[Trace], list[dict[str, Any]]]:
    """The vans' ways to their next stops, and a badge where each last stopped or, before that, will first stop."""
    where = {station: (x, y) for station, x, y in stations.select("station", "x", "y").rows()}
    routes: list[Trace] = []
    badges = []
    for position, van in enumerate(crews.vans.values()):
        way = [where[id_] for id_ in (van.station, *(stop.station for stop in van.stops[:STOPS_DRAWN])) if id_ in where]
        if way and van.on_duty:
            routes.append(van_route(np.array(way), "Vans' next stops", position, showlegend=not routes))
            badges.append(badge(way[0], van.van, van_colour(position), position))
    return routes, badges


def station_day(view: View, station: str) -> Figure:
    """A station's bikes since midnight, and in the hours ahead if no van comes."""
    now, today = view.stations[station], midnight(moment_at(view.as_of, view.timezone).date(), view.timezone)
    past = view.trail.of_station(station, today)
    traces = [line(wall_clock(zoned(past["time"], view.timezone)), past["bikes"], "So far", INK, width=1.5, shape="hv")]
    if (ahead := view.outlook.filter(station=station).sort("minutes")).height:
        times = wall_clock(zoned(view.as_of + MINUTE * np.array([0, *ahead["minutes"]]), view.timezone))
        mean, low, high = ([now["bikes"], *ahead[name]] for name in ("bikes", "bikes_p10", "bikes_p90"))
        traces += [line(times, mean, "If no van comes", BLUE, "dot"), band(times, low, high) | {"showlegend": False}]
    working_docks = None if now["docks"] is None else now["bikes"] + now["docks"]
    full = {"type": "line", "xref": "paper", "x0": 0, "x1": 1, "y0": working_docks, "y1": working_docks}
    full |= {
        "line": {"color": GREY, "width": 1, "dash": "dash"},
        "label": {"text": "Full", "textposition": "start", "yanchor": "bottom"},
    }
    return chart(
        traces,
        {"tickformat": "%H:%M", "nticks": 6},
        {"title": "Bikes", "autorangeoptions": {"include": 1.15 * (working_docks or 1)}},
        shapes=[full] if working_docks else [],
    )
