"""The charts' common look. Colours are from Okabe and Ito's palette, which colour-blind readers can tell apart."""

from typing import Any

import plotly.graph_objects as go

BLUE, SKY, ORANGE, VERMILION, YELLOW = "#0072B2", "#56B4E9", "#E69F00", "#D55E00", "#F0C33C"
INK, GREY, PALE = "#1c2733", "#7b8794", "#e6eaee"


def chart(
    traces: list[Any], x: dict[str, Any] | None = None, y: dict[str, Any] | None = None, **layout: Any
) -> go.Figure:
    axis = {
        "gridcolor": PALE,
        "zeroline": False,
        "automargin": True,
        "fixedrange": True,
        "title_standoff": 8,
        "ticklabelstandoff": 5,
    }
    usual = {
        "template": "none",
        "height": 300,
        "font": {"family": "system-ui, sans-serif", "size": 12, "color": INK},
        "margin": {"l": 8, "r": 8, "t": 8, "b": 8},
        "legend": {"orientation": "h", "x": 0, "y": 1, "yanchor": "bottom", "traceorder": "normal"},
        "hovermode": "x unified",
    }
    return go.Figure(
        traces,
        usual
        | {
            "xaxis": axis | {"showgrid": False} | (x or {}),
            "yaxis": axis | {"rangemode": "tozero", "tickformat": ","} | (y or {}),
        }
        | layout,
    )


def line(x: Any, y: Any, name: str, colour: str, dash: str = "solid", width: float = 2) -> go.Scatter:
    return go.Scatter(
        x=list(x),
        y=list(y),
        name=name,
        mode="lines",
        line={"color": colour, "dash": dash, "width": width},
        yhoverformat=",.1~f",
    )


def band(x: Any, low: Any, high: Any) -> go.Scatter:
    outline = {"x": [*x, *x[::-1]], "y": [*high, *low[::-1]]}
    return go.Scatter(
        **outline, name="80% range", mode="none", fill="toself", fillcolor="rgba(0,114,178,0.18)", hoverinfo="skip"
    )
