"""Fitted scikit-learn estimators as data, through skops, which refuses to load anything that could run code."""

from typing import Any

# Parts of estimators that skops does not trust unasked. None of them runs code on being loaded.
SCIKIT_LEARN_PARTS = [
    "sklearn.tree._tree.Tree",
    "sklearn.utils._bunch.Bunch",
    "sklearn.neural_network._stochastic_optimizers.AdamOptimizer",
]


class UntrustedError(Exception):
    """The data names a class or function that is no part of an estimator."""


def is_estimator(value: object) -> bool:
    """Whether the value is of one of scikit-learn's own classes. Asking does not import scikit-learn."""
    return type(value).__module__.startswith("sklearn.")


def dump_estimator(estimator: object) -> bytes:
    """A fitted estimator in skops's format."""
    import skops.io  # slow: it imports every estimator, and PyTorch if that is installed

    return skops.io.dumps(estimator)


def load_estimator(data: bytes) -> Any:
    """The estimator that `dump_estimator` was given."""
    import skops.io

    try:
        return skops.io.loads(data, trusted=SCIKIT_LEARN_PARTS)
    except skops.io.exceptions.UntrustedTypesFoundException as error:
        raise UntrustedError(str(error)) from error
