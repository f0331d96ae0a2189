from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from helpers import copy_of

from dockcast import DockcastError


def test_a_part_of_the_day_has_its_own_trips_and_rain(town, world):
    morning = town.days(hours=(7, 10))
    weather = (
        world.weather.filter(pl.col("time").dt.hour().is_between(7, 9))
        .group_by(date=pl.col("time").dt.date())
        .agg(pl.sum("precipitation"))
    )
    assert (
        (morning.labels % 3 == 0)
        == (morning.facts.select("date").join(weather, "date", maintain_order="left")["precipitation"].to_numpy() > 0)
    ).all()
    assert np.flatnonzero(morning.graphs.by_hour[:, :, 0].sum(axis=0)).tolist() == [7, 8, 9]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"cloud_cover": pl.lit(None)}, "no cloud cover"),
        ({"label": pl.col("label") // 3 * 3}, "None of the 126 days is cloudy or sunny"),
        ({"label": pl.when(pl.col("date").dt.day() < 3).then("label")}, "Too few days"),
    ],
)
def test_days_that_cannot_be_learnt_from(town, days, change, message):
    with pytest.raises(DockcastError, match=message):
        town.fit_days(days=replace(days, facts=days.facts.with_columns(**change)))


def test_the_weekend_is_the_countrys(town, tmp_path):
    city = copy_of(town, tmp_path)
    city.add(country="IL")
    assert city.days().facts.head(7).filter("day_off")["date"].dt.strftime("%a").to_list() == ["Fri", "Sat"]


def test_counts_give_the_departures_that_their_trips_did(town, days, city):
    city.add(town.table("counts"), town.table("stations"), timezone="Europe/London")
    counted = city.days()
    assert not counted.facts["from_trips"].any()
    np.testing.assert_array_equal(counted.graphs.departures, days.graphs.departures)
    np.testing.assert_array_equal(counted.graphs.by_station[:, :, :6], days.graphs.by_station[:, :, :6])


def test_hourly_conditions_stand_in_for_rain_and_cloud(town, world, city):
    hours = {0: "rain", 1: "cloudy", 2: "clear"}  # by the day of the month, in turn
    condition = (pl.col("time").dt.day() % 3).replace_strict(hours)
    weather = world.weather.head(24 * 30).select(
        "time", pl.col("temperature").alias("temperature (°C)"), condition=condition
    )
    city.add(town.table("trips"), weather, timezone="Europe/London")
    days = city.days()
    assert (days.labels[:6] % 3).tolist() == [1, 2, 0, 1, 2, 0]
    assert [notice.code for notice in days.notices] == ["labels-from-conditions"]
