"""Forecasts and backtests of a simulated city with vans, and what they make of bad input."""

from datetime import datetime
from zoneinfo import ZoneInfo

import numpy as np
import polars as pl
import pytest
from feeds import add_feed, polls, simulated_status
from helpers import copy_of, dockcast
from polars.testing import assert_frame_equal

from dockcast import City
from dockcast.availability import AvailabilityModel
from dockcast.core.clock import DAY, HOUR, parse_moment
from dockcast.core.errors import DockcastError
from dockcast.simulate import World, operate

WORLD = World(stations=30, days=28, trips_per_day=1_500)
FITTED, ORIGIN = "2024-01-22", "2024-01-23T15:35"
COLUMNS = ["station", "origin", "minutes", "bikes", "bikes_p10", "bikes_p90", "p_empty", "p_full"]


def instant(text):
    return parse_moment(text, "Europe/London")


def codes(result):
    return {notice.code: notice.stations for notice in result.notices}


def with_stations(city, status):
    city.add(WORLD.station_table, timezone="Europe/London")
    return add_feed(city, status)


@pytest.fixture(scope="module")
def status():
    return simulated_status(WORLD, operate(WORLD, vans=1), 5)


@pytest.fixture(scope="module")
def feed(status, tmp_path_factory):
    return with_stations(City(tmp_path_factory.mktemp("feed") / "city"), status)


@pytest.fixture(scope="module")
def model(feed):
    return AvailabilityModel.fit(feed.snapshot(), FITTED)


@pytest.fixture(scope="module")
def result(model):
    return model.predict(ORIGIN, minutes=[5, 60, 720])


@pytest.fixture(scope="module")
def backtest(feed):
    return feed.backtest_availability(FITTED, 7)


def test_the_origin_keeps_its_minutes_and_includes_a_status_of_that_second(result, status):
    assert result.table["origin"].unique().item() == datetime(2024, 1, 23, 15, 35, tzinfo=ZoneInfo("Europe/London"))
    now = status.filter(time=instant(ORIGIN)).select("station", "bikes", "docks")
    assert sorted(result.stations.select("station", "bikes", "docks").rows()) == sorted(now.rows())


def test_the_table_is_read_from_the_distribution(result):
    bikes, chance = pl.col("bikes"), pl.col("chance")
    expected = result.distribution.group_by(COLUMNS[:3], maintain_order=True).agg(
        bikes=bikes.dot(chance),
        bikes_p10=bikes.filter(chance.cum_sum() >= 0.1).first(),
        bikes_p90=bikes.filter(chance.cum_sum() >= 0.9).first(),
        p_empty=chance.first(),
        p_full=chance.last(),
    )
    assert_frame_equal(result.table.select(COLUMNS), expected, abs_tol=1e-4)


def test_a_failure_is_first_likely_when_its_chance_first_reaches_a_half(model):
    result = model.predict("2024-01-23T07:00", minutes=[*range(5, 60, 5), *range(60, 181, 10)])
    likely = result.table.filter(pl.max_horizontal("p_empty", "p_full") >= 0.5).group_by("station").first()
    failing = result.stations.drop_nulls("fails_in")
    assert failing["fails_in"].is_sorted() and failing["fails_in"].max() > 5
    assert dict(failing.select("station", "fails_in").rows()) == dict(likely.select("station", "minutes").rows())
    assert failing["name"][0] in str(result)


def test_a_longer_walk_finds_a_bike_more_often(model):
    none, short, long = (model.predict(ORIGIN, walk_metres=metres).table for metres in (0, 400, 900))
    assert none["p_no_bike_nearby"].to_numpy() == pytest.approx(none["p_empty"].to_numpy())
    assert (long["p_no_dock_nearby"] <= short["p_no_dock_nearby"]).all()
    assert long["p_no_bike_nearby"].sum() < short["p_no_bike_nearby"].sum() < none["p_no_bike_nearby"].sum()


def test_the_nightly_van_comes_as_usual_and_not_if_no_van_comes(model):
    """The simulator sets every station half full at 03:00, when nobody rides."""
    usual, none = (model.predict("2024-01-24T02:00", minutes=[120], vans=vans) for vans in ("usual", "none"))
    now = usual.table.select("station").join(usual.stations, "station", maintain_order="left")
    bikes, half = now["bikes"], (now["bikes"] + now["docks"]) // 2
    assert (usual.table["bikes"] - half).abs().mean() < 0.5 * (bikes - half).abs().mean()
    assert (none.table["bikes"] - bikes).abs().mean() < 0.25 * (bikes - half).abs().mean()


