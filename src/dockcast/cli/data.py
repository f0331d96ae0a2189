"""Commands that make a city, and look into it."""

from pathlib import Path
from typing import Annotated

from typer import Argument, BadParameter, Option, Typer

from dockcast.cli.common import (
    CityPath,
    Cluster,
    Columns,
    Country,
    DateOrder,
    Output,
    Seed,
    Zones,
    open_city,
    pairs,
    show,
)

app = Typer()


def path(text: str) -> Path:
    """`Path` takes an empty text, as from a shell variable that was not set, for the current folder."""
    if not str(text).strip():
        raise BadParameter("it is empty. Name a file or a folder.")
    return Path(text)


@app.command()
def add(
    city: CityPath,
    paths: Annotated[
        list[Path] | None, Argument(metavar="PATH...", parser=path, help="Files, folders or archives.")
    ] = None,
    timezone: Annotated[
        str | None, Option(help="Such as Europe/London. By default, from the stations' positions.")
    ] = None,
    country: Country = None,
    columns: Columns = None,
    units: Annotated[
        list[str] | None, Option("--unit", metavar="ROLE=UNIT", help="Such as temperature=F. Repeatable.")
    ] = None,
    date_order: DateOrder = None,
    encoding: Annotated[
        str | None, Option(help="Of text files, such as big5 or cp1252. By default it is detected.")
    ] = None,
    clock: Annotated[
        str | None, Option(metavar="ZONE|local", help="The clock that these files' times are really on, such as UTC.")
    ] = None,
    ignore: Annotated[list[str] | None, Option(metavar="HEADER", help="Leave a column out. Repeatable.")] = None,
    cluster: Cluster = None,
    output: Output = None,
) -> None:
    """Add trips, counts, stations, weather, holidays, events or status."""
    with open_city(city, cluster) as opened:
        change = opened.add(
            *paths or (),
            timezone=timezone,
            country=country,
            columns=pairs(columns, "--column"),
            units=pairs(units, "--unit"),
            date_order=date_order,
            encoding=encoding,
            clock=clock,
            ignore=ignore or (),
        )
    show(change, change.files, output)


@app.command()
def remove(city: CityPath, files: Annotated[list[str], Argument(metavar="FILE...")]) -> None:
    """Take back what some files brought."""
    with open_city(city) as opened:
        show(opened.remove(*files))


@app.command()
def info(city: CityPath, output: Output = None) -> None:
    """Show what a city holds, its gaps, and every row accounted for."""
    with open_city(city) as opened:
        result = opened.info()
    show(result, result.files, output)


@app.command()
def export(
    city: CityPath,
    table: Annotated[
        str, Argument(help="trips, stations, counts, status, weather, rejects, matches, conflicts or closures.")
    ],
    output: Output = None,
) -> None:
    """Write one of a city's tables."""
    with open_city(city) as opened:
        if output is None:
            show(next(opened.pieces(table)).head(40))
            print("These are the first rows. -o FILE writes them all.")
        else:
            opened.export(table, output)


@app.command()
def zones(city: CityPath, zones: Zones = None, neighbours: int = 5, seed: Seed = 0, output: Output = None) -> None:
    """Group the stations into zones."""
    with open_city(city) as opened:
        table = opened.zones(zones, neighbours, seed)
    show(table.group_by("zone", maintain_order=True).len("stations"), table, output)
