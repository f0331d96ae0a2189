"""Tables 3 and 4 and the figures of Sato et al. (2023), on any city."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
import scipy.sparse as sparse
import xxhash
from matplotlib.collections import LineCollection

from dockcast.api import City
from dockcast.core.errors import DockcastError, require_choice
from dockcast.core.parallel import run_all
from dockcast.core.progress import log
from dockcast.core.scores import cross_entropy
from dockcast.core.splits import held_out
from dockcast.core.tables import write_table
from dockcast.days.data import MIN_DAYS, Days
from dockcast.days.labels import CLASSES
from dockcast.days.models import NETWORKS, PAPER_MODELS
from dockcast.days.settings import Training
from dockcast.graph.areas import plain_table
from dockcast.graph.extra import require_networks
from dockcast.graph.zones import knn_graph, points_of, station_zones
from dockcast.reproduce.figures import Reproduction, figure
from dockcast.reproduce.london import london_features

PUBLISHED_DAYS = [222, 226, 50, 98, 103, 24]
PUBLISHED = {
    "published_training_loss": [1.47, 1.28, 1.32, 1.24, 1.20, 1.27, 1.19, 1.39, 1.36, 1.36, 1.36],
    "published_loss": [1.49, 1.40, 1.44, 1.24, 1.14, 1.30, 1.22, 1.62, 1.54, 1.60, 1.57],
    "published_training_accuracy": [0.37, 0.43, 0.41, 0.45, 0.46, 0.45, 0.46, 0.40, 0.41, 0.41, 0.41],
    "published_accuracy": [0.36, 0.41, 0.41, 0.43, 0.48, 0.41, 0.45, 0.35, 0.39, 0.37, 0.38],
}
CURVES = ("training_loss", "loss", "training_accuracy", "accuracy")
LONDON_PAIRS = (5_000, 30_000)


def days(
    city: City,
    folder: str | Path = "reproduce-days",
    *,
    models: Sequence[str] | None = None,
    london: str | Path | None = None,
    features: Any = None,
    **training: Any,
) -> Reproduction:
    """The paper's protocol: one random 80/20 split, and the mean and deviation over the last fifth of the epochs.

    Each finished model is kept in `folder`, so a rerun resumes. `london` is a folder for `london_features`, and also
    keeps to the days of 2021 and 2022 with 5,000 to 30,000 station pairs.
    """
    require_networks("Reproducing the graph paper")
    folder, settings, everything = Path(folder), Training(**training), city.days().with_trips("graph")
    names = [require_choice(name, NETWORKS, "graph network") for name in models or PAPER_MODELS]
    rows, attributes = everything.usable(MIN_DAYS), None if features is None else plain_table(features)
    if london:
        pairs, years = (
            np.array([len(day) for day in everything.graphs.pairs]),
            everything.facts["date"].dt.year().to_numpy(),
        )
        rows = rows[
            (LONDON_PAIRS[0] <= pairs[rows]) & (pairs[rows] <= LONDON_PAIRS[1]) & np.isin(years[rows], (2021, 2022))
        ]
        if len(rows) < MIN_DAYS:
            raise DockcastError(
                "`london=` keeps the days of 2021 and 2022 with 5,000 to 30,000 station pairs, and the city has "
                f"{len(rows)}. Drop the option."
            )
        attributes = london_features(everything.graphs.stations, london)
    chosen = everything.take(rows)
    title = city.path.resolve().name + " (simulated)" * city.snapshot().is_simulated
    test = held_out(chosen.facts["date"], "random", settings.seed)
    _draw_city(everything, title, folder, settings)
    curves = dict(
        zip(
            names,
            run_all(
                partial(_curves, chosen, attributes, settings, test, folder.resolve()), names, city.executor, "Models"
            ),
            strict=True,
        )
    )
    with figure(folder / "learning-curves.png", f"{title}: validation, smoothed over 10 epochs", 2, (12, 5)) as both:
        for axes, measure in zip(both, ("loss", "accuracy"), strict=True):
            for number, (name, curve) in enumerate(curves.items()):
                axes.plot(
                    curve[measure].rolling_mean(10, min_samples=1), "-" if number < 7 else "--", label=name, linewidth=1
                )
            axes.set(xlabel="epoch", ylabel=measure)
        both[0].legend(fontsize="small", ncols=2)

    late = [
        curve.tail(max(settings.epochs // 5, 1)).select(
            pl.lit(name).alias("model"), pl.all().mean(), pl.all().std().name.suffix("_sd")
        )
        for name, curve in curves.items()
    ]
    commonest = np.bincount(chosen.labels[~test]).argmax()
    late.append(
        pl.DataFrame(
            {
                "model": "majority",
                "training_accuracy": np.mean(chosen.labels[~test] == commonest),
                "accuracy": np.mean(chosen.labels[test] == commonest),
            }
        )
    )
    table = pl.concat(late, how="diagonal").join(
        pl.DataFrame({"model": PAPER_MODELS} | PUBLISHED), "model", how="left", maintain_order="left"
    )
    table = table.select(
        "model", *(column for name in CURVES[::-1] for column in (name, f"{name}_sd", f"published_{name}"))
    )
    classes = pl.DataFrame(
        {"class": CLASSES, "days": np.bincount(chosen.labels, minlength=len(CLASSES)), "published": PUBLISHED_DAYS}
    )
    intro = (
        f"{title}: {len(chosen)} days at {chosen.graphs.stations.height} stations. "
        "The published figures are for London in 2021-22.\nTable 3:"
    )
    caption = (
        "Table 4, with the published means in brackets. A random split flatters: neighbouring days share their weather."
    )
    return Reproduction(table, [intro, classes, caption, _side_by_side(table)], folder)


def _side_by_side(table: pl.DataFrame) -> pl.DataFrame:
    def spelt(row: dict[str, Any], name: str) -> str:
        parts = zip(
            ("{:.2f}", "± {:.2f}", "({:.2f})"), (row[name], row[f"{name}_sd"], row[f"published_{name}"]), strict=True
        )
        return " ".join(form.format(value) for form, value in parts if value is not None)

    return pl.DataFrame(
        [{"model": row["model"]} | {name: spelt(row, name) for name in CURVES} for row in table.to_dicts()]
    )


def _curves(
    chosen: Days, attributes: pl.DataFrame | None, settings: Training, test: np.ndarray, folder: Path, name: str
) -> pl.DataFrame:
    from dockcast.days.paper import GraphClassifier

    model = GraphClassifier(name, settings)
    model.adopt(chosen, attributes)
    fingerprint = xxhash.xxh3_64(repr(replace(settings, device=None)).encode())
    for array in (
        model.features,
        model.zone,
        chosen.labels,
        chosen.temperatures,
        *chosen.graphs.pairs,
        *chosen.graphs.trips,
    ):
        fingerprint.update(array.tobytes())
    kept = folder / "curves" / f"{name}-{fingerprint.hexdigest()}.parquet"
    if kept.exists():
        log.info("%s was trained before; using that.", name)
        return pl.read_parquet(kept)
    inputs, labels, rows = model.inputs(chosen), chosen.labels[test], []
    for loss, accuracy in model.epochs(inputs, chosen.facts, np.flatnonzero(~test)):
        answers = model.probabilities(inputs, np.flatnonzero(test))
        rows.append((loss, cross_entropy(labels, answers), accuracy, float(np.mean(answers.argmax(axis=1) == labels))))
    curves = pl.DataFrame(rows, CURVES, orient="row")
    write_table(curves, kept)
    return curves


def _draw_city(everything: Days, title: str, folder: Path, settings: Training) -> None:
    graphs = everything.graphs
    placed = np.flatnonzero(graphs.stations["latitude"].is_not_null())
    stations = graphs.stations[placed]
    zones = station_zones(stations, settings.zones, seed=settings.seed)["zone"].cast(int).to_numpy()
    spots = stations.select("longitude", "latitude").to_numpy()

    def draw(axes: Any, adjacency: sparse.sparray, colours: Any = "black") -> None:
        ends = np.column_stack(sparse.triu(adjacency).nonzero())
        axes.add_collection(
            LineCollection(list(spots[ends]), linewidths=0.4, alpha=float(np.clip(800 / (len(ends) + 1), 0.02, 0.7)))
        )
        axes.scatter(
            *spots.T,
            s=12 if isinstance(colours, np.ndarray) else 3,
            c=colours,
            zorder=2,
            **({"cmap": "tab20"} if isinstance(colours, np.ndarray) else {}),
        )
        axes.set_aspect(1 / np.cos(np.radians(spots[:, 1].mean())))
        axes.set_axis_off()

    with figure(folder / "knn-graphs.png", f"{title}: KNN graphs", 3, (15, 5)) as row:
        for axes, neighbours in zip(row, (5, 50, 150), strict=True):
            draw(axes, knn_graph(points_of(stations), neighbours))
            axes.set_title(f"k = {neighbours}")
    with figure(folder / "zones.png", f"{title}: {zones.max()} zones from the KNN graph, k = 5") as axes:
        draw(axes, knn_graph(points_of(stations), 5), zones % 20)
    trips = graphs.departures.sum(axis=1)
    typical = int(np.argsort(trips)[len(trips) // 2])
    with figure(folder / "a-days-graph.png", f"{title}: trips on {graphs.dates[typical]}") as axes:
        draw(axes, graphs.to_scipy(typical)[placed][:, placed])
    with figure(folder / "trips-a-day.png", f"{title}: trips a day", size=(10, 4)) as axes:
        axes.plot(graphs.dates, trips, linewidth=0.8, label="trips")
        axes.plot(graphs.dates, [len(pairs) for pairs in graphs.pairs], linewidth=0.8, label="station pairs")
        axes.legend()
