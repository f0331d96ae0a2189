"""Telling missing data and closed stations from quiet hours."""

from collections import deque
from statistics import median

import numpy as np
import polars as pl
from numpy.lib.stride_tricks import sliding_window_view

WORST_DAY = 0.025  # the share of usual demand below which even a blizzard is no explanation
SURPRISE = 5.0  # how many trips a stretch must be short of that share
STRAY_SHARE = 0.06  # late returns alone stay below this share of a day
CLOSED_DAYS = 7  # the least for a closed season
OPEN_DAYS = 14  # whose median is the level beside it
STRAY_TRIPS = 12  # a day, that staff and tests may make in a closed system; or half a percent of a large one's level


def runs(flags: np.ndarray) -> np.ndarray:
    """The start and stop of each run of true values.

    >>> runs(np.array([True, True, False, True])).tolist()
    [[0, 2], [3, 4]]
    """
    return np.flatnonzero(np.diff(flags, prepend=False, append=False)).reshape(-1, 2)


def day_numbers(hours: pl.Series) -> np.ndarray:
    """Each hour's day on the city's clock, counted from the first."""
    days = hours.dt.date().cast(pl.Int32).to_numpy()
    return days - days[:1]


def observed_hours(totals: np.ndarray, hours: pl.Series) -> np.ndarray:
    """False where the system's hourly departures are too few for the files to be complete. NaN is missing."""
    if not np.nansum(totals):
        return np.zeros(len(totals), bool)
    day, clock_hour = day_numbers(hours), hours.dt.hour().to_numpy()
    counts = np.nan_to_num(totals)
    daily = np.bincount(day, counts)
    shape = np.bincount(clock_hour, counts, 24) / counts.sum()
    expected = _usual_level(daily)[day] * shape[clock_hour]

    missing = np.isnan(totals)
    unexplained = np.where(missing, 0, WORST_DAY * expected - counts)
    for start, stop in _best_stretches(unexplained):
        missing[start:stop] = True
    # Whole days need less evidence, since that is how files go missing.
    due = np.bincount(day, np.where(np.isnan(totals), 0, expected))
    for start, stop in runs(daily == 0):
        missing[(day >= start) & (day < stop)] |= due[start:stop].sum() > 25 or stop - start > 6
    missing |= ((daily < STRAY_SHARE * due) & (due > 1_000))[day] & _is_cut_short(counts, day, clock_hour, daily)[day]
    # A stray row at the edge of a gap does not make its hour complete.
    mostly_missing = np.bincount(day, expected * missing) > 0.9 * np.bincount(day, expected)
    missing |= (mostly_missing & (daily < WORST_DAY * due))[day]
    missing |= _closed_season(daily, np.bincount(day, ~np.isnan(totals)) > 0)[day]
    # A small system's data may also stop in the middle of a day.
    last = np.flatnonzero(counts)[-1] + 1
    missing[last:] |= expected[last:].sum() > 12
    return ~missing


def _closed_season(daily: np.ndarray, has_data: np.ndarray) -> np.ndarray:
    """Days in a week or more of stray trips, beside days with many times more. A slow winter comes by degrees."""
    closed = np.zeros(len(daily), bool)
    if not (daily[has_data] <= max(STRAY_TRIPS, 0.005 * daily.max())).any():
        return closed
    for days in (np.flatnonzero(has_data), np.flatnonzero(has_data)[::-1]):  # backwards for a record that starts closed
        counts, levels = daily[days], np.zeros(len(days))
        is_stray, level, recent = np.zeros(len(days), bool), 0.0, deque[float](maxlen=OPEN_DAYS)
        for index, count in enumerate(counts.tolist()):
            levels[index] = level
            if count < min(0.2 * level, max(STRAY_TRIPS, 0.005 * level)):
                is_stray[index] = True
            elif count:
                recent.append(count)
                level = median(recent)
        for start, stop in runs(is_stray):
            if stop - start >= CLOSED_DAYS and np.median(counts[start:stop]) <= 0.12 * levels[start]:
                closed[days[start:stop]] = True
    return closed


def _is_cut_short(counts: np.ndarray, day: np.ndarray, clock_hour: np.ndarray, daily: np.ndarray) -> np.ndarray:
    """Days whose few trips are nearly all at night: what is left of the files on either side."""
    return np.bincount(day, counts * ((clock_hour >= 6) & (clock_hour < 18))) < 0.4 * daily


def _usual_level(daily: np.ndarray) -> np.ndarray:
    active = np.flatnonzero(daily)
    nearby = np.median(sliding_window_view(np.pad(daily[active], 10, mode="symmetric"), 21), axis=1)
    # Months of stray rows must not pass for a level of their own.
    floor = 0.1 * float(np.average(daily, weights=daily))
    return np.maximum(np.interp(np.arange(len(daily)), active, nearby), floor)


def _best_stretches(scores: np.ndarray) -> list[tuple[int, int]]:
    """Stretches whose scores add up to more than `SURPRISE`, each ending where its evidence peaks."""
    stretches = []
    start = stop = 0
    total = best = 0.0
    for index, score in enumerate([*scores.tolist(), -np.inf]):
        total += score
        if total > best:
            best, stop = total, index + 1
        if total <= 0 or total < best - SURPRISE:
            if best > SURPRISE:
                stretches.append((start, stop))
            start, total, best = index + 1, 0.0, 0.0
    return stretches


def in_service(activity: np.ndarray, observed_days: np.ndarray) -> np.ndarray:
    """Days by stations: false before a station's first trip, and in silences too long for its usual share."""
    system = activity.sum(axis=1) * observed_days
    system_so_far = np.concatenate([[0], np.cumsum(system)])
    days_so_far = np.concatenate([[0], np.cumsum(observed_days)])
    is_open = np.cumsum(activity, axis=0) > 0
    for station in np.flatnonzero(is_open[-1] if len(is_open) else []):
        used = activity[:, station]
        for start, stop in runs((used == 0) & is_open[:, station]):
            if (days := days_so_far[stop] - days_so_far[start]) < 2:
                continue
            recent = slice(max(start - 28, 0), start)
            share = used[recent].sum() / max(system[recent].sum(), 1)
            due = share * (system_so_far[stop] - system_so_far[start])
            if due > 100 or (days >= 7 and due > 25) or days >= 60:
                is_open[start:stop, station] = False
    return is_open
