"""Reading all that a service report needs, a few weeks at a time."""

from dataclasses import dataclass
from datetime import timedelta
from itertools import pairwise

import numpy as np
import polars as pl

from dockcast.city.calendar import city_calendar
from dockcast.city.estimates import read_riders
from dockcast.city.hourly_status import STATION_HOURS_AT_ONCE
from dockcast.city.panel import recorded_panel
from dockcast.city.snapshot import Snapshot
from dockcast.city.timeline import Timeline, read_timeline
from dockcast.city.timeline.spans import time_in, within
from dockcast.core.clock import DAY, HOUR, hour_grid, midnight, moment_at
from dockcast.service.notices import troubles_of
from dockcast.service.spells import STATES
from dockcast.service.turned_away import turned_away

LEAST_DAYS = 14  # from which the rates of riders turned away are learnt


@dataclass
class Record:
    """A period's status, reduced. Stations are rows of the city's table, and times are UTC microseconds.

    Attributes:
        known: `station`, `start`, `end` and `state` by station and time, from some days before the period.
        polls: When the feed was polled in those days, to the minute.
        van_moves: `station`, `time` and `bikes`.
        turned_away: Direction by hour of the period by station.
        troubles: What was wrong with the status, and when.
    """

    known: pl.DataFrame
    polls: np.ndarray
    van_moves: pl.DataFrame
    turned_away: np.ndarray
    troubles: pl.DataFrame


def read_record(city: Snapshot, period: tuple[int, int]) -> Record:
    """For a period between two local midnights. Memory grows with its spells and hours, and not with its rows."""
    start, end = period
    last_day = moment_at(end, city.timezone).date()
    days = max(round((end - start) / DAY), LEAST_DAYS)
    stretches = max(min(days * 24 * city.stations.height // STATION_HOURS_AT_ONCE + 1, days // LEAST_DAYS), 1)
    edges = [
        midnight(last_day - timedelta(days * left // stretches), city.timezone) for left in range(stretches, -1, -1)
    ]
    known, polls, moves, lost, troubles = [], [], [], [], []
    for stretch in pairwise(edges):
        timeline = read_timeline(city, stretch)
        since = timeline.scan.start if stretch[0] == edges[0] else stretch[0]
        known.append(_clipped(timeline.spells, since, stretch[1]))
        polls.append(timeline.polls[timeline.polls >= since])
        troubles.append(troubles_of(timeline, timeline.spells))
        riders = read_riders(timeline)
        moves.append(riders.van_moves)
        lost.append(_turned_away(city, timeline, riders.trips))
    return Record(
        pl.concat(known).sort("station", maintain_order=True) if stretches > 1 else known[0],
        np.concatenate(polls),
        pl.concat(moves).filter(pl.col("time") >= start),
        np.concatenate(lost, axis=1)[:, (start - edges[0]) // HOUR :],
        _clipped(pl.concat(troubles), start, end),
    )


def _clipped(spans: pl.DataFrame, start: int, end: int) -> pl.DataFrame:
    return within(spans, np.array([start]), np.array([end])).drop("window")


def _turned_away(city: Snapshot, timeline: Timeline, estimated: np.ndarray) -> np.ndarray:
    made = estimated
    if city.catalog.of_kind("trips", "counts"):
        recorded = recorded_panel(city, timeline.period)
        counts = recorded.counts[..., :-1]
        # A station with status and no recorded trip at all is likelier misnamed in the files than unused.
        is_recorded = recorded.observed[:, None] & (np.nansum(counts, axis=1, keepdims=True) > 0)
        made = np.where(is_recorded, counts, estimated)
    hours = hour_grid(*timeline.period, city.timezone)
    calendar = city_calendar(city, hours[0].year, hours[-1].year)
    slot = pl.col("time").dt.hour() + 24 * calendar.is_day_off(pl.col("time").dt.date())
    slots = hours.to_frame().select(slot).to_series().to_numpy()

    def share(spells: pl.DataFrame) -> np.ndarray:
        return time_in(spells, timeline.hour_edges[timeline.own_hours], timeline.station_count, HOUR).astype(np.float32)

    is_open = share(timeline.spells.filter(~STATES["out_of_service"]))
    empty, full = (share(timeline.spells.filter(STATES[state])) for state in ("empty", "full"))
    pickups = turned_away(made[0], is_open - empty, empty, slots)
    return np.array([pickups, turned_away(made[1], is_open - full, full, slots, go_elsewhere=True)])
