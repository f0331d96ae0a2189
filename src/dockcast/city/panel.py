"""Departures and arrivals for every station and hour."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import pairwise

import numpy as np
import polars as pl

from dockcast.city.counting import DIRECTIONS, counted_trips, given_counts
from dockcast.city.gaps import day_numbers, in_service, observed_hours
from dockcast.city.hourly_status import HourlyStatus, hourly_status
from dockcast.city.period import data_period
from dockcast.city.snapshot import ALL_TIME, Snapshot
from dockcast.city.stations import NO_STATION
from dockcast.core.clock import HOUR, hour_grid, midnight, moment_at
from dockcast.core.errors import DockcastError

__all__ = ["DIRECTIONS", "Panel", "build_panel", "data_period", "recorded_panel"]

HALF_A_DAY = 12
HOURS_AT_ONCE = 2_000
ROWS_AT_ONCE = 1_000_000


@dataclass
class Panel:
    """Hourly counts of trips made, from a local midnight on.

    Attributes:
        hours: The start of each hour, in the city's zone.
        stations: The city's, then a last row for trips without a station.
        counts: Direction by hour by station. NaN where a file of counts has no row, or a station was not polled.
        unsure: Hours that the clocks repeat, for which a file has one row: it may hold one or both.
        blocked: Like `counts`, the share of the hour that a station could not lend, or take, a bike, if known.
        estimated: By hour, whether the counts are estimates from status. Those are not whole numbers.
        parts: What a panel with status was put together from.
    """

    hours: pl.Series
    stations: pl.DataFrame
    counts: np.ndarray
    unsure: tuple[int, ...] = ()
    blocked: np.ndarray | None = None
    estimated: np.ndarray = field(default_factory=lambda: np.zeros(0, bool))
    parts: tuple["Panel", HourlyStatus] | None = None

    def __post_init__(self) -> None:
        if len(self.estimated) != len(self.hours):
            self.estimated = np.zeros(len(self.hours), bool)

    @property
    def start(self) -> int:
        return int(self.hours.dt.epoch("us")[0])

    @property
    def timezone(self) -> str:
        return str(self.hours.dtype.time_zone)  # type: ignore[attr-defined]

    def before(self, instant: int) -> "Panel":
        """What was known at a time. Gaps, closures and the need for estimates are judged afresh, from that alone."""
        return self._first(max((instant - self.start) // HOUR, 0))

    def _first(self, hours: int) -> "Panel":
        parts = self.parts and (self.parts[0]._first(hours), self.parts[1].first(hours))
        if parts and not np.array_equal(_stands_in(*parts), self.estimated[:hours]):
            return parts[0].with_status(parts[1])
        earlier = replace(
            self,
            hours=self.hours[:hours],
            counts=self.counts[:, :hours],
            blocked=None if self.blocked is None else self.blocked[:, :hours],
            estimated=self.estimated[:hours],
            parts=parts,
        )
        earlier.sums, earlier.day = self.sums[:, :hours], self.day[:hours]  # each hour's own, so no need to redo them
        return earlier

    def with_status(self, status: HourlyStatus) -> "Panel":
        """These recorded counts, with estimates standing in for the hours that they lack."""
        estimated = _stands_in(self, status)
        counts = np.where(estimated[:, None], status.trips, self.counts) if estimated.any() else self.counts
        unsure = tuple(hour for hour in self.unsure if hour < len(estimated) and not estimated[hour])
        return Panel(self.hours, self.stations, counts, unsure, status.blocked, estimated, (self, status))

    @cached_property
    def day(self) -> np.ndarray:
        """Each hour's day, counted from the first."""
        return day_numbers(self.hours)

    @cached_property
    def sums(self) -> np.ndarray:
        """Direction by hour: the counts of all but service entries, and NaN where no station has one."""
        public = (~self.stations["service"].to_numpy()).astype(np.float32)
        starts = range(0, max(len(self.hours), 1), HOURS_AT_ONCE)
        sums = []
        for block in (self.counts[:, start : start + HOURS_AT_ONCE] for start in starts):
            is_unknown = np.isnan(block)
            # Not a matrix product, whose rounding would depend on how many hours there are.
            total = np.einsum("dhs,s->dh", np.where(is_unknown, 0, block) if is_unknown.any() else block, public)
            sums.append(np.where(is_unknown.all(axis=2), np.nan, total))
        return np.concatenate(sums, axis=1).astype(float)

    @cached_property
    def totals(self) -> np.ndarray:
        """Direction by hour, for the system without its service entries. NaN where they are not known."""
        totals = self.sums.copy()
        totals[:, [hour for hour in self.unsure if hour < len(self.hours)]] = np.nan
        if self.parts and self.estimated.any():  # what is left of a gap may be too short to be found again
            totals[:, ~self.parts[0].observed & ~self.estimated] = np.nan
        return totals

    @property
    def demand(self) -> np.ndarray:
        """The system's departures by hour or, if the files have none, its arrivals."""
        return self.totals[0] if np.nansum(self.totals[0]) else self.totals[1]

    @cached_property
    def observed(self) -> np.ndarray:
        """By hour: whether the counts are complete, and the system was open for the season."""
        return observed_hours(self.demand, self.hours)

    @cached_property
    def daily(self) -> np.ndarray:
        """Days by stations: departures and arrivals together."""
        edges = np.flatnonzero(np.diff(self.day, prepend=-1, append=-1))
        days = [np.nansum(self.counts[:, start:stop], axis=(0, 1)) for start, stop in pairwise(edges)]
        return np.array(days).reshape(-1, self.stations.height)

    @cached_property
    def in_service(self) -> np.ndarray:
        """Days by stations."""
        # An estimate is never quite zero, so less than half a trip in a day counts as none.
        return in_service(self.daily * (self.daily >= 0.5), np.bincount(self.day, self.observed) >= HALF_A_DAY)

    @property
    def end(self) -> int:
        """The end of the last hour that has data."""
        return self.start + (int(np.flatnonzero(self.observed).max(initial=-1)) + 1) * HOUR

    def tables(self) -> Iterator[pl.DataFrame]:
        """The counts table, in pieces. It has zeros where a station was open and the files complete, and no others.

        Estimates are rounded so that each station's running total is kept, and add the column `estimated`.
        """
        step = max(ROWS_AT_ONCE // self.stations.height, 1)
        so_far = np.zeros((2, 1, self.stations.height))
        for start in range(0, len(self.hours), step):
            rows = slice(start, start + step)
            counts = self.counts[:, rows]
            if self.estimated[rows].any():
                running = np.concatenate([so_far, so_far + np.nancumsum(counts, axis=1, dtype=float)], axis=1)
                counts = np.where(np.isnan(counts), np.nan, np.diff(np.floor(running + 0.5), axis=1))
                so_far = running[:, -1:]
            is_open = self.observed[rows, None] & self.in_service[self.day[rows]] | self.estimated[rows, None]
            hour, station = np.nonzero(is_open & ~np.isnan(counts).all(axis=0) | (counts > 0).any(axis=0))
            columns = [
                pl.Series(name, counts[side, hour, station], nan_to_null=True).cast(pl.Int64)
                for side, name in enumerate(DIRECTIONS)
            ]
            if self.estimated.any():
                columns.append(pl.Series("estimated", self.estimated[start + hour]))
            yield pl.DataFrame([self.stations["station"].gather(station), self.hours.gather(start + hour), *columns])


def _stands_in(recorded: Panel, status: HourlyStatus) -> np.ndarray:
    return status.has_estimates & ~recorded.observed


def build_panel(city: Snapshot, period: tuple[int, int] = ALL_TIME) -> Panel:
    """Count a city's trips by station and hour.

    Hours without trips are filled from files of counts, and failing those with estimates from status.

    Args:
        city: The city.
        period: UTC microseconds. The panel runs from the midnight before its start, and within the city's data.

    Returns:
        The panel. Nothing from the end of the period onwards is in it.
    """
    first, last = data_period(city)
    start = midnight(moment_at(min(max(first, period[0]), last - 1), city.timezone).date(), city.timezone)
    end = min(last, period[1])
    if end <= start:
        raise DockcastError(
            f"The city's data starts on {moment_at(first, city.timezone):%Y-%m-%d}, and there is none before the time "
            "asked for. Give a later `start=`."
        )
    recorded, status = recorded_panel(city, (start, end)), hourly_status(city, (start, end))
    return recorded if status is None else recorded.with_status(status)


def recorded_panel(city: Snapshot, period: tuple[int, int]) -> Panel:
    """The panel of trips and files of counts alone, for a period that starts at a local midnight."""
    hours = hour_grid(*period, city.timezone)
    no_station = pl.DataFrame({"station": [NO_STATION], "name": [NO_STATION], "service": [False]})
    stations = pl.concat([city.stations, no_station], how="diagonal")
    shape = (2, len(hours), stations.height)
    has_trips = bool(city.catalog.of_kind("trips"))
    counts = counted_trips(city, period, shape) if has_trips else np.full(shape, np.nan, np.float32)
    panel = Panel(hours, stations, counts)
    if not city.sources_in("counts", period):
        return panel
    given, unsure = given_counts(city, period[0], shape)
    filled = ~panel.observed & ~np.isnan(given).all(axis=(0, 2))
    counts[:, filled] = given[:, filled]
    return Panel(hours, stations, counts, tuple(hour for hour in unsure if filled[hour] or not has_trips))
