from datetime import date

import polars as pl
import pytest
from helpers import dockcast
from polars.testing import assert_frame_equal

from dockcast import City, DockcastError
from dockcast.invest import Limits
from dockcast.invest.past import Evidence
from dockcast.plan import Costs, Vans
from dockcast.simulate import World, write_files

CHANGE = date(2024, 7, 1)


def proposed(result):
    return dict(result.stations.select("station", "proposed").rows())


def codes(result):
    return {notice.code: notice for notice in result.notices}


@pytest.fixture(scope="module")
def changing(make_village):
    """A and B are short of docks until July, and then C and D are."""

    def trips(day):
        first, second = (14, 5) if day < CHANGE else (5, 15)
        return [(8, "A", "B", first), (17, "B", "A", first), (10, "C", "D", second), (12, "D", "C", second)]

    return make_village(trips=trips), make_village(28, trips)


def test_added_docks_go_where_they_save_most(village):
    result = village.docks(add=8, days=28)
    assert proposed(result) == {"A": 14, "B": 14, "C": 10, "D": 10}
    assert result.stations["lost_trips_saved"].to_list() == pytest.approx([8 * 5 / 7] * 2 + [0] * 2, abs=1e-3)


def test_days_off_count_too(village):
    assert proposed(village.docks(add=14)) == {"A": 14, "B": 14, "C": 13, "D": 13}


def test_moved_docks_come_from_where_they_save_least(village):
    assert proposed(village.docks(move=4)).items() >= {"C": 8, "D": 8}.items()


def test_no_dock_is_moved_for_nothing(village):
    result = village.docks(move=12, limits=Limits(min_docks=0))
    assert result.stations["change"].clip(0).sum() == 8 and "Only 8 of the 12" in codes(result)["fewer-moved"].message


def test_the_curve_runs_to_twice_the_docks_asked_for(village):
    curve = village.docks(add=8, days=28).curve
    saved = [min(docks, 8) * 10 / 7 + min(max(docks - 8, 0), 6) * 4 / 7 for docks in range(17)]
    assert curve["added"].to_list() == list(range(17)) and curve["lost_trips_saved"].to_list() == pytest.approx(saved)


def test_weights_scale_the_saving(village):
    saved = village.docks(add=8, days=28, costs=Costs(1, 3)).stations["lost_trips_saved"].sum()
    assert saved == pytest.approx(8 * (1 + 3) * 5 / 7, abs=1e-2)


def test_docks_come_in_modules(village):
    assert proposed(village.docks(add=12, limits=Limits(module=3))) == dict.fromkeys("ABCD", 13)


def test_a_station_keeps_to_its_own_limits(village, write):
    limits = write("limits.csv", "Our sites\n\nStation;Min docks;Max docks\nAsh;;11\nC;10;\nD;5;\n")
    assert proposed(village.docks(move=5, limits=Limits(stations=limits))) == {"A": 11, "B": 14, "C": 10, "D": 5}


def test_a_station_outside_its_limits_is_named_and_grows_no_further(village):
    result = village.docks(add=8, limits=Limits(stations=pl.DataFrame({"station": ["A"], "max_docks": [6]})))
    assert proposed(result)["A"] == 10 and codes(result)["outside-limits"].stations == ("A",)


def test_a_closed_station_keeps_its_docks(make_village):
    def trips(day):
        return [(8, "A", "B", 14), (17, "B", "A", 14), *[(10, "C", "D", 9), (12, "D", "C", 9)] * (day < CHANGE)]

    result = make_village(49, trips).docks(add=8)
    assert codes(result)["left-alone"].stations == ("C", "D") and result.stations.height == 4


def test_days_that_the_files_lack_are_named_and_not_taken_as_quiet(make_village):
    def trips(day):
        return [] if 8 <= day.day <= 12 and day.month == 7 else [(hour, "A", "B", 12) for hour in range(8, 14)]

    result = make_village(49, trips).docks(add=1)
    assert "2024-07-09" in codes(result)["gaps"].message and result.stations["lost_trips"].to_list() == [62, 62]


