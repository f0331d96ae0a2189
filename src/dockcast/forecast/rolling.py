"""Rolling the origin over past days."""

from collections.abc import Callable
from concurrent.futures import Executor
from dataclasses import dataclass, field, replace
from datetime import timedelta
from functools import partial
from typing import Self, TypeVar

import numpy as np

from dockcast.city.snapshot import Snapshot
from dockcast.core.clock import HOUR, micros, moment_at
from dockcast.core.errors import DockcastError, require_between
from dockcast.core.parallel import run_all
from dockcast.forecast.days import day_hours
from dockcast.forecast.fitted import fit_model
from dockcast.forecast.history import History
from dockcast.forecast.known import CityReader, Known
from dockcast.forecast.model import StationModel
from dockcast.forecast.origins import Moment, Origin
from dockcast.forecast.present import Present
from dockcast.forecast.result import CityForecast
from dockcast.forecast.settings import ForecastSettings

T = TypeVar("T")
ORIGINS_IN_A_JOB = 7
MAX_JOBS = 16  # each must first learn the days before its own
MAX_DAYS = 3_660
MAX_ORIGINS = 10_000


@dataclass
class Rolling:
    """A model fitted once, and the origins to run it from. It is plain data, so it can be sent to a cluster.

    Attributes:
        history: All the counts, those that followed the origins included.
        known: By each origin's hour number, what else was known then.
        model: Fitted on what came before the first.
    """

    history: History
    known: dict[int, Known]
    model: StationModel
    _latest: StationModel | None = field(default=None, init=False, repr=False)

    @classmethod
    def of(
        cls,
        city: Snapshot,
        start: Moment,
        days: int,
        hours: int | None,
        seed: int,
        *,
        every_hours: int = 24,
        observed_weather: bool = True,
        settings: ForecastSettings | None = None,
    ) -> Self:
        """Origins at the same time on each of `days` days, and `every_hours` after it, for forecasts of `hours`."""
        require_between(days, 1, MAX_DAYS, "`days=`")
        require_between(every_hours, 1, 24, "`every_hours=`")
        reader, first = CityReader(city), Origin.of(city, start)
        instants = _instants(first.instant, days, every_hours, reader)
        until = instants[-1] + (hours or 25) * HOUR
        model = fit_model(reader, first, settings or ForecastSettings(), seed, until - first.instant)
        panel = reader.panel(model.start, until)
        known = {
            (instant - panel.start) // HOUR: reader.known(
                Origin(instant, instant), model, panel, observed_weather=observed_weather, until=until
            )
            for instant in instants
        }
        return cls(known[max(known)].covariates.history(panel), known, model)

    @property
    def origins(self) -> list[int]:
        """Their hour numbers."""
        return list(self.known)

    @property
    def started(self) -> np.ndarray:
        """The stations that had a trip before the first origin, or were known to have opened."""
        return self.present(self.origins[0]).started

    def present(self, origin: int) -> Present:
        """The model brought up to one of the origins. That is quickest when they come in order."""
        known, latest = self.known[origin], self._latest
        model = latest if latest and latest.learnt_until <= known.origin else self.model
        present = Present.of(model, known, known.history(self.history.panel))
        self._latest = present.model
        return present

    def forecast(self, origin: int, hours: int | None = None) -> CityForecast:
        """Trips wanted, from one of the origins, with what was known then. By default, for one day on the clock."""
        present = self.present(origin)
        numbers = day_hours(present.history, origin) if hours is None else origin + np.arange(hours)
        return CityForecast(present, numbers, present.outlook(numbers))

    def run(self, work: Callable[["Rolling", int], T], executor: Executor | None, task: str) -> list[T]:
        """`work` for each origin in turn. On an executor, every few are a job."""
        origins = self.origins
        if executor is None:
            return run_all(partial(work, self), origins, None, task)
        self.forecast(origins[0], 1)  # fits the system's regression, which each job would otherwise do again
        size = max(ORIGINS_IN_A_JOB, -(-len(origins) // MAX_JOBS))
        jobs = [origins[start : start + size] for start in range(0, len(origins), size)]
        return [result for job in run_all(partial(_job, self, work), jobs, executor, task) for result in job]

    def actual(self, hours: np.ndarray) -> np.ndarray:
        """Trips made, by direction, hour and station; NaN where the files do not say."""
        panel = self.history.panel
        inside = np.minimum(hours, len(panel.hours) - 1)
        return np.where((panel.observed[inside] & (hours == inside))[:, None], panel.counts[:, inside], np.nan)


def _instants(first: int, days: int, every_hours: int, reader: CityReader) -> list[int]:
    timezone, last = reader.city.timezone, reader.period[1]
    starts = [micros(moment_at(first, timezone) + timedelta(day)) for day in range(days + 1)]
    if starts[-2] >= last:
        raise DockcastError(
            f"The city's data ends on {moment_at(last - 1, timezone):%Y-%m-%d}, before the last of {days} days from "
            f"{moment_at(first, timezone):%Y-%m-%d}. Give an earlier `start=`, or fewer `days=`."
        )
    instants = starts[:-1] if every_hours == 24 else list(range(first, min(starts[-1], last), every_hours * HOUR))
    if len(instants) > MAX_ORIGINS:
        raise DockcastError(
            f"That makes {len(instants):,} forecasts, and the limit is {MAX_ORIGINS:,}. Give fewer `days=`, or a "
            "larger `every_hours=`."
        )
    return instants


def _job(rolling: Rolling, work: Callable[[Rolling, int], T], origins: list[int]) -> list[T]:
    own = replace(rolling)
    return [work(own, origin) for origin in origins]
