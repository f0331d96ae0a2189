"""Charts of the forecast, of its record, and of what drives demand."""

from datetime import timedelta

import plotly.graph_objects as go
import polars as pl

from dockcast.forecast.backtest import Backtest
from dockcast.report.findings import IN_CALENDAR
from dockcast.report.style import BLUE, GREY, INK, ORANGE, PALE, SKY, VERMILION, YELLOW, band, chart, line

MODEL_NAMES = {"default": "This forecast", "hour-of-week-mean": "Mean of 4 weeks", "last-week": "Same hour last week"}
DAY_OFF = (pl.col("time").dt.weekday() > 5) | pl.col("holiday")
DAYS_AXIS = {"tickformat": "%a<br>%-d %b", "hoverformat": "%a %-d %b, %H:%M"}
LEAST_WET_HOURS = 20
LEAST_DAYS = 10


def _clock(times: pl.Series) -> list[object]:
    return times.dt.replace_time_zone(None).to_list()


def forecast_chart(system: pl.DataFrame, hourly: pl.DataFrame | None) -> go.Figure:
    """The system's forecast, after the days just before it."""
    times = _clock(system["time"])
    traces = [
        line(times, system["departures"], "Forecast", BLUE, width=2.5),
        band(times, system["departures_p10"], system["departures_p90"]),
    ]
    if hourly is not None and (recent := hourly.filter(pl.col("time") >= pl.lit(times[0]) - timedelta(3))).height:
        traces.insert(0, line(recent["time"], recent["departures"], "Recorded", GREY, width=1.5))
    return chart(
        traces,
        DAYS_AXIS | {"dtick": 86_400_000} if len(traces) > 2 else {"tickformat": "%H:%M"},
        {"title": "Departures an hour"},
    )


def station_chart(rows: pl.DataFrame) -> go.Figure:
    """One station's rows of a forecast."""
    times = _clock(rows["time"])
    traces = [
        line(times, rows["departures"], "Departures", BLUE),
        band(times, rows["departures_p10"], rows["departures_p90"]),
        line(times, rows["arrivals"], "Arrivals", ORANGE, "dot"),
    ]
    return chart(traces, {"tickformat": "%H:%M", "nticks": 6}, {"title": "Trips an hour"}, height=260)


def backtest_chart(backtest: Backtest) -> go.Figure:
    days = backtest.system.filter(pl.col("time") > pl.max("time") - timedelta(7))
    times = _clock(days["time"])
    traces = [
        line(times, days["actual"], "Recorded", INK, width=1.2),
        line(times, days["departures"], "Forecast", BLUE, "dot"),
        band(times, days["departures_p10"], days["departures_p90"]),
    ]
    return chart(traces, DAYS_AXIS, {"title": "Departures an hour"})


def error_chart(backtest: Backtest) -> go.Figure:
    scores = backtest.scores.filter(level="station", direction="departures").sort("mae", descending=True)
    colours = [BLUE if model == "default" else GREY for model in scores["model"]]
    bars = go.Bar(
        x=scores["mae"].to_list(),
        y=scores["model"].replace(MODEL_NAMES).to_list(),
        orientation="h",
        marker_color=colours,
        texttemplate="%{x:.2f}",
        hoverinfo="skip",
    )
    return chart([bars], {"title": "Trips a station-hour"}, {"showgrid": False, "ticksuffix": " "}, bargap=0.45)


def latest_year(hourly: pl.DataFrame, *columns: str) -> pl.DataFrame:
    """The year up to the last hour with departures and a value in any of these columns."""
    known = pl.col("departures").is_not_null() & pl.any_horizontal(pl.col(columns).is_not_null())
    return hourly.filter((pl.col("time").filter(known).max() - pl.col("time")).is_between(timedelta(), timedelta(365)))


def hour_chart(hourly: pl.DataFrame) -> go.Figure:
    means = hourly.group_by(off=DAY_OFF, hour=pl.col("time").dt.hour()).agg(pl.mean("departures")).sort("hour")
    kinds = (
        (means.filter(~pl.col("off")), "Working days", BLUE, "solid"),
        (means.filter("off"), "Days off", ORANGE, "dot"),
    )
    return chart(
        [line(rows["hour"], rows["departures"], name, colour, dash) for rows, name, colour, dash in kinds],
        {"title": "Hour of the day", "dtick": 3},
        {"title": "Mean departures"},
    )


