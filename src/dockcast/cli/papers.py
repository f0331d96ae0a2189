"""`dockcast reproduce`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from dockcast.cli.common import CityPath, Cluster, Models, Output, Seed, Zones, executor_at, names, open_city, show
from dockcast.cli.days import Boundaries, Device, Epochs, Features, node_features

app = Typer(help="Rerun the two papers' experiments.", no_args_is_help=True)
Figures = Annotated[Path, Option(metavar="DIR", help="Where figures, and finished work, are kept.")]


@app.command()
def demand(
    path: Annotated[
        Path | None, Argument(help="UCI's hour.csv, or a folder with it. By default it is downloaded.")
    ] = None,
    figures: Figures = Path("reproduce-demand"),
    seed: Seed = 0,
    cluster: Cluster = None,
    output: Output = None,
) -> None:
    """Table 2 and the figures of Sachdeva and Sarvanan (2017)."""
    from dockcast import reproduce

    with executor_at(cluster) as executor:
        result = reproduce.demand(path, figures, seed=seed, executor=executor)
    show(result, result.table, output)


@app.command()
def days(
    city: CityPath,
    figures: Figures = Path("reproduce-days"),
    london: Annotated[
        Path | None, Option(metavar="DIR", help="Use the paper's London days, and its node features from this folder.")
    ] = None,
    models: Models = None,
    epochs: Epochs = 500,
    batch_size: int = 32,
    zones: Zones = None,
    features: Features = None,
    boundaries: Boundaries = None,
    device: Device = None,
    seed: Seed = 0,
    cluster: Cluster = None,
    output: Output = None,
) -> None:
    """Tables 3 and 4 and the figures of Sato et al. (2023). Run it again to resume."""
    from dockcast import reproduce

    with open_city(city, cluster) as opened:
        result = reproduce.days(
            opened, figures, models=names(models), london=london, features=node_features(opened, features, boundaries),
            epochs=epochs, batch_size=batch_size, zones=zones, device=device, seed=seed,
        )  # fmt: skip
    show(result, result.table, output)
