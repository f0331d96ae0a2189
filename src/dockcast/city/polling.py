"""When a city's feed was polled, found without reading its stations' rows."""

import numpy as np

from dockcast.city.snapshot import Snapshot
from dockcast.core.clock import DAY, HOUR, MINUTE

LONGEST_SILENCE = 40 * MINUTE  # between polls that still join up, as in New York's audit of Citi Bike
SLOWEST_POLLING = HOUR  # a feed that is polled more slowly than `LONGEST_SILENCE` may be late by half its interval
LONGEST_STEP = SLOWEST_POLLING * 3 // 2
LEAST_COVERAGE = 0.45  # the share of an hour that polls must span for its trips to be estimated
STRAY_DISTANCE = 30 * DAY  # less than a day of polls, this far from all other data, comes from a wrong clock


def history_period(city: Snapshot, others: tuple[int, int] | None = None) -> tuple[int, int] | None:
    """The first and last of the polls that make a history, which lone snapshots and strays do not.

    `others` is the period of the city's trips and counts, if it has any.
    """
    if (whole := city.status_period()) is None:
        return None
    ends = ((whole[0], whole[0] + 2 * DAY), (whole[1] - 2 * DAY, whole[1] + 1))
    if all(_joined_time(city.polls(end)).sum() >= DAY for end in ends):  # as nearly always, so read no more
        return whole
    polls = city.polls()
    stretches = np.split(polls, np.flatnonzero(np.diff(polls) > STRAY_DISTANCE) + 1)
    spanned = [int(_joined_time(stretch).sum()) for stretch in stretches]

    def belongs(stretch: np.ndarray, time: int) -> bool:
        if others is None:
            return time >= min(max(spanned), DAY) and time > 0
        is_near = stretch[0] < others[1] + STRAY_DISTANCE and stretch[-1] > others[0] - STRAY_DISTANCE
        return time >= (LEAST_COVERAGE * HOUR if is_near else DAY)

    kept = [stretch for stretch, time in zip(stretches, spanned, strict=True) if belongs(stretch, time)]
    if not kept:
        return None
    opening, closing = (np.flatnonzero(_joined_time(stretch)) for stretch in (kept[0], kept[-1]))
    return int(kept[0][opening[0]]), int(kept[-1][closing[-1] + 1])


def polled_hours(city: Snapshot, start: int, hours: int) -> np.ndarray:
    """For each hour from `start`: whether polls span enough of it for its trips to be estimated."""
    polls = city.polls((start - LONGEST_STEP, start + hours * HOUR))
    inside = polls[1:] >= start
    return np.bincount((polls[1:][inside] - start) // HOUR, _joined_time(polls)[inside], hours) >= LEAST_COVERAGE * HOUR


def _joined_time(polls: np.ndarray) -> np.ndarray:
    """The time from each poll to the next, or zero where that is too long to say what happened between."""
    gaps = np.diff(polls)
    return np.where(gaps <= LONGEST_STEP, gaps, 0)
