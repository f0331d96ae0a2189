import json
import resource
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from datetime import date

import numpy as np
import polars as pl
import pytest
from helpers import HEADER, LONDON, TRIPS, contents, copy_of, dockcast, iso, tallies
from polars.testing import assert_frame_equal

from dockcast import City, DockcastError
from dockcast.city.panel import build_panel

BARE = "start_time,end_time,start_station,end_station\n"
FRIEND = "2024-05-20 08:00:00,2024-05-20 08:10:00,A1,B2\n"


@pytest.mark.parametrize(
    ("files", "kept"),
    [
        ([TRIPS, TRIPS.replace("A1", "A1 ")], 2),
        ([TRIPS, BARE + FRIEND], 2),
        ([TRIPS, BARE + FRIEND * 2], 3),
        ([BARE + FRIEND * 2, BARE + FRIEND * 2 + "\n"], 2),
        ([BARE + FRIEND.replace("00:00,", "00:00.123,") * 2], 1),
        ([BARE + FRIEND.replace("00:00,", "00:41,"), BARE + "20/05/2024 08:00,20/05/2024 08:10,A1,B2\n"], 1),
        ([BARE + FRIEND.replace("00:00,", "00:41,"), BARE + FRIEND.replace("00:00,", "00:12,")], 2),
        ([TRIPS, TRIPS.replace("2024", "2025")], 4),
        ([TRIPS, HEADER + "9,6,2024-05-20 08:00:00,2024-05-20 08:10:00,A1,B2\n"], 3),
        ([TRIPS, HEADER + "X9,007,2024-05-20 07:00:00Z,2024-05-20 07:10:00Z,A1,B2\n"], 2),
    ],
)
def test_each_trip_counts_once(city, write, files, kept):
    for number, text in enumerate(files):
        city.add(write(f"{number}.csv", text), **LONDON)
    assert city.table("trips").height == tallies(city)[0] == kept


@pytest.mark.parametrize("seed", range(3))
def test_the_result_depends_only_on_the_set_of_files(tmp_path, write, world, seed):
    random = np.random.default_rng(seed)
    truth = (
        next(world.weeks())
        .head(900)
        .with_row_index("trip_id")
        .select(
            "trip_id",
            start_time=pl.col("start").cast(pl.Datetime),
            end_time=pl.col("end").cast(pl.Datetime),
            start_station="origin",
            end_station="destination",
        )
    )
    parts = [truth[:500], truth[300:].drop("trip_id"), truth.sample(200, seed=seed)]
    paths = [write(f"{n}.csv", part.write_csv()) for n, part in enumerate(parts)]
    at_once, bit_by_bit = City(tmp_path / "a"), City(tmp_path / "b")
    at_once.add(*paths, **LONDON)
    bit_by_bit.add(extra := write("extra.csv", truth[100:700].write_csv()), **LONDON)
    for number in [*random.permutation(3), 0]:
        bit_by_bit.add(paths[number])
    bit_by_bit.remove(extra.name)
    assert at_once.table("trips").height == 900
    assert contents(at_once.path) == contents(bit_by_bit.path)


def test_a_wrong_time_zone_is_corrected_without_the_files(city, write):
    city.add(path := write("t.csv", TRIPS), timezone="asia/tokyo")
    path.unlink()
    city.add(timezone="America/New_York", country="US")
    assert iso(city.table("trips")["start_time"])[0] == "2024-05-20T08:00:00-04:00"


