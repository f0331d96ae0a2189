"""Keeping a function's last result, for dispatchers that are asked many times an hour with the same rates."""

from collections.abc import Callable
from copy import deepcopy
from functools import wraps
from typing import Any, TypeVar

import numpy as np

T = TypeVar("T")


def remembering(function: Callable[..., T]) -> Callable[..., T]:
    """Return the last result again while the arguments, which may be arrays, are equal. Callers must not change it."""
    last: tuple[tuple[Any, ...], T] | None = None

    @wraps(function)
    def remembered(*arguments: Any) -> T:
        nonlocal last
        known = last  # another thread may replace it
        if known is None or not all(map(np.array_equal, arguments, known[0])):
            last = known = deepcopy(arguments), function(*arguments)
        return known[1]

    return remembered
