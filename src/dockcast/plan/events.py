"""Riders' pickups and returns one by one, played against the stations' stock."""

from typing import NamedTuple

import numpy as np

from dockcast.core.compiled import compiled

ALONE = -1


class Events(NamedTuple):
    """Pickups and returns in order of time.

    Attributes:
        minute: When, from the start of the replay.
        station: Where.
        change: -1 for a pickup, and 1 for a return.
        pickup: For a return, the number of the event that began its journey. Otherwise, or if unknown, `ALONE`.
        nearest: By station, the others from near to far, for riders who find it full. With no columns, such a rider's
            bike is lost to the replay.
        walkable: By station, the others that riders walk to, nearest first, padded with `ALONE`.
    """

    minute: np.ndarray
    station: np.ndarray
    change: np.ndarray
    pickup: np.ndarray
    nearest: np.ndarray
    walkable: np.ndarray

    def with_walks(self, walkable: np.ndarray, metres: np.ndarray) -> "Events":
        """The same riders, who walk where `walkable` is true, station by station."""
        order = np.argsort(np.where(walkable, metres, np.inf), axis=1)[:, : walkable.sum(axis=1).max()]
        return self._replace(walkable=np.where(np.take_along_axis(walkable, order, axis=1), order, ALONE))


def scattered(counts: np.ndarray, seed: int) -> Events:
    """Counts by direction, hour and station, at random times within their hours. A fraction is rounded at random."""
    random = np.random.default_rng(seed)
    whole = np.floor(counts + random.random(counts.shape)).astype(np.int64)
    direction, hour, station = np.unravel_index(np.repeat(np.arange(whole.size), whole.ravel()), whole.shape)
    minute = (hour + random.random(len(hour))) * 60
    order = np.argsort(minute)
    nowhere = np.zeros((counts.shape[2], 0), np.int64)
    return Events(minute[order], station[order], 2 * direction[order] - 1, np.full(len(order), ALONE), nowhere, nowhere)


def journeys(
    start: np.ndarray, end: np.ndarray, origin: np.ndarray, destination: np.ndarray, metres: np.ndarray
) -> Events:
    """Trips as linked events. A station below zero, or a time below zero or NaN, is outside the replay."""
    minute, station = np.concatenate([start, np.maximum(end, start)]), np.concatenate([origin, destination])
    inside = np.flatnonzero((station >= 0) & (minute >= 0))
    order = inside[np.argsort(minute[inside], kind="stable")]
    number = np.full(len(minute), ALONE)
    number[order] = np.arange(len(order))
    is_return = order >= len(start)
    pickup = np.where(is_return, number[order - len(start)], ALONE)
    nearest, nowhere = np.argsort(metres, axis=1, kind="stable"), np.zeros((len(metres), 0), np.int64)
    return Events(minute[order], station[order], 2 * is_return - 1, pickup, nearest, nowhere)


@compiled
def play(events: Events, first: int, until: float, bikes: np.ndarray, capacity: np.ndarray, lost: np.ndarray) -> int:
    """Play events from number `first` to a time, changing `bikes` and marking `lost`. Returns the next one's number.

    A rider who is served within a walk is not lost. A lost pickup never arrives, and a lost return goes to the nearest
    free dock.
    """
    event = first
    while event < len(events.minute) and events.minute[event] < until:
        station, change, pickup = events.station[event], events.change[event], events.pickup[event]
        if pickup != ALONE and lost[pickup]:
            pass
        elif 0 <= bikes[station] + change <= capacity[station]:
            bikes[station] += change
        elif not _serve(events.walkable[station], change, bikes, capacity):
            lost[event] = True
            if change > 0:
                _serve(events.nearest[station], change, bikes, capacity)
        event += 1
    return event


@compiled
def _serve(stations: np.ndarray, change: int, bikes: np.ndarray, capacity: np.ndarray) -> bool:
    """Serve a rider at the first of these stations that can, if any."""
    for station in stations:
        if station != ALONE and 0 <= bikes[station] + change <= capacity[station]:
            bikes[station] += change
            return True
    return False
