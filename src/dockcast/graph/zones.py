"""Zones by spectral clustering (Sato et al. 2023, section 2.3)."""

from typing import Any

import numpy as np
import polars as pl
import scipy.linalg
import scipy.sparse as sparse
from scipy.sparse.linalg import eigsh
from scipy.spatial import KDTree

from dockcast.core.errors import DockcastError, require_between
from dockcast.core.frames import as_polars
from dockcast.core.geometry import to_metres

UNPLACED = "(unplaced)"
PAPER_ZONES = 32
PAPER_NEIGHBOURS = 5
ZONES_PER_ROOT_STATION = 1.14  # which gives the paper's 32 for its 798 stations
DENSE_LIMIT = 1_200  # stations, above which the sparse eigensolver is quicker


def default_zones(stations: int) -> int:
    """The paper's 32 for London's 798 stations, and fewer for a smaller system."""
    return max(min(PAPER_ZONES, round(ZONES_PER_ROOT_STATION * stations**0.5), stations // 2), 1)


def points_of(stations: pl.DataFrame) -> np.ndarray:
    """Positions in metres, NaN where unknown."""
    return to_metres(*(stations[axis].cast(pl.Float64).to_numpy() for axis in ("latitude", "longitude")))


def knn_graph(points: np.ndarray, neighbours: int) -> sparse.csr_array:
    """Join two points if either is among the other's nearest.

    Args:
        points: Point by coordinate.
        neighbours: How many count as the nearest.

    Returns:
        A symmetric adjacency matrix of ones, without loops.

    >>> knn_graph(np.array([[0.0], [1.0], [5.0]]), 1).toarray().tolist()
    [[0.0, 1.0, 0.0], [1.0, 0.0, 1.0], [0.0, 1.0, 0.0]]
    """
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


def membership(group: np.ndarray, groups: int) -> sparse.csr_array:
    """Member by group: the paper's assignment matrix S. A member of group -1 belongs to none.

    >>> (np.array([1, 10, 100]) @ membership(np.array([1, -1, 1]), 2)).tolist()
    [0.0, 101.0]
    """
    members = np.flatnonzero(group >= 0)
    return sparse.csr_array((np.ones(len(members), np.float32), (members, group[members])), (len(group), groups))


def pooled_adjacency(adjacency: sparse.sparray, zone: np.ndarray, zones: int) -> np.ndarray:
    """SᵀÃS, the graph between zones."""
    assignment = membership(zone, zones)
    return (assignment.T @ normalised(adjacency) @ assignment).toarray().astype(np.float32)


def spectral_zones(adjacency: sparse.sparray, zones: int, seed: int = 0) -> np.ndarray:
    """k-means on eigenvectors 2 to K+1 of the normalised Laplacian.

    Args:
        adjacency: A symmetric graph.
        zones: K, how many to make.
        seed: The seed of k-means.

    Returns:
        Each node's zone. They are numbered from 0, as they first occur.

    >>> spectral_zones(knn_graph(np.arange(12.0)[:, None], 2), 3)[[0, -1]].tolist()  # the ends of a line
    [0, 2]
    """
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


def station_zones(
    stations: Any, zones: int | None = None, neighbours: int = PAPER_NEIGHBOURS, seed: int = 0
) -> pl.DataFrame:
    """Group stations that are near each other.

    Args:
        stations: A Polars or pandas frame with `station`, `latitude` and `longitude`.
        zones: How many. By default 32, or fewer for a small system.
        neighbours: The k of the graph that is clustered.
        seed: The seed of k-means.

    Returns:
        `station` and `zone`, which is a number from 1 as text, or `(unplaced)`.

    >>> line = pl.DataFrame({"station": list("abcdefghijkl"), "latitude": np.linspace(50, 50.1, 12), "longitude": 0.0})
    >>> station_zones(line, zones=3, neighbours=2)[[0, -1]].rows()
    [('a', '1'), ('l', '3')]
    """
    table = as_polars(stations)
    points = points_of(table)
    placed = np.flatnonzero(~np.isnan(points).any(axis=1))
    if not len(placed):
        raise DockcastError("Zones need the stations' positions. Add a table with their latitude and longitude.")
    require_between(neighbours, 1, np.inf, "`neighbours=`")
    count = default_zones(len(placed)) if zones is None else zones
    if not 1 <= count <= len(placed):
        raise DockcastError(
            f"`zones=` is {count}, and {len(placed)} stations have a position. Ask for 1 to {len(placed)}."
        )
    labels = np.full(table.height, UNPLACED, object)
    labels[placed] = (spectral_zones(knn_graph(points[placed], neighbours), count, seed) + 1).astype(str)
    return table.select("station", zone=pl.Series(labels.tolist(), dtype=pl.String))
