"""`dockcast backtest` against mlforecast with LightGBM, for departures and arrivals.

Usage: station_forecasts.py CITY FIRST_DAY [--departures-only]
"""

import sys
import time
from pathlib import Path

import lightgbm
import numpy as np
import polars as pl
from measure import dockcast_command
from mlforecast import MLForecast
from mlforecast.lag_transforms import RollingMean, SeasonalRollingMean

from dockcast.city.catalog import Folder
from dockcast.city.snapshot import Snapshot
from dockcast.core.clock import DAY, HOUR, parse_moment
from dockcast.core.scores import poisson_deviances, rmse
from dockcast.forecast.known import CityReader
from dockcast.forecast.origins import Origin

DAYS = 28
path, first_day = sys.argv[1:3]
city = Snapshot.of(Folder(Path(path)))
origin = parse_moment(first_day, city.timezone)
history = CityReader(city).training_history(Origin(origin + DAYS * DAY, None), origin - 3 * 365 * DAY)
panel, split = history.panel, history.hour_number(origin)
stations = np.flatnonzero((np.nansum(panel.counts[0, :split], axis=0) > 0) & ~panel.stations["service"].to_numpy())
stations = stations[stations < city.stations.height]
# The peer's lags count rows, so its rows follow the wall clock: otherwise a clock change shifts them by an hour.
clock = history.conditions["time"].head(len(panel.hours)).dt.epoch("us").to_numpy()
rows = clock.searchsorted(np.arange(clock[0], clock[-1] + 1, HOUR))
hours = len(rows)
known = (
    history.conditions[rows]
    .select(
        pl.col("temperature", "humidity", "wind_speed", "precipitation", "holiday").cast(pl.Float32),
        rain=pl.col("condition").is_in(["rain", "snow", "storm"]).cast(pl.Float32),
        hour=pl.col("time").dt.hour(),
        weekday=pl.col("time").dt.weekday(),
    )
    .fill_null(strategy="forward")
    .fill_null(0)
)


def peer(direction):
    counts = np.where(panel.observed[:, None], panel.counts[direction][:, stations], np.nan)[rows]
    filled = counts.copy()
    for hour in np.flatnonzero(~panel.observed[rows]):  # mlforecast needs a row for every hour
        filled[hour] = filled[hour - 168] if hour >= 168 else 0
    table = known[np.tile(np.arange(hours), len(stations))].with_columns(
        unique_id=np.repeat(stations, hours),
        ds=np.tile(np.arange(hours), len(stations)),
        y=np.nan_to_num(filled).T.ravel(),
    )
    model = MLForecast(
        # Without the penalty its forecasts can overflow.
        {
            "rate": lightgbm.LGBMRegressor(
                objective="poisson", n_estimators=300, num_leaves=63, reg_lambda=10, verbose=-1
            )
        },
        freq=1,
        lags=[24, 48, 168, 336],
        lag_transforms={
            24: [RollingMean(24), RollingMean(168), SeasonalRollingMean(24, 7)],
            168: [SeasonalRollingMean(168, 4), SeasonalRollingMean(168, 8, min_samples=1)],
        },
        num_threads=2,
    )
    started = time.perf_counter()
    result = model.cross_validation(table, n_windows=DAYS, h=24, refit=False, static_features=[])
    seconds = time.perf_counter() - started
    actual = counts[result["ds"].to_numpy(), stations.searchsorted(result["unique_id"].to_numpy())]
    actual, rate = actual[~np.isnan(actual)], result["rate"].to_numpy()[~np.isnan(actual)]
    print(
        f"mlforecast, direction {direction}: RMSE {rmse(actual, rate):.3f}, deviance "
        f"{poisson_deviances(actual, rate).mean():.3f}, {seconds:.1f} s"
    )
    return seconds


ours = dockcast_command("backtest", path, "--from", first_day, "--days", DAYS)
print(*(line for line in ours.output.splitlines() if "departures" in line and " station " in line), sep="\n")
print(f"dockcast backtest: {ours}")
theirs = sum(peer(direction) for direction in range(1 if "--departures-only" in sys.argv else 2))
print(f"mlforecast took {theirs / ours.seconds:.1f} times as long")
