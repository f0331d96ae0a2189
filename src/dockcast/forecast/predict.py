"""A forecast for a city, from one origin."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from dockcast.city.snapshot import Snapshot
from dockcast.core.clock import DAY, HOUR, moment_at
from dockcast.core.errors import require_between, some
from dockcast.core.notices import Notice
from dockcast.forecast.days import day_hours, days_in
from dockcast.forecast.history import History, city_history
from dockcast.forecast.levels import USUAL_QUANTILES, Level
from dockcast.forecast.model import Outlook, StationForecaster
from dockcast.forecast.origins import MAX_HOURS, Moment, origin_of

WEATHER_NOTES = {
    "observed": "observed, which a real forecast would not have had",
    "forecast": "forecast",
    "normal": "unknown, so demand is what is normal for the season and its intervals are wider",
}


def weather_sources(history: History, model: StationForecaster, hours: np.ndarray) -> pl.Series:
    """For each hour: `observed`, `forecast`, or `normal` where the model went without weather."""
    used = np.concatenate(
        [np.full(len(day.hours), bool(model.system.weather_columns(day.hours))) for day in days_in(history, hours)]
    )
    return history.conditions["source"].gather(hours).set(pl.Series(~used), None).fill_null("normal").alias("weather")


def weather_note(sources: pl.Series) -> str:
    kinds = sources.value_counts().sort("weather").rows()
    return (
        "Weather: "
        + "; ".join(WEATHER_NOTES[kind] + (f" ({count:,} hours)" if len(kinds) > 1 else "") for kind, count in kinds)
        + "."
    )


@dataclass
class Rates:
    """Expected trips as arrays. Rows follow the city's stations."""

    times: pl.Series
    stations: pl.DataFrame
    pickups: np.ndarray
    returns: np.ndarray
    is_open: np.ndarray
    notices: list[Notice]


@dataclass
class CityForecast:
    """One fitted forecast, which can be tabled at any level."""

    history: History
    hours: np.ndarray
    outlook: Outlook
    is_open: np.ndarray
    weather: pl.Series
    seed: int

    @property
    def data_age_hours(self) -> int:
        return int(self.hours[0]) - self.history.hour_number(self.history.panel.end)

    def table(self, level: str = "station", quantiles: tuple[float, ...] = USUAL_QUANTILES) -> pl.DataFrame:
        groups = Level.of(level, self.history.panel.stations, self.seed)
        mean, variance = groups.total(self.outlook.mean, self.is_open), groups.variance(self.outlook, self.is_open)
        table = groups.table(self.history.times(self.hours), self.is_open, mean, variance, tuple(sorted(quantiles)))
        return table.with_columns(
            self.weather.gather(np.arange(table.height) % len(self.hours)), data_age_hours=self.data_age_hours
        )

    @property
    def notices(self) -> list[Notice]:
        return [Notice("forecast", note) for note in self.notes()]

    def rates(self) -> Rates:
        pickups, returns = (np.ascontiguousarray((side * self.is_open).T[:-1], float) for side in self.outlook.mean)
        stations = self.history.panel.stations[:-1]
        return Rates(self.history.times(self.hours), stations, pickups, returns, self.is_open[:-1], self.notices)

    def notes(self) -> list[str]:
        panel, age = self.history.panel, self.data_age_hours
        ended = moment_at(panel.end, panel.timezone)
        gap = f"{age} hours" if age < 72 else f"{age // 24} days"
        notes = [
            f"The data ends at {ended:%Y-%m-%d %H:%M}, {f'{gap} before' if age else 'just as'} the forecast starts.",
            weather_note(self.weather),
        ]
        if (
            closed := panel.stations[:-1].filter(~self.is_open[:-1] & ~panel.stations["service"].to_numpy()[:-1])
        ).height:
            notes.append(f"Closed or never used, so not forecast: {some(closed['station'])}.")
        return notes


def forecast_city(city: Snapshot, start: Moment | None = None, hours: int | None = 24, seed: int = 0) -> CityForecast:
    """With `hours` None, one day on the city's clock."""
    require_between(24 if hours is None else hours, 1, MAX_HOURS, "--hours")
    origin = origin_of(city, start)
    history = city_history(city, origin, origin, origin + (hours or 25) * HOUR)
    model = StationForecaster(seed)
    model.fit(history)
    return forecast_with(model, city, history, origin, hours)


def forecast_with(
    model: StationForecaster, city: Snapshot, history: History, origin: int, hours: int | None
) -> CityForecast:
    first, seed = history.hour_number(origin), model.seed
    wanted = day_hours(history, first) if hours is None else first + np.arange(hours)
    panel, renting = history.panel, _renting(city, origin)
    outlook = model.outlook(history, wanted, renting & (panel.daily.sum(axis=0) == 0))
    last_day = panel.day[np.flatnonzero(panel.observed)[-1]]
    is_open = (panel.in_service[last_day:].any(axis=0) | renting) & ~panel.stations["service"].to_numpy()
    return CityForecast(history, wanted, outlook, is_open, weather_sources(history, model, wanted), seed)


def _renting(city: Snapshot, origin: int) -> np.ndarray:
    """The stations that the last day's status shows at work."""
    renting = np.zeros(city.stations.height + 1, bool)
    for rows in city.rows("status", (origin - DAY, origin)):
        latest = rows.sort("time").unique("station", keep="last")
        renting[latest["station"].to_numpy()] = latest["renting"].to_numpy()
    return renting


def overview(forecast: pl.DataFrame) -> pl.DataFrame:
    """A forecast table in short: the system's hours, or each place's totals with the busiest first."""
    place = forecast.columns[0]
    if place == "time":
        return forecast.drop("^.*_variance$", "data_age_hours")
    busiest_hour = pl.col("time").sort_by("departures").last()
    return (
        forecast.group_by(place)
        .agg(pl.sum("departures", "arrivals"), busiest_hour=busiest_hour)
        .sort("departures", place, descending=True)
    )
