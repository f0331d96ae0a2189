"""The default model's features: the calendar, and the weather around each hour."""

import numpy as np
import polars as pl

from dockcast.demand.table import WEATHER, severity

CALENDAR = (
    "hour",
    "weekday",
    "off",
    "holiday",
    "off_before",
    "off_after",
    "night_out",
    "year_end",
    "long_break",
    "summer",
    "spring",
)


def all_features(
    frame: pl.DataFrame, context: pl.DataFrame, inputs: list[str], categories: dict[str, list[str]]
) -> pl.DataFrame:
    """`context` supplies holidays and weather for hours around `frame` that it lacks."""
    holidays = pl.concat([part.filter("holiday")["time"].dt.date() for part in (frame, context)])
    return pl.DataFrame(
        [
            *calendar_features(frame, holidays),
            *weather_features(frame, context),
            *other_features(frame, inputs, categories),
        ]
    )


def calendar_features(frame: pl.DataFrame, holiday_dates: pl.Series) -> pl.DataFrame:
    """`off` is 1 on a day off, and a fraction on working days that many take off."""
    date, time = pl.col("time").dt.date(), pl.col("time")
    holidays = holiday_dates.unique().implode()

    def is_off(shift: int) -> pl.Expr:
        day = date + pl.duration(days=shift)
        return (day.dt.weekday() > 5) | day.is_in(holidays)

    def is_bridge(shift: int) -> pl.Expr:
        return is_off(shift - 1) & ~is_off(shift) & is_off(shift + 1)

    bridge = is_bridge(0)
    # A bridge day, and the days off that it joins.
    long_break = bridge | (
        is_off(0) & (is_bridge(-1) | is_bridge(1) | (is_off(-1) & is_bridge(-2)) | (is_off(1) & is_bridge(2)))
    )
    year_end = (time.dt.month() == 12) & (time.dt.day() >= 24)
    angle = 2 * np.pi * time.dt.ordinal_day() / 365.25
    return frame.select(
        hour=time.dt.hour(),
        weekday=time.dt.weekday(),
        off=pl.when(is_off(0)).then(1.0).when(bridge | year_end).then(0.5).otherwise(0.0),
        holiday=pl.col("holiday") & (time.dt.weekday() <= 5),
        off_before=is_off(-1),
        off_after=is_off(1),
        # The small hours belong to the evening before.
        night_out=pl.when(time.dt.hour() < 5).then(is_off(0)).otherwise(is_off(1)),
        year_end=year_end,
        long_break=long_break & ~year_end,
        summer=-(angle + 0.17).cos(),
        spring=(angle + 0.17).sin(),
    ).cast(pl.Float64)


def weather_features(frame: pl.DataFrame, context: pl.DataFrame) -> pl.DataFrame:
    """Each hour's weather, and that of the hours and days around it."""
    names = [name for name in (*WEATHER, "condition") if name in frame.columns]
    if not names:
        return pl.DataFrame()
    known = pl.concat([frame.select("time", *names), context.select("time", *names)]).unique("time", keep="first")
    # Filling the gaps makes a shift of one row a shift of one hour. Gaps past two weeks need no filling.
    times = known["time"].dt.truncate("1d").unique()
    days = pl.concat([times.dt.offset_by(f"{shift}d") for shift in range(-14, 2)]).unique()
    grid = (
        days.to_frame()
        .join(pl.DataFrame({"hour": range(24)}), how="cross")
        .select(time=pl.col("time") + pl.duration(hours="hour"))
    )
    rows = grid.join(known, "time", how="full", coalesce=True).sort("time")

    date = pl.col("time").dt.date()
    daytime = pl.col("time").dt.hour().is_between(7, 20)
    series = {name: pl.col(name) for name in names if name != "condition"}
    if "precipitation" in series:
        series["precipitation"] = pl.col("precipitation").clip(0).sqrt()
    if "condition" in names:
        series["severity"] = severity(pl.col("condition"))
        series["wet"] = (series["severity"] >= 3).cast(pl.Float64)
    features: dict[str, pl.Expr] = {}
    for name, values in series.items():
        near = values.fill_null(values.rolling_mean(7, min_samples=1, center=True))
        features[name] = near
        features[f"{name}_day"] = values.filter(daytime).mean().over(date)
        if name in ("wet", "precipitation"):
            features |= {f"{name}_{lag}": values.shift(lag).fill_null(near) for lag in (-1, 1, 2)}
            features |= {f"{name}_last_{span}": values.rolling_mean(span, min_samples=1) for span in (6, 24)}
            features[f"{name}_next"] = values.shift(-5).rolling_mean(5, min_samples=1).fill_null(near)
            features[f"{name}_morning"] = values.filter(pl.col("time").dt.hour().is_between(6, 9)).mean().over(date)
        elif name == "temperature":
            features["temperature_anomaly"] = features["temperature_day"] - values.rolling_mean(14 * 24, min_samples=1)
            features["temperature_last_24"] = values.rolling_mean(24, min_samples=1)
        elif name in ("humidity", "wind_speed", "severity"):
            features[f"{name}_around"] = values.rolling_mean(5, min_samples=1, center=True)
        if name == "humidity":
            features["humidity_rise"] = values - values.shift(3)
    return (
        frame.select("time")
        .join(rows.select("time", **features), "time", how="left", maintain_order="left")
        .drop("time")
    )


def other_features(frame: pl.DataFrame, inputs: list[str], categories: dict[str, list[str]]) -> pl.DataFrame:
    """The table's further columns. A category never seen in training is none of the known ones."""
    numeric = [pl.col(name).alias(f"x_{name}") for name in inputs if name not in (*WEATHER, "holiday", *categories)]
    one_hot = [
        (pl.col(name) == value).alias(f"x_{name}={value}") for name, values in categories.items() for value in values
    ]
    return frame.select(*numeric, *one_hot).cast(pl.Float64)
