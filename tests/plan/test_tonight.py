import json
from datetime import UTC, datetime

import fastexcel
import numpy as np
import polars as pl
import pytest
from helpers import copy_of

from dockcast import DockcastError
from dockcast.plan import Costs, Vans


@pytest.fixture(scope="module")
def planner(town, model):
    return lambda start="2024-05-07", **options: town.plan(start, model=model, **options)


def notice(result, code):
    return next(notice for notice in result.notices if notice.code == code)


def test_targets_alone_respect_the_fleet(planner):
    assert planner(fleet=100).stations["target"].sum() == 100 < planner().stations["target"].sum()


def test_a_dearer_pickup_raises_the_targets(planner):
    assert planner().stations["target"].sum() < planner(costs=Costs(pickup=10)).stations["target"].sum()


def test_targets_lie_in_their_range_and_the_docks(planner):
    fits = pl.col("target").is_between("low", "high") & (pl.col("high") <= pl.col("capacity"))
    assert planner().stations.select(fits.all()).item()


def test_moves_conserve_bikes_and_come_best_first(planner, half_full):
    table = planner(status=half_full).stations
    assert table["move"].sum() == 0 and table["lost_trips_saved"].sum() > 5
    assert table["lost_trips_saved"].is_sorted(descending=True)


def test_a_perfect_stock_needs_no_move(planner, half_full):
    perfect = planner(status=half_full).stations.select("station", bikes="target")
    assert "Nothing is worth moving" in planner(status=perfect).headline


@pytest.mark.parametrize("shift", [0.4, 3])
def test_routes_fit_the_shift_on_the_ground_and_make_most_of_the_saving(planner, half_full, shift):
    plan = planner(status=half_full, vans=Vans(2, capacity=8, shift_hours=shift))
    for route in plan.stops.partition_by("van"):
        load = -route["move"].cum_sum()
        assert load.is_between(0, 8).all() and load[-1] == 0
        latitude, longitude = np.vstack([plan.depot, route.select("latitude", "longitude").to_numpy(), plan.depot]).T
        kilometres = 111.195 * np.hypot(np.diff(latitude), np.diff(longitude) * np.cos(np.radians(latitude[0]))).sum()
        assert kilometres * 1.3 * 3 + 2 * route.height + route["move"].abs().sum() / 2 <= shift * 60 + 0.02
    assert plan.stops["lost_trips_saved"].sum() > (0.85 if shift > 1 else 0.2) * plan.stations["lost_trips_saved"].sum()


