import json

import polars as pl
import pytest
from helpers import LONDON

from dockcast import City, DockcastError

HEADER = "started_at,start_station_id,start_station_name,start_lat,start_lng\n"


def starts(*rows):
    return HEADER + "".join(f"2024-{when} 08:00:00,{place}\n" for when, place in rows)


@pytest.mark.parametrize(
    ("earlier", "later", "stations"),
    [
        ("5379.1,Elm St,,", "5379.10,Elm St,,", ["5379.10", "5379.10"]),
        ("001108,Elm St,51.5,-0.1", "1108,Elm Street,51.5,-0.1", ["001108", "001108"]),
        ("5379.1,Elm St,51.5,-0.1", "5379.10,Oak Rd,51.52,-0.1", ["5379.1", "5379.10"]),
        ("72,Elm St,51.5,-0.1", "JC013,Elm St,51.5001,-0.1", ["JC013", "JC013"]),
        ("72,Elm St,,", "72,Elm Street North,,", ["72", "72"]),
        ("72,Elm St,51.5,-0.1", "905,New Name,51.5001,-0.1", ["905", "905"]),
        ("72,Elm St,51.5,-0.1", "72,Oak Rd,51.55,-0.1", ["72 (Elm St)", "72"]),
        ("72,Church St,51.5,-0.1", "73,Church St,51.55,-0.1", ["72", "73"]),
        ("72,Elm St,,", ",Elm\u00a0St,,", ["72", "72"]),
        ("1,Test-STATION,,", "1,Elm St,,", ["1 (Test-STATION)", "1"]),
    ],
)
def test_one_station_keeps_one_history_and_two_stay_two(city, write, earlier, later, stations):
    city.add(write("a.csv", starts(("01-20", earlier))), write("b.csv", starts(("06-20", later))), **LONDON)
    assert city.table("trips")["start_station"].to_list() == stations


def test_ids_that_swap_between_eras_follow_the_names(city, write):
    def era(month, elm, oak):
        return starts(
            *[(f"{month}-{day}", place) for day in (14, 20) for place in (f"{elm},Elm St,,", f"{oak},Oak Rd,,")]
        )

    city.add(write("a.csv", era("01", 1, 2)), write("b.csv", era("06", 2, 1)), **LONDON)
    assert city.table("stations").select("station", "name").rows() == [("1", "Oak Rd"), ("2", "Elm St")]


def test_the_user_can_override_the_matching_and_take_that_back(city, write):
    city.add(write("a.csv", starts(("01-20", "72,Elm St,,"), ("06-20", "72,Oak Rd,,"))), **LONDON)
    matches = city.table("matches")
    assert matches.select("station", "operator_name", "matched_by").rows() == [
        ("72", "Elm St", "id"),
        ("72", "Oak Rd", "id"),
    ]
    city.add(override := write("mine.csv", matches.with_columns(station=pl.Series(["72-old", "72"])).write_csv()))
    assert city.table("trips")["start_station"].to_list() == ["72-old", "72"]
    city.remove(override)
    assert city.table("stations").height == 1


def test_bike_point_joins_old_ids_and_terminal_numbers(city, write):
    extra = [{"key": "TerminalName", "value": "001023"}, {"key": "NbDocks", "value": "19"}]
    feed = [{"id": "BikePoints_1", "commonName": "River Walk", "lat": 51.5, "lon": -0.1, "additionalProperties": extra}]
    city.add(
        write("b.json", json.dumps(feed)),
        write("old.csv", starts(("01-20", "1,,,"))),
        write("new.csv", starts(("06-20", "1023,Renamed,,"))),
    )
    assert city.table("stations").select("station", "name", "capacity").rows() == [("1023", "River Walk", 19)]
    assert city.snapshot().timezone == "Europe/London"


def test_impossible_positions_and_capacities_are_flagged(city, write):
    rows = [f"{n},Stop {n},51.5{n},-0.1{n},20" for n in range(1, 7)] + [
        "7,Zero,0,0,20",
        "8,Swapped,-0.1,51.5,20",
        "9,Paris,48.85,2.35,20",
        "10,Huge,51.52,-0.15,999",
    ]
    city.add(write("s.csv", "id,name,lat,lon,docks\n" + "\n".join(rows)))
    stations = city.table("stations")
    assert stations.drop_nulls("flag")["station"].to_list() == ["7", "8", "9", "10"]
    assert stations["capacity"].to_list()[-2:] == [20, None]
    assert city.zones(2).filter(zone="(unplaced)")["station"].to_list() == ["7", "8", "9"]


