"""How far a forecast looks ahead."""

from collections.abc import Sequence

import numpy as np

from dockcast.core.errors import DockcastError

USUAL_MINUTES = (30, 60, 120, 180)
SHORTEST, LONGEST = 5, 720
# The times at which a first likely failure is looked for.
WATCHED = np.array([*range(5, 60, 5), *range(60, 180, 10), *range(180, LONGEST + 1, 30)])


def watched_minutes(asked: np.ndarray) -> np.ndarray:
    """The horizons asked for, and the `WATCHED` ones before the last of them."""
    return np.union1d(asked, WATCHED[: np.searchsorted(WATCHED, asked[-1])])


def checked_minutes(minutes: float | Sequence[float]) -> np.ndarray:
    """Distinct horizons in rising order.

    >>> checked_minutes([60, 30.0, 60]).tolist()
    [30, 60]
    """
    remedy = f"Give whole numbers from {SHORTEST} to {LONGEST}."
    try:
        values = np.array(minutes, float).ravel()
    except (TypeError, ValueError) as error:
        raise DockcastError(f"Cannot read `minutes=` {minutes!r}. {remedy}") from error
    wrong = values[~((values >= SHORTEST) & (values <= LONGEST) & (values == values.round()))]
    if len(wrong) or not len(values):
        raise DockcastError(f"`minutes=` has {f'{wrong[0]:g}' if len(wrong) else 'no number'}. {remedy}")
    return np.unique(values.astype(np.int64))
