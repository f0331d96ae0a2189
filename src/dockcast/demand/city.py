"""A city as an hourly table."""

import numpy as np
import polars as pl

from dockcast.city.calendar import city_calendar, city_events, city_holidays, city_weekend, is_weekend
from dockcast.city.panel import build_panel
from dockcast.city.snapshot import Snapshot
from dockcast.city.weather import hourly_weather, weather_table
from dockcast.core.clock import HOUR, hour_grid
from dockcast.core.progress import log
from dockcast.demand.days_off import with_calendar
from dockcast.demand.table import Hourly


def conditions_at(city: Snapshot, hours: pl.Series, weather: pl.DataFrame) -> pl.DataFrame:
    """A city's calendar, events and weather for some hours, with `source` saying where the weather is from."""
    holidays = list(city_holidays(city, hours[0].year, hours[-1].year))
    frame = hourly_weather(weather, hours).with_columns(
        holiday=pl.col("time").dt.date().is_in(holidays), weekend=is_weekend(pl.col("time"), city_weekend(city))
    )
    if (events := city_events(city)).height:
        instants = hours.dt.epoch("us").to_numpy()
        begun = np.sort(events["start"].to_numpy()).searchsorted(instants + HOUR)
        frame = frame.with_columns(
            events=(begun - np.sort(events["end"].to_numpy()).searchsorted(instants, "right")).astype(float)
        )
    return frame.with_columns(pl.col("time").dt.replace_time_zone(None))


def city_table(city: Snapshot, *, to_predict: bool = False) -> Hourly:
    """A city's complete hours that have weather, if it has any. To predict, also the hours that its weather runs on."""
    panel, weather = build_panel(city), weather_table(city)
    hours = panel.hours
    if to_predict and weather.height and weather["time"][-1] >= hours[-1]:
        hours = hour_grid(panel.start, weather["time"].dt.epoch("us")[-1] + 24 * HOUR, city.timezone)
    frame = with_calendar(conditions_at(city, hours, weather), city_calendar(city, hours[0].year, hours[-1].year))
    has_weather = frame["source"].is_not_null()
    if to_predict:
        usable = has_weather | (not has_weather.any())
    else:
        frame = frame.with_columns(count=panel.totals[0], **_rider_counts(city, panel.start, panel.totals[0]))
        usable = pl.Series(panel.observed)
        if (usable & has_weather).any():
            usable &= has_weather
        else:
            log.warning("The city has no weather for its trips, so the models see the calendar alone.")
    return Hourly(frame.drop("source").filter(usable), hours.filter(usable), str(city.folder.path), absolute=True)


def _rider_counts(city: Snapshot, start: int, totals: np.ndarray) -> dict[str, np.ndarray]:
    casual = np.zeros(len(totals))
    for rides in city.rides(["rider"]):
        hours = (rides.filter(rider="casual")["start"].to_numpy() - start) // HOUR
        casual += np.bincount(hours, minlength=len(totals))[: len(totals)]
    casual = np.minimum(casual, totals)
    return {"casual": casual, "registered": totals - casual} if np.nansum(casual) else {}
