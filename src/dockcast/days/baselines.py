"""Classifiers that use no graph."""

from typing import Any, ClassVar

import numpy as np
import polars as pl

from dockcast.days.base import DayClassifier
from dockcast.days.data import Days
from dockcast.days.features import as_matrix, flat_features
from dockcast.days.labels import CLASSES, DAY_TYPES, WEATHERS, day_type_of, joint, weather_of
from dockcast.days.learners import Forest, Softmax

# Usual values for a few hundred rows, and not tuned. They concern only fitting, so no saved model depends on them.
LOGISTIC = {"C": 0.3, "max_iter": 1_000}
TREES = {"n_estimators": 300, "min_samples_leaf": 2}


class Majority(DayClassifier):
    """Every day gets the classes' `shares` in training."""

    fitted: ClassVar[dict[str, Any]] = DayClassifier.fitted | {"shares": np.ndarray}

    def inputs(self, days: Days) -> None:
        return None

    def fit(self, inputs: None, facts: pl.DataFrame, rows: np.ndarray) -> None:
        self.shares = np.bincount(facts["label"].gather(rows), minlength=len(CLASSES)) / len(rows)

    def probabilities(self, inputs: None, rows: np.ndarray) -> np.ndarray:
        return np.tile(self.shares, (len(rows), 1))

    def tells_weather(self, days: Days) -> np.ndarray:
        return np.ones(len(days), bool)


class Flat(DayClassifier):
    """One classifier for the `weather` and one for the `day_type`, on the day's hourly totals and temperatures."""

    def inputs(self, days: Days) -> np.ndarray:
        return as_matrix(flat_features(days, self.training.feature_settings))

    def fit(self, inputs: np.ndarray, facts: pl.DataFrame, rows: np.ndarray) -> None:
        labels, self.means = facts["label"].gather(rows).to_numpy(), inputs[rows].mean(axis=0)
        self.weather = self._learn(inputs[rows], weather_of(labels))
        self.day_type = self._learn(inputs[rows], day_type_of(labels))

    def probabilities(self, inputs: np.ndarray, rows: np.ndarray) -> np.ndarray:
        features = np.where(np.isnan(inputs[rows]), self.means, inputs[rows])
        return joint(
            self.weather.probabilities(features, len(WEATHERS)), self.day_type.probabilities(features, len(DAY_TYPES))
        )

    def _learn(self, features: np.ndarray, labels: np.ndarray) -> Softmax | Forest:
        raise NotImplementedError


class Logistic(Flat):
    """Logistic regression on standardised features."""

    fitted: ClassVar[dict[str, Any]] = Flat.fitted | {"means": np.ndarray, "weather": Softmax, "day_type": Softmax}

    def _learn(self, features: np.ndarray, labels: np.ndarray) -> Softmax:
        from sklearn.preprocessing import StandardScaler

        scaler = StandardScaler().fit(features)
        return Softmax.fit(scaler.transform(features), labels, **LOGISTIC).on_raw_features(scaler.mean_, scaler.scale_)


class Trees(Flat):
    """Extra trees."""

    fitted: ClassVar[dict[str, Any]] = Flat.fitted | {"means": np.ndarray, "weather": Forest, "day_type": Forest}

    def _learn(self, features: np.ndarray, labels: np.ndarray) -> Forest:
        return Forest.fit(features, labels, **TREES, random_state=self.training.seed)
