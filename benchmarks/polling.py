"""A poll after a year of them against one in the first week, and the memory that the year takes.

Usage: polling.py SCRATCH_FOLDER [add] [polls] [commands]

The year is simulated: 500 stations every five minutes, in one Parquet file of 52 million rows.
"""

import json
import shutil
import sys
import time
from pathlib import Path

import numpy as np
import polars as pl
from measure import dockcast_command, python

from dockcast import City
from dockcast.core.clock import DAY, MINUTE, SECOND
from dockcast.core.tables import write_table
from dockcast.simulate import World, operate

WORLD = World(stations=500, days=28, trips_per_day=15_000)
START, INTERVAL, WEEKS = int(WORLD.hours.dt.epoch("us")[0]), 5 * MINUTE, 52
TIMED_POLLS = 300


def make(files):
    """Four simulated weeks, thirteen times over."""
    rows = operate(WORLD, vans=10).status(np.arange(START, WORLD.end, INTERVAL))
    rows = rows.select(WORLD.station_table["station"].gather(rows["station"]), "time", "bikes", "docks")

    def shifted(weeks):
        times = (pl.col("time") + weeks * 7 * DAY).cast(pl.Datetime("us", "UTC"))
        return rows.with_columns(times, is_renting=True, is_returning=True)

    write_table(map(shifted, range(0, WEEKS, 4)), files / "simulated-status.parquet")
    write_table(WORLD.station_table, files / "simulated-stations.csv")
    write_table(shifted(0).head(3 * DAY // INTERVAL * WORLD.stations), files.parent / "simulated-days.parquet")


def feed(instant):
    """A poll's `station_status.json` and `station_information.json`."""
    stations, seconds = WORLD.station_table.rows(named=True), instant // SECOND
    bikes = np.random.default_rng(seconds).integers(WORLD.station_table["capacity"].to_numpy() + 1).tolist()
    status = [
        {"station_id": s["station"], "num_bikes_available": stock, "num_docks_available": s["capacity"] - stock}
        | {"is_installed": True, "is_renting": True, "is_returning": True, "last_reported": seconds - 30}
        for s, stock in zip(stations, bikes, strict=True)
    ]
    information = [
        {"station_id": s["station"], "name": s["name"], "lat": s["latitude"], "lon": s["longitude"]}
        | {"capacity": s["capacity"]}
        for s in stations
    ]
    return [
        json.dumps({"last_updated": seconds, "data": {"stations": rows}}).encode() for rows in (status, information)
    ]


def time_polls(scratch):
    """The two cities take turns, so that both meet the same machine."""
    young, old = City(scratch / "young"), City(scratch / "old")
    for city in (young, old):
        shutil.rmtree(city.path, ignore_errors=True)
    young.add(scratch / "simulated-days.parquet", scratch / "files" / "simulated-stations.csv")
    shutil.copytree(scratch / "year", old.path)
    seconds = {young: [], old: []}
    for _ in range(TIMED_POLLS + 1):
        for city, taken in seconds.items():
            documents = feed(city.snapshot().status_period()[1] + INTERVAL)
            started = time.perf_counter()
            city.add_poll(*documents)
            taken.append(time.perf_counter() - started)
    first_week, after_a_year = (np.array(taken[1:]) * 1e3 for taken in seconds.values())
    for name, summary in (("median", np.median), ("mean", np.mean), ("slowest", np.max)):
        early, late = summary(first_week), summary(after_a_year)
        print(f"{name} poll: {early:.1f} ms in the first week, {late:.1f} ms after a year: {late / early:.2f} times")


def main(scratch, steps):
    files, year = scratch / "files", scratch / "year"
    if not files.exists():
        python(
            "-c",
            f"import sys; sys.path[0] = {sys.path[0]!r}; import polling; polling.make(polling.Path({str(files)!r}))",
        )
    if "add" in steps:
        shutil.rmtree(year, ignore_errors=True)
        print("add, a year:", dockcast_command("add", year, files))
        print(f"on disk: {sum(path.stat().st_size for path in year.rglob('*')) / 1e6:.0f} MB")
    if "commands" in steps:
        print("info:", dockcast_command("info", year))
        print("service, the year:", dockcast_command("service", year, "--from", WORLD.first_day, "--days", 7 * WEEKS))
        print("forecast:", dockcast_command("forecast", year))
    if "polls" in steps:  # last, as a child's peak memory counts what its parent holds
        time_polls(scratch)


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:] or ["add", "commands", "polls"])
