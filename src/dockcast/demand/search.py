"""How Sachdeva and Sarvanan (2017) chose their settings."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from dockcast.core.scores import rmse
from dockcast.core.splits import block_folds
from dockcast.demand.days_off import with_holiday
from dockcast.demand.paper import GradientBoosting, RandomForest

FOLDS = 3
MANY_TREES = 500
BLEND_WEIGHTS = np.arange(11) / 10
FOREST_GRID = {"n_estimators": [50, 100], "max_features": [2, 3, 5, 8]}
BOOSTING_GRID = {"learning_rate": [0.1, 0.4], "max_depth": [3, 5], "min_samples_leaf": [5, 15]}


@dataclass
class Search:
    """`settings` are parameters of the paper's models. `errors` is the validation RMSLE after each boosting tree."""

    settings: dict[str, Any]
    errors: np.ndarray


def elbow(errors: np.ndarray, tolerance: float = 0.01) -> int:
    """The first number of trees at which the error has levelled off, to within 1% of its lowest.

    >>> elbow(np.array([1.0, 0.5, 0.302, 0.301, 0.3]))
    3
    """
    return int(np.argmax(errors <= errors.min() * (1 + tolerance))) + 1


def search_settings(frame: pl.DataFrame, seed: int = 0) -> Search:
    """Grid searches for forest and boosting, the elbow, and the blend's weight, all within `frame`.

    Args:
        frame: Training hours, from `Hourly.for_training`.
        seed: The seed of the trees.

    Returns:
        The chosen settings, and boosting's validation errors.
    """
    from sklearn.model_selection import GridSearchCV, PredefinedSplit

    frame = with_holiday(frame)
    boosting = GradientBoosting(boosting_trees=1, seed=seed).fit(frame)
    design, target = boosting.design(boosting._checked(frame)).to_numpy(), np.log1p(frame["count"].to_numpy())
    fold = block_folds(frame["time"], FOLDS)

    def best(learner: Any, grid: dict[str, Any]) -> Any:
        found = GridSearchCV(
            learner, grid, scoring="neg_root_mean_squared_error", cv=PredefinedSplit(fold), refit=False, n_jobs=-1
        )
        return learner.set_params(**found.fit(design, target).best_params_).fit(design[fold > 0], target[fold > 0])

    forest = best(RandomForest(seed=seed).learner(), FOREST_GRID)
    trees = best(GradientBoosting(boosting_trees=MANY_TREES, seed=seed).learner(), BOOSTING_GRID)
    stages, actual = list(trees.staged_predict(design[fold == 0])), target[fold == 0]
    errors = np.array([rmse(actual, stage) for stage in stages])
    boosted, averaged = stages[elbow(errors) - 1], forest.predict(design[fold == 0])
    weight = min(BLEND_WEIGHTS, key=lambda share: rmse(actual, share * boosted + (1 - share) * averaged))
    settings = {
        "forest_trees": forest.n_estimators,
        "max_features": forest.max_features,
        "boosting_trees": elbow(errors),
    }
    return Search(
        settings | {name: getattr(trees, name) for name in BOOSTING_GRID} | {"boosting_weight": float(weight)}, errors
    )
