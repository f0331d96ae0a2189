"""Fit the default model on a city's hours before a date, and check its intervals over the year that follows.

Usage: demand_intervals.py CITY DATE
"""

import sys
from datetime import datetime, timedelta
from pathlib import Path

import polars as pl

from dockcast import demand
from dockcast.city.catalog import Folder
from dockcast.city.snapshot import Snapshot
from dockcast.demand.city import city_table

if __name__ == "__main__":
    hours, start = city_table(Snapshot.of(Folder(Path(sys.argv[1])))).frame, datetime.fromisoformat(sys.argv[2])
    model = demand.DefaultDemand().fit(hours.filter(pl.col("time") < start))
    year = hours.filter(pl.col("time").is_between(start, start + timedelta(365), closed="left"))
    low, high = model.predict_quantiles(year).T
    count = year["count"].to_numpy()
    print(f"Trips made {count.sum():,.0f}; predicted {model.predict(year).sum():,.0f}.")
    print(f"Sums of the 10th and 90th percentiles: {low.sum():,.0f} and {high.sum():,.0f}.")
    print(f"Hours below the 10th: {(count < low).mean():.0%}. Above the 90th: {(count > high).mean():.0%}.")
