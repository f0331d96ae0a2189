"""What history teaches about the queue's errors: a network that reshapes its distribution.

Two of the outputs move the log odds of empty, and of full, against the stocks between. The others reweigh those stocks
by exponential tilting, with the terms of `_stock_terms`. With all outputs zero, the result is the queue's own but for
a small floor. So there is always one distribution, from which the chances, the mean and the quantiles are all read.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from dockcast.availability.chances import StockChances
from dockcast.availability.network import Network
from dockcast.availability.settings import NetworkSettings
from dockcast.core.compiled import compiled

FLOOR = 2e-3  # added to the queue's chances of empty, of full and of the rest, since it knows no van or broken dock
FAILURES, STOCK_TERMS = 2, 5
SHIFT_LIMIT = 4.0  # in standard deviations. Beyond it, a shift of the mean hardly changes a stock's weight
LARGEST_LOG_ODDS = 20.0


@dataclass(frozen=True)
class Inputs:
    """Forecasts to correct, a row for each.

    Attributes:
        names: The features'.
        features: By row and feature.
        queue: The queue's distributions.
        bikes: The stock at the origin.
    """

    names: list[str]
    features: np.ndarray
    queue: StockChances
    bikes: np.ndarray

    @classmethod
    def joined(cls, parts: list[Self]) -> Self:
        """The parts' rows, one part after another."""
        features, bikes = (np.concatenate([getattr(part, name) for part in parts]) for name in ("features", "bikes"))
        return cls(parts[0].names, features, StockChances.joined([part.queue for part in parts]), bikes)

    def arrays(self) -> tuple[np.ndarray, ...]:
        """The queue as the kernels take it."""
        return self.queue.starts, self.queue.chances, *self.queue.moments, self.bikes


@dataclass(frozen=True)
class Correction:
    """The fitted network."""

    network: Network

    @classmethod
    def fit(cls, inputs: Inputs, outcomes: np.ndarray, settings: NetworkSettings, seed: int) -> Self:
        """By maximum likelihood. `outcomes` are the stocks that followed; a negative one is unknown."""
        queue = inputs.arrays()

        def gradient(rows: np.ndarray, outputs: np.ndarray) -> np.ndarray:
            return loss_gradient(queue, rows, outputs, outcomes, settings.stock_weight)

        return cls(Network.fit(inputs.features, FAILURES + STOCK_TERMS, gradient, settings, seed))

    def apply(self, inputs: Inputs) -> StockChances:
        """The corrected distributions."""
        return StockChances(inputs.queue.starts, reshaped(inputs.arrays(), self.network.predict(inputs.features)))


@compiled(fastmath=True, error_model="numpy", inline="always")
def _failures(chances: np.ndarray, outputs: np.ndarray) -> tuple[float, float]:
    """The corrected chances of empty and of full."""
    between = max(1 - chances[0] - chances[-1], 0) + FLOOR if len(chances) > 2 else 0.0
    empty = (chances[0] + FLOOR) * np.exp(min(max(outputs[0], -LARGEST_LOG_ODDS), LARGEST_LOG_ODDS))
    full = (chances[-1] + FLOOR) * np.exp(min(max(outputs[1], -LARGEST_LOG_ODDS), LARGEST_LOG_ODDS))
    return empty / (empty + full + between), full / (empty + full + between)


@compiled(fastmath=True, error_model="numpy")
def _stock_terms(
    chances: np.ndarray, mean: float, deviation: float, bikes: int, outputs: np.ndarray, terms: np.ndarray
) -> None:
    """For each stock between empty and full, write its terms, and then its chance among those stocks.

    The terms shift the mean, widen or narrow the spread, favour no change, and weigh each tail, where vans put it.
    """
    size, highest = len(chances) - 1, np.float32(-1e30)
    floor = np.float32(FLOOR / size)
    for level in range(1, size):
        away = np.float32((level - mean) / (deviation + 0.5))
        log_chance, in_tail = np.log(chances[level] + floor), floor / (chances[level] + floor)
        terms[level, 0] = away / (1 + abs(away) / SHIFT_LIMIT)
        terms[level, 1] = log_chance / 4  # about as wide as the others
        terms[level, 2] = level == bikes
        terms[level, 3] = in_tail * (away > 0)
        terms[level, 4] = in_tail * (away < 0)
        for term in range(STOCK_TERMS):
            log_chance += outputs[FAILURES + term] * terms[level, term]
        terms[level, STOCK_TERMS], highest = log_chance, max(highest, log_chance)
    total = np.float32(0)
    for level in range(1, size):
        terms[level, STOCK_TERMS] = np.exp(terms[level, STOCK_TERMS] - highest)
        total += terms[level, STOCK_TERMS]
    for level in range(1, size):
        terms[level, STOCK_TERMS] /= total


@compiled(fastmath=True)
def reshaped(queue: tuple[np.ndarray, ...], outputs: np.ndarray) -> np.ndarray:
    """The queue's chances, as each row's outputs reshape them."""
    starts, chances, means, deviations, bikes = queue
    result = np.empty_like(chances)
    terms = np.empty((np.diff(starts).max() if len(bikes) else 0, STOCK_TERMS + 1), np.float32)
    for row in range(len(bikes)):
        own, written = chances[starts[row] : starts[row + 1]], result[starts[row] : starts[row + 1]]
        empty, full = _failures(own, outputs[row])
        _stock_terms(own, means[row], deviations[row], bikes[row], outputs[row], terms)
        written[0], written[-1] = empty, full
        for level in range(1, len(own) - 1):
            written[level] = max(1 - empty - full, 0) * terms[level, STOCK_TERMS]
    return result


@compiled(fastmath=True)
def loss_gradient(
    queue: tuple[np.ndarray, ...], rows: np.ndarray, outputs: np.ndarray, outcomes: np.ndarray, stock_weight: float
) -> np.ndarray:
    """Of some rows' negative log likelihood, by their outputs: each term's expected value, less its observed one."""
    starts, chances, means, deviations, bikes = queue
    gradient = np.zeros_like(outputs)
    terms = np.empty(((starts[rows + 1] - starts[rows]).max(), STOCK_TERMS + 1), np.float32)
    for index, row in enumerate(rows):
        own, outcome = chances[starts[row] : starts[row + 1]], outcomes[row]
        if outcome < 0:
            continue
        empty, full = _failures(own, outputs[index])
        gradient[index, 0], gradient[index, 1] = empty - (outcome == 0), full - (outcome == len(own) - 1)
        if 0 < outcome < len(own) - 1:
            _stock_terms(own, means[row], deviations[row], bikes[row], outputs[index], terms)
            for term in range(STOCK_TERMS):
                expected = np.float32(0)
                for level in range(1, len(own) - 1):
                    expected += terms[level, STOCK_TERMS] * terms[level, term]
                gradient[index, FAILURES + term] = stock_weight * (expected - terms[outcome, term])
    return gradient