def test_a_virtual_station_has_no_docks_to_plan(make_village):
    city = make_village(14, is_virtual_station=pl.col("station_id") == "A")
    assert proposed(city.docks(add=4)) == {"B": 14, "C": 10, "D": 10}


def test_nothing_from_the_start_onwards_chooses(changing):
    whole, cut = (city.docks(CHANGE, add=8) for city in changing)
    assert_frame_equal(whole.stations, cut.stations)
    assert_frame_equal(whole.check, cut.check)


@pytest.mark.parametrize(("options", "as_built"), [({"start": CHANGE, "check_days": 14}, 20), ({"days": 14}, 16)])
def test_the_check_is_on_days_that_did_not_choose(changing, options, as_built):
    check = changing[0].docks(add=8, **options).check
    saved = dict(check.select("layout", "lost_trips_saved").rows())
    assert saved["proposed"] == 0 and saved["hindsight"] > 0 and check["lost_trips"][0] >= as_built


def test_recorded_trips_are_said_to_understate(village):
    assert "understate the need at stations that were often empty or full" in str(village.docks())


def test_status_brings_the_trips_nearer_to_those_wanted(tmp_path):
    world = World(stations=10, days=21, trips_per_day=900)
    write_files(world, tmp_path / "files", docks=True)
    city = City(tmp_path / "city")
    city.add(tmp_path / "files")
    past = Evidence.before(city.snapshot(), "2024-01-22", None).choosing
    wanted, made = sum(week.height for week in world.weeks()), city.info().files.filter(kind="trips")["kept"].sum()
    assert made < 0.95 * wanted and abs(past.trips[0].sum() - wanted) < (wanted - made) / 2
    assert "trips-wanted" in codes(city.docks(add=4)) and "They last held" in str(city.fleet(vans=Vans(1), van_days=1))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"add": 81}, "room for 80. Ask for fewer, or raise `max_gain=`"),
        ({"move": 9}, "can spare 8. Ask for fewer"),
        ({"add": -1}, "`add=` is -1"),
        ({"move": 2.5}, "`move=` is 2.5"),
        ({"add": 10, "limits": Limits(module=4)}, "Give `add=12`"),
        ({"start": "2024-06-16"}, "Too few days: the city has 13 .* Add more trips"),
        ({"start": "2025-06-16"}, "Too few days: the city has 0"),
        ({"start": "2023-06-16"}, "Give a later `start=`"),
        ({"days": 3}, "`days=` is 3"),
        ({"check_days": 7}, "no complete day to check on"),
    ],
)
def test_bad_requests_get_a_remedy(village, options, message):
    with pytest.raises(DockcastError, match=message):
        village.docks(**options)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("station,max_docks\nZ,20\n", "line 2: unknown station Z"),
        ("station,max_docks\nA,20\nA,30\n", "listed twice"),
        ("station,min_docks,max_docks\nA,20,12\n", "min_docks is 20, above max_docks, 12"),
        ("station,max_docks\nA,lots\n", "max_docks is lots"),
        ("station,size\nA,20\n", "no column max_docks"),
    ],
)
def test_bad_limits_get_a_remedy(village, write, text, message):
    with pytest.raises(DockcastError, match=message):
        village.docks(add=2, limits=Limits(stations=write("limits.csv", text)))


@pytest.mark.parametrize("command", ["docks", "fleet"])
def test_a_city_without_capacities_is_told_what_to_add(make_village, command):
    with pytest.raises(DockcastError, match="Add a station table"):
        getattr(make_village(2, capacity=None), command)()


def test_the_command_writes_a_row_for_every_station(village):
    result = dockcast("docks", village.path, "--add", 8, "-o", "-")
    table = pl.read_csv(result.stdout.encode())
    assert table.select("capacity", "proposed").sum().row(0) == (40, 48) and "Add 8 docks" in result.stderr
