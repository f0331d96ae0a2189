"""Departures forecast from trips, from trips and status, and from status alone, scored against the recorded trips.

Usage: forecast_from_status.py FIRST_DAY TRIPS_CITY BOTH_CITY STATUS_CITY
"""

import sys
from datetime import date

import polars as pl

from dockcast import City
from dockcast.core.scores import poisson_deviances

DAYS = 14
first_day, *paths = sys.argv[1:]
counts = City(paths[0]).table("counts").select("station", "time", actual="departures")
# Some stations' trips have lost their id for a month, so only those with a trip in the month can be scored.
in_month = pl.col("time").dt.date().dt.month_start() == date.fromisoformat(first_day).replace(day=1)
used = counts.filter(in_month, pl.col("actual") > 0, pl.col("station") != "(no station)").select("station").unique()

results = {
    name: City(path).backtest(first_day, DAYS) for name, path in zip(("trips", "both", "status"), paths, strict=True)
}
table = used.join(results["trips"].forecasts.select("station", "time"), "station")
for name, result in results.items():
    table = table.join(
        result.forecasts.select("station", "time", pl.col("departures").alias(name)), ["station", "time"]
    )
table = table.join(counts, ["station", "time"], how="left").fill_null(0)
for name, result in results.items():
    own = result.scores.filter(model="default", level="station", direction="departures")["deviance"].item()
    common = poisson_deviances(table["actual"].to_numpy(), table[name].to_numpy()).mean()
    print(f"{name}: its own backtest {own:.4f}; against trips at {table['station'].n_unique()} stations {common:.4f}")
