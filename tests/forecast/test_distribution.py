import numpy as np
import pytest
from scipy import stats

from dockcast.forecast.distribution import central_coverage, fit_overdispersion, quantiles_of

MEAN = np.exp(np.random.default_rng(0).uniform(-5, 6, 20_000))
VARIANCE = 1.3 * MEAN + 0.1 * MEAN**2
TRUTH = stats.nbinom(MEAN**2 / (VARIANCE - MEAN), MEAN / VARIANCE)
COUNTS = TRUTH.rvs(random_state=1)


def test_quantiles_are_scipys():
    np.testing.assert_array_equal(quantiles_of(MEAN, VARIANCE, (0.05, 0.5, 0.99)), TRUTH.ppf([[0.05], [0.5], [0.99]]))


def test_the_true_distribution_covers_four_fifths():
    assert central_coverage(COUNTS, MEAN, VARIANCE).mean() == pytest.approx(0.8, abs=0.01)


def test_overdispersion_is_recovered():
    assert fit_overdispersion(COUNTS, MEAN, np.stack([MEAN, MEAN**2])) == pytest.approx([0.3, 0.1], rel=0.15)
