"""dockcast's own day classifier."""

from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np
import polars as pl

from dockcast.core.splits import block_folds
from dockcast.days import features
from dockcast.days.base import DayClassifier
from dockcast.days.data import Days
from dockcast.days.graph_features import graph_features
from dockcast.days.heads import NO_FOLD, Groups, Head, take
from dockcast.days.labels import DAY_TYPES, WEATHERS, day_type_of, joint, weather_of
from dockcast.days.paired import paired_interval
from dockcast.days.settings import HeadSettings
from dockcast.days.usual import Usual
from dockcast.graph.zones import station_zones

TEMPERATURE_GROUPS = ("temperatures", "season")
WITHOUT = {"default-no-graph": ("graph", "zones"), "default-no-temperatures": TEMPERATURE_GROUPS}
RAIN_SCALE = 3.0  # per mm: rain is learnt as log(1 + 3 mm), so that a drizzle already stands apart from a dry day
BEATS_MAJORITY = 0.9  # the confidence of an interval that must lie above zero: one chance in twenty of a fluke


@dataclass
class DayFeatures:
    """Each day's features by group. Its date only chooses the member that judges it."""

    groups: Groups
    dates: list[str]
    has_temperatures: np.ndarray


class DefaultDays(DayClassifier):
    """Separate heads for weather and day type, over a day's rhythm, its graph and its temperatures.

    Each station's surprises are passed along the day's trips and pooled by zone, with fixed weights as in a
    simplified graph convolution. Each head has a member for each of five folds. Their held-out answers calibrate the
    probabilities, and judge the days that the others trained on.

    Attributes:
        zone: Each station's, from 0.
        fold_of: Each training date's fold.
        day_type: The head for the day type.
        weather: The head for the weather.
        weather_from_trips: The head for days without temperatures, if it beat the majority on held-out days.
    """

    judges_its_own_days: ClassVar[bool] = True
    fitted: ClassVar[dict[str, Any]] = DayClassifier.fitted | {
        "zone": np.ndarray,
        "fold_of": dict[str, int],
        "day_type": Head,
        "weather": Head,
        "weather_from_trips": Head | None,
    }

    def adopt(self, days: Days, attributes: pl.DataFrame | None = None) -> None:
        super().adopt(days)
        self.needs_trips = bool(days.facts["from_trips"].all())
        self.zone = np.zeros(self.stations.height, int)
        if self.stations["latitude"].count():
            zones = station_zones(self.stations, self.training.zones, seed=self.training.seed)
            self.zone = zones["zone"].rank("dense").to_numpy().astype(int) - 1

    def named_features(self, days: Days) -> dict[str, features.Features]:
        """Every feature of these days, by group and by name."""
        settings, graphs, departures = self.training.feature_settings, days.graphs, days.graphs.departures
        similar, recent = Usual.similar(departures, settings), Usual.recent(len(days), settings)

        def rides(usual: Usual) -> features.Features:
            return features.ride_mix_anomalies(graphs, usual, settings) if self.needs_trips else {}

        shortfall = features.shortfall_features(departures, rides(similar), similar, settings)
        graph, zones = graph_features(graphs, self.zone, similar, recent, settings, trips=self.needs_trips)
        return {
            "rhythm": features.rhythm_features(departures, rides(recent), recent, settings),
            "shortfall": shortfall,
            "spells": features.spell_features(shortfall, settings),
            "temperatures": features.temperature_features(days, settings),
            "season": features.season_features(days, settings),
            "graph": graph,
            "zones": zones,
        }

    def inputs(self, days: Days) -> DayFeatures:
        groups = {name: features.as_matrix(group) for name, group in self.named_features(days).items()}
        return DayFeatures(groups, days.facts["date"].cast(pl.String).to_list(), days.has_temperatures)

    def fit(self, inputs: DayFeatures, facts: pl.DataFrame, rows: np.ndarray) -> None:
        facts, groups, seed = facts[rows], take(inputs.groups, rows), self.training.seed
        labels, fold = facts["label"].to_numpy(), np.unique(block_folds(facts["date"]), return_inverse=True)[1]
        self.fold_of = {inputs.dates[row]: int(number) for row, number in zip(rows, fold, strict=True)}
        amounts = facts.select((RAIN_SCALE * pl.col("precipitation")).log1p(), "cloud_cover").to_numpy()
        unseen, weather = WITHOUT.get(self.name, ()), weather_of(labels)

        settings = _without(self.training.day_type_head, unseen)
        self.day_type = Head.fit(groups, day_type_of(labels), len(DAY_TYPES), amounts[:, :0], fold, settings, seed)
        settings = _without(self.training.weather_head, unseen)
        self.weather = fallback = Head.fit(groups, weather, len(WEATHERS), amounts, fold, settings, seed)
        if self._uses_temperatures:
            settings = replace(_without(settings, TEMPERATURE_GROUPS), trees_weight=0.0)  # trees are most of the time
            fallback = Head.fit(groups, weather, len(WEATHERS), amounts, fold, settings, seed)

        is_right = fallback.probabilities(groups, fold).argmax(axis=1) == weather
        gain = is_right.astype(float) - (weather == np.bincount(weather).argmax())
        self.weather_from_trips = fallback if paired_interval(gain, facts["date"], BEATS_MAJORITY).low > 0 else None

    def probabilities(self, inputs: DayFeatures, rows: np.ndarray) -> np.ndarray:
        groups = take(inputs.groups, rows)
        fold = np.array([self.fold_of.get(inputs.dates[row], NO_FOLD) for row in rows])
        weather = self.weather.probabilities(groups, fold)
        if self.weather_from_trips is not None and (lacking := ~inputs.has_temperatures[rows]).any():
            weather[lacking] = self.weather_from_trips.probabilities(take(groups, lacking), fold[lacking])
        return joint(weather, self.day_type.probabilities(groups, fold))

    def tells_weather(self, days: Days) -> np.ndarray:
        return days.has_temperatures | (self.weather_from_trips is not None)

    @property
    def _uses_temperatures(self) -> bool:
        return any(name in self.weather.settings.scales for name in TEMPERATURE_GROUPS)


def _without(settings: HeadSettings, groups: tuple[str, ...]) -> HeadSettings:
    return replace(settings, scales={name: scale for name, scale in settings.scales.items() if name not in groups})
