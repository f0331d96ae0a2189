import json
import zipfile
from datetime import date

import polars as pl
import pytest
from helpers import dockcast

from dockcast import DockcastError
from dockcast.forecast import ForecastSettings
from dockcast.forecast.settings import ProfileSettings

STARTS = ["2024-04-29T13:00", "2024-04-16", "2024-04-22T07:40"]
DAY = pl.col("start_time").dt.date()


def saved(model, path):
    model.save(path)
    return path.read_bytes()


def test_it_gives_the_table_of_a_forecast_that_fits_for_itself(model, town):
    assert model.forecast("2024-04-15").equals(town.forecast("2024-04-15"))


def test_the_order_of_starts_does_not_matter(model):
    forwards = [model.forecast(start) for start in sorted(STARTS)]
    assert all(model.forecast(start).equals(forwards[sorted(STARTS).index(start)]) for start in STARTS)


def test_forecasting_changes_nothing_that_is_saved(model, tmp_path):
    before = saved(model, tmp_path / "model")
    model.forecast(STARTS[0], weather=pl.DataFrame({"date": ["2024-04-29"], "precipitation": [9.0]}))
    assert saved(model, tmp_path / "model") == before


def test_a_short_forecast_is_the_start_of_a_long_one(model):
    short, long = (model.rates(STARTS[0], hours).pickups for hours in (2, 48))
    assert short == pytest.approx(long[:, :2], rel=1e-5)


def test_a_start_that_it_has_learnt_past_is_refused(model):
    with pytest.raises(DockcastError, match="learnt up to 2024-04-15 00:00"):
        model.forecast("2024-04-14T23:00")


def test_a_loaded_model_gives_the_same_forecasts(model, town, tmp_path):
    model.save(tmp_path / "model")
    assert town.forecast(STARTS[2], model=tmp_path / "model", level="zone").equals(
        model.forecast(STARTS[2], level="zone")
    )


def test_the_file_names_no_class_and_holds_the_settings(town, tmp_path):
    town.fit_forecaster("2024-01-09", settings=ForecastSettings(profile=ProfileSettings(half_life=9))).save(
        tmp_path / "m"
    )
    manifest = zipfile.ZipFile(tmp_path / "m").read("manifest.json").decode()
    assert (
        "dockcast." not in manifest and json.loads(manifest)["state"]["model"]["settings"]["profile"]["half_life"] == 9
    )


def test_a_setting_checks_itself():
    with pytest.raises(DockcastError, match="half_life"):
        ProfileSettings(half_life=0)


def test_updating_changes_no_forecast(model):
    assert model.update("2024-04-20").update("2024-04-25").forecast(STARTS[0]).equals(model.forecast(STARTS[0]))


def test_it_sees_what_is_added_to_its_city(model, variant, trips):
    city = variant(trips.filter(date(2024, 4, 15) > DAY), "weather")
    early = city.fit_forecaster().update("2024-04-25")  # which must not take the days without data for a gap
    city.add(trips.filter(date(2024, 4, 15) <= DAY))
    assert early.forecast(STARTS[0]).equals(model.forecast(STARTS[0]))


def test_a_station_that_opens_after_the_fit_is_forecast(model, variant, trips):
    moved = (date(2024, 4, 20) <= DAY) & (pl.col("start_station") == "4") & (pl.col("start_time").dt.minute() < 30)
    city = variant(trips.with_columns(start_station=pl.when(moved).then(pl.lit("0")).otherwise("start_station")))
    forecast = city.forecast("2024-05-03", model=model).filter(station="0")
    whole = model.forecast("2024-05-03", observed_weather=False).filter(station="4")
    assert forecast["departures"].sum() == pytest.approx(whole["departures"].sum() / 2, rel=0.3)


def test_a_city_may_lack_the_days_that_the_model_learnt_and_some_after(model, variant, trips):
    recent = variant(trips.filter(date(2024, 4, 24) <= DAY), "weather").forecast(STARTS[0], model=model)
    assert recent["departures"].sum() == pytest.approx(model.forecast(STARTS[0])["departures"].sum(), rel=0.05)


def test_a_model_with_the_same_ids_in_another_place_is_refused(model, town, trips, city):
    city.add(trips.head(50), town.table("stations").with_columns(pl.col("latitude") + 1), timezone="Europe/London")
    with pytest.raises(DockcastError, match="has 0 of them"):
        city.forecast(model=model)


def test_another_citys_model_is_refused(model, variant, trips):
    with pytest.raises(DockcastError, match="another city"):
        variant(trips.head(50), timezone="Europe/Paris").forecast(model=model)


def test_the_days_hours_so_far_move_the_rest_of_it(model, town, variant):
    morning = pl.col("time").dt.date() == date(2024, 4, 23)
    counts = town.table("counts").filter(pl.col("time").dt.date() > date(2024, 4, 10))
    usual, busy = (
        variant(table, "weather")
        .forecast("2024-04-23T11:00", hours=1, level="system", model=model)["departures"]
        .item()
        for table in (counts, counts.with_columns(pl.col("departures", "arrivals") * (1 + morning.cast(int))))
    )
    assert 1.4 < busy / usual < 2.2


def test_old_data_fails_a_limit_by_the_clock(model):
    with pytest.raises(DockcastError, match=r"2024-05-06 00:00, [\d,]+ days before now"):
        model.forecast(max_age_hours=48)


def test_a_limit_with_a_start_counts_to_that_start(model):
    assert model.forecast("2024-05-08", max_age_hours=48)["data_age_hours"][0] == 48
    with pytest.raises(DockcastError, match="49 hours before the start"):
        model.forecast("2024-05-08T01:00", max_age_hours=48)


def test_the_command_line_uses_a_saved_model_and_writes_warnings(model, town, tmp_path):
    model.save(tmp_path / "model")
    options = "--from", "2024-05-08", "--model", tmp_path / "model", "--notices", tmp_path / "notices.csv"
    dockcast("forecast", town.path, *options, "-o", tmp_path / "table.parquet", check=True)
    assert pl.read_parquet(tmp_path / "table.parquet").equals(model.forecast("2024-05-08"))
    assert pl.read_csv(tmp_path / "notices.csv")["code"].to_list() == ["stale-data"]


def test_past_rates_are_near_the_simulators(model, world):
    first, rates = model.past_rates(20)
    truth = world.departure_rates()[world.hours.dt.epoch("us").search_sorted(first) :][: rates.shape[1]]
    assert rates.shape == (2, 20 * 24 - 1, 20) and abs(rates[0] - truth).sum() / truth.sum() < 0.2
