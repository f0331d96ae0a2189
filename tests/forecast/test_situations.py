"""Cities that are unlike the benchmarks."""

from datetime import date, datetime, timedelta

import numpy as np
import polars as pl
import pytest

from dockcast import City
from dockcast.forecast.outages import given_stock
from dockcast.forecast.settings import OutageSettings

DAY = pl.col("start_time").dt.date()


def codes(forecast):
    return {notice.code for notice in forecast.notices}


def relative_spread(table):
    return (table["departures_variance"] - table["departures"]).sum() / (table["departures"] ** 2).sum()


def counts_city(city, first, days, daily, **options):
    """Four stations whose trips on a date add up to `daily(date)`, between 7:00 and 22:00."""
    times = pl.datetime_range(first, first + timedelta(days), "1h", eager=True, closed="left").alias("time")
    rates = np.array([daily(time.date()) / 60 * (7 <= time.hour < 22) for time in times])
    trips = np.random.default_rng(0).poisson(rates, (2, 4, len(times)))
    table = pl.DataFrame({"station": list("ABCD")}).join(times.to_frame(), how="cross")
    table = table.with_columns(departures=trips[0].ravel(), arrivals=trips[1].ravel())
    city.add(table.filter(pl.col("departures") + pl.col("arrivals") > 0), **options)
    return city


def test_without_weather_intervals_are_wider(model):
    known, unknown = (model.forecast("2024-05-01", level="system", observed_weather=use) for use in (True, False))
    assert relative_spread(unknown) > 1.5 * relative_spread(known)


def test_old_data_widens_intervals_and_is_a_warning(model):
    fresh, stale = (model.predict(start, observed_weather=False) for start in ("2024-05-01", "2024-09-04"))
    assert relative_spread(stale.table()) > relative_spread(fresh.table()) and "stale-data" in codes(stale)


@pytest.fixture(scope="module")
def changed_stations(variant, trips):
    def at(station):
        return (pl.col("start_station") == station) | (pl.col("end_station") == station)

    kept = trips.filter(~(at("4") & (date(2024, 5, 3) > DAY)), ~(at("7") & (date(2024, 4, 20) < DAY)))
    return variant(kept, "weather").fit_forecaster().predict("2024-05-07")


def test_a_new_station_borrows_from_its_neighbours(changed_stations, model):
    young, old = (table.filter(station="4") for table in (changed_stations.table(), model.forecast("2024-05-07")))
    assert young["departures"].sum() == pytest.approx(old["departures"].sum(), rel=0.4)
    assert relative_spread(young) > relative_spread(old)


def test_a_closed_station_is_left_out_and_named(changed_stations, town):
    notice = next(notice for notice in changed_stations.notices if notice.code == "closed-stations")
    assert notice.stations == ("7",) and town.table("stations").filter(station="7")["name"].item() in notice.message
    assert "7" not in changed_stations.table()["station"]


def test_the_day_that_the_clocks_go_forward_has_23_hours(town):
    table = town.fit_forecaster("2024-01-20").predict("2024-03-31", None).table("system")
    assert table.height == 23 and 11 <= table.sort("departures")["time"][-1].hour <= 16


@pytest.fixture(scope="module")
def four_days(town):
    return town.fit_forecaster("2024-01-05")  # a holiday and three working days


def test_a_few_days_are_enough(four_days, world, true_rates):
    forecast = four_days.predict("2024-01-05")
    table = forecast.table().group_by("station", maintain_order=True).agg(pl.sum("departures"))
    truth = true_rates(world, forecast.table()).reshape(20, 24).sum(axis=1)
    assert np.corrcoef(table["departures"], truth)[0, 1] > 0.8 and "short-history" in codes(forecast)


def test_a_model_that_has_outlived_its_fit_says_so(four_days):
    assert "old-fit" in codes(four_days.predict("2024-01-20"))


def test_a_first_day_off_is_a_warning_with_wide_intervals(variant, trips):
    model = variant(trips.filter(DAY.is_between(date(2024, 1, 9), date(2024, 1, 11)))).fit_forecaster()
    friday, saturday = model.predict("2024-01-12"), model.predict("2024-01-13")
    assert codes(saturday) - codes(friday) >= {"unseen-kind-of-day"}
    assert relative_spread(saturday.table("system")) > 0.4 > relative_spread(friday.table("system"))


