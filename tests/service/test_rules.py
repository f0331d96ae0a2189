"""Outages and penalties, worked by hand."""

import polars as pl
import pytest
from feeds import MONDAY, add_feed, polls

from dockcast.core.clock import DAY, HOUR, MINUTE
from dockcast.core.errors import DockcastError
from dockcast.service import Rule, Window, load_rule, service_now


def along_a_street(city, status, **metres):
    latitudes = [51.5 + distance / 111_195 for distance in metres.values()]
    stations = {"station": list(metres), "name": [f"Stop {name}" for name in metres], "latitude": latitudes}
    add_feed(city, status).add(pl.DataFrame(stations).with_columns(longitude=-0.1))
    return city


def pair(city, hour, empty_polls, days_later=0):
    stock = "5 " + "0 " * empty_polls + "5"
    status = polls(hour, 10, a=stock, b=stock).with_columns(pl.col("time") + days_later * DAY)
    return along_a_street(city, status, a=0, b=200)


def penalties(report):
    return dict(report.table.select("station", "penalty").rows())


@pytest.mark.parametrize(
    ("hour", "minutes", "days_later", "each"),
    [
        (9, 110, 0, 0),  # past the grace, and not by a whole hour
        (9, 120, 0, 50),
        (9, 230, 0, 100),
        (9, 230, 5, 0),  # Saturday daytime
        (21, 170, 0, 0),
        (21, 300, 5, 150),  # Saturday night, over midnight
        (17, 360, 0, 100),  # 170 minutes of the day's window, and 190 of the night's
    ],
)
def test_citi_bike_charges_whole_hours_after_the_grace(city, hour, minutes, days_later, each):
    assert penalties(pair(city, hour, minutes // 10, days_later).service(rule="citi-bike")) == {"a": each, "b": each}


def test_citi_bike_needs_the_nearest_neighbour_to_fail_the_same_way(city):
    status = polls(9, 30, a="0 0 0 0", b="9 9 9 9", c="0 0 0 0", d="9 9 9 9")
    along_a_street(city, status, a=0, b=100, c=1_000, d=400)
    assert penalties(city.service(rule="citi-bike")) == {"a": 0, "b": 0, "c": 0, "d": 50}


def test_a_gap_of_over_40_minutes_ends_an_outage(city):
    stock = "0 " * 9 + "- " * 4 + "0 " * 9
    along_a_street(city, polls(9, 10, a=stock, b=stock), a=0, b=200)
    assert city.service(rule="citi-bike").outages["minutes"].to_list() == [90] * 4


def test_that_gap_holds_for_hourly_polls_too(city):
    along_a_street(city, polls(9, 60, a="0 " * 6, b="0 " * 6), a=0, b=200)
    assert city.service(rule="citi-bike").totals["penalty"] == 0


def test_bay_area_clusters_take_all_within_a_third_of_a_mile(city):
    out = "5 0 0 0 5"
    status = polls(9, 10, a=out, b=out, c=out, d=out, e="5 5 5 5 5")
    along_a_street(city, status, a=0, b=50, c=100, d=150, e=600)
    assert penalties(city.service(rule="bay-area")) == {"a": 20, "b": 20, "c": 0, "d": 0, "e": 0}


def test_bay_area_clusters_have_three_neighbours_at_least(city):
    out = "5 0 0 0 5"
    along_a_street(city, polls(9, 10, a=out, b=out, c=out, d="5 5 0 0 5"), a=0, b=900, c=2_000, d=5_000)
    assert penalties(city.service(rule="bay-area")) == dict.fromkeys("abcd", 10)


def test_a_closed_neighbour_has_no_usable_bike(city):
    along_a_street(city, polls(9, 10, a="5 0 0 0 5", b="5 x x x 5"), a=0, b=100)
    assert penalties(city.service(rule="bay-area")) == {"a": 20, "b": 0}


def test_a_night_outage_is_charged_to_the_days_in_which_it_arose(city):
    pair(city, 20, 40)  # 20:10 to 02:50: charged at 23:10, 00:10, 01:10 and 02:10
    days = [city.service(day, 1, rule="citi-bike").totals["penalty"] for day in ("2024-05-20", "2024-05-21")]
    assert days == city.service(by="day", rule="citi-bike").table["penalty"].to_list() == [100, 300]


def test_a_rule_from_a_file(city, write):
    rule = write("ours.toml", 'penalty = 3\nper_minutes = 10\n[[windows]]\ndays = ["Monday"]\nstart = 09:30:00\n')
    assert penalties(pair(city, 9, 6).service(rule=rule)) == {"a": 12, "b": 12}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("penality = 3", "Unknown setting of a rule 'penality'"),
        ('penalty = "3"', "must be a number"),
        ("penalty = -3", "penalty is -3"),
        ("penalty = nan", "penalty is nan"),
        ('whole_periods = "no"', "true or false"),
        ("penalty 3", "Write it as TOML"),
        ("", "needs named settings"),
        ('[[windows]]\nstart = "8am"', "'8am'"),
        ('[[windows]]\ndays = ["weekdays"]', "Unknown day"),
        ('[[windows]]\nstart = "22:00"\nend = "07:00"\n[[windows]]\nstart = "06:00"\nend = "09:00"', "overlap"),
    ],
)
def test_a_bad_rule_is_named(write, text, message):
    with pytest.raises(DockcastError, match=message):
        load_rule(write("rule.toml", text))


def test_a_rule_with_neighbours_needs_positions(city):
    with pytest.raises(DockcastError, match="no station has a position"):
        add_feed(city, polls(9, 10, a="0 0", b="0 0")).service(rule="citi-bike")


@pytest.mark.parametrize(("minutes", "left", "penalty"), [(10, 120, 0), (55, 75, 0), (140, 0, 50)])
def test_a_running_outage_has_its_time_left(city, minutes, left, penalty):
    now = service_now(pair(city, 9, 20).snapshot(), MONDAY + 9 * HOUR + minutes * MINUTE, "citi-bike")
    assert now.outages.select("minutes", "minutes_left", "penalty").rows() == [(minutes - 10, left, penalty)] * 2


def test_no_penalty_is_coming_if_the_window_closes_first(city):
    rule = Rule(windows=(Window("06:00", "10:00", grace_minutes=60),), penalty=1)
    assert (
        service_now(pair(city, 9, 20).snapshot(), MONDAY + 9 * HOUR + 30 * MINUTE, rule).outages["minutes_left"][0]
        is None
    )


def test_the_very_first_poll_shows_its_outages(city):
    assert service_now(add_feed(city, polls(9, 10, a="0", b="5")).snapshot()).outages["station"].to_list() == ["a"]


def test_no_outage_is_running_once_the_feed_is_overdue(city):
    now = service_now(add_feed(city, polls(9, 10, a="0 0 0")).snapshot(), MONDAY + 11 * HOUR)
    assert (now.outages.height, now.today["is_known"][0]) == (0, False)
