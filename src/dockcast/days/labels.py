"""The six kinds of day of Sato et al. (2023)."""

from collections.abc import Iterable, Sequence
from datetime import date

import numpy as np
import polars as pl

from dockcast.city.calendar import USUAL_WEEKEND, Calendar
from dockcast.city.weather import daily_weather
from dockcast.core.notices import Notice

WEATHERS = ("rainy", "cloudy", "sunny")
DAY_TYPES = ("weekday", "day-off")
CLASSES = tuple(f"{weather} {day_type}" for day_type in DAY_TYPES for weather in WEATHERS)
PROBABILITIES = [f"p_{name}".replace(" ", "_").replace("-", "_") for name in CLASSES]
TEMPERATURES = ("temperature", "temperature_max", "temperature_min")
WET_CONDITIONS = ("rain", "snow", "storm")
CLOUDY_ABOVE = 20  # percent of the sky, as in the paper
CLOUDY_HOURS_ABOVE = 0.5  # the share of a day's hourly conditions that are not clear
REPORTED_HOURS = 0.75  # of the usual number, for a day's conditions to count
FROM_CONDITIONS = Notice(
    "labels-from-conditions",
    "The weather lacks rainfall or cloud cover, so hourly conditions stand in: a day is rainy if any hour was wet, "
    "and else cloudy if most were not clear.",
)


def weather_of(labels: np.ndarray) -> np.ndarray:
    """Positions in `WEATHERS`, from positions in `CLASSES`."""
    return labels % len(WEATHERS)


def day_type_of(labels: np.ndarray) -> np.ndarray:
    """Positions in `DAY_TYPES`, from positions in `CLASSES`."""
    return labels // len(WEATHERS)


def joint(weather: np.ndarray, day_type: np.ndarray) -> np.ndarray:
    """The six classes' probabilities, from those of the weather and of the day type."""
    return (day_type[:, :, None] * weather[:, None, :]).reshape(len(weather), len(CLASSES))


def weather_by_day(weather: pl.DataFrame) -> tuple[pl.DataFrame, list[Notice]]:
    """`daily_weather`, with `is_wet` and `is_cloudy` from hourly conditions if the city never has the measure."""
    days, condition = daily_weather(weather), pl.col("condition")
    reported = (
        weather.filter(condition.is_not_null(), span="hour")
        .group_by(date=pl.col("time").dt.date())
        .agg(
            hours=pl.len(),
            is_wet=condition.is_in(WET_CONDITIONS).any(),
            is_cloudy=(condition != "clear").mean() > CLOUDY_HOURS_ABOVE,
        )
        .filter(pl.col("hours") >= REPORTED_HOURS * pl.median("hours"))
    )
    stand_ins = {"precipitation": "is_wet", "cloud_cover": "is_cloudy"}
    needed = [stand_in for measure, stand_in in stand_ins.items() if not days[measure].count()]
    if not needed or reported.is_empty():
        return days, []
    return days.join(reported.select("date", *needed), "date", how="left", maintain_order="left"), [FROM_CONDITIONS]


def day_labels(weather: pl.DataFrame, holidays: Iterable[date], weekend: Sequence[int] = USUAL_WEEKEND) -> pl.DataFrame:
    """Label days by their weather and the calendar.

    Args:
        weather: `date`, `precipitation` and `cloud_cover`. The flags `is_wet` and `is_cloudy` may stand in for those.
        holidays: Their dates.
        weekend: The weekly days off, from 1 for Monday.

    Returns:
        The table with `day_off` and `label`, a position in `CLASSES` that is null where the weather cannot tell.

    >>> friday = pl.DataFrame({"date": [date(2024, 3, 1)], "precipitation": [0.0], "cloud_cover": [10.0]})
    >>> CLASSES[day_labels(friday, [], weekend=(5, 6))["label"][0]]
    'sunny day-off'
    """
    is_wet = pl.col("is_wet") if "is_wet" in weather else pl.col("precipitation") > 0
    is_cloudy = pl.col("is_cloudy") if "is_cloudy" in weather else pl.col("cloud_cover") > CLOUDY_ABOVE
    sky = (
        pl.when(is_wet)
        .then(WEATHERS.index("rainy"))
        .when(~is_wet & is_cloudy)
        .then(WEATHERS.index("cloudy"))
        .when(~is_wet & ~is_cloudy)
        .then(WEATHERS.index("sunny"))
    )
    day_off = Calendar(tuple(weekend), frozenset(holidays)).is_day_off(pl.col("date"))
    return weather.with_columns(day_off=day_off, label=sky + len(WEATHERS) * day_off.cast(pl.Int32))
