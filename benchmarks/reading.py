"""`dockcast add` on a simulated year of London in TfL's 2021 layout, against one DuckDB query.

Usage: reading.py SCRATCH_FOLDER
"""

import shutil
import sys
from pathlib import Path

from measure import dockcast_command, python

scratch = Path(sys.argv[1])
files, city = scratch / "tfl", scratch / "tfl-city"
if not files.exists():
    # Longer names bring the rows to the size of TfL's.
    python("-c", f"""
import pathlib, polars as pl
from dockcast.simulate import World, write_files
world = World(800, 371, 37_100)
world.station_table = world.station_table.with_columns(pl.col("name") + ", Old Borough")
write_files(world, pathlib.Path({str(files)!r}), tfl_layout=True)""")  # fmt: skip
*year, last_week = sorted((files / "trips").iterdir())
print(f"{len(year)} files, {sum(path.stat().st_size for path in year) / 1e9:.2f} GB")

query = f"""set preserve_insertion_order=false; copy (select distinct on ("Rental Id") *
from read_csv({list(map(str, year))}, timestampformat='%d/%m/%Y %H:%M')) to '{scratch}/out.parquet'"""


def best_of_two(run):
    return min((run() for _ in range(2)), key=lambda result: result.seconds)


def add(paths):
    shutil.rmtree(city, ignore_errors=True)
    return dockcast_command("add", city, *paths, "--timezone", "Europe/London")


peer = best_of_two(lambda: python("-c", f"import duckdb; duckdb.sql({query!r})"))
print(f"DuckDB: {peer}")
print(f"dockcast add, a quarter: {add(year[:13])}")
ours = best_of_two(lambda: add(year))
print(f"dockcast add, the year: {ours}")
print(f"{ours.output}DuckDB took {peer.seconds / ours.seconds:.2f} times as long")

timing = f"""
import time, dockcast, dockcast.city.update, filelock
city = dockcast.City({str(city)!r})
started = time.perf_counter()
city.add({str(last_week)!r})
print(time.perf_counter() - started)"""
week = float(python("-c", timing).output)
print(f"one more week, within the process: {week:.2f} s, {week / ours.seconds:.1%} of the year's time")
