import gzip
import io
import random
import zipfile
from datetime import datetime

import polars as pl
import pytest
from helpers import HEADER, LONDON, TRIPS, iso, tallies

from dockcast import City, DockcastError
from dockcast.read import delimited

STARTS = ["2024-05-20T08:00:00+01:00", "2024-05-21T17:30:00+01:00"]


def zipped(members):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return file.getvalue()


def saved(method):
    file = io.BytesIO()
    getattr(pl.read_csv(TRIPS.encode(), try_parse_dates=True), method)(file)
    return file.getvalue()


SAVINGS = {
    "semicolons": TRIPS.replace(",", ";"),
    "tabs and capitals": HEADER.upper().replace(",", "\t") + TRIPS.removeprefix(HEADER).replace(",", "\t"),
    "title and empty rows": "Trips, May\n\n" + TRIPS.replace("\n", "\n,,,,,\n\n"),
    "windows": "\ufeff" + TRIPS.replace("\n", "\r\n"),
    "old mac": TRIPS.replace("\n", "\r"),
    "padded quotes": "".join('"' + '" , "'.join(line.split(",")) + '"\n' for line in TRIPS.splitlines()),
    "utf-16": TRIPS.encode("utf-16"),
    "gzip": gzip.compress(TRIPS.encode()),
    "zip in a zip": zipped({"inner.zip": zipped({"a.csv": TRIPS, "__MACOSX/._a.csv": b"\0\5"})}),
    "xlsx": saved("write_excel"),
    "parquet": saved("write_parquet"),
    "json lines": saved("write_ndjson"),
    "json": saved("write_json"),
}


@pytest.mark.parametrize("saving", SAVINGS)
def test_any_saving_gives_the_same_trips(city, write, saving):
    city.add(write("download", SAVINGS[saving]), **LONDON)
    trips = city.table("trips")
    assert iso(trips["start_time"]) == STARTS
    assert trips.select("trip_id", "bike_id", "start_station", "end_station").rows() == [
        ("1", "7", "A1", "B2"),
        ("2", "8", "B2", "A1"),
    ]
    assert tallies(city) == (2, 0, 0)


@pytest.mark.parametrize(
    "spelling",
    [
        "20/05/2024 13:05",
        "5/20/24 1:05 PM",
        "20.05.2024 13:05:00",
        "Mon, May 20, 2024, 1:05 PM",
        "20-May-2024 13:05",
        "2024/05/20 13:05",
        "2024-05-20T12:05:00.000Z",
        "2024-05-20 08:05:00 EDT",
        "1716206700",
        "1716206700000",
        "45432.5451388889",
    ],
)
def test_time_spellings(city, write, spelling):
    city.add(write("t.csv", f'start_time,start_station,end_station\n"{spelling}",1,2\n'), **LONDON)
    assert iso(city.table("trips")["start_time"]) == ["2024-05-20T13:05:00+01:00"]


def test_date_and_time_in_two_columns_and_a_duration_for_the_end(city, write):
    city.add(
        write("t.csv", "Start Date,Start Time,Duration (min),From Station,To Station\n2024-05-20,08:00,12,1,2\n"),
        **LONDON,
    )
    assert iso(city.table("trips")["end_time"]) == ["2024-05-20T08:12:00+01:00"]


AMBIGUOUS = HEADER + "1,7,03/04/2024 08:00,03/04/2024 08:10,1,2\n"


def test_ambiguous_dates_name_the_option_and_leave_no_city(city, write):
    with pytest.raises(DockcastError, match=r"t\.csv.*date_order="):
        city.add(write("t.csv", AMBIGUOUS), **LONDON)
    assert not city.path.exists()


@pytest.mark.parametrize(
    ("more", "sibling", "option", "month"),
    [
        ("", "", "mdy", 3),
        ("", "2,7,25/04/2024 08:00,25/04/2024 08:10,1,2\n", None, 4),
        ("2,7,03/04/2024 23:50,03/05/2024 00:10,1,2\n", "", None, 3),
        ("2,7,03/24/2024 08:00,03/24/2024 08:10,1,2\n", "", "dmy", 3),
    ],
)
def test_date_order_comes_from_contents_durations_siblings_or_the_option(city, write, more, sibling, option, month):
    city.add(write("a.csv", AMBIGUOUS + more), write("b.csv", HEADER + sibling), date_order=option, **LONDON)
    assert city.table("trips")["start_time"][0].month == month


