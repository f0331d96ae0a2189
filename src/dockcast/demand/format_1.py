"""Demand models saved in format 1, as states of today's format.

Those files left their constants in the code. The values here are the ones that they were fitted with, and must never
follow a change of today's defaults.
"""

from typing import Any

import numpy as np
import polars as pl

from dockcast.core.model_file_1 import CLASS, plain_objects

NAMES = {
    "DefaultDemand": "default",
    "SVM": "svm",
    "NeuralNetwork": "neural-network",
    "PoissonRegression": "poisson",
    "RandomForest": "random-forest",
    "ExtraTrees": "extra-trees",
    "GradientBoosting": "gradient-boosting",
    "LinearCombination": "linear-combination",
    "DiscriminatingLinearCombination": "discriminating-linear-combination",
    "HourSliced": "hour-sliced",
    "HourOfWeek": "hour-of-week",
}
CONDITIONS = ["clear", "cloudy", "fog", "rain", "snow", "storm"]
CODING = {
    "season_starts": ["0321", "0621", "0923", "1221"],
    "conditions": CONDITIONS,
    "first_other_condition": 10,
    "slice_hours": 6,
}
DEFAULT_SETTINGS: dict[str, Any] = {
    "network_weight": 0.5,
    "parts_weight": 0.65,
    "rounds": 600,
    "held_out_rounds": 250,
    "season_with_temperature": 0.0,
    "season_without_temperature": 0.0,
    "flatness_without_temperature": 1.0,
    "spell_without_temperature": 0.04,
    "season_share_after_a_year": 1.0,
    "adapt_level": False,
    "priors": {
        "christmas_week": -0.55,
        "christmas_week_starts": 24,
        "autumn_long_weekend": -0.4,
        "autumn": [310, 355],
        "holiday_in_break": -0.35,
    },
    "features": {
        "night_ends": 5,
        "year_end_starts": 24,
        "partly_off": 0.5,
        "season_phase": 0.17,
        "daytime": [7, 20],
        "morning": [6, 9],
        "conditions": CONDITIONS,
        "first_wet_condition": "rain",
        "gap_hours": 7,
        "rain_lags": [-1, 1, 2],
        "rain_spans": [6, 24],
        "rain_hours_ahead": 5,
        "anomaly_days": 14,
        "smoothing_hours": 5,
        "humidity_rise_hours": 3,
    },
    "additive": {
        "level": {
            "mean": 2.0,
            "drift": 0.012,
            "growth": 0.25,
            "growth_days": 500,
            "trend": 0.0,
            "trend_days": 730,
            "season": 0.0,
            "season_peak": 200,
            "season_flatness": 1.0,
            "yearly": 0.10,
            "yearly_sharpness": 4.0,
            "spell": 0.04,
            "spell_days": 8,
            "day_noise": 0.09,
        },
        "hour_noise": 0.3,
        "ridge": 1.0,
        "knots": 4,
        "hour_scale": 3.0,
        "season_scale": 0.3,
        "weather_scale": 0.15,
    },
    "trees": {
        "objective": "huber",
        "alpha": 0.3,
        "poisson_max_delta_step": 0.1,
        "learning_rate": 0.07,
        "num_leaves": 24,
        "min_data_in_leaf": 15,
        "feature_fraction": 0.4,
        "bagging_fraction": 0.8,
        "bagging_freq": 1,
        "max_bin": 63,
        "lambda_l2": 5,
    },
    "networks": {
        "weight_decays": [0.04, 0.1, 0.04, 0.1],
        "layers": [96, 48],
        "epochs": 30,
        "batch_size": 128,
        "learning_rate": 3e-3,
        "clock_scale": 2.0,
        "day_off_scale": 1.2,
        "amount_scale": 0.25,
        "deviation_floor": 0.05,
        "clip": 5.0,
    },
}


def migrate(payload: bytes) -> dict[str, Any]:
    """The state that `save_model` would write today for the model in a payload of format 1."""
    old = plain_objects(payload)
    name = NAMES[old.pop(CLASS)]
    settings = {key: value for key, value in old.items() if not key.endswith("_")}
    fitted = {"reading_": {}, "weekend_": [6, 7], "notices_": [], "coding_": CODING} | old
    if name == "default":
        settings, fitted = settings | DEFAULT_SETTINGS, fitted | _default_model(old)
    return {"model": name, "settings": settings, "fitted": fitted}


def _default_model(old: dict[str, Any]) -> dict[str, Any]:
    networks = old["networks_"]
    members = [
        [{"weights": weights, "biases": biases} for weights, biases in zip(arrays[::2], arrays[1::2], strict=True)]
        for arrays in networks["members"]
    ]
    return {
        "context_": pl.DataFrame(old["context_"], nan_to_null=True),
        "keeps_christmas_": True,
        "total_": _level_and_trees(old["total_"]),
        "parts_": [_level_and_trees(part) for part in old["parts_"]],
        "networks_": {
            "settings": DEFAULT_SETTINGS["networks"],
            "means": networks["means"],
            "deviations": networks["spreads"],
            "members": members,
        },
        "intervals_": {
            "probabilities": np.linspace(0.005, 0.995, 199),
            "band_centres": old["band_centres_"],
            "errors": old["errors_"],
            "held_out_distance": 4,
            "trend_rise": 0.0,
            "trend_fall": 0.0,
            "drift_only": True,
        },
    }


def _level_and_trees(old: dict[str, Any]) -> dict[str, Any]:
    additive = old["additive"]
    days = additive["days"] + additive["first_day"]
    return old | {"additive": additive | {"settings": DEFAULT_SETTINGS["additive"], "days": days}}
