from datetime import date, datetime

import numpy as np
import polars as pl
import pytest

from dockcast import City, DockcastError
from dockcast.plan import Vans
from dockcast.plan.driving import Days, drive
from dockcast.plan.events import journeys, play
from dockcast.plan.walking import within_a_walk


def lost(result):
    return dict(result.table.select("policy", "lost_trips").rows())


def test_replay_ranks_the_ways_of_stocking(town):
    trips = lost(town.replay("2024-04-08", 21))
    assert trips["hindsight"] < trips["default"] < trips["historical-mean"] < trips["half-full"]


def test_overnight_vans_save_trips(town):
    trips = lost(town.replay("2024-04-08", 4, vans=Vans(1)))
    assert trips["hindsight"] < trips["vans"] < trips["half-full"]


def stay(pickups, returns, capacity, bikes, minutes, crews, vans, minute):
    return [([crew.station], [0]) for crew in crews]


@pytest.fixture(scope="module")
def week(town):
    return town.replay("2024-04-08", 7, vans=Vans(1, capacity=8, speed_kmh=10), daytime="6-22", policies={"stay": stay})


def test_replay_ranks_the_dispatchers(week):
    trips = lost(week)
    assert trips["dispatch"] < trips["greedy"] < trips["reactive"] < trips["nothing"]


def test_a_users_policy_meets_the_same_riders(week):
    assert lost(week)["stay"] == lost(week)["nothing"] and "as journeys" in week.headline


def test_vans_work_only_in_their_hours(week):
    assert week.stops["time"].dt.hour().is_between(6, 21).all()


def test_a_lost_pickup_never_arrives_and_a_full_station_sends_its_rider_on():
    metres = np.array([[0, 9, 9, 9], [9, 0, 1, 2], [9, 1, 0, 1], [9, 2, 1, 0]])
    events = journeys(np.array([1.0, 2]), np.array([5.0, 6]), np.array([0, 0]), np.array([1, 3]), metres)
    bikes, was_lost = np.array([1, 2, 2, 0]), np.zeros(4, bool)
    play(events, 0, 10.0, bikes, np.full(4, 2), was_lost)
    assert (was_lost.tolist(), bikes.tolist()) == ([False, True, True, False], [0, 2, 2, 1])


def two_stations():
    events = journeys(*np.zeros((2, 0)), *np.zeros((2, 0), int), np.zeros((2, 2)))
    apart = np.array([[0, 10.0], [10, 0]])
    rates = np.zeros((2, 2, 24))
    return Days(
        events, np.array([60.0]), np.array([[0, 30.0]]), np.array([[6, 10]]), lambda _: rates, apart, 100 * apart
    )


def test_a_van_does_only_what_stock_docks_and_time_allow():
    def shuttle(pickups, returns, capacity, bikes, minutes, crews, vans, minute):
        return [([crews[0].station, 1 - crews[0].station], [99 if crews[0].load else -99, 0])]

    outcome = drive(two_stations(), shuttle, Vans(1))
    assert (outcome.stops, outcome.km.tolist()) == ([(0, 0, 0, -3), (13.5, 0, 1, 3)], [2])


@pytest.mark.parametrize("answer", [None, [], [([1], [0])], [([0, 7], [0, 0])]])
def test_a_policys_bad_answer_is_named(answer):
    with pytest.raises(DockcastError, match="A policy answered"):
        drive(two_stations(), lambda *_, **__: answer, Vans(1))


@pytest.fixture(scope="module")
def variant(town, tmp_path_factory):
    """The town's last five weeks, with a change to its trips."""

    def variant(change):
        city = City(tmp_path_factory.mktemp("variant") / "city")
        city.add(town.table("stations"))
        trips = town.table("trips").filter(pl.col("start_time").dt.date() >= date(2024, 4, 1))
        city.add(change(trips.select("start_time", "end_time", "start_station", "end_station")))
        return city

    return variant


@pytest.mark.parametrize("daytime", [None, "7-9"])
def test_a_gap_is_not_a_day_without_losses(variant, daytime):
    city = variant(lambda trips: trips.filter(pl.col("start_time").dt.date() != date(2024, 4, 30)))
    result = city.replay("2024-04-29", 3, vans=daytime and Vans(1), daytime=daytime)
    assert result.headline.startswith("2 days") and "files lack them: 2024-04-30" in str(result)
    assert date(2024, 4, 30) not in result.by_day["date"]


def after(moment):
    return pl.col("start_time").dt.replace_time_zone(None) >= moment


def reversed_from(moment):
    ends = ("start_station", "end_station")
    return lambda trips: trips.with_columns(
        pl.when(after(moment)).then(other).otherwise(end).alias(end) for end, other in (ends, ends[::-1])
    )


def with_more_docks(city, moment):
    status = city.table("stations").select("station", time=moment, bikes=pl.col("capacity"), docks=9)
    city.add(status.with_columns(capacity=pl.col("bikes") + 9))
    return city


def test_dispatchers_decide_the_same_whatever_comes_later(variant):
    noon = datetime(2024, 4, 30, 12)
    cities = variant(lambda trips: trips), with_more_docks(variant(reversed_from(noon)), noon)
    stops, other = (city.replay("2024-04-29", 3, vans=Vans(1), daytime="9-15").stops for city in cities)
    early = pl.col("time").dt.replace_time_zone(None) < noon
    assert stops.filter(early).equals(other.filter(early)) and not stops.equals(other)


def test_targets_are_the_same_whatever_comes_at_and_after_the_origin(variant):
    origin = datetime(2024, 4, 30)
    cities = variant(lambda trips: trips), with_more_docks(variant(reversed_from(origin)), origin.replace(minute=1))
    targets, other = (city.replay("2024-04-30", 1).targets.filter(pl.col("policy") != "hindsight") for city in cities)
    assert targets.equals(other)


def test_a_rider_who_finds_a_bike_within_a_walk_is_not_lost():
    metres = np.array([[0, 300, 900], [300, 0, 600], [900, 600, 0]])
    events = journeys(np.array([1.0, 2]), np.full(2, np.nan), np.array([0, 0]), np.array([-1, -1]), metres)
    bikes, was_lost = np.array([0, 1, 5]), np.zeros(2, bool)
    play(events.with_walks(within_a_walk(metres, 300), metres), 0, 10.0, bikes, np.full(3, 9), was_lost)
    assert (was_lost.tolist(), bikes.tolist()) == ([False, True], [0, 0, 5])
