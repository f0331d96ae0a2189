"""`dockcast demand`."""

import ast
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option, Typer

from dockcast.cli.common import (
    Cluster,
    Columns,
    Country,
    DateOrder,
    ModelOutput,
    Models,
    Output,
    Seed,
    executor_at,
    names,
    pairs,
    show,
)

app = Typer(help="Model the whole system's hourly demand.", no_args_is_help=True)
Table = Annotated[Path, Argument(help="An hourly file, or a city.")]
Settings = Annotated[
    list[str] | None,
    Option(
        "--set", metavar="NAME=VALUE", help="A model's parameter, such as split_days=true or kernel=linear. Repeatable."
    ),
]
Search = Annotated[
    bool,
    Option("--search", help="Choose the trees' settings by the paper's searches, instead of using its published ones."),
]


def _settings(items: list[str] | None) -> dict[str, Any]:
    settings: dict[str, Any] = {"C" if name == "c" else name: value for name, value in pairs(items, "--set").items()}
    for name, value in settings.items():
        with suppress(ValueError, SyntaxError):
            settings[name] = ast.literal_eval(value.title())
    return settings


@app.command()
def compare(
    table: Table,
    split: Annotated[str, Option(metavar="time|kaggle|random")] = "time",
    models: Models = None,
    settings: Settings = None,
    search: Search = False,
    columns: Columns = None,
    country: Country = None,
    date_order: DateOrder = None,
    seed: Seed = 0,
    cluster: Cluster = None,
    output: Output = None,
) -> None:
    """Score models on held-out hours, beside an hour-of-week baseline."""
    from dockcast import demand

    with executor_at(cluster) as executor:
        scores = demand.compare(
            table,
            names(models),
            split=split,
            seed=seed,
            settings=_settings(settings),
            search=search,
            executor=executor,
            columns=pairs(columns, "--column"),
            country=country,
            date_order=date_order,
        )
    show(scores, output=output)


@app.command()
def fit(
    table: Table,
    output: ModelOutput,
    model: str = "default",
    settings: Settings = None,
    search: Search = False,
    columns: Columns = None,
    country: Country = None,
    date_order: DateOrder = None,
    seed: Seed = 0,
) -> None:
    """Fit a model on the whole table."""
    from dockcast import demand

    fitted = demand.fit(
        table,
        model,
        seed=seed,
        settings=_settings(settings),
        search=search,
        columns=pairs(columns, "--column"),
        country=country,
        date_order=date_order,
    )
    demand.save_model(fitted, output)
    show(f"Wrote {output}: {model}, on the calendar and {', '.join(fitted.inputs_)}.")


@app.command()
def predict(
    model: Path,
    table: Table,
    intervals: Annotated[bool, Option("--intervals", help="Add the 10th and 90th percentiles.")] = False,
    columns: Columns = None,
    country: Country = None,
    date_order: DateOrder = None,
    output: Output = None,
) -> None:
    """Predict a table's hours."""
    from dockcast import demand

    show(
        demand.predict(
            model,
            table,
            intervals=intervals,
            columns=pairs(columns, "--column"),
            country=country,
            date_order=date_order,
        ),
        output=output,
    )
