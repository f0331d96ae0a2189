"""The learners that the default model blends. Each starts from the additive model, which carries the level."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from dockcast.core.boosting import boost, boosted
from dockcast.demand.level import Additive

TREES = {"num_leaves": 24, "feature_fraction": 0.4, "bagging_fraction": 0.8, "bagging_freq": 1, "max_bin": 63}
TREES |= {"lambda_l2": 5}
POISSON_LOSS = {"objective": "poisson", "poisson_max_delta_step": 0.1, "learning_rate": 0.06, "min_data_in_leaf": 50}
# Strikes, storms and outages should not bend the trees.
HUBER_LOSS = {"objective": "huber", "alpha": 0.3, "learning_rate": 0.07, "min_data_in_leaf": 15}
# Typical log changes of demand, seen in Pittsburgh and the Bay Area. A table that has such days corrects them.
YEAR_END_EFFECT = -0.55
LATE_BREAK_EFFECT = -0.4  # a long weekend in the weeks before; those of spring and summer show no drop
FEAST_EFFECT = -0.35  # a holiday inside such a break


def break_factor(features: pl.DataFrame) -> np.ndarray:
    """What is assumed of the year's end and of long weekends, which a year of training data holds once or never."""
    late = ((features["summer"] < -0.7) & (features["spring"] < 0)).to_numpy()  # from 6 November
    effect = (
        YEAR_END_EFFECT * features["year_end"].to_numpy() + LATE_BREAK_EFFECT * features["long_break"].to_numpy() * late
    )
    return np.exp(effect + FEAST_EFFECT * features["holiday"].to_numpy() * (effect != 0))


@dataclass
class LevelAndTrees:
    """The additive model's level, and boosted trees for the rest. Trees cannot extrapolate growth; the level can."""

    additive: Additive
    trees: str
    centre: float
    poisson: bool

    @classmethod
    def fit(
        cls,
        features: pl.DataFrame,
        day: np.ndarray,
        counts: np.ndarray,
        seed: int,
        *,
        poisson: bool = False,
        rounds: int = 600,
    ) -> Self:
        """With `poisson`, predictions are the logarithm of the mean count; without, the typical log(1 + count)."""
        additive = Additive.fit(features, day, np.log1p(counts))
        model = cls(additive, "", float(additive.shape(features).mean()), poisson)
        inputs, start = model._inputs(features, day)
        settings = TREES | (POISSON_LOSS if poisson else HUBER_LOSS) | {"seed": seed}
        model.trees = boost(inputs, counts if poisson else np.log1p(counts), rounds, settings, init_score=start)
        return model

    def predict(self, features: pl.DataFrame, day: np.ndarray) -> np.ndarray:
        inputs, start = self._inputs(features, day)
        return start + boosted(self.trees, inputs)

    def _inputs(self, features: pl.DataFrame, day: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        level, shape = self.additive.level(day), self.additive.shape(features)
        return np.column_stack([features.to_numpy(), level, shape]), level + (shape if self.poisson else self.centre)


@dataclass
class Networks:
    """Small neural networks on what the additive model leaves, each averaged over its later epochs."""

    additive: Additive
    means: np.ndarray
    spreads: np.ndarray
    members: list[list[np.ndarray]]

    @classmethod
    def fit(
        cls,
        additive: Additive,
        features: pl.DataFrame,
        day: np.ndarray,
        counts: np.ndarray,
        seed: int,
        members: int = 4,
        epochs: int = 30,
    ) -> Self:
        from sklearn.neural_network import MLPRegressor

        amounts = features.drop("hour", "weekday").with_columns(level=additive.level(day))
        means, spreads = np.nan_to_num(np.vstack([amounts.mean(), amounts.std()]).astype(float))
        model = cls(additive, means, spreads, [])
        inputs, start = model._inputs(features, day)
        target = (np.log1p(counts) - start).astype(np.float32)
        for member in range(members):
            network = MLPRegressor(
                hidden_layer_sizes=(96, 48),
                alpha=(0.04, 0.1)[member % 2],
                batch_size=min(128, len(target)),
                learning_rate_init=3e-3,
            )
            network.set_params(random_state=np.random.RandomState([seed, member]))
            history = []
            for _ in range(epochs):
                network.partial_fit(inputs, target)
                history.append(
                    [array.copy() for layer in zip(network.coefs_, network.intercepts_, strict=True) for array in layer]
                )
            model.members.append([np.mean(arrays, axis=0) for arrays in zip(*history[epochs // 2 :], strict=True)])
        return model

    def predict(self, features: pl.DataFrame, day: np.ndarray) -> np.ndarray:
        inputs, start = self._inputs(features, day)
        outputs = [
            np.maximum(np.maximum(inputs @ w1 + b1, 0) @ w2 + b2, 0) @ w3 + b3
            for w1, b1, w2, b2, w3, b3 in self.members
        ]
        return start + np.mean(outputs, axis=0)[:, 0]

    def _inputs(self, features: pl.DataFrame, day: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        level, hour = self.additive.level(day), features["hour"].to_numpy().astype(int)
        amounts = np.column_stack([features.drop("hour", "weekday").to_numpy(), level])
        # Weather is scaled down, so that weight decay holds it back more than the hour and the kind of day.
        scaled = 0.25 * np.nan_to_num((amounts - self.means) / (self.spreads + 0.05)).clip(-5, 5)
        clock = [2 * np.eye(24)[hour], 2 * np.sin(hour * np.pi / 12), 2 * np.cos(hour * np.pi / 12)]
        days = [np.eye(7)[features["weekday"].to_numpy().astype(int) - 1], 1.2 * features["off"].to_numpy()]
        return np.column_stack([*clock, *days, scaled]).astype(np.float32), level + self.additive.shape(features)
