"""Explanations and scenarios."""

from datetime import date

import polars as pl
import pytest
from helpers import contents

from dockcast import DockcastError
from dockcast.forecast.explanation import PARTS

MATCHES = [date(2024, month, day) for month, day in ((2, 6), (2, 22), (3, 9), (3, 20), (4, 4), (4, 16))]
EVENING = pl.col("time").dt.hour().is_between(19, 21)


def matches(days, station="9"):
    times = {"start": [f"{day} 20:00" for day in days], "end": [f"{day} 21:00" for day in days]}
    return pl.DataFrame({"event": "Match", "station": station} | times)


def weather(town, **values):
    rows = town.table("weather").filter(pl.col("time").dt.date() == date(2024, 4, 24))
    return rows.select("time", "temperature", "precipitation", "cloud_cover", "humidity", "wind_speed").with_columns(
        **values
    )


def sums(explained):
    return explained.filter(direction="departures").select(pl.sum(*PARTS, "forecast")).row(0, named=True)


@pytest.fixture(scope="module")
def stadium(town, variant):
    """Each match brought 25 more departures an hour to station 9."""
    crowd = (pl.col("station") == "9") & pl.col("time").dt.date().is_in(MATCHES) & EVENING
    city = variant(town.table("counts").with_columns(pl.col("departures") + 25 * crowd), matches(MATCHES))
    return city, city.fit_forecaster("2024-04-30")


@pytest.mark.parametrize("level", ["station", "zone", "system"])
def test_the_parts_add_up_to_the_forecast(model, level):
    explained = model.explain("2024-04-20T09:00", hours=30, level=level).filter(direction="arrivals")
    forecast = model.forecast("2024-04-20T09:00", hours=30, level=level)
    assert explained.select(pl.sum_horizontal(PARTS)).to_series().to_list() == pytest.approx(
        forecast["arrivals"].to_list(), abs=1e-3
    )


def test_a_sundays_missing_rush_hour_is_the_calendars_doing(model):
    parts = sums(model.explain("2024-04-21T08:00", hours=1))
    assert parts["calendar"] < -0.6 * parts["usual"]


def test_rain_is_the_weathers_doing(model, town):
    dry, wet = (sums(model.explain("2024-04-24", weather=weather(town, precipitation=mm))) for mm in (0.0, 1.0))
    assert (wet["usual"], wet["calendar"]) == pytest.approx((dry["usual"], dry["calendar"]), rel=0.01)
    assert wet["weather"] - dry["weather"] < -0.3 * dry["forecast"]


def test_a_station_is_found_by_its_name(model, town):
    name = town.table("stations").filter(station="5")["name"].item()
    assert model.explain(station=name).equals(model.explain(level="station").filter(station="5"))


def test_an_unknown_station_is_refused(model):
    with pytest.raises(DockcastError, match="Unknown station 'Nowhere'"):
        model.explain(station="Nowhere")


def test_a_scenario_of_the_real_weather_gives_the_real_forecast(model, town):
    real, given = (model.forecast("2024-04-24", hours=18, weather=table) for table in (None, weather(town)))
    assert given["departures"].sum() == pytest.approx(real["departures"].sum(), rel=0.01)
    assert set(given["weather"]) == {"scenario"}


def test_a_scenario_leaves_the_city_and_later_forecasts_alone(model, town):
    files, plain = contents(town.path), model.forecast("2024-04-24")
    model.forecast("2024-04-24", weather=weather(town, precipitation=2.0))
    assert contents(town.path) == files and model.forecast("2024-04-24").equals(plain)


def test_a_scenarios_event_draws_the_crowd_of_earlier_ones(stadium):
    plain, match = (
        stadium[1].forecast("2024-04-30", events=events).filter(EVENING, station="9")["departures"].sum()
        for events in (None, matches([date(2024, 4, 30)]))
    )
    assert match > 30 and match > 2.5 * plain


def test_the_crowd_is_the_events_doing(stadium):
    parts = sums(stadium[1].explain("2024-04-30", station="9", events=matches([date(2024, 4, 30)])).filter(EVENING))
    assert parts["events"] > 0.6 * parts["forecast"]


def test_an_event_at_an_unknown_station_is_refused(stadium):
    with pytest.raises(DockcastError, match="unknown stations: 99"):
        stadium[1].forecast("2024-04-30", events=matches([date(2024, 4, 30)], "99"))


def test_weather_that_the_model_never_saw_is_refused(stadium, town):
    with pytest.raises(DockcastError, match="It knows no weather"):
        stadium[1].forecast("2024-04-30", weather=weather(town).with_columns(pl.col("time").dt.offset_by("6d")))


def test_events_that_the_model_never_saw_are_refused(model):
    with pytest.raises(DockcastError, match="has seen no event"):
        model.forecast("2024-04-16", events=matches(MATCHES))


def test_a_scenario_for_other_days_is_refused(model, town):
    with pytest.raises(DockcastError, match="nothing for the 24 hours from 2024-04-28"):
        model.forecast("2024-04-28", weather=weather(town))
