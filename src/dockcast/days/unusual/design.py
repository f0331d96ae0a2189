"""What is known to move a day's trips: its calendar, its weather, and a level that drifts."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import polars as pl

from dockcast.city.calendar import Calendar
from dockcast.city.weather import daily_weather, hourly_weather
from dockcast.days.labels import WET_CONDITIONS
from dockcast.days.unusual.record import Record
from dockcast.days.unusual.settings import UnusualSettings

PARTS = {"morning": slice(5, 10), "midday": slice(10, 16), "evening_rush": slice(16, 20), "evening": slice(20, 24)}
SOAKING = 0.5  # mm an hour, by which rain has done most of its harm
WET_BY_CONDITION = 0.6  # the wetness of an hour that is only known to have had rain
COLD, HOT, FREEZING = 8.0, 26.0, 1.0  # °C, where the effect of temperature bends
BROAD_PRIOR = 1.0  # for the log effect of a day off
FLAT_PRIOR = 30.0  # for the level itself
OFF_DAY_TOO = ("wetness", "rainfall", "high", "cloud_cover")  # leisure riders mind these more


@dataclass
class Design:
    """The regressors of each day.

    Attributes:
        day: Days since the first.
        day_off: By day.
        calendar: Day by named effect of the calendar.
        weather: Day by named, standardised feature of the weather. It is 0 where not known.
        wetness: By day, from 0 if dry to 1 if soaking throughout. NaN where not known.
        known_unusual: By day, whether another test has found it, so that nothing is to be learnt from it.
        settings: The priors.
    """

    day: np.ndarray
    day_off: np.ndarray
    calendar: dict[str, np.ndarray]
    weather: dict[str, np.ndarray]
    wetness: np.ndarray
    known_unusual: np.ndarray
    settings: UnusualSettings

    @classmethod
    def of(
        cls, record: Record, calendar: Calendar, weather: pl.DataFrame, hours: pl.Series, settings: UnusualSettings
    ) -> Self:
        """The design for a record, from the city's `weather_table` and the `hours` of its panel."""
        day = pl.col("date")
        is_holiday = calendar.is_holiday(day)
        near_holiday = calendar.is_holiday(day.dt.offset_by("1d")) | calendar.is_holiday(day.dt.offset_by("-1d"))
        effects = record.dates.to_frame().select(
            *(((day.dt.weekday() == number) & ~is_holiday).alias(f"weekday_{number}") for number in range(1, 8)),
            holiday=is_holiday,
            beside_holiday=near_holiday & ~calendar.is_day_off(day),
            estimated=record.estimated,
        )
        features = _weather_features(record, weather, hours)
        return cls(
            (record.dates - record.dates[0]).dt.total_days().to_numpy(),
            record.day_off,
            {column.name: column.to_numpy() for column in effects},
            {column.name: _standardised(column) for column in features if column.std()},
            features["wetness"].to_numpy(),
            np.zeros(len(record.dates), bool),
            settings,
        )

    def with_other_day_type(self, days: np.ndarray) -> Self:
        """As if these days were plain days of the other type."""
        calendar = {name: effect & (~days | (name == "estimated")) for name, effect in self.calendar.items()}
        return replace(self, day_off=self.day_off ^ days, calendar=calendar)

    def without(self, effect: str) -> Self:
        """With one effect of the calendar left out."""
        return replace(self, calendar={name: values for name, values in self.calendar.items() if name != effect})

    def matrices(self, knot_days: int) -> tuple[np.ndarray, np.ndarray]:
        """Day by regressor, and the precision of the coefficients' Gaussian prior."""
        settings = self.settings
        terms = [
            (self.day_off, BROAD_PRIOR),
            *((effect, settings.calendar_prior) for effect in self.calendar.values()),
            *((feature, settings.weather_prior) for feature in self.weather.values()),
            *(
                (self.weather[name] * self.day_off, settings.weather_prior)
                for name in OFF_DAY_TOO
                if name in self.weather
            ),
        ]
        # Only knots beside a day are kept, so a long gap costs nothing, and loosens the level in proportion.
        knots = np.unique([self.day // knot_days, self.day // knot_days + 1])
        level = np.maximum(1 - np.abs(self.day[:, None] / knot_days - knots), 0)
        steps = np.diff(np.eye(len(knots)), axis=0) / (settings.level_step * np.sqrt(np.diff(knots)))[:, None]
        precision = np.diag([*(prior**-2 for _, prior in terms), *np.full(len(knots), FLAT_PRIOR**-2)])
        precision[len(terms) :, len(terms) :] += steps.T @ steps
        return np.column_stack([*(column for column, _ in terms), level]), precision

    def noise_terms(self, is_below: np.ndarray) -> np.ndarray:
        """Day by reason to expect a day less exactly. Rain of unknown timing or amount mostly takes trips away."""
        wet, unknown = np.nan_to_num(self.wetness), np.isnan(self.wetness)
        return np.column_stack([np.ones(len(wet)), self.day_off, wet, wet * is_below, unknown, unknown * is_below])


def _weather_features(record: Record, weather: pl.DataFrame, hours: pl.Series) -> pl.DataFrame:
    """A row for each of the record's days."""
    rain, condition, hour = pl.col("precipitation"), pl.col("condition"), pl.col("time").dt.hour()
    wetness = pl.coalesce(1 - (-rain / SOAKING).exp(), WET_BY_CONDITION * condition.is_in(WET_CONDITIONS))
    by_hour = hourly_weather(weather, hours).with_columns(date=pl.col("time").dt.date(), wetness=wetness)
    by_hour = by_hour.join(record.dates.to_frame().with_row_index("day"), "date")
    by_hour = by_hour.with_columns(usual=record.profile[by_hour["day"], by_hour["time"].dt.hour()])

    def when_people_ride(value: pl.Expr) -> pl.Expr:
        return (value * pl.col("usual")).sum() / pl.col("usual").filter(value.is_not_null()).sum()

    from_hours = by_hour.group_by("date").agg(
        *(when_people_ride(pl.col(name)) for name in ("wetness", "cloud_cover", "humidity", "wind_speed")),
        when_people_ride((pl.col("wetness") > 0).cast(float)).alias("wet_hours"),
        when_people_ride((condition == "snow").cast(float)).alias("snow"),
        *(
            pl.col("wetness").filter(hour.is_between(part.start, part.stop, "left")).mean().alias(f"wet_{name}")
            for name, part in PARTS.items()
        ),
    )
    # Temperature follows the season, so where it is unknown the nearest known is better than the mean.
    high = pl.coalesce("temperature_max", "temperature")
    days = daily_weather(weather).select("date", "precipitation", "temperature_min", high=high)
    rows = record.dates.to_frame().join(days, "date", how="left", maintain_order="left")
    rows = rows.join(from_hours, "date", how="left", maintain_order="left").drop("date").cast(pl.Float64).fill_nan(None)
    rows = rows.with_columns(
        rainfall=rain.log1p(),
        temperature_range=pl.col("high") - pl.col("temperature_min"),
        high=pl.col("high").interpolate().forward_fill().backward_fill(),
    )
    return rows.with_columns(
        soaked=pl.col("wetness") ** 2,
        rainfall_before=pl.col("rainfall").shift(1),
        freezing_rainfall=pl.col("rainfall") * (pl.col("temperature_min") < FREEZING),
        cold=(COLD - pl.col("high")).clip(0),
        heat=(pl.col("high") - HOT).clip(0),
    ).drop("precipitation", "temperature_min")


def _standardised(column: pl.Series) -> np.ndarray:
    return ((column - column.mean()) / column.std()).fill_null(0).to_numpy()