def test_a_system_reopens_after_the_winter_at_its_open_level(city):
    def daily(day):
        return 1 if date(2023, 11, 16) <= day < date(2024, 4, 1) else 600

    model = counts_city(city, datetime(2023, 9, 1), 220, daily, timezone="UTC").fit_forecaster("2024-03-01")
    for start in ("2024-04-01", "2024-04-02", "2024-04-05"):
        assert model.forecast(start)["departures"].sum() == pytest.approx(600, rel=0.2)


def test_the_weekend_is_the_countrys(city):
    counts_city(
        city, datetime(2024, 1, 1), 32, lambda day: 200 if day.weekday() in (4, 5) else 900, timezone="Asia/Jerusalem"
    )
    table = city.forecast("2024-02-01", hours=96, level="system")
    days = table.group_by(pl.col("time").dt.date(), maintain_order=True).agg(pl.sum("departures"))
    assert days["departures"].to_list() == pytest.approx([900, 200, 200, 900], rel=0.12)


@pytest.mark.parametrize(("timezone", "trips", "is_said"), [("Asia/Tokyo", 600, False), ("Europe/Madrid", 346, True)])
def test_christmas_is_assumed_only_where_it_is_kept(city, timezone, trips, is_said):
    forecast = (
        counts_city(city, datetime(2023, 11, 20), 31, lambda _: 600, timezone=timezone)
        .fit_forecaster()
        .predict("2023-12-27")
    )
    assert forecast.table()["departures"].sum() == pytest.approx(trips, rel=0.12)
    assert ("christmas-assumed" in codes(forecast)) == is_said


def test_status_recovers_the_demand_that_empty_stations_hide(cramped, true_rates):
    world, _, city = cramped
    model = city.fit_forecaster()
    wanted, made = (model.forecast(hours=168, trips=trips) for trips in ("wanted", "made"))
    truth = true_rates(world, wanted).sum()
    assert wanted["departures"].sum() / truth == pytest.approx(1, abs=0.1)
    assert made["departures"].sum() / truth < 0.9 and (wanted["trips"][0], made["trips"][0]) == ("wanted", "made")


def test_an_empty_station_makes_fewer_trips_than_a_stocked_one():
    wanted, stock = np.full((2, 3, 3), 2.0), np.array([[0, 9, np.nan], [18, 9, np.nan]])
    empty, stocked, unknown = given_stock(wanted, np.full(wanted.shape, 0.8), stock, OutageSettings())[0, 0]
    assert empty < 0.6 * unknown < unknown < stocked <= 2


def test_without_status_trips_are_called_made(model):
    assert set(model.forecast()["trips"]) == {"made"}


@pytest.fixture(scope="module")
def from_a_feed(cramped, tmp_path_factory):
    """Sixteen days of status alone. After six, station 2 leaves the feed and station 3 stops working."""
    city, day = City(tmp_path_factory.mktemp("feed") / "city"), pl.col("time").dt.ordinal_day()
    status = cramped[2].table("status").filter(day <= 16, (pl.col("station") != "2") | (day <= 6))
    works = (pl.col("station") != "3") | (day <= 6)
    status = status.with_columns(
        pl.when(works).then(pl.col("bikes", "docks")).otherwise(0), is_renting=works, is_returning=works
    )
    city.add(cramped[2].table("stations"), status, timezone="Europe/London")
    return city.fit_forecaster().predict(trips="made")


def test_status_alone_is_enough(from_a_feed, cramped, true_rates):
    table = from_a_feed.table()
    assert np.corrcoef(table["departures"], true_rates(cramped[0], table))[0, 1] > 0.7
    assert "estimated-trips" in codes(from_a_feed)


def test_stations_that_left_the_feed_or_stopped_working_are_not_forecast(from_a_feed):
    assert next(n.stations for n in from_a_feed.notices if n.code == "closed-stations") == ("2", "3")


def test_a_station_that_left_the_feed_keeps_no_share_of_the_trips(from_a_feed):
    trips = from_a_feed.outlook.mean.sum(axis=(0, 1))
    assert trips[from_a_feed.history.panel.stations["station"].index_of("2")] < 0.15 * trips.mean()
