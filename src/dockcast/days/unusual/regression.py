"""Expected counts from a regression that each day had no part in, and how surprising each day was."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import scipy.linalg
from scipy.ndimage import median_filter
from scipy.optimize import nnls
from scipy.special import xlogy

from dockcast.days.unusual.design import Design

ROUNDS = 4  # of reweighting; more change nothing that is shown
MEDIAN_DAYS = 43  # the first guess is a running median, which outlasts an event of three weeks
COUNT_PRIOR = 0.5  # log(count + 0.5) is nearly unbiased for the log of a Poisson mean
DEVIATIONS_PER_MAD = 1.4826  # for a normal distribution
NOISE_LIMIT = 2.5  # more surprising days say nothing about the usual noise,
KEPT_VARIANCE = 0.911  # and the others have this share of a normal distribution's
NOISE_PRIOR_DAYS = 10
TINY = 1e-9


@dataclass
class LeaveOneOut:
    """Ridge regression's answer for each row, as it would be without that row (the Sherman-Morrison formula).

    >>> fit = LeaveOneOut.fit(np.ones((3, 1)), np.zeros((1, 1)), np.ones(3), np.array([[1.0], [2], [9]]))
    >>> fit.predict(np.ones((3, 1))).round(6).ravel().tolist()  # each is the mean of the other two
    [5.5, 5.0, 1.5]
    """

    coefficients: np.ndarray  # regressor by target, from all rows
    influence: np.ndarray  # row by regressor
    pull: np.ndarray  # row by target: leaving a row out takes its influence times this from the coefficients
    variance: np.ndarray  # by row: of its answer, if weights are inverse variances

    @classmethod
    def fit(cls, regressors: np.ndarray, precision: np.ndarray, weights: np.ndarray, targets: np.ndarray) -> Self:
        """Fit `targets`, row by target, with a Gaussian prior of this `precision` on the coefficients."""
        posterior = (regressors.T * weights) @ regressors + precision
        influence = regressors @ scipy.linalg.cho_solve(scipy.linalg.cho_factor(posterior), np.eye(len(posterior)))
        coefficients = (influence.T * weights) @ targets
        variance = (influence * regressors).sum(axis=1)
        inflation = 1 / np.maximum(1 - weights * variance, TINY)
        pull = (weights * inflation)[:, None] * (targets - regressors @ coefficients)
        return cls(coefficients, influence, pull, variance * inflation)

    def predict(self, regressors: np.ndarray) -> np.ndarray:
        """Row by target. The regressors may differ from those that were fitted, to ask what if."""
        return regressors @ self.coefficients - (regressors * self.influence).sum(axis=1)[:, None] * self.pull


@dataclass
class Expectation:
    """Counts with the variance `dispersion * mean + noise * mean²`. The arrays have one shape.

    Attributes:
        mean: The expected counts.
        dispersion: At least 1, for people who ride together, and trips that are counted at both ends.
        noise: The squared share by which the mean itself may be wrong.
    """

    mean: np.ndarray
    dispersion: np.ndarray
    noise: np.ndarray

    def surprise(self, counts: np.ndarray) -> np.ndarray:
        """Signed standard deviations: the deviance residuals of a negative binomial distribution.

        >>> poisson = Expectation(np.array([8.0]), np.array([1.0]), np.array([1e-9]))
        >>> poisson.surprise(np.array([0.0])).round(3).tolist()  # the root of 2 * 8
        [-4.0]
        """
        seen, mean, size = counts / self.dispersion, np.maximum(self.mean, TINY) / self.dispersion, 1 / self.noise
        deviance = 2 * (xlogy(seen, seen / mean) - (seen + size) * np.log1p((seen - mean) / (mean + size)))
        return np.sign(seen - mean) * np.sqrt(np.maximum(deviance, 0))

    def scaled(self, factor: float) -> Self:
        """With every mean multiplied."""
        return replace(self, mean=self.mean * factor)


def robust_deviation(values: np.ndarray) -> float:
    """The standard deviation about zero, from the median size, so that a few wild values have no say."""
    return float(DEVIATIONS_PER_MAD * np.median(np.abs(values)))


def expect(counts: np.ndarray, exposure: np.ndarray, design: Design, knot_days: int) -> Expectation:
    """Expect each day's count from the other days'.

    The log of the count per exposure is regressed on the design. Surprising days are given less weight, by Tukey's
    biweight, so that one strike neither hides the next nor makes its neighbours look odd.

    Args:
        counts: By day.
        exposure: By day, what the count is in proportion to. A day with 0 is not learnt from, and is expected to be 0.
        design: The days' regressors.
        knot_days: Days between the knots of the level.
    """
    settings, is_open = design.settings, exposure > 0
    if not is_open.any():
        return Expectation(np.zeros(len(counts)), np.ones(len(counts)), np.ones(len(counts)))
    regressors, precision = design.matrices(knot_days)
    teaches = is_open & ~design.known_unusual
    rates = np.log((counts + COUNT_PRIOR) / np.where(is_open, exposure, 1))

    guess = np.zeros(len(rates))
    guess[is_open] = _first_guess(rates[is_open], design.day_off[is_open])
    noise = max(robust_deviation((rates - guess)[is_open]), settings.least_noise) ** 2
    expected = Expectation(np.exp(guess) * exposure, np.ones(len(counts)), np.full(len(counts), noise))
    own_noise = expected.noise
    for _ in range(ROUNDS):
        trust = teaches * np.maximum(1 - (expected.surprise(counts) / settings.outlier_limit) ** 2, 0) ** 2
        weights = trust / (expected.dispersion / (expected.mean + COUNT_PRIOR) + own_noise)
        fit = LeaveOneOut.fit(regressors, precision, weights, rates[:, None])
        mean = np.exp(fit.predict(regressors)[:, 0]) * exposure
        expected = Expectation(mean, expected.dispersion, own_noise + fit.variance)
        is_usual = teaches & (np.abs(expected.surprise(counts)) < NOISE_LIMIT)
        dispersion, own_noise = _noise(counts, expected, fit.variance, is_usual, design)
        expected = Expectation(mean, dispersion, own_noise + fit.variance)
    return expected


def _first_guess(rates: np.ndarray, day_off: np.ndarray) -> np.ndarray:
    def running(values: np.ndarray) -> np.ndarray:
        return median_filter(values, min(MEDIAN_DAYS, len(values)), mode="mirror")

    anomaly, shift = rates - running(rates), np.zeros(len(rates))
    for kind in np.unique(day_off):
        shift[day_off == kind] = np.median(anomaly[day_off == kind])
    return running(rates - shift) + shift


def _noise(
    counts: np.ndarray, expected: Expectation, fit_variance: np.ndarray, is_usual: np.ndarray, design: Design
) -> tuple[np.ndarray, np.ndarray]:
    """The dispersion and each day's own noise, by non-negative regression of the usual days' squared errors."""
    mean, least = np.maximum(expected.mean, COUNT_PRIOR), design.settings.least_noise**2
    terms = np.column_stack([1 / mean, design.noise_terms(counts < mean)])
    unexplained = (counts / mean - 1) ** 2 / KEPT_VARIANCE - 1 / mean - least - fit_variance
    weights = is_usual / (expected.dispersion / mean + expected.noise)
    # Two odd days off must not make all days off noisy. So each reason is shrunk towards none, as by a few more days.
    weighted = terms * weights[:, None]
    typical = np.sqrt((weighted**2).sum(axis=0) / np.maximum((weighted > 0).sum(axis=0), 1))
    prior = np.diag(np.sqrt(NOISE_PRIOR_DAYS) * typical * (np.ptp(terms, axis=0) > 0))
    amounts, _ = nnls(np.vstack([weighted, prior]), np.append(unexplained * weights, np.zeros(len(prior))))
    return np.full(len(counts), 1 + amounts[0]), least + terms[:, 1:] @ amounts[1:]
