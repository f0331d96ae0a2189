"""The `City` methods that work on the trip graph and on whole days."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import polars as pl

from dockcast.api.base import CityBase

if TYPE_CHECKING:
    from dockcast.days.base import DayClassifier
    from dockcast.days.comparison import Comparison
    from dockcast.days.data import Days
    from dockcast.days.unusual.result import UnusualDays


class DayMethods(CityBase):
    def zones(self, zones: int | None = None, neighbours: int = 5, seed: int = 0) -> pl.DataFrame:
        """Group the stations into zones, by spectral clustering of their nearest neighbours.

        Args:
            zones: How many. By default 32, or fewer for a small system.
            neighbours: How many nearest stations each is joined to.
            seed: The seed of k-means.

        Returns:
            `station` and `zone`.
        """
        from dockcast.graph.zones import station_zones

        return station_zones(self.snapshot().stations.filter(~pl.col("service")), zones, neighbours, seed)

    def days(self, hours: tuple[int, int] = (0, 24), district: Sequence[str] | None = None) -> Days:
        """The days that trips, counts or status cover without a gap.

        Args:
            hours: Keep this part of each day, such as `(7, 10)`. It needs hourly weather.
            district: Keep the trips among the stations with these ids.

        Returns:
            Their `graphs` and `facts`, for `fit_days`, `compare_days` or your own network.
        """
        from dockcast.days.data import city_days

        return city_days(self.snapshot(), hours=hours, district=district)

    def unusual_days(self, *, zones: int | None = None, seed: int = 0, **settings: Any) -> UnusualDays:
        """Find the days that their calendar and weather do not explain, from trips, counts or status.

        A day is unusual if its trips are far from those expected, if its rhythm is the other day type's, or if its
        trips moved between zones. Each day is judged by regressions that left it out.

        Args:
            zones: How many, as for `City.zones`.
            seed: The seed of the zones.
            **settings: Those of `dockcast.days.UnusualSettings`, such as `threshold`.

        Returns:
            A summary whose `table` lists the days and their reasons, with every day in its `calendar`.

        Example:
            `city.add(city.unusual_days(threshold=5).events)` tells the forecaster of the clearest.
        """
        from dockcast.days import UnusualSettings
        from dockcast.days.unusual.search import find_unusual_days

        chosen = UnusualSettings(**settings)
        return find_unusual_days(self.snapshot(), chosen, zones=zones, seed=seed, executor=self.executor)

    def area_features(self, table: Any, boundaries: str | Path, columns: Sequence[str] | None = None) -> pl.DataFrame:
        """Give each station the values of the area around it. Needs the `geo` extra.

        Args:
            table: A file or frame with a row for each area.
            boundaries: The areas' shapes: a Shapefile, GeoJSON or GeoPackage.
            columns: Those of `table` to keep. By default, all.

        Returns:
            `station` and those columns, for the `features` of `fit_days`.
        """
        from dockcast.graph.areas import area_features

        return area_features(self.snapshot().stations, boundaries, table, columns)

    def fit_days(
        self, model: str = "default", *, days: Days | None = None, features: Any = None, **training: Any
    ) -> DayClassifier:
        """Learn to tell a day's weather and day type from its trips.

        Args:
            model: `default`, a baseline (`logistic`, `trees`, `majority`) or, with the `networks` extra, `paper-0` to
                `paper-10`, `sage` or `gat`.
            days: From `City.days`. By default, all.
            features: A network's node features: a file or frame by `station`.
            **training: Settings of `dockcast.days.Training`, such as `epochs`, `zones` and `seed`.

        Returns:
            The classifier, for `predict_days` and `dockcast.days.save_model`.

        Example:
            `city.predict_days(city.fit_days("paper-4", epochs=100))`
        """
        from dockcast.days import Training, tasks

        return tasks.fit(days or self.days(), model, Training(**training), features)

    def predict_days(self, model: DayClassifier | str | Path) -> pl.DataFrame:
        """Classify the city's days.

        Args:
            model: From `fit_days`, or its file.

        Returns:
            `date`, `weather` (null where the model cannot tell), `day_type`, the six classes' probabilities,
            `calendar_day_type`, `trips`, and `unusual`, which is true where the two day types differ.
        """
        from dockcast.days import tasks

        return tasks.predict(model, self.snapshot())

    def compare_days(
        self,
        models: Sequence[str] | None = None,
        *,
        split: str = "blocks",
        seeds: int = 1,
        reference: str | None = None,
        days: Days | None = None,
        features: Any = None,
        **training: Any,
    ) -> Comparison:
        """Score classifiers on held-out days, beside the baselines.

        Args:
            models: Names as for `fit_days`. By default, `default`, its ablations and, where it can run, `paper-4`.
            split: `blocks` for five folds of fortnights, or `random` for the paper's random fifth.
            seeds: Average over this many seeds.
            reference: The model that each is compared with. By default `default`, or else the first.
            days: From `City.days`. By default, all.
            features: A network's node features: a file or frame by `station`.
            **training: Settings of `dockcast.days.Training`.

        Returns:
            The scores, and each difference from the reference with its interval.

        Example:
            `city.compare_days(["default", "default-no-graph"]).difference("default", "default-no-graph")`
        """
        from dockcast.days import Training
        from dockcast.days.comparison import compare

        return compare(
            days or self.days(),
            models,
            Training(**training),
            split=split,
            seeds=seeds,
            reference=reference,
            attributes=features,
            executor=self.executor,
        )
