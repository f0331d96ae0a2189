"""Polling a live feed for as long as a program runs."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

from dockcast.core.errors import DockcastError
from dockcast.core.progress import log
from dockcast.fetch.live import Bounds, Document, Feed
from dockcast.fetch.web import Limits, NotFoundError, TransientError, Web

LIMITS = Limits(megabytes=64, seconds=20)
STATIONS_EVERY = 3_600
STATIONS_AT_MOST_EVERY = 300  # when the status has a station that the list lacks, or the list has failed
LONGEST_TTL = 300  # GBFS wants status no older than five minutes, whatever a feed's ttl says
LONGEST_RETRY_AFTER = 3_600


@dataclass(frozen=True)
class Poll:
    """One poll's documents, as `City.add_poll` takes them. `stations` is None unless the list was fetched anew."""

    status: bytes
    stations: bytes | None


class Poller:
    """Polls a GBFS feed or BikePoint over one connection. It never sleeps, retries or writes to disk.

    Args:
        url: A `gbfs.json`, a `station_status.json` or BikePoint, with any key in its query.
        bounds: South, west, north and east, to keep one system of a feed that several share.
        limits: The size and time allowed to each request.
        clock: Seconds that never go back.

    Example:
        ```
        with Poller("https://example.org/gbfs.json") as poller:
            while True:
                if poll := poller.poll():
                    city.add_poll(poll.status, poll.stations)
                time.sleep(max(60, poller.seconds_to_wait))
        ```
    """

    def __init__(
        self,
        url: str,
        *,
        bounds: Bounds | None = None,
        limits: Limits = LIMITS,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self._url, self._bounds, self._limits, self._clock = url, bounds, limits, clock
        self._web = Web(retry=False)
        self._feed: Feed | None = None
        self._listed: set[str] = set()
        self._accounted_for: set[str] = set()
        self._not_before = self._stations_due = self._stations_not_before = clock()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._web.client.close()

    @property
    def seconds_to_wait(self) -> float:
        """Until the last status's `ttl` runs out, or the wait that the server asked for is over."""
        return max(self._not_before - self._clock(), 0)

    def poll(self) -> Poll | None:
        """The feed's status now, or None, with no request, while there are `seconds_to_wait`.

        Raises:
            DockcastError: The feed failed or sent rubbish. The poller can be used again.
        """
        if self.seconds_to_wait:
            return None
        started = self._clock()
        try:
            self._feed = self._feed or Feed.discover(self._web, self._url, self._limits)
            status = self._feed.fetch_status(self._web, self._limits)
            stations = self._stations_if_due(self._feed, status)
        except TransientError as error:
            self._not_before = self._clock() + min(error.retry_after or 0, LONGEST_RETRY_AFTER)
            raise
        except NotFoundError:
            self._feed = None  # its feeds may have moved
            raise
        self._not_before = started + min(status.ttl, LONGEST_TTL)
        status = status.only(self._listed) if self._bounds and self._feed.stations else status
        return Poll(status.served, stations.served if stations else None)

    def _stations_if_due(self, feed: Feed, status: Document) -> Document | None:
        now = self._clock()
        if now < self._stations_not_before or (now < self._stations_due and status.ids <= self._accounted_for):
            return None
        try:
            stations = feed.fetch_stations(self._web, self._limits)
        except DockcastError as error:
            if not self._listed:
                raise
            log.warning("%s The earlier list of stations stands.", error)
            stations = None
        self._stations_not_before = now + STATIONS_AT_MOST_EVERY
        if stations:
            stations = stations.within(self._bounds)
            self._listed, self._accounted_for, self._stations_due = stations.ids, status.ids, now + STATIONS_EVERY
        return stations
