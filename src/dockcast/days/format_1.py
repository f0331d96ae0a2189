"""Day classifiers saved in format 1, as states of today's format.

Those files left their constants in the code. The values here are the ones that they were fitted with, and must never
follow a change of today's defaults.
"""

from dataclasses import asdict
from typing import Any

import numpy as np
import polars as pl

from dockcast.core.model_file_1 import plain_objects
from dockcast.days.base import NODE_COLUMNS
from dockcast.days.learners import Forest, Softmax
from dockcast.graph.extra import require_networks

FOLDS, BLOCK_DAYS = 5, 14
FEATURES = {
    "memory_days": 28,
    "fading_days": 12.0,
    "rush_hours": [6, 9],
    "midday_hours": [10, 16],
    "rush_bandwidth": 0.5,
    "least_similarity": 1e-3,
    "count_prior": 2.0,
    "hour_prior": 5.0,
    "window_hours": [1, 3, 6],
    "window_prior": 8.0,
    "log_minutes_prior": 2.5,
    "share_prior": 10.0,
    "spread_floor": 0.05,
    "roughness_floor": 0.02,
    "dispersion_floor": 0.1,
    "station_floor": 0.1,
    "metres_floor": 200.0,
    "log_metres_prior": 7.0,
    "edges_sampled": 30_000,
    "recent_days": 21,
    "spell_half_lives": [1.0, 10.0],
    "season_half_life": 40.0,
}
HEAD: dict[str, Any] = {
    "scales": {},
    "trees_ignore": [],
    "clip": 4.0,
    "gamma": 0.1,
    "linear_weight": 0.03,
    "ridge": 1.0,
    "trees": 60,
    "leaf_days": 2,
    "split_share": 0.3,
    "trees_weight": 0.25,
    "probability_floor": 1e-3,
}
WEIGHTS = "network."  # begins the names of a network's own tensors


def migrate(manifest: dict[str, Any], payload: bytes) -> dict[str, Any]:
    """The state that `save_model` would write today for the model in a file of format 1."""
    name = manifest["name"]
    settings = manifest["training"] | {"feature_settings": FEATURES, "weather_head": HEAD, "day_type_head": HEAD}
    fitted = {key: manifest[key] for key in ("hours", "is_district", "trained_on")}
    fitted |= {"stations": pl.DataFrame(manifest["nodes"], NODE_COLUMNS), "needs_trips": True}
    fitted["weather_shares"] = [1 / 3] * 3  # they were not kept
    state = {"model": name, "settings": settings, "fitted": fitted}
    if name.startswith("default"):
        fitted |= _default(plain_objects(payload))
        settings |= {f"{head}_head": fitted[head]["settings"] for head in ("weather", "day_type")}
    elif name == "majority":
        fitted["shares"] = plain_objects(payload)["shares"]
    elif name in ("logistic", "trees"):
        old = plain_objects(payload)
        weather, day_type = (_trees(head) if name == "trees" else _logistic(head) for head in old["heads"])
        fitted |= {"means": old["means"], "weather": weather, "day_type": day_type}
    else:
        require_networks(f"The model {name}", "safetensors")
        import safetensors.numpy

        tensors = safetensors.numpy.load(payload)
        state["weights"] = {key.removeprefix(WEIGHTS): tensors[key] for key in tensors if key.startswith(WEIGHTS)}
        fitted |= tensors
    return state


def _default(old: dict[str, Any]) -> dict[str, Any]:
    weather, day_type = map(_head, old["members"], old["sharpness"])
    # Such a file knows its days by their hourly counts, but their folds follow from the dates.
    day = np.array(old["trained_on"], "datetime64[D]").astype(int)
    day -= day.min()
    fold = np.unique(day // max(min(BLOCK_DAYS, (day.max() + 1) // FOLDS), 1) % FOLDS, return_inverse=True)[1]
    return {
        "zone": old["zone"],
        "fold_of": dict(zip(old["trained_on"], fold.tolist(), strict=True)),
        "day_type": day_type,
        "weather": weather,
        "weather_from_trips": None if "temperatures" in weather["settings"]["scales"] else weather,
    }


def _head(members: list[dict[str, Any]], power: float) -> dict[str, Any]:
    return {
        "settings": HEAD | {key: members[0][key] for key in ("scales", "trees_ignore")},
        "classes": members[0]["classes"],
        "power": power,
        "members": [
            {
                "means": {name: means for name, (means, _) in member["moments"].items()},
                "deviations": {name: deviations for name, (_, deviations) in member["moments"].items()},
                "examples": member["examples"],
                "weights": member["weights"],
                "link": _logistic(member["link"]),
                "trees": _trees(member["trees"]),
            }
            for member in members
        ],
    }


def _logistic(estimator: Any) -> dict[str, Any]:
    """From a regression, a pipeline of a scaler and one, or the dummy that stood in when there was one class."""
    if len(estimator.classes_) == 1:
        return asdict(Softmax.constant(estimator.n_features_in_, estimator.classes_))
    if hasattr(estimator, "steps"):
        scaler, regression = estimator
        return asdict(Softmax.of(regression).on_raw_features(scaler.mean_, scaler.scale_))
    return asdict(Softmax.of(estimator))


def _trees(estimator: Any) -> dict[str, Any]:
    return asdict(Forest.constant(estimator.classes_) if len(estimator.classes_) == 1 else Forest.of(estimator))
