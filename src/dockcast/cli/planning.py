"""Commands that say which bikes to move."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option, Typer

from dockcast.cli.common import (
    CityPath,
    Cluster,
    DayCount,
    FirstDay,
    Output,
    Seed,
    Status,
    VanCount,
    file_option,
    names,
    numbers,
    open_city,
    show,
    table_option,
)
from dockcast.cli.forecasting import Model
from dockcast.core.errors import DockcastError

if TYPE_CHECKING:
    from dockcast.plan.sheets import Routes

app = Typer()
PickupWeight = Annotated[float, Option(help="What a lost pickup counts for.")]
ReturnWeight = Annotated[float, Option(help="What a lost return counts for.")]
VanCapacity = Annotated[int, Option(help="The bikes that a van holds.")]
StopMinutes = Annotated[float, Option(help="To park and leave.")]
BikeSeconds = Annotated[float, Option(help="To load or unload one bike.")]
Speed = Annotated[float, Option("--speed", help="In km/h, over 1.3 times the straight line.")]
TravelTimes = Annotated[Path | None, Option(metavar="FILE", help="A table of from, to and minutes, or a matrix.")]
DepotBikes = Annotated[int, Option(help="Spare bikes that vans may fetch from the depot.")]
StartLoad = Annotated[int, Option(help="The bikes aboard each van at the start.")]
CollectBroken = Annotated[bool, Option("--collect-broken", help="Bring back the status's broken bikes.")]
WalkMetres = Annotated[float, Option(help="How far riders walk to a neighbour when a station fails them.")]
Rules = Annotated[
    Path | None, Option(metavar="FILE", help="A table of station, and minimum, priority, no_visits or address.")
]
Sheets = Annotated[Path | None, file_option("--sheets", help="Write a page to print for each van: .html or .xlsx.")]
GeoJson = Annotated[Path | None, file_option("--geojson", help="Write the routes as GeoJSON.")]


@app.command()
def plan(
    city: CityPath,
    start: Annotated[
        str | None,
        Option(
            "--from",
            metavar="TIME",
            help="A date, a time or `now`. By default the midnight after the data, or the time of a newer status.",
        ),
    ] = None,
    status: Status = None,
    fleet: Annotated[
        int | None, Option(help="The bikes that there are to place. By default, those in the status.")
    ] = None,
    pickup_weight: PickupWeight = 1.0,
    return_weight: ReturnWeight = 1.0,
    rules: Rules = None,
    model: Model = None,
    vans: VanCount = None,
    van_capacity: VanCapacity = 20,
    shift_hours: Annotated[float, Option(help="From leaving the depot to being back.")] = 6.0,
    stop_minutes: StopMinutes = 2.0,
    bike_seconds: BikeSeconds = 30.0,
    speed_kmh: Speed = 20.0,
    travel_times: TravelTimes = None,
    depot: Annotated[str | None, Option(metavar="LAT,LON", help="By default, the stations' centroid.")] = None,
    depot_bikes: DepotBikes = 0,
    start_load: StartLoad = 0,
    collect_broken: CollectBroken = False,
    stops: Annotated[str | None, table_option("--stops", help="Write the vans' stops as one table.")] = None,
    sheets: Sheets = None,
    geojson: GeoJson = None,
    seed: Seed = 0,
    output: Output = None,
) -> None:
    """Say how many bikes each station should have, which to move, and by what routes."""
    from dockcast.plan import Costs, Vans

    if vans is None and (stops or sheets or geojson or depot_bikes or start_load or collect_broken):
        raise DockcastError(
            "--stops, --sheets, --geojson, --depot-bikes, --start-load and --collect-broken concern routes. "
            "Ask for some with --vans."
        )
    _check_sheets(sheets)
    handling = van_capacity, shift_hours, stop_minutes, bike_seconds, speed_kmh
    home = _position(depot)
    crews = None if vans is None else Vans(vans, *handling, home, travel_times, depot_bikes, start_load, collect_broken)
    costs = Costs(pickup_weight, return_weight)
    with open_city(city) as opened:
        result = opened.plan(
            start, status=status, fleet=fleet, vans=crews, costs=costs, rules=rules, model=model, seed=seed
        )
    _write_routes(result.routes, sheets, geojson)
    if stops:
        _write_table(result.stops, stops, result.routes)
    _show(result, result.stations, output)


@app.command()
def dispatch(
    city: CityPath,
    crews: Annotated[Path, Option(metavar="FILE", help="A table of van, load, and station or latitude and longitude.")],
    start: Annotated[
        str | None, Option("--from", metavar="TIME", help="A time or `now`. By default, that of the latest status.")
    ] = None,
    status: Status = None,
    previous: Annotated[
        Path | None, Option(metavar="FILE", help="The last run's stops. They stay unless a change is clearly better.")
    ] = None,
    skip: Annotated[str | None, Option(metavar="A,B", help="Stations to send nobody to.")] = None,
    walk_metres: WalkMetres = 0.0,
    pickup_weight: PickupWeight = 1.0,
    return_weight: ReturnWeight = 1.0,
    rules: Rules = None,
    model: Model = None,
    van_capacity: VanCapacity = 20,
    shift_hours: Annotated[float, Option(help="The time left to a crew without a shift_end.")] = 6.0,
    stop_minutes: StopMinutes = 2.0,
    bike_seconds: BikeSeconds = 30.0,
    speed_kmh: Speed = 20.0,
    travel_times: TravelTimes = None,
    depot: Annotated[str | None, Option(metavar="LAT,LON", help="Where crews must be by their shift's end.")] = None,
    depot_bikes: DepotBikes = 0,
    collect_broken: CollectBroken = False,
    sheets: Sheets = None,
    geojson: GeoJson = None,
    seed: Seed = 0,
    output: Output = None,
) -> None:
    """Give each van on the road its next stops, with clock times and the trips that they save."""
    from dockcast.plan import Costs, Vans

    _check_sheets(sheets)
    handling = van_capacity, shift_hours, stop_minutes, bike_seconds, speed_kmh
    vans = Vans(1, *handling, _position(depot), travel_times, depot_bikes, collect_broken=collect_broken)
    with open_city(city) as opened:
        result = opened.dispatch(
            crews,
            start,
            status=status,
            vans=vans,
            costs=Costs(pickup_weight, return_weight),
            rules=rules,
            skip=names(skip) or (),
            previous=previous,
            walk_metres=walk_metres,
            model=model,
            seed=seed,
        )
    _write_routes(result.routes, sheets, geojson)
    _show(result, result.stops, output)


@app.command()
def replay(
    city: CityPath,
    start: FirstDay,
    days: DayCount,
    pickup_weight: PickupWeight = 1.0,
    return_weight: ReturnWeight = 1.0,
    vans: VanCount = None,
    daytime: Annotated[
        str | None,
        Option(metavar="FROM-TO", help="Dispatch the vans in these hours, such as 6-22, and never reset the stock."),
    ] = None,
    van_capacity: VanCapacity = 20,
    stop_minutes: StopMinutes = 2.0,
    bike_seconds: BikeSeconds = 30.0,
    speed_kmh: Speed = 20.0,
    travel_times: TravelTimes = None,
    walk_metres: WalkMetres = 0.0,
    seed: Seed = 0,
    cluster: Cluster = None,
    output: Output = None,
) -> None:
    """Count the trips that each way of stocking stations, or of dispatching vans, would have lost on past days."""
    from dockcast.plan import Costs, Vans

    handling = {"stop_minutes": stop_minutes, "bike_seconds": bike_seconds, "speed_kmh": speed_kmh}
    crews = None if vans is None else Vans(vans, van_capacity, travel_times=travel_times, **handling)  # type: ignore[arg-type]
    costs = Costs(pickup_weight, return_weight)
    with open_city(city, cluster) as opened:
        result = opened.replay(
            start, days, vans=crews, costs=costs, daytime=daytime, walk_metres=walk_metres, seed=seed
        )
    show(result, result.table, output)


def _position(depot: str | None) -> tuple[float, float] | None:
    if depot is None:
        return None
    latitude, longitude = numbers(depot, "--depot", "51.5,-0.12", count=2)
    return latitude, longitude


def _check_sheets(sheets: Path | None) -> None:
    from dockcast.plan.sheets import check_sheets_path

    if sheets:
        check_sheets_path(sheets)


def _write_routes(routes: "Routes | None", sheets: Path | None, geojson: Path | None) -> None:
    if routes and sheets:
        routes.write_sheets(sheets)
    if routes and geojson:
        routes.write_geojson(geojson)


def _write_table(table: Any, path: str, routes: "Routes | None") -> None:
    """A workbook gains a sheet for each van."""
    from dockcast.core.tables import write_table

    write_table(table, path, routes.add_worksheets if routes else None)


def _show(result: Any, table: Any, output: str | None) -> None:
    if output and output != "-":
        _write_table(table, output, result.routes)
    show(result, table, output if output == "-" else None)
