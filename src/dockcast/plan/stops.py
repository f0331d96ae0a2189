"""Routes as drivers and maps need them."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl

from dockcast.plan.routes import Route, legs
from dockcast.plan.vans import Vans


def stop_list(
    routes: Sequence[Route],
    stations: pl.DataFrame,
    curves: np.ndarray,
    stock: np.ndarray,
    minutes: np.ndarray,
    vans: Vans,
) -> pl.DataFrame:
    """A row for each stop. `load` is what the van carries on leaving, and minutes count from the start of the shift."""
    nothing = np.zeros(0, int)
    tables, stock = [], stock.copy()
    for van, (order, left) in enumerate(routes or [(nothing, nothing)], start=1):
        handling = vans.stop_minutes + np.abs(left) * vans.bike_seconds / 60
        leaving = np.cumsum(legs(order, minutes)[:-1] + handling)
        where = stations[order].select(
            van=pl.repeat(van, pl.len()),
            stop=pl.int_range(1, pl.len() + 1),
            station="station",
            name="name",
            latitude="latitude",
            longitude="longitude",
        )
        saved = np.zeros(len(order))
        for stop, (station, bikes) in enumerate(zip(order, left, strict=True)):
            saved[stop] = curves[station, stock[station]] - curves[station, stock[station] + bikes]
            stock[station] += bikes
        tables.append(
            where.with_columns(
                move=left,
                load=-np.cumsum(left),
                arrive_minute=(leaving - handling).round(2),
                leave_minute=leaving.round(2),
                lost_trips_saved=saved.round(4),
            )
        )
    return pl.concat(tables)


def geojson(stops: pl.DataFrame, depot: tuple[float, float] | None) -> dict[str, Any]:
    """A line for each van, from the depot and back, and a point for each stop."""

    def feature(kind: str, coordinates: Any, properties: dict[str, Any]) -> dict[str, Any]:
        return {"type": "Feature", "geometry": {"type": kind, "coordinates": coordinates}, "properties": properties}

    home = [list(depot[::-1])] if depot else []
    lines = [
        feature(
            "LineString",
            home + route.select("longitude", "latitude").to_numpy().tolist() + home,
            {"van": route["van"][0], "lost_trips_saved": route["lost_trips_saved"].sum()},
        )
        for route in stops.partition_by("van")
        if route.height
    ]
    points = [feature("Point", [stop.pop("longitude"), stop.pop("latitude")], stop) for stop in stops.to_dicts()]
    return {"type": "FeatureCollection", "features": lines + points}
