"""Zones by spectral clustering (Sato et al. 2023, section 2.3)."""

from typing import Any

import numpy as np
import polars as pl
import scipy.linalg
import scipy.sparse as sparse
from scipy.sparse.linalg import eigsh
from scipy.spatial import KDTree

from dockcast.core.errors import DockcastError, require_between
from dockcast.core.geometry import to_metres
from dockcast.core.tables import as_polars

UNPLACED = "(unplaced)"
PAPER_ZONES = 32
DENSE_LIMIT = 1_200


def default_zones(stations: int) -> int:
    """The paper's 32 for London's 798 stations, and fewer for a smaller system."""
    return max(min(PAPER_ZONES, round(1.14 * stations**0.5), stations // 2), 1)


def points_of(stations: pl.DataFrame) -> np.ndarray:
    """Positions in metres, NaN where unknown."""
    return to_metres(*(stations[axis].cast(pl.Float64).to_numpy() for axis in ("latitude", "longitude")))


def knn_graph(points: np.ndarray, neighbours: int) -> sparse.csr_array:
    """Joins two points if either is among the other's nearest."""
    count, size = min(neighbours, len(points) - 1), len(points)
    nearest = KDTree(points).query(points, list(range(1, count + 2)))[1]
    # Where points coincide, a point need not be the first of its own neighbours.
    others = np.take_along_axis(nearest, np.argsort(nearest == np.arange(size)[:, None], kind="stable"), 1)[:, :count]
    directed = sparse.csr_array(
        (np.ones(others.size), (np.repeat(np.arange(size), count), others.ravel())), (size, size)
    )
    return directed.maximum(directed.T).tocsr()


def normalised(adjacency: sparse.sparray) -> sparse.csr_array:
    """D^-1/2 A D^-1/2. An isolated node keeps a row of zeros."""
    degree = np.asarray(adjacency.sum(axis=1), float)
    scale = sparse.diags_array(np.divide(1, np.sqrt(degree), out=np.zeros_like(degree), where=degree > 0))
    return (scale @ adjacency @ scale).tocsr()


def spectral_zones(adjacency: sparse.sparray, zones: int, seed: int = 0) -> np.ndarray:
    """k-means on eigenvectors 2 to K+1 of the normalised Laplacian. Zones are numbered as they first occur."""
    from sklearn.cluster import KMeans

    size = adjacency.shape[0]
    if zones >= size or zones == 1:
        return np.arange(size) % zones
    laplacian = sparse.eye_array(size) - normalised(adjacency)
    if size <= DENSE_LIMIT or zones > size // 4:
        vectors = scipy.linalg.eigh(laplacian.toarray(), subset_by_index=(0, zones))[1]
    else:
        values, vectors = eigsh(laplacian.tocsc(), zones + 1, sigma=-1e-3, v0=np.random.default_rng(seed).random(size))
        vectors = vectors[:, np.argsort(values)]
    # A disconnected graph has no one first eigenvector. Taking out the trivial direction does not depend on the basis.
    trivial = np.sqrt(np.asarray(adjacency.sum(axis=1), float))
    trivial /= np.linalg.norm(trivial) or 1
    labels = KMeans(zones, n_init=4, random_state=seed).fit_predict(
        (vectors - np.outer(trivial, trivial @ vectors)).round(9)
    )
    _, first, which = np.unique(labels, return_index=True, return_inverse=True)
    return np.argsort(np.argsort(first))[which]


def station_zones(stations: Any, zones: int | None = None, neighbours: int = 5, seed: int = 0) -> pl.DataFrame:
    """`station` and `zone` for a table with `station`, `latitude` and `longitude`."""
    table = as_polars(stations)
    points = points_of(table)
    placed = np.flatnonzero(~np.isnan(points).any(axis=1))
    if not len(placed):
        raise DockcastError("Zones need the stations' positions. Add a table with their latitude and longitude.")
    require_between(neighbours, 1, np.inf, "--neighbours")
    count = default_zones(len(placed)) if zones is None else zones
    if not 1 <= count <= len(placed):
        raise DockcastError(
            f"--zones is {count}, and {len(placed)} stations have a position. Ask for 1 to {len(placed)}."
        )
    labels = np.full(table.height, UNPLACED, object)
    labels[placed] = (spectral_zones(knn_graph(points[placed], neighbours), count, seed) + 1).astype(str)
    return table.select("station", zone=pl.Series(labels.tolist(), dtype=pl.String))
