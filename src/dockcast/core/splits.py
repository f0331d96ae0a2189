"""Every way that dockcast divides time into training and test."""

import numpy as np
import polars as pl

from dockcast.core.errors import require_choice

FOLDS = 5
BLOCK_DAYS = 14


def held_out(times: pl.Series, split: str, seed: int = 0) -> np.ndarray:
    """The test rows: the last fifth of the days, day 20 onwards of each month, or a random fifth."""
    match require_choice(split, ("time", "kaggle", "random"), "split"):
        case "time":
            days = times.dt.date().unique().sort()
            return (times.dt.date() >= days[len(days) - max(round(len(days) / FOLDS), 1)]).to_numpy()
        case "kaggle":
            return (times.dt.day() >= 20).to_numpy()
    return np.random.default_rng(seed).permutation(len(times)) < round(len(times) / FOLDS)


def block_folds(times: pl.Series, folds: int = FOLDS) -> np.ndarray:
    """Each row's fold. Neighbouring days share their weather, so folds are made of fortnights, or less if short."""
    day = times.dt.date().cast(pl.Int32).to_numpy()
    day = day - day.min()
    return day // max(min(BLOCK_DAYS, (int(day.max()) + 1) // folds), 1) % folds
