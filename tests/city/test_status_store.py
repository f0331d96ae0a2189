import json
import os
import pickle
import signal
import subprocess
import sys
from datetime import datetime, timedelta

import numpy as np
import polars as pl
import pytest
from helpers import LONDON, iso, tallies
from polars.testing import assert_frame_equal

from dockcast import City, DockcastError
from dockcast.city.status import merge
from dockcast.core.clock import DAY, MINUTE, SECOND, parse_moment

EIGHT = parse_moment("2024-05-20T08:00", "Europe/London")
HEADER = "station,time,bikes,docks\n"


def poll(number, bikes=(1, 2), ids="AB"):
    """The status of the `number`th poll, five minutes apart from 08:00."""
    stations = [
        {"station_id": station, "num_bikes_available": stock, "num_docks_available": 10 - stock}
        for station, stock in zip(ids, bikes, strict=True)
    ]
    return json.dumps({"last_updated": EIGHT // SECOND + 300 * number, "data": {"stations": stations}}).encode()


def station_list(number, capacity=10):
    stations = [
        {"station_id": station, "name": f"{station} Street", "lat": 51.5 + n / 100, "lon": -0.1, "capacity": capacity}
        for n, station in enumerate("AB")
    ]
    return json.dumps({"last_updated": EIGHT // SECOND + 300 * number, "data": {"stations": stations}}).encode()


def bikes(city):
    return city.table("status")["bikes"].to_list()


def test_status_comes_in_order_and_once(city, write):
    city.add(
        write("a.csv", HEADER + "2,2024-05-20 08:05,4,6\n1,2024-05-20 08:00,1,9\n2,2024-05-20 08:00,3,7\n"),
        write("b.csv", HEADER + "2,2024-05-20 08:05,4,6\n2,2024-05-20 08:10,5,5\n"),
        **LONDON,
    )
    snapshot = city.snapshot()
    assert pl.concat(snapshot.status())["bikes"].to_list() == [1, 3, 4, 5]
    assert snapshot.status_at(EIGHT + 5 * MINUTE)["bikes"].to_list() == [1, 4]
    assert snapshot.polls().tolist() == [EIGHT, EIGHT + 5 * MINUTE, EIGHT + 10 * MINUTE]
    assert snapshot.status_period() == (EIGHT, EIGHT + 10 * MINUTE)
    assert tallies(city) == (4, 1, 0)


@pytest.mark.parametrize("seed", range(4))
def test_any_adds_and_removes_give_the_newest_files_rows(city, write, monkeypatch, seed):
    monkeypatch.setattr(merge, "PART_ROWS", 40)
    random = np.random.default_rng(seed)
    files = {}
    for number in range(6):
        hours = random.integers(0, 400) + np.arange(random.integers(1, 40)) * random.integers(1, 9)
        rows = [(str(s), int(h), int(random.integers(2))) for h in hours for s in range(1, 5) if random.random() < 0.8]
        rows = [rows[at] for at in random.permutation(len(rows))]
        ahead, zone = (timedelta(hours=1), "") if number % 2 else (timedelta(), "Z")
        lines = [f"{s},{datetime(2024, 6, 1) + timedelta(hours=h) + ahead}{zone},{b},{9 - b}\n" for s, h, b in rows]
        os.utime(path := write(f"{'fedcba'[number]}.csv", HEADER + "".join(lines)), (0, 1e9 + 10 * number))
        files[path] = rows
    for at in random.permutation(6):
        city.add(list(files)[at], **LONDON)
    for at in sorted(random.choice(6, 2, replace=False), reverse=True):
        city.remove(path := list(files)[at])
        del files[path]

    newest = {(hour, station): stock for rows in files.values() for station, hour, stock in rows}
    every = [(hour, station, stock) for rows in files.values() for station, hour, stock in rows]
    start = parse_moment("2024-06-01T00:00Z", "UTC")
    table = city.table("status").select((pl.col("time").dt.epoch("us") - start) // (60 * MINUTE), "station", "bikes")
    assert table.rows() == sorted((*slot, stock) for slot, stock in newest.items())
    conflicts = sum(newest[hour, station] != stock for hour, station, stock in every)
    assert tallies(city) == (len(newest), len(every) - len(newest) - conflicts, conflicts)
    for then in random.integers(0, 700, 4).tolist():
        latest = {station: stock for hour, station, stock in table.rows() if hour <= then}
        assert city.snapshot().status_at(start + then * 60 * MINUTE)["bikes"].to_list() == [
            latest[station] for station in sorted(latest)
        ]


@pytest.mark.parametrize("is_restamped", [True, False])
def test_a_routine_poll_matches_no_stations_and_leaves_history_unread(city, monkeypatch, is_restamped):
    history = pl.DataFrame({"station": ["A", "B"] * 500, "time": EIGHT // SECOND - 600 * (1 + np.arange(1_000) // 2)})
    city.add(history.with_columns(bikes=3, docks=7), **LONDON)
    city.add_poll(poll(0), station_list(0))
    before = city.snapshot().catalog
    monkeypatch.setattr("dockcast.city.rebuild.identify", None)
    (city.path / "tables" / before.status[0].rows).write_text("a poll has no need of this")
    for number in range(1, 20):
        assert city.add_poll(poll(number), station_list(number * is_restamped)).files["kept"].to_list() == [2]
    after = city.snapshot().catalog
    assert len(after.sources) == len(before.sources) and after.tables == before.tables
    assert len(after.status) <= 5


def test_a_poll_from_a_wrong_year_does_not_slow_the_rest(city, monkeypatch):
    city.add_poll(poll(0), station_list(0))
    city.add_poll(poll(500_000))
    stray = city.snapshot().catalog.status[-1]
    monkeypatch.setattr("dockcast.city.rebuild.identify", None)
    city.add_poll(poll(1, (3, 4)))
    assert city.snapshot().catalog.status[-1] == stray and stray.size == 2
    assert city.snapshot().status_at(EIGHT + DAY)["bikes"].to_list() == [3, 4]


def test_a_poll_that_comes_again_stores_nothing(city):
    city.add_poll(poll(0), station_list(0))
    assert "2 were there already" in city.add_poll(poll(0), station_list(0)).headline
    assert tallies(city) == (4, 0, 0)


def test_a_station_that_appears_in_a_poll_joins_the_city(city):
    city.add_poll(poll(0), station_list(0))
    city.add_poll(poll(1, (7, 1, 2), "0AB"))
    assert city.table("status").select("station", "bikes").rows() == [("A", 1), ("B", 2), ("0", 7), ("A", 1), ("B", 2)]
    assert city.table("stations")["capacity"].to_list() == [10] * 3


def test_a_station_that_vanished_keeps_its_last_status(city):
    city.add_poll(poll(0), station_list(0))
    city.add_poll(poll(1, (3, 4)))
    for number in (2, 3, 4, 9_000):
        city.add_poll(poll(number, [5], "A"))
        assert city.snapshot().status_at(EIGHT + 99 * DAY)["bikes"].to_list() == [5, 4]


def test_capacities_are_known_through_time(city):
    for number, capacity in enumerate([10, 10, 15, 15, 10, 12]):
        city.add_poll(poll(number), station_list(number, capacity))
    snapshot = city.snapshot()
    known = [snapshot.stations_at(EIGHT + 5 * MINUTE * number)["capacity"][0] for number in range(6)]
    assert known == [10, 10, 15, 15, 10, 12]
    assert len(snapshot.catalog.of_kind("stations")) == 4


def test_before_any_list_a_capacity_is_what_bikes_and_docks_showed(city):
    city.add_poll(poll(0), **LONDON)
    city.add_poll(poll(1), station_list(1, 30))
    assert city.snapshot().stations_at(EIGHT)["capacity"].to_list() == [10, 10]


def test_an_unlisted_station_can_shrink(city, write):
    city.add(write("a.csv", HEADER + "1,2024-03-01 08:00,10,20\n1,2024-03-01 08:05,10,20\n"), **LONDON)
    city.add(write("b.csv", HEADER + "1,2024-05-01 08:00,5,5\n1,2024-05-01 08:05,5,4\n"))
    assert city.table("stations")["capacity"].to_list() == [10]


def test_a_polled_file_that_is_overwritten_loses_nothing(city, write):
    for number in range(3):
        city.add(write("station_status.json", poll(number, (number, 5))), **LONDON)
    assert bikes(city) == [0, 5, 1, 5, 2, 5]


def test_a_log_that_grows_is_stored_once(city, write):
    lines = [f"{station},2024-05-20 08:{minute}0,{minute},{9 - minute}\n" for minute in range(6) for station in "12"]
    for length in (4, 8, 12):
        city.add(write("log.csv", HEADER + "".join(lines[:length])), **LONDON)
    assert city.info().files.select("rows", "kept").rows() == [(12, 12)]


def test_a_corrected_log_overrules_its_earlier_version(city, write):
    log = HEADER + "".join(f"{station},2024-05-20 08:{minute}0,3,4\n" for minute in range(3) for station in "12")
    wrong = log.replace("2,2024-05-20 08:10", "2,2024-05-20 08:11").replace("08:00,3", "08:00,9", 1)
    for text, expected in ((wrong, [9, 3, 3, 3, 3, 3]), (log, [3] * 6)):
        city.add(write("log.csv", text), **LONDON)
        assert bikes(city) == expected
    assert city.table("conflicts").height == 2


def log_of(stations, times):
    return HEADER + "".join(f"{s},2024-05-{time},{n},{9 - n}\n" for n, time in enumerate(times) for s in stations)


@pytest.mark.parametrize(
    "later",
    [log_of("34", ["20 08:00", "20 08:10", "20 08:20"]), log_of("12", ["19 08:00", "20 08:30", "20 08:40"])],
    ids=["of other stations", "with a stray poll"],
)
def test_a_later_export_takes_nothing_that_it_does_not_cover(city, write, later):
    city.add(write("export.csv", log_of("12", ["20 08:00", "20 08:10", "20 08:20"])), **LONDON)
    city.add(write("export.csv", later))
    assert tallies(city) == (12, 0, 0)


def test_a_grown_folder_adds_only_its_new_snapshots_and_one_can_be_removed(city, write):
    paths = [write(f"feed/{number:03}.json", poll(number)) for number in range(60)]
    city.add(paths[0].parent, **LONDON)
    write("feed/060.json", poll(60))
    assert city.add(paths[0].parent).files["rows"].to_list() == [2]
    city.remove(paths[7])
    assert EIGHT + 35 * MINUTE not in city.snapshot().polls() and tallies(city) == (120, 0, 0)
    city.add(paths[0].parent)
    assert tallies(city) == (122, 0, 0)
    assert city.remove(paths[0].parent).headline.startswith("Removed 3 files")  # the bundle, and two on their own


def test_removing_status_takes_its_stations_too(city):
    city.add_poll(poll(0), **LONDON)
    city.remove("polls")
    assert city.info().files.is_empty() and city.table("stations").is_empty()
    assert city.snapshot().status_period() is None


def test_a_folder_called_polls_is_removed_alone(city, write, monkeypatch):
    city.add_poll(poll(0), **LONDON)
    city.add(path := write("polls/1.json", poll(1, (3, 4))))
    monkeypatch.chdir(path.parents[1])
    city.remove("polls")
    assert bikes(city) == [1, 2]


def test_correcting_the_time_zone_moves_only_local_times(city, write):
    local = write("a.csv", HEADER + "1,2024-03-31 01:30,1,9\n1,2024-03-31 12:00,2,8\n")
    city.add(local, write("b.csv", HEADER + "1,2024-03-31T12:00Z,3,7\n"), **LONDON)
    assert city.table("rejects").rows() == [("a.csv", 2, "a time that the clocks skipped")]
    city.add(timezone="Asia/Tokyo")
    assert [time[11:] for time in iso(city.table("status")["time"])] == [
        f"{t}:00+09:00" for t in ("01:30", "12:00", "21:00")
    ]


@pytest.mark.parametrize("order", [1, -1], ids=["oldest first", "newest first"])
def test_both_passes_of_a_repeated_hour_are_kept_in_order(city, write, order):
    times = ["00:40:02", "01:00:01", "01:20:03", "01:40:02", "01:00:04", "01:20:01", "01:40:05", "02:00:00"]
    lines = [f"1,2024-10-27 {time},{number},9\n" for number, time in enumerate(times)]
    city.add(write("log.csv", HEADER + "".join(lines[::order])), **LONDON)
    assert bikes(city) == list(range(8))


def test_stations_that_the_user_merges_have_one_row_at_a_time(city, write):
    city.add_poll(poll(0), **LONDON)
    city.add(matches := write("matches.csv", "station,operator_id\nA,B\n"))
    assert bikes(city) == [1] and city.table("conflicts").height == 1
    city.remove(matches)
    assert bikes(city) == [1, 2]


def test_several_undated_tables_are_refused(city, write):
    with pytest.raises(DockcastError, match="Nothing says when"):
        city.add(write("a.csv", "station,bikes\n1,2\n"), write("b.csv", "station,bikes\n1,3\n"), **LONDON)


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_exported_status_is_read_back(city, tmp_path, write, suffix):
    text = "station,time,bikes,docks,is_renting,num_bikes_disabled,num_ebikes_available,last_reported\n" + "".join(
        f"{station},2024-05-20T08:{minute}0Z,{minute},4,{minute % 2},1,0,2024-05-20T07:00Z\n"
        for minute in range(6)
        for station in "12"
    )
    city.add(write("log.csv", text), **LONDON)
    city.export("status", path := tmp_path / f"status.{suffix}")
    again = City(tmp_path / "again")
    again.add(path, **LONDON)
    assert_frame_equal(again.table("status"), city.table("status"))


def test_info_gives_the_period_the_interval_and_the_gaps(city, write):
    city.add(*(write(f"{number}.json", poll(number)) for number in (0, 1, 2, 3, 27, 28, 29)), **LONDON)
    info = city.info()
    assert "Status from 2024-05-20 08:00 to 2024-05-20 10:25, every 5 minutes; 1 gap, 2.0 hours" in str(info)
    assert iso(info.status.gaps.row(0)[:2]) == ["2024-05-20T08:15:00+01:00", "2024-05-20T10:15:00+01:00"]


def test_a_quiet_night_is_no_gap_in_a_log_of_changes_and_a_silent_day_is(city):
    minutes = np.arange(6 * 1_440)
    is_awake, is_broken = minutes % 1_440 < 900, (minutes > 4 * 1_440 + 60) & (minutes < 4 * 1_440 + 300)
    seconds = EIGHT // SECOND + 60 * minutes[is_awake & ~is_broken]
    random = np.random.default_rng(0)
    stock = random.integers(10, size=len(seconds))
    log = {
        "station": random.integers(20, size=len(seconds)),
        "last_reported": seconds,
        "bikes": stock,
        "docks": 9 - stock,
    }
    city.add(pl.DataFrame(log), **LONDON)
    assert city.info().status.gaps["hours"].to_list() == [4]


def test_a_reader_keeps_its_city_while_a_writer_changes_it(city):
    city.add_poll(poll(0), station_list(0))
    reader = city.snapshot()
    city.add_poll(poll(1, (3, 4)))
    city.remove("polls")
    for snapshot in (reader, pickle.loads(pickle.dumps(reader))):
        assert pl.concat(snapshot.status())["bikes"].to_list() == [1, 2] and snapshot.stations.height == 2


def test_what_a_reader_held_is_cleared_once_it_has_gone(city):
    city.add_poll(poll(0), station_list(0))
    reader = city.snapshot()
    city.add_poll(poll(1))
    del reader
    city.add_poll(poll(2))
    assert {path.name for path in city.path.glob("tables/*")} <= city.snapshot().catalog.table_names()


@pytest.mark.parametrize("moment", [0, 3])
def test_a_kill_loses_no_stored_poll(city, moment):
    city.add_poll(poll(0), station_list(0))
    dying = f"""
import itertools, os, dockcast
city = dockcast.City({str(city.path)!r})
city.add_poll({poll(1, (3, 4))!r})
calls, fsync = itertools.count(), os.fsync
os.fsync = lambda file: os.kill(os.getpid(), 9) if next(calls) == {moment} else fsync(file)
city.add_poll({poll(2)!r})"""
    assert subprocess.run([sys.executable, "-c", dying]).returncode == -signal.SIGKILL
    city.add_poll(poll(3, (5, 6)))
    assert bikes(city) == [1, 2, 3, 4, 5, 6]
