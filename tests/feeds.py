"""Status for tests: frames with `station`, `time` in UTC microseconds, `bikes` and `docks`."""

import numpy as np

from dockcast.core.clock import MINUTE, zoned


def simulated_status(world, operations, minutes):
    polls = np.arange(world.hours.dt.epoch("us")[0], world.end, minutes * MINUTE)
    status = operations.status(polls).drop_nulls()
    return status.with_columns(world.station_table["station"].gather(status["station"]))


def add_feed(city, status):
    city.add(status.with_columns(zoned(status["time"], "UTC")), timezone="Europe/London")
    return city
