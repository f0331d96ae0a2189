"""`dockcast days`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option, Typer

from dockcast.cli.common import (
    CityPath,
    Cluster,
    ModelOutput,
    Models,
    Output,
    Seed,
    Zones,
    names,
    numbers,
    open_city,
    show,
    table_option,
)
from dockcast.core.errors import DockcastError

if TYPE_CHECKING:
    from dockcast.api import City

app = Typer(help="Find unusual days, and classify each day's weather and day type.", no_args_is_help=True)
Epochs = Annotated[int, Option(help="For the neural networks.")]
Device = Annotated[str | None, Option(metavar="cpu|cuda", help="By default CUDA if present, and otherwise the CPU.")]
SeparateHeads = Annotated[
    bool, Option("--separate-heads", help="Give a network one head for the weather and one for the day type.")
]
Features = Annotated[
    Path | None, Option(metavar="TABLE", help="The networks' node features: by station or, with --boundaries, by area.")
]
Boundaries = Annotated[Path | None, Option(metavar="FILE", help="The shapes of the areas in --features.")]
Hours = Annotated[str, Option(metavar="FROM-TO", help="Use this part of each day. It needs hourly weather.")]
Reference = Annotated[
    str | None, Option(metavar="MODEL", help="Compare each model with this one. By default `default`, or the first.")
]
District = Annotated[str | None, Option(metavar="A,B", help="Use only the trips among these stations.")]


def node_features(city: "City", features: Path | None, boundaries: Path | None) -> Any:
    if boundaries and not features:
        raise DockcastError("--boundaries needs --features, the table of values for those areas.")
    return city.area_features(features, boundaries) if boundaries else features


def _days(city: "City", hours: str, district: str | None) -> Any:
    first, last = numbers(hours, "--hours", "7-10", "-", 2)
    return city.days((int(first), int(last)), names(district))


@app.command()
def unusual(
    city: CityPath,
    threshold: Annotated[float, Option(help="How surprising a day must be, in standard deviations.")] = 3.0,
    zones: Zones = None,
    seed: Seed = 0,
    cluster: Cluster = None,
    events: Annotated[str | None, table_option("--events", help="Write them as events, for `dockcast add`.")] = None,
    calendar: Annotated[str | None, table_option("--calendar", help="Write every day, usual or not.")] = None,
    output: Output = None,
) -> None:
    """List the days that calendar and weather do not explain, with the reasons."""
    from dockcast.core.tables import write_table

    with open_city(city, cluster) as opened:
        result = opened.unusual_days(threshold=threshold, zones=zones, seed=seed)
    for table, path in ((result.events, events), (result.calendar, calendar)):
        if path:
            write_table(table, path)
    show(result, result.table, output)


@app.command()
def compare(
    city: CityPath,
    split: Annotated[str, Option(metavar="blocks|random")] = "blocks",
    models: Models = None,
    seeds: Annotated[int, Option(help="Average over this many seeds.")] = 1,
    reference: Reference = None,
    epochs: Epochs = 500,
    batch_size: int = 32,
    zones: Zones = None,
    separate_heads: SeparateHeads = False,
    features: Features = None,
    boundaries: Boundaries = None,
    hours: Hours = "0-24",
    district: District = None,
    device: Device = None,
    seed: Seed = 0,
    cluster: Cluster = None,
    confusion: Annotated[str | None, table_option("--confusion", help="Write every model's confusion matrix.")] = None,
    output: Output = None,
) -> None:
    """Score classifiers on held-out days, beside the baselines."""
    from dockcast.core.tables import write_table

    with open_city(city, cluster) as opened:
        result = opened.compare_days(
            names(models),
            split=split,
            seeds=seeds,
            reference=reference,
            days=_days(opened, hours, district),
            features=node_features(opened, features, boundaries),
            epochs=epochs,
            batch_size=batch_size,
            zones=zones,
            separate_heads=separate_heads,
            device=device,
            seed=seed,
        )
    if confusion:
        write_table(result.confusions, confusion)
    show(result, result.table, output)


@app.command()
def fit(
    city: CityPath,
    output: ModelOutput,
    model: str = "default",
    epochs: Epochs = 500,
    batch_size: int = 32,
    zones: Zones = None,
    separate_heads: SeparateHeads = False,
    features: Features = None,
    boundaries: Boundaries = None,
    hours: Hours = "0-24",
    district: District = None,
    device: Device = None,
    seed: Seed = 0,
) -> None:
    """Fit a classifier on all of a city's days."""
    from dockcast.days.models import save_model

    with open_city(city) as opened:
        fitted = opened.fit_days(
            model,
            days=_days(opened, hours, district),
            features=node_features(opened, features, boundaries),
            epochs=epochs,
            batch_size=batch_size,
            zones=zones,
            separate_heads=separate_heads,
            device=device,
            seed=seed,
        )
    save_model(fitted, output)
    print(f"Wrote {output}: {model}, fitted on {len(fitted.trained_on):,} days.")


@app.command()
def predict(model: Path, city: CityPath, output: Output = None) -> None:
    """Classify a city's days, and list the unusual ones."""
    from dockcast.days.tasks import Predictions

    with open_city(city) as opened:
        table = opened.predict_days(model)
    show(Predictions(table), table, output)
