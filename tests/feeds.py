"""Status for tests: frames with `station`, `time` in UTC microseconds, `bikes` and `docks`."""

import numpy as np
import polars as pl

from dockcast.core.clock import HOUR, MINUTE, parse_moment, zoned

MONDAY = parse_moment("2024-05-20", "Europe/London")


def polls(hour, minutes, **stations):
    """Each station's bikes in nine docks, poll by poll from an hour of `MONDAY`. `x` is closed, and `-` is no row."""
    rows = [
        (name, MONDAY + hour * HOUR + poll * minutes * MINUTE, bikes, 9 - bikes, word != "x", word != "x")
        for name, stock in stations.items()
        for poll, word in enumerate(stock.split())
        if word != "-"
        for bikes in [4 if word == "x" else int(word)]
    ]
    return pl.DataFrame(rows, ["station", "time", "bikes", "docks", "is_renting", "is_returning"], orient="row")


def simulated_status(world, operations, minutes):
    polls = np.arange(world.hours.dt.epoch("us")[0], world.end, minutes * MINUTE)
    status = operations.status(polls).drop_nulls()
    return status.with_columns(world.station_table["station"].gather(status["station"]))


def add_feed(city, status):
    city.add(status.with_columns(zoned(status["time"], "UTC")), timezone="Europe/London")
    return city
