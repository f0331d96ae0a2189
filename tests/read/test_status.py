import json
import random

import polars as pl
import pytest
from status_layouts import (
    FIRST_POLL,
    WITH_STATE,
    as_csv,
    feed,
    history,
    polls_of,
    readings_of,
    save,
    status_of,
)

from dockcast.core.errors import DockcastError
from dockcast.read import delimited, status
from dockcast.read.files import contents
from dockcast.read.formats import open_table
from dockcast.read.raw import ReadOptions


@pytest.fixture
def read(tmp_path):
    def read(text, name="log.csv", **options):
        (result,) = readings_of(save(tmp_path, {name: text}) / name, **options)
        return result

    return read


def snapshot(*stations):
    return json.dumps({"last_updated": FIRST_POLL, "data": {"stations": list(stations)}})


def seconds(column):
    return (column // 1_000_000).to_list()


def test_broken_bikes_and_docks_and_ebikes_are_kept(read):
    counts = {"num_bikes_available": 2, "num_docks_available": 3, "num_bikes_disabled": 5, "num_docks_disabled": 20}
    rows = read(snapshot({"station_id": "a", "num_ebikes_available": 1} | counts)).reading.rows
    assert rows.select("bikes", "docks", "broken_bikes", "broken_docks", "ebikes").rows() == [(2, 3, 5, 20, 1)]


@pytest.mark.parametrize(
    "types",
    [
        {
            "vehicle_types_available": [
                {"vehicle_type_id": "bike", "count": 4},
                {"vehicle_type_id": "ebike", "count": 1},
            ]
        },
        {"num_bikes_available_types": [{"mechanical": 4}, {"ebike": 1}]},
        {"num_bikes_available_types": {"classic": 4, "electric": 1}},
    ],
)
def test_ebikes_are_found_among_types_of_vehicle(read, types):
    rows = read(snapshot({"station_id": "a", "num_vehicles_available": 5} | types)).reading.rows
    assert rows.select("bikes", "ebikes").rows() == [(5, 1)]


def test_negative_bikes_are_rejected_and_negative_docks_mean_full(read):
    result = read("station_id,name,time,bikes,free_docks\n1,Elm,2024-03-19 08:00,-2,9\n2,Oak,2024-03-19 08:00,5,-1\n")
    assert result.reading.rows.select("bikes", "docks").rows() == [(5, 0)]
    assert result.rejects.rows() == [(2, "a negative number of bikes: '-2'")]
    (notice,) = result.reading.notices
    assert notice.code == "negative-counts" and "Elm, Oak" in notice.message


def test_a_virtual_station_and_one_without_a_limit_have_unknown_docks(read):
    unlimited = {"station_id": "b", "num_bikes_available": 1, "num_docks_available": 999}
    rows = read(snapshot({"station_id": "a", "num_bikes_available": 1}, unlimited)).reading.rows
    assert rows["docks"].to_list() == [None, None]


def test_one_file_gives_stations_and_their_capacity_through_time(read):
    lines = ["1,Elm,48.8,2.3,2024-03-20 08:00,4,26,30", "1,Elm,48.8,2.3,2024-03-19 08:00,4,16,20"]
    reading = read("\n".join(["id,name,lat,lon,time,bikes,free_docks,capacity", *lines])).reading
    assert reading.rows["capacity"].to_list() == [30, 20]
    assert reading.places.select("id", "name", "latitude", "capacity").rows() == [("1", "Elm", 48.8, 30)]


def test_a_list_of_stations_with_bikes_and_no_time_is_a_list_of_stations(read):
    assert read("id,name,lat,lon,bikes,docks\n1,Elm,48.8,2.3,4,20\n2,Oak,48.9,2.3,5,20\n").reading.kind == "stations"


def test_trips_with_a_column_called_bikes_are_not_status(read):
    text = "id,bikes,start_time,end_time,start_station,end_station\n1,7,2024-03-19 08:00,2024-03-19 08:10,A,B\n"
    assert read(text).reading.kind == "trips"


def test_a_district_is_not_taken_for_the_station_in_a_snapshot(read):
    draw = random.Random(0)
    stock = [draw.randrange(21) for _ in range(200)]
    log = [
        {"id": n, "area": "ABCDE"[n % 5], "bikes": bikes, "free_docks": 20 - bikes, "last_update": FIRST_POLL - n}
        for n, bikes in enumerate(stock)
    ]
    assert read(as_csv(log)).reading.places.height == 200


def test_a_snapshot_is_dated_by_its_latest_report_and_not_by_a_wild_clock(read):
    times = [FIRST_POLL - 60 * n for n in range(20)] + [FIRST_POLL + 400 * 86_400, 86_400]
    rows = read(as_csv([{"id": n, "bikes": 1, "last_reported": time} for n, time in enumerate(times)])).reading.rows
    assert seconds(rows["time"]) == [FIRST_POLL] * 22
    assert seconds(rows["reported"]) == [*times[:-1], None]


def test_a_quiet_snapshot_takes_the_later_time_in_its_name(read):
    text = as_csv([{"id": n, "bikes": 1, "last_reported": FIRST_POLL - 3_600 - n} for n in range(3)])
    assert seconds(read(text, f"{FIRST_POLL}.csv").reading.rows["time"]) == [FIRST_POLL] * 3


def test_days_since_1970_do_not_pass_for_a_date_in_1951(read):
    with pytest.raises(DockcastError, match="not plausible"):
        read("station_id,bikes,date\n1,3,18792\n1,4,18793\n")


def test_parts_that_only_restate_a_stations_own_time_give_way_to_it(tmp_path):
    rows = list({(row.id, row.reported): row for row in history()}.values())
    parts = {"year": "%Y", "month": "%m", "day": "%d", "hour": "%H", "minute": "%M"}
    log = [r.gbfs() | {"date": 19_801} | {k: r.local(form, r.reported) for k, form in parts.items()} for r in rows]
    assert status_of(save(tmp_path, {"a.csv": as_csv(log)}))["time"].to_list() == sorted(row.reported for row in rows)


def test_a_twelve_hour_clock_and_a_two_digit_year_in_front(read):
    text = "dock_id,date,hour,minute,pm,avail_bikes,avail_docks\n7,19-03-01,12,5,0,1,9\n7,19-03-02,1,30,1,2,8\n"
    times = read(text).reading.rows["time"].cast(pl.Datetime("us")).dt.to_string("%F %R")
    assert times.to_list() == ["2019-03-01 00:05", "2019-03-02 13:30"]


def test_a_local_clock_that_is_utc_only_in_winter_stays_local(read):
    hours = range(1_711_756_800, 1_711_756_800 + 34 * 3_600, 3_600)  # London's clocks go forward after 25 of them
    wall = pl.Series(hours).cast(pl.Int64) * 1_000_000
    wall = wall.cast(pl.Datetime("us", "UTC")).dt.convert_time_zone("Europe/London").dt.to_string("%F %T")
    log = [{"id": 1, "bikes": 1, "time": spelt, "last_reported": t - 30} for spelt, t in zip(wall, hours, strict=True)]
    assert read(as_csv(log)).reading.clock == "local"


def test_a_given_clock_is_the_logs_however_it_is_typed(read):
    assert read("station,time,bikes\n1,2024-03-19 08:00,3\n", clock="asia/taipei").reading.clock == "Asia/Taipei"


def test_an_undated_history_is_refused(read):
    with pytest.raises(DockcastError, match="nothing says when"):
        read("station,bikes\n1,3\n2,4\n1,2\n2,5\n")


def test_undated_snapshots_are_refused(tmp_path):
    files = {f"copy {n}.csv": f"station,bikes\n1,{n}\n2,4\n" for n in range(60)}
    with pytest.raises(DockcastError, match="nothing says when"):
        readings_of(save(tmp_path, files))


def test_one_undated_table_of_stock_is_read_and_says_so(read):
    reading = read("station,bikes,docks\n1,3,7\n2,4,6\n").reading
    assert reading.rows.select("time", "docks").rows() == [(None, 7), (None, 6)]
    assert [notice.code for notice in reading.notices] == ["undated-status"]


def only_changes(rows):
    latest = {}
    for row in rows:
        if latest.get(row.id) != row.bikes:
            latest[row.id] = row.bikes
            yield row


@pytest.mark.parametrize(
    ("thin", "time", "expected"),
    [
        (list, lambda row: {"time": row.time}, "polls"),
        (list, lambda row: {"time": row.time + int(row.id) / 1_000}, "polls"),
        (lambda rows: [row for n, row in enumerate(rows) if n % 13], lambda row: {"time": row.time}, "polls"),
        (list, lambda row: {"last_reported": row.time}, "polls"),
        (list, lambda row: {"last_reported": row.reported}, "changes"),
        (only_changes, lambda row: {"time": row.time}, "changes"),
        (only_changes, lambda row: {"time": row.reported}, "changes"),
    ],
)
def test_polls_are_told_from_changes(read, thin, time, expected):
    log = [{"station": row.id, "bikes": row.bikes} | time(row) for row in thin(history())]
    assert read(as_csv(log)).reading.guesses["log"] == expected


def test_a_state_that_means_nothing_known_is_named(read):
    (notice,) = read("station,time,bikes,docks,status\n1,2024-03-19 08:00,1,2,AMBER\n").reading.notices
    assert "'AMBER'" in notice.message


def test_a_bad_snapshot_among_many_costs_only_itself(tmp_path):
    files = {f"{poll[0].time}.json": json.dumps(feed(poll)) for poll in polls_of(history())}
    cut = f"{FIRST_POLL + 600}.json"
    (result,) = readings_of(save(tmp_path, files | {cut: files[cut][:500]}))
    assert result.reading.rows.height == 59 * 8
    assert result.rejects["line"].to_list() == [2] and cut in result.rejects["reason"][0]


def test_an_error_reply_in_a_log_of_replies_is_a_reject(read):
    lines = WITH_STATE["gbfs a line"](history(polls=3))["log.jsonl"].splitlines()
    result = read("\n".join([lines[0], '{"error": "busy"}', "<html>502</html>", *lines[1:]]))
    assert result.reading.rows.height == 24
    assert result.rejects.rows() == [(2, "a reply without stations"), (3, "not valid JSON")]


def test_a_long_log_is_handed_over_in_blocks(tmp_path, monkeypatch):
    path = save(tmp_path, {"a.csv": as_csv([row.gbfs() | {"time": row.time} for row in history()])}) / "a.csv"
    whole = readings_of(path)[0].reading
    monkeypatch.setattr(delimited, "BLOCK_BYTES", 2_000)
    blocks = []
    with open_table(contents(path)[0], status.count_known) as table:
        roles = status.recognise(table, ReadOptions())
        reading = status.read_status(table, roles, ReadOptions(), lambda rows, clock: blocks.append(rows))
    assert len(blocks) > 5 and reading.rows.is_empty()
    assert pl.concat(blocks).equals(whole.rows) and reading.places.equals(whole.places)


def test_the_users_word_on_columns_wins(tmp_path):
    log = [{"a": row.id, "b": row.time, "c": row.docks, "d": row.bikes} for row in history()]
    save(tmp_path, {"a.csv": as_csv(log)})
    with pytest.raises(DockcastError, match="'c', 'd' add up to a steady total"):
        status_of(tmp_path)
    read = status_of(tmp_path, columns={"bikes": ("d",)})
    assert read.select("station", "time", "docks", "bikes").rows() == [tuple(row.values()) for row in log]


SPELLINGS = {
    "station_id": ["Station ID", "id", "stationcode", "Identifiant station", "kiosk"],
    "num_bikes_available": ["bikes", "free_bikes", "NbBikes", "Vélos disponibles", "bicis disponibles"],
    "num_docks_available": ["docks", "empty_slots", "Freie Stellplätze", "slots", "plazas libres"],
    "time": ["timestamp", "fetched_at", "last_updated", "horodatage", "update", "last_seen"],
    "last_reported": ["last_update", "modified", "duedate", "time_2", "datetime"],
    "capacity": ["total_docks", "Capacité", "size", "bike_stands"],
    "row": ["index", "n", "key", "id"],
}


@pytest.mark.parametrize("seed", range(60))
def test_renamed_and_shuffled_headers_give_the_same_status_or_an_error(tmp_path, seed):
    draw = random.Random(seed)
    rows = history(stations=draw.choice([3, 8, 20]), polls=draw.choice([12, 40]), seed=seed)
    names = {old: draw.choice([old, draw.choice(new), f"x{n}"]) for n, (old, new) in enumerate(SPELLINGS.items())}
    order = draw.sample([old for old in names if old != "row" or names[old] != names["station_id"]], k=6)
    order += [old for old in list(names)[:4] if old not in order]
    records = [row.gbfs() | {"time": row.time, "capacity": row.size, "row": 5_000 + n} for n, row in enumerate(rows)]
    save(tmp_path, {"a.csv": as_csv([{names[old]: record[old] for old in order} for record in records])})
    try:
        read = status_of(tmp_path).select("station", "time", "bikes", "docks").rows()
    except DockcastError as error:
        assert "`columns=`" in str(error) or "--column" in str(error)
    else:
        assert read == [(row.id, row.time, row.bikes, row.docks) for row in rows]


def test_a_snapshot_of_midnight_is_dated_by_its_feed(city):
    station = '{"station_id": "A", "num_bikes_available": 1, "num_docks_available": 2, "last_reported": 1704067170}'
    city.add_poll(f'{{"last_updated": 1704067200, "data": {{"stations": [{station}]}}}}'.encode(), timezone="UTC")
    assert city.snapshot().polls().tolist() == [1_704_067_200_000_000]


def test_open_and_closed_are_a_state_under_any_header(city, write):
    rows = "1,2024-05-20 08:00,3,7,OPEN\n1,2024-05-20 09:00,4,6,CLOSED\n"
    city.add(write("s.csv", "station,time,bikes,docks,xyzzy\n" + rows), timezone="Europe/London")
    assert city.table("status")["is_renting"].to_list() == [True, False]


def test_a_flag_called_empty_is_not_the_free_docks(read):
    lines = [f"1,2024-03-19 08:0{n},{bikes},{int(bikes == 0)},10" for n, bikes in enumerate([0, 3, 7])]
    rows = read("\n".join(["station,time,bikes,empty,capacity", *lines])).reading.rows
    assert rows["docks"].to_list() == [10, 7, 3]


def test_a_date_and_a_time_in_utc_are_joined(read):
    reading = read("station,date_utc,time_utc,bikes,free_docks\n1,2024-03-19,08:00:00,4,6\n").reading
    assert (reading.clock, seconds(reading.rows["time"])) == ("utc", [1_710_835_200])


@pytest.mark.parametrize(
    ("header", "working", "closed"),
    [("out_of_service", 0, 1), ("station_active", 1, 0), ("enabled", 1, 0), ("etat", "En fonctionnement", "En panne")],
)
def test_a_closed_station_does_not_rent(read, header, working, closed):
    text = f"station,time,bikes,free_docks,{header}\n1,2024-03-19 08:00,4,6,{working}\n2,2024-03-19 08:00,4,6,{closed}"
    assert read(text).reading.rows["renting"].to_list() == [True, False]


@pytest.mark.parametrize(
    "header",
    [
        "station_id,time,docks_occupied,docks_free",
        "station,timestamp,used_slots,free_slots",
        "stazione,data_ora,bici_presenti,posti_liberi",
        "Станция,Время,Доступно велосипедов,Свободных мест",
        "站点编号,时间,可借车辆,可还车位",
        "station,ts,bikes_avail_cnt,empty_dock_qty",
        "station,time,bikes,xyzzy",
    ],
)
def test_a_short_history_is_read_by_its_words_and_its_steady_total(read, header):
    stock = [(3, 9), (7, 5), (11, 9), (4, 8), (5, 7), (9, 11)]
    lines = [f"{n % 3},2024-03-19 08:0{n // 3},{bikes},{docks}" for n, (bikes, docks) in enumerate(stock)]
    rows = read("\n".join([header, *lines])).reading.rows
    assert rows.sort("line").select("bikes", "docks").rows() == stock


@pytest.mark.parametrize(
    ("header", "spelt"),
    [
        ("day,clock", "2024-03-19,{}:00:00"),
        ("date,time", "2024-03-19 00:00:00,{}:00:00"),
        ("date,time", "20240319,{}00"),
        ("일시,시간대", "2024-03-19,{}"),
    ],
)
def test_a_date_takes_its_time_of_day_from_another_column(read, header, spelt):
    lines = [f"1,{spelt.format(hour)},{hour - 5},4" for hour in (8, 9, 10)]
    rows = read("\n".join([f"station,{header},bikes,free_docks", *lines])).reading.rows
    assert seconds(rows["time"]) == [1_710_835_200, 1_710_838_800, 1_710_842_400]
