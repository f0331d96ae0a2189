"""Fitted scikit-learn classifiers as plain arrays, which open quickly and under any version of that library."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy.special import softmax

LEAF = -1  # scikit-learn's child of a node that has none


def _over_all_classes(probabilities: np.ndarray, seen: np.ndarray, classes: int) -> np.ndarray:
    """With zeros for the classes that training lacked."""
    result = np.zeros((len(probabilities), classes))
    result[:, seen] = probabilities
    return result


@dataclass
class Softmax:
    """A logistic regression.

    Attributes:
        weights: Feature by class seen.
        biases: By class seen.
        seen: The classes that training had.
    """

    weights: np.ndarray
    biases: np.ndarray
    seen: np.ndarray

    @classmethod
    def fit(cls, features: np.ndarray, labels: np.ndarray, **settings: Any) -> Self:
        """Learn with scikit-learn's `LogisticRegression`, which takes the `settings`."""
        from sklearn.linear_model import LogisticRegression

        if len(seen := np.unique(labels)) == 1:
            return cls.constant(features.shape[1], seen)
        return cls.of(LogisticRegression(**settings).fit(features, labels))

    @classmethod
    def constant(cls, features: int, seen: np.ndarray) -> Self:
        """For training that had only one class."""
        return cls(np.zeros((features, 1)), np.zeros(1), seen)

    @classmethod
    def of(cls, regression: Any) -> Self:
        """From a fitted `LogisticRegression`, which for two classes keeps only the second's scores."""
        missing = len(regression.classes_) - len(regression.coef_)
        weights = np.pad(regression.coef_.T, ((0, 0), (missing, 0)))
        return cls(weights, np.pad(regression.intercept_, (missing, 0)), regression.classes_)

    def on_raw_features(self, means: np.ndarray, deviations: np.ndarray) -> Self:
        """The same regression, taking features that are not yet standardised."""
        weights = self.weights / deviations[:, None]
        return type(self)(weights, self.biases - means @ weights, self.seen)

    def probabilities(self, features: np.ndarray, classes: int) -> np.ndarray:
        """Row by class."""
        return _over_all_classes(softmax(features @ self.weights + self.biases, axis=1), self.seen, classes)


@dataclass
class Forest:
    """Decision trees, with their nodes in one list. A leaf is its own child.

    Attributes:
        roots: Each tree's first node.
        children: Node by side: the next node if the feature is at most the threshold, and if it is above.
        features: By node, the column that it tests.
        thresholds: By node.
        shares: Node by class seen.
        seen: The classes that training had.
    """

    roots: np.ndarray
    children: np.ndarray
    features: np.ndarray
    thresholds: np.ndarray
    shares: np.ndarray
    seen: np.ndarray

    @classmethod
    def fit(cls, features: np.ndarray, labels: np.ndarray, **settings: Any) -> Self:
        """Learn with scikit-learn's `ExtraTreesClassifier`, which takes the `settings`."""
        from sklearn import config_context
        from sklearn.ensemble import ExtraTreesClassifier

        with config_context(skip_parameter_validation=True):  # checking each tiny tree takes as long as growing it
            return cls.of(ExtraTreesClassifier(**settings).fit(features, labels))

    @classmethod
    def constant(cls, seen: np.ndarray) -> Self:
        """One leaf, for training that had only one class."""
        return cls(np.zeros(1, int), np.zeros((1, 2), int), np.zeros(1, int), np.zeros(1), np.ones((1, 1)), seen)

    @classmethod
    def of(cls, forest: Any) -> Self:
        """From a fitted forest of scikit-learn's."""
        trees = [estimator.tree_ for estimator in forest.estimators_]
        sizes = np.array([tree.node_count for tree in trees])
        roots = sizes.cumsum() - sizes
        local = np.concatenate([np.column_stack([tree.children_left, tree.children_right]) for tree in trees])
        children = np.where(local == LEAF, np.arange(len(local))[:, None], local + np.repeat(roots, sizes)[:, None])
        return cls(
            roots,
            children.astype(np.int32),
            np.concatenate([tree.feature for tree in trees]).clip(0).astype(np.int32),
            np.concatenate([tree.threshold for tree in trees]),
            np.concatenate([tree.value[:, 0] for tree in trees]),
            forest.classes_,
        )

    def probabilities(self, features: np.ndarray, classes: int) -> np.ndarray:
        """Row by class: the mean over the trees."""
        values, rows = features.astype(np.float32), np.arange(len(features))[:, None]  # as the trees were grown
        nodes = np.tile(self.roots, (len(features), 1))
        for _ in range(len(self.children)):
            is_above = values[rows, self.features[nodes]] > self.thresholds[nodes]
            nodes, before = self.children[nodes, is_above.astype(int)], nodes
            if np.array_equal(nodes, before):
                break
        return _over_all_classes(self.shares[nodes].mean(axis=1), self.seen, classes)
