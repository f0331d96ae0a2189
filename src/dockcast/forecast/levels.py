"""Stations, zones and the system: adding up, and each level's own spread."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from dockcast.city.panel import DIRECTIONS
from dockcast.city.stations import station_order
from dockcast.core.errors import DockcastError, require_choice
from dockcast.forecast.distribution import fit_excess, quantiles_of
from dockcast.forecast.model import Outlook
from dockcast.graph.zones import UNPLACED, station_zones

LEVELS = ("station", "zone", "system")
USUAL_QUANTILES = (0.1, 0.5, 0.9)


@dataclass
class Level:
    name: str
    labels: pl.Series
    group: np.ndarray  # each station's position in `labels`

    @classmethod
    def of(cls, name: str, stations: pl.DataFrame, seed: int = 0) -> "Level":
        """`stations` is a panel's, whose last row stands for trips without a station."""
        if require_choice(name, LEVELS, "level") == "station":
            return cls(name, stations["station"], np.arange(stations.height))
        if name == "system":
            return cls(name, pl.Series(name, [name]), np.zeros(stations.height, int))
        zones = stations.join(
            station_zones(stations.filter(~pl.col("service")), seed=seed), "station", how="left", maintain_order="left"
        )
        zone = zones["zone"].fill_null(UNPLACED)
        labels = zone.unique().to_frame().sort(station_order("zone"))["zone"]
        return cls(name, labels, zone.replace_strict(labels, range(len(labels))).to_numpy())

    def total(self, values: np.ndarray, included: np.ndarray) -> np.ndarray:
        """Sum the last axis over each group's included stations. Groups with none are left out."""
        if self.name == "station":
            return values[..., included]
        members = (self.group[:, None] == np.unique(self.group[included]))[included]
        return values[..., included].astype(float) @ members

    def variance(self, outlook: Outlook, included: np.ndarray, zone_excess: np.ndarray | None = None) -> np.ndarray:
        mean, linear, squared = (
            self.total(outlook.mean, included),
            outlook.system_linear[:, None],
            outlook.system_squared[:, None],
        )
        if self.name == "system":
            return (1 + linear) * mean + squared * mean**2
        if self.name == "station":
            return mean + self.total(outlook.own_excess, included) + squared * mean**2
        weights = self.excess(outlook, included) if zone_excess is None else zone_excess
        return (1 + weights[0]) * mean + (weights[1] + squared) * mean**2

    def excess(self, outlook: Outlook, included: np.ndarray) -> np.ndarray:
        """Neighbours' errors go together, so a zone's spread is measured on zones."""
        seen, due = self.total(outlook.recent, included).reshape(2, -1)
        seen, due = seen[due > 0], due[due > 0]
        return fit_excess(seen, due, np.stack([due, due**2]))

    def table(
        self,
        times: pl.Series,
        included: np.ndarray,
        mean: np.ndarray,
        variance: np.ndarray,
        quantiles: tuple[float, ...],
    ) -> pl.DataFrame:
        """The forecast table, from arrays by direction, hour and group."""
        groups, counts = np.unique(self.group[included]), quantiles_of(mean, variance, quantiles)
        columns = [] if self.name == "system" else [self.labels.gather(np.repeat(groups, len(times))).alias(self.name)]
        columns.append(times.gather(np.tile(np.arange(len(times)), len(groups))))
        columns += [pl.Series(name, mean[side].T.ravel(), pl.Float64).round(6) for side, name in enumerate(DIRECTIONS)]
        for side, name in enumerate(DIRECTIONS):
            columns += [
                pl.Series(f"{name}_p{100 * level:g}", counts[n, side].T.ravel()) for n, level in enumerate(quantiles)
            ]
        return pl.DataFrame(
            columns
            + [
                pl.Series(f"{name}_variance", variance[side].T.ravel(), pl.Float64).round(6)
                for side, name in enumerate(DIRECTIONS)
            ]
        )


def checked_quantiles(quantiles: tuple[float, ...]) -> tuple[float, ...]:
    if wrong := [level for level in quantiles if not 1e-6 <= level <= 1 - 1e-6]:
        raise DockcastError(f"The quantile {wrong[0]:g} is not between 0 and 1. Write them like 0.1,0.5,0.9.")
    return tuple(sorted(set(quantiles)))