def test_counts_equal_a_plain_count_of_the_simulated_trips(town, world):
    truth = (
        pl.concat(world.weeks())
        .group_by(station=(pl.col("origin") + 1).cast(pl.String), hour=pl.col("start") // 3_600_000_000)
        .agg(departures=pl.len())
    )
    counts = town.table("counts").select("station", hour=pl.col("time").dt.epoch("s") // 3_600, departures="departures")
    assert_frame_equal(counts.filter(pl.col("departures") > 0), truth, check_row_order=False, check_dtypes=False)
    assert counts.filter(departures=0).height


def test_exports_can_be_added_again(town, tmp_path):
    for names in (["trips", "stations", "weather"], ["counts", "stations"]):
        again = City(tmp_path / names[0])
        for name in names:
            town.export(name, tmp_path / f"{name}.csv")
        again.add(*(tmp_path / f"{name}.csv" for name in names))
        for name in names:
            ours, theirs = (
                city.table(name).filter(pl.col("departures") + pl.col("arrivals") > 0)
                if name == "counts"
                else city.table(name)
                for city in (town, again)
            )
            assert_frame_equal(ours, theirs)


def test_gaps_and_closures_are_not_zeros(town, city):
    day, trips = pl.col("start_time").dt.date(), town.table("trips")
    cut_short = (day == date(2024, 2, 14)) & (pl.col("start_time").dt.hour() >= 2)
    closed = day.is_between(date(2024, 4, 1), date(2024, 4, 20)) & (
        (pl.col("start_station") == "3") | (pl.col("end_station") == "3")
    )
    city.add(trips.filter(~cut_short, ~closed, ~day.is_between(date(2024, 3, 4), date(2024, 3, 10))), **LONDON)
    assert (city.info().gaps["hours"] / 24).round().to_list() == [1, 7]
    counts = city.table("counts").with_columns(date=pl.col("time").dt.date())
    assert counts.filter(date=date(2024, 3, 6)).is_empty()
    assert counts.filter(date=date(2024, 2, 14)).filter(pl.col("time").dt.hour() > 6).is_empty()
    assert set(counts.filter(date=date(2024, 4, 10))["station"]) == {str(n) for n in range(1, 21)} - {"3"}
    assert city.table("closures").rows() == [("3", date(2024, 4, 1), date(2024, 4, 20), 20)]
    assert town.info().gaps.is_empty()


def test_one_row_for_a_repeated_hour_is_kept_and_not_learnt(city):
    times = pl.datetime_range(date(2024, 10, 26), date(2024, 10, 28), "1h", eager=True, closed="left")
    city.add(
        pl.DataFrame({"station": "A1", "time": times, "departures": [0] + [9] * 47, "arrivals": [0] + [9] * 47}),
        **LONDON,
    )
    assert city.table("counts")["departures"].sum() == 9 * 47
    assert np.flatnonzero(~build_panel(city.snapshot()).observed).tolist() == [25, 26]


@pytest.mark.parametrize("moment", range(4))
def test_a_kill_in_mid_add_leaves_the_old_city(city, write, moment):
    city.add(write("t.csv", TRIPS), **LONDON)
    before, more = contents(city.path), write("more.csv", TRIPS.replace("2024", "2025"))
    dying = f"""
import itertools, os, dockcast
calls, fsync = itertools.count(), os.fsync
os.fsync = lambda file: os.kill(os.getpid(), 9) if next(calls) == {2 * moment} else fsync(file)
dockcast.City({str(city.path)!r}).add({str(more)!r})"""
    assert subprocess.run([sys.executable, "-c", dying]).returncode == -signal.SIGKILL
    assert tallies(city) == (2, 0, 0)
    city.add(more)
    city.remove(more)
    assert contents(city.path) == before


def test_a_full_disk_leaves_the_old_city_and_the_old_export(town, city, write):
    def little_room():
        resource.setrlimit(resource.RLIMIT_FSIZE, (9_000, 9_000))

    city.add(write("t.csv", TRIPS), **LONDON)
    before, out = contents(city.path), write("out.csv", "old")
    for arguments in (
        ("add", city.path, town.path.parent / "files"),
        ("export", town.path, "trips", "-o", out),
        ("export", town.path, "trips", "-o", out.with_suffix(".parquet")),
    ):
        result = dockcast(*arguments, preexec_fn=little_room)
        assert result.returncode == 2 and "Cannot write" in result.stderr
    assert contents(city.path) == before and out.read_text() == "old"


def test_a_second_writer_waits(city, write):
    paths = [write(f"{year}.csv", TRIPS.replace("2024", str(year))) for year in range(2020, 2024)]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda path: city.add(path, **LONDON), paths))
    assert tallies(city) == (8, 0, 0)


def test_damaged_and_newer_cities_get_a_clear_message(town, tmp_path):
    city = copy_of(town, tmp_path)
    for table in city.path.glob("tables/*"):
        table.write_bytes(table.read_bytes()[:-20] + b"x" * 20)
    with pytest.raises(DockcastError, match="damaged"):
        city.table("trips")
    catalog = city.path / "city.json"
    catalog.write_text(json.dumps({"format": 99}))
    with pytest.raises(DockcastError, match="Upgrade"):
        city.info()
    catalog.write_text("{")
    with pytest.raises(DockcastError, match="damaged"):
        city.info()


def test_a_folder_of_other_files_is_not_made_a_city(write):
    path = write("downloads/t.csv", TRIPS)
    with pytest.raises(DockcastError, match="not a city"):
        City(path.parent).add(path, **LONDON)
    assert list(path.parent.iterdir()) == [path]


def test_stray_dates_do_not_move_the_end_of_the_data(town, city):
    trips = town.table("trips").drop("trip_id")
    strays = [
        trips.tail(1).with_columns(pl.col("start_time", "end_time").dt.offset_by(later)) for later in ("4mo", "70y")
    ]
    city.add(pl.concat([trips, *strays]), **LONDON)
    assert tallies(city)[2] == 1 and "to 2024-05-06 00:00" in str(city.info())


def test_a_city_can_be_emptied(town, tmp_path):
    city = copy_of(town, tmp_path)
    city.remove(town.path.parent / "files")
    assert city.info().files.is_empty() and city.table("stations").is_empty()
