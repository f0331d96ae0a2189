"""Newer data beats older, a correction replaces what it corrects, and no slip loses anything."""

import os
from datetime import datetime, timedelta

import pandas as pd
import polars as pl
import pytest
from helpers import HEADER, LONDON, TRIPS, contents, dockcast, tallies
from polars.testing import assert_frame_equal

from dockcast import City, DockcastError


def weather(temperature):
    return f"date,temperature\n2024-05-20,{temperature}\n"


def temperatures(city):
    return city.table("weather")["temperature"].to_list()


@pytest.mark.parametrize(
    ("older", "newer"),
    [
        (("forecast.csv", 0), ("forecast (1).csv", 0)),
        (("forecast (9).csv", 0), ("forecast (10).csv", 0)),
        (("forecast (1).csv", 0), ("forecast.csv", 60)),
        (("old.csv", 0), ("new.csv", 60)),
        (("a.csv", 0.2), ("b.csv", 0)),
        (("forecast-2024-05-18.csv", 60), ("forecast-2024-05-19.csv", 0)),
    ],
)
@pytest.mark.parametrize("order", [1, -1])
def test_the_newer_file_wins_whenever_it_is_added(city, write, older, newer, order):
    paths = []
    for (name, seconds), temperature in ((older, 11), (newer, 12)):
        os.utime(path := write(name, weather(temperature)), (0, 1.75e9 + seconds))
        paths.append(path)
    for path in paths[::order]:
        city.add(path, **LONDON)
    assert temperatures(city) == [12]
    assert city.table("conflicts")["file"].to_list() == [older[0]]


def test_the_frame_added_last_wins(city):
    for temperature in (11, 14, 12, 13, 11):
        city.add(pl.DataFrame({"date": ["2024-05-20"], "temperature": [temperature]}), **LONDON)
        assert temperatures(city) == [temperature]


def test_a_file_changed_back_wins_again(city, write):
    for temperature in (11, 12, 11):
        city.add(write("weather.csv", weather(temperature)), **LONDON)
        assert temperatures(city) == [temperature]


def test_rows_that_differ_are_conflicts_and_not_duplicates(city, write):
    counts = "station,time,departures\n1,2024-05-20 08:00,3\n1,2024-05-20 09:00,4\n"
    city.add(write("a.csv", counts), write("b.csv", counts.replace(",4", ",5")), **LONDON)
    assert tallies(city) == (2, 1, 1)
    assert city.table("conflicts")["conflict"].str.head(16).to_list() == ["line 3 conflicts"]


def trips(numbers, *, ids=True, shift=timedelta(), alike=False):
    """A trip every five hours. With `ids` as "lines", each export numbers its own."""
    lines = []
    for line, n in enumerate(numbers):
        start = datetime(2024, 5, 1) + timedelta(hours=5 * n) + shift
        trip = {True: n, False: "", "lines": line}[ids]
        ride = (10, "A1,B2") if alike else (5 + n % 17, f"A{n % 3},B{n % 4}")
        lines.append(f"{trip},,{start},{start + timedelta(minutes=ride[0])},{ride[1]}\n")
    return HEADER + "".join(lines)


CORRECTIONS = {
    "a station": lambda text: text.replace("A1,B1", "A1,Typo", 1),
    "the first time": lambda text: text.replace("2024-05-01 00:00:00", "2024-04-30 23:58:00"),
    "the year of the last": lambda text: text.replace("2024-05-07 01:", "2025-05-07 01:"),
    "a test trip at the end": lambda text: text + "99,,2024-05-09 08:00:00,2024-05-09 08:05:00,A1,B1\n",
    "a test trip in between": lambda text: text + "99,,2024-05-03 08:01:00,2024-05-03 08:05:00,A1,B1\n",
}


@pytest.mark.parametrize("ids", [True, False])
@pytest.mark.parametrize("fault", [*CORRECTIONS, "an hour early", "an hour late"])
def test_a_corrected_file_replaces_its_earlier_version(city, tmp_path, write, ids, fault):
    right = trips(range(30), ids=ids)
    shifted = trips(range(30), ids=ids, shift=timedelta(hours=1 if "late" in fault else -1))
    wrong = CORRECTIONS[fault](right) if fault in CORRECTIONS else shifted
    assert wrong != right
    city.add(write("trips.csv", wrong), **LONDON)
    city.add(path := write("trips.csv", right))
    (fresh := City(tmp_path / "fresh")).add(path, **LONDON)
    for name in ("trips", "stations"):
        assert_frame_equal(city.table(name), fresh.table(name))
    assert "replaced its earlier version" in city.table("conflicts")["conflict"].item()


