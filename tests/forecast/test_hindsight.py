"""Nothing at or after an origin informs a forecast from it."""

from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import polars as pl
import pytest
from helpers import LONDON

from dockcast import City

ORIGIN = datetime(2024, 2, 13, 9, tzinfo=ZoneInfo("Europe/London"))
MEASURES = ["temperature", "precipitation"]


def weather_forecast(observed, issued, warmer):
    ahead = observed.filter(pl.col("time").is_between(issued, issued + timedelta(3)))
    return ahead.with_columns(pl.col("temperature") + warmer, issued=pl.lit(issued))


@pytest.fixture(scope="module")
def futures(cramped, tmp_path_factory):
    """Two cities with the same past, and other trips, stations, status, capacities, weather and events after it."""
    source, cities = cramped[2], []
    trips, status, stations = (source.table(name) for name in ("trips", "status", "stations"))
    observed = source.table("weather").filter(source="observed").select("time", *MEASURES)
    status = status.select("station", "time", "bikes", "docks", "is_renting", "is_returning", capacity=12)
    issued = weather_forecast(observed, ORIGIN - timedelta(hours=2), 1)

    def later(time, name, value):
        return pl.when(pl.col(time) >= ORIGIN).then(value).otherwise(name).alias(name)

    changed = [
        trips.with_columns(
            later("start_time", "start_station", pl.lit("0 opens later")), later("end_time", "end_station", pl.lit("3"))
        ).filter((pl.col("start_time") < ORIGIN) | (pl.int_range(pl.len()) % 3 > 0)),
        status.with_columns(later("time", "bikes", 0), later("time", "docks", 40), later("time", "capacity", 40)),
        observed.with_columns(later("time", "temperature", -5), later("time", "precipitation", 3)),
        weather_forecast(observed, ORIGIN + timedelta(minutes=1), 9).with_columns(humidity=99),
        pl.DataFrame({"event": ["Fair"], "start": ["2024-02-20 10:00"], "end": ["2024-02-20 18:00"]}),
    ]
    for tables in ([trips, status, observed], changed):
        cities.append(City(tmp_path_factory.mktemp("future") / "city"))
        cities[-1].add(stations, issued, *tables, **LONDON)
    return cities


def test_a_forecast_is_the_same(futures):
    one, other = (city.forecast(ORIGIN) for city in futures)
    assert one.equals(other) and set(one["weather"]) == {"forecast"}


def test_a_fitted_models_forecast_is_the_same_after_a_later_one(futures):
    models = [city.fit_forecaster("2024-02-10") for city in futures]
    models[1].forecast("2024-02-18")
    one, other = (model.forecast(ORIGIN, trips="made", by="rider") for model in models)
    assert one.equals(other)


def test_a_backtests_forecasts_are_the_same_up_to_the_origin(futures):
    one, other = (city.backtest(ORIGIN - timedelta(2), 5, observed_weather=False).forecasts for city in futures)
    so_far = pl.col("origin") <= ORIGIN
    assert one.filter(so_far).equals(other.filter(so_far)) and not one.equals(other)


def test_trips_that_stop_at_the_origin_give_the_same_forecast(town, variant, trips):
    stopped = variant(trips.filter(pl.col("start_time") < ORIGIN), "weather")
    assert stopped.forecast(ORIGIN).equals(town.forecast(ORIGIN))


def test_observed_weather_stands_in_for_a_forecast_and_says_so(model):
    assert [notice.code for notice in model.predict("2024-04-20").notices] == ["observed-weather"]


def test_observed_weather_can_be_refused(model):
    assert set(model.forecast("2024-04-20", observed_weather=False)["weather"]) == {"normal"}
