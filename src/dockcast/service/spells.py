"""Minutes and spells in each state."""

import numpy as np
import polars as pl

from dockcast.city.timeline import EMPTY, FULL, OUT_OF_SERVICE
from dockcast.city.timeline.spans import joined, time_in
from dockcast.core.clock import MINUTE

# A station that is out of service is neither empty nor full, so the three never overlap.
STATES = {
    "empty": pl.col("state") & (EMPTY | OUT_OF_SERVICE) == EMPTY,
    "full": pl.col("state") & (FULL | OUT_OF_SERVICE) == FULL,
    "out_of_service": pl.col("state") & OUT_OF_SERVICE > 0,
}
MINUTES_LONG = (pl.col("end") - pl.col("start")) / MINUTE


def spells_of(known: pl.DataFrame, condition: pl.Expr) -> pl.DataFrame:
    """`station`, `start` and `end` of each unbroken stretch of a timeline's spells that meets a condition."""
    return joined(known.filter(condition), ["station"])


def minutes_in_states(known: pl.DataFrame, edges: np.ndarray, groups: np.ndarray) -> dict[str, np.ndarray]:
    """Each column of minutes, by bin and group. `groups` gives each station's, and -1 leaves it out."""
    count = int(groups.max()) + 1
    known = known.with_columns(station=groups[known["station"].to_numpy()]).filter(pl.col("station") >= 0)
    minutes = {"minutes_observed": time_in(known, edges, count, MINUTE)}
    minutes |= {f"minutes_{name}": time_in(known.filter(is_so), edges, count, MINUTE) for name, is_so in STATES.items()}
    possible = np.outer(np.diff(edges) / MINUTE, np.bincount(groups[groups >= 0], minlength=count))
    return minutes | {"minutes_unobserved": (possible - minutes["minutes_observed"]).round(6).clip(0)}
