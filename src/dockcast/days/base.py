"""What all day classifiers share."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np
import polars as pl

from dockcast.core.model_file import restore
from dockcast.days.data import WHOLE_DAY, Days
from dockcast.days.labels import WEATHERS
from dockcast.days.settings import Training

NODE_COLUMNS = {"station": pl.String, "latitude": pl.Float64, "longitude": pl.Float64}


class DayClassifier:
    """Tells a day's weather and day type. `City.fit_days` makes one, and `City.predict_days` uses it.

    It works in steps, so that the costly `inputs` can be worked out once and shared by every fold and seed.

    Attributes:
        name: The kind of model, such as `default` or `paper-4`.
        training: Its settings.
        stations: `station`, `latitude` and `longitude` of those that it knows.
        hours: The part of each day that it sees.
        is_district: Whether it leaves out the trips of other stations.
        needs_trips: Whether it uses what counts and status do not show, such as where rides went.
        trained_on: The dates that it learnt from, as text.
        weather_shares: How common each of `WEATHERS` was on those.
    """

    judges_its_own_days: ClassVar[bool] = False  # whether a part of it that never saw a training day judges that day
    fitted: ClassVar[dict[str, Any]] = {
        "stations": pl.DataFrame,
        "hours": tuple[int, int],
        "is_district": bool,
        "needs_trips": bool,
        "trained_on": list[str],
        "weather_shares": list[float],
    }

    def __init__(self, name: str, training: Training) -> None:
        self.name, self.training = name, training
        self.stations = pl.DataFrame(schema=NODE_COLUMNS)
        self.hours = WHOLE_DAY
        self.is_district = self.needs_trips = False
        self.trained_on: list[str] = []
        self.weather_shares = [1 / len(WEATHERS)] * len(WEATHERS)

    def adopt(self, days: Days, attributes: pl.DataFrame | None = None) -> None:
        """Fix what depends on the stations and not on any label: zones and node features."""
        self.stations = days.graphs.stations.select(list(NODE_COLUMNS))
        self.hours, self.is_district = days.hours, days.is_district

    def inputs(self, days: Days) -> Any:
        """What the model sees of these days, for `fit` and `probabilities`."""
        raise NotImplementedError

    def fit(self, inputs: Any, facts: pl.DataFrame, rows: np.ndarray) -> None:
        """Learn the `label` of these rows of `facts`."""
        raise NotImplementedError

    def probabilities(self, inputs: Any, rows: np.ndarray) -> np.ndarray:
        """Row by class."""
        raise NotImplementedError

    def tells_weather(self, days: Days) -> np.ndarray:
        """By day, whether its answer about the weather is worth giving."""
        return days.has_temperatures

    def to_state(self) -> dict[str, Any]:
        """The settings and what was learnt, for `core.model_file.write_model_file`."""
        fitted = {name: getattr(self, name) for name in self.fitted}
        return {"model": self.name, "settings": replace(self.training, device=None), "fitted": fitted}

    def restore(self, state: Mapping[str, Any]) -> None:
        """Take what was learnt from a saved `to_state`."""
        for name, kind in self.fitted.items():
            setattr(self, name, restore(kind, state["fitted"][name]))
