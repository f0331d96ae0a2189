"""The one exception that users are meant to see."""

from collections.abc import Collection, Iterable
from difflib import get_close_matches
from itertools import islice


class DockcastError(ValueError):
    """A mistake that the user can mend. The message names the cause and the remedy."""


def require_choice(value: str, choices: Collection[str], what: str) -> str:
    """Return `value` if it is one of `choices`, and otherwise say what would have been."""
    if value in choices:
        return value
    if len(choices) <= 30:
        raise DockcastError(f"Unknown {what} {value!r}. Choose from: {', '.join(choices)}.")
    close = get_close_matches(value, list(choices), n=3, cutoff=0.4)
    raise DockcastError(f"Unknown {what} {value!r}." + (f" Did you mean {' or '.join(close)}?" if close else ""))


def require_between(value: float, low: float, high: float, option: str) -> None:
    if not low <= value <= high:
        bounds = f"at least {low:g}" if high == float("inf") else f"between {low:g} and {high:g}"
        raise DockcastError(f"{option} is {value:g}; it must be {bounds}.")


def some(items: Iterable[object], total: int | None = None, limit: int = 5) -> str:
    """List the first few items of many, for a message.

    >>> some(range(8), limit=3)
    '0, 1, 2 and 5 more'
    """
    if total is None:
        items = list(items)
        total = len(items)
    shown = ", ".join(str(item) for item in islice(items, limit))
    return f"{shown} and {total - limit:,} more" if total > limit else shown
