"""Score day classifiers on the same held-out days, and say which differences are more than chance."""

from collections.abc import Sequence
from concurrent.futures import Executor
from copy import copy
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from dockcast.core.errors import require_between, require_choice
from dockcast.core.notices import Notice
from dockcast.core.parallel import run_all
from dockcast.core.scores import confusion, cross_entropy, macro_f1
from dockcast.core.splits import block_folds, held_out
from dockcast.core.summary import Block, Summary
from dockcast.days.base import DayClassifier
from dockcast.days.data import Days
from dockcast.days.default import WITHOUT
from dockcast.days.labels import CLASSES, day_type_of, weather_of
from dockcast.days.models import BASELINES, NETWORKS, make_model
from dockcast.days.paired import CONFIDENCE, Interval, paired_interval
from dockcast.days.settings import Training
from dockcast.days.tasks import label_notices
from dockcast.graph.areas import plain_table
from dockcast.graph.extra import HOW_TO_GET, has_networks

USUAL_NETWORK = "paper-4"  # the paper's best
MEASURES = {"accuracy": "is_right", "loss": "loss"}  # each is the mean of a column of `Comparison.answers`
SPLITS = {"blocks": "five folds of fortnights", "random": "a random fifth held out, which flatters"}


class Fold(NamedTuple):
    """One fit: its seed, and the positions of its days."""

    seed: int
    train: np.ndarray
    test: np.ndarray


@dataclass(repr=False)
class Comparison(Summary):
    """Day classifiers' scores on held-out days.

    Attributes:
        headline: How they were scored.
        table: Each model's scores, averaged over seeds. `accuracy_difference` and `loss_difference` are its own minus
            the reference's, with a 95% interval from `accuracy_low` to `accuracy_high`, and likewise for the loss.
        confusions: Each model's days by their true class and by its answer.
        answers: `model`, `seed`, `date`, `is_right` and `loss` for every held-out answer.
        reference: The model that the others are compared with.
        notices: What was assumed or left out.
    """

    headline: str
    table: pl.DataFrame
    confusions: pl.DataFrame
    answers: pl.DataFrame
    reference: str
    notices: list[Notice] = field(default_factory=list)

    def difference(self, model: str, reference: str, measure: str = "accuracy") -> Interval:
        """Compare any two of the models.

        Args:
            model: One.
            reference: The other, whose score is subtracted.
            measure: `accuracy` or `loss`.

        Returns:
            The mean difference, and its 95% interval from paired blocks of days.
        """
        column = MEASURES[require_choice(measure, MEASURES, "measure")]
        ours, theirs = (
            self.answers.filter(model=require_choice(name, self.table["model"].to_list(), "model in this comparison"))
            for name in (model, reference)
        )
        return paired_interval((ours[column].cast(float) - theirs[column].cast(float)).to_numpy(), ours["date"])

    def blocks(self) -> list[Block]:
        best = self.table.sort("loss")["model"][0]
        paired = pl.selectors.ends_with("_difference", "_low", "_high")
        verdict = (
            pl.when(pl.col("accuracy_low") > 0)
            .then(pl.lit("better"))
            .when(pl.col("accuracy_high") < 0)
            .then(pl.lit("worse"))
            .otherwise(pl.lit("not told apart"))
        )
        return [
            self.headline,
            self.table.drop(paired),
            f"Each model minus {self.reference}, with {CONFIDENCE:.0%} intervals from paired blocks of days:",
            self.table.filter(pl.col("model") != self.reference).select("model", paired, in_accuracy=verdict),
            f"Days by their true class and by what {best} said:",
            self.confusions.filter(model=best).drop("model"),
            *map(str, self.notices),
        ]


