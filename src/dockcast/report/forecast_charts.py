"""Charts of the forecast, and of its record."""

from datetime import timedelta

import polars as pl

from dockcast.web.style import BLUE, GREY, INK, ORANGE, Figure, band, bars, chart, line, wall_clock

MODEL_NAMES = {"default": "This forecast", "hour-of-week-mean": "Mean of 4 weeks", "last-week": "Same hour last week"}
DAYS_AXIS = {"tickformat": "%a<br>%-d %b", "hoverformat": "%a %-d %b, %H:%M"}
DAY_MILLISECONDS = 86_400_000
DAYS_BEFORE = 3


def forecast_chart(system: pl.DataFrame, hourly: pl.DataFrame | None) -> Figure:
    """The system's forecast, after the days just before it."""
    times = wall_clock(system["time"])
    across: dict[str, object] = {"tickformat": "%H:%M"}
    traces = [
        line(times, system["departures"], "Forecast", BLUE, width=2.5),
        band(times, system["departures_p10"], system["departures_p90"]),
    ]
    if hourly is not None and (recent := hourly.filter(pl.col("time") >= times[0] - timedelta(DAYS_BEFORE))).height:
        traces.insert(0, line(recent["time"], recent["departures"], "Trips made", GREY, width=1.5))
        across = {**DAYS_AXIS, "dtick": DAY_MILLISECONDS}
    return chart(traces, across, {"title": "Departures an hour"})


def station_chart(rows: pl.DataFrame) -> Figure:
    """One station's rows of a forecast."""
    times = wall_clock(rows["time"])
    traces = [
        line(times, rows["departures"], "Departures", BLUE),
        band(times, rows["departures_p10"], rows["departures_p90"]),
        line(times, rows["arrivals"], "Arrivals", ORANGE, "dot"),
    ]
    return chart(traces, {"tickformat": "%H:%M", "nticks": 6}, {"title": "Trips an hour"}, height=260)


def backtest_chart(system: pl.DataFrame) -> Figure:
    """The last week of a backtest's `system` table."""
    days = system.filter(pl.col("time") > pl.max("time") - timedelta(7))
    times = wall_clock(days["time"])
    traces = [
        line(times, days["actual"], "Trips made", INK, width=1.2),
        line(times, days["departures"], "Forecast", BLUE, "dot"),
        band(times, days["departures_p10"], days["departures_p90"]),
    ]
    return chart(traces, DAYS_AXIS, {"title": "Departures an hour"})


def error_chart(scores: pl.DataFrame) -> Figure:
    scores = scores.filter(level="station", direction="departures").sort("mae", descending=True)
    colours = [BLUE if model == "default" else GREY for model in scores["model"]]
    errors = bars(scores["mae"], scores["model"].replace(MODEL_NAMES), colours, "%{x:.2f}") | {"orientation": "h"}
    return chart([errors], {"title": "Trips a station-hour"}, {"showgrid": False, "ticksuffix": " "}, bargap=0.45)
