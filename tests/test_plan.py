import itertools
import json
from datetime import datetime

import numpy as np
import polars as pl
import pytest
from helpers import copy_of
from scipy.linalg import expm

from dockcast import DockcastError
from dockcast.core.clock import DAY, parse_moment
from dockcast.forecast.history import city_history
from dockcast.forecast.predict import forecast_city
from dockcast.plan import Costs, Vans, expected_lost_trips
from dockcast.plan.carryover import carried_over
from dockcast.plan.losses import replayed_losses
from dockcast.plan.routes import van_routes
from dockcast.plan.targets import at, best_stock
from dockcast.plan.tonight import plan_city


def by_matrix_exponential(pickups, returns, docks, weights):
    value = np.append(np.zeros(docks + 1), 1.0)
    for down, up in zip(pickups[::-1], returns[::-1], strict=True):
        rates = np.zeros((docks + 2, docks + 2))
        rates[:-1, :-1] = np.eye(docks + 1, k=-1) * down + np.eye(docks + 1, k=1) * up
        rates -= np.diag(rates.sum(axis=1))
        rates[0, -1] += weights[0] * down
        rates[docks, -1] += weights[1] * up
        value = expm(rates) @ value
    return value[:-1]


def lost_in(events, stock, docks):
    lost = [0, 0]
    for event in events:
        if 0 <= stock + event <= docks:
            stock += event
        else:
            lost[event > 0] += 1
    return lost


def test_the_worked_example():
    assert expected_lost_trips([2, 0.5, 1], [0.5, 3, 1], 4) == pytest.approx(
        [2.612473, 1.883993, 1.587806, 1.741342, 2.277528], abs=1e-6
    )


@pytest.mark.parametrize("scale", [0, 1e-6, 0.3, 5, 150, 1_000])
@pytest.mark.parametrize("docks", [0, 1, 7, 45])
def test_losses_equal_a_matrix_exponential(scale, docks):
    rates = scale * np.random.default_rng(docks).choice([0, 0.1, 0.6, 1], (2, 24))
    np.testing.assert_allclose(
        expected_lost_trips(*rates, docks, 2, 0.5), by_matrix_exponential(*rates, docks, (2, 0.5)), atol=1e-6, rtol=0
    )


def test_losses_equal_an_event_simulation():
    random, rates = np.random.default_rng(0), [(3, 1), (0.5, 4), (2, 2)]
    days = [
        [
            event
            for down, up in rates
            for event in random.permutation([-1] * random.poisson(down) + [1] * random.poisson(up))
        ]
        for _ in range(6_000)
    ]
    simulated = [np.mean([sum(lost_in(map(int, day), stock, 5)) for day in days]) for stock in range(6)]
    assert expected_lost_trips(*zip(*rates, strict=True), 5) == pytest.approx(simulated, abs=0.08)


@pytest.mark.parametrize("seed", range(10))
def test_replaying_all_stocks_at_once_equals_one_at_a_time(seed):
    random = np.random.default_rng(seed)
    events, docks = random.choice([-1, 1], 40).tolist(), int(random.integers(1, 12))
    counts = np.array([[event < 0 for event in events], [event > 0 for event in events]], np.float32)[..., None]
    assert replayed_losses(counts, np.array([docks]), 0, 1)[:, 0].T.tolist() == [
        lost_in(events, stock, docks) for stock in range(docks + 1)
    ]


