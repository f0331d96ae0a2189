"""A month's service minutes against DuckDB, and the memory that a year takes.

python benchmarks/service.py FOLDER

It makes a year of 5-minute polls at 500 simulated stations in FOLDER, the first time.
"""

import sys
import time
from datetime import date
from pathlib import Path

import duckdb
import numpy as np
import polars as pl
from measure import dockcast_command, python

from dockcast import City
from dockcast.city.timeline import read_timeline
from dockcast.core.clock import DAY, MINUTE, midnight
from dockcast.service.spells import minutes_in_states
from dockcast.simulate import World, operate

WORLD = World(stations=500, days=28, trips_per_day=15_000)
MONTH = (midnight(date(2024, 12, 1), "UTC") - 31 * DAY, midnight(date(2024, 12, 1), "UTC"))
QUERY = """
with held as (
    select station, bikes, docks, is_renting and is_returning as working,
        epoch(coalesce(lead(time) over (partition by station order by time) - time, interval 5 minute)) / 60 as minutes
    from read_parquet(?)
)
select station, sum(minutes) as minutes_observed,
    sum(minutes) filter (working and bikes = 0) as minutes_empty,
    sum(minutes) filter (working and docks = 0) as minutes_full,
    sum(minutes) filter (not working) as minutes_out_of_service
from held where minutes <= 40 group by station
"""
PANEL = "import sys, dockcast, dockcast.city.panel as p; p.build_panel(dockcast.City(sys.argv[1]).snapshot())"


def make(folder):
    """Four simulated weeks, thirteen times over, with each station's time of report."""
    (folder / "files").mkdir(parents=True)
    start = int(WORLD.hours.dt.epoch("us")[0])
    rows = operate(WORLD, vans=10).status(np.arange(start, WORLD.end, 5 * MINUTE)).fill_null(strategy="backward")
    changed = pl.when(pl.col("bikes").diff().fill_null(1) != 0).then("time").forward_fill().over("station")
    rows = rows.with_columns(last_reported=changed // 10**6, is_renting=True, is_returning=True)
    rows = rows.with_columns(WORLD.station_table["station"].gather(rows["station"]))
    month = []
    for block in range(13):
        shift = block * 28 * DAY
        later = rows.with_columns(pl.col("time") + shift, pl.col("last_reported") + shift // 10**6)
        later = later.with_columns(pl.col("time").cast(pl.Datetime("us", "UTC")))
        later.write_parquet(folder / "files" / f"simulated-status-{block:02}.parquet")
        month.append(later.filter(pl.col("time").dt.epoch("us").is_between(*MONTH, closed="left")))
    pl.concat(month).with_columns(pl.col("station").cast(pl.Int32)).write_parquet(folder / "month.parquet")
    WORLD.station_table.write_csv(folder / "files" / "simulated-stations.csv")


def best_of_five(work):
    seconds = []
    for _ in range(6):  # the first loads libraries and compiled code
        started = time.perf_counter()
        result = work()
        seconds.append(time.perf_counter() - started)
    return min(seconds[1:]), result


def minutes_alone(city):
    timeline = read_timeline(city.snapshot(), MONTH)
    return minutes_in_states(timeline.spells, np.array(MONTH), np.arange(timeline.station_count))


def main(folder):
    city = City(folder / "city")
    if not (folder / "files").exists():
        make(folder)
    if not city.path.exists():
        print("add:", dockcast_command("add", city.path, folder / "files", "--timezone", "Europe/London"))
    print("a year's service:", dockcast_command("service", city.path, "--rule", "bay-area"))
    print("a year's panel:", python("-c", PANEL, city.path))
    print(
        "a month's service, as a command:", dockcast_command("service", city.path, "--from", "2024-10-31", "--days", 31)
    )
    peer, expected = best_of_five(lambda: duckdb.execute(QUERY, [str(folder / "month.parquet")]).fetchall())
    print(f"DuckDB, minutes: {peer:.3f} s")
    seconds, minutes = best_of_five(lambda: minutes_alone(city))
    print(f"dockcast, minutes: {seconds:.3f} s, {peer / seconds:.2f} times as fast")
    seconds, _ = best_of_five(lambda: city.service("2024-10-31", 31))
    print(f"dockcast, the whole report: {seconds:.3f} s, {peer / seconds:.2f} times as fast")
    print("minutes empty:", sum(row[2] or 0 for row in expected), "and", minutes["minutes_empty"].sum())


if __name__ == "__main__":
    main(Path(sys.argv[1]))
