"""The charts' common look. Colours are from Okabe and Ito's palette, which colour-blind readers can tell apart.

Figures are plain dictionaries in Plotly's schema, which are quick enough to make after every poll.
"""

import html
from collections.abc import Iterable
from typing import Any

import polars as pl

BLUE, SKY, ORANGE, VERMILION, YELLOW = "#0072B2", "#56B4E9", "#E69F00", "#D55E00", "#F0C33C"
GREEN, PURPLE = "#009E73", "#CC79A7"
INK, GREY, SILVER, PALE = "#1c2733", "#7b8794", "#b4bdc7", "#e6eaee"
VAN_COLOURS = ("#00795a", "#a23f78", "#5b4bb5", "#7a5c1e", "#1c2733", "#0b7a8c")
VAN_DASHES = ("solid", "dash", "dot", "dashdot", "longdash")

Figure = dict[str, Any]
Trace = dict[str, Any]


def van_colour(position: int) -> str:
    return VAN_COLOURS[position % len(VAN_COLOURS)]


def inert(text: str) -> str:
    """Users' text for a figure. Plotly would read tags in it."""
    return html.escape(text, quote=False)


def wall_clock(times: pl.Series) -> list[Any]:
    """Times as the city's clocks show them. Plotly knows no time zones."""
    return times.dt.replace_time_zone(None).to_list()


def chart(
    traces: list[Trace], x: dict[str, Any] | None = None, y: dict[str, Any] | None = None, **layout: Any
) -> Figure:
    """A figure with these traces, settings for its two axes, and any others for its layout."""
    axis = {"gridcolor": PALE, "zeroline": False, "automargin": True, "fixedrange": True, "ticklabelstandoff": 5}
    axes = {
        "xaxis": axis | {"showgrid": False} | (x or {}),
        "yaxis": axis | {"rangemode": "tozero", "tickformat": ","} | (y or {}),
    }
    for settings in axes.values():
        settings["title"] = {"text": settings.get("title"), "standoff": 8}
    usual = {
        "template": {},
        "paper_bgcolor": "rgba(0,0,0,0)",
        "plot_bgcolor": "rgba(0,0,0,0)",
        "height": 300,
        "font": {"family": "system-ui, sans-serif", "size": 12, "color": INK},
        "margin": {"l": 8, "r": 8, "t": 8, "b": 8},
        "legend": {"orientation": "h", "x": 0, "y": 1, "yanchor": "bottom", "traceorder": "normal"},
        "hovermode": "x unified",
        "hoverlabel": {"bgcolor": "white", "bordercolor": SILVER, "font": {"color": INK}},
        "dragmode": False,  # a finger on a chart must scroll the page
    }
    return {"data": traces, "layout": usual | axes | layout}


def line(
    x: Iterable[Any],
    y: Iterable[Any],
    name: str,
    colour: str,
    dash: str = "solid",
    width: float = 2,
    shape: str = "linear",
) -> Trace:
    return {
        "type": "scatter",
        "x": list(x),
        "y": list(y),
        "name": name,
        "mode": "lines",
        "line": {"color": colour, "dash": dash, "width": width, "shape": shape},
        "yhoverformat": ",.1~f",
    }


def band(x: list[Any], low: Iterable[Any], high: Iterable[Any]) -> Trace:
    """The range from the 10th percentile to the 90th."""
    return {
        "type": "scatter",
        "x": [*x, *x[::-1]],
        "y": [*high, *list(low)[::-1]],
        "name": "80% range",
        "mode": "none",
        "fill": "toself",
        "fillcolor": "rgba(0,114,178,0.18)",
        "hoverinfo": "skip",
    }


def bars(x: Iterable[Any], y: Iterable[Any], colours: list[str], label: str) -> Trace:
    """Bars that are labelled with their values, by a template of Plotly's."""
    return {
        "type": "bar",
        "x": list(x),
        "y": list(y),
        "marker": {"color": colours},
        "texttemplate": label,
        "hoverinfo": "skip",
    }


def dots(x: Iterable[Any], y: Iterable[Any], texts: Iterable[str], name: str, **marker: Any) -> Trace:
    """Marks that show their `texts` on hovering."""
    points = {"x": list(x), "y": list(y), "text": [inert(text) for text in texts]}
    return {"type": "scatter", "mode": "markers", "name": name, "marker": marker, "hoverinfo": "text"} | points
