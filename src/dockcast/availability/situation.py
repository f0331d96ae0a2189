"""Where a forecast starts: its time, the stock then, and the day of status that led up to it."""

import time
from dataclasses import dataclass
from typing import Any, Self

import polars as pl

from dockcast.availability.horizons import LONGEST
from dockcast.availability.track import FRESH, MOST_DOCKS, Track
from dockcast.city.snapshot import Snapshot
from dockcast.core.clock import DAY, MINUTE, SECOND, moment_at, parse_moment
from dockcast.core.errors import DockcastError
from dockcast.core.notices import Notice
from dockcast.forecast import Moment
from dockcast.plan.stock import Stock, stock_now


@dataclass(frozen=True)
class Situation:
    """Instants are UTC microseconds.

    Attributes:
        origin: The instant from which horizons count.
        stock: Each station's last status.
        is_given: Whether that came from the user's file, and not from the city.
        notices: What to know of the status.
    """

    origin: int
    stock: Stock
    is_given: bool
    notices: list[Notice]

    @classmethod
    def of(cls, city: Snapshot, start: Moment | None, status: Any) -> Self:
        """From `start`, or else from the status's own time."""
        origin, heard = None if start is None else parse_moment(start, city.timezone), city.status_period()
        if (stock := stock_now(city, status, origin)) is None:
            if heard is None:
                raise DockcastError(
                    f"{city.folder.path} has no status, so its stock is unknown. Add some, or give a file as `status=`."
                )
            raise DockcastError(
                f"The city's status starts at {moment_at(heard[0], city.timezone):%Y-%m-%d %H:%M:%S}, after {start}. "
                "Give a later `start=`, or a file as `status=`."
            )
        notices, origin = list(stock.notices), stock.time if origin is None else origin
        if origin is None:
            origin = heard[1] if heard else int(time.time()) * SECOND
            words = f"The status has no time, so it is taken as of {moment_at(origin, city.timezone):%Y-%m-%d %H:%M}"
            notices.append(Notice("undated-status", f"{words}. Give `start=` for another."))
        return cls(origin, stock, status is not None, notices)

    @property
    def age(self) -> int:
        """Of the status, at the origin."""
        return 0 if self.stock.time is None else max(self.origin - self.stock.time, 0)

    @property
    def lead(self) -> int:
        """How long before the origin the queue must start, because the status is stale."""
        return 0 if self.age <= FRESH else min(self.age, LONGEST * MINUTE)

    def stations(self) -> pl.DataFrame:
        """Those that can be forecast, with their `number` in the city and their free `docks`."""
        docks = (pl.col("working_docks") - pl.col("bikes")).clip(0)
        return self.stock.stations.with_row_index("number").filter(state="open").with_columns(docks=docks)

    def track(self, city: Snapshot) -> Track:
        """The day up to where the queue starts. Its last row is the stock."""
        end, stations = self.origin - self.lead, self.stations()
        track, numbers = Track.read(city, end - DAY, end), stations["number"].to_numpy()
        states = track.states
        states.bikes[-1, numbers], states.docks[-1, numbers] = stations["bikes"], stations["docks"].clip(0, MOST_DOCKS)
        states.broken[-1, numbers], states.is_open[-1, numbers] = stations["broken_bikes"], True
        track.silence[-1] = 0 if self.lead else self.age
        if self.is_given:
            states.quiet[-1] = track.silence[-1] // MINUTE
        return track
