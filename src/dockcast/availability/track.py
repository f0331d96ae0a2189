"""A city's status on a regular grid of times, as the feed showed it at each."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
import polars as pl

from dockcast.city.polling import LONGEST_STEP
from dockcast.city.snapshot import Snapshot
from dockcast.core.clock import DAY, MINUTE
from dockcast.core.compiled import compiled

STEP = 10 * MINUTE
STEPS_AN_HOUR = 6
FRESH = 30 * MINUTE  # the longest that the whole feed may have been silent, at a time that is learnt from or scored
STANDS_FOR = DAY  # a quiet station's last row
RIDERS_STEP = 5  # the most bikes in one step that the plain queue counts as riders'. Larger steps are jumps
MOST_DOCKS = 250  # free ones. More are never filled, and would only cost time
NEVER = -(1 << 62)
COLUMNS = ("station", "time", "bikes", "docks", "renting", "returning", "reported", "ebikes", "broken_bikes")


class States(NamedTuple):
    """Arrays of time by station. The counts of steps cover the time since the grid's last.

    Attributes:
        bikes: Usable bikes, in the station's last row.
        docks: Free docks.
        is_open: Whether that row still stands, and shows it renting, taking returns, and with a bike or a dock.
        quiet: The minutes since the station reported.
        ebikes: How many of the bikes are electric.
        broken: Broken bikes.
        falls: The bikes that left in steps of up to `RIDERS_STEP`.
        rises: Those that came in such steps.
        jumps: The sum of the larger steps.
    """

    bikes: np.ndarray
    docks: np.ndarray
    is_open: np.ndarray
    quiet: np.ndarray
    ebikes: np.ndarray
    broken: np.ndarray
    falls: np.ndarray
    rises: np.ndarray
    jumps: np.ndarray


@dataclass(frozen=True)
class Track:
    """Status at times that are `STEP` apart. Nothing at one time depends on a later row.

    Attributes:
        times: UTC microseconds.
        silence: By time, how long since any station was heard.
        states: By time and station.
    """

    times: np.ndarray
    silence: np.ndarray
    states: States

    @classmethod
    def read(cls, city: Snapshot, first: int, last: int) -> Self:
        """From `first` up to `last`, which is included. A feed that gives no docks has the capacity less its bikes."""
        times = np.arange(first, last + 1, STEP)
        shape = (len(times), city.stations.height)
        states = States(*(np.zeros(shape, bool if name == "is_open" else np.int16) for name in States._fields))
        now = States(*(np.zeros_like(values, shape=shape[1]) for values in states))
        heard, reported = np.full(shape[1], NEVER), np.full(shape[1], NEVER)
        silence, done = np.zeros(len(times), np.int64), 0
        for piece in city.status((first - STANDS_FOR, last + 1), COLUMNS):
            done = _sample(_arrays(piece, city), times, done, now, heard, reported, states, silence)
        for index in range(done, len(times)):
            _write(index, times[index], now, heard, reported, states, silence)
        return cls(times, silence, states)

    def between(self, first: int, last: int) -> Self:
        """The part from `first` up to `last`, which is included. It shares its arrays."""
        rows = slice(np.searchsorted(self.times, first), np.searchsorted(self.times, last, "right"))
        states = States(*(values[rows] for values in self.states))
        return replace(self, times=self.times[rows], silence=self.silence[rows], states=states)

    def is_known(self, rows: np.ndarray, stations: np.ndarray) -> np.ndarray:
        """Whether stations were open at these rows, by a feed that was `FRESH`. A row past the end is unknown."""
        inside = np.minimum(rows, len(self.times) - 1)
        return (rows == inside) & (self.silence[inside] <= FRESH) & self.states.is_open[inside, stations]


def _arrays(piece: pl.DataFrame, city: Snapshot) -> tuple[np.ndarray, ...]:
    """Read-only arrays without nulls, so that one compiled signature serves every city."""
    docks = pl.col("docks")
    if piece["docks"].has_nulls():
        capacity = city.stations_at(piece["time"][0])["capacity"].gather(piece["station"])
        docks = docks.fill_null((pl.lit(capacity) - pl.col("bikes")).clip(0, MOST_DOCKS).cast(pl.Int16))
    rows = piece.select(
        "station",
        "time",
        "bikes",
        docks.fill_null(0),
        pl.col("renting").fill_null(True) & pl.col("returning").fill_null(True) & docks.is_not_null(),
        pl.col("reported").fill_null(pl.col("time")),
        pl.col("ebikes", "broken_bikes").fill_null(0),
    )
    arrays = tuple(column.to_numpy() for column in rows)
    for array in arrays:
        array.flags.writeable = False
    return arrays


@compiled
def _sample(
    rows: tuple[np.ndarray, ...],
    times: np.ndarray,
    done: int,
    now: States,
    heard: np.ndarray,
    reported: np.ndarray,
    states: States,
    silence: np.ndarray,
) -> int:
    """Carry `now` through the rows, writing it at each of the times that they pass. Return how many are written."""
    stations, row_times, bikes, docks, serves, row_reported, ebikes, broken = rows
    last_bikes, last_docks, was_open, _, last_ebikes, last_broken, falls, rises, jumps = now
    for row, station in enumerate(stations):
        while done < len(times) and times[done] < row_times[row]:
            _write(done, times[done], now, heard, reported, states, silence)
            done += 1
        is_open, step = serves[row] and bikes[row] + docks[row] > 0, bikes[row] - last_bikes[station]
        if is_open and was_open[station] and done > 0:
            if abs(step) > RIDERS_STEP:
                jumps[station] += step
            else:
                falls[station] += max(-step, 0)
                rises[station] += max(step, 0)
        last_bikes[station], last_docks[station], was_open[station] = bikes[row], min(docks[row], MOST_DOCKS), is_open
        last_ebikes[station], last_broken[station] = ebikes[row], broken[row]
        heard[station], reported[station] = row_times[row], row_reported[row]
    return done


@compiled
def _write(
    index: int, time: int, now: States, heard: np.ndarray, reported: np.ndarray, states: States, silence: np.ndarray
) -> None:
    silence[index] = time - heard.max()
    is_heard = silence[index] <= LONGEST_STEP
    bikes, docks, is_open, quiet, ebikes, broken, falls, rises, jumps = states
    for station in range(len(heard)):
        is_open[index, station] = now.is_open[station] and is_heard and time - heard[station] < STANDS_FOR
        quiet[index, station] = min(max(time - reported[station], 0), STANDS_FOR) // MINUTE
    for written, values in (
        (bikes, now.bikes),
        (docks, now.docks),
        (ebikes, now.ebikes),
        (broken, now.broken),
        (falls, now.falls),
        (rises, now.rises),
        (jumps, now.jumps),
    ):
        for station in range(len(heard)):
            written[index, station] = values[station]
    now.falls[:], now.rises[:], now.jumps[:] = 0, 0, 0
