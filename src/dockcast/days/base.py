"""What all day classifiers share."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from dockcast.core.errors import require_between, require_choice
from dockcast.days.data import Days

NODE_COLUMNS = {"station": pl.String, "latitude": pl.Float64, "longitude": pl.Float64}


@dataclass(frozen=True)
class Training:
    """Settings of the day classifiers. All but `zones` and `seed` concern the neural networks alone."""

    epochs: int = 500
    batch_size: int = 32
    zones: int | None = None
    separate_heads: bool = False
    device: str | None = None
    seed: int = 0

    def __post_init__(self) -> None:
        require_between(self.epochs, 1, np.inf, "--epochs")
        require_between(self.batch_size, 1, np.inf, "--batch-size")
        require_choice(self.device or "cpu", ("cpu", "cuda"), "device")


class DayClassifier:
    """Three steps, so that the costly `inputs` can be worked out once and shared by every fold and seed."""

    def __init__(self, name: str, training: Training) -> None:
        self.name, self.training = name, training
        self.nodes: dict[str, list[Any]] = {}
        self.hours = (0, 24)
        self.is_district = False
        self.trained_on: list[str] = []

    def adopt(self, days: Days, attributes: pl.DataFrame | None = None) -> None:
        """Fix what depends on the stations and not on any label: zones and node features."""
        self.nodes, self.hours = days.graphs.stations.select(list(NODE_COLUMNS)).to_dict(as_series=False), days.hours
        self.is_district = days.is_district

    def inputs(self, days: Days) -> Any:
        raise NotImplementedError

    def fit(self, inputs: Any, facts: pl.DataFrame, rows: np.ndarray) -> None:
        """Learn the `label` of these rows of `facts`."""
        raise NotImplementedError

    def probabilities(self, inputs: Any, rows: np.ndarray) -> np.ndarray:
        """Row by class."""
        raise NotImplementedError

    @property
    def judges_its_own_days(self) -> bool:
        """Whether a day that was trained on is still judged by a model that never saw it."""
        return False

    @property
    def stations(self) -> pl.DataFrame:
        return pl.DataFrame(self.nodes, NODE_COLUMNS)


def joint(weather: np.ndarray, day_type: np.ndarray) -> np.ndarray:
    """The six classes' probabilities, from those of the weather and of the day type."""
    return (day_type[:, :, None] * weather[:, None, :]).reshape(len(weather), -1)


def all_classes(classifier: Any, features: np.ndarray, classes: int) -> np.ndarray:
    """A scikit-learn classifier's probabilities, with zeros for the classes that its training lacked."""
    result = np.zeros((len(features), classes))
    result[:, classifier.classes_] = classifier.predict_proba(features)
    return result


def fitted(classifier: Any, features: np.ndarray, labels: np.ndarray) -> Any:
    from sklearn.dummy import DummyClassifier

    return (classifier if len(set(labels)) > 1 else DummyClassifier()).fit(features, labels)


def filled(features: np.ndarray, means: np.ndarray) -> np.ndarray:
    return np.where(np.isnan(features), means, features)
