"""Fit a day classifier, and use it."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from dockcast.city.snapshot import Snapshot
from dockcast.core.notices import Notice
from dockcast.core.progress import log
from dockcast.core.summary import Block, Summary
from dockcast.days.base import DayClassifier
from dockcast.days.data import Days, city_days
from dockcast.days.labels import CLASSES, DAY_TYPES, PROBABILITIES, WEATHERS, day_type_of, joint, weather_of
from dockcast.days.models import NETWORKS, load_model, make_model
from dockcast.days.settings import Training
from dockcast.graph.areas import plain_table


@dataclass(repr=False)
class Predictions(Summary):
    """What `predict`'s table says, in short."""

    table: pl.DataFrame

    @property
    def notices(self) -> list[Notice]:
        """Why some days have no weather, or were not checked."""
        notices = []
        if days := self.table["weather"].null_count():
            message = (
                f"{days:,} days are given no weather: they have no temperatures, and without those this model does no "
                "better than the commonest answer. Add their weather."
            )
            notices.append(Notice("no-weather", message))
        if days := self.table["unusual"].null_count():
            message = f"{days:,} days that this model was trained on were not checked. The default model checks all."
            notices.append(Notice("not-checked", message))
        return notices

    def blocks(self) -> list[Block]:
        kinds = self.table.group_by("day_type", "weather").len("days").sort("day_type", "weather", nulls_last=True)
        blocks: list[Block] = [f"{self.table.height:,} days, by what their trips looked like:", kinds]
        if (unusual := unusual_days(self.table)).height:
            blocks += [f"{unusual.height} unusual days looked like the other day type, the clearest first:", unusual]
        else:
            blocks.append("No day was found unusual.")
        return [*blocks, *map(str, self.notices)]


def unusual_days(predictions: pl.DataFrame) -> pl.DataFrame:
    """The days of `predict`'s table that looked like the other day type, the clearest first."""
    day_off = pl.sum_horizontal(PROBABILITIES[len(WEATHERS) :])
    certainty = pl.when(day_type="day-off").then(day_off).otherwise(1 - day_off)
    rows = predictions.filter("unusual").select(
        "date",
        weekday=pl.col("date").dt.strftime("%A"),
        calendar="calendar_day_type",
        looked_like="day_type",
        probability=certainty,
        trips="trips",
    )
    return rows.sort("probability", "date", descending=True)


def label_notices(days: Days, rows: np.ndarray) -> list[Notice]:
    """What whoever learns from these rows should know of their labels."""
    absent = [name for label, name in enumerate(CLASSES) if label not in days.labels[rows]]
    message = f"No day is a {' or a '.join(absent)}, so that class has no examples to learn from."
    return [*days.notices, Notice("absent-class", message)] if absent else list(days.notices)


def fit(days: Days, name: str, training: Training, attributes: Any = None) -> DayClassifier:
    """Fit a classifier on all the days that have weather. See `City.fit_days`."""
    model = make_model(name, training)
    days = days.with_trips(name) if name in NETWORKS else days
    rows = days.usable()
    for notice in label_notices(days, rows):
        log.warning("%s", notice)
    model.adopt(days, None if attributes is None else plain_table(attributes))
    model.fit(model.inputs(days), days.facts, rows)
    model.trained_on = days.facts["date"].gather(rows).cast(pl.String).to_list()
    model.weather_shares = (np.bincount(weather_of(days.labels[rows])) / len(rows)).tolist()
    return model


def predict(model: DayClassifier | str | Path, city: Snapshot) -> pl.DataFrame:
    """Classify a city's days. See `City.predict_days`."""
    model = model if isinstance(model, DayClassifier) else load_model(model)
    days = city_days(city, hours=model.hours, nodes=model.stations, nodes_are_district=model.is_district)
    return classify(model, days)


def classify(model: DayClassifier, days: Days) -> pl.DataFrame:
    """`predict`, for days whose graphs are over the model's stations."""
    if model.needs_trips and (left_out := (~days.facts["from_trips"]).sum()):
        days = days.with_trips(model.name)
        log.warning(
            "%d days have only counts or status, and are left out because this model needs trips. "
            "A default model fitted on this city takes them too.",
            left_out,
        )
    probabilities = model.probabilities(model.inputs(days), np.arange(len(days)))
    tells_weather = model.tells_weather(days)
    day_types = probabilities.reshape(len(days), len(DAY_TYPES), len(WEATHERS)).sum(axis=2)
    knowing_nothing = joint(np.tile(model.weather_shares, (len(days), 1)), day_types)
    probabilities = np.where(tells_weather[:, None], probabilities, knowing_nothing)
    best = probabilities.argmax(axis=1)
    judged_afresh = ~pl.col("date").cast(pl.String).is_in(model.trained_on) | model.judges_its_own_days
    return days.facts.select(
        "date",
        pl.when(pl.Series(tells_weather)).then(pl.Series("weather", WEATHERS).gather(weather_of(best))),
        pl.Series("day_type", DAY_TYPES).gather(day_type_of(best)),
        *pl.DataFrame(probabilities.round(6), PROBABILITIES, orient="row"),
        calendar_day_type=pl.Series(DAY_TYPES).gather(days.facts["day_off"].cast(int)),
        trips=days.graphs.departures.sum(axis=1).round().astype(int),
    ).with_columns(unusual=pl.when(judged_afresh).then(pl.col("day_type") != pl.col("calendar_day_type")))
