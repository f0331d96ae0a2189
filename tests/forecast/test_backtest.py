import numpy as np
import polars as pl
import pytest
from sklearn.metrics import mean_poisson_deviance

from dockcast import DockcastError


class AlwaysOne:
    def fit(self, history):
        self.hours_seen = len(history.panel.hours)

    def predict(self, history, hours):
        assert len(history.panel.hours) == hours[0] >= self.hours_seen
        return np.ones((2, len(hours), history.panel.stations.height))


@pytest.fixture(scope="module")
def result(town):
    return town.backtest("2024-04-15", 14, models={"ones": AlwaysOne()})


def scores_of(result):
    return {row["model"]: row for row in result.scores.filter(level="station", direction="departures").to_dicts()}


def beside_counts(result, city):
    counts = city.table("counts").select("station", "time", actual="departures")
    earlier = counts.select("station", time=pl.col("time").dt.offset_by("1w"), week_ago="actual")
    return result.forecasts.join(counts, ["station", "time"]).join(earlier, ["station", "time"])


def test_every_station_hour_is_scored(result):
    assert scores_of(result)["default"]["cells"] == 14 * 24 * 20
    assert (result.by_horizon["hours_ahead"].max(), result.by_station["station"].n_unique()) == (24, 20)


def test_the_deviance_is_scikit_learns(result, town):
    both = beside_counts(result, town)
    expected = mean_poisson_deviance(both["actual"], both["departures"].clip(0.01))
    assert scores_of(result)["default"]["deviance"] == pytest.approx(expected, abs=1e-4)


def test_baselines_and_users_models_are_scored_rightly(result, town):
    both, scores = beside_counts(result, town), scores_of(result)
    assert scores["last-week"]["mae"] == pytest.approx((both["actual"] - both["week_ago"]).abs().mean(), abs=1e-5)
    assert scores["ones"]["rmse"] == pytest.approx(((both["actual"] - 1) ** 2).mean() ** 0.5, abs=1e-5)


def test_the_model_beats_the_baselines(result):
    assert min(scores_of(result).values(), key=lambda row: row["deviance"])["model"] == "default"


def test_its_intervals_are_calibrated(result):
    assert scores_of(result)["default"]["coverage"] == pytest.approx(0.8, abs=0.03)


def test_its_forecasts_are_a_fitted_models(result, model):
    last = result.forecasts.filter(origin=pl.max("origin")).drop("origin")
    assert last.equals(model.forecast("2024-04-28").select(last.columns))


def test_it_says_that_the_weather_was_observed(result):
    assert "observed" in str(result) and [notice.code for notice in result.notices] == ["observed-weather"]


def test_origins_can_be_hourly(town):
    forecasts = town.backtest("2024-01-22", 1, hours=1, every_hours=1).forecasts
    assert forecasts["origin"].n_unique() == 24 and (forecasts["origin"] == forecasts["time"]).all()


def test_with_status_trips_made_are_scored_against_trips_made(cramped):
    result = cramped[2].backtest("2024-02-12", 14)
    both = beside_counts(result, cramped[2])
    made, wanted = (both[name].sum() / both["actual"].sum() for name in ("departures", "departures_wanted"))
    assert made == pytest.approx(1, abs=0.06) and wanted > 1.1 and "on trips made" in result.headline


def test_days_past_the_data_are_refused(town):
    with pytest.raises(DockcastError, match="data ends on 2024-05-05"):
        town.backtest("2024-05-01", 7)
