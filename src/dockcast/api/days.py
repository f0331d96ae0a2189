"""The `City` methods that work on the trip graph and on whole days."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import polars as pl

from dockcast.api.base import CityBase

if TYPE_CHECKING:
    from dockcast.days.base import DayClassifier
    from dockcast.days.data import Days
    from dockcast.days.tasks import Comparison


class DayMethods(CityBase):
    def zones(self, zones: int | None = None, neighbours: int = 5, seed: int = 0) -> pl.DataFrame:
        """`station` and `zone`. By default there are 32 zones, or fewer for a small system."""
        from dockcast.graph.zones import station_zones

        return station_zones(self.snapshot().stations.filter(~pl.col("service")), zones, neighbours, seed)

    def days(self, hours: tuple[int, int] = (0, 24), district: Sequence[str] | None = None) -> Days:
        """The complete days, with their `graphs` and `facts`; or a part of each day, or of the city."""
        from dockcast.days.data import city_days

        return city_days(self.snapshot(), hours=hours, district=district)

    def area_features(self, table: Any, boundaries: str | Path, columns: Sequence[str] | None = None) -> pl.DataFrame:
        """For each station, the values that `table` has for the area around it. Needs the `geo` extra."""
        from dockcast.graph.areas import area_features

        return area_features(self.snapshot().stations, boundaries, table, columns)

    def fit_days(
        self, model: str = "default", *, days: Days | None = None, features: Any = None, **training: Any
    ) -> DayClassifier:
        """Fit a day classifier.

        `features` is a table of node features by `station`; the rest is `dockcast.days.Training`.
        """
        from dockcast.days import tasks

        return tasks.fit(days or self.days(), model, tasks.Training(**training), features)

    def predict_days(self, model: DayClassifier | str | Path) -> pl.DataFrame:
        """Each day's weather and day type, their probabilities, and whether the day was `unusual`."""
        from dockcast.days import tasks

        return tasks.predict(model, self.snapshot())

    def compare_days(
        self,
        models: Sequence[str] | None = None,
        *,
        split: str = "blocks",
        seeds: int = 1,
        days: Days | None = None,
        features: Any = None,
        **training: Any,
    ) -> Comparison:
        from dockcast.days import tasks

        return tasks.compare(
            days or self.days(),
            models,
            tasks.Training(**training),
            split=split,
            seeds=seeds,
            attributes=features,
            executor=self.executor,
        )
