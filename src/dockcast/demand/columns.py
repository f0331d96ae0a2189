"""The columns of an hourly table.

They are `time` on the local clock, `count` and its parts, the days off, weather under dockcast's names, and any further
columns under their own.
"""

from collections.abc import Sequence

import polars as pl

TARGETS = ("count", "casual", "registered")
WEATHER = ("temperature", "precipitation", "cloud_cover", "humidity", "wind_speed")
# Optional Boolean columns that describe the place rather than the hour. Models take their calendar from them.
PLACE = ("weekend", "keeps_christmas")
KNOWN = ("time", *TARGETS, "holiday", *PLACE, *WEATHER, "condition")
BY_SEVERITY = ("clear", "cloudy", "fog", "rain", "snow", "storm")


def severity(condition: pl.Expr, order: Sequence[str]) -> pl.Expr:
    """Each condition's rank in `order`, or null."""
    return condition.replace_strict(list(order), range(len(order)), default=None, return_dtype=pl.Float64)
