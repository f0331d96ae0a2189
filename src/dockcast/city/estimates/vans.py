"""Telling vans from riders.

A step of six bikes is a van at a quiet station, and riders at a busy one. Each large step is weighed by Bayes' rule:
how often vans move that many, against how often riders would at the station's pace of the last two hours.
"""

import math

import numpy as np

from dockcast.city.estimates.rates import local_rates
from dockcast.city.estimates.sampling import Sampling
from dockcast.city.estimates.settings import EstimateSettings
from dockcast.city.timeline import Timeline
from dockcast.city.timeline.scan import LARGE_STEP
from dockcast.core.clock import HOUR
from dockcast.core.compiled import compiled


def step_cells(timeline: Timeline) -> tuple[np.ndarray, np.ndarray]:
    """The hour and station of each large step."""
    steps = timeline.scan.large_steps
    return (steps["time"] - timeline.scan.start) // HOUR, steps["station"]


def van_chances(timeline: Timeline, sampling: Sampling, settings: EstimateSettings) -> np.ndarray:
    """For each of the scan's large steps, the probability that a van made it."""
    steps = timeline.scan.large_steps
    hour, station = step_cells(timeline)
    side, size = (steps["size"] > 0).astype(int), np.abs(steps["size"]).astype(np.float32)
    # Large steps count as the least that they could be, so that a van does not make its station look busy.
    seen = seen_bikes(timeline, sampling, LARGE_STEP * ~steps["by_staff"])
    rates = np.array([local_rates(one_side, sampling.exposure, settings) for one_side in seen])
    length = np.maximum(sampling.interval[hour, station], 1 / 60)
    pace = length * rates[side, hour, station] + 1e-3
    mean = pace * (1 + settings.capped_growth * pace)
    variance = mean * (1 + settings.companion_chance) / (1 - settings.companion_chance) + mean**2 / settings.rate_shape
    riders = _negative_binomial(size, mean.astype(float), variance.astype(float)) + 1e-300
    each_visit = length * (1 - 1 / settings.van_load) ** (size - 1) / settings.van_load
    vans = settings.van_visits_per_hour * each_visit
    # An hour in which vans were plainly about makes them likelier everywhere.
    visits = np.bincount(hour, vans / (vans + riders), len(seen[0])) / np.maximum(
        (sampling.exposure > 0).sum(axis=1), 1
    )
    vans = (settings.van_visits_per_hour + visits[hour]) * each_visit
    return np.where(steps["by_staff"], 1.0, vans / (vans + riders))


def seen_bikes(timeline: Timeline, sampling: Sampling, large_steps: np.ndarray) -> np.ndarray:
    """Direction by hour by station: falls, then rises, with the large steps counted at these sizes."""
    seen = np.array([timeline.scan.hourly.falls, timeline.scan.hourly.rises], np.float32)
    side = (timeline.scan.large_steps["size"] > 0).astype(int)
    cells = np.ravel_multi_index((side, *step_cells(timeline)), seen.shape)
    np.add.at(seen.reshape(-1), cells, large_steps.astype(np.float32))
    seen *= sampling.exposure > 0
    return seen


@compiled
def _negative_binomial(counts: np.ndarray, means: np.ndarray, variances: np.ndarray) -> np.ndarray:
    chances = np.empty(len(counts))
    for index, count in enumerate(counts):
        success = means[index] / variances[index]
        shape = means[index] * success / (1 - success)
        ways = math.lgamma(count + shape) - math.lgamma(shape) - math.lgamma(count + 1)
        chances[index] = math.exp(ways + shape * math.log(success) + count * math.log1p(-success))
    return chances
