"""What `add` and `info` say was understood, and the options that correct it."""

from datetime import date

import pytest
from helpers import HEADER, LONDON, TRIPS, iso

from dockcast import DockcastError


def test_add_shows_each_layouts_roles_and_period(city, write):
    files = [
        write("a.csv", TRIPS),
        write("b.csv", TRIPS.replace("2024", "2025")),
        write("w.csv", "date,temperature\n2024-05-20,9\n"),
    ]
    change = city.add(*files, **LONDON)
    assert change.layouts.select("kind", "files", "from", "to").rows() == [
        ("trips", 2, date(2024, 5, 20), date(2025, 5, 21)),
        ("weather", 1, date(2024, 5, 20), date(2024, 5, 20)),
    ]
    assert "Read a.csv and 1 more as trips, 2024-05-20 to 2025-05-21" in str(change)
    assert "start_time=start_time" in str(change)


def test_unused_columns_and_notices_are_shown_by_add_and_by_info(city, write):
    change = city.add(write("log.csv", "station,time,bikes,spare\n1,2024-05-20 08:00,3,x\n"), **LONDON)
    for summary in (change, city.info()):
        assert "not used: spare" in str(summary)
        assert [(notice.code, notice.message[:8]) for notice in summary.notices] == [("no-docks", "log.csv:")]


def test_an_ignored_column_is_remembered(city, write):
    city.add(write("a.csv", TRIPS), ignore=["bike_id"], **LONDON)
    city.add(write("b.csv", TRIPS.replace("2024", "2025")))
    assert city.table("trips")["bike_id"].to_list() == [None] * 4


def test_a_mistyped_ignore_is_refused(city, write):
    with pytest.raises(DockcastError, match="bike_number"):
        city.add(write("a.csv", TRIPS), ignore=["bike_number"], **LONDON)


@pytest.mark.parametrize(
    ("text", "table", "column"),
    [(TRIPS, "trips", "start_time"), ("station,time,bikes\n1,2024-05-20 08:00,3\n", "status", "time")],
)
def test_a_files_clock_is_corrected_by_adding_it_again(city, write, text, table, column):
    city.add(path := write("a.csv", text), **LONDON)
    rows = city.table(table).height
    city.add(path, clock="UTC")
    city.add(path)
    assert iso(city.table(table)[column])[0] == "2024-05-20T09:00:00+01:00" and city.table(table).height == rows


def test_a_file_without_a_header_takes_its_siblings(city, write):
    city.add(write("a.csv", TRIPS), **LONDON)
    city.add(write("b.csv", TRIPS.removeprefix(HEADER).replace("2024", "2025")))
    assert city.table("trips")["bike_id"].to_list() == ["7", "8"] * 2


def test_weather_is_judged_in_the_zone_that_the_stations_of_the_same_add_show(city, write):
    days = "".join(f"2024-01-{day:02},{20 + day % 8}\n" for day in range(1, 29))
    with pytest.raises(DockcastError, match="what unit"):  # too warm for °C in a Chicago January
        city.add(write("w.csv", "date,temperature\n" + days), write("s.csv", "id,name,lat,lon\n1,Lake,41.88,-87.63\n"))


def test_info_calls_stations_by_their_names(city, write):
    city.add(write("t.csv", TRIPS), write("s.csv", "id,name,lat,lon,docks\nA1,Quay,51.5,-0.1,9999\n"))
    assert "Flagged stations: Quay: impossible capacity" in str(city.info())
    assert "Trips from 2024-05-20" in str(city.info())
