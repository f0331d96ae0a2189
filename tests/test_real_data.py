"""The figures that the manual claims, on the real data."""

from datetime import date

import numpy as np
import polars as pl
import pytest
from helpers import tallies

from dockcast import City, DockcastError, demand
from dockcast.city.calendar import city_holidays
from dockcast.city.weather import daily_weather, weather_table
from dockcast.core.scores import rmsle
from dockcast.days.data import day_labels
from dockcast.demand.paper import Coding, paper_features
from dockcast.demand.reading import hourly_table
from dockcast.graph.areas import node_features
from dockcast.reproduce.london import london_features

CITIES = {}


@pytest.fixture
def added(real, tmp_path_factory):
    def added(name):
        if name not in CITIES:
            CITIES[name] = City(tmp_path_factory.mktemp("real") / name)
            CITIES[name].add(real / name)
        return CITIES[name]

    return added


def test_every_sample_layout_is_read(real, tmp_path):
    samples = [path for path in (real / "formats" / "trips").rglob("*.*") if path.parent.name != "damaged"]
    for number, path in enumerate(samples):
        city = City(tmp_path / str(number))
        city.add(path, timezone="UTC", date_order="dmy" if "tfl" in path.name or "london" in path.name else "mdy")
        trips, (_, _, rejected) = city.table("trips"), tallies(city)
        assert rejected == (4 if path.name == "helsinki-2021.csv" else 0), path.name  # its last four rows are broken
        assert trips["start_station"].count() > 0.7 * trips.height, path.name
        assert (trips["end_time"] - trips["start_time"]).dt.total_minutes().median() < 120, path.name
    assert len(samples) > 45
    for path in (real / "formats" / "trips" / "damaged").iterdir():
        with pytest.raises(DockcastError, match=path.name):
            City(tmp_path / "damaged").add(path, timezone="UTC")


@pytest.mark.parametrize(
    ("name", "trips", "zone"),
    [
        ("pittsburgh", 862_915, "America/New_York"),
        ("bay-area", 326_339, "America/Los_Angeles"),
        ("wroclaw", 1_549_744, "Europe/Warsaw"),
    ],
)
def test_every_real_trip_is_kept(added, name, trips, zone):
    assert added(name).info().files.filter(kind="trips").select("rows", "kept").sum().row(0) == (trips, trips)
    assert added(name).snapshot().timezone == zone


def test_the_labels_are_the_papers(added, real):
    city = added("london-paper").snapshot()
    days = daily_weather(weather_table(city)).filter(pl.col("date").is_between(date(2021, 1, 1), date(2022, 12, 31)))
    assert np.bincount(day_labels(days, list(city_holidays(city, 2021, 2022)))["label"]).tolist() == [
        223,
        229,
        51,
        99,
        104,
        24,
    ]
    assert np.bincount(added("bay-area").days().labels % 3).tolist() == [57, 245, 63]
    pytest.importorskip("pyogrio")
    assert node_features(city.stations, london_features(city.stations, real / "london-paper")).shape[
        1
    ] == pytest.approx(16, abs=2)


def test_demand_on_kaggles_split(real):
    hourly = real / "hourly"
    predicted = demand.predict(demand.fit(hourly / "kaggle" / "train.csv"), hourly / "kaggle" / "test.csv")
    assert predicted["datetime"].equals(pl.read_csv(hourly / "kaggle" / "sampleSubmission.csv")["datetime"])
    actual = pl.read_csv(hourly / "uci" / "hour.csv").filter(pl.col("dteday").str.slice(8) >= "20")["cnt"]
    assert rmsle(actual.to_numpy(), predicted["count"].to_numpy()) < 0.36  # as published
    assert demand.compare(hourly / "london_merged.csv", ["default"], split="kaggle")["rmsle"][0] < 0.26


def test_the_papers_features_are_those_of_its_data(real):
    path = real / "hourly" / "uci" / "hour.csv"
    ours, theirs = (
        paper_features(hourly_table(path).for_training().drop("condition"), {}, (6, 7), Coding()),
        pl.read_csv(path),
    )
    for name, header in {"season": "season", "working_day": "workingday", "hour": "hr", "month": "mnth"}.items():
        assert (ours[name] == theirs[header]).all(), name


@pytest.mark.parametrize(("name", "least"), [("pittsburgh", 0.57), ("bay-area", 0.76)])
def test_the_day_classifier_beats_the_flat_baselines(added, name, least):
    table = added(name).compare_days(["default"]).table
    assert table["accuracy"][0] >= least and table["accuracy"].arg_max() == table["macro_f1"].arg_max() == 0


def test_the_london_backtest_and_replay(added):
    scores = added("london-2015").backtest("2015-11-02", 28).scores.filter(model="default", direction="departures")
    stations, _, system = scores.to_dicts()
    assert stations["deviance"] <= 1.06 and stations["rmse"] <= 1.44
    assert 0.77 <= stations["coverage"] <= 0.83 and 0.7 <= system["coverage"] <= 0.9
    lost = dict(added("london-2015").replay("2015-11-02", 28).table.select("policy", "lost_trips").rows())
    assert lost["default"] <= 0.98 * lost["historical-mean"]


@pytest.mark.parametrize(
    ("name", "start", "mlforecasts"),
    [("pittsburgh", "2024-04-01", 1.003), ("bay-area", "2014-10-01", 0.707), ("wroclaw", "2024-08-05", 1.184)],
)
def test_other_cities_beat_the_benchmarks_peer(added, name, start, mlforecasts):
    scores = added(name).backtest(start, 28).scores.filter(model="default", direction="departures", level="station")
    assert scores["deviance"].item() < mlforecasts
