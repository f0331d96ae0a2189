"""How far each station may grow or shrink, and in what steps."""

from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np
import polars as pl

from dockcast.city.snapshot import Snapshot
from dockcast.core.errors import DockcastError
from dockcast.core.notices import Notice
from dockcast.plan.inputs import UserTable, about

MOST_DOCKS = 500  # the work for a station grows with the square of its largest size
SPELLINGS = {
    "station": ("station id", "id"),
    "min_docks": ("min", "minimum", "minimum docks", "min capacity", "minimum capacity"),
    "max_docks": ("max", "maximum", "maximum docks", "max capacity", "maximum capacity"),
    "name": ("station name",),
}


@dataclass(frozen=True)
class Limits:
    """The sizes that stations may take.

    Attributes:
        module: Docks come and go in whole modules of this many.
        max_gain: The most docks that a station gains.
        max_loss: The most that it loses.
        min_docks: The fewest that it keeps.
        stations: A file or frame with `station`, and `min_docks` or `max_docks` or both. A number there replaces the
            limits above, on that side, for that station.

    Example:
        >>> Limits(module=4, max_gain=12).max_loss
        16
    """

    module: int = 1
    max_gain: int = 20
    max_loss: int = 16
    min_docks: int = 8
    stations: Any = None

    def __post_init__(self) -> None:
        for name in ("module", "max_gain", "max_loss", "min_docks"):
            value, least = getattr(self, name), int(name == "module")
            if not (isinstance(value, Integral) and least <= int(value) <= MOST_DOCKS):
                raise DockcastError(f"`{name}=` is {value}. Give a whole number from {least} to {MOST_DOCKS}.")

    def modules_in(self, docks: int, name: str) -> int:
        """A number of docks that the user asked for, in modules."""
        if not (isinstance(docks, Integral) and docks >= 0):
            raise DockcastError(f"`{name}=` is {docks}. Give a whole number of docks, from 0 up.")
        if spare := docks % self.module:
            raise DockcastError(
                f"{docks} docks are no whole number of modules of {self.module}. "
                f"Give `{name}={docks - spare + self.module}`, or another `module=`."
            )
        return int(docks) // self.module

    def room(self, city: Snapshot, stations: pl.DataFrame, notices: list[Notice]) -> tuple[np.ndarray, np.ndarray]:
        """The modules that each of these stations may lose, and those that it may gain."""
        capacity = pl.col("capacity")
        own = stations.join(self._own(city, notices), "number", how="left", maintain_order="left")
        outside = own.filter((capacity < pl.col("min_docks")) | (capacity > pl.col("max_docks")))
        notices += about("outside-limits", "Already outside their own limits, and taken no further outside", outside)
        fewer, more = own.select(
            fewer=capacity - pl.col("min_docks").fill_null((capacity - self.max_loss).clip(self.min_docks)),
            more=pl.col("max_docks").fill_null(capacity + self.max_gain) - capacity,
        )
        return fewer.clip(0).to_numpy() // self.module, more.clip(0).to_numpy() // self.module

    def _own(self, city: Snapshot, notices: list[Notice]) -> pl.DataFrame:
        if self.stations is None:
            return pl.DataFrame(schema=dict.fromkeys(["number", "min_docks", "max_docks"], pl.Int64))
        given = UserTable.read(self.stations, "limits", SPELLINGS)
        numbers = given.one_row_a_station(city).alias("number")
        if "min_docks" not in given.positions:
            given.require("max_docks")
        low, high = (given.numbers(column, 0, MOST_DOCKS, whole=True) for column in ("min_docks", "max_docks"))
        if (crossed := low > high).any():
            row = crossed.arg_true()[0]
            raise given.fault(row, f"min_docks is {low[row]:g}, above max_docks, {high[row]:g}. Correct one of them")
        notices += given.notices()
        return pl.DataFrame([numbers, low, high]).cast(pl.Int64)
