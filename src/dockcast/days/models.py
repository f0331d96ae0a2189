"""Day classifiers by name, and in files."""

from pathlib import Path

from dockcast.core.errors import require_choice
from dockcast.core.model_file import open_model_file, restore, write_model_file
from dockcast.days import format_1
from dockcast.days.base import DayClassifier
from dockcast.days.baselines import Logistic, Majority, Trees
from dockcast.days.default import WITHOUT, DefaultDays
from dockcast.days.inputs import ARCHITECTURES
from dockcast.days.settings import Training
from dockcast.graph.extra import require_networks

NETWORKS = list(ARCHITECTURES)
PAPER_MODELS = [name for name in NETWORKS if name.startswith("paper-")]
BASELINES: dict[str, type[DayClassifier]] = {"majority": Majority, "logistic": Logistic, "trees": Trees}
NAMES = ["default", *WITHOUT, *NETWORKS, *BASELINES]


def make_model(name: str, training: Training) -> DayClassifier:
    """An unfitted classifier with one of `NAMES`."""
    if require_choice(name, NAMES, "day model") not in NETWORKS:
        return BASELINES.get(name, DefaultDays)(name, training)
    require_networks(f"The model {name}", "torch" if ARCHITECTURES[name].layer == "gcn" else "torch_geometric")
    from dockcast.days.paper import GraphClassifier

    return GraphClassifier(name, training)


def save_model(model: DayClassifier, path: str | Path) -> None:
    """Save a classifier's settings and what it learnt. The file is replaced whole or not at all.

    Args:
        model: From `City.fit_days`.
        path: The file to write.

    Example:
        `save_model(City("mycity").fit_days(), "days.model")`
    """
    write_model_file(path, "days", model.to_state())


def load_model(path: str | Path) -> DayClassifier:
    """Open a saved classifier. No code in the file is run.

    Args:
        path: A file that any version of `save_model` wrote.

    Returns:
        The classifier, for `City.predict_days`.

    Raises:
        DockcastError: The file is missing or damaged, or holds a network and the `networks` extra is not installed.

    Example:
        `City("mycity").predict_days(load_model("days.model"))`
    """
    with open_model_file(path, "days") as file:
        state = format_1.migrate(file.state, file.payload) if file.format == 1 else file.state
        model = make_model(state["model"], restore(Training, state["settings"]))
        model.restore(state)
        return model
