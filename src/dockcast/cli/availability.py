"""Commands that say which stations will be empty or full."""

from typing import Annotated, Any

from typer import Option, Typer

from dockcast.cli.common import CityPath, Output, Seed, Status, numbers, open_city, show, table_option
from dockcast.cli.forecasting import Model, ObservedWeather

app = Typer()


@app.command()
def availability(
    city: CityPath,
    start: Annotated[
        str | None, Option("--from", metavar="TIME", help="A time or `now`. By default, that of the latest status.")
    ] = None,
    status: Status = None,
    minutes: Annotated[str, Option(metavar="A,B", help="How far ahead, each from 5 to 720.")] = "30,60,120,180",
    vans: Annotated[str, Option(metavar="usual|none", help="With vans as usual, or if no van comes.")] = "usual",
    walk_metres: Annotated[float, Option(help="How far riders walk to another station.")] = 400,
    stations: Annotated[
        str | None, table_option("--stations", help="Write when each station is first likely to fail.")
    ] = None,
    distribution: Annotated[
        str | None, table_option("--distribution", help="Write the chance of every number of bikes.")
    ] = None,
    observed_weather: ObservedWeather = True,
    model: Model = None,
    seed: Seed = 0,
    output: Output = None,
) -> None:
    """Say what each station will hold, and how likely it is to be empty or full."""
    from dockcast.core.tables import write_table

    horizons: list[Any] = numbers(minutes, "--minutes", "30,60,120")
    with open_city(city) as opened:
        result = opened.availability(
            start,
            status=status,
            minutes=horizons,
            vans=vans,
            walk_metres=walk_metres,
            observed_weather=observed_weather,
            model=model,
            seed=seed,
        )
    if stations is not None:
        write_table(result.stations, stations)
    if distribution is not None:
        write_table(result.distribution, distribution)
    show(result, result.table, output)