@pytest.mark.parametrize("bikes", [0, 4, 9, 13])
def test_targets_are_the_best_within_the_fleet(bikes):
    capacity = np.array([3, 6, 4])
    curves = expected_lost_trips(*np.random.default_rng(bikes).gamma(1, 1, (2, 3, 5)), capacity)
    options = [np.array(stock) for stock in itertools.product(*map(range, capacity + 1)) if sum(stock) == bikes]
    assert at(curves, best_stock(curves, capacity // 2, bikes=bikes, exactly=True)).sum() == pytest.approx(
        min(at(curves, stock).sum() for stock in options)
    )
    assert best_stock(curves, capacity // 2, bikes=bikes).sum() <= bikes


def test_a_van_takes_spare_bikes_to_where_they_are_needed():
    curves = expected_lost_trips([[0], [30], [0]], [[30], [0], [0]], 10)
    (order, left), *others = van_routes(
        curves, np.array([8, 0, 5]), np.full((4, 4), 5.0), Vans(1, capacity=6, shift_hours=0.45)
    )
    assert (order.tolist(), left.tolist(), others) == ([0, 1], [-6, 6], [])


@pytest.fixture(scope="module")
def planner(town):
    forecast = forecast_city(town.snapshot(), "2024-05-07", None)
    return lambda **options: plan_city(town.snapshot(), forecast, **options)


@pytest.fixture
def half_full(town):
    return town.table("stations").select("station", bikes=pl.col("capacity") // 2)


def test_targets_alone_respect_the_fleet_and_the_weights(planner):
    plain, few, keen = (planner(**options).stations for options in ({}, {"fleet": 100}, {"costs": Costs(pickup=10)}))
    assert (
        plain["move"].null_count() == 20 and few["target"].sum() == 100 < plain["target"].sum() < keen["target"].sum()
    )
    assert plain.select(
        (pl.col("target").is_between("low", "high") & (pl.col("high") <= pl.col("capacity"))).all()
    ).item()


def test_moves_conserve_bikes_and_a_perfect_stock_needs_none(planner, half_full):
    table = planner(status=half_full).stations
    assert (
        table["move"].sum() == 0
        and table["lost_trips_saved"].sum() > 5
        and table["lost_trips_saved"].is_sorted(descending=True)
    )
    assert "Nothing is worth moving" in planner(status=table.select("station", bikes="target"), vans=Vans(1)).headline


@pytest.mark.parametrize("shift", [0.4, 3])
def test_routes_are_feasible(planner, half_full, shift, tmp_path):
    vans = Vans(2, capacity=8, shift_hours=shift)
    plan = planner(status=half_full, vans=vans)
    for route in plan.stops.partition_by("van"):
        load = -route["move"].cum_sum()
        assert load.is_between(0, 8).all() and load[-1] == 0
        latitude, longitude = np.vstack([plan.depot, route.select("latitude", "longitude").to_numpy(), plan.depot]).T
        kilometres = 111.195 * np.hypot(np.diff(latitude), np.diff(longitude) * np.cos(np.radians(latitude[0]))).sum()
        assert kilometres * 1.3 * 3 + 2 * route.height + route["move"].abs().sum() / 2 <= shift * 60 + 0.02
    after = (
        plan.stops.sort("arrive_minute")
        .join(plan.stations, "station", maintain_order="left")
        .select((pl.col("bikes") + pl.col("move").cum_sum().over("station")).is_between(0, "capacity"))
    )
    assert after.to_series().all()
    assert plan.stops["lost_trips_saved"].sum() > (0.9 if shift > 1 else 0.2) * plan.stations["lost_trips_saved"].sum()
    plan.write_geojson(tmp_path / "r.geojson")
    line = json.loads((tmp_path / "r.geojson").read_text())["features"][0]["geometry"]["coordinates"]
    assert line[0] == line[-1] == list(plan.depot[::-1])


def test_the_users_travel_times_are_used(planner, half_full):
    ids = half_full.select(pl.col("station").alias("from"))
    times = ids.join(ids.rename({"from": "to"}), how="cross").with_columns(minutes=25)
    stops = planner(status=half_full, vans=Vans(1, travel_times=times)).stops
    assert (stops["arrive_minute"][1:] - stops["leave_minute"][:-1]).to_list() == pytest.approx(
        [25] * (stops.height - 1), abs=0.02
    )
    with pytest.raises(DockcastError, match="travel times lack"):
        planner(status=half_full, vans=Vans(1, travel_times=times.head(30)))


def test_doubtful_status_is_named(planner, write):
    rows = [
        {"station_id": "1", "num_bikes_available": 90},
        {"station_id": "2", "num_bikes_available": 3, "is_renting": False},
        {"station_id": "ghost", "num_bikes_available": 1},
    ]
    rows.append({"station_id": "3", "num_bikes_available": 2, "last_reported": 1_600_000_000})
    plan = planner(status=write("s.json", json.dumps({"last_updated": 1_700_000_000, "data": {"stations": rows}})))
    for words in (
        "status is stale",
        "left out: ghost",
        "valued as full: 1.",
        "given no move: 2.",
        "before the rest: 3.",
    ):
        assert words in str(plan)


def test_absurd_capacity_is_listed_and_left_out(town, tmp_path):
    city = copy_of(town, tmp_path)
    city.remove("simulated-stations.csv")
    with pytest.raises(DockcastError, match="No station has a known capacity"):
        city.plan()
    city.add(town.table("stations").with_columns(capacity=pl.when(station="6").then(999).otherwise("capacity")))
    plan = city.plan()
    assert "6" not in plan.stations["station"] and "unknown or impossible: 6." in str(plan)


def test_replay_ranks_the_policies(town):
    result = town.replay("2024-04-08", 21, vans=Vans(1))
    lost = dict(result.table.select("policy", "lost_trips").rows())
    assert lost["hindsight"] < lost["default"] < lost["historical-mean"] < lost["half-full"]
    assert lost["hindsight"] < lost["vans"] < lost["half-full"] and "do not measure real losses" in str(result)


@pytest.mark.parametrize("share", [0, 0.5])
def test_the_share_of_late_arrivals_that_leave_next_morning_is_recovered(city, share):
    random = np.random.default_rng(0)
    departures, arrivals = random.poisson(1, (2, 30, 70, 24))
    crowd = random.integers(0, 30, (30, 70))
    arrivals[..., 23] += crowd
    departures[:, 1:, 8] += random.binomial(crowd[:, :-1], share)
    times = pl.datetime_range(datetime(2024, 3, 6), datetime(2024, 5, 14, 23), "1h", eager=True)
    counts = pl.DataFrame({"station": [f"S{number:02}" for number in range(30)]}).join(
        times.to_frame("time"), how="cross"
    )
    city.add(counts.with_columns(departures=departures.ravel(), arrivals=arrivals.ravel()), timezone="UTC")
    origin = parse_moment("2024-05-15", "UTC")
    history = city_history(city.snapshot(), origin, origin, origin + DAY)
    hours, stations = history.hour_number(origin) + np.arange(24), np.arange(30)
    shift = carried_over(history, hours, stations)
    slopes = np.polyfit(crowd[:, -1], shift.T, 1)[0]
    assert slopes == pytest.approx(-share * (np.arange(24) == 8), abs=0.08)
    assert not carried_over(history, hours + 5, stations).any()  # the hours just before are unknown