@pytest.mark.parametrize("ids", [True, False, "lines"])
@pytest.mark.parametrize(
    "exports", [[(0, 20), (5, 25), (24, 40)], [(0, 3), (3, 6)], [(20, 40), (0, 20)], [(0, 40), (9, 15)]]
)
def test_a_rolling_export_loses_nothing(city, write, ids, exports):
    for export in exports:
        city.add(write("export.csv", trips(range(*export), ids=ids, alike=ids is False)), **LONDON)
    assert tallies(city) == (max(stop for _, stop in exports), 0, 0)


def test_a_stray_old_trip_in_an_export_does_not_erase_what_came_between(city, write):
    city.add(write("export.csv", trips(range(40))), **LONDON)
    city.add(write("export.csv", trips([-50, *range(30, 70)])))
    assert city.table("trips").height == 71


def test_an_export_of_other_stations_is_no_correction(city, write):
    city.add(write("export.csv", trips(range(20), ids=False)), **LONDON)
    other = trips(range(20), ids=False, shift=timedelta(minutes=7)).replace("A", "C")
    city.add(write("export.csv", other))
    assert city.table("trips").height == 40


def test_corrected_counts_replace_their_earlier_version(city, write):
    counts = "station,time,departures\n" + "".join(f"{s},2024-05-20 0{h}:00,3\n" for h in range(6, 9) for s in "12")
    city.add(write("counts.csv", counts.replace("\n2,", "\n22,")), **LONDON)
    city.add(write("counts.csv", counts))
    assert city.table("counts")["departures"].sum() == 18


@pytest.mark.parametrize(
    ("wrong", "right"),
    [
        ("date,holiday\n2024-02-13,Fair\n2024-06-01,Fete\n", "date,holiday\n2024-02-14,Fair\n2024-06-01,Fete\n"),
        ("event,start\nMatch,2024-02-17 15:00\nGig,2024-03-01 20:00\n", "event,start\nMatch,2024-02-17 15:00\n"),
        ("station,operator_id\nA1,B2\n", "station,operator_id\nC3,B2\n"),
    ],
)
def test_other_corrected_tables_replace_their_earlier_version(city, write, wrong, right):
    city.add(write("table.csv", wrong), **LONDON)
    city.add(write("table.csv", right))
    assert city.info().files["rows"].to_list() == [right.count("\n") - 1]


@pytest.mark.parametrize("name", ["", " ", "/"])
def test_removing_no_name_removes_nothing(city, write, monkeypatch, name):
    city.add(path := write("trips.csv", TRIPS), **LONDON)
    monkeypatch.chdir(path.parent)
    before = contents(city.path)
    with pytest.raises(DockcastError, match="names no file"):
        city.remove(name)
    assert contents(city.path) == before


@pytest.mark.parametrize("command", ["add", "remove"])
def test_the_command_line_refuses_an_empty_name(city, write, command):
    city.add(path := write("trips.csv", TRIPS), **LONDON)
    assert dockcast(command, city.path, "", cwd=path.parent).returncode == 2
    assert tallies(city) == (2, 0, 0)


@pytest.mark.parametrize("text", [TRIPS, "station,time,bikes\n1,2024-05-20 08:00,3\n"])
def test_a_file_whose_name_is_not_utf8_is_added_and_removed(city, write, text):
    city.add(path := write(os.fsdecode(b"caf\xe9/m\xe4rz.csv"), text), **LONDON)
    assert tallies(city)[0] == text.count("\n") - 1
    city.remove(path)
    assert city.info().files.is_empty()


def test_an_export_does_not_overwrite_the_city(city, write):
    city.add(write("trips.csv", TRIPS), **LONDON)
    with pytest.raises(DockcastError, match="part of the city"):
        city.export("trips", city.path / "city.json")


@pytest.mark.parametrize(
    "frame",
    [
        pl.DataFrame(),
        pl.DataFrame({"start_time": pl.Series([object()], dtype=pl.Object)}),
        pl.DataFrame({"start_time": [[1, 2]], "start_station": [{"a": 1}]}),
        pl.DataFrame({"start_time": [b"\xff"], "start_station": [None]}),
        pd.DataFrame([[1, 2]], columns=["start_time", "start_time"]),
        {"start_time": ["2024-05-20 08:00"]},
        None,
    ],
)
def test_an_unusable_frame_gets_a_clear_message(city, frame):
    with pytest.raises(DockcastError):
        city.add(frame, **LONDON)
