"""Stations near each other."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl
import scipy.sparse as sparse
from scipy.spatial import KDTree

from dockcast.availability.settings import NeighbourSettings
from dockcast.forecast.smoothing import nearest
from dockcast.graph.zones import points_of


@dataclass(frozen=True)
class Neighbours:
    """Station by station: the weight of each other station that is `next_door`, or in the same `district`."""

    next_door: sparse.csr_array
    district: sparse.csr_array

    @classmethod
    def of(cls, stations: pl.DataFrame, eligible: np.ndarray, settings: NeighbourSettings) -> Self:
        """Among the `eligible` stations. One without a position has none."""
        points = points_of(stations)
        others = nearest(points, eligible, max(settings.next_door[0], settings.district[0]))

        def links(count: int, reach: float) -> sparse.csr_array:
            station, rank = np.nonzero(others[:, :count] >= 0)
            other = others[station, rank]
            weights = np.exp(-np.linalg.norm(points[station] - points[other], axis=1) / reach).astype(np.float32)
            return sparse.csr_array((weights, (station, other)), (len(points), len(points)))

        return cls(links(*settings.next_door), links(*settings.district))


def all_fail_nearby(stations: pl.DataFrame, chances: np.ndarray, metres: float, dependence: float) -> np.ndarray:
    """The chance that a station and all others within a walk fail at once. NaN for one without a position.

    Neighbours tend to fail together, so this is the Cuadras-Augé copula: the product of their chances to the power
    1 - `dependence`, times the least of them to the power `dependence`.

    Args:
        stations: With their positions.
        chances: Of failing, by station and anything else.
        metres: The walk, in a straight line.
        dependence: From 0 to 1.

    Example:
        >>> pair = pl.DataFrame({"latitude": [51.5, 51.501], "longitude": [0.0, 0.0]})
        >>> all_fail_nearby(pair, np.array([[0.5], [0.2]]), 200, 0).round(3).tolist()
        [[0.1], [0.1]]
    """
    points, result = points_of(stations), np.full(chances.shape, np.nan)
    if len(placed := np.flatnonzero(~np.isnan(points[:, 0]))):
        groups = KDTree(points[placed]).query_ball_point(points[placed], metres)
        members, starts = chances[placed[np.concatenate(groups)]], np.cumsum([0, *map(len, groups[:-1])])
        least = np.minimum.reduceat(members, starts)
        result[placed] = np.minimum(
            np.multiply.reduceat(members, starts) ** (1 - dependence) * least**dependence, least
        )
    return result
