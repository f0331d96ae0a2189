import shutil
from dataclasses import replace
from datetime import date, datetime, timedelta

import numpy as np
import polars as pl
import pytest
from helpers import copy_of
from sklearn.linear_model import Ridge

from dockcast import City, DockcastError, write_table
from dockcast.city.calendar import city_events
from dockcast.core.clock import zoned
from dockcast.days.unusual.regression import LeaveOneOut
from dockcast.graph import station_zones
from dockcast.simulate import Closure, Strike, UnlistedHoliday, World, write_files

WORLD = World(stations=24, days=112, trips_per_day=900, seed=7)
ZONES = station_zones(WORLD.station_table)
MORE, FEWER, EVENING = (
    Strike(date(2024, 1, 17), 1.7),
    Strike(date(2024, 3, 12), 0.4, days=2),
    Strike(date(2024, 4, 10), 3.0, hours=(20, 24)),
)
HOLIDAY = UnlistedHoliday(date(2024, 2, 13))
CLOSURES = {
    zone: Closure(day, ZONES.filter(zone=zone)["station"], days)
    for zone, day, days in [("1", date(2024, 1, 27), 1), ("4", date(2024, 2, 26), 5)]
}
INCIDENTS = [MORE, FEWER, EVENING, HOLIDAY, *CLOSURES.values()]
PLANTED = {each.day + timedelta(day) for each in INCIDENTS for day in range(getattr(each, "days", 1))}


def build(folder, *, docks=False):
    write_files(replace(WORLD, incidents=INCIDENTS), folder / "files", docks=docks)
    if docks:
        shutil.rmtree(folder / "files" / "trips")
    City(folder / "city").add(folder / "files")
    return City(folder / "city")


@pytest.fixture(scope="module")
def eventful(tmp_path_factory):
    return build(tmp_path_factory.mktemp("eventful"))


@pytest.fixture(scope="module")
def found(eventful):
    return eventful.unusual_days()


def on(result, day):
    return result.table.row(by_predicate=pl.col("date") == day, named=True)


def rebuilt(source, city, trips, *tables):
    city.add(trips, *(source.table(name) for name in tables), timezone="Europe/London")
    return city


def test_every_planted_day_is_found(found):
    assert set(found.table["date"]) >= PLANTED


def test_false_alarms_are_under_one_day_in_fifty(found):
    assert len(set(found.table["date"]) - PLANTED) <= WORLD.days // 50


def test_an_uneventful_city_has_hardly_any(town):
    assert town.unusual_days().table.height <= 1


def test_a_strike_is_expected_to_have_the_trips_of_a_world_without_it(found):
    truth = WORLD.purpose_rates[(WORLD.hours.dt.date() == MORE.day).to_numpy()].sum()
    assert on(found, MORE.day)["expected"] == pytest.approx(truth, rel=0.12)


def test_a_days_own_trips_do_not_move_its_expectation(eventful, found, city):
    day, trips = date(2024, 3, 20), eventful.table("trips")
    thinned = trips.filter((pl.col("start_time").dt.date() != day) | (pl.int_range(pl.len()) % 10 > 0))
    after = rebuilt(eventful, city, thinned, "stations", "weather").unusual_days()
    expected = [result.calendar.filter(date=day)["expected"].item() for result in (found, after)]
    assert expected[1] == pytest.approx(expected[0], rel=0.005)


def test_leaving_one_out_equals_fitting_without_it():
    random = np.random.default_rng(0)
    regressors, targets, weights = random.normal(size=(12, 3)), random.normal(size=(12, 2)), random.random(12)
    ridge = Ridge(2.0, fit_intercept=False).fit(regressors[1:], targets[1:], weights[1:])
    ours = LeaveOneOut.fit(regressors, 2 * np.eye(3), weights, targets).predict(regressors + 1)
    np.testing.assert_allclose(ours[0], ridge.predict(regressors[:1] + 1)[0])


@pytest.mark.parametrize("zone", CLOSURES)
def test_a_closure_names_its_zone_alone(found, zone):
    row = on(found, CLOSURES[zone].day)
    assert (row["zones"], row["event"]) == (zone, f"zone {zone} closed")
    assert row["reason"].startswith(f"Zone {zone} (around ")


