"""Riders who walk to a neighbour: a station matters less while its neighbours can spare what it will lack.

Discounting every station that merely has a neighbour lost more trips in replays, since neighbours tend to fail
together. The constants were chosen by replay with walking riders, on weeks before the benchmarks'.
"""

import numpy as np

from dockcast.core.errors import DockcastError, require_between
from dockcast.plan.travel import DETOUR

MAX_METRES = 2_000
MOST_DISCOUNT = 0.4  # of a station's losses, when its neighbours have plenty
TREND_HOURS = 4  # over which a station is judged to be heading for empty or for full
SPARE_HOURS = 2  # ahead, at which its neighbours' stock is judged
RESERVE = 2  # the bikes or docks that a neighbour needs for itself
AMPLE = 5  # spare bikes or docks that earn 1 - 1/e of the discount


def within_a_walk(street_metres: np.ndarray, walk_metres: float) -> np.ndarray:
    """Station by station: whether the straight line to another is at most `walk_metres`."""
    require_between(walk_metres, 0, MAX_METRES, "`walk_metres=`")
    return (street_metres < walk_metres * DETOUR) & ~np.eye(len(street_metres), dtype=bool)


def walking_weights(
    pickups: np.ndarray, returns: np.ndarray, capacity: np.ndarray, bikes: np.ndarray, walkable: np.ndarray
) -> np.ndarray:
    """By station: the weight of its losses. Rates are by station and hour, and `walkable` is station by station."""
    if walkable.shape != (len(bikes), len(bikes)):
        raise DockcastError(f"`walkable=` has shape {walkable.shape}. Give true or false for each pair of stations.")
    inflow = returns - pickups
    lacks_bikes = bikes + inflow[:, :TREND_HOURS].sum(axis=1) < capacity / 2
    stock = (bikes + inflow[:, :SPARE_HOURS].sum(axis=1)).clip(0, capacity)
    station, neighbour = np.nonzero(walkable)
    spare = np.where(lacks_bikes[station], stock[neighbour], (capacity - stock)[neighbour]) - RESERVE
    nearby = np.bincount(station, spare.clip(0) * (station != neighbour), len(bikes))
    return 1 - MOST_DISCOUNT * (1 - np.exp(-nearby / AMPLE))
