import json
import zipfile
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from dockcast import DockcastError
from dockcast.core.estimators import is_estimator
from dockcast.core.model_file import open_model_file, restore, write_model_file
from dockcast.core.model_file_1 import CLASS, plain_objects


@dataclass
class Settings:
    span: tuple[int, int] = (7, 20)
    rate: float = 0.5


@dataclass
class Model:
    settings: Settings | None
    weights: dict[str, np.ndarray]
    trees: list[str]
    recent: pl.DataFrame


@pytest.fixture
def path(tmp_path):
    recent = pl.DataFrame({"time": [datetime(2024, 1, 1)], "rain": [None]}, schema_overrides={"rain": pl.Float64})
    model = Model(Settings((6, 9), np.float32(0.25)), {"a/b": np.arange(3, dtype=np.int8)}, ["é" * 5_000], recent)
    write_model_file(tmp_path / "m", "demand", {"model": model}, ["lightgbm"])
    return tmp_path / "m"


def load(path, subject="demand"):
    with open_model_file(path, subject) as file:
        return restore(Model, file.state["model"])


def edit(path, change):
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    manifest = json.loads(members["manifest.json"])
    change(manifest, members)
    with zipfile.ZipFile(path, "w") as archive:
        for name, data in (members | {"manifest.json": json.dumps(manifest)}).items():
            archive.writestr(name, data)


def test_a_state_comes_back_with_its_types(path):
    model = load(path)
    assert (model.settings, model.trees) == (Settings((6, 9), 0.25), ["é" * 5_000])
    np.testing.assert_array_equal(model.weights["a/b"], np.arange(3, dtype=np.int8), strict=True)
    assert model.recent.rows() == [(datetime(2024, 1, 1), None)]


def test_no_class_is_named(path):
    assert b"Settings" not in zipfile.ZipFile(path).read("manifest.json")


def test_a_missing_setting_is_not_filled_with_todays_default(path):
    edit(path, lambda manifest, _: manifest["state"]["model"]["settings"].pop("rate"))
    with pytest.raises(DockcastError, match="damaged"):
        load(path)


def test_another_version_of_a_library_is_no_obstacle_by_itself(path):
    edit(path, lambda manifest, _: manifest["libraries"].update(lightgbm="9.9"))
    assert load(path).settings.rate == 0.25


def test_a_librarys_version_is_named_when_the_model_fails_to_load(path):
    edit(path, lambda manifest, _: manifest["libraries"].update(lightgbm="9.9"))
    with pytest.raises(DockcastError, match=r"saved with lightgbm 9\.9"), open_model_file(path, "demand"):
        raise RuntimeError("unknown model format")


def test_a_newer_format_asks_for_an_upgrade(path):
    edit(path, lambda manifest, _: manifest.update(format=99))
    with pytest.raises(DockcastError, match="Upgrade"):
        load(path)


def test_another_subject_is_named(path):
    with pytest.raises(DockcastError, match="is a demand model"):
        load(path, "days")


@pytest.mark.parametrize("harm", [lambda data: data[:300], lambda data: data[:100] + b"xx" + data[102:], lambda _: b""])
def test_a_damaged_file_is_called_damaged(path, harm):
    path.write_bytes(harm(path.read_bytes()))
    with pytest.raises(DockcastError, match="damaged"):
        load(path)


def test_a_pickled_array_is_refused(path, tmp_path):
    np.save(tmp_path / "objects.npy", np.array([{}], object))
    edit(path, lambda _, members: members.update({"0-weights.npy": (tmp_path / "objects.npy").read_bytes()}))
    with pytest.raises(DockcastError, match="damaged"):
        load(path)


def test_an_estimator_comes_back_fitted(tmp_path):
    from sklearn.tree import DecisionTreeRegressor

    write_model_file(tmp_path / "m", "days", {"heads": [DecisionTreeRegressor().fit([[0], [1]], [3, 5])]})
    with open_model_file(tmp_path / "m", "days") as file:
        assert file.state["heads"][0].predict([[1]]) == [5]


def test_an_estimator_cannot_bring_other_code(tmp_path):
    from sklearn.preprocessing import FunctionTransformer

    write_model_file(tmp_path / "m", "demand", {"model": FunctionTransformer(print)})
    with pytest.raises(DockcastError, match="not opened"):
        load(tmp_path / "m")


def test_a_payload_of_format_1_becomes_plain_data_and_estimators():
    with open_model_file(Path(__file__).parents[1] / "formats/1/days-logistic.model", "days") as file:
        model = plain_objects(file.payload)
    assert (model[CLASS], model["training"][CLASS], model["training"]["epochs"]) == ("Flat", "Training", 3)
    assert [is_estimator(head) for head in model["heads"]] == [True, True]
