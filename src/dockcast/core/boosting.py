"""The one door to LightGBM."""

import sys
from functools import lru_cache
from typing import TYPE_CHECKING, Any

import numpy as np

from dockcast.core.parallel import cores

if TYPE_CHECKING:
    import lightgbm

ROWS_WORTH_THREADS = 100_000  # on fewer, threads mostly wait for each other, and on a busy machine they wait long


def _threads(features: np.ndarray) -> int:
    # On macOS, PyTorch and LightGBM load rival OpenMP runtimes, which crash once LightGBM starts worker threads.
    rivals = sys.platform == "darwin" and "torch" in sys.modules
    return 1 if rivals or len(features) < ROWS_WORTH_THREADS else cores()


def boost(features: np.ndarray, target: np.ndarray, rounds: int, settings: dict[str, Any], **data: Any) -> str:
    """Train trees, the same on any number of cores, and return them as text.

    `data` may hold `init_score` and `weight`.
    """
    import lightgbm

    quiet = {"verbose": -1, "deterministic": True, "force_col_wise": True, "num_threads": _threads(features)}
    return lightgbm.train(quiet | settings, lightgbm.Dataset(features, target, **data), rounds).model_to_string()


def boosted(trees: str, features: np.ndarray) -> np.ndarray:
    """The trees' raw score, to be added to the `init_score` that they started from."""
    return np.asarray(parse_trees(trees).predict(features, raw_score=True, num_threads=_threads(features)))


@lru_cache(maxsize=16)
def parse_trees(trees: str) -> "lightgbm.Booster":
    """The trees that `boost` returned, ready to predict. It fails on text that this LightGBM cannot read."""
    import lightgbm

    return lightgbm.Booster(model_str=trees)
