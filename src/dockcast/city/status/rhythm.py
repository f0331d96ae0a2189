"""When a city's status was heard: its period, its interval and its gaps."""

from dataclasses import dataclass
from datetime import datetime, timedelta

import numpy as np
import polars as pl

from dockcast.city.polling import LONGEST_SILENCE
from dockcast.city.snapshot import Snapshot
from dockcast.core.clock import DAY, HOUR, MINUTE, SECOND, moment_at, zoned

LATENESS = 1.5  # a poll may be late by half the interval before it is missed
JUDGED_DAYS = 7
DAYS_COMPARED, MISSED_REPORTS = 3, 40  # the timeline's test of a silent log, which needs every station's rows
SHOWN_GAPS = 10


@dataclass(frozen=True)
class Rhythm:
    """When status was heard.

    Attributes:
        first: The first status.
        last: The last.
        interval: The median time between a station's polls, in the last week. None for a single poll, and for a log
            that has a row only when a station reports.
        is_of_changes: Whether it is such a log.
        gaps: `from`, `to` and `hours` of each time that no station was heard for over 40 minutes, with a poll overdue.
            In a log of changes, a lull that is usual for the time of day is no gap.
    """

    first: datetime
    last: datetime
    interval: timedelta | None
    is_of_changes: bool
    gaps: pl.DataFrame

    @property
    def longest_gaps(self) -> pl.DataFrame:
        return self.gaps.sort("hours", descending=True, maintain_order=True).head(SHOWN_GAPS)

    def __str__(self) -> str:
        if self.first == self.last:
            return f"Status at {self.first:%Y-%m-%d %H:%M}."
        how = ", with a row when a station reports" if self.is_of_changes else ""
        if self.interval:
            how = f", every {_spelt(self.interval)}"
        gaps = "no gaps"
        if count := self.gaps.height:
            gaps = f"{count:,} gap{'s' * (count > 1)}, {self.gaps['hours'].sum():,.1f} hours in all"
        return f"Status from {self.first:%Y-%m-%d %H:%M} to {self.last:%Y-%m-%d %H:%M}{how}; {gaps}."


def status_rhythm(city: Snapshot) -> Rhythm | None:
    """None for a city without status."""
    polls = city.polls()
    if not len(polls):
        return None
    interval, is_of_changes = _interval(city, polls)
    late = np.flatnonzero(np.diff(polls) > max(LONGEST_SILENCE, LATENESS * interval))
    late = late[~_is_quiet_spell(city, polls, late)]
    gaps = pl.DataFrame(
        {
            "from": zoned(polls[late], city.timezone),
            "to": zoned(polls[late + 1], city.timezone),
            "hours": ((polls[late + 1] - polls[late]) / HOUR).round(2),
        }
    )
    first, last = (moment_at(polls[end], city.timezone) for end in (0, -1))
    return Rhythm(first, last, timedelta(microseconds=interval) or None, is_of_changes, gaps)


def _is_quiet_spell(city: Snapshot, polls: np.ndarray, before: np.ndarray) -> np.ndarray:
    """Whether each silence, after `polls[before]`, is one that a log of changes may well have at that time of day."""
    start, end = polls[before], polls[before + 1]
    in_such_a_log = np.zeros(len(before), bool)
    for log in city.catalog.of_kind("status"):
        in_such_a_log |= log.is_of_changes & (start >= log.first) & (end <= log.last)
    earlier = DAY * np.arange(1, DAYS_COMPARED + 1)[:, None]
    usual = np.median(np.searchsorted(polls, end - earlier) - np.searchsorted(polls, start - earlier), axis=0)
    return in_such_a_log & (end - start <= DAY) & (usual < MISSED_REPORTS)


def _interval(city: Snapshot, polls: np.ndarray) -> tuple[int, bool]:
    """A station's own steps are measured, as some loggers stamp each row of a poll with another time."""
    followers = polls[1:][np.diff(polls) < JUDGED_DAYS * DAY]  # lone snapshots after a history say nothing of it
    if not len(followers):
        return 0, False
    end = int(followers[-1])
    steps, changes = [pl.Series(dtype=pl.Int64)], 0.0
    for rows in city.status((end - JUDGED_DAYS * DAY, end + 1), ["station", "time", "changes"]):
        steps.append(rows.select(pl.col("time").diff().over("station"))["time"].drop_nulls())
        changes += int(rows["changes"].sum()) - rows.height / 2
    median = pl.concat(steps).quantile(0.5, "lower")
    return (0, True) if changes > 0 else (int(median or 0), False)


def _spelt(interval: timedelta) -> str:
    micros = interval // timedelta(microseconds=1)
    unit, name = (SECOND, "second") if micros < 0.95 * MINUTE else (MINUTE, "minute")
    count = round(micros / unit)
    return name if count == 1 else f"{count:,} {name}s"
