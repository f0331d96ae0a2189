"""The default model's classifiers: one head for each question, made of a member for each fold."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import scipy.linalg

from dockcast.core.scores import cross_entropy
from dockcast.days.learners import Forest, Softmax
from dockcast.days.settings import HeadSettings

Groups = dict[str, np.ndarray]  # day by feature, for each group of features
NO_FOLD = -1
DEVIATION_FLOOR = 1e-6
POWERS = np.geomspace(0.5, 2.5, 25)  # tried in calibration: the inverse of a softmax temperature


@dataclass
class Member:
    """Kernel ridge regression, turned into probabilities by a logistic regression, and averaged with extra trees.

    Attributes:
        means: Of each group's features, in training.
        deviations: Likewise.
        examples: The training days' scaled features.
        weights: Training day by target: the regression's dual coefficients.
        link: From the regression's answers to probabilities.
        trees: The extra trees, unless they have no weight.
    """

    means: Groups
    deviations: Groups
    examples: np.ndarray
    weights: np.ndarray
    link: Softmax
    trees: Forest | None

    @classmethod
    def fit(cls, groups: Groups, labels: np.ndarray, targets: np.ndarray, settings: HeadSettings, seed: int) -> Self:
        """Regress `targets`, and learn `labels` from what that says of each day when the day is left out."""
        means = {name: groups[name].mean(axis=0) for name in settings.scales}
        deviations = {name: groups[name].std(axis=0) + DEVIATION_FLOOR for name in settings.scales}
        examples, for_trees = _designs(groups, means, deviations, settings)
        spread = targets.std(axis=0)
        targets = np.nan_to_num((targets - targets.mean(axis=0)) / np.where(spread > 0, spread, 1))

        # With K = LLᵀ, the weights and the diagonal of K⁻¹ both follow from L⁻¹, at a third of the cost of K⁻¹.
        factor = np.linalg.cholesky(_kernel(examples, examples, settings) + settings.ridge * np.eye(len(labels)))
        inverse_factor, _ = scipy.linalg.lapack.dtrtri(factor, lower=True)
        weights = inverse_factor.T @ (inverse_factor @ targets)
        each_left_out = targets - weights / (inverse_factor**2).sum(axis=0)[:, None]
        trees = None
        if settings.trees_weight:
            trees = Forest.fit(
                for_trees,
                labels,
                n_estimators=settings.trees,
                min_samples_leaf=settings.leaf_days,
                max_features=settings.split_share,
                random_state=seed,
            )
        return cls(means, deviations, examples, weights, Softmax.fit(each_left_out, labels), trees)

    def probabilities(self, groups: Groups, classes: int, settings: HeadSettings) -> np.ndarray:
        """Day by class."""
        design, for_trees = _designs(groups, self.means, self.deviations, settings)
        regressed = self.link.probabilities(_kernel(design, self.examples, settings) @ self.weights, classes)
        if self.trees is None:
            return regressed
        return regressed + settings.trees_weight * (self.trees.probabilities(for_trees, classes) - regressed)


@dataclass
class Head:
    """Members that each left out one fold of the days.

    Attributes:
        settings: Those of every member.
        classes: How many answers the question has.
        members: By the fold that each never saw.
        power: Probabilities are raised to this, which calibrated the members' answers on those folds.
    """

    settings: HeadSettings
    classes: int
    members: list[Member]
    power: float

    @classmethod
    def fit(
        cls,
        groups: Groups,
        labels: np.ndarray,
        classes: int,
        amounts: np.ndarray,
        fold: np.ndarray,
        settings: HeadSettings,
        seed: int,
    ) -> Self:
        """Fit a member for each fold, and calibrate them.

        Args:
            groups: The training days' features.
            labels: Their classes.
            classes: How many there can be.
            amounts: Day by further target, such as how much it rained. Those say more than a class does, which
                matters with so few days. They are never inputs.
            fold: Each day's, from 0.
            settings: The members' settings.
            seed: The seed of the trees.
        """
        targets, folds = np.column_stack([amounts, labels == 0, labels == classes - 1]), int(fold.max()) + 1
        members = []
        for number in range(folds):
            seen = fold != number
            members.append(Member.fit(take(groups, seen), labels[seen], targets[seen], settings, seed * folds + number))
        head = cls(settings, classes, members, power=1.0)
        held_out = head._votes(groups, fold)
        head.power = float(min(POWERS, key=lambda power: cross_entropy(labels, head._calibrated(held_out, power))))
        return head

    def probabilities(self, groups: Groups, fold: np.ndarray) -> np.ndarray:
        """Day by class. A day of some fold is judged by the member that never saw it, and one of `NO_FOLD` by all."""
        return self._calibrated(self._votes(groups, fold), self.power)

    def _votes(self, groups: Groups, fold: np.ndarray) -> np.ndarray:
        votes = np.zeros((len(fold), self.classes))
        for number, member in enumerate(self.members):
            if (judged := np.isin(fold, (number, NO_FOLD))).any():
                votes[judged] += member.probabilities(take(groups, judged), self.classes, self.settings)
        return votes / votes.sum(axis=1, keepdims=True)

    def _calibrated(self, probabilities: np.ndarray, power: float) -> np.ndarray:
        raised = (probabilities + self.settings.probability_floor) ** power
        return raised / raised.sum(axis=1, keepdims=True)


def take(groups: Groups, days: np.ndarray) -> Groups:
    """The features of some days."""
    return {name: features[days] for name, features in groups.items()}


def _kernel(design: np.ndarray, examples: np.ndarray, settings: HeadSettings) -> np.ndarray:
    """A Gaussian, a linear and a constant term."""
    products = design @ examples.T
    squared_distances = (design**2).sum(axis=1)[:, None] + (examples**2).sum(axis=1) - 2 * products
    return np.exp(-settings.gamma * squared_distances) + settings.linear_weight * products + 1


def _designs(groups: Groups, means: Groups, deviations: Groups, settings: HeadSettings) -> tuple[np.ndarray, ...]:
    """The scaled features for the regression, and those for the trees."""
    scaled = {
        name: np.nan_to_num((groups[name] - means[name]) / deviations[name]).clip(-settings.clip, settings.clip) * scale
        for name, scale in settings.scales.items()
    }
    for_trees = [features for name, features in scaled.items() if name not in settings.trees_ignore]
    return np.hstack(list(scaled.values()), dtype=float), np.hstack(for_trees)
