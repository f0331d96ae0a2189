"""Boosted trees on top of the additive model."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from dockcast.core.boosting import boost, boosted
from dockcast.demand.additive import Additive, AdditiveSettings


@dataclass(frozen=True)
class TreeSettings:
    """LightGBM's parameters, under its own names. They shape the fit alone: fitted trees do not depend on them.

    The defaults are for log(1 + count). Their Huber loss keeps strikes, storms and outages from bending the trees.
    """

    objective: str = "huber"
    alpha: float = 0.3
    poisson_max_delta_step: float = 0.1
    learning_rate: float = 0.07
    num_leaves: int = 24
    min_data_in_leaf: int = 15
    feature_fraction: float = 0.4
    bagging_fraction: float = 0.8
    bagging_freq: int = 1
    max_bin: int = 63
    lambda_l2: float = 5


POISSON_TREES = TreeSettings(objective="poisson", learning_rate=0.06, min_data_in_leaf=50)


@dataclass
class LevelAndTrees:
    """The additive model's level, and boosted trees for the rest. Trees cannot extrapolate growth; the level can.

    Attributes:
        additive: The additive model, whose level and other terms the trees also see.
        trees: LightGBM's text.
        centre: The mean of those other terms in training.
        poisson: Whether predictions are the logarithm of the mean count, rather than the typical log(1 + count).
    """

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
        rounds: int,
        poisson: bool = False,
        additive_settings: AdditiveSettings | None = None,
        tree_settings: TreeSettings | None = None,
    ) -> Self:
        """Fit the additive model, and then the trees.

        Args:
            features: From `hourly_features`.
            day: Each row's day, since 1970.
            counts: Each row's trips.
            seed: The seed of the trees' sampling.
            rounds: The number of trees.
            poisson: Whether to fit the mean count, with a Poisson loss.
            additive_settings: By default, those for forecasts of a few days.
            tree_settings: By default, those that suit the loss.
        """
        additive = Additive.fit(features, day, np.log1p(counts), additive_settings or AdditiveSettings())
        model = cls(additive, "", float(additive.shape(features).mean()), poisson)
        inputs, start = model._inputs(features, day)
        parameters = vars(tree_settings or (POISSON_TREES if poisson else TreeSettings())) | {"seed": seed}
        model.trees = boost(inputs, counts if poisson else np.log1p(counts), rounds, parameters, init_score=start)
        return model

    def predict(self, features: pl.DataFrame, day: np.ndarray) -> np.ndarray:
        """Each row's demand, on the log scale."""
        inputs, start = self._inputs(features, day)
        return start + boosted(self.trees, inputs)

    def _inputs(self, features: pl.DataFrame, day: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        level, shape = self.additive.level(day), self.additive.shape(features)
        return np.column_stack([features.to_numpy(), level, shape]), level + (shape if self.poisson else self.centre)
