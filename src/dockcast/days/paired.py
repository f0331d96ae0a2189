"""How sure a difference between two models is, when both were scored on the same days."""

from typing import NamedTuple

import numpy as np
import polars as pl
from scipy.special import stdtrit

from dockcast.core.splits import BLOCK_DAYS, FOLDS

CONFIDENCE = 0.95


class Interval(NamedTuple):
    """A mean, and the ends of its confidence interval."""

    mean: float
    low: float
    high: float


def paired_interval(differences: np.ndarray, dates: pl.Series, confidence: float = CONFIDENCE) -> Interval:
    """The mean of paired differences, with Student's interval from a cluster-robust standard error.

    Neighbouring days share their weather, and a day's answers under several seeds share nearly everything. So the
    independent units are blocks of days: fortnights, or less in a short record.

    Args:
        differences: One model's score minus the other's, for each answer.
        dates: Each answer's day. A day may occur more than once.
        confidence: The chance that the interval holds the true mean.

    Returns:
        The interval. Its ends are NaN if there is only one block.

    >>> from datetime import date
    >>> months = pl.Series([date(2024, month, 1) for month in (1, 2, 3)])
    >>> [round(value, 2) for value in paired_interval(np.array([1.0, 2, 3]), months)]
    [2.0, -0.48, 4.48]
    """
    day = (dates - dates.min()).dt.total_days().to_numpy()
    block_days = max(min(BLOCK_DAYS, (int(day.max()) + 1) // FOLDS), 1)
    blocks, block = np.unique(day // block_days, return_inverse=True)
    mean, freedom = float(differences.mean()), len(blocks) - 1
    if not freedom:
        return Interval(mean, np.nan, np.nan)
    totals = np.bincount(block, differences - mean)
    error = np.sqrt(len(blocks) / freedom * totals @ totals) / len(differences)
    margin = float(stdtrit(freedom, (1 + confidence) / 2) * error)
    return Interval(mean, mean - margin, mean + margin)
