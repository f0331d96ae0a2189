import os
import signal

import numpy as np
import pytest
from helpers import contents
from polars.testing import assert_frame_equal

import dockcast
from dockcast import City, demand

distributed = pytest.importorskip("distributed")


@pytest.fixture(scope="module")
def scheduler():
    with distributed.LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None, worker_dashboard_address=None
    ) as cluster:
        yield cluster


@pytest.fixture
def executor(scheduler):
    with dockcast.cluster(scheduler.scheduler_address) as executor:
        yield executor


def test_adding_on_the_cluster_gives_the_same_city(town, executor, tmp_path):
    City(tmp_path / "city", executor).add(town.path.parent / "files")
    assert contents(tmp_path / "city") == contents(town.path)


def test_models_folds_and_windows_equal_one_machines(town, executor):
    spread = City(town.path, executor)
    scores = [
        demand.compare(town, ["gradient-boosting", "poisson"], executor=where).drop("fit_seconds")
        for where in (None, executor)
    ]
    assert_frame_equal(*scores)
    assert_frame_equal(
        *(city.compare_days(["paper-4", "logistic"], seeds=2, epochs=3, device="cpu").table for city in (town, spread))
    )
    assert_frame_equal(*(city.replay("2024-04-20", 9).by_day for city in (town, spread)))


def test_a_killed_worker_changes_nothing(town, executor, tmp_path):
    class KillsOneWorker:
        def __init__(self, mark):
            self.mark, self.home = mark, os.getpid()

        def fit(self, history):
            pass

        def predict(self, history, hours):
            if os.getpid() != self.home and not os.path.exists(self.mark):  # noqa: PTH110
                open(self.mark, "w").close()  # noqa: PTH123
                os.kill(os.getpid(), signal.SIGKILL)
            return np.ones((2, len(hours), history.panel.stations.height))

    alone, spread = (
        city.backtest("2024-04-10", 21, models={"ones": KillsOneWorker(str(tmp_path / "killed"))})
        for city in (town, City(town.path, executor))
    )
    assert (tmp_path / "killed").exists()
    assert alone.forecasts.equals(spread.forecasts) and alone.scores.equals(spread.scores)
