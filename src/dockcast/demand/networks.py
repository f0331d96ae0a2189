"""Small neural networks on what the additive model leaves."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from dockcast.demand.additive import one_hot


@dataclass(frozen=True)
class NetworkSettings:
    """The networks' settings.

    Weight decay holds back inputs of a small scale most, so the weather's is smaller than the clock's.

    Attributes:
        weight_decays: One network is trained with each.
        layers: The widths of the hidden layers.
        epochs: Passes over the data. A network's weights are averaged over the later half.
        batch_size: Rows in a step.
        learning_rate: Adam's step size.
        clock_scale: The scale of the hour's inputs.
        day_off_scale: The scale of `off`.
        amount_scale: The scale of the other inputs, once standardised.
        deviation_floor: Added to their standard deviations, so that a nearly constant input stays small.
        clip: The most standard deviations that such an input may be from its mean.
    """

    weight_decays: tuple[float, ...] = (0.04, 0.1, 0.04, 0.1)
    layers: tuple[int, ...] = (96, 48)
    epochs: int = 30
    batch_size: int = 128
    learning_rate: float = 3e-3
    clock_scale: float = 2.0
    day_off_scale: float = 1.2
    amount_scale: float = 0.25
    deviation_floor: float = 0.05
    clip: float = 5.0


@dataclass
class Layer:
    """A dense layer: inputs @ weights + biases."""

    weights: np.ndarray
    biases: np.ndarray


@dataclass
class Networks:
    """An ensemble of multi-layer perceptrons that predict the additive model's residual.

    Attributes:
        settings: What they were fitted with.
        means: The training mean of each feature but the hour and weekday, and of the level.
        deviations: Their standard deviations.
        members: Each network's layers.
    """

    settings: NetworkSettings
    means: np.ndarray
    deviations: np.ndarray
    members: list[list[Layer]]

    @classmethod
    def fit(
        cls, features: pl.DataFrame, level: np.ndarray, residual: np.ndarray, seed: int, settings: NetworkSettings
    ) -> Self:
        """Train the networks.

        Args:
            features: From `hourly_features`.
            level: The additive model's level for each row.
            residual: What the additive model leaves of log(1 + count).
            seed: The seed of the first weights and of the batches.
            settings: The networks' settings.
        """
        amounts = _amounts(features, level)
        means, deviations = np.nan_to_num(np.vstack([amounts.mean(), amounts.std()]).astype(float))
        model = cls(settings, means, deviations, [])
        inputs, target = model._inputs(features, level), residual.astype(np.float32)
        model.members = [
            _train(inputs, target, decay, np.random.RandomState([seed, member]), settings)
            for member, decay in enumerate(settings.weight_decays)
        ]
        return model

    def predict(self, features: pl.DataFrame, level: np.ndarray) -> np.ndarray:
        """The networks' mean residual for each row."""
        inputs = self._inputs(features, level)
        return np.mean([_forward(layers, inputs) for layers in self.members], axis=0)

    def _inputs(self, features: pl.DataFrame, level: np.ndarray) -> np.ndarray:
        settings, angle = self.settings, features["hour"].to_numpy() * 2 * np.pi / 24
        standard = (_amounts(features, level).to_numpy() - self.means) / (self.deviations + settings.deviation_floor)
        columns = [
            settings.clock_scale * np.column_stack([one_hot(features, "hour", 0, 24), np.sin(angle), np.cos(angle)]),
            one_hot(features, "weekday", 1, 7),
            settings.day_off_scale * features["off"].to_numpy(),
            settings.amount_scale * np.nan_to_num(standard).clip(-settings.clip, settings.clip),
        ]
        return np.column_stack(columns).astype(np.float32)


def _amounts(features: pl.DataFrame, level: np.ndarray) -> pl.DataFrame:
    return features.drop("hour", "weekday").with_columns(level=level)


def _train(
    inputs: np.ndarray, target: np.ndarray, decay: float, random: np.random.RandomState, settings: NetworkSettings
) -> list[Layer]:
    from sklearn.neural_network import MLPRegressor

    network = MLPRegressor(
        hidden_layer_sizes=settings.layers,
        alpha=decay,
        batch_size=min(settings.batch_size, len(target)),
        learning_rate_init=settings.learning_rate,
        random_state=random,
    )
    history = []
    for _ in range(settings.epochs):
        network.partial_fit(inputs, target)
        history.append([Layer(w.copy(), b.copy()) for w, b in zip(network.coefs_, network.intercepts_, strict=True)])
    return [
        Layer(np.mean([layer.weights for layer in epochs], axis=0), np.mean([layer.biases for layer in epochs], axis=0))
        for epochs in zip(*history[settings.epochs // 2 :], strict=True)
    ]


def _forward(layers: list[Layer], values: np.ndarray) -> np.ndarray:
    *hidden, output = layers
    for layer in hidden:
        values = np.maximum(values @ layer.weights + layer.biases, 0)
    return (values @ output.weights + output.biases)[:, 0]
