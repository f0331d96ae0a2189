"""What is recorded when stations run empty or full."""

import heapq

import numpy as np
import polars as pl

from dockcast.core.clock import QUARTER
from dockcast.simulate.world import World


def limited_by_docks(world: World, wanted: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The trips that found a bike, and each station's bikes every quarter of an hour.

    Stations are set half full at 03:00. A rider who finds a station full goes on to the nearest free dock.
    """
    capacity = world.station_table["capacity"].to_numpy()
    start, end, origin, destination = (wanted[name].to_list() for name in ("start", "end", "origin", "destination"))
    instants = world.hours.dt.epoch("us")
    resets = set(instants.filter(world.hours.dt.hour() == 3))
    ticks = np.arange(start[0] // QUARTER * QUARTER, start[-1] + 1, QUARTER)
    snapshot, arrival, departure = range(3)
    events = [(int(tick), snapshot, 0) for tick in ticks] + [(time, departure, trip) for trip, time in enumerate(start)]
    heapq.heapify(events)
    bikes, served, history = capacity // 2, np.zeros(len(start), bool), []
    while events:
        time, what, trip = heapq.heappop(events)
        if what == snapshot:
            bikes = capacity // 2 if time in resets else bikes
            history.append(bikes.copy())
        elif what == departure and bikes[origin[trip]]:
            bikes[origin[trip]] -= 1
            served[trip] = True
            heapq.heappush(events, (end[trip], arrival, trip))
        elif what == arrival:
            destination[trip] = int(np.where(bikes < capacity, world.metres[destination[trip]], np.inf).argmin())
            bikes[destination[trip]] += bikes[destination[trip]] < capacity[destination[trip]]
    stock = np.ravel(history)
    status = pl.DataFrame(
        {
            "station": np.tile(np.arange(world.stations), len(ticks)),
            "time": np.repeat(ticks, world.stations),
            "bikes": stock,
            "docks": np.tile(capacity, len(ticks)) - stock,
        }
    )
    return wanted.with_columns(destination=pl.Series(destination)).filter(served), status
