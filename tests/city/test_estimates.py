"""Trips from status alone, against the simulator's own."""

import numpy as np
import polars as pl
import pytest
from feeds import add_feed, polls, simulated_status

from dockcast import City
from dockcast.city.estimates import read_riders
from dockcast.city.estimates.cancelling import hidden_pairs
from dockcast.city.panel import build_panel
from dockcast.city.period import data_period
from dockcast.city.timeline import read_timeline
from dockcast.core.clock import DAY, HOUR, MINUTE, zoned
from dockcast.simulate import World, operate

WORLD = World(stations=30, days=16, trips_per_day=1_000)
START = int(WORLD.hours.dt.epoch("us")[0])


@pytest.fixture(scope="module")
def operations():
    return operate(WORLD, vans=1)


@pytest.fixture(scope="module")
def status(operations):
    return simulated_status(WORLD, operations, 20)


@pytest.fixture(scope="module")
def feed(status, tmp_path_factory):
    return add_feed(City(tmp_path_factory.mktemp("feed") / "city"), status)


def trips_table(operations, before):
    trips, names = operations.trips.filter(pl.col("start") < before), WORLD.station_table["station"]
    return pl.DataFrame(
        {
            "start_time": zoned(trips["start"], "UTC"),
            "end_time": zoned(trips["end"], "UTC"),
            "start_station": names.gather(trips["origin"]),
            "end_station": names.gather(trips["destination"]),
        }
    )


@pytest.mark.parametrize(("pickups", "returns"), [(0.1, 0.1), (1.0, 0.3), (2.0, 2.0), (6.0, 4.0)])
@pytest.mark.parametrize("companion_chance", [0.0, 0.2])
def test_hidden_pairs_are_those_of_drawn_intervals(pickups, returns, companion_chance):
    random = np.random.default_rng(0)
    parties = random.poisson(np.array([[pickups], [returns]]) * (1 - companion_chance), (2, 400_000))
    out, back = parties + random.negative_binomial(np.maximum(parties, 1e-9), 1 - companion_chance)
    fall, rise = ((a - b).clip(0).mean(keepdims=True) for a, b in ((out, back), (back, out)))
    assert hidden_pairs(fall, rise, companion_chance)[0] == pytest.approx(np.minimum(out, back).mean(), rel=0.05)


@pytest.mark.parametrize("minutes", [5, 20])
def test_estimates_add_up_to_the_trips_made(city, operations, minutes):
    panel = build_panel(add_feed(city, simulated_status(WORLD, operations, minutes)).snapshot())
    assert np.nansum(panel.counts, axis=(1, 2)) == pytest.approx(operations.trips.height, rel=0.05)


def test_each_stations_estimates_follow_its_trips(city, operations):
    snapshot = add_feed(city, simulated_status(WORLD, operations, 5)).snapshot()
    estimated = np.nansum(build_panel(snapshot).counts[0], axis=0)[:-1]
    assert np.corrcoef(estimated, np.bincount(operations.trips["origin"]))[0, 1] > 0.97


def test_most_bikes_moved_by_vans_are_found(city, operations):
    snapshot = add_feed(city, simulated_status(WORLD, operations, 5)).snapshot()
    found = read_riders(read_timeline(snapshot, (START, WORLD.end))).van_moves
    assert found["bikes"].abs().sum() == pytest.approx(operations.van_visits["bikes"].abs().sum(), rel=0.15)


def test_a_city_with_status_alone_has_its_days(feed):
    assert data_period(feed.snapshot()) == (START, WORLD.end)


def test_the_counts_table_keeps_the_estimates_total_in_whole_trips(feed):
    counts = feed.table("counts")
    assert counts["estimated"].all()
    assert counts["departures"].dtype == pl.Int64
    assert counts["departures"].sum() == pytest.approx(np.nansum(build_panel(feed.snapshot()).counts[0]), abs=15)


@pytest.mark.parametrize("hours", [24 * 9, 24 * 9 + 8, 24 * 12 + 18])
def test_no_hour_depends_on_later_status(city, feed, status, hours):
    origin = START + hours * HOUR
    cut = build_panel(add_feed(city, status.filter(pl.col("time") < origin)).snapshot()).before(origin)
    whole = build_panel(feed.snapshot()).before(origin)
    np.testing.assert_array_equal(cut.counts, whole.counts)
    np.testing.assert_array_equal(cut.blocked, whole.blocked)


def test_a_short_panel_agrees_with_a_long_one(feed):
    short = build_panel(feed.snapshot(), (START + 10 * DAY, START + 12 * DAY))
    np.testing.assert_allclose(short.counts, build_panel(feed.snapshot()).counts[:, 240:288], atol=1e-4)


