"""The map of stations, in degrees on plain axes, so that it needs neither tiles nor a graphics card."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl

from dockcast.web.style import INK, VAN_COLOURS, VAN_DASHES, Figure, Trace, chart, inert, van_colour

BADGE_PIXELS = 26
GOLDEN_ANGLE = 2.39996


def station_marks(stations: pl.DataFrame, name: str, colour: str, symbol: str, size: float | list[float]) -> Trace:
    """One kind of station. The table has `station`, `x`, `y`, and the `hover` text for each."""
    placed = stations.drop_nulls("x")
    is_outline = symbol.endswith("-thin")
    return {
        "type": "scatter",
        "mode": "markers",
        "name": name,
        "x": placed["x"].to_list(),
        "y": placed["y"].to_list(),
        "customdata": placed["station"].to_list(),
        "text": [inert(text).replace("\n", "<br>") for text in placed["hover"]],
        "hoverinfo": "text",
        "marker": {
            "size": size,
            "color": colour,
            "symbol": symbol,
            "opacity": 0.9,
            "line": {"color": colour if is_outline else "white", "width": 1.5 if is_outline else 0.6},
        },
    }


def paths(shapes: Sequence[np.ndarray], name: str, line: dict[str, Any], **settings: Any) -> Trace:
    """Several lines, each of longitudes and latitudes in two columns, as one trace."""
    points = {
        axis: [value for shape in shapes for value in (*shape[:, column].round(6).tolist(), None)]
        for column, axis in enumerate("xy")
    }
    return {"type": "scatter", "mode": "lines", "name": name, "line": line, "hoverinfo": "skip"} | points | settings


def van_route(points: np.ndarray, name: str, position: int, **settings: Any) -> Trace:
    """A van's way. Its `position` among the vans gives it a line of its own."""
    dash = VAN_DASHES[position // len(VAN_COLOURS) % len(VAN_DASHES)]
    return paths([points], inert(name), {"color": van_colour(position), "width": 1.6, "dash": dash}, **settings)


def badge(point: Sequence[float], text: str, colour: str, position: int = 0) -> dict[str, Any]:
    """A label for a van or a depot. It stands off its point, at an angle that is its `position`'s own."""
    angle = GOLDEN_ANGLE * position + 1
    where = {"x": point[0], "y": point[1], "ax": BADGE_PIXELS * np.cos(angle), "ay": -BADGE_PIXELS * np.sin(angle)}
    look = {"bgcolor": colour, "arrowcolor": colour, "arrowhead": 0, "arrowwidth": 1.5, "standoff": 5, "borderpad": 3}
    return where | look | {"text": inert(text), "font": {"color": "white", "size": 11, "weight": 700}}


def station_map(traces: list[Trace], latitude: float, badges: Sequence[dict[str, Any]] = ()) -> Figure:
    """The traces at a true aspect for this latitude. The last trace is a ring, for the chosen station."""
    ring = {
        "type": "scatter",
        "mode": "markers",
        "x": [],
        "y": [],
        "marker": {"size": 26, "symbol": "circle-open", "color": INK, "line": {"width": 2.5}},
        "hoverinfo": "skip",
        "showlegend": False,
    }
    hidden = {"visible": False, "fixedrange": False, "rangemode": "normal"}
    true_aspect = {"scaleanchor": "x", "scaleratio": float(1 / np.cos(np.radians(latitude)))}
    return chart(
        [*traces, ring],
        hidden,
        hidden | true_aspect,
        hovermode="closest",
        height=500,
        dragmode="pan",
        annotations=list(badges),
    )
