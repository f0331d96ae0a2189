"""Minutes, spells and faults in the feed, against hand calculations and the simulator."""

import numpy as np
import polars as pl
import pytest
from feeds import MONDAY, add_feed, polls, simulated_status
from helpers import dockcast

from dockcast import City
from dockcast.core.clock import DAY, HOUR, MINUTE
from dockcast.core.errors import DockcastError
from dockcast.service import record, service_now
from dockcast.simulate import World, operate

MINUTES = ["minutes_observed", "minutes_empty", "minutes_full", "minutes_out_of_service", "minutes_unobserved"]
WORLD = World(stations=30, days=28, trips_per_day=1_000)
START = int(WORLD.hours.dt.epoch("us")[0])
NOON = START + 7 * DAY + 12 * HOUR


@pytest.fixture(scope="module")
def operations():
    return operate(WORLD, vans=1)


@pytest.fixture(scope="module")
def status(operations):
    return simulated_status(WORLD, operations, 5)


@pytest.fixture(scope="module")
def feed(status, tmp_path_factory):
    return add_feed(City(tmp_path_factory.mktemp("feed") / "city"), status)


@pytest.fixture
def week(status):
    return status.filter(pl.col("time").is_between(NOON - 4 * DAY, NOON + DAY))


def codes(report):
    return {notice.code: notice.stations for notice in report.notices}


def test_minutes_equal_a_hand_calculation(city):
    add_feed(city, polls(8, 10, a="5 0 0 0 2 9 9 5", b="x x 5 5 0 5 0 0"))
    assert city.service("2024-05-20", 1).table.select("station", *MINUTES).rows() == [
        ("a", 80, 30, 20, 0, 1_360),
        ("b", 80, 30, 0, 20, 1_360),
    ]


def test_spells_equal_a_hand_calculation(city):
    spells = add_feed(city, polls(8, 10, a="5 0 0 9 x 0 5")).service().spells
    assert spells.select("state", pl.col("start").dt.strftime("%H:%M"), "minutes").rows() == [
        ("empty", "08:10", 20),
        ("full", "08:30", 10),
        ("out_of_service", "08:40", 10),
        ("empty", "08:50", 10),
    ]


def test_an_unpolled_hour_is_unknown(city):
    add_feed(city, polls(8, 20, a="0 0 0 - - - 0 0 0"))
    assert city.service(by="hour").table["minutes_empty"][8:11].to_list() == [60, 0, 60]


def test_one_missed_poll_is_bridged(city):
    assert add_feed(city, polls(8, 20, a="0 0 - 0 0")).service().table["minutes_empty"][0] == 100


def test_hourly_polls_join_up(city):
    assert add_feed(city, polls(8, 60, a="5 0 0 5")).service().table.select(MINUTES[:2]).row(0) == (240, 120)


def test_hourly_polls_are_said_to_be_rough(city):
    assert "slow-polls" in codes(add_feed(city, polls(8, 60, a="5 0 0 5")).service())


def test_a_quiet_station_in_a_log_of_changes_is_known(city, write):
    rows = [("a", 0, 0), ("a", 601, 3), *(("b", 7 * step + 1, 3 + step % 2) for step in range(100))]
    lines = [f"{station},{(MONDAY + 8 * HOUR) // 10**6 + 60 * minute},{n},{9 - n}\n" for station, minute, n in rows]
    header = "station_id,last_reported,num_bikes_available,num_docks_available\n"
    city.add(write("log.csv", header + "".join(lines)), timezone="Europe/London")
    assert city.service().table.select(MINUTES[:2]).row(0) == (694, 601)


def test_a_day_of_23_hours_has_1380_minutes(city):
    status = polls(0, 30, a="0 " * 96).with_columns(pl.col("time") - 51 * DAY + HOUR)
    assert add_feed(city, status).service("2024-03-31", 1).table["minutes_empty"][0] == 1_380


def test_minutes_are_the_simulators_within_a_poll_for_each_spell(feed, operations):
    table, truth = feed.service().table, operations.minutes(START, WORLD.end)
    for state in ("empty", "full"):
        assert (
            (table[f"minutes_{state}"] - truth[f"minutes_{state}"]).abs() <= 5 * (table[f"spells_{state}"] + 1)
        ).all()
        assert table[f"minutes_{state}"].sum() == pytest.approx(truth[f"minutes_{state}"].sum(), rel=0.02)


@pytest.mark.parametrize("side", ["pickup", "return"])
def test_trips_turned_away_are_near_the_simulators(feed, operations, side):
    truth = operations.turned_away.filter(side=side).height
    assert feed.service().totals[f"{side}s_turned_away"] == pytest.approx(truth, rel=0.25)


@pytest.mark.parametrize("by", ["zone", "day", "hour", "station,day", "zone,hour"])
def test_every_grouping_adds_up_to_the_same(city, week, by):
    add_feed(city, week).add(WORLD.station_table)
    assert city.service(by=by, rule="bay-area").totals == pytest.approx(city.service(rule="bay-area").totals, rel=2e-3)


def test_reading_in_stretches_changes_no_spell(feed, monkeypatch):
    whole = feed.service()
    monkeypatch.setattr(record, "STATION_HOURS_AT_ONCE", 1)
    assert feed.service().spells.equals(whole.spells)


def test_a_sound_feed_has_no_fault(feed):
    assert codes(feed.service("2024-01-02", 27)) == {}


