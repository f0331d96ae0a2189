"""Fit, predict and compare day classifiers."""

from collections.abc import Sequence
from concurrent.futures import Executor
from copy import copy
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from dockcast.city.snapshot import Snapshot
from dockcast.core.errors import require_between, require_choice
from dockcast.core.parallel import run_all
from dockcast.core.progress import log
from dockcast.core.scores import confusion, cross_entropy, macro_f1
from dockcast.core.splits import block_folds, held_out
from dockcast.core.summary import Block, Summary
from dockcast.days.base import DayClassifier, Training
from dockcast.days.data import CLASSES, DAY_TYPES, WEATHERS, Days, city_days
from dockcast.days.default import WITHOUT
from dockcast.days.models import BASELINES, load_model, make_model
from dockcast.graph.areas import plain_table

MIN_DAYS = 28
USUAL_MODELS = ["default", *WITHOUT, "paper-4", *BASELINES]
PROBABILITIES = [f"p_{name}".replace(" ", "_").replace("-", "_") for name in CLASSES]


@dataclass(repr=False)
class Comparison(Summary):
    """`table` has each model's scores on held-out days, averaged over seeds. `confusions` has its counts."""

    headline: str
    table: pl.DataFrame
    confusions: pl.DataFrame

    def blocks(self) -> list[Block]:
        best = self.table.sort("loss")["model"][0]
        return [
            self.headline,
            self.table,
            f"Days by their true class and by what {best} said:",
            self.confusions.filter(model=best).drop("model"),
        ]


@dataclass(repr=False)
class Predictions(Summary):
    """What `predict`'s table says, in short."""

    table: pl.DataFrame

    def blocks(self) -> list[Block]:
        kinds = self.table.group_by("day_type", "weather").len("days").sort("day_type", "weather")
        unusual = unusual_days(self.table)
        blocks: list[Block] = [f"{self.table.height:,} days, by what their trips looked like:", kinds]
        blocks += (
            [f"{unusual.height} unusual days, the clearest first:", unusual]
            if unusual.height
            else ["No day was found unusual."]
        )
        if unjudged := self.table["unusual"].null_count():
            blocks.append(
                f"{unjudged:,} days that this model was trained on were not checked for that. "
                "The default model checks all."
            )
        return blocks


def unusual_days(predictions: pl.DataFrame) -> pl.DataFrame:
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


def fit(days: Days, name: str, training: Training, attributes: Any = None) -> DayClassifier:
    model, rows = make_model(name, training), _usable(days)
    model.adopt(days, None if attributes is None else plain_table(attributes))
    model.fit(model.inputs(days), days.facts, rows)
    model.trained_on = days.facts["date"].gather(rows).cast(pl.String).to_list()
    return model


def _usable(days: Days) -> np.ndarray:
    rows = days.usable(MIN_DAYS)
    if absent := [CLASSES[label] for label in range(len(CLASSES)) if label not in days.labels[rows]]:
        log.warning("No day is a %s, so that class has no examples to learn from.", " or a ".join(absent))
    return rows


def predict(model: DayClassifier | str | Path, city: Snapshot) -> pl.DataFrame:
    """Each day's predicted kind. A day is `unusual` if its trips say one day type and the calendar the other."""
    model = model if isinstance(model, DayClassifier) else load_model(model)
    return classify(
        model,
        city_days(
            city, hours=(model.hours[0], model.hours[1]), nodes=model.stations, nodes_are_district=model.is_district
        ),
    )


