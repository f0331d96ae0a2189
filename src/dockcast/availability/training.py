"""Examples for the correction: past forecasts, each from what was known then, and what followed."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import polars as pl

from dockcast.availability.correction import Inputs
from dockcast.availability.days import Day, Pattern
from dockcast.availability.features import Forecasts
from dockcast.availability.habits import SLOTS_AN_HOUR
from dockcast.availability.recent import Cases
from dockcast.availability.track import STEP, Track
from dockcast.city.estimates import read_riders
from dockcast.city.snapshot import Snapshot
from dockcast.city.timeline import read_timeline
from dockcast.core.clock import MINUTE
from dockcast.core.compiled import compiled

UNKNOWN = -1
CANDIDATES_A_CASE = 3  # a large system has them in fewer origins, each of which costs time at every station
MOST_STEPS_APART = 4
TYPICAL_HOURS = 3  # the horizon for which a case's interest is judged


class Examples(NamedTuple):
    """Forecasts to correct, and the stocks that followed: with vans as `usual` and, if wanted, with `none`."""

    inputs: Inputs
    outcomes: dict[str, np.ndarray]


@dataclass(frozen=True)
class Lesson:
    """One day to draw examples from. It is plain data, so it can be sent to a cluster.

    Attributes:
        day: The day.
        pattern: What was expected of it.
        cases: About how many to draw.
        van_moves: `station`, `time` and `bikes`, if outcomes without vans are wanted.
        seed: Of the draws.
    """

    day: Day
    pattern: Pattern
    cases: float
    van_moves: pl.DataFrame | None
    seed: int

    def examples(self) -> Examples | None:
        """Draw them. None for a day without status."""
        track = self.day.track
        if not len((cases := self._draw()).station):
            return None
        forecasts = Forecasts(track, self.pattern, cases)
        rows, station = cases.rows[:, None] + cases.minutes * MINUTE // STEP, cases.station[:, None]
        inside, size = np.minimum(rows, len(track.times) - 1), forecasts.size[:, None]
        bikes, docks = track.states.bikes[inside, station], track.states.docks[inside, station]
        # Docks break and are mended, so a stock is full when no dock is free, whatever its bikes.
        stock = np.where(docks == 0, size, np.where(bikes == 0, 0, np.minimum(bikes, np.maximum(size - 1, 1))))
        outcomes = {"usual": np.where(track.is_known(rows, station), stock, UNKNOWN)}
        if self.van_moves is not None:
            arrays = track.states.bikes, track.states.is_open, on_grid(self.van_moves, track)
            outcomes["none"] = without_vans(*arrays, cases.rows, cases.station, forecasts.size, rows, outcomes["usual"])
        return Examples(forecasts.inputs(), {vans: values.ravel() for vans, values in outcomes.items()})

    def _draw(self) -> Cases:
        """Stations that may well fail are drawn more often. That depends on no outcome, so it biases no chance."""
        track, pattern, settings = self.day.track, self.pattern, self.pattern.settings.training
        random = np.random.default_rng([self.seed, self.day.date.toordinal()])
        first, stop = np.searchsorted(track.times, self.day.period)
        candidates = int(track.states.is_open[first:stop].sum())
        apart = int(np.clip(candidates / (CANDIDATES_A_CASE * self.cases), 1, MOST_STEPS_APART))
        origins = np.arange(first, stop, apart)
        origins = (origins + random.integers(apart, size=len(origins))).clip(max=stop - 1)
        midway = pattern.position(track.times[origins]) + TYPICAL_HOURS * SLOTS_AN_HOUR / 2
        riders = TYPICAL_HOURS * pattern.rates[:, pattern.index(midway)].sum(axis=0)
        margin = np.minimum(track.states.bikes[origins], track.states.docks[origins])
        interest = settings.far_weight + np.sqrt(riders / (riders + 1)) * np.exp(-margin / (0.5 + np.sqrt(riders)))
        # Only open stations get a random number, so that one which opens later changes no draw.
        which, station = np.nonzero(track.is_known(origins[:, None], np.arange(margin.shape[1])))
        interest = interest[which, station]
        is_drawn = random.random(len(interest)) * interest.sum() < interest * self.cases
        which, station = which[is_drawn], station[is_drawn]
        minutes, weights = np.array(settings.horizons).T
        drawn = random.choice(minutes.astype(int), (len(station), settings.horizons_a_case), p=weights / weights.sum())
        return Cases(origins, which, station, np.sort(drawn, axis=1))


def van_moves_in(city: Snapshot, period: tuple[int, int]) -> pl.DataFrame:
    """The steps in stock that were likelier a van's than riders'."""
    return read_riders(read_timeline(city, period)).van_moves


def on_grid(van_moves: pl.DataFrame, track: Track) -> np.ndarray:
    """By the track's row and station, the bikes that vans left in the step to it."""
    moves = van_moves.filter(pl.col("time").is_between(track.times[0], track.times[-1]))
    cells = np.searchsorted(track.times, moves["time"].to_numpy()), moves["station"].to_numpy()
    grid = np.zeros_like(track.states.bikes)
    np.add.at(grid, cells, moves["bikes"].to_numpy())
    return grid


@compiled
def without_vans(
    bikes: np.ndarray,
    is_open: np.ndarray,
    vans: np.ndarray,
    origins: np.ndarray,
    stations: np.ndarray,
    sizes: np.ndarray,
    rows: np.ndarray,
    outcomes: np.ndarray,
) -> np.ndarray:
    """The outcomes, had no van come: riders' steps are replayed alone, and stop at empty and at full.

    Vans go where stations are failing, so learning only from the times when none came would understate failures.
    """
    replayed = outcomes.copy()
    for case, station in enumerate(stations):
        row, was_visited = origins[case], False
        stock = np.int64(bikes[row, station])
        for horizon in range(rows.shape[1]):
            while row < min(rows[case, horizon], len(bikes) - 1):
                row += 1
                was_visited |= vans[row, station] != 0
                if is_open[row, station] and is_open[row - 1, station]:
                    step = bikes[row, station] - bikes[row - 1, station] - vans[row, station]
                    stock = min(max(stock + step, 0), sizes[case])
            if was_visited and outcomes[case, horizon] != UNKNOWN:
                replayed[case, horizon] = stock
    return replayed
