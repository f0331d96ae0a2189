"""The learnt correction of stations' shares: a Poisson regression, then boosted trees for what it leaves."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from dockcast.core.boosting import boost, boosted
from dockcast.forecast.distribution import fit_overdispersion
from dockcast.forecast.features import Features
from dockcast.forecast.settings import CorrectionSettings


@dataclass(frozen=True)
class Examples:
    """Station-hours to learn from. The columns of `matrix` are `linear`, then `context`."""

    linear: list[str]
    context: list[str]
    matrix: np.ndarray
    observed: np.ndarray
    expected: np.ndarray
    evidence: np.ndarray


@dataclass(frozen=True)
class Correction:
    """The logarithm of a factor for each share, and the spread that remains.

    Attributes:
        linear: The features that the regression uses. The trees use them too.
        context: The features that only the trees use.
        coefficients: The regression's.
        intercept: The regression's.
        trees: LightGBM's text.
        overdispersion: The weights of `spread_terms`.
        limit: On the size of the logarithm.
    """

    linear: list[str]
    context: list[str]
    coefficients: np.ndarray
    intercept: float
    trees: str
    overdispersion: np.ndarray
    limit: float

    @classmethod
    def fit(cls, parts: Sequence[Examples], settings: CorrectionSettings, seed: int) -> Self:
        """Learn from examples whose expected trips are the offset of a Poisson loss."""
        from sklearn.linear_model import PoissonRegressor

        linear, context = parts[0].linear, parts[0].context
        matrix, observed, expected, evidence = (
            np.concatenate([getattr(part, name) for part in parts])
            for name in ("matrix", "observed", "expected", "evidence")
        )
        some = np.sort(np.random.default_rng(seed).permutation(len(observed))[: settings.sample_rows])
        sample, weights = matrix[some], expected[some].astype(float)
        regression = PoissonRegressor(alpha=settings.ridge / weights.sum(), solver="newton-cholesky", tol=1e-3)
        regression.fit(sample[:, : len(linear)].astype(float), observed[some] / weights, sample_weight=weights)
        coefficients, intercept = regression.coef_.astype(np.float32), float(regression.intercept_)

        start = np.log(expected) + matrix[:, : len(linear)] @ coefficients + intercept
        trees = boost(matrix, observed, settings.rounds, settings.trees | {"seed": seed}, init_score=start)
        mean = np.exp(start[some] + boosted(trees, sample))
        lead = sample[:, len(linear) + context.index("days_since_data")]
        overdispersion = fit_overdispersion(observed[some], mean, spread_terms(mean, evidence[some], lead))
        return cls(linear, context, coefficients, intercept, trees, overdispersion, settings.largest_correction)

    def corrected(self, shares: np.ndarray, features: Features) -> np.ndarray:
        """Shares by direction, hour and station that again add up to 1 at each hour."""
        matrix = features.matrix([*self.linear, *self.context], shares.shape)
        score = matrix[:, : len(self.linear)] @ self.coefficients + self.intercept + boosted(self.trees, matrix)
        shares = shares * np.exp(score.clip(-self.limit, self.limit)).reshape(shares.shape)
        return shares / np.maximum(shares.sum(axis=-1, keepdims=True), 1e-12)

    def extra_variance(self, mean: np.ndarray, evidence: np.ndarray, days_since_data: int) -> np.ndarray:
        """A station's variance beyond Poisson, were the system's total known."""
        return np.tensordot(self.overdispersion, spread_terms(mean, evidence, days_since_data), 1)


def spread_terms(mean: np.ndarray, evidence: np.ndarray, days_since_data: np.ndarray | int) -> np.ndarray:
    """Riders in groups; a share's own swings; a share that rests on few trips; and one that has had time to change."""
    return np.stack([mean, mean**2, mean**2 / (evidence + 1), mean**2 * np.log(np.maximum(days_since_data, 1))])
