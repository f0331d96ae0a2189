"""How much of each hour a feed showed, and how finely."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from dockcast.city.timeline import Timeline
from dockcast.core.clock import DAY, HOUR

INTERVAL_QUANTILE = 0.1  # of the last day's hours. The least would follow one stray pair of rows


@dataclass
class Sampling:
    """Hour by station, over a timeline's hours and its run-in.

    Attributes:
        exposure: The hours of the station's life that the hour's steps span. Zero where they cannot be believed.
        interval: The hours within which a pickup and a return cancel out.
    """

    exposure: np.ndarray
    interval: np.ndarray


def sampling_of(timeline: Timeline) -> Sampling:
    """Polls span the time between them. A log of changes spans all the time for which a station's state is known."""
    hourly, known = timeline.scan.hourly, timeline.share_of_hours()
    is_polled = hourly.polled > 0
    pulse = timeline.scan.pulse.reshape(-1, 60)
    last_heard = np.maximum.accumulate(np.arange(len(pulse)) * (pulse["rows"].sum(axis=1) > 0))
    is_logged = pulse["change_rows"].sum(axis=1)[last_heard, None] > 0
    exposure = np.where(is_logged, known, hourly.covered)
    interval = np.where(
        is_polled, hourly.covered / np.maximum(hourly.polled, 1), _logging_interval(hourly.closest)[:, None]
    )
    exposure[_spoilt_hours(timeline)] = 0
    return Sampling(exposure, interval)


def _logging_interval(closest: np.ndarray) -> np.ndarray:
    """By hour: how often the collector of a log of changes looked, which the log does not say.

    Three rows of one station come from three looks. If rows carry the time of the look, they span two intervals at
    least, and two rows span one. If they carry the time of the report, three span one interval, and two next to
    nothing. Either way the difference is one interval.
    """
    spans = pl.DataFrame(closest, ["two", "three"], orient="row")
    least = spans.select(pl.all().rolling_quantile(INTERVAL_QUANTILE, "lower", DAY // HOUR, min_samples=1))
    return ((least["three"] - least["two"]) / HOUR).clip(0, 1).cast(pl.Float32).to_numpy()


def _spoilt_hours(timeline: Timeline) -> np.ndarray:
    """Hours in which a fault was evident, or ended: its first good poll shows all that happened meanwhile."""
    spoilt = np.zeros(len(timeline.hour_edges) - 1, bool)
    for noticed, end in timeline.faults.select("noticed", "end").rows():
        if noticed <= end:
            spoilt[(noticed - timeline.scan.start) // HOUR : (end - timeline.scan.start) // HOUR + 1] = True
    return spoilt
