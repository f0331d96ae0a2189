"""Stations' states as spells of time."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from dockcast.city.snapshot import Snapshot
from dockcast.city.timeline.faults import DAYS_COMPARED, feed_faults, may_have_frozen_earlier
from dockcast.city.timeline.scan import COLUMNS, UNHEARD, UNKNOWN, Scan, scan_status
from dockcast.city.timeline.spans import between, time_in, within
from dockcast.core.clock import DAY, HOUR, MINUTE

RUN_IN = DAYS_COMPARED * DAY
LONGEST_RUN_IN = 64 * RUN_IN  # in search of the moment when a feed froze


@dataclass
class Timeline:
    """The status of a `period`, and of the days before it that are needed to judge it.

    Times are UTC microseconds, and stations are rows of the city's table. A state is a sum of the flags `EMPTY`,
    `FULL`, `NOT_RENTING` and `NOT_RETURNING`.
    """

    period: tuple[int, int]
    scan: Scan

    @classmethod
    def of(cls, pieces: Iterable[pl.DataFrame], period: tuple[int, int], virtual: np.ndarray) -> "Timeline":
        """From status rows in order of time, which may begin `RUN_IN` before the period."""
        return cls(period, scan_status(pieces, (period[0] - RUN_IN, period[1]), virtual))

    @property
    def station_count(self) -> int:
        return int(self.scan.hourly.falls.shape[1])

    @cached_property
    def hour_edges(self) -> np.ndarray:
        """The edges of the scan's hours, the run-in's first."""
        return self.scan.start + HOUR * np.arange(len(self.scan.hourly.falls) + 1)

    @property
    def own_hours(self) -> slice:
        """The period's hours among the scan's."""
        return slice((self.period[0] - self.scan.start) // HOUR, None)

    @cached_property
    def polls(self) -> np.ndarray:
        """The minutes in which the feed was polled, with all those in which a log of changes was being kept."""
        pulse = self.scan.pulse
        last_heard = np.maximum.accumulate(np.arange(len(pulse)) * (pulse["rows"] > 0))
        return self.scan.start + MINUTE * np.flatnonzero(pulse["rows"] + pulse["change_rows"][last_heard])

    @cached_property
    def faults(self) -> pl.DataFrame:
        """`start`, `end`, `noticed` and `fault` of each stretch in which the whole feed is not believed."""
        return feed_faults(self.scan)

    @cached_property
    def transitions(self) -> pl.DataFrame:
        """`station`, `start`, `noticed` and `state` by station and time, unknown states among them."""
        found = self.scan.transitions
        columns = {"station": "station", "start": "time", "noticed": "noticed", "state": "state"}
        table = pl.DataFrame({name: np.ascontiguousarray(found[field]) for name, field in columns.items()})
        return table.sort("station", maintain_order=True)

    @cached_property
    def spells(self) -> pl.DataFrame:
        """`station`, `start`, `end` and `state` wherever the state is known, run-in included, by station and time."""
        return self._spells(pl.col("start"))

    @cached_property
    def hourly_spells(self) -> pl.DataFrame:
        """`spells` as they seemed at the end of each hour. A silence that nobody could have noticed yet is none."""
        hour_noticed = pl.col("noticed") - (pl.col("noticed") - self.scan.start) % HOUR
        return self._spells(pl.max_horizontal("start", hour_noticed))

    def share_of_hours(self, flags: int | None = None) -> np.ndarray:
        """Hour by station: the share with a known state, or with any of `flags`. No hour depends on later rows."""
        spells = self.hourly_spells if flags is None else self.hourly_spells.filter(pl.col("state") & flags > 0)
        return time_in(spells, self.hour_edges, self.station_count, HOUR).astype(np.float32)

    def states_at(self, instant: int) -> pl.DataFrame:
        """`station` and `state` of those whose state is known at the end of the period, or an earlier `instant`.

        At the end of the period, a row is believed until its successor is overdue.
        """
        spells = self.spells if instant < self.period[1] - 1 else self.running_spells
        return spells.filter(pl.col("start") <= instant, pl.col("end") > instant).select("station", "state")

    @cached_property
    def running_spells(self) -> pl.DataFrame:
        """`spells` as they seem at the end of the period, when the next poll may still come."""
        return self._spells(pl.when(pl.col("noticed") >= self.period[1] - 1).then(self.period[1]).otherwise("start"))

    def _spells(self, unknown_from: pl.Expr) -> pl.DataFrame:
        begins = pl.when(pl.col("state") == UNHEARD).then(unknown_from).otherwise("start")
        # Each station's last transition is to an unknown state, so no known spell runs into another station's.
        spells = self.transitions.select("station", begins.alias("start"), begins.shift(-1).alias("end"), "state")
        believed = between(self.faults.with_columns(start=unknown_from), (self.scan.start, self.period[1]))
        return within(spells.filter(pl.col("state") & UNKNOWN == 0), *believed).drop("window")


def read_timeline(city: Snapshot, period: tuple[int, int]) -> Timeline:
    """Read a city's status for a period, in bounded memory.

    Args:
        city: The city.
        period: From the start of an hour up to any instant, in UTC microseconds. No later row is read.

    Returns:
        The timeline. Its `spells` say when each station's state was known, and what it was.
    """
    virtual, heard = virtual_stations(city), city.status_period()
    run_in = RUN_IN
    while True:
        scanned = (period[0] - run_in, period[1])
        scan = scan_status(city.status(scanned, COLUMNS), scanned, virtual)
        has_more = heard is not None and heard[0] < scanned[0] and run_in < LONGEST_RUN_IN
        if not (has_more and may_have_frozen_earlier(scan, period[0])):
            return Timeline(period, scan)
        run_in *= 2


def virtual_stations(city: Snapshot) -> np.ndarray:
    """By station: whether a feed says that it has no docks."""
    places = city.table("places")
    virtual = places.filter("virtual") if "virtual" in places.columns else places.clear()  # not in older cities
    return city.stations["station"].is_in(virtual["station"].implode()).to_numpy(writable=True)
