"""What all demand models share: reading their input, checking it, and their state as plain data."""

from collections.abc import Mapping
from typing import Any, ClassVar, Self

import numpy as np
import polars as pl
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils.validation import check_is_fitted

from dockcast.core.errors import DockcastError
from dockcast.core.frames import as_polars
from dockcast.core.model_file import restore
from dockcast.core.notices import Notice
from dockcast.demand.closures import without_closures
from dockcast.demand.columns import PLACE, TARGETS
from dockcast.demand.days_off import weekend_of, with_holiday
from dockcast.demand.leaks import without_leaks
from dockcast.demand.reading import hourly_table

MIN_DAYS = 14


def _in_our_columns(table: Any) -> pl.DataFrame:
    frame = as_polars(table)
    is_ours = frame.schema.get("time") == pl.Datetime("us") and frame.schema.get("holiday") == pl.Boolean
    return frame if is_ours else with_holiday(hourly_table(frame).frame)


class DemandModel(RegressorMixin, BaseEstimator):
    """A scikit-learn regressor over an hourly Polars or pandas frame, in any layout that `hourly_table` reads.

    A model is a dataclass of its settings. A model file holds all of them, and the attributes that `fitted` lists.

    Attributes:
        inputs_: The columns that it was fitted on, beside `time`.
        categories_: The values of each text column.
        weekend_: The weekly days off, from 1 for Monday to 7 for Sunday.
        has_holidays_: Whether any training day was a holiday.
        notices_: What was left out of the fit.
        reading_: The `columns` and `country` that `dockcast.demand.fit` was told.
    """

    libraries: ClassVar[tuple[str, ...]] = ()  # those whose own text formats are among the fitted attributes
    fitted: ClassVar[dict[str, Any]] = {
        "inputs_": list[str],
        "categories_": dict[str, list[str]],
        "weekend_": tuple[int, ...],
        "has_holidays_": bool,
        "notices_": list[Notice],
        "reading_": dict[str, Any],
    }

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn from an hourly table. Days on which the system was closed are left out.

        Args:
            X: An hourly frame. Its counts and their parts are never features.
            y: Each row's trips. By default, the frame's own counts.

        Returns:
            The model itself.
        """
        frame = _in_our_columns(X)
        if y is not None:
            frame = frame.with_columns(count=np.asarray(y, float).ravel())
        if "count" not in frame.columns or not (frame["count"].cast(float).fill_nan(None).fill_null(-1) >= 0).all():
            raise DockcastError("The counts are missing or negative. Give them as `y`, or in a column `count`.")
        frame, self.notices_ = without_closures(frame)
        if (days := frame["time"].dt.date().n_unique()) < MIN_DAYS // 2:  # cross-validation has less than the whole
            raise DockcastError(
                f"Too little history: {days} days to learn from, and a model needs {MIN_DAYS}. Add more."
            )
        frame = without_leaks(frame)
        self.inputs_: list[str] = [name for name in frame.columns if name not in (*TARGETS, *PLACE, "time")]
        self.categories_: dict[str, list[str]] = {
            name: sorted(frame[name].cast(pl.String).drop_nulls().unique())
            for name in self.inputs_
            if not frame[name].dtype.is_numeric() and name != "holiday"
        }
        self.weekend_ = weekend_of(frame)
        self.has_holidays_ = bool(frame["holiday"].any())
        self.reading_: dict[str, Any] = {}
        self._learn(self._typed(frame, [name for name in TARGETS if name in frame.columns]))
        return self

    def predict(self, X: Any) -> np.ndarray:
        """Predict trips.

        Args:
            X: An hourly frame with the columns that the model was fitted on.

        Returns:
            Each row's trips.
        """
        return np.maximum(self._forecast(self._checked(X)), 0)

    def notices(self, X: Any) -> list[Notice]:
        """What whoever uses the predictions for the hours of `X` should know."""
        check_is_fitted(self)
        return list(self.notices_)

    def to_state(self) -> dict[str, Any]:
        """The settings and what was learnt, for `core.model_file.write_model_file`."""
        check_is_fitted(self)
        return {"settings": self.get_params(deep=False), "fitted": {name: getattr(self, name) for name in self.fitted}}

    @classmethod
    def from_state(cls, state: Mapping[str, Any]) -> Self:
        """The model whose `to_state` was saved."""
        model = restore(cls, state["settings"])
        for name, kind in cls.fitted.items():
            setattr(model, name, restore(kind, state["fitted"][name]))
        model._check_learners()
        return model

    def _checked(self, table: Any) -> pl.DataFrame:
        check_is_fitted(self)
        frame = _in_our_columns(table)
        if missing := [name for name in self.inputs_ if name not in frame.columns]:
            raise DockcastError(
                f"The table lacks {', '.join(missing)}, which the model was fitted on. Add it, name it with "
                "`columns=` ROLE=HEADER, or fit a model without it."
            )
        return self._typed(frame, [])

    def _typed(self, frame: pl.DataFrame, targets: list[str]) -> pl.DataFrame:
        numeric = [name for name in (*self.inputs_, *targets) if name not in self.categories_ and name != "holiday"]
        return frame.select(
            "time",
            pl.col("holiday").fill_null(False),
            *(name for name in PLACE if name in frame.columns),
            *(pl.col(name).cast(pl.String) for name in self.categories_),
            *(pl.col(name).cast(pl.Float64, strict=False).fill_nan(None) for name in numeric),
        )

    def _learn(self, frame: pl.DataFrame) -> None:
        raise NotImplementedError

    def _forecast(self, frame: pl.DataFrame) -> np.ndarray:
        raise NotImplementedError

    def _check_learners(self) -> None:
        """Fail now, rather than in a prediction, if the installed libraries cannot use what was saved."""
