"""The time of one dispatch from a fitted forecaster, with vans at stations drawn at random.

Usage: dispatch.py CITY TIME VANS
"""

import sys
import time

import polars as pl

from dockcast import City

city, moment, count = City(sys.argv[1]), sys.argv[2], int(sys.argv[3])
model = city.fit_forecaster(moment)
stations = city.table("stations").drop_nulls(["latitude", "capacity"])
crews = stations.sample(count, seed=0).select("station", van=pl.int_range(count), load=pl.int_range(count) % 20)
for call in ("first", "second"):
    started = time.perf_counter()
    stops = city.dispatch(crews, moment, model=model).stops
    print(
        f"{call} call: {stops.height} stops among {stations.height} stations in {time.perf_counter() - started:.2f} s"
    )
