"""Stations, zones and the system: adding up, and each level's own spread."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from dockcast.city.panel import DIRECTIONS
from dockcast.city.stations import station_order
from dockcast.core.errors import DockcastError, require_choice
from dockcast.forecast.distribution import fit_overdispersion, quantiles_of
from dockcast.forecast.present import Outlook, Present
from dockcast.graph.zones import UNPLACED, station_zones

LEVELS = ("station", "zone", "system")
USUAL_QUANTILES = (0.1, 0.5, 0.9)


@dataclass
class Level:
    """Groups of a panel's stations. Methods take a mask of the stations `included`, and leave out groups with none.

    Attributes:
        name: One of `LEVELS`.
        labels: The groups' names.
        group: Each station's position in `labels`.
    """

    name: str
    labels: pl.Series
    group: np.ndarray

    @classmethod
    def of(cls, name: str, stations: pl.DataFrame, seed: int = 0) -> "Level":
        """`stations` is a panel's, whose last row stands for trips without a station."""
        if require_choice(name, LEVELS, "level") == "station":
            return cls(name, stations["station"], np.arange(stations.height))
        if name == "system":
            return cls(name, pl.Series(name, [name]), np.zeros(stations.height, int))
        zones = station_zones(stations.filter(~pl.col("service")), seed=seed)
        zone = stations.join(zones, "station", how="left", maintain_order="left")["zone"].fill_null(UNPLACED)
        labels = zone.unique().to_frame().sort(station_order("zone"))["zone"]
        return cls(name, labels, zone.replace_strict(labels, range(len(labels))).to_numpy())

    def total(self, values: np.ndarray, included: np.ndarray) -> np.ndarray:
        """The sums of the last axis over each group."""
        if self.name == "station":
            return values[..., included]
        members = self.group[included, None] == np.unique(self.group[included])
        return values[..., included].astype(float) @ members

    def known_total(self, counts: np.ndarray, included: np.ndarray) -> np.ndarray:
        """The sums of counts of which some are NaN. A zone's or the system's is NaN only if every station's is."""
        if self.name == "station":
            return counts[..., included]
        is_gap = np.isnan(counts).all(axis=-1, keepdims=True)
        return np.where(is_gap, np.nan, self.total(np.nan_to_num(counts), included))

    def overdispersion(self, present: Present, included: np.ndarray) -> np.ndarray | None:
        """For zones, a and b in variance = (1 + a) mean + b mean². They are fitted anew, as neighbours err alike."""
        if self.name != "zone":
            return None
        observed, expected = self.total(present.recent_errors(), included).reshape(2, -1)
        observed, expected = observed[expected > 0], expected[expected > 0]
        return fit_overdispersion(observed, expected, np.stack([expected, expected**2]))

    def variance(self, outlook: Outlook, included: np.ndarray, overdispersion: np.ndarray | None = None) -> np.ndarray:
        """By direction, hour and group. Zones need their `overdispersion`."""
        mean, (linear, squared) = self.total(outlook.mean, included), outlook.system_overdispersion[..., None]
        if self.name == "station":
            return mean + self.total(outlook.extra_variance, included) + squared * mean**2
        if overdispersion is not None:
            linear, squared = overdispersion[0], overdispersion[1] + squared
        return (1 + linear) * mean + squared * mean**2

    def keys(self, times: pl.Series, included: np.ndarray) -> pl.DataFrame:
        """A row for each group and, within it, each hour."""
        groups = np.unique(self.group[included])
        labels = [] if self.name == "system" else [self.labels.gather(np.repeat(groups, len(times))).alias(self.name)]
        return pl.DataFrame([*labels, times.gather(np.tile(np.arange(len(times)), len(groups)))])

    def table(
        self, times: pl.Series, included: np.ndarray, mean: np.ndarray, variance: np.ndarray, quantiles: Sequence[float]
    ) -> pl.DataFrame:
        """The forecast table, from arrays by direction, hour and group."""
        counts, sides = quantiles_of(mean, variance, quantiles), list(enumerate(DIRECTIONS))
        return self.keys(times, included).with_columns(
            *(pl.Series(name, mean[side].T.ravel(), pl.Float64).round(6) for side, name in sides),
            *(
                pl.Series(f"{name}_p{100 * level:g}", count[side].T.ravel())
                for side, name in sides
                for level, count in zip(quantiles, counts, strict=True)
            ),
            *(pl.Series(f"{name}_variance", variance[side].T.ravel(), pl.Float64).round(6) for side, name in sides),
        )


def checked_quantiles(quantiles: Sequence[float]) -> tuple[float, ...]:
    """The distinct quantiles, in order."""
    if wrong := [level for level in quantiles if not 1e-6 <= level <= 1 - 1e-6]:
        raise DockcastError(f"The quantile {wrong[0]:g} is not between 0 and 1. Write them like 0.1,0.5,0.9.")
    return tuple(sorted(set(quantiles)))