def rain_effect(hourly: pl.DataFrame) -> pl.DataFrame | None:
    """Daytime demand by wetness, against that of dry hours at the same time of day, kind of day and month."""
    rain = pl.col("precipitation")
    wetness = (
        pl.when(rain == 0)
        .then(pl.lit("Dry"))
        .when(rain < 0.3)
        .then(pl.lit("Light rain"))
        .when(rain >= 0.3)
        .then(pl.lit("Steady rain"))
    )
    if hourly["precipitation"].count() < hourly["condition"].count():
        wetness = (
            pl.when(pl.col("condition").is_in(["rain", "snow", "storm"]))
            .then(pl.lit("Rain"))
            .when(pl.col("condition").is_not_null())
            .then(pl.lit("Dry"))
        )
    rows = hourly.filter(pl.col("time").dt.hour().is_between(7, 21)).with_columns(wetness=wetness)
    dry = (
        pl.col("departures")
        .filter(pl.col("wetness") == "Dry")
        .mean()
        .over(DAY_OFF, pl.col("time").dt.hour(), pl.col("time").dt.month())
    )
    rows = rows.with_columns(dry=dry).drop_nulls(["wetness", "dry", "departures"])
    effect = (
        rows.group_by("wetness")
        .agg(share=pl.sum("departures") / pl.sum("dry"), hours=pl.len())
        .filter(pl.col("hours") >= LEAST_WET_HOURS)
        .sort("wetness")
    )
    return effect if effect.height > 1 else None


def rain_chart(effect: pl.DataFrame) -> go.Figure:
    bars = go.Bar(
        x=effect["wetness"].to_list(),
        y=effect["share"].to_list(),
        marker_color=[GREY, SKY, BLUE][: effect.height],
        texttemplate="%{y:.0%}",
        hoverinfo="skip",
    )
    return chart([bars], y={"title": "Share of dry-weather demand", "tickformat": ".0%"}, bargap=0.45)


def temperature_chart(hourly: pl.DataFrame) -> go.Figure | None:
    whole = hourly.group_by(date=pl.col("time").dt.date()).agg(
        pl.sum("departures"), pl.mean("temperature"), off=DAY_OFF.first(), known=pl.count("departures")
    )
    days = whole.filter(pl.col("known") >= 23).drop_nulls("temperature").sort("date")
    traces = [
        go.Scatter(
            x=rows["temperature"].round(1).to_list(),
            y=rows["departures"].to_list(),
            text=rows["date"].cast(pl.String).to_list(),
            name=name,
            mode="markers",
            marker={"color": colour, "symbol": symbol, "size": 6, "opacity": 0.7},
            hovertemplate="%{text}: %{y:,} at %{x} °C<extra></extra>",
        )
        for rows, name, colour, symbol in (
            (days.filter(~pl.col("off")), "Working days", BLUE, "circle"),
            (days.filter("off"), "Days off", ORANGE, "diamond"),
        )
    ]
    return (
        chart(traces, {"title": "Daily mean, °C"}, {"title": "Departures a day"}, hovermode="closest")
        if days.height >= LEAST_DAYS
        else None
    )


def calendar_chart(predictions: pl.DataFrame) -> go.Figure:
    """The last year's days: colour for the weather, shape for the day type, and a ring if unusual."""
    days = predictions.filter(IN_CALENDAR).with_columns(
        week=pl.col("date").dt.truncate("1w"),
        weekday=pl.col("date").dt.strftime("%a"),
        label=pl.format("{}: {} {}", pl.col("date").dt.strftime("%a %-d %b %Y"), "weather", "day_type"),
    )

    def marks(rows: pl.DataFrame, name: str, legend: bool = True, **marker: object) -> go.Scatter:
        where = {
            "x": rows["week"].to_list() or [None],
            "y": rows["weekday"].to_list() or [None],
            "text": rows["label"].to_list(),
        }
        return go.Scatter(
            **where, name=name, mode="markers", hoverinfo="text", marker={"size": 12} | marker, showlegend=legend
        )

    traces = [
        marks(
            days.filter(weather=weather, day_type=day_type),
            weather.title(),
            day_type == "weekday",
            color=colour,
            symbol=symbol,
        )
        for weather, colour in (("sunny", YELLOW), ("cloudy", "#b8c1cb"), ("rainy", BLUE))
        for day_type, symbol in (("weekday", "square"), ("day-off", "circle"))
    ]
    traces += [
        marks(days.clear(), "Round: like a day off", color=PALE, line={"color": GREY, "width": 1}),
        marks(days.filter("unusual"), "Unusual", symbol="circle-open", color=VERMILION, size=17, line={"width": 2}),
    ]
    weekdays = {
        "categoryorder": "array",
        "categoryarray": ["Sun", "Sat", "Fri", "Thu", "Wed", "Tue", "Mon"],
        "showgrid": False,
        "type": "category",
    }
    return chart(
        traces,
        {"type": "date", "tickformat": "%b<br>%Y", "dtick": "M1"},
        weekdays,
        hovermode="closest",
        height=240,
        legend_itemclick=False,
    )
