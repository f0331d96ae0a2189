from dataclasses import replace
from datetime import date

import numpy as np
import polars as pl
import pytest
from helpers import copy_of

from dockcast import DockcastError
from dockcast.days import tasks
from dockcast.days.heads import take
from dockcast.days.labels import PROBABILITIES, TEMPERATURES, WEATHERS, joint


def without_temperatures(days, first):
    hidden = pl.when(pl.int_range(pl.len()) < first).then(pl.col(TEMPERATURES))
    return replace(days, facts=days.facts.with_columns(hidden))


def test_it_never_sees_the_date_rain_or_cloud(model, days):
    def answers(offset, **facts):
        facts = days.facts.with_columns(pl.col("date").dt.offset_by(offset), **facts)
        moved = replace(days, facts=facts, graphs=replace(days.graphs, dates=facts["date"]))
        return tasks.classify(model, moved).select(PROBABILITIES)

    assert answers("364d").equals(answers("500d", precipitation=9.0, cloud_cover=0.0, label=0, day_off=True))


def test_a_holiday_missing_from_the_calendar_is_unusual(town, tmp_path):
    city = copy_of(town, tmp_path)
    city.add(country="US")  # Good Friday and Easter Monday are no longer holidays
    unusual = city.predict_days(city.fit_days()).filter("unusual", day_type="day-off")["date"].to_list()
    assert {date(2024, 3, 29), date(2024, 4, 1)} <= set(unusual) and len(unusual) < 5


@pytest.mark.parametrize("hours", [(0, 24), (8, 9)])
def test_a_training_day_is_judged_by_the_member_that_never_saw_it_even_after_a_late_trip(town, hours):
    days = town.days(hours)
    model = town.fit_days(days=days)
    days.graphs.by_hour[:, 8, 0] += 1
    inputs, rows = model.inputs(days), np.arange(len(days))
    fold = rows // 14 % 5
    unseen = joint(*(head.probabilities(take(inputs.groups, rows), fold) for head in (model.weather, model.day_type)))
    np.testing.assert_allclose(model.probabilities(inputs, rows), unseen)
    assert [len(member.examples) for member in model.weather.members] == (len(days) - np.bincount(fold)).tolist()


def test_days_without_temperatures_go_to_a_head_that_never_had_them(town, days):
    days = without_temperatures(days, 98)
    model = town.fit_days(days=days)
    told = tasks.classify(model, days)["weather"][98:].to_numpy()
    truth = np.array(WEATHERS)[days.labels[98:] % 3]
    assert not {"temperatures", "season"} & set(model.weather_from_trips.members[0].means)
    assert (told == truth).mean() > max((truth == weather).mean() for weather in WEATHERS)


def test_no_weather_is_given_where_trips_cannot_beat_the_majority(town, days):
    weather = pl.Series(np.random.default_rng(0).choice(3, len(days), p=[0.6, 0.3, 0.1]))
    facts = days.facts.with_columns(label=pl.col("label") // 3 * 3 + weather, precipitation=1.0, cloud_cover=50.0)
    days = without_temperatures(replace(days, facts=facts), 98)
    table = tasks.classify(town.fit_days(days=days), days)
    assert table["weather"].is_null().to_list() == [False] * 98 + [True] * 28
    assert (table["day_type"] == table["calendar_day_type"]).mean() > 0.95
    assert [notice.code for notice in tasks.Predictions(table).notices] == ["no-weather"]


def test_a_baseline_that_needs_temperatures_gives_no_weather_without_them(town, days):
    days = without_temperatures(days, 98)
    assert tasks.classify(town.fit_days("logistic", days=days), days)["weather"].null_count() == 28


@pytest.fixture
def counted(town, city):
    city.add(*(town.table(name) for name in ("counts", "stations", "weather")), timezone="Europe/London")
    return city


def test_it_works_from_counts(counted, days):
    table = counted.predict_days(counted.fit_days())
    assert (table["day_type"] == table["calendar_day_type"]).mean() > 0.97
    assert (table["weather"].to_numpy() == np.array(WEATHERS)[days.labels % 3]).mean() > 0.7


def test_a_model_that_needs_trips_says_so_to_a_city_of_counts(counted, model):
    with pytest.raises(DockcastError, match="no complete day of trips"):
        counted.predict_days(model)


def test_a_station_that_replaces_another_counts_as_that_one(town, model, city):
    trips = town.table("trips").with_columns(pl.col("start_station", "end_station").replace("3", "new"))
    stations = town.table("stations").with_columns(pl.col("station").replace("3", "new"))
    city.add(trips, stations, town.table("weather"), timezone="Europe/London")
    assert "3" not in city.table("stations")["station"]
    assert city.predict_days(model).equals(town.predict_days(model))


def test_a_station_that_closes_leaves_the_answers_right(town, model, city):
    trips = town.table("trips").filter(pl.col("start_station") != "5", pl.col("end_station") != "5")
    stations = town.table("stations").filter(pl.col("station") != "5")
    city.add(trips, stations, town.table("weather"), timezone="Europe/London")
    before, after = town.predict_days(model), city.predict_days(model)
    assert after["day_type"].equals(before["day_type"])
    assert (after["weather"] == before["weather"]).mean() > 0.85
