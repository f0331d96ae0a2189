"""Telling missing data, closed seasons and closed stations from quiet hours.

Each test asks how many trips were expected where few or none were recorded. The thresholds are set so that neither
chance nor the worst weather would explain the shortfall.
"""

from collections import deque
from statistics import median

import numpy as np
import polars as pl
from numpy.lib.stride_tricks import sliding_window_view

# Gaps in the files
WORST_DAY = 0.025  # the share of usual demand below which even a blizzard is no explanation
SURPRISE = 5.0  # how many trips a stretch must be short of that share
EMPTY_DAYS_TRIPS, EMPTY_DAYS = 25, 6  # whole days without a trip are a gap past this many expected trips, or days
STRAY_SHARE = 0.06  # late returns alone stay below this share of a day,
LARGE_DAY = 1_000  # which can be told only where this many trips were expected,
DAYTIME, DAYTIME_SHARE = (6, 18), 0.4  # and then less than this share of them is in the daytime
MOSTLY = 0.9
LAST_HOURS_TRIPS = 12  # expected after the last trip, for the data to have stopped
LEVEL_DAYS = 21  # whose median is the usual level
LEAST_LEVEL = 0.1  # of the level that the average trip saw

# Closed seasons
CLOSED_DAYS = 7  # at least
OPEN_DAYS = 14  # whose median is the level beside the season
STRAY_TRIPS, STRAY_TRIPS_SHARE = 12, 0.005  # a day, by staff and tests: this many, or this share of a large level
CLOSED_DAY_SHARE, CLOSED_SEASON_SHARE = 0.2, 0.12  # of the level, that each day and the season's median stay under

# Closed stations: a silence of at least so many days, in which over so many trips were expected
CLOSURES = ((2, 100), (7, 25), (60, -1))
SHARE_DAYS = 28  # before a silence, that give the station's share of the system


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
    """Which hours show a system's demand.

    Args:
        totals: The system's departures by hour. NaN is missing.
        hours: Those hours, on the city's clock.

    Returns:
        By hour, false where there are too few for the files to be complete, or for the system to have been open.

    >>> from dockcast.core.clock import DAY, hour_grid
    >>> observed_hours(np.repeat([40.0, 0.0, 40.0], 24), hour_grid(0, 3 * DAY, "UTC"))[::24].tolist()
    [True, False, True]
    """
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
    expected_daily = np.bincount(day, np.where(np.isnan(totals), 0, expected))
    for start, stop in runs(daily == 0):
        is_gap = expected_daily[start:stop].sum() > EMPTY_DAYS_TRIPS or stop - start > EMPTY_DAYS
        missing[(day >= start) & (day < stop)] |= is_gap
    # Days whose few trips are nearly all at night are what is left of the files on either side.
    daytime = np.bincount(day, counts * ((clock_hour >= DAYTIME[0]) & (clock_hour < DAYTIME[1])))
    is_few = (daily < STRAY_SHARE * expected_daily) & (expected_daily > LARGE_DAY)
    missing |= (is_few & (daytime < DAYTIME_SHARE * daily))[day]
    # A stray row at the edge of a gap does not make its hour complete.
    mostly_missing = np.bincount(day, expected * missing) > MOSTLY * np.bincount(day, expected)
    missing |= (mostly_missing & (daily < WORST_DAY * expected_daily))[day]
    missing |= _closed_season(daily, np.bincount(day, ~np.isnan(totals)) > 0)[day]
    # A small system's data may also stop in the middle of a day.
    last = np.flatnonzero(counts)[-1] + 1
    missing[last:] |= expected[last:].sum() > LAST_HOURS_TRIPS
    return ~missing


def _closed_season(daily: np.ndarray, has_data: np.ndarray) -> np.ndarray:
    """Days in a week or more of stray trips, beside days with many times more. A slow winter comes by degrees."""
    closed = np.zeros(len(daily), bool)
    if not (daily[has_data] <= max(STRAY_TRIPS, STRAY_TRIPS_SHARE * daily.max())).any():
        return closed
    for days in (np.flatnonzero(has_data), np.flatnonzero(has_data)[::-1]):  # backwards for a record that starts closed
        counts, levels = daily[days], np.zeros(len(days))
        is_stray, level, recent = np.zeros(len(days), bool), 0.0, deque[float](maxlen=OPEN_DAYS)
        for index, count in enumerate(counts.tolist()):
            levels[index] = level
            if count < min(CLOSED_DAY_SHARE * level, max(STRAY_TRIPS, STRAY_TRIPS_SHARE * level)):
                is_stray[index] = True
            elif count:
                recent.append(count)
                level = median(recent)
        for start, stop in runs(is_stray):
            if stop - start >= CLOSED_DAYS and np.median(counts[start:stop]) <= CLOSED_SEASON_SHARE * levels[start]:
                closed[days[start:stop]] = True
    return closed


def _usual_level(daily: np.ndarray) -> np.ndarray:
    active = np.flatnonzero(daily)
    padded = np.pad(daily[active], LEVEL_DAYS // 2, mode="symmetric")
    nearby = np.median(sliding_window_view(padded, LEVEL_DAYS), axis=1)
    # Months of stray rows must not pass for a level of their own.
    floor = LEAST_LEVEL * float(np.average(daily, weights=daily))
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
    """Which stations were open.

    Args:
        activity: Days by stations, departures and arrivals together.
        observed_days: By day, whether the files are complete.

    Returns:
        Days by stations: false before a station's first trip, and in silences too long for its usual share.

    >>> in_service(np.array([[200, 0], [200, 200], [200, 0], [200, 0], [200, 0]]), np.ones(5, bool))[:, 1].tolist()
    [False, True, False, False, False]
    """
    system = activity.sum(axis=1) * observed_days
    system_so_far = np.concatenate([[0], np.cumsum(system)])
    days_so_far = np.concatenate([[0], np.cumsum(observed_days)])
    is_open = np.cumsum(activity, axis=0) > 0
    silent_days = ((activity == 0) & is_open & (observed_days > 0)[:, None]).sum(axis=0)
    for station in np.flatnonzero(silent_days >= CLOSURES[0][0]):
        used = activity[:, station]
        for start, stop in runs((used == 0) & is_open[:, station]):
            if (days := days_so_far[stop] - days_so_far[start]) < CLOSURES[0][0]:
                continue
            recent = slice(max(start - SHARE_DAYS, 0), start)
            share = used[recent].sum() / max(system[recent].sum(), 1)
            expected = share * (system_so_far[stop] - system_so_far[start])
            if any(days >= least_days and expected > trips for least_days, trips in CLOSURES):
                is_open[start:stop, station] = False
    return is_open