def test_later_status_changes_no_forecast(feed, status, city):
    cut = with_stations(city, status.filter(pl.col("time") <= instant(ORIGIN)))
    assert_frame_equal(cut.availability().table, feed.availability(ORIGIN).table)


def test_starts_may_come_in_any_order(model, result):
    model.predict("2024-01-27T09:00")
    assert_frame_equal(model.predict(ORIGIN, minutes=[5, 60, 720]).table, result.table)


def test_a_start_before_the_end_of_the_fit_is_refused(model):
    with pytest.raises(DockcastError, match="would see its own future"):
        model.predict("2024-01-21T12:00")


def test_a_forecaster_that_has_seen_the_future_is_refused(feed):
    with pytest.raises(DockcastError, match="has seen what follows"):
        feed.availability(ORIGIN, model=feed.fit_forecaster())


def test_a_fitted_model_follows_new_polls_and_names_a_new_station(model, feed, status, tmp_path):
    last = status.filter(time=status["time"].max()).with_columns(time=WORLD.end)
    grown = add_feed(copy_of(feed, tmp_path), pl.concat([last, last.head(1).with_columns(station=pl.lit("0"))]))
    result, before = model.on(grown.snapshot()).predict(), model.predict("2024-01-29").table
    assert result.origin.isoformat() == "2024-01-29T00:00:00+00:00"
    assert codes(result)["new-stations"] == ("0",)
    both = result.table.join(before, ["station", "minutes"])
    assert result.table.height == 31 * 4 and (both["bikes"] - both["bikes_right"]).abs().mean() < 0.3


def test_bad_stations_are_named_and_the_rest_are_forecast(model):
    ids, capacity = WORLD.station_table["station"], WORLD.station_table["capacity"]
    status = pl.DataFrame(
        {"station": [*ids[:3], "nowhere"], "bikes": [3, 3, capacity[2] + 4, 3], "is_renting": [True, False, True, True]}
    )
    result = model.predict(ORIGIN, status=status)
    named = codes(result)
    assert [named[code] for code in ("closed-stations", "over-capacity", "unknown-stations")] == [
        (ids[1],),
        (ids[2],),
        ("nowhere",),
    ]
    assert len(named["absent-stations"]) == 27
    assert set(result.table["station"]) == {ids[0], ids[2]}


def test_a_status_with_every_station_closed_gives_an_empty_table(model):
    status = WORLD.station_table.select("station", bikes=3, is_renting=False)
    result = model.predict(ORIGIN, status=status)
    assert result.table.is_empty() and "Not renting" in str(result)


def test_a_stale_status_is_named_and_its_age_is_added_to_the_horizon(model):
    stale, fresh = model.predict("2024-01-29T01:55", minutes=[30]), model.predict(minutes=[150])
    assert "stale-status" in codes(stale) and "stale-status" not in codes(fresh)
    assert_frame_equal(stale.table.drop("origin", "minutes"), fresh.table.drop("origin", "minutes"), abs_tol=1e-3)


@pytest.mark.parametrize("hours", [0, 5, 30, 80])
def test_a_short_history_gives_an_answer_and_says_how_little_it_knows(city, status, hours):
    end = instant("2024-01-23T16:00")
    result = with_stations(city, status.filter(pl.col("time").is_between(end - hours * HOUR, end))).availability()
    assert "little-history" in codes(result)
    table = result.table.join(status.filter(time=end + HOUR), "station").filter(minutes=60)
    assert table.height == 30 and (table["bikes"] - table["bikes_right"]).abs().mean() < 4


