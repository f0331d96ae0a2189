"""The command that downloads into a city."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from dockcast.cli.common import (
    CityPath,
    Cluster,
    open_city,
    show,
)

app = Typer()


@app.command()
def fetch(
    city: CityPath,
    system: Annotated[
        str | None,
        Argument(help="london, new-york, jersey-city, washington, chicago, boston, bay-area, oslo or bergen."),
    ] = None,
    start: Annotated[
        str | None, Option("--from", metavar="YYYY-MM", help="Without it, the system's live status.")
    ] = None,
    end: Annotated[str | None, Option("--to", metavar="YYYY-MM", help="By default, this month.")] = None,
    gbfs: Annotated[
        str | None, Option(metavar="URL", help="A gbfs.json or BikePoint, for stations and their live status.")
    ] = None,
    api_key: Annotated[str | None, Option(help="Open-Meteo's, for commercial use; or set OPEN_METEO_API_KEY.")] = None,
    cache: Annotated[
        Path | None, Option(metavar="DIR", help="Where downloads are kept. By default ~/.cache/dockcast.")
    ] = None,
    systems: Annotated[Path | None, Option(metavar="FILE", help="A TOML file of further systems.")] = None,
    cluster: Cluster = None,
) -> None:
    """Download trips, stations and weather, or poll a live feed, and add them."""
    with open_city(city, cluster) as opened:
        show(opened.fetch(system, start, end, gbfs=gbfs, api_key=api_key, cache=cache, systems=systems))
