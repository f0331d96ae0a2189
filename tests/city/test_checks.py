from datetime import datetime, timedelta

import numpy as np
import pytest

CHICAGO = {"timezone": "America/Chicago"}
TRIPS_BY_HOUR = np.array([2, 1, 0, 0, 0, 2, 8, 24, 36, 16, 10, 12, 14, 14, 12, 16, 26, 40, 28, 16, 10, 8, 5, 3])


def week(month, later=0, label="", stations=("A1", "B2", "C3")):
    """A commuters' week, with its times written some hours `later`."""
    chance = np.random.default_rng(month)
    hours = chance.choice(24, 900, p=TRIPS_BY_HOUR / TRIPS_BY_HOUR.sum()) + 24 * chance.integers(7, size=900)
    starts = (
        datetime(2023, month, 10) + timedelta(seconds=int(3600 * (hour + later + chance.random()))) for hour in hours
    )
    rows = (f"{start}{label},{stations[n % 3]},{stations[n % 2]},600\n" for n, start in enumerate(starts))
    return "start_time,start_station,end_station,duration_sec\n" + "".join(rows)


def codes(result):
    return [notice.code for notice in result.notices]


def test_ordinary_files_raise_nothing(city, write):
    assert codes(city.add(*(write(f"{month}.csv", week(month)) for month in (5, 6, 7)), **CHICAGO)) == []


@pytest.mark.parametrize(("later", "label", "clock"), [(0, " UTC", "America/Chicago"), (5, "", "UTC")])
def test_a_rush_hour_at_night_names_the_clock_that_mends_it(city, write, later, label, clock):
    path = write("t.csv", week(6, later, label))
    (notice,) = city.add(path, **CHICAGO).notices
    assert notice.code == "night-rush" and f"`clock={clock}`" in notice.message
    assert codes(city.info()) == ["night-rush"]
    assert codes(city.add(path, clock=clock)) == []
    assert city.table("trips")["start_time"].dt.hour().mode()[0] in (8, 17)


def test_a_rush_hour_that_jumps_names_the_file(city, write):
    files = [write(f"{month}.csv", week(month, later=-2 * (month == 6))) for month in (5, 6, 7)]
    (notice,) = city.add(*files, **CHICAGO).notices
    assert notice.code == "rush-jumps" and notice.message.startswith("6.csv: the rush hour is 2 hours earlier")


def test_a_file_whose_stations_no_other_knows(city, write):
    other = write("7.csv", week(7, stations=("X1", "Y2", "Z3")))
    (notice,) = city.add(write("5.csv", week(5)), write("6.csv", week(6)), other, **CHICAGO).notices
    assert (notice.code, notice.stations) == ("strange-stations", ("X1", "Y2", "Z3"))
