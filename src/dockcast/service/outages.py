"""Outages and penalties under a rule."""

from datetime import datetime, timedelta

import numpy as np
import polars as pl

from dockcast.city.timeline import EMPTY, FULL, NOT_RENTING, NOT_RETURNING, OUT_OF_SERVICE
from dockcast.city.timeline.spans import between, within
from dockcast.core.clock import DAY, MINUTE, micros, moment_at
from dockcast.core.errors import DockcastError, some
from dockcast.core.geometry import to_metres
from dockcast.core.notices import Notice
from dockcast.service.rule import Rule
from dockcast.service.spells import STATES, spells_of

FAR_FUTURE = 1 << 62


def find_outages(
    known: pl.DataFrame, polls: np.ndarray, stations: pl.DataFrame, rule: Rule, timezone: str
) -> tuple[pl.DataFrame, list[Notice]]:
    """Every outage, however short.

    Args:
        known: A timeline's spells, by station and time.
        polls: When the feed was polled, to the minute.
        stations: The city's table.
        rule: What an outage is.
        timezone: The clock of the rule's windows.

    Returns:
        `station`, `state` (`empty` or `full`), `start`, `end`, and its window's `grace` in minutes and `closes`.
        Then any notices.
    """
    period = (int(known["start"].to_numpy().min()), int(known["end"].to_numpy().max())) if known.height else (0, 1)
    in_use = np.zeros(stations.height, bool)
    in_use[known.filter(pl.col("state") & OUT_OF_SERVICE == 0)["station"].to_numpy()] = True
    clusters, notices = _clusters(stations, in_use & ~stations["service"].to_numpy(), rule)
    known = known.filter(clusters[known["station"].to_numpy(), 0] >= 0)
    windows = _windows(rule, period, timezone)
    outages = []
    for state, unusable in (("empty", EMPTY | NOT_RENTING), ("full", FULL | NOT_RETURNING)):
        failing = spells_of(known, pl.col("state") & unusable > 0 if rule.closed_neighbours_fail else STATES[state])
        spans = spells_of(known, STATES[state])
        for neighbour in clusters.T[1:]:
            spans = _while_failing(spans, neighbour, failing, period)
        spans = within(spans, *_without_gaps(polls, rule, period))
        spans = within(spans, windows["start"].to_numpy(), windows["end"].to_numpy())
        terms = windows[spans["window"]]
        outages.append(spans.with_columns(terms["grace"], state=pl.lit(state), closes=terms["end"]).drop("window"))
    return pl.concat(outages).sort("start", "station"), notices


def owed(until: pl.Expr, rule: Rule, since: str = "start") -> pl.Expr:
    """What an outage that began at `since` has cost by a time."""
    periods = ((until - pl.col(since)) - pl.col("grace") * MINUTE).clip(0) / (rule.per_minutes * MINUTE)
    return ((periods + 1e-9).floor() if rule.whole_periods else periods) * rule.penalty


def _clusters(stations: pl.DataFrame, in_use: np.ndarray, rule: Rule) -> tuple[np.ndarray, list[Notice]]:
    """Station by member, itself first and again where its cluster is small. -1 for a station that has no cluster."""
    own = np.where(in_use, np.arange(stations.height), -1)[:, None]
    if not (rule.neighbours or rule.radius_metres) or not in_use.any():
        return own, []
    from scipy.spatial import KDTree

    points = to_metres(*(stations[axis].cast(pl.Float64).to_numpy() for axis in ("latitude", "longitude")))
    is_placed = ~np.isnan(points).any(axis=1)
    placed = np.flatnonzero(in_use & is_placed)
    if not len(placed):
        raise DockcastError(
            f"The rule {rule.name} needs each station's neighbours, and no station has a position. "
            "Add a table with their latitude and longitude."
        )
    tree = KDTree(points[placed])
    sizes = tree.query_ball_point(points[placed], rule.radius_metres, return_length=True)
    sizes = np.minimum(np.maximum(sizes, int(rule.neighbours) + 1), len(placed))
    nearest = placed[tree.query(points[placed], list(range(1, sizes.max() + 1)))[1]]
    clusters = np.full((stations.height, sizes.max() + 1), -1)
    clusters[placed] = placed[:, None]
    clusters[placed, 1:] = np.where(np.arange(sizes.max()) < sizes[:, None], nearest, placed[:, None])
    unplaced = stations.filter(in_use & ~is_placed)
    message = f"Without a position, so with no cluster and no outages: {some(unplaced['name'])}."
    return clusters, [Notice("unplaced-stations", message, tuple(unplaced["station"]))] if unplaced.height else []


def _while_failing(
    spans: pl.DataFrame, neighbour: np.ndarray, failing: pl.DataFrame, period: tuple[int, int]
) -> pl.DataFrame:
    """The parts of spans in which the station's neighbour was failing. Stations are laid end to end in time."""
    length = period[1] - period[0] + 1
    apart = failing["station"].to_numpy().astype(np.int64) * length - period[0]
    shifted = spans.with_columns(shift=neighbour[spans["station"].to_numpy()] * length - period[0])
    shifted = shifted.with_columns(pl.col("start", "end") + pl.col("shift"))
    parts = within(shifted, failing["start"].to_numpy() + apart, failing["end"].to_numpy() + apart)
    return parts.select("station", pl.col("start", "end") - pl.col("shift"))


def _without_gaps(polls: np.ndarray, rule: Rule, period: tuple[int, int]) -> tuple[np.ndarray, np.ndarray]:
    longest = FAR_FUTURE // 2 if rule.longest_gap_minutes is None else int(rule.longest_gap_minutes * MINUTE)
    return between(pl.DataFrame({"start": polls[:-1] + longest, "end": polls[1:]}), period)


def _windows(rule: Rule, period: tuple[int, int], timezone: str) -> pl.DataFrame:
    """`start`, `end` and `grace` of each of the rule's windows around a period, in order."""
    rows: list[tuple[int, int, float]] = [] if rule.windows else [(period[0], FAR_FUTURE, 0.0)]
    first = moment_at(period[0] - 2 * DAY, timezone)
    monday = datetime(first.year, first.month, first.day, tzinfo=first.tzinfo) - timedelta(first.weekday())
    for week in range((period[1] - micros(monday)) // (7 * DAY) + 2):
        for window in rule.windows:
            for minutes in window.minutes_of_week():
                start, end = (micros(monday + timedelta(weeks=week, minutes=minute)) for minute in minutes)
                rows.append((start, end, float(window.grace_minutes)))
    return pl.DataFrame(rows, {"start": pl.Int64, "end": pl.Int64, "grace": pl.Float64}, orient="row").sort("start")
