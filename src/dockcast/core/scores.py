"""Every score that dockcast reports."""

import numpy as np

RATE_FLOOR = 0.01


def rmse(actual: np.ndarray, predicted: np.ndarray) -> float:
    return float(np.sqrt(np.mean((actual - predicted) ** 2, dtype=float)))


def rmsle(actual: np.ndarray, predicted: np.ndarray) -> float:
    return rmse(np.log1p(actual), np.log1p(predicted))


def mae(actual: np.ndarray, predicted: np.ndarray) -> float:
    return float(np.mean(np.abs(actual - predicted), dtype=float))


def poisson_deviances(actual: np.ndarray, predicted: np.ndarray) -> np.ndarray:
    """Each count's Poisson deviance. Forecasts are floored, so that a forecast of zero has a finite score."""
    rate = np.maximum(predicted, RATE_FLOOR)
    return 2 * (actual * np.log(np.where(actual > 0, actual, 1) / rate) - actual + rate)


def pinball_losses(actual: np.ndarray, predicted: np.ndarray, quantile: float) -> np.ndarray:
    return np.maximum(quantile * (actual - predicted), (quantile - 1) * (actual - predicted))


def confusion(actual: np.ndarray, predicted: np.ndarray, classes: int) -> np.ndarray:
    """Rows are the true classes, and columns the predicted ones."""
    return np.bincount(actual * classes + predicted, minlength=classes**2).reshape(classes, classes)


def macro_f1(matrix: np.ndarray) -> float:
    """The mean F1 over the classes that occur or are predicted."""
    mentions = matrix.sum(axis=0) + matrix.sum(axis=1)
    return float(np.mean(2 * np.diag(matrix)[mentions > 0] / mentions[mentions > 0]))


def cross_entropy(actual: np.ndarray, probabilities: np.ndarray) -> float:
    return float(-np.log(probabilities[np.arange(len(actual)), actual].clip(1e-6)).mean())
