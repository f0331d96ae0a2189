"""Commands that make a city, and look into it."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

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


@app.command()
def demo(folder: Annotated[Path, Argument(metavar="[DIR]")] = Path("dockcast-demo"), seed: Seed = 0) -> None:
    """Take a simulated city through every step, offline."""
    from dockcast.demo import run_demo

    for step in run_demo(folder, seed):
        print("\n" * (isinstance(step, str) and step.startswith("==")), end="")
        show(step)


@app.command()
def simulate(
    folder: Annotated[Path, Argument(metavar="DIR")],
    stations: int = 60,
    days: int = 180,
    trips_per_day: int = 1_500,
    docks: Annotated[
        bool, Option("--docks", help="Let empty and full stations turn riders away, and write their status.")
    ] = False,
    seed: Seed = 0,
) -> None:
    """Write a simulated operator's files."""
    from dockcast.simulate import World, write_files

    trips = write_files(World(stations, days, trips_per_day, seed=seed), folder, docks=docks)
    print(f"Wrote {trips:,} simulated trips to {folder}. Next: dockcast add CITY {folder}")


@app.command()
def add(
    city: CityPath,
    paths: Annotated[list[Path] | None, Argument(metavar="PATH...", help="Files, folders or archives.")] = None,
    timezone: Annotated[
        str | None, Option(help="Such as Europe/London. By default, from the stations' positions.")
    ] = None,
    country: Country = None,
    columns: Columns = None,
    units: Annotated[
        list[str] | None, Option("--unit", metavar="ROLE=UNIT", help="Such as temperature=F. Repeatable.")
    ] = None,
    date_order: DateOrder = None,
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
        )
    show(change, change.files, output)


@app.command()
def remove(city: CityPath, files: Annotated[list[Path], Argument(metavar="FILE...")]) -> None:
    """Take back what some files brought."""
    with open_city(city) as opened:
        show(opened.remove(*files))


@app.command()
def fetch(
    city: CityPath,
    system: Annotated[
        str | None,
        Argument(help="london, new-york, jersey-city, washington, chicago, boston, bay-area, oslo or bergen."),
    ] = None,
    start: Annotated[str | None, Option("--from", metavar="YYYY-MM")] = None,
    end: Annotated[str | None, Option("--to", metavar="YYYY-MM", help="By default, this month.")] = None,
    gbfs: Annotated[str | None, Option(metavar="URL", help="A gbfs.json, for stations and their live status.")] = None,
    api_key: Annotated[str | None, Option(help="Open-Meteo's, for commercial use; or set OPEN_METEO_API_KEY.")] = None,
    cache: Annotated[
        Path | None, Option(metavar="DIR", help="Where downloads are kept. By default ~/.cache/dockcast.")
    ] = None,
    systems: Annotated[Path | None, Option(metavar="FILE", help="A TOML file of further systems.")] = None,
    cluster: Cluster = None,
) -> None:
    """Download trips, stations and weather, and add them."""
    with open_city(city, cluster) as opened:
        show(opened.fetch(system, start, end, gbfs=gbfs, api_key=api_key, cache=cache, systems=systems))


@app.command()
def info(city: CityPath, output: Output = None) -> None:
    """Show what a city holds, its gaps, and every row accounted for."""
    with open_city(city) as opened:
        result = opened.info()
    show(result, result.files, output)


@app.command()
def export(
    city: CityPath,
    table: Annotated[str, Argument(help="trips, stations, counts, weather, rejects, matches, conflicts or closures.")],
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
