"""Writing a simulated city as the files that an operator would publish."""

from datetime import timedelta
from pathlib import Path

import polars as pl

from dockcast.core.atomic import replacing
from dockcast.core.clock import SECOND, zoned
from dockcast.core.errors import DockcastError
from dockcast.core.progress import track
from dockcast.simulate.docks import limited_by_docks
from dockcast.simulate.world import TIMEZONE, World

MARKER = ".simulated"
OUR_FILES = ("simulated-*.csv", "trips/simulated-*.csv", "status/simulated-*.csv")


def write_files(world: World, folder: Path, *, docks: bool = False, tfl_layout: bool = False) -> int:
    """Write stations, weather and weekly trips, replacing an earlier simulation's. Return the number of trips.

    With `docks`, empty and full stations turn riders away, and their status is written too.
    """
    if folder.exists() and not (folder / MARKER).exists() and (folder.is_file() or any(folder.iterdir())):
        raise DockcastError(f"{folder} already holds other files. Name a new or empty folder for the simulated ones.")
    folder.mkdir(parents=True, exist_ok=True)
    (folder / MARKER).touch()
    for old in [file for pattern in OUR_FILES for file in folder.glob(pattern)]:
        old.unlink()
    stations = world.station_table
    _save(stations.rename({"station": "id", "capacity": "docks"}), folder / "simulated-stations.csv")
    weather = world.weather.rename(
        {"temperature": "temperature (°C)", "precipitation": "precipitation (mm)", "cloud_cover": "cloud cover (%)"}
    )
    past = pl.col("time").dt.epoch("us") < world.end
    _save(weather.filter(past).with_columns(source=pl.lit("observed")), folder / "simulated-weather.csv")
    _save(weather.filter(~past), folder / "simulated-weather-forecast.csv")

    written = 0
    for number, trips in enumerate(track(world.weeks(), (world.days + 6) // 7, "Simulating weeks")):
        name = f"simulated-{world.first_day + timedelta(7 * number)}.csv"
        if docks and trips.height:
            trips, status = limited_by_docks(world, trips)
            status = status.with_columns(stations["station"].gather(status["station"]), zoned(status["time"], TIMEZONE))
            _save(status, folder / "status" / name)
        bikes = pl.Series(world.random(5, number).integers(1, 20 * world.stations, trips.height))
        table = trips.select(
            (pl.int_range(pl.len()) + written + 100_000_001).alias("Rental Id"),
            ((pl.col("end") - pl.col("start")) // SECOND).alias("Duration"),
            bikes.alias("Bike Id"),
            *_side(trips, stations, "End", "destination"),
            *_side(trips, stations, "Start", "origin"),
            pl.when("casual").then(pl.lit("Casual")).otherwise(pl.lit("Member")).alias("User Type"),
        )
        if tfl_layout:
            _save(table.drop("User Type"), folder / "trips" / name, "%d/%m/%Y %H:%M")
        else:
            _save(table, folder / "trips" / name, "%Y-%m-%d %H:%M:%S")
        written += trips.height
    return written


def _side(trips: pl.DataFrame, stations: pl.DataFrame, side: str, column: str) -> list[pl.Series]:
    return [
        zoned(trips[side.lower()], TIMEZONE).dt.replace_time_zone(None).alias(f"{side} Date"),
        stations["station"].gather(trips[column]).alias(f"{side}Station Id"),
        stations["name"].gather(trips[column]).alias(f"{side}Station Name"),
    ]


def _save(table: pl.DataFrame, path: Path, times: str = "%Y-%m-%dT%H:%M%:z") -> None:
    with replacing(path) as scratch:
        table.write_csv(scratch, datetime_format=times)
