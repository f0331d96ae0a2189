"""The day of status before each origin, set against what was expected of it."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from dockcast.availability.days import Pattern
from dockcast.availability.track import STEPS_AN_HOUR, Track
from dockcast.core.compiled import compiled
from dockcast.forecast.smoothing import shrunk_ratio

LOOK_BACK = 24 * STEPS_AN_HOUR
FLOOR_HOURS = (3, 12, 24)
SIDES = ("bikes", "docks")  # riders use up bikes by pickups, and docks by returns


@dataclass(frozen=True)
class Cases:
    """Stations to forecast, each from one of a few origins, and each for the same number of horizons.

    Attributes:
        origins: Rows of a track, each with `LOOK_BACK` before it.
        which: By case, its origin's place among them.
        station: By case.
        minutes: By case, its horizons in rising order.
    """

    origins: np.ndarray
    which: np.ndarray
    station: np.ndarray
    minutes: np.ndarray

    @cached_property
    def rows(self) -> np.ndarray:
        """By case, its origin's row."""
        return self.origins[self.which]

    def memory(self, half_life: float) -> np.ndarray:
        """By origin, the weight of each of the track's rows up to the last origin, given a half-life in hours."""
        age = self.origins[:, None] - np.arange(self.origins.max() + 1)
        span = min(LOOK_BACK, 20 * half_life * STEPS_AN_HOUR)  # lighter weights would be slow subnormal numbers
        weights = 0.5 ** (age.clip(0) / STEPS_AN_HOUR / half_life)
        return np.where((age >= 0) & (age < span), weights, 0).astype(np.float32)

    def now(self, values: np.ndarray, steps_before: int = 0) -> np.ndarray:
        """By case, from one of a track's arrays."""
        return values[self.rows - steps_before, self.station]

    def own(self, values: np.ndarray) -> np.ndarray:
        """By case, from an array of origin by station."""
        return values[self.which, self.station]


class Pace(NamedTuple):
    """By case: the logarithm of observed over expected steps. The `district`'s and the `station`'s are beyond the
    `system`'s. With them, the station's own `observed` and `expected` steps."""

    system: np.ndarray
    district: np.ndarray
    station: np.ndarray
    observed: np.ndarray
    expected: np.ndarray


@dataclass(frozen=True)
class Side:
    """Bikes and their pickups, or docks and their returns. Arrays are by the track's row and station.

    Attributes:
        level: The bikes, or the free docks.
        is_open: Whether the level means anything.
        used: How many were used up in the step to each row.
        expected: How many were expected to be, which is none unless the station had one to give.
    """

    level: np.ndarray
    is_open: np.ndarray
    used: np.ndarray
    expected: np.ndarray

    def pace(self, cases: Cases, pattern: Pattern, half_life: float) -> Pace:
        """Over the day before each origin, with a half-life in hours."""
        settings, weights = pattern.settings.rates, cases.memory(half_life)
        observed, expected = weights @ self.used, weights @ self.expected
        system = shrunk_ratio(observed.sum(axis=1), expected.sum(axis=1), settings.system_prior)
        expected *= system[:, None]
        district = [cases.own((pattern.neighbours.district @ values.T).T) for values in (observed, expected)]
        observed, expected = cases.own(observed), cases.own(expected)
        return Pace(
            np.log(system)[cases.which],
            np.log(shrunk_ratio(district[0], district[1], settings.station_prior)),
            np.log(shrunk_ratio(observed, expected, settings.station_prior)),
            observed,
            expected,
        )

    def floors(self, cases: Cases) -> np.ndarray:
        """For each of `FLOOR_HOURS`: the lowest level, and the riders expected while at it; each by case.

        A last bike that many riders should have wanted, and none took, is broken whatever the feed says.
        """
        lengths = STEPS_AN_HOUR * np.array(FLOOR_HOURS)
        return _floors(self.level, self.is_open, self.expected, cases.rows, cases.station, lengths)

    def lull(self, cases: Cases) -> np.ndarray:
        """The steps since one was last used up, and the riders expected in them; each by case."""
        return _lull(self.used, self.expected, cases.rows, cases.station)


def sides_of(track: Track, pattern: Pattern, last_row: int) -> list[Side]:
    """Both `SIDES`, up to a row."""
    rows, states = slice(last_row + 1), track.states
    is_open, before = states.is_open[rows], (np.arange(last_row + 1) - 1).clip(0)
    rates = pattern.rates[:, pattern.index(pattern.position(track.times[before]))] / np.float32(STEPS_AN_HOUR)
    is_joined = is_open & is_open[before]
    return [
        Side(
            level[rows], is_open, (used[rows] * is_joined).astype(np.float32), rate * (is_joined & (level[before] > 0))
        )
        for level, used, rate in zip((states.bikes, states.docks), (states.falls, states.rises), rates, strict=True)
    ]


@compiled
def _floors(
    level: np.ndarray,
    is_open: np.ndarray,
    expected: np.ndarray,
    rows: np.ndarray,
    stations: np.ndarray,
    lengths: np.ndarray,
) -> np.ndarray:
    floors = np.zeros((len(lengths), 2, len(rows)), np.float32)
    for case, station in enumerate(stations):
        row, riders = rows[case], 0.0
        lowest = level[row, station]
        for window, length in enumerate(lengths):
            while lowest > 0 and row > rows[case] - length:
                row -= 1
                if is_open[row, station] and level[row, station] <= lowest:
                    riders = riders * (level[row, station] == lowest) + expected[row + 1, station]
                    lowest = level[row, station]
            floors[window, 0, case], floors[window, 1, case] = lowest, riders
    return floors


@compiled
def _lull(used: np.ndarray, expected: np.ndarray, rows: np.ndarray, stations: np.ndarray) -> np.ndarray:
    lulls = np.zeros((2, len(rows)), np.float32)
    for case, station in enumerate(stations):
        steps, riders = 0, 0.0
        while steps < LOOK_BACK and used[rows[case] - steps, station] == 0:
            riders += expected[rows[case] - steps, station]
            steps += 1
        lulls[0, case], lulls[1, case] = steps, riders
    return lulls
