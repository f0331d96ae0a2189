"""How the last day's unusual net flow carries into the next: bikes that were ridden to a place tend to leave it."""

from itertools import pairwise

import numpy as np

from dockcast.forecast.history import History
from dockcast.forecast.model import days_in

DAYS_BACK = 120
MEMORY_HOURS = np.array([1, 4, 16])  # half-lives over which the 24 hours before a start are summed
NEARBY_DAYS = 40
OTHER_WEEKDAY = 0.3
RIDGE_ROWS = 30


def carried_over(history: History, hours: np.ndarray, stations: np.ndarray) -> np.ndarray:
    """The net arrivals, by hour and station, to expect beyond the forecast. Zero unless counts reach `hours`.

    One ridge regression for all stations, on the city's earlier days of this kind, gives its size and its sign.
    """
    panel, shift = history.panel, np.zeros((len(hours), len(stations)), np.float32)
    ahead = min(len(hours), 24)
    starts, kind, eve_kind, weekday = _starts(history, int(hours[0]), ahead).T
    if len(starts) < 2 or starts[-1] != hours[0]:
        return shift
    first = starts[0] - 24
    net = (panel.counts[1, first:] - panel.counts[0, first:])[:, stations]
    net[~panel.in_service[panel.day[first:]][:, stations]] = np.nan
    memory = (0.5 ** (np.arange(24)[::-1] / MEMORY_HOURS[:, None])).astype(np.float32)
    before = memory @ net[starts[:, None] - first + np.arange(-24, 0)]
    like_today = np.flatnonzero(kind[:-1] == kind[-1])
    following = starts[like_today, None] + np.arange(ahead)
    after = net[following - first]
    if panel.blocked is not None:  # an empty or full station shows its stock, not its demand
        blocked = panel.blocked[:, following][..., stations].sum(axis=(0, 2))
        after = np.where(blocked[:, None] > 0, np.nan, after)

    alike = 0.5 ** (abs(starts[:, None] - starts) / 24 / NEARBY_DAYS) * (1 - np.eye(len(starts)))
    alike *= np.where(weekday[:, None] == weekday, 1, OTHER_WEEKDAY)
    before = _unusual(before, alike * (eve_kind[:, None] == eve_kind))
    after = _unusual(after, alike[np.ix_(like_today, like_today)])
    usable = np.isfinite(before[like_today]).all(axis=1) & np.isfinite(after).all(axis=1)
    if not usable.any():
        return shift
    spread = np.sqrt(np.nansum(after**2, axis=(0, 1)) / np.maximum(usable.sum(axis=0), 1) + 1)
    causes, effects = ((values / spread).transpose(0, 2, 1)[usable] for values in (before[like_today], after))
    gram = causes.T.astype(float) @ causes
    slopes = np.linalg.solve(gram + np.diag(gram.diagonal() * RIDGE_ROWS / len(causes) + 1e-6), causes.T @ effects)
    shift[:ahead] = slopes.T @ np.nan_to_num(before[-1])
    return shift


def _starts(history: History, origin: int, ahead: int) -> np.ndarray:
    """Recent hours at the origin's clock time with no gap around them: hour, kind of day, its eve's, and weekday."""
    observed = history.panel.observed
    days = list(days_in(history, np.arange(max(origin - 24 * DAYS_BACK, 0), origin + 1)))
    rows = []
    for eve, day in pairwise(days):
        for start in day.hours[day.clock == days[-1].clock[-1]][:1]:
            end = origin if start == origin else start + ahead  # of the origin's day, only the eve is known
            if start >= 24 and end <= min(origin, len(observed)) and observed[start - 24 : end].all():
                rows.append((start, day.kind, eve.kind, day.weekday))
    return np.array(rows, np.int64).reshape(-1, 4)


def _unusual(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Each day's values, less their weighted mean over the other days that have them."""
    weights = weights.astype(np.float32)
    total, weight = np.tensordot(weights, np.nan_to_num(values), 1), np.tensordot(weights, np.isfinite(values), 1)
    return values - total / np.where(weight > 0, weight, np.nan)
