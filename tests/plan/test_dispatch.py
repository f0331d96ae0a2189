from datetime import datetime, time, timedelta

import fastexcel
import polars as pl
import pytest
from helpers import dockcast

from dockcast import DockcastError
from dockcast.core.clock import parse_moment
from dockcast.plan import Vans
from dockcast.plan.crews import read_crews
from dockcast.plan.dispatch import Orders, dispatch_city
from dockcast.plan.stock import stock_now

NOW = "2024-05-07T15:30"


@pytest.fixture
def lopsided(town):
    """Even stations are full, and odd ones empty."""
    return town.table("stations").select("station", bikes=pl.col("capacity") * (pl.col("station").cast(int) % 2 == 0))


@pytest.fixture
def dispatch(town, model, lopsided):
    def dispatch(crews, **options):
        crews = pl.DataFrame(crews) if isinstance(crews, dict) else crews
        return town.dispatch(crews, **{"start": NOW, "status": lopsided, "model": model} | options)

    return dispatch


def clock(times):
    return times.dt.replace_time_zone(None)


def test_stops_have_clock_times_from_the_minute_asked_for(dispatch):
    stops = dispatch({"van": ["A"], "load": [0], "station": ["2"]}).stops
    assert clock(stops["time"])[0] == datetime(2024, 5, 7, 15, 30)
    assert stops["time"].is_sorted() and stops["lost_trips_saved"].sum() > 1


def test_the_time_defaults_to_that_of_the_status(dispatch, lopsided):
    status = lopsided.with_columns(time=datetime(2024, 5, 7, 8, 42))
    assert (
        "from 2024-05-07 08:42"
        in dispatch({"van": [1], "load": [0], "station": [2]}, start=None, status=status).headline
    )


def test_a_van_at_a_position_drives_to_its_first_stop(dispatch, town):
    latitude, longitude = town.table("stations").select(pl.col("latitude", "longitude").max() + 0.01).row(0)
    stops = dispatch({"van": ["A"], "load": [20], "lat": [latitude], "lon": [longitude]}).stops
    assert stops["arrive_minute"][0] > 4 and stops["move"][0] > 0


def test_a_crew_keeps_to_its_capacity_and_is_back_by_the_end_of_its_shift(dispatch, town):
    depot = town.table("stations").select(pl.col("latitude", "longitude").mean()).row(0)
    crews = {"van": ["A"], "load": [0], "station": ["Depot"], "capacity": [4], "shift_end": ["16:05"]}
    legs = dispatch(crews, vans=Vans(1, depot=depot)).routes.legs
    assert legs["load"].max() == 4 and legs["station"][-1] == "depot"
    assert clock(legs["time"])[-1] <= datetime(2024, 5, 7, 16, 5)


def test_a_night_shift_ends_tomorrow(dispatch):
    crews = {"van": ["A"], "load": [0], "station": ["2"], "shift_end": ["6 am"]}
    assert dispatch(crews, start="2024-05-07T23:50").stops["time"].dt.day()[-1] == 8


def test_a_driver_on_the_way_is_not_turned_round(dispatch):
    stops = dispatch({"van": ["A"], "load": [20], "station": ["1"], "heading_to": ["2"], "arrives": ["15:37"]}).stops
    assert (stops["station"][0], stops["arrive_minute"][0]) == ("2", 7)


def test_a_skipped_station_gets_no_van(dispatch):
    crews = {"van": ["A"], "load": [0], "station": ["2"]}
    second = dispatch(crews).stops["station"][1]
    assert second not in dispatch(crews, skip=[second]).stops["station"]


def test_the_last_list_stays_when_little_has_changed(dispatch, lopsided):
    crews = {"van": ["A", "B"], "load": [0, 10], "station": ["2", "5"]}
    first = dispatch(crews)
    status = lopsided.with_columns(pl.col("bikes") + pl.when(bikes=0).then(1).otherwise(-1))
    later = dispatch(crews, status=status, start=datetime.fromisoformat(NOW) + timedelta(minutes=1), previous=first)
    assert later.stops.filter(pl.col("stop") < 4)["station"].equals(first.stops.filter(pl.col("stop") < 4)["station"])


