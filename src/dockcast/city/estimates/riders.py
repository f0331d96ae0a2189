"""Pickups and returns by station and hour."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from dockcast.city.estimates.cancelling import hidden_pairs
from dockcast.city.estimates.rates import local_rates
from dockcast.city.estimates.sampling import Sampling, sampling_of
from dockcast.city.estimates.settings import EstimateSettings
from dockcast.city.estimates.vans import seen_bikes, step_cells, van_chances
from dockcast.city.polling import LEAST_COVERAGE
from dockcast.city.timeline import EMPTY, FULL, OUT_OF_SERVICE, Timeline


@dataclass
class Riders:
    """A timeline's steps in stock, shared out between riders and vans.

    Attributes:
        trips: The trips made, by direction (departures, arrivals), hour of the period and station. NaN where too
            little of the hour was seen.
        van_moves: The steps that were likelier a van's: `station`, the `time` of the row that showed each, and `bikes`,
            which is positive where it left some. A van that moves one or two at an open station passes for riders.
    """

    trips: np.ndarray
    van_moves: pl.DataFrame


def read_riders(timeline: Timeline, settings: EstimateSettings | None = None) -> Riders:
    """Estimate the trips made at each station, and the bikes that vans moved, from its stock alone.

    Trips are the falls and rises that were not vans', and the pairs of a pickup and a return that cancelled between
    two polls. A step counts in the hour of the poll that showed it.

    Args:
        timeline: The status.
        settings: The estimate's constants.

    Returns:
        The trips and the vans' moves in the timeline's period.
    """
    settings = settings or EstimateSettings()
    sampling, steps = sampling_of(timeline), timeline.scan.large_steps
    van_chance = van_chances(timeline, sampling, settings)
    trips = seen_bikes(timeline, sampling, np.abs(steps["size"]) * (1 - van_chance))
    cancelled = _cancelled_per_hour(trips, timeline, sampling, settings)
    trips /= np.maximum(sampling.exposure, LEAST_COVERAGE)
    trips += cancelled + settings.linked_per_hour * sampling.interval * trips.mean(axis=0)
    trips[:, sampling.exposure < LEAST_COVERAGE] = np.nan

    is_believed = sampling.exposure[step_cells(timeline)] > 0
    moves = steps[(van_chance > 0.5) & is_believed & (steps["time"] >= timeline.period[0])]
    van_moves = pl.DataFrame({"station": moves["station"], "time": moves["time"], "bikes": moves["size"].astype(int)})
    return Riders(trips[:, timeline.own_hours], van_moves)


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
