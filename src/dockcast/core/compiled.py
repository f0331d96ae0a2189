"""The one door to Numba."""

from collections.abc import Callable
from functools import partial
from typing import Any

from numba import njit


def compiled(function: Callable[..., Any] | None = None, /, **options: Any) -> Any:
    """Compile a function that releases the interpreter lock, and keep its machine code between runs if possible.

    Use it as `@compiled`, or with Numba's options as `@compiled(fastmath=True)`. Numba notices a change only in the
    function's own file, so after editing a kernel that another file's kernels call, delete `__pycache__`.
    """
    if function is None:
        return partial(compiled, **options)
    try:
        return njit(cache=True, nogil=True, **options)(function)
    except RuntimeError:  # neither the package's folder nor the user's cache can be written, as in many containers
        return njit(nogil=True, **options)(function)
