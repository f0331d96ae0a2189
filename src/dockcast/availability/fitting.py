"""One pass over a city's history, which learns its habits and the correction."""

from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from contextlib import nullcontext
from datetime import date, timedelta
from typing import TypeVar

import numpy as np
from threadpoolctl import threadpool_limits

from dockcast.availability.correction import Correction, Inputs
from dockcast.availability.days import CityDays, Day, Pattern
from dockcast.availability.habits import Habits
from dockcast.availability.training import Examples, Lesson, van_moves_in
from dockcast.availability.wanted import Wanted
from dockcast.city.polling import history_period
from dockcast.core.clock import midnight, moment_at
from dockcast.core.parallel import run_all, threads

T = TypeVar("T")
R = TypeVar("R")


def one_blas_thread() -> threadpool_limits:
    """The matrices are small and the days run side by side, so BLAS's threads only cost time, and change rounding."""
    return threadpool_limits(limits=1, user_api="blas")


def learn(
    reader: CityDays, wanted: Wanted | None, until: int, vans: Sequence[str], seed: int, executor: Executor | None
) -> tuple[Habits, dict[str, Correction | None]]:
    """The habits at the last midnight before `until`, and a correction for each of `vans`, from no status since."""
    city, settings, timezone = reader.city, reader.settings, reader.city.timezone
    habits, heard = Habits.blank(city.stations.height, settings.habits), history_period(city)
    if heard is None or heard[0] >= until:
        return habits, dict.fromkeys(vans)
    # One day past the end of the status, so that the habits hold its last.
    last = min(moment_at(until, timezone).date(), moment_at(heard[1], timezone).date() + timedelta(1))
    first = max(moment_at(heard[0], timezone).date(), last - timedelta(settings.habits.days))
    first_taught = _first_taught(first, last, reader)
    moves = None
    if "none" in vans and first_taught <= last:
        moves = van_moves_in(city, (midnight(first_taught, timezone), min(until, heard[1] + 1)))
    cases = settings.training.cases / max((last - first_taught).days, 1)
    examples: list[Examples] = []
    for days in reader.read(habits, first, last, until):
        habits = days[-1].habits
        taught = [day for day in days if day.date >= first_taught and day.habits.days]
        lessons = [Lesson(day, pattern_of(day, reader, wanted), cases, moves, seed) for day in taught]
        examples += filter(None, run_on_cores(Lesson.examples, lessons, executor, "Learning from status"))

    if sum(np.count_nonzero(part.outcomes["usual"] >= 0) for part in examples) < settings.training.fewest_rows:
        return habits, dict.fromkeys(vans)
    inputs = Inputs.joined([part.inputs for part in examples])
    outcomes = {choice: np.concatenate([part.outcomes[choice] for part in examples]) for choice in vans}
    examples.clear()
    with one_blas_thread():
        return habits, {choice: Correction.fit(inputs, outcomes[choice], settings.network, seed) for choice in vans}


def pattern_of(day: Day, reader: CityDays, wanted: Wanted | None) -> Pattern:
    """What was expected of a past day at its midnight."""
    return reader.pattern(day.date, day.habits, wanted.around(day.period[0], day.period[0])[0] if wanted else None)


def run_on_cores(work: Callable[[T], R], items: Sequence[T], executor: Executor | None, task: str) -> list[R]:
    """`run_all`, on this machine's threads if there is no executor."""
    with one_blas_thread(), threads() if executor is None else nullcontext(executor) as workers:
        return run_all(work, items, workers, task)


def _first_taught(first: date, last: date, reader: CityDays) -> date:
    settings = reader.settings.training
    warm_up = max(min(settings.warm_up_days, (last - first).days // 3), 1)
    return max(first + timedelta(warm_up), last - timedelta(settings.days))
