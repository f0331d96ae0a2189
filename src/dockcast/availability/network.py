"""A small feed-forward network in NumPy. It trains in less time than PyTorch takes to load."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np

from dockcast.availability.settings import NetworkSettings
from dockcast.core.compiled import compiled

LEAST_SPREAD = 0.05  # added to each input's, so that one which hardly varied in training cannot loom large later
LARGEST_INPUT = 5.0  # in standard deviations
SAMPLE_ROWS = 20_000  # that give the inputs' means and spreads
MEAN_DECAY, SQUARE_DECAY, LEAST_GRADIENT = 0.9, 0.99, 1e-6  # Adam's

Gradient = Callable[[np.ndarray, np.ndarray], np.ndarray]


@dataclass(frozen=True)
class Network:
    """Layers of rectified linear units on standardised inputs. A missing input counts as the mean.

    Attributes:
        centre: Each input's mean in training.
        scale: What it is multiplied by after that is taken off. Zero for an input that never varied.
        layers: Each one's weights, with its biases as a last row.
    """

    centre: np.ndarray
    scale: np.ndarray
    layers: list[np.ndarray]

    @classmethod
    def fit(cls, inputs: np.ndarray, outputs: int, gradient: Gradient, settings: NetworkSettings, seed: int) -> Self:
        """Train with AdamW, from a network whose outputs are all zero.

        Args:
            inputs: By example and feature, as float32.
            outputs: How many the network has.
            gradient: Given some examples' numbers and their outputs, the loss's gradient by those outputs.
            settings: Its shape and its training.
            seed: Of its first weights, and of the examples' order.
        """
        random = np.random.default_rng(seed)
        sample = np.ma.masked_invalid(inputs[:: max(len(inputs) // SAMPLE_ROWS, 1)])
        centre, spread = (values.filled(0).astype(np.float32) for values in (sample.mean(axis=0), sample.std(axis=0)))
        widths = [inputs.shape[1], *settings.hidden, outputs]
        layers = [random.normal(0, below**-0.5, (below + 1, above)).astype("f4") for below, above in pairwise(widths)]
        for layer in layers:
            layer[-1] = 0
        layers[-1][:] = 0
        network = cls(centre, (spread > 1e-3) / (spread + np.float32(LEAST_SPREAD)), layers)

        order = np.concatenate([random.permutation(len(inputs)) for _ in range(settings.epochs)])
        batches = np.array_split(order, max(len(order) // settings.batch, 1))
        moments = [np.zeros((2, *layer.shape), np.float32) for layer in layers]
        for step, rows in enumerate(batches, start=1):
            done = (step - 0.5) / len(batches)
            rate = settings.learning_rate * min(done / settings.warm_up, (1 - done) / (1 - settings.warm_up))
            values = network.activations(inputs, rows)
            slopes = network.slopes(values, gradient(rows, values[-1]))
            for layer, slope, moment in zip(layers, slopes, moments, strict=True):
                _adamw(layer, slope, moment, step, rate, settings.weight_decay)
        return network

    def predict(self, inputs: np.ndarray) -> np.ndarray:
        """The outputs, by example."""
        return self.activations(inputs, np.arange(len(inputs)))[-1]

    def activations(self, inputs: np.ndarray, rows: np.ndarray) -> list[np.ndarray]:
        """For some examples: the standardised inputs, each hidden layer's values, and the outputs."""
        values = [_standardised(inputs, rows, self.centre, self.scale)]
        for layer in self.layers:
            above = values[-1] @ layer[:-1]
            above += layer[-1]
            values.append(above if layer is self.layers[-1] else np.maximum(above, 0, out=above))
        return values

    def slopes(self, values: list[np.ndarray], gradient: np.ndarray) -> list[np.ndarray]:
        """Back-propagation: the loss's gradient by each layer, from the `activations` and that by the outputs."""
        slopes = []
        for depth in reversed(range(len(self.layers))):
            slopes.append(np.vstack([values[depth].T @ gradient, np.ones(len(gradient), np.float32) @ gradient]))
            if depth:
                gradient = gradient @ self.layers[depth][:-1].T
                gradient *= values[depth] > 0
        return slopes[::-1]


@compiled
def _standardised(inputs: np.ndarray, rows: np.ndarray, centre: np.ndarray, scale: np.ndarray) -> np.ndarray:
    result, limit = np.empty((len(rows), len(centre)), np.float32), np.float32(LARGEST_INPUT)
    for index, row in enumerate(rows):
        for column in range(len(centre)):
            value = (inputs[row, column] - centre[column]) * scale[column]
            result[index, column] = np.float32(0) if np.isnan(value) else min(max(value, -limit), limit)
    return result


@compiled(fastmath=True, error_model="numpy")
def _adamw(layer: np.ndarray, slope: np.ndarray, moments: np.ndarray, step: int, rate: float, decay: float) -> None:
    """One step, in place. Biases do not decay."""
    mean_share, square_share = 1 - MEAN_DECAY**step, 1 - SQUARE_DECAY**step
    for row in range(len(layer)):
        kept = 1 - rate * decay * (row < len(layer) - 1)
        for column in range(layer.shape[1]):
            mean = MEAN_DECAY * moments[0, row, column] + (1 - MEAN_DECAY) * slope[row, column] + 1e-20
            square = SQUARE_DECAY * moments[1, row, column] + (1 - SQUARE_DECAY) * slope[row, column] ** 2 + 1e-20
            moments[0, row, column], moments[1, row, column] = mean, square  # the 1e-20 keeps off slow subnormals
            move = mean / mean_share / (np.sqrt(square / square_share) + LEAST_GRADIENT)
            layer[row, column] = kept * layer[row, column] - rate * move