@pytest.mark.parametrize(
    ("start", "end", "stated", "seconds", "offset"),
    [
        ("01:56:50", "01:01:04", "", 254, "+01:00"),
        ("01:10:00", "01:20:00", "", 600, "+01:00"),
        ("01:10:00", "01:20:00", 4200, 4200, "+01:00"),
        ("01:50:00", "02:05:00", 900, 900, "+00:00"),
    ],
)
def test_rides_on_the_night_that_clocks_go_back(city, write, start, end, stated, seconds, offset):
    ordinary = "2024-10-26 08:00:00,2024-10-26 08:10:00,600,1,2\n" * 2
    city.add(
        write(
            "t.csv",
            f"start_time,end_time,duration,start_station,end_station\n{ordinary}2024-10-27 {start},2024-10-27 "
            f"{end},{stated},1,2\n",
        ),
        **LONDON,
    )
    ride = city.table("trips")[-1]
    assert (ride["end_time"] - ride["start_time"]).dt.total_seconds().item() == seconds
    assert iso(ride["start_time"])[0].endswith(offset)


def test_bad_rows_are_set_aside_with_line_and_reason(city, write):
    bad = [
        "3,2024-05-21 18:00:00,2024-05-21 18:05:00,A1,B2",
        "4,9,NULLNULL,2024-05-21 18:05:00,A1,B2",
        '5,9,2024-05-21 18:00:00,2024-05-21 18:05:00,"A1,B2',
        "6,9,2024-05-21 18:00:00,2024-05-21 17:55:00,A1,B2",
        "7,9,2024-05-21 18:00:00,2024-05-21 18:05:00,A1,B2,extra",
        "8,9,2024-05-21 19:00:00,2024-05-21 19:05:00,A1,B2",
    ]
    city.add(write("t.csv", TRIPS + "\n" + "\n".join(bad)), **LONDON)
    assert tallies(city) == (3, 0, 5)
    assert city.table("rejects").rows() == [
        ("t.csv", 5, "wrong number of fields: 5 for 6 columns"),
        ("t.csv", 6, "unreadable start time: 'NULLNULL'"),
        ("t.csv", 7, "a quote is never closed"),
        ("t.csv", 8, "ends before it starts"),
        ("t.csv", 9, "wrong number of fields: 7 for 6 columns"),
    ]


