"""Classifiers that use no graph."""

from typing import Any

import numpy as np
import polars as pl
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from dockcast.days.base import DayClassifier, all_classes, filled, fitted, joint
from dockcast.days.data import CLASSES, Days
from dockcast.days.features import flat_features


class Majority(DayClassifier):
    """Every day gets the classes' frequencies in training."""

    def inputs(self, days: Days) -> None:
        return None

    def fit(self, inputs: None, facts: pl.DataFrame, rows: np.ndarray) -> None:
        self.shares = np.bincount(facts["label"].gather(rows), minlength=len(CLASSES)) / len(rows)

    def probabilities(self, inputs: None, rows: np.ndarray) -> np.ndarray:
        return np.tile(self.shares, (len(rows), 1))


class Flat(DayClassifier):
    """`logistic` or `trees`: one classifier for the weather and one for the day type, on the day's hourly totals."""

    def inputs(self, days: Days) -> np.ndarray:
        return flat_features(days)

    def fit(self, inputs: np.ndarray, facts: pl.DataFrame, rows: np.ndarray) -> None:
        labels, self.means = facts["label"].gather(rows).to_numpy(), inputs[rows].mean(axis=0)
        self.heads = [fitted(self._classifier(), inputs[rows], target) for target in (labels % 3, labels // 3)]

    def probabilities(self, inputs: np.ndarray, rows: np.ndarray) -> np.ndarray:
        features = filled(inputs[rows], self.means)
        return joint(all_classes(self.heads[0], features, 3), all_classes(self.heads[1], features, 2))

    def _classifier(self) -> Any:
        if self.name == "logistic":
            return make_pipeline(StandardScaler(), LogisticRegression(C=0.3, max_iter=1_000))
        return ExtraTreesClassifier(300, min_samples_leaf=2, random_state=self.training.seed)
