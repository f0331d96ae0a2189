from datetime import date

import numpy as np
import polars as pl
import pytest
from scipy.stats import ttest_1samp
from sklearn.metrics import f1_score

from dockcast import DockcastError
from dockcast.core.scores import confusion, macro_f1
from dockcast.days.paired import paired_interval

DATES = pl.date_range(date(2024, 1, 1), date(2024, 5, 19), eager=True)  # ten fortnights


@pytest.fixture(scope="module")
def comparison(town, days):
    return town.compare_days(["default"], days=days)


@pytest.fixture(scope="module")
def scores(comparison):
    return {row["model"]: row for row in comparison.table.to_dicts()}


def test_macro_f1_is_scikit_learns():
    actual, predicted = np.random.default_rng(0).integers(0, 5, (2, 60))
    assert macro_f1(confusion(actual, predicted, 6)) == pytest.approx(f1_score(actual, predicted, average="macro"))


def test_the_interval_is_students_over_the_fortnights_means():
    differences = np.random.default_rng(0).normal(size=len(DATES))
    reference = ttest_1samp(differences.reshape(10, 14).mean(axis=1), 0).confidence_interval()
    assert paired_interval(differences, DATES) == pytest.approx((differences.mean(), *reference))


def test_repeating_the_same_answers_under_more_seeds_narrows_nothing():
    differences = np.random.default_rng(0).normal(size=len(DATES))
    repeated = paired_interval(np.tile(differences, 3), pl.concat([DATES] * 3))
    assert repeated == pytest.approx(paired_interval(differences, DATES))


def test_the_baselines_stand_beside_the_default(scores):
    assert set(scores) == {"default", "majority", "logistic", "trees"}


def test_the_default_knows_the_day_type(scores):
    assert scores["default"]["day_type_accuracy"] > 0.97


def test_the_majority_is_clearly_worse_than_the_reference(scores):
    majority = scores["majority"]
    assert majority["accuracy_low"] < majority["accuracy_difference"] < majority["accuracy_high"] < -0.2
    assert majority["loss_low"] > 0


@pytest.mark.parametrize("measure", ["accuracy", "loss"])
def test_any_two_models_can_be_compared(comparison, scores, measure):
    difference = scores["trees"][measure] - scores["logistic"][measure]
    assert comparison.difference("trees", "logistic", measure).mean == pytest.approx(difference, abs=1e-5)


def test_a_reference_that_was_not_asked_for_is_added(town, days):
    table = town.compare_days(["logistic"], reference="majority", days=days, split="random", seeds=2).table
    assert table.select("model", pl.col("accuracy_difference") > 0).rows() == [("logistic", True), ("majority", False)]


def test_an_unknown_reference_is_refused(town, days):
    with pytest.raises(DockcastError, match="Unknown day model 'best'"):
        town.compare_days(["logistic"], reference="best", days=days)