def test_a_busy_evening_names_its_hours(found):
    assert "20:00" in on(found, EVENING.day)["reason"]


def test_an_unlisted_holiday_has_the_rhythm_of_a_day_off(found):
    assert "rhythm of a day off" in on(found, HOLIDAY.day)["reason"]


def test_a_listed_holiday_that_people_worked_is_named(eventful, tmp_path):
    city = copy_of(eventful, tmp_path)
    city.add(pl.DataFrame({"date": ["2024-03-06"], "holiday": ["Founders' Day"]}), country="GB-ENG")
    reason = on(city.unusual_days(), date(2024, 3, 6))["reason"]
    assert reason.startswith("Founders' Day: a day off with the rhythm of a working day")


def test_counts_give_the_list_that_their_trips_do(eventful, found, city):
    counts = eventful.table("counts").filter(pl.col("departures") + pl.col("arrivals") > 0)
    counted = rebuilt(eventful, city, counts, "stations", "weather")
    assert counted.unusual_days().table.select("date", "event").equals(found.table.select("date", "event"))


def test_status_alone_shows_them_too(tmp_path):
    result = build(tmp_path, docks=True).unusual_days()
    assert len(PLANTED & set(result.table["date"])) >= len(PLANTED) - 1
    assert "estimated" in [notice.code for notice in result.notices]


def test_a_zone_that_opens_was_not_closed_before(town, city):
    new = town.zones().filter(zone="2")["station"].implode()
    is_there = pl.col("start_station").is_in(new) | pl.col("end_station").is_in(new)
    trips = town.table("trips").filter(~is_there | (pl.col("start_time").dt.month() > 2))
    assert rebuilt(town, city, trips, "stations", "weather").unusual_days().table["zones"].count() == 0


def test_a_gap_is_named_and_is_no_unusual_day(town, city):
    is_lost = pl.col("start_time").dt.date().is_between(date(2024, 2, 5), date(2024, 2, 7))
    result = rebuilt(town, city, town.table("trips").filter(~is_lost), "stations", "weather").unusual_days()
    assert result.table.filter(pl.col("date").dt.month() == 2).is_empty()
    assert "2024-02-05 to 2024-02-07" in str(result)


def test_without_weather_or_positions_it_says_what_it_could_not_check(eventful, city):
    trips = eventful.table("trips").select("start_time", "end_time", "start_station", "end_station")
    assert [notice.code for notice in rebuilt(eventful, city, trips).unusual_days().notices] == [
        "no-weather",
        "no-zones",
    ]


def test_saved_events_come_back_with_their_days_and_stations(eventful, found, tmp_path):
    city = copy_of(eventful, tmp_path)
    write_table(found.events, tmp_path / "events.csv")
    city.add(tmp_path / "events.csv")
    events = city_events(city.snapshot()).filter(event="zone 1 closed")
    span = [zoned(events[end], "Europe/London").dt.replace_time_zone(None).unique().item() for end in ("start", "end")]
    assert span == [datetime(2024, 1, 27), datetime(2024, 1, 28)]
    assert set(events["station"]) == set(CLOSURES["1"].stations)


def test_the_list_itself_is_an_events_table(eventful, found, tmp_path):
    city = copy_of(eventful, tmp_path)
    write_table(found.table, tmp_path / "unusual.csv")
    city.add(tmp_path / "unusual.csv")
    assert city_events(city.snapshot())["event"].to_list() == found.table["event"].to_list()


def test_too_few_days_are_refused(town, city):
    trips = town.table("trips").filter(pl.col("start_time").dt.date() < date(2024, 1, 11))
    with pytest.raises(DockcastError, match="Too few days: 10 are complete"):
        rebuilt(town, city, trips).unusual_days()


def test_londons_tube_strikes_of_2015_are_found(real, city):
    city.add(real / "london-2015", timezone="Europe/London")
    table = city.unusual_days().table
    assert {date(2015, 7, 9), date(2015, 8, 6)} <= set(table.filter(event="more trips")["date"])
    assert table.height < 36
