"""The models of Sachdeva and Sarvanan (2017), with its future work as options."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import polars as pl

from dockcast.city.calendar import is_weekend
from dockcast.core.errors import DockcastError
from dockcast.demand.base import DemandModel
from dockcast.demand.columns import BY_SEVERITY, PLACE, TARGETS, WEATHER, severity

FACTORS = ("season", "month", "hour", "weekday", "time_of_day", "condition")
FACTORS_WITH_FREQUENCIES = ("working_day", "season", "weekday", "condition")
RARE_SHARE = 0.25  # `resample_weather` brings each condition to this share of the commonest
MAX_REPEATS = 10  # but to no more than this multiple of itself
SVM_ROWS = 20_000


@dataclass(frozen=True)
class Coding:
    """How factors become numbers.

    Attributes:
        season_starts: The month and day on which spring, summer, autumn and winter start, as in the paper's data.
        conditions: Weather conditions, in the order of their codes.
        first_other_condition: The code from which conditions that are not among those are numbered.
        slice_hours: The length of the parts of the day in `HourSliced`.
    """

    season_starts: tuple[str, ...] = ("0321", "0621", "0923", "1221")
    conditions: tuple[str, ...] = BY_SEVERITY
    first_other_condition: int = 10
    slice_hours: int = 6


def paper_features(
    frame: pl.DataFrame, categories: dict[str, list[str]], weekend: tuple[int, ...], coding: Coding
) -> pl.DataFrame:
    """The paper's candidate features, factors as integer codes. Of two that correlate, the later is dropped."""
    time = pl.col("time")
    month_and_day = time.dt.strftime("%m%d")
    calendar = {
        "season": pl.sum_horizontal(month_and_day >= start for start in coding.season_starts) % 4 + 1,
        "holiday": pl.col("holiday"),
        "working_day": ~is_weekend(time, weekend) & ~pl.col("holiday"),
    }
    calendar |= {"hour": time.dt.hour(), "weekday": time.dt.weekday(), "year": time.dt.year()}
    others = [name for name in WEATHER if name in frame.columns]
    others += [name for name in frame.columns if name not in (*others, *calendar, "time", *TARGETS, *PLACE)]
    coded = {
        name: pl.col(name).replace_strict(values, range(len(values)), default=None)
        for name, values in categories.items()
    }
    if "condition" in coded:
        coded["condition"] = severity(pl.col("condition"), coding.conditions).fill_null(
            coded["condition"] + coding.first_other_condition
        )
    return frame.select(
        **calendar | {name: coded.get(name, pl.col(name)) for name in others} | {"month": time.dt.month()}
    ).cast(pl.Float64)


def uncorrelated(features: pl.DataFrame, limit: float) -> list[str]:
    """The features left once each that correlates with an earlier one beyond `limit` is dropped."""
    with np.errstate(invalid="ignore", divide="ignore"):
        matrix = np.abs(np.nan_to_num(np.corrcoef(features.to_numpy().T)))
    kept: list[int] = []
    for index in range(features.width):
        if not (matrix[index, kept] > limit).any():
            kept.append(index)
    return [features.columns[index] for index in kept]