def compare(
    days: Days,
    names: Sequence[str] | None,
    training: Training,
    *,
    split: str = "blocks",
    seeds: int = 1,
    reference: str | None = None,
    attributes: Any = None,
    executor: Executor | None = None,
) -> Comparison:
    """Score classifiers on held-out days. See `City.compare_days`."""
    require_between(seeds, 1, 1_000, "`seeds=`")
    require_choice(split, SPLITS, "split")
    names, notices = (list(names), []) if names else _usual_models(days)
    reference = reference or ("default" if "default" in names else names[0])
    baselines = list(BASELINES) if not {*names} & {*BASELINES} or "default" in names else []
    models = [make_model(name, training) for name in dict.fromkeys([*names, reference, *baselines])]
    if networks := [model.name for model in models if model.name in NETWORKS]:
        days = days.with_trips(networks[0])  # for every model, so that all are scored on the same days
    rows = days.usable()
    folds = _folds(days.facts["date"], rows, split, range(training.seed, training.seed + seeds))
    tested = np.concatenate([fold.test for fold in folds])
    seed_of = np.concatenate([np.full(len(fold.test), fold.seed) for fold in folds])
    labels, attributes = days.labels[tested], None if attributes is None else plain_table(attributes)

    scores, confusions, answers = [], [], []
    for model in models:
        model.adopt(days, attributes)
        work = partial(_held_out_answers, model, model.inputs(days), days.facts)
        probabilities = np.concatenate(run_all(work, folds, executor, f"Folds of {model.name}"))
        best = probabilities.argmax(axis=1)
        for seed in np.unique(seed_of):
            scores.append({"model": model.name} | _scores(labels[seed_of == seed], probabilities[seed_of == seed]))
        counts = pl.DataFrame(confusion(labels, best, len(CLASSES)), CLASSES, orient="row")
        confusions.append(pl.DataFrame({"model": model.name, "truth": CLASSES}).hstack(counts))
        losses = [cross_entropy(labels[[row]], probabilities[[row]]) for row in range(len(labels))]
        which = {"model": model.name, "seed": seed_of, "date": days.facts["date"].gather(tested)}
        answers.append(pl.DataFrame(which | {"is_right": best == labels, "loss": losses}))

    table = pl.DataFrame(scores).group_by("model", maintain_order=True)
    result = Comparison(
        f"{len(rows)} days; {SPLITS[split]}; {seeds} seed{'s' * (seeds > 1)}.",
        table.agg(pl.all().mean().round(6), accuracy_sd=pl.std("accuracy").round(6)),
        pl.concat(confusions),
        pl.concat(answers),
        reference,
        [*notices, *label_notices(days, rows)],
    )
    for measure in MEASURES:
        intervals = np.round([result.difference(model.name, reference, measure) for model in models], 6)
        columns = [f"{measure}_{part}" for part in ("difference", "low", "high")]
        result.table = result.table.hstack(pl.DataFrame(intervals, columns, orient="row").fill_nan(None))
    return result


def _usual_models(days: Days) -> tuple[list[str], list[Notice]]:
    """The default, its ablations and, where it can run on the same days, the paper's best."""
    names = ["default", *WITHOUT]
    if not days.graphs.stations["latitude"].count() or not days.facts["from_trips"].all():
        reason = "it needs the stations' positions, and trips for every day"
    elif not has_networks():
        reason = f"it needs PyTorch. To see it, {HOW_TO_GET}"
    else:
        return [*names, USUAL_NETWORK], []
    return names, [Notice("no-network", f"{USUAL_NETWORK} is left out: {reason}.")]


def _folds(dates: pl.Series, rows: np.ndarray, split: str, seeds: range) -> list[Fold]:
    dates = dates.gather(rows)
    if split == "random":
        tests = [(seed, held_out(dates, "random", seed)) for seed in seeds]
    else:
        fold = block_folds(dates)
        tests = [(seed, fold == number) for seed in seeds for number in np.unique(fold)]
    return [Fold(seed, rows[~is_test], rows[is_test]) for seed, is_test in tests]


def _held_out_answers(model: DayClassifier, inputs: Any, facts: pl.DataFrame, fold: Fold) -> np.ndarray:
    model = copy(model)
    model.training = replace(model.training, seed=fold.seed)
    model.fit(inputs, facts, fold.train)
    return model.probabilities(inputs, fold.test)


def _scores(labels: np.ndarray, probabilities: np.ndarray) -> dict[str, float]:
    best = probabilities.argmax(axis=1)
    return {
        "accuracy": float(np.mean(best == labels)),
        "macro_f1": macro_f1(confusion(labels, best, len(CLASSES))),
        "day_type_accuracy": float(np.mean(day_type_of(best) == day_type_of(labels))),
        "weather_accuracy": float(np.mean(weather_of(best) == weather_of(labels))),
        "loss": cross_entropy(labels, probabilities),
    }
