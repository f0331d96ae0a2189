"""The default model's features: the calendar, the weather around each hour, and the table's further columns."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from dockcast.city.calendar import Calendar, is_weekend
from dockcast.demand.columns import BY_SEVERITY, WEATHER, severity

DAYS_A_YEAR = 365.25
CALENDAR = (
    "hour",
    "weekday",
    "off",  # 1 on a day off, and a fraction on a working day that many take off
    "holiday",  # one that is not on the weekend
    "off_before",  # the day before is a day off
    "off_after",
    "night_out",  # this night is followed by a day off
    "year_end",
    "long_break",  # a bridge day, or a day off that it joins
    "summer",  # 1 at the height of the northern summer, and -1 half a year later
    "spring",  # the same, a quarter of a year earlier
)
TIME = pl.col("time")
DAY = TIME.dt.date()


@dataclass(frozen=True)
class FeatureSettings:
    """How the features are defined. These are conventions, set by judgement and not tuned.

    Attributes:
        night_ends: Hours before this one belong to the evening before.
        year_end_starts: The day of December on which the year's end begins.
        partly_off: The value of `off` on a bridge day, and at the year's end where Christmas is kept.
        season_phase: The angle, in radians, from the winter solstice to New Year.
        daytime: The first and last hour of a day's mean weather.
        morning: The first and last hour of the morning's rain, which decides many journeys home.
        conditions: Weather conditions, from the mildest.
        first_wet_condition: This condition and later ones are wet.
        gap_hours: A missing value is filled with the mean of this many hours around it.
        rain_lags: The hours before (or, if negative, after) whose rain is a feature.
        rain_spans: The numbers of past hours over which rain is averaged.
        rain_hours_ahead: The number of coming hours over which rain is averaged.
        anomaly_days: The day's temperature is compared with the mean of this many days.
        smoothing_hours: Humidity, wind and severity are also averaged over this many hours around.
        humidity_rise_hours: The change in humidity is taken over this many hours.
    """

    night_ends: int = 5
    year_end_starts: int = 24
    partly_off: float = 0.5
    season_phase: float = 0.17
    daytime: tuple[int, int] = (7, 20)
    morning: tuple[int, int] = (6, 9)
    conditions: tuple[str, ...] = BY_SEVERITY
    first_wet_condition: str = "rain"
    gap_hours: int = 7
    rain_lags: tuple[int, ...] = (-1, 1, 2)
    rain_spans: tuple[int, ...] = (6, 24)
    rain_hours_ahead: int = 5
    anomaly_days: int = 14
    smoothing_hours: int = 5
    humidity_rise_hours: int = 3


USUAL_FEATURES = FeatureSettings()


def hourly_features(
    frame: pl.DataFrame,
    calendar: Calendar,
    inputs: Sequence[str],
    settings: FeatureSettings = USUAL_FEATURES,
    *,
    context: pl.DataFrame | None = None,
    categories: Mapping[str, Sequence[str]] | None = None,
) -> pl.DataFrame:
    """Every feature of each hour.

    Args:
        frame: `time` on the local clock, `holiday`, and the `inputs`.
        calendar: The days off, also around the frame's days.
        inputs: The weather columns and further columns to use.
        settings: How the features are defined.
        context: Weather for hours around the frame's, which it may lack.
        categories: For each further text column, its known values.

    Returns:
        A row for each of the frame's: the columns in `CALENDAR`, the weather's, and further ones that start with `x_`.
    """
    weather = ["time", *(name for name in (*WEATHER, "condition") if name in inputs)]
    around = frame.clear() if context is None else context
    return pl.DataFrame(
        [
            *calendar_features(frame, calendar, settings),
            *weather_features(frame.select(weather), around.select(weather), settings),
            *_further_features(frame, inputs, categories or {}),
        ]
    )


def is_year_end(day: pl.Expr, first_day: int) -> pl.Expr:
    """Whether dates are on or after a day of December."""
    return (day.dt.month() == 12) & (day.dt.day() >= first_day)


def is_bridge(day: pl.Expr, calendar: Calendar) -> pl.Expr:
    """Whether dates are working days between two days off."""
    before, after = (calendar.is_day_off(_moved(day, shift)) for shift in (-1, 1))
    return before & ~calendar.is_day_off(day) & after


def is_long_weekend(day: pl.Expr, calendar: Calendar) -> pl.Expr:
    """Whether dates are bridge days, or among the two days off on either side of one."""
    joined = [
        is_bridge(_moved(day, side), calendar)
        | (calendar.is_day_off(_moved(day, side)) & is_bridge(_moved(day, 2 * side), calendar))
        for side in (-1, 1)
    ]
    return is_bridge(day, calendar) | (calendar.is_day_off(day) & pl.any_horizontal(joined))


def _moved(day: pl.Expr, days: int) -> pl.Expr:
    return day + pl.duration(days=days)


def calendar_features(
    frame: pl.DataFrame, calendar: Calendar, settings: FeatureSettings = USUAL_FEATURES
) -> pl.DataFrame:
    """The features in `CALENDAR`, from the frame's `time` and `holiday`."""
    off_before, off, off_after = (calendar.is_day_off(_moved(DAY, shift)) for shift in (-1, 0, 1))
    year_end = is_year_end(DAY, settings.year_end_starts)
    partly_off = is_bridge(DAY, calendar) | (year_end & calendar.keeps_christmas)
    angle = 2 * np.pi * TIME.dt.ordinal_day() / DAYS_A_YEAR + settings.season_phase
    return frame.select(
        hour=TIME.dt.hour(),
        weekday=TIME.dt.weekday(),
        off=pl.when(off).then(1.0).when(partly_off).then(settings.partly_off).otherwise(0.0),
        holiday=pl.col("holiday") & ~is_weekend(DAY, calendar.weekend),
        off_before=off_before,
        off_after=off_after,
        night_out=pl.when(TIME.dt.hour() < settings.night_ends).then(off).otherwise(off_after),
        year_end=year_end,
        long_break=is_long_weekend(DAY, calendar) & ~year_end,
        summer=-angle.cos(),
        spring=angle.sin(),
    ).cast(pl.Float64)