def test_a_long_file_is_read_in_blocks_with_true_line_numbers(city, write, monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK_BYTES", 500)
    rows = [
        f"{n},7,2024-05-20 08:{n:02}:00,2024-05-20 09:00:00,{'Główny' if n > 40 else 'A'} 1,B2\n" for n in range(60)
    ]
    rows[50] = "50,7,soon,later,A1,B2\n"
    city.add(write("t.csv", HEADER + "".join(rows) + rows[0]), **LONDON)
    assert tallies(city) == (59, 1, 1)
    assert city.table("rejects")["line"].to_list() == [52]
    assert "Główny 1" in city.table("stations")["station"]


def test_false_starts_open_rides_and_dockless_trips(city, write):
    rides = (
        "1,7,2024-05-20 08:00:00,2024-05-20 08:00:30,A1,A1\n2,8,2024-05-20 08:05:00,,A1,\n3,9,2024-05-20 "
        "08:07:00,2024-05-20 08:20:00,Poza stacją,A1\n"
    )
    city.add(write("t.csv", HEADER + rides), **LONDON)
    assert tallies(city) == (3, 0, 0)
    assert city.table("stations")["station"].to_list() == ["A1"]
    totals = city.table("counts").group_by("station").agg(pl.sum("departures", "arrivals"))
    assert sorted(totals.rows()) == [("(no station)", 1, 0), ("A1", 1, 1)]


def test_times_rounded_to_the_hour_are_not_false_starts_or_duplicates(city, write):
    row = "2024-05-20 8:00,2024-05-20 8:00,7,Elm St,Elm St\n"
    city.add(write("t.csv", "Departure,Return,Bike,Departure station,Return station\n" + row * 2), **LONDON)
    assert city.table("counts")["departures"].sum() == 2


def test_times_that_a_spreadsheet_destroyed_stop_the_whole_add(city, write):
    with pytest.raises(DockcastError, match=r"bad\.csv: a spreadsheet"):
        city.add(write("good.csv", TRIPS), write("bad.csv", HEADER + "1,7,56:50.0,58:01.2,A1,B2\n"), **LONDON)
    assert not city.path.exists()


def test_empty_and_unknown_files_are_listed(city, write):
    files = (
        write("in/empty.csv", HEADER),
        write("in/notes.txt", "Read me\n"),
        write("in/logo.png", b"\x89PNG\r\n\x1a\n" + bytes(range(256))),
    )
    with pytest.raises(DockcastError, match="Nothing could be read"):
        city.add(*files, **LONDON)
    assert len(city.add(write("in/t.csv", TRIPS).parent, **LONDON).skipped) == 3


def test_an_unknown_layout_needs_columns_once(city, write):
    first, second = (write(f"{day}.csv", f"wann,hier,dort\n2024-05-{day} 08:00,1,2\n") for day in (20, 21))
    with pytest.raises(DockcastError, match="columns="):
        city.add(first, **LONDON)
    with pytest.raises(DockcastError, match="dotr"):
        city.add(first, columns={"start_time": "wann", "start_station": "hier", "end_station": "dotr"}, **LONDON)
    city.add(first, columns={"start_time": "wann", "start_station": "hier", "end_station": "dort"}, **LONDON)
    city.add(second)
    assert city.table("trips")["end_station"].to_list() == ["2", "2"]


def test_nothing_personal_is_kept(city, write):
    city.add(
        write(
            "t.csv",
            "starttime,start station id,usertype,birth year,postal code\n2024-05-20 08:00,1,Customer,1871,ZX9\n",
        ),
        **LONDON,
    )
    assert city.table("trips")["rider"].to_list() == ["casual"]
    stored = "".join(pl.read_parquet(path).write_csv() for path in city.path.rglob("*.parquet"))
    assert "ZX9" not in stored and ",1871" not in stored


SAMPLES = [
    HEADER + "".join(f'{n},7,2024-05-20 08:{n:02}:00,2024-05-20 09:00:00,"Elm, North",B2\n' for n in range(12)),
    "id,name,lat,lon,capacity\n" + "".join(f"{n},Stop {n},51.5{n},-0.1{n},20\n" for n in range(12)),
    "time,temperature (°C),precipitation (mm),condition\n"
    + "".join(f"2024-05-20 {n:02}:00,1{n}.5,0.{n},rain\n" for n in range(10)),
    "station,time,departures,arrivals\n" + "".join(f"A1,2024-05-20 {n:02}:00,{n},2\n" for n in range(12)),
    '{"last_updated": 1716200000, "data": {"stations": [{"station_id": "1", "num_bikes_available": 3}]}}',
]


@pytest.mark.parametrize("seed", range(120))
def test_mangled_files_give_a_table_or_a_clear_error(tmp_path, write, seed):
    chance, sample = random.Random(seed), SAMPLES[seed % len(SAMPLES)].encode()
    data, start = bytearray(sample), sample.find(b"\n") + 1 if seed % 3 else 0
    for _ in range(chance.randint(1, 5)):
        at = chance.randrange(start, len(data))
        data[at : at + chance.randint(0, 4)] = chance.choice(
            [b"", b",", b"\n", b";", b"\xff", b"\0", b"9" * 20, b"-", b"x", b'"', b"1e99"]
        )
    city = City(tmp_path / "city")
    try:
        kind = city.add(write("m.csv", bytes(data)), **LONDON).files["kind"][0]
    except DockcastError as error:
        assert "m.csv" in str(error) and not city.path.exists()
        return
    kept, duplicates, rejected = tallies(city)
    assert city.table("rejects").height == rejected
    if kind == "trips":
        assert city.table("trips").height == kept
    if start and b'"' not in data:
        assert kept + duplicates + rejected == sum(bool(line.strip(b", ")) for line in data.split(b"\n")) - 1


def test_frames_can_be_added(city):
    pandas = pytest.importorskip("pandas")
    city.add(
        pandas.DataFrame({"start_time": [datetime(2024, 5, 20, 8)], "start_station": [1], "end_station": ["B2"]}),
        **LONDON,
    )
    assert iso(city.table("trips")["start_time"]) == STARTS[:1]