def test_broken_bikes_are_brought_back_only_if_asked(dispatch, lopsided):
    crews, status = {"van": ["A"], "load": [0], "station": ["1"]}, lopsided.with_columns(num_bikes_disabled=2)
    assert dispatch(crews, status=status).stops["broken_bikes"].sum() == 0
    assert 2 <= dispatch(crews, status=status, vans=Vans(1, collect_broken=True)).stops["broken_bikes"].sum() <= 10


def test_a_column_that_means_nothing_is_named(dispatch):
    assert "not used: shift_stop" in str(dispatch({"van": [1], "load": [0], "station": [2], "shift_stop": ["16:00"]}))


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("van,load,station\nA,25,1\n", "Van A is overloaded: it carries 25 bikes, and holds 20"),
        ("van,load,station\nA,5,1\nB,5,ghost\n", "line 3: unknown station ghost"),
        ("van,load,station,shift_end\nA,5,1,14:00\n", "shift of van A is over: it ended at 14:00"),
        ("van,load,station,shift_end\nA,5,1,2024-05-06 22:00\n", "shift of van A is over"),
        ("van,load,station,shift_end\nA,5,1,teatime\n", "cannot read shift_end 'teatime'"),
        ("van,load,latitude,longitude\nA,5,nan,0\n", "latitude is nan"),
        ("van,load,lat,lon\nA,5,0,0\n", r"Hours from any station: van A at \(0.0, 0.0\)"),
        ("van,load,station\nA,2.5,1\n", "load is 2.5. Give a whole number"),
        ("van,load,station\nA,,1\n", "van A has no load"),
        ("van,load,station\nA,5,\n", "van A is nowhere"),
        ("van,load,station\nA,5,1\nA,5,2\n", "van A is listed twice"),
        ("van,load,station\nA,5,depot\n", "van A is at the depot"),
        ("van,station\nA,1\n", "no column load"),
    ],
)
def test_bad_crews_are_named(dispatch, write, text, words):
    with pytest.raises(DockcastError, match=words):
        dispatch(write("crews.csv", text))


@pytest.mark.parametrize(
    "end",
    [
        "18:00",
        "6 pm",
        "18h",
        "2024-05-07T18:00",
        "07/05/2024 18:00",
        "05/07/2024 18:00",
        "1899-12-31 18:00:00",
        time(18),
    ],
)
def test_the_end_of_a_shift_may_be_written_in_many_ways(town, end):
    city, crews = town.snapshot(), pl.DataFrame({"van": ["A"], "load": [0], "station": ["1"], "shift_end": [end]})
    assert read_crews(city, crews, Vans(1), parse_moment(NOW, city.timezone))[0]["minutes_left"].item() == 150


def test_the_command_writes_a_workbook_with_the_stops_and_a_sheet_for_each_van(town, model, lopsided, write, tmp_path):
    model.save(tmp_path / "town.model")
    lopsided.write_csv(tmp_path / "stock.csv")
    crews = write("crews.csv", "van,load,station\nNorth,0,2\n=South/1,9,3\n")
    options = "--status", "stock.csv", "--from", NOW, "--model", "town.model", "-o", "stops.xlsx"
    done = dockcast("dispatch", town.path, "--crews", crews, *options, cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    assert fastexcel.read_excel(tmp_path / "stops.xlsx").sheet_names[1:] == ["Van North", "Van =South 1"]


def test_a_station_without_a_forecast_is_not_stripped(town, model, lopsided):
    city, rates = town.snapshot(), model.rates(NOW, 24)
    now, number = parse_moment(NOW, city.timezone), city.stations["station"].index_of("2")
    rates.is_open[number], rates.pickups[number], rates.returns[number] = False, 0, 0
    orders = Orders.read(city, now, pl.DataFrame({"van": ["A"], "load": [0], "station": ["2"]}), None)
    stops = dispatch_city(city, orders, stock_now(city, lopsided, now), rates).stops
    assert stops.height and "2" not in stops["station"]
