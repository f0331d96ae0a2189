"""Rolling the origin over past days."""

from collections.abc import Callable
from concurrent.futures import Executor
from copy import deepcopy
from dataclasses import dataclass
from datetime import timedelta
from functools import partial
from typing import TypeVar

import numpy as np

from dockcast.city.panel import data_period
from dockcast.city.snapshot import Snapshot
from dockcast.core.clock import HOUR, micros, moment_at
from dockcast.core.errors import DockcastError, require_between
from dockcast.core.parallel import run_all
from dockcast.forecast.history import History, city_history
from dockcast.forecast.model import StationForecaster
from dockcast.forecast.predict import CityForecast, Moment, day_hours, origin_of, weather_sources

T = TypeVar("T")
DAYS_IN_A_JOB = 7


@dataclass
class Rolling:
    """A model fitted once, and the daily origins to run it from."""

    history: History
    origins: list[int]  # hour numbers
    model: StationForecaster

    @classmethod
    def of(cls, city: Snapshot, start: Moment, days: int, hours: int | None, seed: int) -> "Rolling":
        require_between(days, 1, 3_660, "--days")
        first, last = moment_at(origin_of(city, start), city.timezone), data_period(city)[1]
        instants = [micros(first + timedelta(day)) for day in range(days)]
        if instants[-1] >= last:
            raise DockcastError(
                f"The city's data ends on {moment_at(last - 1, city.timezone):%Y-%m-%d}, before the last of "
                f"{days} days "
                f"from {first:%Y-%m-%d}. Give an earlier --from, or fewer --days."
            )
        until = instants[-1] + (hours or 25) * HOUR
        history = city_history(city, instants[0], until, until)
        rolling = cls(history, [history.hour_number(instant) for instant in instants], StationForecaster(seed))
        rolling.model.fit(history.before(rolling.origins[0]))
        rolling.model.outlook(
            history.before(rolling.origins[0]), day_hours(history, rolling.origins[0])
        )  # fit the system stage once
        return rolling

    def run(self, work: Callable[["Rolling", int], T], executor: Executor | None, task: str) -> list[T]:
        """`work` for each origin in turn. On an executor, each week is a job with its own copy of the model."""
        if executor is None:
            return run_all(partial(work, self), self.origins, None, task)
        weeks = [self.origins[start : start + DAYS_IN_A_JOB] for start in range(0, len(self.origins), DAYS_IN_A_JOB)]
        return [result for week in run_all(partial(_week, self, work), weeks, executor, task) for result in week]

    @property
    def started(self) -> np.ndarray:
        """The stations that had a trip before the first origin."""
        panel = self.history.before(self.origins[0]).panel
        return (panel.daily.sum(axis=0) > 0) & ~panel.stations["service"].to_numpy()

    def forecast(self, origin: int, hours: int | None = None) -> CityForecast:
        """From one of `origins`, with what was known then. By default, for one day on the city's clock."""
        past = self.history.before(origin)
        wanted = day_hours(past, origin) if hours is None else origin + np.arange(hours)
        outlook, sources = self.model.outlook(past, wanted), weather_sources(past, self.model, wanted)
        return CityForecast(past, wanted, outlook, self.model.habits.started, sources, self.model.seed)

    def actual(self, hours: np.ndarray) -> np.ndarray:
        """Counts by direction, hour and station; NaN where the files do not say."""
        panel = self.history.panel
        inside = np.minimum(hours, len(panel.hours) - 1)
        return np.where((panel.observed[inside] & (hours == inside))[:, None], panel.counts[:, inside], np.nan)


def _week(rolling: Rolling, work: Callable[[Rolling, int], T], origins: list[int]) -> list[T]:
    own = Rolling(rolling.history, origins, deepcopy(rolling.model))
    return [work(own, origin) for origin in origins]
