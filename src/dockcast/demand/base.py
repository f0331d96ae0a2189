"""What all demand models share: reading their input, and checking it."""

from typing import Any, Self

import numpy as np
import polars as pl
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils.validation import check_is_fitted

from dockcast.core.errors import DockcastError
from dockcast.core.tables import as_polars
from dockcast.demand.table import TARGETS, hourly_table, without_leaks

MIN_DAYS = 14


def _in_our_columns(table: Any) -> pl.DataFrame:
    frame = as_polars(table)
    is_ours = frame.schema.get("time") == pl.Datetime("us") and frame.schema.get("holiday") == pl.Boolean
    return frame if is_ours else with_holiday(hourly_table(frame).frame)


def with_holiday(frame: pl.DataFrame) -> pl.DataFrame:
    """The frame with a `holiday` column, false throughout if it had none."""
    return frame if "holiday" in frame.columns else frame.with_columns(holiday=False)


class DemandModel(RegressorMixin, BaseEstimator):
    """A scikit-learn regressor over an hourly Polars or pandas frame, in any layout that `hourly_table` reads.

    The counts are `y`, or else the frame's own. Counts and their parts are never features.
    """

    reading_: dict[str, Any]  # the columns and the country that `dockcast.demand.fit` was told
    inputs_: list[str]
    categories_: dict[str, list[str]]

    def fit(self, X: Any, y: Any = None) -> Self:
        frame = _in_our_columns(X)
        if y is not None:
            frame = frame.with_columns(count=np.asarray(y, float).ravel())
        if "count" not in frame.columns or not (frame["count"].cast(float).fill_nan(None).fill_null(-1) >= 0).all():
            raise DockcastError("The counts are missing or negative. Give them as `y`, or in a column `count`.")
        if (days := frame["time"].dt.date().n_unique()) < MIN_DAYS // 2:  # cross-validation has less than the whole
            raise DockcastError(
                f"Too little history: {days} days to learn from, and a model needs {MIN_DAYS}. Add more."
            )
        frame = without_leaks(frame)
        self.inputs_ = [name for name in frame.columns if name not in (*TARGETS, "time")]
        self.categories_ = {
            name: sorted(frame[name].cast(pl.String).drop_nulls().unique())
            for name in self.inputs_
            if not frame[name].dtype.is_numeric() and name != "holiday"
        }
        self.has_holidays_ = bool(frame["holiday"].any())
        self._learn(self._typed(frame, [name for name in TARGETS if name in frame.columns]))
        return self

    def predict(self, X: Any) -> np.ndarray:
        return np.maximum(self._forecast(self._checked(X)), 0)

    def _checked(self, table: Any) -> pl.DataFrame:
        check_is_fitted(self)
        frame = _in_our_columns(table)
        if missing := [name for name in self.inputs_ if name not in frame.columns]:
            raise DockcastError(
                f"The table lacks {', '.join(missing)}, which the model was fitted on. Add it, name it with "
                "--column ROLE=HEADER, or fit a model without it."
            )
        return self._typed(frame, [])

    def _typed(self, frame: pl.DataFrame, targets: list[str]) -> pl.DataFrame:
        numeric = [name for name in (*self.inputs_, *targets) if name not in self.categories_ and name != "holiday"]
        return frame.select(
            "time",
            pl.col("holiday").fill_null(False),
            *(pl.col(name).cast(pl.String) for name in self.categories_),
            *(pl.col(name).cast(pl.Float64, strict=False).fill_nan(None) for name in numeric),
        )

    def _learn(self, frame: pl.DataFrame) -> None:
        raise NotImplementedError

    def _forecast(self, frame: pl.DataFrame) -> np.ndarray:
        raise NotImplementedError
