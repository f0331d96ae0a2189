"""Polling a feed into a city, and judging whether what the city holds is current."""

from collections.abc import Callable
from dataclasses import dataclass

from dockcast.core.clock import MINUTE, SECOND
from dockcast.core.errors import DockcastError
from dockcast.fetch import Poller

# GBFS asks that status be no more than five minutes old.
FRESH = 5 * MINUTE
POLLS_MISSED = 3


@dataclass
class Polling:
    """`store` takes a poll's documents. `failure` is why the last poll failed, if it did."""

    poller: Poller
    store: Callable[[bytes, bytes | None], object]
    failure: str | None = None
    _unstored_stations: bytes | None = None

    def poll(self) -> None:
        """Store the feed's status. A failure leaves the city as it was."""
        try:
            if poll := self.poller.poll():
                # The poller sends a list of stations only once, so keep it until it is stored.
                self._unstored_stations = poll.stations or self._unstored_stations
                self.store(poll.status, self._unstored_stations)
                self._unstored_stations = self.failure = None
        except (DockcastError, OSError) as error:
            self.failure = f"The last poll failed. {error}"


def staleness(as_of: int, now: int, poll_seconds: float, *, is_polling: bool) -> str | None:
    """Why a status of the time `as_of` cannot be taken for the present, if it cannot."""
    if as_of - now > FRESH:
        return "The latest status is dated in the future. Check the clocks of the feed and of this machine."
    if now - as_of <= max(FRESH, POLLS_MISSED * poll_seconds * SECOND):
        return None
    return (
        "The feed has stopped changing."
        if is_polling
        else "No feed is being polled, and the city has no recent status."
    )
