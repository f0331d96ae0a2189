"""Shrinking and pooling counts whose last axes are hour and station."""

import numpy as np
import scipy.sparse as sparse
from scipy.spatial import KDTree

BLOCK = 1_000  # stations compared at a time, to bound the memory


def shrunk_ratio(observed: np.ndarray, expected: np.ndarray, prior: float) -> np.ndarray:
    """Observed over expected trips: the posterior mean of a Poisson rate under a gamma prior with mean 1.

    >>> shrunk_ratio(np.array([0, 300]), np.array([0, 100]), prior=100).tolist()
    [1.0, 2.0]
    """
    return (observed + prior) / (expected + prior)


def with_adjacent_hours(values: np.ndarray) -> np.ndarray:
    """Each of the 24 clock hours summed with the one before and the one after."""
    padded = np.concatenate([values[..., -1:, :], values, values[..., :1, :]], axis=-2)
    return padded[..., :-2, :] + values + padded[..., 2:, :]


def pooled(links: sparse.csr_array, values: np.ndarray) -> np.ndarray:
    """For each station, the sum over the stations that it is linked to."""
    return (links @ values.reshape(-1, values.shape[-1]).T).T.reshape(values.shape)


def links_to(others: np.ndarray) -> sparse.csr_array:
    """The matrix for `pooled`, from each station's row of other stations, where -1 is none."""
    station, rank = np.nonzero(others >= 0)
    size = len(others)
    return sparse.csr_array((np.ones(len(station), np.float32), (station, others[station, rank])), (size, size))


def nearest(points: np.ndarray, eligible: np.ndarray, count: int) -> np.ndarray:
    """Each eligible station's nearest eligible ones, for `links_to`. A station without a position has none."""
    placed = np.flatnonzero(eligible & ~np.isnan(points[:, 0]))
    others = np.full((len(points), max(min(count, len(placed) - 1), 0)), -1)
    if others.size:
        ranks = list(range(2, others.shape[1] + 2))  # the first is the station itself
        others[placed] = placed[KDTree(points[placed]).query(points[placed], ranks)[1]]
    return others


def most_similar(patterns: np.ndarray, eligible: np.ndarray, count: int) -> np.ndarray:
    """Each eligible station's most similar ones, for `links_to`, by the Hellinger distance of their `patterns`."""
    chosen = np.flatnonzero(eligible)
    others = np.full((len(eligible), count), -1)
    roots = np.sqrt(patterns.reshape(-1, len(eligible))[:, chosen].T.astype(float))
    roots /= np.maximum(np.linalg.norm(roots, axis=1, keepdims=True), 1e-12)
    for start in range(0, len(chosen) if count else 0, BLOCK):
        unlikeness = -roots[start : start + BLOCK] @ roots.T
        np.fill_diagonal(unlikeness[:, start:], np.inf)
        others[chosen[start : start + BLOCK]] = chosen[np.argpartition(unlikeness, count - 1)[:, :count]]
    return others
