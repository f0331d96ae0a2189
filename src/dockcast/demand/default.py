"""dockcast's own model of hourly demand."""

from dataclasses import dataclass, field, replace
from typing import Any, ClassVar

import numpy as np
import polars as pl

from dockcast.city.calendar import Calendar
from dockcast.core.boosting import parse_trees
from dockcast.core.errors import require_between
from dockcast.core.notices import Notice
from dockcast.core.splits import block_folds
from dockcast.demand.additive import Additive, AdditiveSettings
from dockcast.demand.base import DemandModel
from dockcast.demand.columns import TARGETS
from dockcast.demand.days_off import holidays_in, shows_christmas
from dockcast.demand.features import DAY, DAYS_A_YEAR, FeatureSettings, hourly_features, is_year_end
from dockcast.demand.intervals import Intervals
from dockcast.demand.learners import LevelAndTrees, TreeSettings
from dockcast.demand.level import LevelPrior, days_since_1970, likeliest_prior
from dockcast.demand.networks import Networks, NetworkSettings
from dockcast.demand.priors import HolidayPriors

INTERVAL_FOLDS = 3
FREE_MEAN = 10.0  # a narrower prior on the level's constant would pass a part of it to the yearly wave


@dataclass(eq=False, repr=False, kw_only=True)
class DefaultDemand(DemandModel):
    """log(1 + count) = a drifting level + a blend of boosted trees and neural networks.

    Args:
        seed: The seed of the trees and networks.
        assume_breaks: Whether to apply the `priors`, and to treat Christmas week as partly off.
        network_weight: The networks' share of the blend. The trees have the rest.
        parts_weight: Within the trees' share, that of casual and registered riders modelled apart and added up.
        rounds: The number of trees.
        held_out_rounds: The number of trees in the fits whose errors give the intervals.
        season_with_temperature: The prior standard deviation of the level's yearly wave, on the log scale.
        season_without_temperature: The same, where it must also stand in for the temperature.
        flatness_without_temperature: That wave's `season_flatness`: cold deters more than warmth attracts.
        spell_without_temperature: The size of the level's spells, where they must stand in for spells of weather.
        season_share_after_a_year: The share of the wave that is left once the training days span a year, and the level
            can repeat last year's. All five were chosen on five cities' daily totals and on the training parts of
            the benchmarks' tables.
        adapt_level: Whether to choose the level's trend, drift, noise and hemisphere by their likelihood.
        priors: What is assumed of Christmas.
        features: How the features are defined.
        additive: The settings of the additive model and its level.
        trees: The trees' settings.
        networks: The networks' settings.

    Example:
        >>> from datetime import datetime
        >>> time = pl.datetime_range(datetime(2024, 5, 1), datetime(2024, 5, 21, 23), "1h", eager=True)
        >>> hours = pl.DataFrame({"time": time, "count": 10 + 5 * time.dt.hour().cast(int)})
        >>> model = DefaultDemand().fit(hours)
        >>> model.predict(pl.DataFrame({"time": [datetime(2024, 5, 22, 8)]})).round(-1).tolist()
        [50.0]
    """

    seed: int = 0
    assume_breaks: bool = True
    network_weight: float = 0.5
    parts_weight: float = 0.65
    rounds: int = 600
    held_out_rounds: int = 250
    season_with_temperature: float = 0.15
    season_without_temperature: float = 0.3
    flatness_without_temperature: float = 1.5
    spell_without_temperature: float = 0.15
    season_share_after_a_year: float = 0.5
    adapt_level: bool = True
    priors: HolidayPriors = field(default=HolidayPriors())
    features: FeatureSettings = field(default=FeatureSettings())
    additive: AdditiveSettings = field(default=AdditiveSettings(LevelPrior(mean=FREE_MEAN)))
    trees: TreeSettings = field(default=TreeSettings())
    networks: NetworkSettings = field(default=NetworkSettings())

    libraries: ClassVar[tuple[str, ...]] = ("lightgbm",)
    fitted: ClassVar[dict[str, Any]] = DemandModel.fitted | {
        "context_": pl.DataFrame,  # the training hours' holidays and weather, which later hours look back on
        "keeps_christmas_": bool | None,  # None leaves it to the hours to predict
        "total_": LevelAndTrees,
        "parts_": list[LevelAndTrees],
        "networks_": Networks,
        "intervals_": Intervals,
    }

    def predict_quantiles(self, X: Any, quantiles: tuple[float, ...] = (0.1, 0.9)) -> np.ndarray:
        """Predict quantiles of each hour's trips. They spread with the distance from the training days.

        Args:
            X: An hourly frame with the columns that the model was fitted on.
            quantiles: Probabilities from 0.005 to 0.995.

        Returns:
            An array of row by quantile.
        """
        frame = self._checked(X)
        centre = np.log1p(self._forecast(frame).clip(0))
        logs = self.intervals_.quantiles(centre, self.total_.additive, days_since_1970(frame), quantiles)
        return np.expm1(logs).clip(0)

    def notices(self, X: Any) -> list[Notice]:
        """What was left out of the fit, and which assumptions touch the hours of `X`."""
        frame = self._checked(X)
        assumed = self.priors.notices(frame["time"], self._calendar(frame)) if self.assume_breaks else []
        return [*super().notices(X), *assumed]

    def _learn(self, frame: pl.DataFrame) -> None:
        self._check_settings()
        self.context_ = frame.select("time", *self.inputs_)
        # Once the training days have taught the model its year's end, later tables must not change the assumption.
        has_year_end = frame.select(is_year_end(DAY, self.features.year_end_starts).any()).item()
        is_settled = has_year_end or "keeps_christmas" in frame.columns or not self.assume_breaks
        self.keeps_christmas_ = (self.assume_breaks and shows_christmas(frame, self.weekend_)) if is_settled else None

        (features, assumed), day = self._features_and_priors(frame), days_since_1970(frame)
        ordinary = {name: frame[name].to_numpy() / assumed for name in TARGETS if name in frame.columns}
        counts, logs = ordinary["count"], np.log1p(ordinary["count"])
        settings = self._adapted(features, day, logs)

        def trees(rows: np.ndarray, values: np.ndarray, rounds: int) -> LevelAndTrees:
            return LevelAndTrees.fit(
                features.filter(rows),
                day[rows],
                values[rows],
                self.seed,
                rounds=rounds,
                additive_settings=settings,
                tree_settings=self.trees,
            )

        every_row = np.ones(len(day), bool)
        self.total_ = trees(every_row, counts, self.rounds)
        adds_up = len(ordinary) == len(TARGETS) and np.allclose(ordinary["casual"] + ordinary["registered"], counts)
        self.parts_ = [trees(every_row, ordinary[part], self.rounds) for part in TARGETS[1:] if adds_up]

        level = self.total_.additive.level(day)
        residual = logs - level - self.total_.additive.shape(features)
        self.networks_ = Networks.fit(features, level, residual, self.seed, self.networks)

        fold, held_out = block_folds(frame["time"], INTERVAL_FOLDS), np.zeros(len(day))
        for tested in (fold == number for number in np.unique(fold)):
            rest = trees(~tested, counts, self.held_out_rounds)
            held_out[tested] = rest.predict(features.filter(tested), day[tested])
        self.intervals_ = Intervals.fit(held_out, logs)

    def _check_settings(self) -> None:
        for name in ("network_weight", "parts_weight"):
            require_between(getattr(self, name), 0, 1, name)
        for name in ("rounds", "held_out_rounds"):
            require_between(getattr(self, name), 1, float("inf"), name)
        for name in ("priors", "features", "additive", "trees", "networks"):
            if not isinstance(getattr(self, name), kind := type(getattr(DefaultDemand, name))):
                raise TypeError(f"{name} must be a {kind.__name__}, which only Python can give")

    def _adapted(self, features: pl.DataFrame, day: np.ndarray, logs: np.ndarray) -> AdditiveSettings:
        """The additive model's settings, with a level that suits this system."""
        has_temperature, spans_a_year = "temperature" in self.inputs_, bool(np.ptp(day) >= DAYS_A_YEAR)
        level = replace(self.additive.level, season=self.season_with_temperature)
        if not has_temperature:
            level = replace(
                level,
                season=self.season_without_temperature,
                season_flatness=self.flatness_without_temperature,
                spell=self.spell_without_temperature,
            )
        if spans_a_year:
            level = replace(level, season=level.season * self.season_share_after_a_year)
        settings = replace(self.additive, level=level)
        if not self.adapt_level:
            return settings
        first = Additive.fit(features, day, logs, settings)
        levels = first.observed_levels(features, day, logs)
        # With neither, the coming of summer would pass for growth, and be carried on into the winter.
        with_trend = has_temperature or spans_a_year
        return replace(settings, level=likeliest_prior(settings.level, first.days, levels, with_trend=with_trend))

    def _forecast(self, frame: pl.DataFrame) -> np.ndarray:
        (features, assumed), day = self._features_and_priors(frame), days_since_1970(frame)
        trees = self.total_.predict(features, day)
        if self.parts_:
            added = sum(np.expm1(part.predict(features, day)).clip(0) for part in self.parts_)
            trees = (1 - self.parts_weight) * trees + self.parts_weight * np.log1p(added)
        level = self.total_.additive.level(day)
        networks = level + self.total_.additive.shape(features) + self.networks_.predict(features, level)
        return np.expm1((1 - self.network_weight) * trees + self.network_weight * networks) * assumed

    def _calendar(self, frame: pl.DataFrame) -> Calendar:
        christmas = shows_christmas(frame, self.weekend_) if self.keeps_christmas_ is None else self.keeps_christmas_
        return Calendar(self.weekend_, holidays_in(frame) | holidays_in(self.context_), christmas)

    def _features_and_priors(self, frame: pl.DataFrame) -> tuple[pl.DataFrame, np.ndarray]:
        calendar = self._calendar(frame)
        features = hourly_features(
            frame, calendar, self.inputs_, self.features, context=self.context_, categories=self.categories_
        )
        return features, self.priors.factor(frame["time"], calendar) if self.assume_breaks else np.ones(frame.height)

    def _check_learners(self) -> None:
        for learner in (self.total_, *self.parts_):
            parse_trees(learner.trees)