@pytest.fixture(scope="module")
def short_night(planner, town):
    status = town.table("stations").select("station", bikes=pl.col("capacity") // 2)
    return planner(status=status, vans=Vans(1, shift_hours=0.6))


def test_the_ideal_moves_stand_beside_the_vans(short_night):
    made = dict(short_night.stops.group_by("station").agg(pl.sum("move")).rows())
    for station, move, by_van, rest in short_night.stations.select("station", "move", "van_move", "not_moved").rows():
        assert (by_van, rest) == (made.get(station, 0), move - by_van)
    assert notice(short_night, "targets-missed").stations


def test_a_routes_line_starts_and_ends_at_the_depot(short_night, tmp_path):
    short_night.write_geojson(tmp_path / "r.geojson")
    line = json.loads((tmp_path / "r.geojson").read_text())["features"][0]["geometry"]["coordinates"]
    assert line[0] == line[-1] == list(short_night.depot[::-1])


def test_a_crews_sheet_has_the_depots_legs_and_every_stop(short_night, tmp_path):
    short_night.write_sheets(tmp_path / "crews.xlsx")
    sheet = fastexcel.read_excel(tmp_path / "crews.xlsx").load_sheet("Van 1", header_row=1).to_polars()
    assert sheet["Name"].to_list() == ["Depot", *short_night.stops["name"], "Depot"]
    assert (sheet["Leave"].fill_null(0) - sheet["Take"].fill_null(0))[1:-1].to_list() == list(short_night.stops["move"])
    assert sheet["Time"][0] == "00:00" and sheet["Time"][-1] <= "00:36"


def test_an_address_is_printed_as_text(planner, half_full, tmp_path):
    rules = half_full.select("station", address=pl.lit("<b>1 High St"))
    planner(status=half_full, vans=Vans(1, shift_hours=0.6), rules=rules).write_sheets(tmp_path / "crews.html")
    assert "<td>&lt;b&gt;1 High St</td>" in (tmp_path / "crews.html").read_text()


def test_no_van_leaves_bikes_where_no_dock_works(planner, half_full):
    status = half_full.with_columns(docks=pl.when(pl.int_range(pl.len()) % 2 == 0).then(0).otherwise(4))
    table = planner(status=status, vans=Vans(1, shift_hours=2)).stations.join(status.drop("bikes"), "station")
    assert table["van_move"].max() > 0
    assert table.select((pl.max_horizontal("move", "van_move") <= pl.col("docks")).all()).item()


def test_the_fleets_spare_bikes_are_fetched_from_the_depot(planner, half_full):
    plan = planner(status=half_full.with_columns(bikes=0), fleet=30, vans=Vans(1, shift_hours=3))
    assert plan.stops.filter(station="depot")["move"].sum() == -30 == -plan.stations["van_move"].sum()


def test_a_van_that_starts_loaded_delivers(planner, half_full):
    plan = planner(status=half_full.with_columns(bikes=0), vans=Vans(1, shift_hours=2, start_load=12))
    assert plan.stations["move"].sum() == plan.stations["van_move"].sum() == 12


def test_a_minimum_raises_the_target(planner, half_full):
    lowest = planner(status=half_full).stations.sort("target").row(0, named=True)
    rules = pl.DataFrame({"Station": [lowest["name"]], "Minimum": [lowest["capacity"]]})
    assert (
        planner(status=half_full, rules=rules).stations.filter(station=lowest["station"])["target"].item()
        == lowest["capacity"]
    )


def test_a_station_is_not_visited_in_its_barred_hours(planner, half_full, short_night):
    busiest = short_night.stops.sort("lost_trips_saved")["station"][-1]
    rules = pl.DataFrame({"station": [busiest], "no_visits": ["22:00-06:00"]})
    assert busiest not in planner(status=half_full, vans=Vans(1, shift_hours=0.6), rules=rules).stops["station"]


@pytest.mark.parametrize(
    ("rules", "words"),
    [
        ({"station": ["ghost"], "minimum": [1]}, "line 1: unknown station ghost"),
        ({"station": ["1"], "priority": [float("nan")]}, "priority is nan"),
        ({"station": ["1"], "minimum": ["lots"]}, "minimum is lots"),
        ({"station": ["1"], "no_visits": ["nights"]}, "cannot read the hours 'nights'"),
        ({"station": ["1", "1"]}, "line 2: station 1 is listed twice"),
        ({"place": ["1"]}, "no column station"),
    ],
)
def test_bad_rules_are_named(planner, rules, words):
    with pytest.raises(DockcastError, match=words):
        planner(rules=pl.DataFrame(rules))


def test_doubtful_status_is_named(planner, write):
    rows = [
        {"station_id": "1", "num_bikes_available": 90},
        {"station_id": "2", "num_bikes_available": 3, "is_renting": False},
        {"station_id": "ghost", "num_bikes_available": 1},
        {"station_id": "3", "num_bikes_available": 2, "last_reported": 1_600_000_000},
    ]
    plan = planner(status=write("s.json", json.dumps({"last_updated": 1_700_000_000, "data": {"stations": rows}})))
    named = {"stale-status": (), "unknown-stations": ("ghost",), "over-capacity": ("1",)}
    named |= {"closed-stations": ("2",), "stale-stations": ("3",)}
    assert {code: notice(plan, code).stations for code in named} == named


def test_a_status_newer_than_the_trips_is_planned_from_its_time(planner, half_full):
    status = half_full.with_columns(time=datetime(2024, 5, 28, 9, 50, tzinfo=UTC))
    plan = planner(None, status=status, vans=Vans(1, shift_hours=0.6))
    assert plan.routes.legs["time"][0] == status["time"][0]


def test_the_snapshot_just_fetched_is_used_and_a_quiet_stations_row_stands(town, half_full, tmp_path):
    city = copy_of(town, tmp_path)
    earlier = half_full.with_columns(time=datetime(2024, 5, 6, 20), bikes=1)
    city.add(pl.concat([earlier, earlier[1:].with_columns(time=datetime(2024, 5, 7, 10, 50), bikes=2)]))
    bikes = dict(city.plan("2024-05-07T10:50").stations.select("station", "bikes").rows())
    assert [bikes[station] for station in half_full["station"][:2]] == [1, 2]


def test_absurd_capacity_is_listed_and_left_out(town, tmp_path):
    city = copy_of(town, tmp_path)
    city.remove("simulated-stations.csv")
    with pytest.raises(DockcastError, match="No station has a known capacity"):
        city.plan()
    city.add(town.table("stations").with_columns(capacity=pl.when(station="6").then(999).otherwise("capacity")))
    plan = city.plan()
    assert "6" not in plan.stations["station"] and notice(plan, "unknown-capacity").stations == ("6",)


@pytest.mark.parametrize("also", [[], ["end_time"]])
def test_trips_without_ends_are_not_planned(town, city, also):
    city.add(town.table("stations"))
    city.add(town.table("trips").tail(15_000).select("start_time", "start_station", *also))
    with pytest.raises(DockcastError, match="trips have no ends"):
        city.plan()


def test_a_city_last_heard_in_the_morning_is_planned_from_then(town, half_full, tmp_path):
    city = copy_of(town, tmp_path)
    city.add(half_full.with_columns(time=datetime(2024, 5, 7, 8, 20)))
    assert "from 2024-05-07 08:20" in city.plan().headline
