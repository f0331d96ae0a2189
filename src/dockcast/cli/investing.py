"""Commands that say where docks, bikes and vans pay."""

from pathlib import Path
from typing import Annotated

from typer import Option, Typer

from dockcast.cli.common import CityPath, Cluster, Output, Seed, open_city, show, table_option
from dockcast.cli.planning import BikeSeconds, PickupWeight, ReturnWeight, Speed, StopMinutes, TravelTimes, VanCapacity

app = Typer()
Until = Annotated[
    str | None,
    Option("--from", metavar="DATE", help="Use the days before this one. By default, the day after the data."),
]
ChoosingDays = Annotated[int | None, Option("--days", help="How many of the latest days to use. By default 56.")]


@app.command()
def docks(
    city: CityPath,
    start: Until = None,
    add: Annotated[int | None, Option(help="The new docks to place.")] = None,
    move: Annotated[
        int | None, Option(help="The most docks to move between stations. With no --add, by default one in forty.")
    ] = None,
    module: Annotated[int, Option(help="Docks come and go in modules of this many.")] = 1,
    max_gain: Annotated[int, Option(help="The most docks that a station gains.")] = 20,
    max_loss: Annotated[int, Option(help="The most docks that a station loses.")] = 16,
    min_docks: Annotated[int, Option(help="The fewest docks that a station keeps.")] = 8,
    limits: Annotated[
        Path | None, Option(metavar="FILE", help="Stations' own limits: a table of station, min_docks and max_docks.")
    ] = None,
    days: ChoosingDays = None,
    check_days: Annotated[
        int | None, Option(help="Check on this many days from --from. By default, the 28 before those that choose.")
    ] = None,
    pickup_weight: PickupWeight = 1.0,
    return_weight: ReturnWeight = 1.0,
    curve: Annotated[str | None, table_option("--curve", help="Write the trips saved against docks.")] = None,
    seed: Seed = 0,
    output: Output = None,
) -> None:
    """Say where to add docks, or move them, and what that saves on days that did not choose."""
    from dockcast.core.tables import write_table
    from dockcast.invest import Limits
    from dockcast.plan import Costs

    sizes, costs = Limits(module, max_gain, max_loss, min_docks, limits), Costs(pickup_weight, return_weight)
    with open_city(city) as opened:
        result = opened.docks(
            start, add=add, move=move, limits=sizes, days=days, check_days=check_days, costs=costs, seed=seed
        )
    if curve is not None:
        write_table(result.curve, curve)
    show(result, result.stations, output)


@app.command()
def fleet(
    city: CityPath,
    start: Until = None,
    days: ChoosingDays = None,
    vans: Annotated[
        int | None, Option(help="The most vans to try. By default one for 45 stations, and at least 4.")
    ] = None,
    daytime: Annotated[str, Option(metavar="FROM-TO", help="The hours in which the vans work.")] = "6-22",
    van_days: Annotated[int, Option(help="On how many of the latest days vans are tried. With 0, none are.")] = 7,
    policy: Annotated[
        str, Option(metavar="greedy|dispatch", help="Who directs the vans. `dispatch` is better and slower.")
    ] = "greedy",
    van_capacity: VanCapacity = 20,
    stop_minutes: StopMinutes = 2.0,
    bike_seconds: BikeSeconds = 30.0,
    speed_kmh: Speed = 20.0,
    travel_times: TravelTimes = None,
    pickup_weight: PickupWeight = 1.0,
    return_weight: ReturnWeight = 1.0,
    seed: Seed = 0,
    cluster: Cluster = None,
    output: Output = None,
) -> None:
    """Count lost trips against the number of bikes and of vans, and what one more of each saves."""
    from dockcast.invest.fleet import usual_van_count
    from dockcast.plan import Costs, Vans

    handling = {"stop_minutes": stop_minutes, "bike_seconds": bike_seconds, "speed_kmh": speed_kmh}
    costs = Costs(pickup_weight, return_weight)
    with open_city(city, cluster) as opened:
        count = usual_van_count(opened.snapshot()) if vans is None else vans
        most = Vans(count, van_capacity, travel_times=travel_times, **handling)  # type: ignore[arg-type]
        result = opened.fleet(
            start, days=days, vans=most, daytime=daytime, van_days=van_days, policy=policy, costs=costs, seed=seed
        )
    show(result, result.table, output)