def test_a_table_beats_trips_and_a_corrected_table_beats_its_old_self(city, write):
    city.add(
        write("a.csv", starts(("01-20", "72,Elm St,51.501,-0.1"))),
        write("s.csv", "id,name,lat,lon,capacity\n72,Elm St,51.5,-0.1,20\n"),
    )
    for capacity in (25, 15):
        city.add(write("s.csv", f"id,name,lat,lon,capacity\n72,Elm St,51.5,-0.1,{capacity}\n"))
        assert city.table("stations").select("latitude", "capacity").rows() == [(51.5, capacity)]
    assert city.table("conflicts").height == 2


@pytest.mark.parametrize("version", [1, 3])
def test_gbfs_versions(city, write, version):
    stamp, name, bikes = (
        (1716192000, "Elm", "num_bikes_available")
        if version == 1
        else ("2024-05-20T08:00:00Z", [{"language": "en", "text": "Elm"}], "num_vehicles_available")
    )
    information = [
        {"station_id": "a", "name": name, "lat": 51.5, "lon": -0.1},
        {"station_id": "b", "name": "Virtual", "lat": 51.51, "lon": -0.1},
    ]
    status = [
        {"station_id": "a", bikes: 3, "num_docks_available": 7, "is_renting": 0 if version == 1 else False},
        {"station_id": "b", bikes: 2, "num_docks_available": 999},
    ]
    city.add(
        *(
            write(f"{n}.json", json.dumps({"last_updated": stamp, "data": {"stations": rows}}))
            for n, rows in enumerate((information, status))
        )
    )
    assert city.table("stations").select("name", "capacity").rows() == [("Elm", 10), ("Virtual", None)]
    assert next(city.snapshot().status()).select("time", "bikes", "renting").rows() == [
        (1716192000_000000, 3, False),
        (1716192000_000000, 2, True),
    ]


NAMES = ["=SUM(A1)", "'=quoted", "+44", "@home", "-dash", "<b>Bold</b> & co", 'Say "hi", Żabka', "http://example.org"]


@pytest.mark.parametrize("ending", ["csv", "xlsx", "json", "parquet"])
def test_hostile_names_stay_text_and_come_back_the_same(city, tmp_path, ending):
    city.add(
        pl.DataFrame({"station": range(len(NAMES)), "name": NAMES, "capacity": 9}),
        **LONDON,
    )
    city.export("stations", path := tmp_path / f"out.{ending}")
    again = City(tmp_path / "again")
    again.add(path, **LONDON)
    assert again.table("stations")["name"].to_list() == city.table("stations")["name"].to_list()
    if ending == "csv":
        assert not pl.read_csv(path)["name"].str.contains("^[=+@-]").any()
    if ending == "xlsx":
        assert pl.read_excel(path)["name"].to_list() == NAMES


def test_no_positions_and_no_time_zone(city, write):
    with pytest.raises(DockcastError, match="timezone="):
        city.add(write("a.csv", starts(("01-20", "72,Elm St,,"))))


def test_an_id_reused_in_a_later_years_table_keeps_each_years_trips(city, write):
    files = []
    for year, station in ((2016, "Elm St,51.5"), (2021, "Oak Rd,51.55")):
        files.append(write(f"stations_{year}.csv", f"code,name,lat,lon\n60,{station},-0.1\n"))
        files.append(write(f"trips_{year}.csv", f"start_time,start_station_code\n{year}-06-20 08:00,60\n"))
    city.add(*files)
    assert city.table("trips")["start_station"].to_list() == ["60 (Elm St)", "60"]


def test_stations_that_share_an_id_stay_apart_with_a_notice(city, write):
    rows = "".join(f"7,Stop {n},51.50{n * 3},-0.1\n" for n in range(3))
    (notice,) = city.add(write("s.csv", "id,name,lat,lon\n" + rows)).notices
    assert (notice.code, city.table("stations").height) == ("shared-id", 3)


def test_a_virtual_station_is_a_service_entry(city, write):
    table = "Station ID,Station Name,Status\n3000,Virtual Station,Active\n3001,Elm St,Active\n"
    city.add(write("s.csv", table), write("t.csv", starts(("01-20", "3000,,,"))), **LONDON)
    assert city.table("stations").select("name", "service").rows() == [("Virtual Station", True), ("Elm St", False)]
