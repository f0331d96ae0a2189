"""The report's map: stations, zones, the main flows and the vans' routes."""

import numpy as np
import polars as pl
from scipy.spatial import ConvexHull

from dockcast.web.map import badge, paths, station_map, station_marks, van_route
from dockcast.web.style import BLUE, GREY, INK, SILVER, SKY, VERMILION, Figure, Trace

AT_RISK_TRIPS = 1.0
AT_RISK_SHARE = 0.1
FEW_STATIONS = 150
ROUTES_AT_FIRST = 3  # more would hide the stations, so the reader turns them on one by one


def map_chart(
    stations: pl.DataFrame, flows: pl.DataFrame | None, stops: pl.DataFrame | None, depot: tuple[float, float] | None
) -> Figure:
    """`stations` are told apart, with `zone`, `is_closed`, and the day's `departures` and `lost`, which may be null."""
    stations = stations.drop_nulls("x").with_columns(hover="label")
    latitude = float(stations["y"].to_numpy().mean())
    traces = [_zones(stations, latitude)]
    if flows is not None and flows.height:
        where = {station: (x, y) for station, x, y in stations.select("station", "x", "y").rows()}
        pairs = [np.array([where[one], where[other]]) for one, other, _ in flows.rows() if {one, other} <= where.keys()]
        traces.append(paths(pairs, "Main flows", {"color": SKY, "width": 2}, opacity=0.6))
    if stops is None or stops.is_empty() or depot is None:
        return station_map(traces + _marks(stations), latitude)
    for position, route in enumerate(stops.partition_by("van", maintain_order=True)):
        way = np.vstack([depot[::-1], route.select("longitude", "latitude").drop_nulls().to_numpy(), depot[::-1]])
        visible = True if position < ROUTES_AT_FIRST else "legendonly"
        traces.append(van_route(way, f"Van {route['van'][0]}", position, visible=visible))
    return station_map(traces + _marks(stations), latitude, [badge(depot[::-1], "Depot", INK)])


def _zones(stations: pl.DataFrame, latitude: float) -> Trace:
    """Each zone's hull, a little way out from its stations."""
    margin, angles = max(float(np.ptp(stations["y"].to_numpy())) / 110, 3e-4), np.arange(16) * np.pi / 8
    ring = margin * np.column_stack([np.cos(angles) / np.cos(np.radians(latitude)), np.sin(angles)])
    outlines = []
    for zone in stations.partition_by("zone"):
        points = (zone.select("x", "y").to_numpy()[:, None] + ring).reshape(-1, 2)
        corners = ConvexHull(points).vertices
        outlines.append(points[[*corners, corners[0]]])
    return paths(outlines, "Zones", {"color": SILVER, "width": 0.7}, fill="toself", fillcolor="rgba(123,135,148,0.07)")


def _marks(stations: pl.DataFrame) -> list[Trace]:
    largest = 19 if stations.height < FEW_STATIONS else 11
    busyness = (pl.col("departures") / pl.max("departures")).fill_nan(0).fill_null(0).sqrt()
    lost = pl.col("lost")
    at_risk = (lost >= pl.max_horizontal(AT_RISK_TRIPS, lost.quantile(1 - AT_RISK_SHARE))).fill_null(False)
    stations = stations.with_columns(size=(largest * (1 / 3 + 0.8 * busyness)).round(1), at_risk=at_risk)
    kinds = (
        (stations.filter("is_closed"), "Closed", GREY, "x-thin"),
        (stations.filter(is_closed=False, at_risk=False), "Stations", BLUE, "circle"),
        (stations.filter(is_closed=False, at_risk=True), "Most at risk", VERMILION, "diamond"),
    )
    return [
        station_marks(rows, name, colour, symbol, rows["size"].to_list())
        for rows, name, colour, symbol in kinds
        if rows.height
    ]
