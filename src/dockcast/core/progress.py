"""Progress and warnings, through the `dockcast` logger."""

import logging
import time
from collections.abc import Iterable, Iterator
from typing import TypeVar

T = TypeVar("T")
log = logging.getLogger("dockcast")
SECONDS_BETWEEN_LINES = 5


def track(items: Iterable[T], total: int, task: str) -> Iterator[T]:
    """Yield `items`, logging the time left every few seconds. Quick work stays silent."""
    started = last_line = time.monotonic()
    for done, item in enumerate(items, start=1):
        yield item
        now = time.monotonic()
        if now - last_line > SECONDS_BETWEEN_LINES and done < total:
            left = (now - started) * (total - done) / done
            log.info("%s: %d of %d, about %s left", task, done, total, _duration(left))
            last_line = now


def _duration(seconds: float) -> str:
    return f"{seconds:.0f} s" if seconds < 120 else f"{seconds / 60:.0f} min"
