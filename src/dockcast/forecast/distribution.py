"""Negative binomial counts, given by their mean and variance."""

from collections.abc import Sequence

import numpy as np
from scipy import optimize, special

STEPS_AT_ONCE = 4  # between droppings of the cells that are done
STEPPED_UP_TO = 40  # above this mean, inverting the distribution is quicker than adding up its terms


def _size_and_chance(mean: np.ndarray, variance: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The parameters n and p of `scipy.stats.nbinom`. A variance at or below the mean gives a Poisson."""
    mean = np.maximum(mean.astype(float), 1e-9)
    chance = np.minimum(mean / np.maximum(variance, 1e-12), 1 - 1e-7)
    return mean * chance / (1 - chance), chance


def quantiles_of(mean: np.ndarray, variance: np.ndarray, levels: Sequence[float]) -> np.ndarray:
    """For each level, the smallest count whose cumulative probability reaches it. They cannot cross."""
    size, chance = _size_and_chance(mean.ravel(), variance.ravel())
    result, targets = np.zeros((len(levels), size.size), np.int32), np.array(levels)[:, None]
    is_large = mean.ravel() > STEPPED_UP_TO
    if is_large.any():
        from scipy.stats import nbinom

        result[:, is_large] = nbinom.ppf(targets, size[is_large], chance[is_large])
    cells = np.flatnonzero(~is_large)
    size, miss = size[cells], 1 - chance[cells]
    term = chance[cells] ** size
    total, count = term.copy(), 0
    while len(cells):
        below = np.zeros((len(levels), len(cells)), np.int32)
        for _ in range(STEPS_AT_ONCE):
            below += total < targets
            term *= (size + count) / (count + 1) * miss
            total, count = total + term, count + 1
        result[:, cells] += below
        is_open = total < targets.max(initial=0)
        cells, size, miss, term, total = (array[is_open] for array in (cells, size, miss, term, total))
    return result.reshape(len(levels), *mean.shape)


def _log_chance(count: np.ndarray, size: np.ndarray, chance: np.ndarray) -> np.ndarray:
    return (
        special.gammaln(count + size)
        - special.gammaln(size)
        - special.gammaln(count + 1)
        + size * np.log(chance)
        + count * np.log1p(-chance)
    )


def central_coverage(count: np.ndarray, mean: np.ndarray, variance: np.ndarray) -> np.ndarray:
    """The chance that each count's randomised probability integral transform lies between 0.1 and 0.9."""
    size, chance = _size_and_chance(mean, variance)
    upper, lower, some = chance**size, np.zeros(len(count)), count > 0
    upper[some] = special.betainc(size[some], count[some] + 1, chance[some])
    lower[some] = upper[some] - np.exp(_log_chance(count[some].astype(float), size[some], chance[some]))
    return (np.minimum(upper, 0.9) - np.maximum(lower, 0.1)).clip(0) / np.maximum(upper - lower, 1e-12)


def fit_overdispersion(count: np.ndarray, mean: np.ndarray, terms: np.ndarray) -> np.ndarray:
    """The most likely non-negative weights in: variance = mean + weights @ terms."""
    count, mean = count.astype(float), np.maximum(mean.astype(float), 1e-3)

    def cost(logs: np.ndarray) -> tuple[float, np.ndarray]:
        extra = np.exp(logs) @ terms + 1e-6 * mean
        size, chance = mean**2 / extra, mean / (mean + extra)
        by_size = special.digamma(count + size) - special.digamma(size) + np.log(chance)
        by_extra = -by_size * size / extra - (size / chance - count / (1 - chance)) * chance / (mean + extra)
        return -_log_chance(count, size, chance).mean(), -np.exp(logs) * (terms @ by_extra) / len(count)

    start = np.log(0.2 * mean.mean() / (terms.mean(axis=1) + 1e-9)).clip(-10, 2)
    return np.exp(
        optimize.minimize(
            cost, start, jac=True, method="L-BFGS-B", bounds=[(-14, 4)] * len(terms), options={"ftol": 1e-6}
        ).x
    )
