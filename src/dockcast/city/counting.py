"""Adding up trips, and files of counts, by station and hour."""

import numpy as np

from dockcast.city.snapshot import Snapshot
from dockcast.core.clock import DAY, HOUR

DIRECTIONS = ("departures", "arrivals")
DENSE_SHARE = 0.7  # of its stations' hours that a file must list for its silences to be unknown, and not zero


def counted_trips(city: Snapshot, period: tuple[int, int], shape: tuple[int, ...]) -> np.ndarray:
    """Direction by hour by station: the rides that started, and ended, in each.

    Where some files say where their rides end and others do not, arrivals are NaN in the hours that only
    the others cover.
    """
    start, end = period
    counts = np.zeros(shape, np.float32)
    with_ends, without_ends = np.zeros((2, shape[1]), bool)
    for rides in city.rides([], (start - DAY, end)):
        for side, name in enumerate(("start", "end")):
            ended = rides.drop_nulls(name)
            _accumulate(counts[side], (ended[name].to_numpy() - start) // HOUR, ended[f"{name}_station"].to_numpy())
        if rides.height:
            first, last = ((np.array([rides["start"].min(), rides["start"].max()]) - start) // HOUR).tolist()
            has_ends = (rides["end"].is_not_null() & (rides["end_station"] < city.stations.height)).any()
            (with_ends if has_ends else without_ends)[max(first, 0) : max(last + 1, 0)] = True
    if with_ends.any():
        counts[1, without_ends & ~with_ends] = np.nan
    return counts


def given_counts(city: Snapshot, start: int, shape: tuple[int, ...]) -> tuple[np.ndarray, list[int]]:
    """What files of counts say, with NaN where they do not, and the hours that a clock change leaves in doubt.

    A file that lists its zeros leaves the rest unknown. One that lists none means zero where it is silent.
    """
    counts, known = np.zeros(shape, np.float32), np.zeros(shape, bool)
    unsure: list[int] = []
    for rows in city.rows("counts", (start, start + shape[1] * HOUR)):
        if rows.is_empty():
            continue
        hour, station = (rows["time"].to_numpy() - start) // HOUR, rows["station"].to_numpy()
        lists_zeros = (rows["departures"].fill_null(0) + rows["arrivals"].fill_null(0) == 0).any()
        used_hours, used_stations = np.bincount(hour) > 0, np.bincount(station) > 0
        is_dense = lists_zeros and rows.height >= DENSE_SHARE * used_hours.sum() * used_stations.sum()
        repeated = rows.filter("alone")["time"].unique()
        if (rows["time"].is_in((repeated + HOUR).implode()).sum() if len(repeated) else 1) == 0:
            unsure += [(time - start) // HOUR + second for time in repeated for second in (0, 1)]
        for side, name in enumerate(DIRECTIONS):
            if not rows[name].count():
                continue
            _accumulate(counts[side], hour, station, rows[name].fill_null(0).to_numpy())
            if not is_dense:
                known[side, hour.min() : hour.max() + 1] = True
            known[side, hour, station] = rows[name].is_not_null().to_numpy()
    counts[~known] = np.nan
    return counts, unsure


def _accumulate(grid: np.ndarray, hour: np.ndarray, station: np.ndarray, weights: np.ndarray | None = None) -> None:
    inside = (hour >= 0) & (hour < len(grid))
    amounts = np.float32(1) if weights is None else weights[inside].astype(np.float32)
    np.add.at(grid.reshape(-1), hour[inside] * grid.shape[1] + station[inside], amounts)