def test_a_frozen_feed_is_named_and_unobserved(city, week):
    is_frozen = pl.col("time").is_between(NOON, NOON + 4 * HOUR)
    stuck = [pl.col(name).filter(is_frozen).first().over("station") for name in ("bikes", "docks")]
    week = week.with_columns(
        pl.when(is_frozen).then(old).otherwise(name) for old, name in zip(stuck, ("bikes", "docks"), strict=True)
    )
    report = add_feed(city, week).service("2024-01-08", 1)
    assert list(codes(report)) == ["frozen-feed"]
    assert report.table["minutes_unobserved"].to_numpy() == pytest.approx(240, abs=10)


def test_a_feed_that_froze_long_ago_is_still_frozen(city, status):
    stuck = status.filter(time=NOON).drop("time").join(status.select("time").unique(), how="cross")
    since = pl.col("time").is_between(NOON, START + 27 * DAY)
    add_feed(city, pl.concat([status.filter(~since), stuck.filter(since)], how="diagonal"))
    assert service_now(city.snapshot(), START + 26 * DAY + HOUR).today["minutes_observed"].sum() == 0


def test_losing_the_times_of_report_is_no_freeze(city, week):
    add_feed(city, week.filter(pl.col("time") < NOON).with_columns(last_reported=pl.col("time") // 10**6))
    assert codes(add_feed(city, week.filter(pl.col("time") >= NOON)).service("2024-01-08", 1)) == {}


def test_a_clock_set_back_is_named_and_moves_no_vans(city, week):
    week = week.with_columns(pl.col("time") - (pl.col("time") > NOON + 6 * HOUR) * (HOUR + 2 * MINUTE))
    report = add_feed(city, week).service("2024-01-08", 1, by="hour")
    assert list(codes(report)) == ["clock-jump"]
    assert report.table["minutes_observed"][17] < 0.2 * 30 * 60
    assert report.table["bikes_taken_by_vans"][17] == 0


def test_an_old_copy_of_the_feed_is_named_by_its_times_of_report(city):
    status = polls(8, 10, a="5 5 5 0 5 5 5", b="4 4 4 0 4 4 4")
    reported = (pl.col("time") - DAY * (pl.col("bikes") == 0)) // 10**6
    report = add_feed(city, status.with_columns(last_reported=reported)).service()
    assert "clock-jump" in codes(report)
    assert report.totals["minutes_empty"] == 0


def test_negative_bikes_are_named_and_not_empty(city):
    report = add_feed(city, polls(8, 10, a="5 5 -3 5 5")).service()
    assert "negative-counts" in codes(report)
    assert (report.totals["minutes_empty"], report.van_moves.height) == (0, 0)


def test_a_virtual_station_is_never_full(city):
    add_feed(city, polls(8, 10, a="9 9 9", b="9 9 9").with_columns(is_virtual_station=pl.col("station") == "a"))
    assert city.service().table["minutes_full"].to_list() == [0, 30]


def test_a_vanished_station_is_named_and_unobserved(city):
    report = add_feed(city, polls(8, 10, a="5 " * 12, b="0 0 0 " + "- " * 9)).service()
    assert codes(report)["vanished-stations"] == ("b",)
    assert report.table.select(MINUTES[:2]).row(1) == (30, 30)


def test_a_station_that_stopped_reporting_is_unobserved(city, week):
    is_dead = pl.col("station") == "3"
    week = week.with_columns(
        bikes=pl.col("bikes") * ~is_dead,
        docks=pl.when(is_dead).then(9).otherwise("docks"),
        last_reported=pl.when(is_dead).then(START).otherwise("time") // 10**6,
    )
    report = add_feed(city, week).service("2024-01-08", 1)
    assert codes(report) == {"stale-stations": ("3",)}
    assert report.table.filter(station="3")["minutes_observed"][0] == 0


def test_polls_from_a_wrong_year_are_named(city, week):
    stray = week.filter(time=NOON).with_columns(pl.col("time") + 900 * DAY)
    report = add_feed(city, pl.concat([week, stray])).service()
    assert "stray-status" in codes(report)
    assert report.days == 6


def test_today_so_far_is_the_start_of_the_days_report(feed):
    hours = feed.service("2024-01-08", 1, by="station,hour").table.filter(pl.col("time").dt.hour() < 12)
    so_far = hours.group_by("station", maintain_order=True).agg(pl.sum(*MINUTES))
    np.testing.assert_allclose(service_now(feed.snapshot(), NOON).today.select(MINUTES), so_far.select(MINUTES))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"start": "2031-01-01"}, "runs from 2024-01-01 to 2024-01-28"),
        ({"start": "2023-01-01", "days": 3}, "runs from 2024-01-01 to 2024-01-28"),
        ({"start": "2024-01-05T08:00"}, "whole days"),
        ({"days": 0}, "between 1 and"),
        ({"by": "week"}, "Choose from: station, zone, day, hour"),
        ({"by": "day,hour"}, "one of each"),
        ({"rule": "paris"}, "bay-area, citi-bike"),
    ],
)
def test_a_mistake_is_named(feed, arguments, message):
    with pytest.raises(DockcastError, match=message):
        feed.service(**arguments)


def test_the_command_writes_its_tables(city, tmp_path):
    add_feed(city, polls(8, 10, a="5 0 0 5"))
    ran = dockcast(
        "service", city.path, "--from", "2024-05-20", "--days", 1, "--outages", tmp_path / "o.csv", "-o", "-"
    )
    assert pl.read_csv(ran.stdout.encode())["minutes_empty"][0] == pl.read_csv(tmp_path / "o.csv")["minutes"][0] == 20
