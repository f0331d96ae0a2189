"""The one door to LightGBM."""

import os
import sys
from typing import Any

import numpy as np


def _threads() -> int:
    # On macOS, PyTorch and LightGBM load rival OpenMP runtimes, which crash once LightGBM starts worker threads.
    return 1 if sys.platform == "darwin" and "torch" in sys.modules else min(os.cpu_count() or 1, 8)


def boost(features: np.ndarray, target: np.ndarray, rounds: int, settings: dict[str, Any], **data: Any) -> str:
    """Train trees, the same on any number of cores, and return them as text.

    `data` may hold `init_score` and `weight`.
    """
    import lightgbm

    quiet = {"verbose": -1, "deterministic": True, "force_col_wise": True, "num_threads": _threads()}
    return lightgbm.train(quiet | settings, lightgbm.Dataset(features, target, **data), rounds).model_to_string()


def boosted(trees: str, features: np.ndarray) -> np.ndarray:
    """The trees' raw score, to be added to the `init_score` that they started from."""
    import lightgbm

    return np.asarray(lightgbm.Booster(model_str=trees).predict(features, raw_score=True, num_threads=_threads()))
