"""A backtest's losses, and its tables of scores."""

import numpy as np
import polars as pl

from dockcast.city.panel import DIRECTIONS
from dockcast.core.scores import pinball_losses, poisson_deviances
from dockcast.forecast.distribution import central_coverage, quantiles_of
from dockcast.forecast.levels import USUAL_QUANTILES

METRICS = ("rmse", "mae", "deviance", "pinball", "coverage")


def losses(actual: np.ndarray, mean: np.ndarray, variance: np.ndarray | None = None) -> np.ndarray:
    """Each cell's share of `METRICS`, and last whether it counts. With no variance, counts are taken as Poisson."""
    known = ~np.isnan(actual)
    table = np.zeros((len(METRICS) + 1, *known.shape), np.float32)
    if variance is not None:
        table[:, known] = _losses(actual[known], mean[known], variance[known])
        return table
    # Means of a few whole numbers repeat, so each distinct pair of count and mean is scored once.
    pairs = np.column_stack([actual[known], mean[known]]).astype(np.float32).view(np.int64).ravel()
    distinct, which = np.unique(pairs, return_inverse=True)
    counts, means = distinct.view(np.float32).reshape(-1, 2).T
    table[:, known] = _losses(counts, means, means)[:, which]
    return table


def _losses(actual: np.ndarray, mean: np.ndarray, variance: np.ndarray) -> np.ndarray:
    quantiles = zip(quantiles_of(mean, variance, USUAL_QUANTILES), USUAL_QUANTILES, strict=True)
    return np.stack(
        [
            (actual - mean) ** 2,
            np.abs(actual - mean),
            poisson_deviances(actual, mean),
            np.mean([pinball_losses(actual, count, level) for count, level in quantiles], axis=0),
            central_coverage(np.round(actual), mean, variance),  # estimates from status are fractions
            np.ones(len(actual)),
        ]
    )


def score_table(sums: np.ndarray, model: str, key: pl.Series) -> pl.DataFrame:
    """Mean scores, from sums of `losses` by metric, direction and `key`."""
    cells = sums[-1].ravel()
    means = {name: total.ravel() / np.maximum(cells, 1) for name, total in zip(METRICS, sums[:-1], strict=True)}
    keys = {"model": model, key.name: pl.concat([key, key]), "direction": np.repeat(DIRECTIONS, len(key))}
    table = pl.DataFrame(keys | means | {"cells": cells.astype(int)}).filter(pl.col("cells") > 0)
    return table.with_columns(pl.col("rmse").sqrt()).with_columns(pl.col(METRICS).round(6))
