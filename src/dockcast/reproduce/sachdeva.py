"""Table 2 and the five figures of Sachdeva and Sarvanan (2017)."""

from concurrent.futures import Executor
from pathlib import Path

import numpy as np
import polars as pl

from dockcast.core.errors import DockcastError
from dockcast.core.progress import log
from dockcast.core.splits import held_out
from dockcast.demand.days_off import with_holiday
from dockcast.demand.paper import GradientBoosting, RandomForest
from dockcast.demand.reading import hourly_table
from dockcast.demand.search import Search, elbow, search_settings
from dockcast.demand.tasks import BASELINE, score_models
from dockcast.fetch.trips import check_table
from dockcast.fetch.web import Downloads
from dockcast.reproduce.figures import Reproduction, figure

UCI = "https://archive.ics.uci.edu/static/public/275/bike+sharing+dataset.zip"
PUBLISHED = {
    "svm": 0.43,
    "neural-network": 0.46,
    "poisson": 0.42,
    "random-forest": 0.39,
    "extra-trees": 0.39,
    "gradient-boosting": 0.37,
}
PUBLISHED |= {"linear-combination": 0.36, "discriminating-linear-combination": 0.36}


def demand(
    path: str | Path | None = None,
    folder: str | Path = "reproduce-demand",
    *,
    seed: int = 0,
    executor: Executor | None = None,
) -> Reproduction:
    """Score the paper's models beside its published figures, and draw its figures.

    Args:
        path: UCI's `hour.csv`, its zip or a folder that holds it. With none, it is downloaded.
        folder: Where to write the figures.
        seed: The seed of the models.
        executor: Where to fit the models.

    Returns:
        The table of scores, and the folder.
    """
    frame = with_holiday(hourly_table(_located(path)).for_training())
    test, split = held_out(frame["time"], "kaggle"), "Kaggle's test hours, day 20 onwards of each month"
    if not test.any():
        test, split = (
            (frame["time"].dt.day() >= 15).to_numpy(),
            "days 15 to 19, as this file lacks the counts of Kaggle's test hours (UCI's hour.csv has them)",
        )
    training, testing = frame.filter(~test), frame.filter(test)
    names = [name for name in (*PUBLISHED, "hour-sliced") if "discriminating" not in name or "casual" in frame.columns]
    fixed = score_models([*names, "default", BASELINE], training, testing, seed, {}, executor)
    no_hour = score_models(["hour-sliced"], training, testing, seed, {"keep_hour": False}, executor).with_columns(
        model=pl.lit("hour-sliced, without the hour")
    )
    log.info("Running the paper's grid searches.")
    search = search_settings(training, seed)
    searched = score_models(names[3:], training, testing, seed, search.settings, executor).select(
        "model", rmsle_after_search="rmsle"
    )
    table = pl.concat([fixed[:-2], no_hour, fixed[-2:]]).select(
        "model", pl.col("model").replace_strict(PUBLISHED, default=None).alias("published"), "rmsle"
    )
    _draw(training, search, Path(folder), seed)
    settings = ", ".join(f"{name} {value}" for name, value in search.settings.items())
    table = table.join(searched, "model", how="left", maintain_order="left")
    return Reproduction(table, [f"RMSLE on {split}.\nThe search chose: {settings}.", table], Path(folder))


def _located(path: str | Path | None) -> Path:
    if path is None:
        log.warning(
            "The Bike Sharing Dataset is by Fanaee-T and Gama (2013), from the UCI Machine Learning Repository, "
            "CC BY 4.0."
        )
        with Downloads(None) as web:
            return web.file(UCI, web.path("uci", "bike-sharing-dataset.zip"), check_table, reuse=True)
    if not Path(path).is_dir():
        return Path(path)
    if found := [file for name in ("hour.csv", "train.csv") for file in sorted(Path(path).rglob(name))]:
        return found[0]
    raise DockcastError(f"{path} holds no hour.csv. Name the file, or give no path to download it.")


def _draw(training: pl.DataFrame, search: Search, folder: Path, seed: int) -> None:
    forest, boosting = RandomForest(seed=seed).fit(training), GradientBoosting(seed=seed).fit(training)
    features = forest.candidates(training)
    with (
        figure(folder / "correlations.png", "Correlations of the candidate features", size=(7, 6)) as axes,
        np.errstate(invalid="ignore"),
    ):
        axes.figure.colorbar(
            axes.imshow(np.corrcoef(features.fill_null(strategy="mean").to_numpy().T), cmap="RdBu_r", vmin=-1, vmax=1)
        )
        axes.set_xticks(range(features.width), features.columns, rotation=90)
        axes.set_yticks(range(features.width), features.columns)
    for name, model in (("forest", forest), ("boosting", boosting)):
        with figure(folder / f"importance-{name}.png", f"Feature importance: {name}") as axes:
            importance = model.learners_["count 0"].feature_importances_
            axes.barh(np.array(model.features_)[importance.argsort()], np.sort(importance))
    with figure(folder / "elbow.png", "Boosting's validation error") as axes:
        axes.plot(np.arange(len(search.errors)) + 1, search.errors)
        axes.axvline(
            elbow(search.errors), color="grey", linestyle=":", label=f"elbow at {elbow(search.errors)} (the paper: 85)"
        )
        axes.set(xlabel="trees", ylabel="RMSLE")
        axes.legend()
    with figure(folder / "rentals-by-hour.png", "Rentals by hour", size=(9, 5)) as axes:
        axes.boxplot(
            [training.filter(pl.col("time").dt.hour() == hour)["count"] for hour in range(24)],
            positions=range(24),
            flierprops={"markersize": 2},
        )
        axes.set(xlabel="hour", ylabel="rentals")
