"""Faults in operators' trip files that no single row shows."""

from datetime import datetime, timedelta

import polars as pl
import pytest
from helpers import HEADER, LONDON, iso, tallies

from dockcast import DockcastError

PLAIN = "start_time,end_time,start_station,end_station\n"


def rides(count, day=20):
    return [f"2024-05-{day} 08:{n:02}:10,2024-05-{day} 09:{n:02}:10,A{n % 3},A{(n + 1) % 3}\n" for n in range(count)]


def codes(change):
    return [notice.code for notice in change.notices]


def test_a_file_that_holds_every_trip_twice_gives_each_once(city, write):
    assert codes(city.add(write("t.csv", PLAIN + "".join(rides(5) * 2)), **LONDON)) == ["rows-doubled"]
    assert tallies(city) == (5, 5, 0)


def test_a_doubled_day_is_halved_and_friends_on_other_days_stay(city, write):
    city.add(write("t.csv", PLAIN + "".join(rides(12) * 2 + rides(30, 21) + rides(2, 21))), **LONDON)
    assert tallies(city) == (44, 12, 0)


@pytest.mark.parametrize("files", [1, 2])
def test_one_trip_told_two_ways_is_a_conflict_and_no_duplicate(city, write, files):
    rows = [f"1,7,2024-05-20 08:00:00,2024-05-20 08:10:00,A1,{end}\n" for end in ("B2", "C3")]
    texts = ["".join(rows)] if files == 1 else rows
    city.add(*(write(f"{n}.csv", HEADER + text) for n, text in enumerate(texts)), **LONDON)
    assert tallies(city) == (1, 0, 1)
    assert city.table("conflicts").height == 1


def test_one_booking_of_two_bikes_is_two_trips(city, write):
    city.add(write("t.csv", HEADER + "".join(f"1,{bike},{rides(1)[0]}" for bike in (7, 8))), **LONDON)
    assert tallies(city) == (2, 0, 0)


@pytest.mark.parametrize(
    ("header", "values", "demand"),
    [
        ("UserRole", ["Subscriber", "Maintenance", "Subscriber"], 2),
        ("member_type", ["Member", "Staff", "Casual"], 2),
        ("is_rebalancing", ["0", "1", "0"], 2),
        ("member_type", ["Student", "Staff", "Faculty"], 3),
        ("member_type", ["Annual", "Employee Pass", "Annual"], 3),
    ],
)
def test_staff_moves_are_kept_and_are_not_demand(city, write, header, values, demand):
    rows = [f"{value},{ride}" for value, ride in zip(values, rides(3), strict=True)]
    city.add(write("t.csv", f"{header},{PLAIN}{''.join(rows)}"), **LONDON)
    assert city.table("trips").height == 3
    assert city.table("counts")["departures"].sum() == demand


def test_a_ride_that_ends_on_day_zero_never_ended(city, write):
    city.add(write("t.csv", PLAIN + "".join(rides(3)) + "2024-05-20 10:00:00,0000-00-00 00:00:00,A1,A2\n"), **LONDON)
    assert city.table("trips")["end_time"].is_null().to_list() == [False, False, False, True]


def test_days_that_a_spreadsheet_took_for_months_are_put_back(city, write):
    starts = ["2023-11-03 08:00:00", "2023-12-03 08:00:00", "13/03/2023 08:00", "14/03/2023 08:00"]
    city.add(write("t.csv", "start_time,from,to\n" + "".join(f"{start},1,2\n" for start in starts)), **LONDON)
    assert [time[:10] for time in iso(city.table("trips")["start_time"])] == [f"2023-03-{day}" for day in range(11, 15)]


def test_a_ride_past_midnight_with_one_date(city, write):
    city.add(write("t.csv", "date,start time,end time,from,to\n2024-05-20,23:55,00:05,1,2\n"), **LONDON)
    assert iso(city.table("trips")["end_time"]) == ["2024-05-21T00:05:00+01:00"]


def test_a_frames_durations_may_be_timedeltas(city):
    frame = {"start_time": datetime(2024, 5, 20, 8), "from": 1, "to": 2, "duration": timedelta(minutes=17, seconds=15)}
    city.add(pl.DataFrame([frame]), **LONDON)
    assert iso(city.table("trips")["end_time"]) == ["2024-05-20T08:17:15+01:00"]


def test_garbled_names_are_noticed_and_an_encoding_mends_them(city, write):
    names = ["青松公園", "白石大橋", "明月車站"]
    text = PLAIN + "".join(rides(6))
    for n, name in enumerate(names):
        text = text.replace(f"A{n}", name)
    damaged = write("b.csv", text.replace("05-20", "06-20").encode() + b"2024-06-20 12:00:00,,\xe7\x99?,\n")
    change = city.add(write("a.csv", text), damaged, **LONDON)
    assert any("`encoding=" in notice.message for notice in change.notices)
    city.add(damaged, encoding="utf-8")
    assert city.table("stations").height == 4


def test_an_unknown_encoding_is_refused(city, write):
    with pytest.raises(DockcastError, match="klingon"):
        city.add(write("t.csv", PLAIN + "".join(rides(1))), encoding="klingon", **LONDON)


def test_a_holiday_flag_with_a_decimal_comma(city, write):
    from dockcast.city.calendar import city_holidays

    city.add(write("h.csv", "date;holiday\n2024-05-20;0,0\n2024-05-21;1,0\n"), **LONDON)
    assert [day.day for day in city_holidays(city.snapshot(), 2024, 2024)] == [21]


def test_a_clock_does_not_overrule_a_real_offset(city, write):
    city.add(write("t.csv", "start_time,from,to\n2024-05-20T08:00:00+01:00,1,2\n"), clock="Asia/Tokyo", **LONDON)
    assert iso(city.table("trips")["start_time"]) == ["2024-05-20T08:00:00+01:00"]


def test_ends_that_share_nothing_under_unknown_words_are_asked_about(city, write):
    rows = "".join(f"{n},2024-05-20 08:0{n},2024-05-20 09:00,{100 + n},{200 + n}\n" for n in range(4))
    with pytest.raises(DockcastError, match="start_station=start_xq"):
        city.add(write("t.csv", "trip_id,start_time,end_time,start_xq,end_xq\n" + rows), **LONDON)


@pytest.mark.parametrize("text", ["utc_start_time,from,to\n{},1,2\n", "start_time,from,to,timezone\n{},1,2,UTC\n"])
def test_utc_may_be_said_in_front_or_in_a_column(city, write, text):
    city.add(write("t.csv", text.format("2024-05-20 07:00")), **LONDON)
    assert iso(city.table("trips")["start_time"]) == ["2024-05-20T08:00:00+01:00"]


def test_a_dated_list_of_stations_is_not_trips(city, write):
    rows = "".join(
        f"{name},{name.title()},51.5{n},-0.1{n},2024-05-20 08:00\n" for n, name in enumerate(["plain", "hill", "dale"])
    )
    assert city.add(write("s.csv", "station_id,name,lat,lon,updated\n" + rows)).files["kind"].to_list() == ["stations"]


def test_an_encoding_that_the_file_is_not_in_is_refused(city, write):
    with pytest.raises(DockcastError, match="encoding="):
        city.add(write("t.csv", PLAIN + "".join(rides(1))), encoding="utf-16", **LONDON)


def test_empty_docks_are_not_a_capacity(city, write):
    city.add(write("s.csv", "id,name,lat,lon,NUMBER_OF_EMPTY_DOCKS\n1,Elm St,51.5,-0.1,7\n"))
    assert city.table("stations")["capacity"].to_list() == [None]
