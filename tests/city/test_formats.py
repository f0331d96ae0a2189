"""Files that released versions wrote must open, whole, in every later one. Never rewrite them: add a new folder."""

import json
import shutil
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from helpers import contents, tallies
from polars.testing import assert_frame_equal

from dockcast import City, demand
from dockcast.city.catalog import FORMAT_VERSION
from dockcast.days.tasks import PROBABILITIES

RELEASES = sorted(path for path in (Path(__file__).parents[1] / "formats").iterdir() if (path / "city").is_dir())


@pytest.fixture(params=RELEASES, ids=lambda path: path.name)
def release(request, tmp_path):
    shutil.copytree(request.param, tmp_path / "release")
    return tmp_path / "release"


def test_an_old_city_opens_whole_and_can_be_changed(release):
    city, expected = City(release / "city"), json.loads((release / "expected.json").read_text())
    assert list(tallies(city)) == expected["tallies"]
    assert {name: city.table(name).height for name in expected["rows"]} == expected["rows"]
    assert [str(value) for value in city.table("trips").row(0)] == expected["first trip"]
    assert city.plan().stations["bikes"].to_list() == [4] * 6
    city.add(pl.DataFrame({"start_time": ["2024-03-13 08:00"], "start_station": ["1"]}), timezone="Europe/Paris")
    assert city.table("trips").height == expected["rows"]["trips"] + 1


def test_an_old_citys_status_is_read_without_writing_and_outlives_a_change(release):
    city = City(release / "city")
    files, status = contents(city.path), city.table("status")
    assert status.tail(6).select("bikes", "is_renting").rows() == [(4, True)] * 6
    assert contents(city.path) == files
    city.add(country="FR")
    assert json.loads((city.path / "city.json").read_text())["format"] == FORMAT_VERSION
    assert_frame_equal(city.table("status"), status)
    city.remove("status.csv")
    assert city.info().files.filter(kind="status")["kept"].sum() == status.height - 6


def test_old_models_predict_what_they_did(release):
    city, expected = City(release / "city"), json.loads((release / "expected.json").read_text())
    for name, values in expected.get("demand", {}).items():
        np.testing.assert_allclose(demand.predict(release / name, city)["count"][100:124], values, atol=2e-3)
    for name, values in expected.get("days", {}).items():
        np.testing.assert_allclose(city.predict_days(release / name).select(PROBABILITIES)[10:13], values, atol=1e-4)
    for name, values in expected.get("forecast", {}).items():
        forecast = city.load_forecaster(release / name).forecast("2024-02-28T08:00", hours=2)
        np.testing.assert_allclose(forecast["departures"], values, atol=2e-3)