def test_a_city_with_trips_alone_is_forecast_from_a_status_file(town, world):
    status = world.station_table.select("station", bikes=pl.col("capacity") // 2)
    table = town.availability("2024-04-23T07:00", status=status, minutes=[60]).table
    rates = town.forecast("2024-04-23T07:00", hours=1).join(status, "station").join(table, "station")
    assert np.corrcoef(rates["arrivals"] - rates["departures"], rates["bikes_right"] - rates["bikes"])[0, 1] > 0.9


def without_arrivals(city, town):
    town.export("counts", file := city.path.with_name("counts.parquet"))
    counts = pl.read_parquet(file).filter(pl.col("time").dt.month() == 1).select("station", "time", "departures")
    city.add(counts, timezone="Europe/London")
    return city


def test_departures_without_arrivals_are_refused_if_there_is_no_history_of_status(city, town, world):
    with pytest.raises(DockcastError, match="arriv"):
        without_arrivals(city, town).availability("2024-02-01", status=world.station_table.select("station", bikes=5))


def test_departures_without_arrivals_give_way_to_a_history_of_status(city, town, status):
    add_feed(without_arrivals(city, town), status.filter(pl.col("time") > instant("2024-01-27")))
    result = city.availability("2024-01-28T08:00", minutes=[720])
    assert result.table["bikes"].sum() == pytest.approx(result.stations["bikes"].sum(), rel=0.1)


def test_a_city_without_status_is_told_what_to_give(town):
    with pytest.raises(DockcastError, match=r"has no status.*`status=`"):
        town.availability()


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"minutes": [4]}, "has 4"),
        ({"minutes": [30, 721]}, "has 721"),
        ({"minutes": [7.5]}, "has 7.5"),
        ({"minutes": []}, "no number"),
        ({"minutes": "soon"}, "soon"),
        ({"vans": "some"}, "usual, none"),
        ({"walk_metres": -1}, "walk_metres"),
        ({"start": "2023-01-01"}, "status starts at 2024-01-01"),
    ],
)
def test_a_bad_option_is_named(feed, options, words):
    with pytest.raises(DockcastError, match=words):
        feed.availability(**options)


def test_the_model_beats_every_baseline_at_every_horizon(backtest):
    scores = backtest.by_horizon.pivot("model", index="minutes", values="brier")
    assert scores.select(pl.col("dockcast") < pl.min_horizontal("queue", "usual", "no-change")).to_series().all()


def test_the_chances_are_calibrated(backtest):
    """On average: in a week of thirty stations, one tenth of the scale holds only a few dozen distinct failures."""
    gaps = backtest.calibration.group_by("failure").agg(
        pl.col("share").dot((pl.col("chance") - pl.col("outcome")).abs())
    )
    assert gaps["share"].max() < 0.02


def test_the_backtest_scores_no_change_as_the_status_does(backtest, status):
    time = pl.col("time")
    origins = status.filter(time >= instant(FITTED), time % HOUR == 0, (time % DAY // HOUR).is_between(6, 21))
    pairs = origins.with_columns(time + HOUR).join(status, ["station", "time"])
    changed = [((pairs[side] == 0) != (pairs[f"{side}_right"] == 0)).mean() for side in ("bikes", "docks")]
    row = backtest.by_horizon.filter(model="no-change", minutes=60)
    assert (row["forecasts"].item(), row["brier"].item()) == (pairs.height, pytest.approx(np.mean(changed)))


def test_the_backtest_gives_the_forecasts_of_the_fitted_model(backtest, model):
    live = model.predict("2024-01-25T08:00").table.select(COLUMNS)
    assert_frame_equal(backtest.forecasts.filter(origin=live["origin"][0]).select(COLUMNS), live, abs_tol=1e-3)


def test_a_backtest_past_the_end_of_the_status_is_refused(feed):
    with pytest.raises(DockcastError, match="ends on 2024-01-28"):
        feed.backtest_availability(FITTED, 8)


def test_a_backtest_with_nothing_to_score_says_why(city):
    with pytest.raises(DockcastError, match="Nothing can be scored"):
        add_feed(city, polls(1, 10, a="1 2 3")).backtest_availability("2024-05-20", 1)


def test_the_command_writes_its_tables(city, tmp_path):
    add_feed(city, polls(8, 10, a="3 2 1", b="9 9 9"))
    files = [tmp_path / f"{name}.csv" for name in ("table", "stations")]
    run = dockcast("availability", city.path, "--minutes", "45,90", "-o", files[0], "--stations", files[1])
    assert run.returncode == 0 and "2024-05-20 08:20" in run.stdout and "Little history" in run.stdout
    assert pl.read_csv(files[0]).select("station", "minutes").rows() == [("a", 45), ("a", 90), ("b", 45), ("b", 90)]
    assert pl.read_csv(files[1])["station"].to_list() == ["b", "a"]
