import os
from datetime import date, datetime, timedelta

import numpy as np
import polars as pl
import pytest
from helpers import LONDON, iso

from dockcast.city.weather import weather_table
from dockcast.city.weather_checks import weather_notices
from dockcast.core.clock import parse_moment

ISSUES = "issued,date,temperature\n2024-05-18 06:00,2024-05-20,11\n2024-05-19 06:00,2024-05-20,12\n"


def known(city, moment, **options):
    table = weather_table(city.snapshot(), parse_moment(moment, "Europe/London"), **options)
    return table.select("source", "temperature").rows()


@pytest.mark.parametrize(
    ("moment", "expected"),
    [
        ("2024-05-18T06:00", []),
        ("2024-05-18T06:01", [("forecast", 11)]),
        ("2024-05-20T23:59", [("forecast", 12)]),
        ("2024-05-21T00:00", [("observed", 15)]),
    ],
)
def test_only_what_was_known_then_is_given(city, write, moment, expected):
    city.add(write("a.csv", ISSUES), write("b.csv", "date,temperature\n2024-05-20,15\n"), **LONDON)
    assert known(city, moment) == expected


def test_an_hour_is_known_once_it_has_ended(city, write):
    city.add(write("a.csv", "time,temperature\n2024-05-20 10:00,15\n2024-05-20 11:00,16\n"), **LONDON)
    assert known(city, "2024-05-20T11:59") == [("observed", 15)]


def test_later_observations_can_be_kept_without_later_forecasts(city, write):
    city.add(write("a.csv", ISSUES), write("b.csv", "date,temperature\n2024-05-21,15\n"), **LONDON)
    assert known(city, "2024-05-19", later_observations=True) == [("forecast", 11), ("observed", 15)]


def test_a_later_issue_wins_whenever_it_was_added(city, write):
    city.add(write("a.csv", "issued,date,temperature\n2024-05-19,2024-05-20,12\n"), **LONDON)
    city.add(write("b.csv", "issued,date,temperature\n2024-05-18,2024-05-20,11\n"))
    assert city.table("weather")["temperature"].to_list() == [12]


def test_a_newer_file_wins_and_the_loser_is_a_conflict(city, write):
    city.add(write("forecast.csv", "date,temperature\n2024-05-20,11\n"), **LONDON)
    city.add(write("forecast (1).csv", "date,temperature\n2024-05-20,12\n"))
    assert city.table("weather")["temperature"].to_list() == [12]
    assert city.table("conflicts")["file"].to_list() == ["forecast.csv"]


def test_the_citys_zone_decides_whether_a_unit_is_asked_for(city, write):
    with pytest.raises(ValueError, match="`units=temperature=UNIT`"):
        city.add(write("w.csv", "date,temperature\n2024-01-20,28\n2024-01-21,31\n"), timezone="America/Chicago")


def test_a_forecast_is_dated_by_its_saving_and_its_past_days_are_observed(city, write):
    path = write("forecast.csv", "date,temperature\n2024-05-19,11\n2024-05-20,12\n2024-05-21,13\n")
    saved = datetime.fromisoformat("2024-05-20T07:00+01:00")
    os.utime(path, (saved.timestamp(), saved.timestamp()))
    city.add(path, **LONDON)
    weather = city.table("weather")
    assert weather["source"].to_list() == ["observed", "forecast", "forecast"]
    assert iso(weather["issued"]) == [None, saved.isoformat(), saved.isoformat()]


def test_an_export_reads_back_the_same(city, write, tmp_path):
    city.add(
        write("a.csv", ISSUES), write("b.csv", "time,temperature\n2024-05-19 10:00,15\n2024-05-19 11:00,9\n"), **LONDON
    )
    city.export("weather", tmp_path / "out.csv")
    other = type(city)(tmp_path / "other")
    other.add(tmp_path / "out.csv", **LONDON)
    assert other.table("weather").equals(city.table("weather"))


def month(first, warmest_at=15, **columns):
    times = pl.datetime_range(first, first + timedelta(30), "1h", eager=True, closed="left")
    swing = 4 * np.cos((times.dt.hour().to_numpy() - warmest_at) * np.pi / 12)
    usual = {"temp_c": 6, "wind_m/s": 4, "rain_mm": 0.1} | columns
    return pl.DataFrame({"time": times}).with_columns(**usual).with_columns(pl.col("temp_c") + swing)


@pytest.mark.parametrize(
    ("change", "said"),
    [
        ({"temp_c": 28}, "28 °C in January"),
        ({"wind_m/s": 15}, "wind averages 15"),
        ({"rain_mm": 2.54}, "61 mm a day"),
        ({"rain_mm": 0.004}, "0.10 mm"),
        ({"warmest_at": 21}, "warmest at 21:00"),
    ],
)
def test_implausible_weather_is_said(city, change, said):
    city.add(month(date(2024, 1, 1), **change), **LONDON)
    assert [said in notice.message for notice in weather_notices(city.snapshot())] == [True]


@pytest.mark.parametrize(("zone", "usual"), [("Europe/London", 6), ("Australia/Sydney", 28), ("America/Winnipeg", -20)])
def test_a_places_own_january_passes(city, zone, usual):
    city.add(month(date(2024, 1, 1), temp_c=usual), timezone=zone)
    assert weather_notices(city.snapshot()) == []
