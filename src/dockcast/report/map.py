"""The map, drawn without tiles."""

import html
from typing import Any

import numpy as np
import plotly.graph_objects as go
import polars as pl
from scipy.spatial import ConvexHull

from dockcast.report.style import BLUE, GREY, INK, SKY, VERMILION, chart

METRES_A_DEGREE = 111_200
AT_RISK = 1.0


def _paths(shapes: list[np.ndarray]) -> dict[str, list[Any]]:
    """Several lines as one trace."""
    return {
        axis: [value for shape in shapes for value in (*shape[:, n].round(6).tolist(), None)]
        for n, axis in enumerate("xy")
    }


def map_chart(
    stations: pl.DataFrame, flows: pl.DataFrame | None, stops: pl.DataFrame | None, depot: tuple[float, float] | None
) -> go.Figure:
    """`stations` has positions, `zone`, and the day's `departures` and `lost` trips, which may be null."""
    stations = stations.drop_nulls("latitude")
    spots = stations.select("longitude", "latitude").to_numpy()
    stretch, margin = 1 / np.cos(np.radians(spots[:, 1].mean())), max(float(np.ptp(spots[:, 1])) / 110, 3e-4)
    ring = margin * np.column_stack([stretch * np.cos(np.arange(16) * np.pi / 8), np.sin(np.arange(16) * np.pi / 8)])
    outlines = []
    for zone in stations.partition_by("zone"):
        points = (zone.select("longitude", "latitude").to_numpy()[:, None] + ring).reshape(-1, 2)
        corners = ConvexHull(points).vertices
        outlines.append(points[[*corners, corners[0]]])
    traces = [
        go.Scatter(
            **_paths(outlines),
            name="Zones",
            mode="lines",
            fill="toself",
            fillcolor="rgba(123,135,148,0.09)",
            line={"color": "#c5ccd4", "width": 1},
            hoverinfo="skip",
        )
    ]
    if flows is not None and flows.height:
        where = dict(zip(stations["station"], spots, strict=True))
        pairs = [
            np.array([where[one], where[other]]) for one, other, _ in flows.rows() if one in where and other in where
        ]
        traces.append(
            go.Scatter(
                **_paths(pairs),
                name="Main flows",
                mode="lines",
                line={"color": SKY, "width": 2},
                opacity=0.7,
                hoverinfo="skip",
            )
        )
    if stops is not None and stops.height and depot:
        routes = [
            np.vstack([depot[::-1], route.select("longitude", "latitude").to_numpy(), depot[::-1]])
            for route in stops.partition_by("van")
        ]
        traces.append(
            go.Scatter(
                **_paths(routes),
                name="Van routes",
                mode="lines",
                line={"color": INK, "width": 1, "dash": "dot"},
                hoverinfo="skip",
            )
        )

    busiest, largest = stations["departures"].max() or 1, 19 if stations.height < 150 else 11
    at_risk = pl.col("lost") >= pl.max_horizontal(AT_RISK, pl.col("lost").quantile(0.9))
    for rows, name, colour, symbol in (
        (~at_risk.fill_null(False), "Stations", BLUE, "circle"),
        (at_risk, "Most at risk", VERMILION, "diamond"),
    ):
        if (shown := stations.filter(rows)).height:
            size = (
                (largest / 3 + largest * 0.8 * (shown["departures"].fill_null(0) / busiest).sqrt()).round(1).to_list()
            )
            names = [html.escape(text) for text in shown["name"]]  # Plotly reads tags in its text
            marker = {
                "size": size,
                "color": colour,
                "symbol": symbol,
                "opacity": 0.85,
                "line": {"color": "white", "width": 0.6},
            }
            traces.append(
                go.Scatter(
                    x=shown["longitude"].to_list(),
                    y=shown["latitude"].to_list(),
                    text=names,
                    customdata=shown["station"].to_list(),
                    name=name,
                    mode="markers",
                    marker=marker,
                    hoverinfo="text",
                )
            )
    traces += [
        _scale_bar(spots, stretch, margin),
        go.Scatter(
            x=[],
            y=[],
            mode="markers",
            showlegend=False,
            hoverinfo="skip",
            marker={"size": 24, "symbol": "circle-open", "color": INK, "line": {"width": 2}},
        ),
    ]
    hidden = {"visible": False, "fixedrange": False, "rangemode": "normal"}
    return chart(
        traces,
        hidden,
        hidden | {"scaleanchor": "x", "scaleratio": stretch},
        hovermode="closest",
        height=500,
        dragmode="pan",
    )


def _scale_bar(spots: np.ndarray, stretch: float, margin: float) -> go.Scatter:
    width = np.ptp(spots[:, 0]) / stretch * METRES_A_DEGREE
    metres = max((step for step in (200, 500, 1_000, 2_000, 5_000, 10_000, 50_000) if step < width / 4), default=100)
    west, south = spots[:, 0].min(), spots[:, 1].min() - 6 * margin
    label = f" {metres / 1_000:g} km"
    ends = {"x": [west, west + metres / METRES_A_DEGREE * stretch], "y": [south, south]}
    return go.Scatter(
        **ends,
        text=["", label],
        textposition="middle right",
        mode="lines+text",
        line={"color": GREY, "width": 3},
        showlegend=False,
        hoverinfo="skip",
    )
