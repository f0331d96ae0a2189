"""How the last day's unusual net flow carries into the next: bikes that were ridden to a place tend to leave it."""

import numpy as np

from dockcast.forecast import History
from dockcast.plan.similar import EarlierDays

# These were chosen by replay, on weeks before the benchmarks'.
MEMORY_HOURS = np.array([1, 4, 16])  # half-lives over which the 24 hours before a start are summed
HALF_LIFE = 40  # days, for what is usual
OTHER_WEEKDAY = 0.3  # the weight in what is usual of another weekday
RIDGE_ROWS = 30  # the slopes are shrunk as if by this many station-days without an effect
EVE = np.arange(-24, 0)


def carried_over(history: History, hours: np.ndarray, stations: np.ndarray) -> np.ndarray:
    """The net arrivals, by hour and station, to expect beyond the forecast. Zero unless counts reach `hours`.

    One ridge regression for all stations, on the city's earlier days of this kind, gives its size and its sign.
    """
    panel, shift = history.panel, np.zeros((len(hours), len(stations)), np.float32)
    origin, ahead = int(hours[0]), np.arange(min(len(hours), 24))
    days = EarlierDays.like(history, origin, origin)
    is_complete = days.observed(history, ahead) & (days.start + len(ahead) <= origin)
    usable_days = days.observed(history, EVE) & (is_complete | (days.start == origin))
    usable_days[0] = False  # the kind of its eve is not known
    days, eve_kind = days[usable_days], np.roll(days.kind, 1)[usable_days]
    if len(days.start) < 2 or days.start[-1] != origin:
        return shift

    first = days.start[0] - 24
    net = (panel.counts[1, first:origin] - panel.counts[0, first:origin]).take(stations, axis=1)
    net[~panel.in_service.take(stations, axis=1)[panel.day[first:origin]]] = np.nan
    memory = (0.5 ** (np.arange(24)[::-1] / MEMORY_HOURS[:, None])).astype(np.float32)
    before = np.stack([memory @ net[start - 24 : start] for start in days.start - first])
    like_today = np.flatnonzero(days.kind[:-1] == days.kind[-1])
    following = days.start[like_today, None] + ahead
    after = net[following - first]
    if panel.blocked is not None:  # an empty or full station shows its stock, not its demand
        blocked = panel.blocked[:, following][..., stations].sum(axis=(0, 2))
        after = np.where(blocked[:, None] > 0, np.nan, after)

    alike = days.weights(days.start[:, None], days.weekday[:, None], HALF_LIFE, OTHER_WEEKDAY)
    np.fill_diagonal(alike, 0)
    before = _unusual(before, alike * (eve_kind[:, None] == eve_kind))
    after = _unusual(after, alike[np.ix_(like_today, like_today)])
    usable = np.isfinite(before[like_today]).all(axis=1) & np.isfinite(after).all(axis=1)
    if not usable.any():
        return shift
    spread = np.sqrt(np.nansum(after**2, axis=(0, 1)) / np.maximum(usable.sum(axis=0), 1) + 1)
    causes, effects = ((values / spread).transpose(0, 2, 1)[usable] for values in (before[like_today], after))
    gram = causes.T.astype(float) @ causes
    slopes = np.linalg.solve(gram + np.diag(gram.diagonal() * RIDGE_ROWS / len(causes) + 1e-6), causes.T @ effects)
    shift[ahead] = slopes.T @ np.nan_to_num(before[-1])
    return shift


def _unusual(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Each day's values, less their weighted mean over the other days that have them. NaN where there are none."""
    weights, known = weights.astype(np.float32), np.isfinite(values)
    total = np.tensordot(weights, np.where(known, values, 0), 1)
    weight = np.tensordot(weights, known.astype(np.float32), 1)
    return values - total / np.where(weight > 0, weight, np.nan)