def weather_features(weather: pl.DataFrame, context: pl.DataFrame, settings: FeatureSettings) -> pl.DataFrame:
    """Each hour's weather, and that of the hours and days around it. Both frames hold `time` and weather alone."""
    series = {name: pl.col(name) for name in WEATHER if name in weather.columns}
    if "precipitation" in series:
        series["precipitation"] = pl.col("precipitation").clip(0).sqrt()  # the first millimetre matters most
    if "condition" in weather.columns:
        series["severity"] = severity(pl.col("condition"), settings.conditions)
        series["wet"] = (series["severity"] >= settings.conditions.index(settings.first_wet_condition)).cast(pl.Float64)
    if not series:
        return pl.DataFrame()
    features: dict[str, pl.Expr] = {}
    for name, values in series.items():
        features |= _features_of(name, values, settings)
    hours = _without_gaps(pl.concat([weather, context]).unique("time", keep="first"), settings.anomaly_days)
    found = weather.select("time").join(hours.select("time", **features), "time", how="left", maintain_order="left")
    return found.drop("time")


def _without_gaps(known: pl.DataFrame, days_back: int) -> pl.DataFrame:
    """Add empty rows for the hours that features look at, so that a shift of one row is a shift of one hour."""
    midnights = known["time"].dt.truncate("1d").unique()
    days = pl.concat([midnights.dt.offset_by(f"{shift}d") for shift in range(-days_back, 2)]).unique()
    grid = days.to_frame().join(pl.DataFrame({"hour": range(24)}), how="cross")
    return (
        grid.select(time=TIME + pl.duration(hours="hour")).join(known, "time", how="full", coalesce=True).sort("time")
    )


def _features_of(name: str, values: pl.Expr, settings: FeatureSettings) -> dict[str, pl.Expr]:
    def mean_between(hours: tuple[int, int]) -> pl.Expr:
        return values.filter(TIME.dt.hour().is_between(*hours)).mean().over(DAY)

    def mean_of_last(hours: int) -> pl.Expr:
        return values.rolling_mean(hours, min_samples=1)

    now = values.fill_null(values.rolling_mean(settings.gap_hours, min_samples=1, center=True))
    features = {name: now, f"{name}_day": mean_between(settings.daytime)}
    if name in ("wet", "precipitation"):
        ahead = settings.rain_hours_ahead
        features |= {f"{name}_{lag}": values.shift(lag).fill_null(now) for lag in settings.rain_lags}
        features |= {f"{name}_last_{span}": mean_of_last(span) for span in settings.rain_spans}
        features[f"{name}_next"] = values.shift(-ahead).rolling_mean(ahead, min_samples=1).fill_null(now)
        features[f"{name}_morning"] = mean_between(settings.morning)
    if name == "temperature":
        features["temperature_anomaly"] = features["temperature_day"] - mean_of_last(settings.anomaly_days * 24)
        features["temperature_last_24"] = mean_of_last(24)
    if name in ("humidity", "wind_speed", "severity"):
        features[f"{name}_around"] = values.rolling_mean(settings.smoothing_hours, min_samples=1, center=True)
    if name == "humidity":
        features["humidity_rise"] = values - values.shift(settings.humidity_rise_hours)
    return features


def _further_features(
    frame: pl.DataFrame, inputs: Sequence[str], categories: Mapping[str, Sequence[str]]
) -> pl.DataFrame:
    """Numbers as they are, and text one-hot. A category never seen in training is none of the known ones."""
    used = (*WEATHER, "condition", "holiday", *categories)
    numeric = [pl.col(name).alias(f"x_{name}") for name in inputs if name not in used]
    one_hot = [
        (pl.col(name) == value).alias(f"x_{name}={value}") for name, values in categories.items() for value in values
    ]
    return frame.select(*numeric, *one_hot).cast(pl.Float64)