@dataclass(eq=False, repr=False, kw_only=True)
class PaperModel(DemandModel):
    """A learner fitted to log(1 + count) on the paper's features.

    Args:
        seed: The seed of whatever is random.
        max_correlation: Of two features that correlate beyond this, the later is dropped.
        split_days: Fit working days and days off apart.
        hourly_frequencies: Add the mean demand of the hour within each factor.
        resample_weather: Repeat the rows of rare conditions.
        pca: Keep this many principal components or, if below 1, this share of the variance.
    """

    seed: int = 0
    max_correlation: float = 0.95
    split_days: bool = False
    hourly_frequencies: bool = False
    resample_weather: bool = False
    pca: float | None = None

    one_hot: ClassVar[bool] = False
    on_log_scale: ClassVar[bool] = True
    targets: ClassVar[tuple[str, ...]] = ("count",)
    fitted: ClassVar[dict[str, Any]] = DemandModel.fitted | {
        "coding_": Coding,
        "medians_": dict[str, float],  # these fill gaps
        "features_": list[str],
        "levels_": dict[str, list[float]],  # of the factors
        "frequencies_": dict[str, tuple[np.ndarray, np.ndarray]],  # by factor: 24 * level + hour, and its mean demand
        "scales_": dict[str, tuple[float, float]],  # mean and standard deviation
        "learners_": dict[str, Any],  # by target and, with `split_days`, kind of day
    }

    def learner(self) -> Any:
        """The scikit-learn regressor, unfitted."""
        raise NotImplementedError

    def design(self, frame: pl.DataFrame) -> pl.DataFrame:
        """What the learner sees of a frame."""
        coded = self.candidates(frame).fill_null(np.nan)
        coded = coded.with_columns(pl.col(name).fill_nan(median) for name, median in self.medians_.items())
        columns = {name: coded[name].to_numpy() for name in self.features_}
        for name, (keys, means) in self.frequencies_.items():
            columns[f"usual_by_{name}"] = (
                (coded[name] * 24 + coded["hour"]).replace_strict(keys, means, default=means.mean()).to_numpy()
            )
        if self.one_hot:
            for name, levels in self.levels_.items():
                codes = columns.pop(name)
                columns |= {f"{name}={level:g}": codes == level for level in levels}
        table = pl.DataFrame(columns).cast(pl.Float64)
        return table.with_columns((pl.col(name) - mean) / spread for name, (mean, spread) in self.scales_.items())

    def candidates(self, frame: pl.DataFrame) -> pl.DataFrame:
        """Every feature, before correlated ones are dropped."""
        return paper_features(frame, self.categories_, self.weekend_, self.coding_)

    def _choose(self, coded: pl.DataFrame) -> list[str]:
        return uncorrelated(coded, self.max_correlation)

    def _learn(self, frame: pl.DataFrame) -> None:
        if missing := [name for name in self.targets if name not in frame.columns or frame[name].has_nulls()]:
            raise DockcastError(
                f"This model needs {' and '.join(missing)} riders' counts for every hour. "
                "Name them with `columns=`, or choose linear-combination."
            )
        self._learn_design(frame)
        design, groups = self.design(frame).to_numpy(), self._groups(frame)
        rows = (
            self._resampled(frame)
            if self.resample_weather and "condition" in frame.columns
            else np.arange(frame.height)
        )
        self.learners_: dict[str, Any] = {}
        for target in self.targets:
            values = np.log1p(frame[target].to_numpy()) if self.on_log_scale else frame[target].to_numpy()
            for group in np.unique(groups):
                chosen = self._affordable(rows[groups[rows] == group])
                self.learners_[f"{target} {group}"] = self._pipeline().fit(design[chosen], values[chosen])

    def _pipeline(self) -> Any:
        from sklearn.decomposition import PCA
        from sklearn.pipeline import make_pipeline

        if not self.pca:
            return self.learner()
        return make_pipeline(PCA(self.pca if self.pca < 1 else int(self.pca), svd_solver="full"), self.learner())

    def _check_learners(self) -> None:
        for learner in self.learners_.values():
            learner.predict(np.zeros((1, learner.n_features_in_)))

    def _learn_design(self, frame: pl.DataFrame) -> None:
        self.coding_ = Coding()
        coded = self.candidates(frame)
        self.medians_ = coded.select(pl.all().quantile(0.5, "lower").fill_null(0)).row(0, named=True)
        coded = coded.with_columns(pl.col(name).fill_null(median) for name, median in self.medians_.items())
        self.features_ = self._choose(coded)
        self.levels_ = {
            name: coded[name].unique().sort().to_list()
            for name in self.features_
            if name in (*FACTORS, *self.categories_)
        }
        self.frequencies_: dict[str, tuple[np.ndarray, np.ndarray]] = {}
        for name in FACTORS_WITH_FREQUENCIES if self.hourly_frequencies else ():
            if name in coded.columns:
                keys, which = np.unique(coded[name] * 24 + coded["hour"], return_inverse=True)
                self.frequencies_[name] = (
                    keys,
                    np.bincount(which, np.log1p(frame["count"].to_numpy())) / np.bincount(which),
                )
        self.scales_: dict[str, tuple[float, float]] = {}
        if self.one_hot or self.pca:
            amounts = [column.to_numpy() for column in self.design(frame)]
            self.scales_ = {
                name: (float(v.mean()), float(v.std()) or 1.0)
                for name, v in zip(self.design(frame).columns, amounts, strict=True)
                if "=" not in name
            }

    def _forecast(self, frame: pl.DataFrame) -> np.ndarray:
        design, groups, total = self.design(frame).to_numpy(), self._groups(frame), np.zeros(frame.height)
        for target in self.targets:
            for group in np.unique(groups):
                learner = self.learners_.get(f"{target} {group}") or self.learners_[f"{target} {1 - group}"]
                values = learner.predict(design[groups == group])
                total[groups == group] += np.expm1(values).clip(0) if self.on_log_scale else values
        return total

    def _groups(self, frame: pl.DataFrame) -> np.ndarray:
        return self.candidates(frame)["working_day"].to_numpy().astype(int) * self.split_days

    def _resampled(self, frame: pl.DataFrame) -> np.ndarray:
        """Every row, and draws that bring each condition to a quarter of the commonest, at most tenfold."""
        random = np.random.default_rng(self.seed)
        kinds = frame.with_row_index("row").group_by("condition").agg("row").sort("condition")["row"]
        wanted = int(RARE_SHARE * max(map(len, kinds)))
        extra = [
            random.choice(rows.to_numpy(), min(wanted, MAX_REPEATS * len(rows)) - len(rows))
            for rows in kinds
            if len(rows) < wanted
        ]
        return np.concatenate([np.arange(frame.height), *extra]).astype(int)

    def _affordable(self, rows: np.ndarray) -> np.ndarray:
        return rows


