"""Finding columns that would give the answer away, or that say nothing."""

from itertools import combinations

import numpy as np
import polars as pl

from dockcast.core.progress import log
from dockcast.demand.columns import KNOWN, TARGETS

MAX_CATEGORIES = 60  # a text column with more values is a label, not a category
MAX_PARTS = 4  # the most columns whose sum is compared with the count
MAX_CANDIDATES = 20  # the most columns that such sums are drawn from, which keeps the search short
BELOW_COUNT_SHARE = 0.99  # a part of the count is no larger than it in this share of rows
ADDS_UP_SHARE = 0.95  # and the parts add up to it in this share


def without_leaks(frame: pl.DataFrame) -> pl.DataFrame:
    """Drop columns that are empty, label or number the rows, or add up to the count, whatever they are called."""
    further = [column for column in frame if column.name not in KNOWN and column.count()]
    numeric = {column.name: column.to_numpy() for column in further if column.dtype == pl.Float64}
    drop = {column.name for column in further if column.dtype == pl.String and column.n_unique() > MAX_CATEGORIES}
    drop |= {name for name, values in numeric.items() if _numbers_the_rows(values)}
    riders = {name: frame[name].to_numpy() for name in TARGETS[1:] if name in frame.columns}
    drop |= _parts_of(frame["count"].to_numpy(), numeric | riders) - set(TARGETS)
    if drop:
        log.info("Not used as features: %s.", ", ".join(sorted(drop)))
    return frame.drop(*drop, *(column.name for column in frame if not column.count()))


def _numbers_the_rows(values: np.ndarray) -> bool:
    is_whole, is_unique = (values == np.round(values)).all(), len(np.unique(values)) == len(values)
    return bool(is_whole and is_unique and np.ptp(values) < 2 * len(values))


def _parts_of(count: np.ndarray, columns: dict[str, np.ndarray]) -> set[str]:
    candidates = [name for name, values in columns.items() if np.mean(values <= count) > BELOW_COUNT_SHARE]
    return {
        name
        for size in range(1, MAX_PARTS + 1)
        for names in combinations(candidates[:MAX_CANDIDATES], size)
        if np.mean(sum(columns[name] for name in names) == count) > ADDS_UP_SHARE
        for name in names
    }
