"""Commands for running a system: forecasts, plans and the report."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option, Typer

from dockcast.cli.common import CityPath, Cluster, Output, Seed, Start, numbers, open_city, show, table_option
from dockcast.core.errors import DockcastError

if TYPE_CHECKING:
    from dockcast.plan import Vans

app = Typer()
FirstDay = Annotated[str, Option("--from", metavar="DATE", help="The first day.")]
DayCount = Annotated[int, Option("--days", help="How many days.")]
Status = Annotated[
    Path | None, Option(metavar="FILE", help="Current stock: GBFS station_status, or a table with station and bikes.")
]
VanCount = Annotated[int | None, Option("--vans", help="Route this many vans.")]
PickupWeight = Annotated[float, Option(help="What a lost pickup counts for.")]
ReturnWeight = Annotated[float, Option(help="What a lost return counts for.")]


@app.command()
def forecast(
    city: CityPath,
    start: Start = None,
    hours: Annotated[int, Option(help="From 1 hour to 14 days.")] = 24,
    level: Annotated[str, Option(metavar="station|zone|system")] = "station",
    quantiles: str = "0.1,0.5,0.9",
    seed: Seed = 0,
    output: Output = None,
) -> None:
    """Forecast departures and arrivals."""
    with open_city(city) as opened:
        table = opened.forecast(
            start, hours=hours, level=level, quantiles=numbers(quantiles, "--quantiles", "0.1,0.5,0.9"), seed=seed
        )
    from dockcast.forecast.predict import overview

    show(overview(table), table, output)


@app.command()
def backtest(
    city: CityPath,
    start: FirstDay,
    days: DayCount,
    hours: Annotated[int | None, Option(help="How far each forecast looks ahead. By default, one day.")] = None,
    scores: Annotated[str | None, table_option("--scores", help="Write the scores by level.")] = None,
    by_horizon: Annotated[str | None, table_option("--by-horizon", help="Write the scores by hours ahead.")] = None,
    by_station: Annotated[str | None, table_option("--by-station", help="Write the scores by station.")] = None,
    seed: Seed = 0,
    cluster: Cluster = None,
    output: Output = None,
) -> None:
    """Score past days' forecasts beside baselines. -o writes the forecasts."""
    from dockcast.core.tables import write_table

    with open_city(city, cluster) as opened:
        result = opened.backtest(start, days, hours=hours, seed=seed)
    for table, path in ((result.scores, scores), (result.by_horizon, by_horizon), (result.by_station, by_station)):
        if path:
            write_table(table, path)
    show(result, result.forecasts, output)


@app.command()
def plan(
    city: CityPath,
    start: Start = None,
    status: Status = None,
    fleet: Annotated[
        int | None, Option(help="The bikes that there are to place. By default, those in the status.")
    ] = None,
    pickup_weight: PickupWeight = 1.0,
    return_weight: ReturnWeight = 1.0,
    vans: VanCount = None,
    van_capacity: int = 20,
    shift_hours: float = 6.0,
    stop_minutes: float = 2.0,
    bike_seconds: Annotated[float, Option(help="To load or unload one bike.")] = 30.0,
    speed: Annotated[float, Option(help="In km/h, over 1.3 times the straight line.")] = 20.0,
    depot: Annotated[str | None, Option(metavar="LAT,LON", help="By default, the stations' centroid.")] = None,
    travel_times: Annotated[
        Path | None, Option(metavar="FILE", help="A table of from, to and minutes, or a matrix.")
    ] = None,
    stops: Annotated[str | None, table_option("--stops", help="Write the drivers' stop lists.")] = None,
    geojson: Annotated[Path | None, Option(metavar="FILE", help="Write the routes as GeoJSON.")] = None,
    seed: Seed = 0,
    output: Output = None,
) -> None:
    """Say how many bikes each station should have, which to move, and by what routes."""
    from dockcast.core.tables import write_table
    from dockcast.plan import Costs, Vans

    if vans is None and (stops or geojson):
        raise DockcastError("--stops and --geojson write routes. Ask for some with --vans.")
    latitude, longitude = numbers(depot or "0,0", "--depot", "51.5,-0.12", count=2)
    home = (latitude, longitude) if depot else None
    fleet_of_vans = (
        None
        if vans is None
        else Vans(vans, van_capacity, shift_hours, stop_minutes, bike_seconds, speed, home, travel_times)
    )
    with open_city(city) as opened:
        result = opened.plan(
            start, status=status, fleet=fleet, vans=fleet_of_vans, costs=Costs(pickup_weight, return_weight), seed=seed
        )
    if stops and result.stops is not None:
        write_table(result.stops, stops)
    if geojson:
        result.write_geojson(geojson)
    show(result, result.stations, output)


def _usual_vans(count: int | None) -> "Vans | None":
    from dockcast.plan import Vans

    return None if count is None else Vans(count)


@app.command()
def replay(
    city: CityPath,
    start: FirstDay,
    days: DayCount,
    pickup_weight: PickupWeight = 1.0,
    return_weight: ReturnWeight = 1.0,
    vans: VanCount = None,
    seed: Seed = 0,
    cluster: Cluster = None,
    output: Output = None,
) -> None:
    """Count the trips that each stocking policy would have lost on past days."""
    from dockcast.plan import Costs

    with open_city(city, cluster) as opened:
        result = opened.replay(
            start, days, vans=_usual_vans(vans), costs=Costs(pickup_weight, return_weight), seed=seed
        )
    show(result, result.table, output)


@app.command()
def report(
    city: CityPath,
    output: Annotated[Path, Option("-o", "--output", metavar="FILE", help="The page to write.")] = Path("report.html"),
    start: Start = None,
    status: Status = None,
    vans: VanCount = None,
    title: Annotated[str | None, Option(help="By default, the city's folder name.")] = None,
    seed: Seed = 0,
) -> None:
    """Write one page that can be mailed, and opens offline."""
    with open_city(city) as opened:
        result = opened.report(start, status=status, vans=_usual_vans(vans), title=title, seed=seed)
    result.save(output)
    show(result)
    print(f"\nWrote {output}.")
