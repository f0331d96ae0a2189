"""Arithmetic on stretches of time, each from its `start` up to its `end`."""

import numpy as np
import polars as pl

from dockcast.core.compiled import compiled


def between(spans: pl.DataFrame, period: tuple[int, int]) -> tuple[np.ndarray, np.ndarray]:
    """The starts and ends of the parts of `period` that no span covers. Spans may overlap.

    >>> [edges.tolist() for edges in between(pl.DataFrame({"start": [2, 3], "end": [5, 4]}), (0, 9))]
    [[0, 5], [2, 9]]
    """
    spans = spans.filter(pl.col("start") < pl.col("end")).sort("start")
    starts = np.concatenate([period[:1], spans["end"].cum_max().to_numpy()]).clip(*period)
    ends = np.concatenate([spans["start"].to_numpy(), period[1:]]).clip(*period)
    return starts[starts < ends], ends[starts < ends]


def within(spans: pl.DataFrame, starts: np.ndarray, ends: np.ndarray) -> pl.DataFrame:
    """The parts of each span that lie in windows, which are in order and apart. `window` says in which.

    >>> within(pl.DataFrame({"start": [1], "end": [8]}), np.array([0, 5]), np.array([2, 9])).rows()
    [(1, 2, 0), (5, 8, 1)]
    """
    first = np.searchsorted(ends, spans["start"].to_numpy(), "right")
    counts = (np.searchsorted(starts, spans["end"].to_numpy(), "left") - first).clip(0)
    row = np.repeat(np.arange(spans.height), counts)
    window = np.arange(len(row)) - (np.cumsum(counts) - counts - first)[row]
    parts = spans[row]
    return parts.with_columns(
        start=np.maximum(parts["start"].to_numpy(), starts[window]),
        end=np.minimum(parts["end"].to_numpy(), ends[window]),
        window=window,
    ).filter(pl.col("start") < pl.col("end"))


def joined(spans: pl.DataFrame, keys: list[str]) -> pl.DataFrame:
    """Spans in order of `keys` and time, with those that touch and have equal keys made one."""
    differs = [pl.col(key) != pl.col(key).shift() for key in keys]
    opens = pl.any_horizontal(pl.col("start") != pl.col("end").shift(), *differs).fill_null(True)
    return spans.select(pl.col(*keys, "start").filter(opens), pl.col("end").filter(opens.shift(-1, fill_value=True)))


def time_in(spells: pl.DataFrame, edges: np.ndarray, stations: int, unit: int) -> np.ndarray:
    """Bin by station: the time that spells spend between each two of `edges`, as a number of `unit`."""
    totals = np.zeros((len(edges) - 1, stations))
    _add_time(*(spells[name].to_numpy(writable=True) for name in ("station", "start", "end")), edges, totals)
    totals /= unit
    return totals


@compiled
def _add_time(
    stations: np.ndarray, starts: np.ndarray, ends: np.ndarray, edges: np.ndarray, totals: np.ndarray
) -> None:
    for row in range(len(stations)):
        index = max(np.searchsorted(edges, starts[row], "right") - 1, 0)
        while index < len(totals) and edges[index] < ends[row]:
            totals[index, stations[row]] += min(ends[row], edges[index + 1]) - max(starts[row], edges[index])
            index += 1
