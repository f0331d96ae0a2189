"""Commands that say which bikes to move."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option, Typer

from dockcast.cli.common import (
    CityPath,
    Cluster,
    DayCount,
    FirstDay,
    Output,
    Seed,
    Start,
    Status,
    VanCount,
    numbers,
    open_city,
    show,
    table_option,
    usual_vans,
)
from dockcast.core.errors import DockcastError

if TYPE_CHECKING:
    pass

app = Typer()
PickupWeight = Annotated[float, Option(help="What a lost pickup counts for.")]
ReturnWeight = Annotated[float, Option(help="What a lost return counts for.")]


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
        result = opened.replay(start, days, vans=usual_vans(vans), costs=Costs(pickup_weight, return_weight), seed=seed)
    show(result, result.table, output)
