"""Day classifiers by name, and in files."""

from dataclasses import asdict, replace
from pathlib import Path

from dockcast.core.errors import require_choice
from dockcast.core.model_file import damaged, pack, read_model, unpack, write_model
from dockcast.days.base import DayClassifier, Training
from dockcast.days.baselines import Flat, Majority
from dockcast.days.default import WITHOUT, DefaultDays, Head

PAPER_MODELS = [f"paper-{number}" for number in range(11)]
NETWORKS = [*PAPER_MODELS, "sage", "gat"]
BASELINES = ["majority", "logistic", "trees"]
NAMES = ["default", *WITHOUT, *NETWORKS, *BASELINES]
DESCRIPTION = ("nodes", "hours", "is_district", "trained_on")


def make_model(name: str, training: Training) -> DayClassifier:
    if require_choice(name, NAMES, "day model") in NETWORKS:
        from dockcast.days.paper import GraphClassifier  # PyTorch is slow to import

        return GraphClassifier(name, training)
    return (Majority if name == "majority" else Flat if name in BASELINES else DefaultDays)(name, training)


def save_model(model: DayClassifier, path: str | Path) -> None:
    manifest = {"name": model.name, "training": asdict(replace(model.training, device=None))}
    payload = model.to_bytes() if hasattr(model, "to_bytes") else pack(model)
    write_model(path, "days", manifest | {name: getattr(model, name) for name in DESCRIPTION}, payload)


def load_model(path: str | Path) -> DayClassifier:
    manifest, payload = read_model(path, "days")
    if manifest.get("name") not in NETWORKS:
        kinds: list[type[DayClassifier]] = [Majority, Flat, DefaultDays]
        return unpack(payload, kinds, [Head, Training], path)
    from dockcast.days.paper import GraphClassifier

    try:
        model = GraphClassifier(manifest["name"], Training(**manifest["training"]))
        vars(model).update({name: manifest[name] for name in DESCRIPTION})
        model.restore(payload)
    except Exception as error:
        raise damaged(path) from error
    return model
