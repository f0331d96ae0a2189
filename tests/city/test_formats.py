"""Files that released versions wrote must open, whole, in every later one. Never rewrite them: add a new folder."""

import json
import shutil
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from helpers import tallies

from dockcast import City, demand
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


def test_old_models_predict_what_they_did(release):
    city, expected = City(release / "city"), json.loads((release / "expected.json").read_text())
    for name, values in expected["demand"].items():
        np.testing.assert_allclose(demand.predict(release / name, city)["count"][100:124], values, atol=2e-3)
    for name, values in expected["days"].items():
        np.testing.assert_allclose(city.predict_days(release / name).select(PROBABILITIES)[10:13], values, atol=1e-4)
