"""Leaving out the days on which a system was closed, so that their stray trips are not learnt as demand."""

import numpy as np
import polars as pl

from dockcast.city.gaps import observed_hours, runs
from dockcast.core.errors import some
from dockcast.core.notices import Notice

MIN_CLOSED_DAYS = 7  # a shorter silence may be a storm, which the weather should explain


def without_closures(frame: pl.DataFrame) -> tuple[pl.DataFrame, list[Notice]]:
    """The rows outside any week or more of next to no trips, and a notice that names those left out."""
    if frame.is_empty():
        return frame, []
    days, day = np.unique(frame["time"].dt.date().to_numpy(), return_inverse=True)
    # The table's days are laid end to end: days that it lacks are no evidence either way.
    totals = np.bincount(day * 24 + frame["time"].dt.hour().to_numpy(), frame["count"].to_numpy(), 24 * len(days))
    hours = pl.Series(np.arange(len(totals)).astype("datetime64[h]").astype("datetime64[us]"))
    is_silent = observed_hours(totals, hours).reshape(-1, 24).sum(axis=1) == 0
    spells = [(start, stop) for start, stop in runs(is_silent) if MIN_CLOSED_DAYS <= stop - start < len(days)]
    if not spells:
        return frame, []
    periods = some(f"{days[start]} to {days[stop - 1]}" for start, stop in spells)
    message = (
        f"The system looks closed from {periods}. Those days were left out, and every prediction is for an open system."
    )
    closed = np.concatenate([np.arange(start, stop) for start, stop in spells])
    return frame.filter(~np.isin(day, closed)), [Notice("closed-days", message)]
