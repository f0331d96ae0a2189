"""dockcast's own day classifier."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.preprocessing import scale

from dockcast.core.scores import cross_entropy
from dockcast.core.splits import block_folds
from dockcast.days import features
from dockcast.days.base import DayClassifier, all_classes, fitted, joint
from dockcast.days.data import Days
from dockcast.graph.zones import default_zones, station_zones

# For each head, the groups of features that it sees and their scale. A smaller scale is held back more.
WEATHER_HEAD = {
    "shortfall": 0.25,
    "temperatures": 0.35,
    "spells": 0.15,
    "season": 0.2,
    "graph": 0.12,
    "zones": 0.04,
    "rhythm": 0.04,
}
DAY_TYPE_HEAD = {"rhythm": 0.35, "graph": 0.25, "zones": 0.1}
TREES_IGNORE = {"weather": ("zones", "rhythm"), "day type": ("zones",)}
WITHOUT = {"default-no-graph": ("graph", "zones"), "default-no-temperatures": ("temperatures", "season")}
RIDGE = 1.0
TREES_SHARE = 0.25
SHARPNESS = np.geomspace(0.5, 2.5, 25)


@dataclass
class DayFeatures:
    groups: dict[str, np.ndarray]
    fingerprints: list[str]  # a day is known by its hourly trips, never by its date


class Head:
    """Kernel ridge regression, turned into probabilities by a logistic regression, and averaged with extra trees.

    The regression may also learn `amounts`, such as how much it rained. Those say more than a class does, which
    matters with so few days. They are targets in training, and never inputs.
    """

    def __init__(self, scales: dict[str, float], trees_ignore: tuple[str, ...], classes: int) -> None:
        self.scales, self.trees_ignore, self.classes = scales, trees_ignore, classes

    def fit(
        self, groups: dict[str, np.ndarray], rows: np.ndarray, labels: np.ndarray, amounts: np.ndarray, seed: int
    ) -> "Head":
        self.moments = {
            name: (groups[name][rows].mean(axis=0), groups[name][rows].std(axis=0) + 1e-6) for name in self.scales
        }
        self.examples, branching = self._designs(groups, rows)
        targets = np.nan_to_num(scale(np.column_stack([amounts, labels == 0, labels == self.classes - 1])))
        inverse = np.linalg.inv(self._kernel(self.examples) + RIDGE * np.eye(len(rows)))
        self.weights = inverse @ targets
        each_left_out = targets - self.weights / np.diag(inverse)[:, None]
        self.link = fitted(LogisticRegression(), each_left_out, labels)
        self.trees = fitted(
            ExtraTreesClassifier(60, min_samples_leaf=2, max_features=0.3, random_state=seed), branching, labels
        )
        return self

    def probabilities(self, groups: dict[str, np.ndarray], rows: np.ndarray) -> np.ndarray:
        smooth, branching = self._designs(groups, rows)
        regressed = all_classes(self.link, self._kernel(smooth) @ self.weights, self.classes)
        return (1 - TREES_SHARE) * regressed + TREES_SHARE * all_classes(self.trees, branching, self.classes)

    def _kernel(self, design: np.ndarray) -> np.ndarray:
        return rbf_kernel(design, self.examples, gamma=0.1) + 0.03 * design @ self.examples.T + 1

    def _designs(self, groups: dict[str, np.ndarray], rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        scaled = {
            name: np.nan_to_num((groups[name][rows] - mean) / spread).clip(-4, 4) * self.scales[name]
            for name, (mean, spread) in self.moments.items()
        }
        return np.hstack(list(scaled.values())), np.hstack(
            [part for name, part in scaled.items() if name not in self.trees_ignore]
        )


class DefaultDays(DayClassifier):
    """Separate heads for weather and day type, over a day's rhythm, its graph and its temperatures.

    Each station's surprises are passed along the day's trips and pooled by zone, with fixed weights as in a
    simplified graph convolution: a few hundred days are too few to learn them. There is a member for each of five
    folds. Their held-out answers calibrate the probabilities, and judge the days that the others trained on.
    """

    def adopt(self, days: Days, attributes: pl.DataFrame | None = None) -> None:
        super().adopt(days)
        stations = days.graphs.stations
        self.zone = np.zeros(stations.height, int)
        if placed := stations["latitude"].count():
            zones = station_zones(stations, self.training.zones or default_zones(placed), seed=self.training.seed)
            self.zone = zones["zone"].rank("dense").to_numpy().astype(int) - 1

    def inputs(self, days: Days) -> DayFeatures:
        whole, zones = features.graph_features(days.graphs, self.zone)
        groups = {
            "rhythm": features.rhythm_features(days.graphs),
            "shortfall": features.shortfall_features(days.graphs),
        }
        groups |= {"temperatures": features.temperature_features(days), "graph": whole, "zones": zones}
        groups["spells"], groups["season"] = features.spell_features(groups["shortfall"], days)
        return DayFeatures(groups, [" ".join(map(str, hours.astype(int))) for hours in days.graphs.by_hour[:, :, 0]])

    def fit(self, inputs: DayFeatures, facts: pl.DataFrame, rows: np.ndarray) -> None:
        labels, fold = (
            facts["label"].gather(rows).to_numpy(),
            np.unique(block_folds(facts["date"].gather(rows)), return_inverse=True)[1],
        )
        self.fold_of = {inputs.fingerprints[row]: int(number) for row, number in zip(rows, fold, strict=True)}
        rain_and_cloud = facts[rows].select((3 * pl.col("precipitation")).log1p(), "cloud_cover").to_numpy()
        self.members: list[list[Head]] = []
        self.sharpness: list[float] = []
        for what, scales, target in (("weather", WEATHER_HEAD, labels % 3), ("day type", DAY_TYPE_HEAD, labels // 3)):
            seen = {name: size for name, size in scales.items() if name not in WITHOUT.get(self.name, ())}
            classes, heads = 3 if what == "weather" else 2, []
            amounts = rain_and_cloud if what == "weather" else rain_and_cloud[:, :0]
            held_out = np.zeros((len(rows), classes))
            for number in range(fold.max() + 1):
                head = Head(seen, TREES_IGNORE[what], classes).fit(
                    inputs.groups,
                    rows[fold != number],
                    target[fold != number],
                    amounts[fold != number],
                    self.training.seed * 5 + number,
                )
                held_out[fold == number] = head.probabilities(inputs.groups, rows[fold == number])
                heads.append(head)
            self.members.append(heads)
            self.sharpness.append(
                float(min(SHARPNESS, key=lambda power: cross_entropy(target, _sharpened(held_out, power))))
            )

    def probabilities(self, inputs: DayFeatures, rows: np.ndarray) -> np.ndarray:
        fold = np.array([self.fold_of.get(inputs.fingerprints[row], -1) for row in rows])
        answers = []
        for heads, power in zip(self.members, self.sharpness, strict=True):
            votes = np.stack([head.probabilities(inputs.groups, rows) for head in heads])
            answers.append(
                _sharpened(np.where(fold[:, None] < 0, votes.mean(axis=0), votes[fold, np.arange(len(rows))]), power)
            )
        return joint(*answers)

    @property
    def judges_its_own_days(self) -> bool:
        return True


def _sharpened(probabilities: np.ndarray, power: float) -> Any:
    raised = (probabilities + 1e-3) ** power
    return raised / raised.sum(axis=1, keepdims=True)
