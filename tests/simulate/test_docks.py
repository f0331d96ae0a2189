import numpy as np
import polars as pl
import pytest

from dockcast.core.clock import DAY, MINUTE
from dockcast.simulate import World, operate

WORLD = World(stations=8, days=3, trips_per_day=500)
START = int(WORLD.hours.dt.epoch("us")[0])


@pytest.fixture(scope="module")
def operations():
    return operate(WORLD, vans=1)


def test_every_wanted_trip_is_made_or_turned_away(operations):
    lost = operations.turned_away.filter(side="pickup").height
    assert operations.trips.height + lost == pl.concat(WORLD.weeks()).height


def test_riders_and_vans_explain_each_stations_stock(operations):
    trips, vans = operations.trips, operations.van_visits
    net = np.bincount(trips["destination"]) - np.bincount(trips["origin"]) + np.bincount(vans["station"], vans["bikes"])
    assert operations.status(np.array([WORLD.end + DAY]))["bikes"].to_list() == list(operations.capacity // 2 + net)


def test_true_minutes_are_those_of_very_frequent_polls(operations):
    polls = operations.status(np.arange(START + DAY, START + 2 * DAY, MINUTE // 60))
    sampled = polls.group_by("station").agg((pl.col("bikes") == 0).sum() / 60).sort("station")["bikes"]
    np.testing.assert_allclose(operations.minutes(START + DAY, START + 2 * DAY)["minutes_empty"], sampled, atol=0.05)
