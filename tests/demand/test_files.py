import io
import json
import subprocess
import sys
import zipfile
from datetime import datetime
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from dockcast import DockcastError, demand

FORMAT_1 = Path(__file__).parents[1] / "formats" / "1"


def test_a_saved_default_gives_the_same_quantiles(default, table, tmp_path):
    demand.save_model(default, tmp_path / "m")
    loaded = demand.load_model(tmp_path / "m")
    np.testing.assert_array_equal(loaded.predict_quantiles(table[-48:]), default.predict_quantiles(table[-48:]))


def test_every_setting_is_in_the_file(default, tmp_path):
    demand.save_model(default, tmp_path / "m")
    state = json.loads(zipfile.ZipFile(tmp_path / "m").read("manifest.json"))["state"]
    assert set(state["settings"]) == set(default.get_params())
    assert set(state["fitted"]["total_"]["additive"]["settings"]["level"]) == set(vars(demand.LevelPrior()))


def test_default_models_need_neither_skops_nor_pytorch(tmp_path):
    script = (
        "import sys; from dockcast import demand; demand.save_model(demand.load_model(sys.argv[1]), sys.argv[2]); "
        "demand.load_model(sys.argv[2]); print({'skops', 'torch'} & set(sys.modules))"
    )
    command = [sys.executable, "-c", script, FORMAT_1 / "demand-default.model", tmp_path / "m"]
    assert subprocess.run(command, capture_output=True, text=True, check=True).stdout == "set()\n"


@pytest.fixture
def late_days():
    """Noon on an ordinary day, a holiday and its bridge day in November, Christmas, and two days after it."""
    time = [datetime(2024, *day, 12) for day in ((11, 20), (11, 28), (11, 29), (12, 25), (12, 27))]
    weather = {"temperature": 8.0, "precipitation": 0.0, "cloud_cover": 50.0, "humidity": 70.0, "wind_speed": 3.0}
    holiday = [False, True, False, True, False]
    return pl.DataFrame({"time": time, "holiday": holiday, **weather, "condition": "clear", "events": 0.0})


def test_format_1_keeps_its_priors_and_intervals(late_days):
    by_version_0_1_0 = [[0.8338, 6.6813], [0.4631, 5.5402], [0.6121, 6.1255], [0.4788, 5.6559], [0.4879, 5.6962]]
    quantiles = demand.load_model(FORMAT_1 / "demand-default.model").predict_quantiles(late_days)
    np.testing.assert_allclose(quantiles, by_version_0_1_0, atol=1e-3)


@pytest.mark.parametrize("name", ["default", "poisson", "linear-combination"])
def test_format_1_can_be_saved_again(name, late_days, tmp_path):
    old = demand.load_model(FORMAT_1 / f"demand-{name}.model")
    demand.save_model(old, tmp_path / "m")
    np.testing.assert_allclose(demand.load_model(tmp_path / "m").predict(late_days), old.predict(late_days))


def edited(name, old, new, folder):
    """A copy of a file of format 1, with a text replaced in its schema."""
    source = zipfile.ZipFile(io.BytesIO(zipfile.ZipFile(FORMAT_1 / name).read("payload")))
    assert old in source.read("schema.json")
    with zipfile.ZipFile(folder / "payload", "w") as payload:
        for member in source.namelist():
            data = source.read(member)
            payload.writestr(member, data.replace(old, new) if member == "schema.json" else data)
    with zipfile.ZipFile(folder / "m", "w") as archive:
        archive.writestr("manifest.json", '{"format": 1, "subject": "demand"}')
        archive.write(folder / "payload", "payload")
    return folder / "m"


def test_format_1_does_not_depend_on_where_classes_were(tmp_path):
    path = edited("demand-poisson.model", b"dockcast.demand.paper", b"dockcast.no.longer.here", tmp_path)
    assert isinstance(demand.load_model(path), demand.PoissonRegression)


def test_format_1_cannot_name_other_code(tmp_path):
    with pytest.raises(DockcastError, match=r"not opened|cannot be opened"):
        demand.load_model(edited("demand-poisson.model", b"sklearn.linear_model._glm.glm", b"collections", tmp_path))


def test_format_1_names_the_version_of_scikit_learn_that_it_needs(monkeypatch):
    from sklearn.linear_model import PoissonRegressor

    monkeypatch.setattr("dockcast.core.model_file.version", lambda _: "9.0")
    monkeypatch.setattr(PoissonRegressor, "predict", lambda self, _: self.renamed_coefficients_)
    with pytest.raises(DockcastError, match=r"saved with scikit-learn 1\.\d.* scikit-learn 9\.0"):
        demand.load_model(FORMAT_1 / "demand-poisson.model")
