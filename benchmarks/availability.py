"""`dockcast backtest --availability` against the LightGBM peer, and the time of a fitted model's refresh.

    python benchmarks/availability.py CITY FIRST_DAY [DAYS]
    python benchmarks/availability.py CITY

Both backtests are whole processes, from the city's folder to a file of forecasts. They are scored on the same rows.
"""

import sys
import tempfile
import time
from pathlib import Path

import polars as pl
from measure import dockcast_command, python

from dockcast import City
from dockcast.availability import AvailabilityModel
from dockcast.availability.scores import calibration

KEYS = ["station", "origin", "minutes"]
BRIER = (((pl.col("p_empty") - pl.col("is_empty")) ** 2 + (pl.col("p_full") - pl.col("is_full")) ** 2) / 2).mean()
RMSE = ((pl.col("bikes") - pl.col("actual_bikes")) ** 2).mean().sqrt()


def backtests(city, first_day, days=14):
    with tempfile.TemporaryDirectory() as scratch:
        ours, peers, baselines = (Path(scratch) / f"{name}.parquet" for name in ("ours", "peers", "baselines"))
        options = ["--from", first_day, "--days", days, "--availability", "-o", ours, "--by-horizon", baselines]
        run = dockcast_command("backtest", city, *options)
        peer = python(Path(__file__).with_name("availability_peer.py"), city, first_day, days, peers)
        ours, peers, baselines = map(pl.read_parquet, (ours, peers, baselines))
    ours = ours.drop_nulls("actual_bikes")
    peers = ours.select(*KEYS, "actual_bikes", "is_empty", "is_full").join(peers, KEYS)
    assert peers.height == ours.height
    by_horizon = peers.group_by("minutes").agg(model=pl.lit("lightgbm"), forecasts=pl.len(), brier=BRIER, rmse=RMSE)
    scores = pl.concat([baselines, by_horizon.sort("minutes")], how="diagonal_relaxed")
    weight = pl.col("forecasts") / pl.sum("forecasts")
    whole = scores.group_by("model").agg(brier=weight.dot("brier"), rmse=weight.dot(pl.col("rmse") ** 2).sqrt())
    brier, judged = dict(whole.select("model", "brier").rows()), calibration(ours).filter(pl.col("share") >= 0.01)
    print(run.output.split("\n\n")[1])
    print(whole.join(scores.pivot("minutes", index="model", values="brier"), "model").sort("brier"))
    print(f"Brier score below the better peer's: {1 - brier['dockcast'] / min(brier['queue'], brier['lightgbm']):.1%}")
    print(f"widest gap in calibration: {(judged['chance'] - judged['outcome']).abs().max():.3f}")
    print(f"dockcast: {run}; LightGBM: {peer}; {peer.seconds / run.seconds:.2f} times as fast")


def refresh(path):
    city = City(path)
    model = AvailabilityModel.fit(city.snapshot())
    for minutes in ([30, 60, 120, 180], [720]):
        seconds = []
        for _ in range(3):
            started = time.perf_counter()
            result = model.on(city.snapshot()).predict(minutes=minutes)
            seconds.append(time.perf_counter() - started)
        print(
            f"{result.stations.height:,} stations to {minutes[-1]} minutes: the slowest of 3 took {max(seconds):.2f} s"
        )


if __name__ == "__main__":
    (backtests if sys.argv[2:] else refresh)(*sys.argv[1:])
