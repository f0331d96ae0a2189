"""Pickups and returns by station and hour."""

import numpy as np

from dockcast.city.estimates.cancelling import hidden_pairs
from dockcast.city.estimates.rates import local_rates
from dockcast.city.estimates.sampling import Sampling, sampling_of
from dockcast.city.estimates.settings import EstimateSettings
from dockcast.city.estimates.vans import seen_bikes, van_chances
from dockcast.city.polling import LEAST_COVERAGE
from dockcast.city.timeline import EMPTY, FULL, OUT_OF_SERVICE, Timeline


def estimate_trips(timeline: Timeline, settings: EstimateSettings | None = None) -> np.ndarray:
    """The trips made at each station, from its stock alone.

    They are the falls and rises that were not vans', and the pairs of a pickup and a return that cancelled between
    two polls. A step counts in the hour of the poll that showed it.

    Args:
        timeline: The status.
        settings: The estimate's constants.

    Returns:
        Direction (departures, arrivals) by hour of the period by station. NaN where too little of the hour was seen.
    """
    settings = settings or EstimateSettings()
    sampling = sampling_of(timeline)
    ridden = np.abs(timeline.scan.large_steps["size"]) * (1 - van_chances(timeline, sampling, settings))
    trips = seen_bikes(timeline, sampling, ridden)
    cancelled = _cancelled_per_hour(trips, timeline, sampling, settings)
    trips /= np.maximum(sampling.exposure, LEAST_COVERAGE)
    trips += cancelled + settings.linked_per_hour * sampling.interval * trips.mean(axis=0)
    trips[:, sampling.exposure < LEAST_COVERAGE] = np.nan
    return trips[:, timeline.own_hours]


def _cancelled_per_hour(
    seen: np.ndarray, timeline: Timeline, sampling: Sampling, settings: EstimateSettings
) -> np.ndarray:
    """Rates are those of the time that a station could serve: at an empty one, a returned bike goes again at once."""
    empty, full = timeline.share_of_hours(EMPTY), timeline.share_of_hours(FULL)
    falls, rises = (
        sampling.interval
        * local_rates(bikes, sampling.exposure * np.maximum(1 - stuck, settings.least_open_share), settings)
        for bikes, stuck in zip(seen, (empty, full), strict=True)
    )
    pairs = hidden_pairs(falls, rises, settings.companion_chance) / np.maximum(sampling.interval, 1e-6)
    # At an empty or full station a pair can come in one order only, and at a closed one not at all.
    return pairs * np.maximum(1 - (empty + full) / 2 - timeline.share_of_hours(OUT_OF_SERVICE), 0)
