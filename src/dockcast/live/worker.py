"""A job that is repeated in the background."""

import threading
import time
from collections.abc import Callable

from dockcast.core.progress import log

SECONDS_TO_STOP = 1


class Worker:
    """Runs `job` once started, again each time that it is woken, and otherwise every `seconds`.

    A job that fails is logged, and tried again at its next turn: the page must outlive any one fault.
    """

    def __init__(self, name: str, job: Callable[[], None], seconds: float) -> None:
        self._job, self._seconds = job, seconds
        self._woken, self._is_stopping = threading.Event(), False
        self._thread = threading.Thread(target=self._repeat, name=f"dockcast {name}", daemon=True)
        self.has_failed = False

    def start(self) -> None:
        self._thread.start()

    def wake(self) -> None:
        self._woken.set()

    def stop(self) -> None:
        """Do not wait long: whatever a job writes is written whole or not at all."""
        self._is_stopping = True
        self._woken.set()
        self._thread.join(SECONDS_TO_STOP)

    def _repeat(self) -> None:
        while not self._is_stopping:
            self._woken.clear()
            due = time.monotonic() + self._seconds
            try:
                self._job()
                self.has_failed = False
            except Exception:
                if not self.has_failed:
                    log.exception("%s failed, and will be tried again.", self._thread.name)
                self.has_failed = True
            self._woken.wait(0 if self._is_stopping else max(due - time.monotonic(), 0))
