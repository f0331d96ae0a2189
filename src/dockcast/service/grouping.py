"""The rows of a service table: stations or zones, by days or hours."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from dockcast.city.gaps import day_numbers
from dockcast.core.clock import HOUR
from dockcast.core.errors import DockcastError, require_choice

PLACES, TIMES = ("station", "zone"), ("day", "hour")
MAX_ROWS = 5_000_000


def grouping_words(by: str | Sequence[str]) -> list[str]:
    """The checked words of `by`: a place, a time, or one of each."""
    words = by.split(",") if isinstance(by, str) else by
    words = [require_choice(word.strip().lower(), PLACES + TIMES, "grouping") for word in words]
    if not words or any(sum(word in kind for word in words) > 1 for kind in (PLACES, TIMES)):
        raise DockcastError(f"Cannot group by {by!r}. Give a place, a time, or one of each, as in `by=station,day`.")
    return words


@dataclass
class Grouping:
    """Sums by bin of time and group of stations.

    Attributes:
        edges: The edges of the bins.
        groups: Each station's group, or -1 for one that is left out.
        times: The column that names the bins, if there are several.
        places: The columns that name the groups, likewise.
    """

    edges: np.ndarray
    groups: np.ndarray
    times: pl.DataFrame | None
    places: pl.DataFrame | None

    @classmethod
    def of(cls, by: list[str], hours: pl.Series, stations: pl.DataFrame, counted: np.ndarray, seed: int) -> "Grouping":
        starts, times = hours[:1], None
        if "hour" in by:
            starts, times = hours, hours.to_frame("time")
        elif "day" in by:
            starts = hours.filter(np.diff(day_numbers(hours), prepend=-1) > 0)
            times = starts.dt.date().to_frame("date")
        edges = np.append(starts.dt.epoch("us").to_numpy(), hours.dt.epoch("us")[-1] + HOUR)
        groups, places = np.where(counted, 0, -1), None
        if "station" in by:
            groups[counted], places = np.arange(counted.sum()), stations.filter(counted).select("station", "name")
        elif "zone" in by:
            groups[counted], places = _zones(stations, counted, seed)
        if (rows := len(starts) * (groups.max() + 1)) > MAX_ROWS:
            raise DockcastError(f"That table would have {rows:,} rows; the most is {MAX_ROWS:,}. Give fewer `days=`.")
        return cls(edges, groups, times, places)

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.edges) - 1, int(self.groups.max()) + 1

    def total(self, stations: pl.Series, times: pl.Series, amounts: pl.Series | None = None) -> np.ndarray:
        """Count things that happened at a station and a time, or add up their amounts."""
        bins, groups = np.searchsorted(self.edges, times.to_numpy(), "right") - 1, self.groups[stations.to_numpy()]
        inside = (bins >= 0) & (bins < self.shape[0]) & (groups >= 0)
        weights = None if amounts is None else amounts.to_numpy()[inside]
        sums = np.bincount(bins[inside] * self.shape[1] + groups[inside], weights, self.shape[0] * self.shape[1])
        return sums.reshape(self.shape).astype(float if amounts is not None and amounts.dtype.is_float() else int)

    def total_of_hours(self, hourly: np.ndarray) -> np.ndarray:
        """Add up an array of hour by station."""
        by_bin = np.add.reduceat(hourly, (self.edges[:-1] - self.edges[0]) // HOUR, axis=0, dtype=float)
        order = np.argsort(self.groups, kind="stable")[(self.groups < 0).sum() :]
        return np.add.reduceat(by_bin[:, order], np.flatnonzero(np.diff(self.groups[order], prepend=-1)), axis=1)

    def table(self, columns: dict[str, np.ndarray]) -> pl.DataFrame:
        """A row for each bin and group."""
        bins, groups = np.divmod(np.arange(self.shape[0] * self.shape[1]), self.shape[1])
        keys = [names[rows] for names, rows in ((self.places, groups), (self.times, bins)) if names is not None]
        return pl.DataFrame(
            [*(key for names in keys for key in names), *(pl.Series(n, c.ravel()) for n, c in columns.items())]
        )


def _zones(stations: pl.DataFrame, counted: np.ndarray, seed: int) -> tuple[np.ndarray, pl.DataFrame]:
    from dockcast.city.stations import station_order
    from dockcast.graph.zones import station_zones

    zones = station_zones(stations.filter(~pl.col("service")), seed=seed)
    zones = stations.filter(counted).select("station").join(zones, "station", maintain_order="left")
    names = zones.group_by("zone").agg(stations=pl.len().cast(pl.Int64)).sort(station_order("zone"))
    return zones["zone"].replace_strict(names["zone"], range(names.height)).to_numpy(), names
