"""The pickups and returns that cancel between two polls.

In an interval with P pickups and R returns, stock shows only R - P, and min(P, R) of each are hidden. For independent
P and R, E min(P, R) is the sum over k of P(P > k) P(R > k). That gives the mean fall and rise that any two rates would
show, and a table turns it round: from the mean fall and rise that were seen, to the pairs that were not.
"""

from functools import cache

import numpy as np

TABLE_SIZE = 128
MOST_SEEN = 16.0  # bikes an interval. The table's axes are square roots up to this, and stay level beyond it
MOST_RIDERS = 40.0  # an interval, in the quieter direction
COUNTS = 128


def hidden_pairs(falls: np.ndarray, rises: np.ndarray, companion_chance: float) -> np.ndarray:
    """The mean pairs hidden in an interval, given the mean fall and rise that such intervals show.

    >>> hidden_pairs(np.array([0.05, 1.0]), np.array([0.05, 1.0]), 0.0).round(1).tolist()
    [0.0, 2.3]
    """
    row, column = (
        np.minimum(np.sqrt(axis * np.float32(TABLE_SIZE**2 / MOST_SEEN)), TABLE_SIZE - 1).astype(np.int32)
        for axis in (np.minimum(falls, rises), np.abs(falls - rises))
    )
    return _table(companion_chance).take(row * TABLE_SIZE + column) * falls * rises


@cache
def _table(companion_chance: float) -> np.ndarray:
    """Hidden pairs over (mean fall x mean rise), by the lesser mean and by their difference.

    It is near 1 at a quiet station, and tends to pi at a busy and balanced one.
    """
    axis = ((np.arange(TABLE_SIZE) + 0.5) / TABLE_SIZE) ** 2 * MOST_SEEN
    rates = np.geomspace(1e-4, MOST_RIDERS, 60)
    quieter = _survival(rates, companion_chance)
    busier = _survival(rates + axis[:, None], companion_chance)
    hidden = np.einsum("kr,kdr->dr", quieter, busier)
    seen = np.maximum.accumulate(np.maximum(rates - hidden, 1e-12), axis=1)
    ratios = hidden / (seen * (seen + axis[:, None]))
    columns = [np.interp(np.log(axis), np.log(x), np.log(y)) for x, y in zip(seen, ratios, strict=True)]
    return np.exp(columns).T.astype(np.float32).copy()


def _survival(means: np.ndarray, companion_chance: float) -> np.ndarray:
    """P(N > k) by k, for Poisson parties of geometric size (the Pólya-Aeppli distribution) with these means."""
    parties, chance = means * (1 - companion_chance), companion_chance
    terms = [np.zeros_like(means), np.exp(-parties)]
    for count in range(1, COUNTS):
        ahead = (parties * (1 - chance) + 2 * chance * (count - 1)) * terms[-1]
        terms.append((ahead - chance**2 * (count - 2) * terms[-2]) / count)
    return (1 - np.cumsum(terms[1:], axis=0)).clip(0)