def classify(model: DayClassifier, days: Days) -> pl.DataFrame:
    """`predict`, for days whose graphs are over the model's stations."""
    probabilities = model.probabilities(model.inputs(days), np.arange(len(days)))
    best = probabilities.argmax(axis=1)
    judged_afresh = ~pl.col("date").cast(pl.String).is_in(model.trained_on) | model.judges_its_own_days
    if unknown := int(np.isnan(days.temperatures).any(axis=1).sum()):
        log.warning("%d days have no temperatures, so their weather is judged by their trips alone.", unknown)
    return days.facts.select(
        "date",
        pl.Series("weather", WEATHERS).gather(best % 3),
        pl.Series("day_type", DAY_TYPES).gather(best // 3),
        *pl.DataFrame(probabilities.round(6), PROBABILITIES),
        calendar_day_type=pl.Series(DAY_TYPES).gather(days.facts["day_off"].cast(int)),
        trips=days.graphs.by_hour[:, :, 0].sum(axis=1).astype(int),
    ).with_columns(unusual=pl.when(judged_afresh).then(pl.col("day_type") != pl.col("calendar_day_type")))


def compare(
    days: Days,
    names: Sequence[str] | None,
    training: Training,
    *,
    split: str = "blocks",
    seeds: int = 1,
    attributes: Any = None,
    executor: Executor | None = None,
) -> Comparison:
    require_between(seeds, 1, 1_000, "--seeds")
    if not names:
        names = [name for name in USUAL_MODELS if name != "paper-4" or days.graphs.stations["latitude"].count()]
    if not {*names} & {*BASELINES} or "default" in names:
        names = [*names, *BASELINES]
    models, rows = [make_model(name, training) for name in dict.fromkeys(names)], _usable(days)
    dates = days.facts["date"].gather(rows)
    jobs = []
    for seed in range(training.seed, training.seed + seeds):
        if require_choice(split, ("blocks", "random"), "split") == "blocks":
            fold = block_folds(dates)
            jobs += [(seed, rows[fold != number], rows[fold == number]) for number in np.unique(fold)]
        else:
            test = held_out(dates, "random", seed)
            jobs.append((seed, rows[~test], rows[test]))
    scores, confusions = [], []
    for model in models:
        model.adopt(days, None if attributes is None else plain_table(attributes))
        answers = run_all(
            partial(_held_out_answers, model, model.inputs(days), days.facts), jobs, executor, f"Folds of {model.name}"
        )
        matrix = np.zeros((len(CLASSES),) * 2, int)
        for seed in range(training.seed, training.seed + seeds):
            labels = np.concatenate([days.labels[test] for its_seed, _, test in jobs if its_seed == seed])
            probabilities = np.concatenate(
                [answer for job, answer in zip(jobs, answers, strict=True) if job[0] == seed]
            )
            scores.append({"model": model.name} | _scores(labels, probabilities))
            matrix += confusion(labels, probabilities.argmax(axis=1), len(CLASSES))
        confusions.append(
            pl.DataFrame({"model": model.name, "truth": CLASSES}).hstack(pl.DataFrame(matrix, CLASSES, orient="row"))
        )
    table = (
        pl.DataFrame(scores)
        .group_by("model", maintain_order=True)
        .agg(pl.all().mean().round(6), accuracy_sd=pl.std("accuracy").round(6))
    )
    how = "five folds of fortnights" if split == "blocks" else "a random fifth held out, which flatters"
    return Comparison(f"{len(rows)} days; {how}; {seeds} seed{'s' * (seeds > 1)}.", table, pl.concat(confusions))


def _held_out_answers(
    model: DayClassifier, inputs: Any, facts: pl.DataFrame, job: tuple[int, np.ndarray, np.ndarray]
) -> np.ndarray:
    seed, train, test = job
    model = copy(model)
    model.training = replace(model.training, seed=seed)
    model.fit(inputs, facts, train)
    return model.probabilities(inputs, test)


def _scores(labels: np.ndarray, probabilities: np.ndarray) -> dict[str, float]:
    best = probabilities.argmax(axis=1)
    return {
        "accuracy": float(np.mean(best == labels)),
        "macro_f1": macro_f1(confusion(labels, best, len(CLASSES))),
        "day_type_accuracy": float(np.mean(best // 3 == labels // 3)),
        "weather_accuracy": float(np.mean(best % 3 == labels % 3)),
        "loss": cross_entropy(labels, probabilities),
    }
