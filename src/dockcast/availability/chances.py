"""Distributions of stock, and the plain queue's."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from dockcast.core.compiled import compiled
from dockcast.plan.chain import step_forwards

TOLERANCE = 1e-5  # of a chance. The chain's sum over riders stops there


@dataclass(frozen=True)
class StockChances:
    """Rows of different lengths, end to end. A row has the chance of each stock from 0 to a station's working docks.

    Attributes:
        starts: Where each row starts, and where the last ends.
        chances: All rows' chances.
    """

    starts: np.ndarray
    chances: np.ndarray

    @classmethod
    def blank(cls, sizes: np.ndarray) -> Self:
        """Rows of zeros, for stations with these working docks."""
        starts = np.append(0, np.cumsum(sizes + 1, dtype=np.int64))
        return cls(starts, np.zeros(starts[-1], np.float32))

    @classmethod
    def joined(cls, parts: list[Self]) -> Self:
        """The parts' rows, one part after another."""
        starts = np.append(0, np.cumsum(np.concatenate([np.diff(part.starts) for part in parts])))
        return cls(starts, np.concatenate([part.chances for part in parts]))

    @property
    def sizes(self) -> np.ndarray:
        return np.diff(self.starts) - 1

    @property
    def empty(self) -> np.ndarray:
        return self.chances[self.starts[:-1]]

    @property
    def full(self) -> np.ndarray:
        return self.chances[self.starts[1:] - 1]

    @property
    def levels(self) -> np.ndarray:
        """The stock that each of `chances` is for."""
        return np.arange(self.starts[-1]) - np.repeat(self.starts[:-1], self.sizes + 1)

    def take(self, rows: np.ndarray) -> Self:
        """Some of the rows."""
        taken = self.blank(self.sizes[rows])
        taken.chances[:] = self.chances[np.repeat(self.starts[rows], taken.sizes + 1) + taken.levels]
        return taken

    @cached_property
    def moments(self) -> tuple[np.ndarray, np.ndarray]:
        """Each row's mean and standard deviation."""
        return _moments(self.starts, self.chances)

    def quantile(self, share: float) -> np.ndarray:
        """Each row's least stock that is exceeded with a chance of at most 1 - `share`."""
        return _quantile(self.starts, self.chances, share)


def queue_chances(
    rates: np.ndarray,
    station: np.ndarray,
    bikes: np.ndarray,
    size: np.ndarray,
    start: np.ndarray,
    ends: np.ndarray,
    scale: np.ndarray | None = None,
) -> StockChances:
    """Run the birth-death chain forwards from many cases, each to several times.

    Args:
        rates: Expected pickups and returns, by direction, period and station. Past the last period, its rates go on.
        station: Each case's.
        bikes: Its stock at the start.
        size: Its working docks.
        start: Its start, in periods from the beginning of the rates.
        ends: By case, the times wanted, in the same unit and in rising order.
        scale: Factors on the rates, by direction and case.

    Returns:
        A row for each case and end.

    Example:
        With one pickup an hour, the last bike is still there after an hour with a chance of 1/e.

        >>> one = np.ones(1, int)
        >>> queue_chances(np.array([[[1.0]], [[0.0]]]), 0 * one, one, one, 0 * one, np.ones((1, 1))).full.round(3)
        array([0.368], dtype=float32)
    """
    result = StockChances.blank(np.repeat(size, ends.shape[1]))
    whole = (np.array(values, np.int64) for values in (station, bikes, size))
    scale = np.ones((2, len(station))) if scale is None else scale
    times = (np.array(values, float, order="C") for values in (start, ends, scale))
    _run_chain(np.ascontiguousarray(rates, np.float32), *whole, *times, result.chances)
    return result


@compiled
def _run_chain(
    rates: np.ndarray,
    stations: np.ndarray,
    bikes: np.ndarray,
    sizes: np.ndarray,
    starts: np.ndarray,
    ends: np.ndarray,
    scale: np.ndarray,
    chances: np.ndarray,
) -> None:
    most = sizes.max() if len(sizes) else 0
    buffer, scratch, written = np.zeros(most + 1), np.zeros((2, most + 3)), 0
    for case, station in enumerate(stations):
        now, clock = buffer[: sizes[case] + 1], starts[case]
        now[:] = 0
        now[bikes[case]] = 1
        for end in ends[case]:
            while clock < end:
                until, period = min(np.floor(clock) + 1, end), min(max(int(clock), 0), rates.shape[1] - 1)
                pickups = rates[0, period, station] * scale[0, case] * (until - clock)
                returns = rates[1, period, station] * scale[1, case] * (until - clock)
                step_forwards(now, pickups, returns, TOLERANCE, scratch)
                clock = until
            for chance in now:
                chances[written] = chance
                written += 1


@compiled(fastmath=True)
def _moments(starts: np.ndarray, chances: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    means, deviations = np.empty(len(starts) - 1, np.float32), np.empty(len(starts) - 1, np.float32)
    for row in range(len(means)):
        first = second = 0.0
        for level in range(starts[row + 1] - starts[row]):
            first += chances[starts[row] + level] * level
            second += chances[starts[row] + level] * level * level
        means[row], deviations[row] = first, np.sqrt(max(second - first * first, 0.0))
    return means, deviations


@compiled
def _quantile(starts: np.ndarray, chances: np.ndarray, share: float) -> np.ndarray:
    """Summed from the nearer end, so that rounding cannot set a quantile against the chance of empty, or of full."""
    levels = np.empty(len(starts) - 1, np.int64)
    for row in range(len(levels)):
        own = chances[starts[row] : starts[row + 1]]
        if share <= 0.5:
            level, below = 0, np.float64(own[0])
            while below < share and level < len(own) - 1:
                level += 1
                below += own[level]
        else:
            level, above = len(own) - 1, np.float64(own[-1])
            while above <= 1 - share and level > 0:
                level -= 1
                above += own[level]
        levels[row] = level
    return levels
