"""What drives demand: the time of day, rain and temperature, in charts and in words.

Each function takes hourly `departures` with the calendar and the weather, on the local clock.
"""

from dataclasses import dataclass
from datetime import timedelta

import polars as pl

from dockcast.web.style import BLUE, GREY, ORANGE, SKY, Figure, bars, chart, dots, line

DAY_OFF = pl.col("weekend") | pl.col("holiday")
DAYTIME = (7, 21)
STEADY_RAIN = 0.3  # mm an hour
LEAST_WET_HOURS = 20
LEAST_DAYS = 10


@dataclass(frozen=True)
class Driver:
    figure: Figure
    words: str


def drivers(hourly: pl.DataFrame) -> dict[str, Driver]:
    """`hours`, `rain` and `temperature`, as far as the data shows them, each from its latest year."""
    found = {
        "hours": _time_of_day(_latest_year(hourly, "departures")),
        "rain": _rain(_latest_year(hourly, "precipitation", "condition")),
        "temperature": _temperature(_latest_year(hourly, "temperature")),
    }
    return {name: driver for name, driver in found.items() if driver is not None}


def _latest_year(hourly: pl.DataFrame, *columns: str) -> pl.DataFrame:
    """The year up to the last hour with departures and a value in any of these columns."""
    known = pl.col("departures").is_not_null() & pl.any_horizontal(pl.col(columns).is_not_null())
    return hourly.filter((pl.col("time").filter(known).max() - pl.col("time")).is_between(timedelta(), timedelta(365)))


def _time_of_day(hourly: pl.DataFrame) -> Driver | None:
    means = (
        hourly.group_by(off=DAY_OFF, hour=pl.col("time").dt.hour()).agg(pl.mean("departures")).drop_nulls().sort("hour")
    )
    kinds = [(means.filter(off=False), "Working days", BLUE, "solid"), (means.filter("off"), "Days off", ORANGE, "dot")]
    kinds = [kind for kind in kinds if kind[0].height]
    traces = [line(rows["hour"], rows["departures"], name, colour, dash) for rows, name, colour, dash in kinds]
    words = " ".join(f"{name} peak at {rows.sort('departures')['hour'][-1]:02}:00." for rows, name, _, _ in kinds)
    figure = chart(traces, {"title": "Hour of the day", "dtick": 3}, {"title": "Mean departures"})
    return Driver(figure, words) if kinds else None


def _wetness(hourly: pl.DataFrame) -> pl.Expr:
    if hourly["precipitation"].count() < hourly["condition"].count():
        is_wet = pl.col("condition").is_in(["rain", "snow", "storm"])
        return pl.when(is_wet).then(pl.lit("Rain")).when(~is_wet).then(pl.lit("Dry"))
    rain = pl.col("precipitation")
    return (
        pl.when(rain == 0)
        .then(pl.lit("Dry"))
        .when(rain < STEADY_RAIN)
        .then(pl.lit("Light rain"))
        .when(rain >= STEADY_RAIN)
        .then(pl.lit("Steady rain"))
    )


def _rain(hourly: pl.DataFrame) -> Driver | None:
    """Daytime demand by wetness, against that of dry hours at the same time of day, kind of day and month."""
    time = pl.col("time").dt
    rows = hourly.filter(time.hour().is_between(*DAYTIME)).with_columns(wetness=_wetness(hourly))
    when_dry = pl.col("departures").filter(pl.col("wetness") == "Dry").mean().over(DAY_OFF, time.hour(), time.month())
    effect = (
        rows.with_columns(when_dry=when_dry)
        .drop_nulls(["wetness", "when_dry", "departures"])
        .group_by("wetness")
        .agg(share=pl.sum("departures") / pl.sum("when_dry"), hours=pl.len())
        .filter(pl.col("hours") >= LEAST_WET_HOURS)
        .sort("wetness")
    )
    if effect.height < 2:
        return None
    wetness, share, hours = effect.row(-1)
    words = (
        f"In {hours:,} daytime hours of {wetness.lower()}, there were {abs(1 - share):.0%} "
        f"{'fewer' if share < 1 else 'more'} trips than in dry ones at the same hour, kind of day and month."
    )
    shares = bars(effect["wetness"], effect["share"], [GREY, SKY, BLUE][: effect.height], "%{y:.0%}")
    return Driver(chart([shares], y={"title": "Share of dry-weather demand", "tickformat": ".0%"}, bargap=0.45), words)


def _temperature(hourly: pl.DataFrame) -> Driver | None:
    days = hourly.group_by(date=pl.col("time").dt.date()).agg(
        pl.sum("departures").round(), pl.mean("temperature").round(1), off=DAY_OFF.first(), hours=pl.count("departures")
    )
    days = days.filter(pl.col("hours") >= 23).drop_nulls("temperature").sort("temperature", "date")
    if days.height < LEAST_DAYS:
        return None
    days = days.with_columns(hover=pl.format("{}: {} at {} °C", "date", pl.col("departures").cast(int), "temperature"))
    kinds = (
        (days.filter(off=False), "Working days", BLUE, "circle"),
        (days.filter("off"), "Days off", ORANGE, "diamond"),
    )
    traces = [
        dots(
            rows["temperature"],
            rows["departures"],
            rows["hover"],
            name,
            color=colour,
            symbol=symbol,
            size=6,
            opacity=0.7,
        )
        for rows, name, colour, symbol in kinds
    ]
    (cold, few), (warm, many) = (
        quarter.select("temperature", "departures").mean().row(0)
        for quarter in (days.head(days.height // 4), days.tail(days.height // 4))
    )
    words = (
        f"The warmest quarter of days ({warm:.0f} °C) averaged {many:,.0f} trips, "
        f"and the coldest ({cold:.0f} °C) {few:,.0f}. Daylight and the season are part of that."
    )
    return Driver(chart(traces, {"title": "Daily mean, °C"}, {"title": "Departures a day"}, hovermode="closest"), words)