def test_an_unpolled_hour_is_not_zero(city, status):
    noon = START + 5 * DAY + 12 * HOUR
    panel = build_panel(add_feed(city, status.filter(~pl.col("time").is_between(noon, noon + 3 * HOUR))).snapshot())
    assert np.flatnonzero(~panel.observed[24:]).tolist() == [108, 109, 110, 111]


def test_a_frozen_feed_is_no_demand(city, status):
    noon = START + 7 * DAY + 12 * HOUR
    is_frozen = pl.col("time").is_between(noon, noon + 6 * HOUR + 30 * MINUTE)
    frozen = status.with_columns(
        pl.when(is_frozen).then(pl.col(name).filter(is_frozen).first().over("station")).otherwise(name).alias(name)
        for name in ("bikes", "docks")
    )
    panel = build_panel(add_feed(city, frozen).snapshot())
    assert not panel.observed[7 * 24 + 14 : 7 * 24 + 19].any()


def test_polls_keep_a_city_current_after_its_trips(city, operations, status):
    add_feed(city, status).add(trips_table(operations, START + 10 * DAY))
    panel = build_panel(city.snapshot())
    assert np.flatnonzero(panel.estimated).tolist() == list(range(240, 16 * 24))
    assert panel.counts[0, :240].sum() == trips_table(operations, START + 10 * DAY).height


def test_one_late_snapshot_does_not_lengthen_a_city(city, operations, status):
    add_feed(city, status.filter(pl.col("time") == START + 15 * DAY)).add(trips_table(operations, START + 10 * DAY))
    assert data_period(city.snapshot()) == (START, START + 10 * DAY)


def test_polls_from_a_wrong_year_do_not_lengthen_a_city(city, status):
    stray = status.filter(pl.col("time") < START + 2 * HOUR).with_columns(pl.col("time") - 4_000 * DAY)
    assert data_period(add_feed(city, pl.concat([stray, status])).snapshot()) == (START, WORLD.end)


def departures_seen(city, status):
    """With one station that only loses bikes, next to nothing is added for pairs that cancel."""
    return round(float(build_panel(add_feed(city, status).snapshot()).counts[0, 9, 0]))


def test_a_bike_that_breaks_in_its_dock_is_no_trip(city):
    status = polls(8, 10, a="8 8 8 8 8 8 7 7 6 6 5 5")
    broken = [0] * 8 + [1, 1, 1, 0]  # the second bike breaks, and is then collected
    assert departures_seen(city, status.with_columns(num_bikes_disabled=pl.Series(broken))) == 2


def test_a_van_is_no_trip(city):
    assert departures_seen(city, polls(8, 10, a="9 9 9 9 9 9 8 8 0 0 0 0")) == 1


def test_closing_a_station_is_no_trip(city):
    assert departures_seen(city, polls(8, 10, a="6 6 6 6 6 6 x x 2 2 2 2")) == 0


@pytest.mark.parametrize("minutes", [5, 20])
def test_a_log_of_changes_gives_what_its_polls_gave(tmp_path, operations, minutes):
    status = simulated_status(WORLD, operations, minutes)
    changes = status.filter((pl.col("bikes").diff().over("station") != 0).fill_null(True))
    polled, logged = (
        np.nansum(build_panel(add_feed(City(tmp_path / name), rows).snapshot()).counts)
        for name, rows in (("polls", status), ("changes", changes))
    )
    assert logged == pytest.approx(polled, rel=0.02)


def test_trips_at_and_after_an_origin_do_not_decide_what_stands_in_before_it(tmp_path, operations, status):
    origin = START + 10 * DAY + 5 * HOUR
    panels = [
        build_panel(city.snapshot()).before(origin)
        for last in (origin, WORLD.end)
        if (city := add_feed(City(tmp_path / str(last)), status)).add(trips_table(operations, last))
    ]
    np.testing.assert_array_equal(panels[0].counts, panels[1].counts)


def test_bostons_march_is_within_three_percent_of_its_trips(city, real):
    city.add(real / "boston" / "status" / "station_status_2021-03.csv.bz2", timezone="America/New_York")
    estimated = city.table("counts").filter(pl.col("time").dt.day() < 31)
    trips = pl.read_csv(real / "boston" / "trips" / "trips-2021-03.csv.gz", infer_schema=False).drop_nulls(
        "start_station_id"
    )
    trips = trips.filter(pl.col("start_date").is_between(pl.lit("2021-03-01"), pl.lit("2021-03-31")))
    departures = estimated.filter(pl.col("station").is_in(trips["start_station_id"].implode()))["departures"].sum()
    assert departures == pytest.approx(trips.height, rel=0.03)
