"""Hours grouped into the days of the city's calendar."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import timedelta

import numpy as np
import polars as pl

from dockcast.forecast.history import History


@dataclass(frozen=True)
class Day:
    """Some hours of one date."""

    hours: np.ndarray  # their numbers in the history
    clock: np.ndarray
    weekday: int  # from 0 for Monday; a holiday counts as the weekend's last day
    kind: int  # 1 for a day off
    number: int  # days since 1970


def days_in(history: History, hours: np.ndarray) -> Iterator[Day]:
    """The dates that these hour numbers fall on, in order."""
    rows = history.conditions[hours].select(
        date=pl.col("time").dt.date().cast(pl.Int32),
        clock=pl.col("time").dt.hour(),
        weekday=pl.when("holiday").then(7).otherwise(pl.col("time").dt.weekday()) - 1,
    )
    date, clock, weekday = (column.to_numpy() for column in rows)
    for part in np.split(np.arange(len(hours)), np.flatnonzero(np.diff(date)) + 1) if len(hours) else []:
        yield Day(hours[part], clock[part], int(weekday[part[0]]), int(weekday[part[0]] > 4), int(date[part[0]]))


def day_hours(history: History, first_hour: int) -> np.ndarray:
    """The hours up to the same time on the next day: 23, 24 or 25 of them."""
    times = history.conditions["time"]
    later = times[first_hour + 22 : first_hour + 27] >= times[first_hour] + timedelta(1)
    return first_hour + np.arange(22 + (later.arg_max() or 0))
