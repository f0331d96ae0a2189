import numpy as np
import polars as pl
import pytest
from sklearn.base import clone
from sklearn.ensemble import GradientBoostingRegressor, RandomForestRegressor
from sklearn.metrics import root_mean_squared_log_error
from sklearn.model_selection import GridSearchCV, TimeSeriesSplit
from sklearn.pipeline import make_pipeline

from dockcast import DockcastError, demand
from dockcast.demand import search
from dockcast.demand.models import MODELS, make_model


def test_the_default_recovers_the_true_rate_and_beats_the_blend(default, hours, table):
    truth, future = hours["rate"][24 * 56 :], table[24 * 56 :]
    ours, blend = (
        root_mean_squared_log_error(truth, model.predict(future))
        for model in (default, demand.fit(table[: 24 * 56], "linear-combination"))
    )
    assert ours < 0.15 and ours < 0.8 * blend


def test_intervals_hold_about_four_in_five(default, table):
    future = table[24 * 56 :]
    result = demand.predict(default, future, intervals=True)
    assert 0.7 < future["count"].is_between(result["count_p10"], result["count_p90"]).mean() < 0.95


def test_the_blend_is_the_papers(table):
    model = demand.LinearCombination().fit(table)
    assert not {"feels", "casual", "registered", "count"} & {*model.features_}
    design, target = model.design(model._checked(table)).to_numpy(), np.log1p(table["count"])
    boosting = GradientBoostingRegressor(
        n_estimators=85, learning_rate=0.4, max_depth=3, min_samples_leaf=15, random_state=0
    ).fit(design, target)
    forest = RandomForestRegressor(100, max_features=3, random_state=0).fit(design, target)
    np.testing.assert_allclose(
        model.predict(table), np.expm1(0.6 * boosting.predict(design) + 0.4 * forest.predict(design))
    )


@pytest.mark.parametrize("name", [name for name in MODELS if name != "default"])
def test_every_model_learns_clones_and_survives_a_file(name, table, tmp_path):
    model = clone(make_model(name, settings={"forest_trees": 10})).fit(table[:700])
    demand.save_model(model, tmp_path / "m")
    future = table[700:900].drop("casual", "registered", "count")
    predicted = demand.load_model(tmp_path / "m").predict(future)
    np.testing.assert_allclose(predicted, model.predict(future))
    assert (
        root_mean_squared_log_error(table["count"][700:900], predicted)
        < 0.7 * np.log1p(table["count"][700:900].to_numpy()).std()
    )


@pytest.mark.parametrize(
    "option", [{"split_days": True}, {"hourly_frequencies": True}, {"resample_weather": True}, {"pca": 5}]
)
def test_future_work_options_change_the_model(option, table):
    plain, changed = (
        demand.GradientBoosting(**settings).fit(table[:1200]).predict(table[1200:]) for settings in ({}, option)
    )
    assert not np.allclose(plain, changed)
    assert root_mean_squared_log_error(table["count"][1200:], changed) < 0.7


def test_grid_search_over_a_pipeline_with_pandas(table):
    frame = pytest.importorskip("pandas").DataFrame(table.to_dict(as_series=False))
    grid = GridSearchCV(
        make_pipeline(demand.GradientBoosting()), {"gradientboosting__boosting_trees": [1, 60]}, cv=TimeSeriesSplit(2)
    )
    assert grid.fit(frame.drop(columns="count"), frame["count"]).best_params_ == {
        "gradientboosting__boosting_trees": 60
    }


def test_the_papers_search_picks_the_better_settings(table, monkeypatch):
    monkeypatch.setattr(search, "MANY_TREES", 60)
    monkeypatch.setattr(search, "FOREST_GRID", {"n_estimators": [1, 20]})
    monkeypatch.setattr(search, "BOOSTING_GRID", {"learning_rate": [0.001, 0.3]})
    found = demand.search_settings(demand.hourly_table(table).for_training())
    assert (found.settings["forest_trees"], found.settings["learning_rate"]) == (20, 0.3)
    assert found.errors[found.settings["boosting_trees"] - 1] <= 1.01 * found.errors.min()


def test_a_strangers_table(table, write, tmp_path):
    theirs = table.with_row_index("Nr").select(
        "Nr",
        Tag=pl.col("datetime").dt.strftime("%d.%m.%Y"),
        Stunde=pl.col("datetime").dt.hour(),
        Lage="weather",
        Gast="casual",
        Abo="registered",
        Fahrten="count",
    )
    columns = {"time": "Tag", "hour": "Stunde", "count": "Fahrten"}
    model = demand.fit(write("t.csv", theirs.write_csv(separator=";")), "gradient-boosting", columns=columns)
    assert set(model.inputs_) == {"lage", "holiday"}
    demand.save_model(model, tmp_path / "m")
    result = demand.predict(tmp_path / "m", theirs[:2].select("Tag", "Stunde", Lage=pl.Series(["Hail", None])))
    assert (
        result["datetime"].to_list() == ["03.04.2023 0:00", "03.04.2023 1:00"]
        and result["count"].is_between(3, 30).all()
    )


def test_gaps_in_the_weather_do_not_stop_the_default(default, table, tmp_path):
    demand.save_model(default, tmp_path / "m")
    holed = table[-48:].with_columns(
        temp=pl.when(pl.col("datetime").dt.hour() != 9).then("temp"), weather=pl.col("weather").replace("Rain", "Frogs")
    )
    result = demand.predict(tmp_path / "m", holed)
    assert result.columns == ["datetime", "count"] and result["count"].is_between(3, 500).all()
    np.testing.assert_allclose(result["count"], default.predict(holed), atol=1e-3)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda t: t.with_columns(t["count"].clone().scatter(4, -1)), r"negative counts, on line 5 "),
        (lambda t: t.with_columns(t["count"].clone().scatter(4, None)), r"missing or unreadable, on line 5 "),
        (lambda t: pl.concat([t, t[30]]), r"repeated hours, on line 1681 "),
        (lambda t: t[:100], "Too little history"),
        (lambda t: t.drop("count"), "`columns=` count="),
        (lambda t: t.drop("datetime"), "`columns=` time="),
    ],
)
def test_bad_tables_are_named(table, change, message):
    with pytest.raises(DockcastError, match=message):
        demand.fit(change(table), "poisson")


def test_a_missing_column_is_named(default, table):
    with pytest.raises(DockcastError, match="lacks temperature"):
        demand.predict(default, table.drop("temp"))


def test_compare_on_a_city_shows_the_baseline(town):
    scores = demand.compare(town, ["discriminating-linear-combination"])
    assert scores["model"].to_list() == ["discriminating-linear-combination", "hour-of-week"]
    assert scores["rmsle"][0] < scores["rmsle"][1]