@dataclass(eq=False, repr=False, kw_only=True)
class SVM(PaperModel):
    """Support vector regression. Its cost is quadratic, so it learns from a sample of at most 20,000 hours.

    Args:
        kernel: scikit-learn's name for the kernel.
        C: The inverse of the penalty.
    """

    kernel: str = "rbf"
    C: float = 1.0
    one_hot: ClassVar[bool] = True

    def learner(self) -> Any:
        from sklearn.svm import SVR

        return SVR(kernel=self.kernel, C=self.C, cache_size=800)

    def _affordable(self, rows: np.ndarray) -> np.ndarray:
        return rows if len(rows) <= SVM_ROWS else np.random.default_rng(self.seed).choice(rows, SVM_ROWS, replace=False)


@dataclass(eq=False, repr=False, kw_only=True)
class NeuralNetwork(PaperModel):
    """A multi-layer perceptron.

    Args:
        hidden_layer_sizes: The widths of the hidden layers.
    """

    hidden_layer_sizes: tuple[int, ...] = (100,)
    one_hot: ClassVar[bool] = True

    def learner(self) -> Any:
        from sklearn.neural_network import MLPRegressor

        return MLPRegressor(hidden_layer_sizes=self.hidden_layer_sizes, max_iter=1_000, random_state=self.seed)


@dataclass(eq=False, repr=False, kw_only=True)
class PoissonRegression(PaperModel):
    """log E[count] = Xβ.

    Args:
        alpha: The ridge penalty.
    """

    alpha: float = 1e-3
    one_hot: ClassVar[bool] = True
    on_log_scale: ClassVar[bool] = False

    def learner(self) -> Any:
        from sklearn.linear_model import PoissonRegressor

        return PoissonRegressor(alpha=self.alpha, solver="newton-cholesky")


@dataclass(eq=False, repr=False, kw_only=True)
class RandomForest(PaperModel):
    """The mean of trees grown on bootstrap samples.

    Args:
        forest_trees: The number of trees, as published.
        max_features: The features tried at each split, as published.
    """

    forest_trees: int = 100
    max_features: int = 3

    def learner(self) -> Any:
        from sklearn.ensemble import RandomForestRegressor

        return RandomForestRegressor(
            self.forest_trees, max_features=self.max_features, n_jobs=-1, random_state=self.seed
        )


@dataclass(eq=False, repr=False, kw_only=True)
class ExtraTrees(RandomForest):
    """The mean of trees with random splits."""

    def learner(self) -> Any:
        from sklearn.ensemble import ExtraTreesRegressor

        return ExtraTreesRegressor(self.forest_trees, max_features=self.max_features, n_jobs=-1, random_state=self.seed)


@dataclass(eq=False, repr=False, kw_only=True)
class GradientBoosting(PaperModel):
    """A sum of small trees, each fitted to what the others leave.

    Args:
        boosting_trees: The number of trees. This and the other settings are the published ones.
        learning_rate: The weight of each tree.
        max_depth: The depth of each tree.
        min_samples_leaf: The fewest hours in a leaf.
    """

    boosting_trees: int = 85
    learning_rate: float = 0.4
    max_depth: int = 3
    min_samples_leaf: int = 15

    def learner(self) -> Any:
        from sklearn.ensemble import GradientBoostingRegressor

        return GradientBoostingRegressor(
            n_estimators=self.boosting_trees,
            learning_rate=self.learning_rate,
            max_depth=self.max_depth,
            min_samples_leaf=self.min_samples_leaf,
            random_state=self.seed,
        )


@dataclass(eq=False, repr=False, kw_only=True)
class LinearCombination(RandomForest, GradientBoosting):
    """w · boosting + (1 - w) · forest, on the log scale.

    Args:
        boosting_weight: w, as published.
    """

    boosting_weight: float = 0.6

    def learner(self) -> Any:
        from sklearn.ensemble import VotingRegressor

        members = [("boosting", GradientBoosting.learner(self)), ("forest", RandomForest.learner(self))]
        return VotingRegressor(members, weights=[self.boosting_weight, 1 - self.boosting_weight])


@dataclass(eq=False, repr=False, kw_only=True)
class DiscriminatingLinearCombination(LinearCombination):
    """One Linear Combination for casual riders plus one for registered riders."""

    targets: ClassVar[tuple[str, ...]] = ("casual", "registered")


@dataclass(eq=False, repr=False, kw_only=True)
class HourSliced(LinearCombination):
    """The Linear Combination with a factor for the four six-hour parts of the day, with or without the hour.

    Args:
        keep_hour: Whether the hour stays a feature.
    """

    keep_hour: bool = True

    def candidates(self, frame: pl.DataFrame) -> pl.DataFrame:
        return super().candidates(frame).with_columns(time_of_day=pl.col("hour") // self.coding_.slice_hours)

    def _choose(self, coded: pl.DataFrame) -> list[str]:
        return [
            *(name for name in super()._choose(coded.drop("time_of_day")) if self.keep_hour or name != "hour"),
            "time_of_day",
        ]
