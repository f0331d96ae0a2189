import numpy as np
import polars as pl
import pytest
from helpers import LONDON

from dockcast import City
from dockcast.core.clock import DAY, HOUR, MINUTE, QUARTER
from dockcast.simulate import World, operate


@pytest.mark.parametrize("kept", [["start_time", "start_station"], ["start_time", "end_time", "start_station"]])
def test_a_file_without_ends_does_not_teach_that_nothing_arrives(town, city, kept):
    trips = town.table("trips").filter(pl.col("start_time").dt.month() == 1)
    is_late = pl.col("start_time").dt.day() > 17
    city.add(trips.filter(~is_late), trips.filter(is_late).select(kept), **LONDON)
    at_stations = city.forecast().filter(pl.col("station") != "(no station)")
    assert at_stations["arrivals"].sum() == pytest.approx(at_stations["departures"].sum(), rel=0.15)


def test_polls_from_a_clock_that_was_set_back_are_not_demand(tmp_path):
    world = World(stations=20, days=6, trips_per_day=500)
    polls = world.hours.dt.epoch("us")[0] + QUARTER * np.arange(4, 6 * 96)
    status = operate(world).status(polls)
    is_set_back = (pl.col("time") - polls[0]).is_between(4 * DAY + 6 * HOUR, 4 * DAY + 14 * HOUR)

    def departures(name, times):
        city = City(tmp_path / name)
        city.add(status.with_columns(time=times.cast(pl.Datetime("us", "UTC"))), **LONDON)
        return city.table("counts").filter(pl.col("time").dt.day() == 3)["departures"].sum()

    jumped = pl.col("time") - is_set_back * (2 * DAY + 7 * MINUTE)
    assert departures("jumped", jumped) <= 1.1 * departures("clean", pl.col("time"))
