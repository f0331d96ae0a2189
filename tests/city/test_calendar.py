from datetime import datetime

import polars as pl
import pytest

from dockcast.city.calendar import city_weekend, country_weekend
from dockcast.city.catalog import Folder
from dockcast.city.snapshot import Snapshot
from dockcast.city.weather import weather_table
from dockcast.demand.city import conditions_at


@pytest.mark.parametrize(
    ("country", "weekend"),
    [("IL", (5, 6)), ("eg", (5, 6)), ("IR", (5,)), ("JP", (6, 7)), ("GB-SCT", (6, 7)), (None, (6, 7))],
)
def test_a_countrys_weekend(country, weekend):
    assert country_weekend(country) == weekend


@pytest.fixture
def tel_aviv(city):
    city.add(pl.DataFrame({"start_time": ["2024-03-13 08:00"], "start_station": ["1"]}), timezone="Asia/Jerusalem")
    return Snapshot.of(Folder(city.path))


def test_the_weekend_follows_from_the_time_zone(tel_aviv):
    assert city_weekend(tel_aviv) == (5, 6)


def test_conditions_mark_the_weekend_on_the_citys_clock(tel_aviv):
    hours = pl.datetime_range(
        datetime(2024, 3, 14), datetime(2024, 3, 18), "1h", time_zone="Asia/Jerusalem", eager=True
    )
    marked = conditions_at(tel_aviv, hours, weather_table(tel_aviv)).filter("weekend")["time"]
    assert (marked[0], marked[-1]) == (datetime(2024, 3, 15), datetime(2024, 3, 16, 23))
