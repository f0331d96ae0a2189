import json
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.linear_model import LogisticRegression

from dockcast.days import FeatureSettings, load_model, save_model, tasks
from dockcast.days.learners import Forest, Softmax

FORMAT_1 = Path(__file__).parents[1] / "formats" / "1"
WITHOUT_NETWORKS = """
import sys
from importlib.abc import MetaPathFinder

class Absent(MetaPathFinder):
    def find_spec(self, name, *_):
        if name in ("torch", "torch_geometric", "safetensors"):
            raise ModuleNotFoundError(name, name=name)

sys.meta_path.insert(0, Absent())
from dockcast import City, DockcastError, reproduce

city, old = City(sys.argv[1]), sys.argv[2]
city.zones(), city.unusual_days(), city.predict_days(old + "/days-default.model"), reproduce.demand
print(*city.compare_days().notices)
for attempt in (
    lambda: city.fit_days("paper-4"),
    lambda: city.predict_days(old + "/days-paper-4.model"),
    lambda: city.days().graphs.to_pyg(),
    lambda: reproduce.days(city),
    lambda: __import__("dockcast.graph.coarsening"),
):
    try:
        attempt()
    except DockcastError as error:
        print(error)
"""


def run(code, *arguments):
    return subprocess.run([sys.executable, "-c", code, *arguments], capture_output=True, text=True, check=True).stdout


@pytest.mark.parametrize("name", ["default", "paper-4", "paper-7", "sage", "gat", "trees", "logistic", "majority"])
def test_a_saved_model_predicts_the_same(name, town, days, tmp_path):
    model = town.fit_days(name, days=days.take(np.arange(70)), epochs=2, separate_heads=name == "paper-7")
    save_model(model, tmp_path / "m")
    assert tasks.classify(load_model(tmp_path / "m"), days).equals(tasks.classify(model, days))


def test_settings_are_saved_with_the_model(town, days, tmp_path):
    settings = FeatureSettings(recent_days=7, window_hours=(2, 4))
    save_model(town.fit_days("logistic", days=days, feature_settings=settings), tmp_path / "m")
    assert load_model(tmp_path / "m").training.feature_settings == settings


def test_a_file_names_no_class_and_holds_only_plain_data(model, tmp_path):
    save_model(model, tmp_path / "m")
    with zipfile.ZipFile(tmp_path / "m") as archive:
        manifest = archive.read("manifest.json").decode()
        assert {Path(name).suffix for name in archive.namelist()} == {".json", ".npy", ".parquet"}
    assert json.loads(manifest)["format"] == 2 and "dockcast" not in manifest


def test_predicting_with_the_default_imports_no_heavy_library(town, model, tmp_path):
    save_model(model, tmp_path / "m")
    code = (
        "import sys, dockcast; dockcast.City(sys.argv[1]).predict_days(sys.argv[2]); "
        "print({'sklearn', 'skops', 'torch'} & set(sys.modules))"
    )
    assert run(code, town.path, tmp_path / "m").strip() == "set()"


def test_only_the_networks_need_their_extra_and_they_say_how_to_get_it(tmp_path):
    city = shutil.copytree(FORMAT_1 / "city", tmp_path / "city")
    messages = run(WITHOUT_NETWORKS, city, FORMAT_1).splitlines()
    assert ["dockcast[networks]" in message for message in messages] == [True] * 6


@pytest.mark.parametrize("classes", [[0, 1, 2], [0, 2]])
@pytest.mark.parametrize(
    ("ours", "theirs"), [(Forest, ExtraTreesClassifier(10, random_state=0)), (Softmax, LogisticRegression())]
)
def test_learners_as_arrays_answer_as_scikit_learn_does(ours, theirs, classes):
    random = np.random.default_rng(0)
    known, new = random.normal(size=(2, 80, 5))
    theirs.fit(known, random.choice(classes, 80))
    np.testing.assert_allclose(ours.of(theirs).probabilities(new, 3)[:, classes], theirs.predict_proba(new))
