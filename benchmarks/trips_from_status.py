"""Departures estimated from status alone, over those recorded.

python benchmarks/trips_from_status.py FOLDER --from 2021-04-01 --days 30

FOLDER holds `status` and `trips`. Without it, three simulated cities are scored.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import polars as pl

from dockcast import City
from dockcast.city.estimates import read_riders
from dockcast.city.panel import recorded_panel
from dockcast.city.snapshot import STATUS
from dockcast.city.timeline import Timeline
from dockcast.city.timeline.timeline import RUN_IN
from dockcast.core.clock import DAY, HOUR, MINUTE, parse_moment
from dockcast.service import service_report
from dockcast.simulate import World, operate

VAN_JUMP = 5  # the baseline takes a larger fall for a van


def polled(status, period, minutes):
    """Each station's last row at every poll, if that is under a day old."""
    polls = pl.DataFrame({"time": np.arange(period[0] - RUN_IN, period[1], minutes * MINUTE)})
    rows = polls.join(status.select("station").unique(), how="cross").sort("time")
    rows = rows.join_asof(status, on="time", by="station", tolerance=DAY, check_sortedness=False)
    return rows.drop_nulls("bikes").with_columns(changes=False)


def last_reports(status, minutes):
    """The log that a slower collector would have kept: each station's last report in every interval."""
    return status.filter(pl.struct("station", pl.col("time") // (minutes * MINUTE)).is_last_distinct())


def plain_falls(status, period, shape):
    falls = status.with_columns(fall=-pl.col("bikes").diff().over("station"))
    falls = falls.filter(pl.col("fall").is_between(1, VAN_JUMP), pl.col("time") >= period[0])
    return by_hour(falls["time"] - period[0], falls["station"], falls["fall"], shape)


def by_hour(times, stations, weights, shape):
    return np.bincount(times // HOUR * shape[1] + stations, weights, shape[0] * shape[1]).reshape(shape)


def score(label, status, period, recorded):
    """Over the stations that have a trip, and the hours that have both trips and an estimate."""
    timeline = Timeline.of([status], period, np.zeros(recorded.shape[1], bool))
    estimated = read_riders(timeline).trips[0]
    has_trips = ~np.isnan(recorded) & (np.nansum(recorded, axis=0) > 0)
    scored = has_trips & ~np.isnan(estimated)
    row = {"status": label, "scored": recorded[scored].sum() / recorded[has_trips].sum()}
    for name, counts in (("falls", plain_falls(status, period, recorded.shape)), ("dockcast", estimated)):
        row[name] = counts[scored].sum() / recorded[scored].sum()
        row[f"{name} RMSE"] = np.sqrt(np.mean((counts - recorded)[scored] ** 2))
    return row


def real(folder, start, days, scratch):
    city = City(scratch / "city")
    city.add(folder)
    snapshot = city.snapshot()
    first = parse_moment(start, snapshot.timezone)
    period = (first, first + days * DAY)
    panel = recorded_panel(snapshot, period)
    recorded = np.where(panel.observed[:, None], panel.counts[0, :, :-1], np.nan)
    status = pl.concat(snapshot.status((first - RUN_IN, period[1])))
    yield score("as logged", status, period, recorded)
    yield score("last report in each 20 minutes", last_reports(status, 20), period, recorded)
    for minutes in (10, 20, 60):
        yield score(f"polled every {minutes} minutes", polled(status, period, minutes), period, recorded)


def simulated(scratch):
    for world in (World(60, 28, 600, seed=11), World(60, 28, 1_500, seed=12), World(40, 28, 4_000, seed=13)):
        operations, period = operate(world, vans=1), (int(world.hours.dt.epoch("us")[0]), world.end)
        shape = ((period[1] - period[0]) // HOUR, world.stations)
        recorded = by_hour(operations.trips["start"] - period[0], operations.trips["origin"], None, shape)
        for minutes in (5, 20, 60):
            rows = operations.status(np.arange(*period, minutes * MINUTE)).drop_nulls()
            status = pl.concat([STATUS.to_frame(), rows.with_columns(changes=False)], how="diagonal_relaxed")
            label = f"{world.trips_per_day // world.stations} trips a station-day, {minutes} minutes"
            city = City(scratch / f"{world.seed}-{minutes}")
            city.add(rows.with_columns(pl.col("time").cast(pl.Datetime("us", "UTC"))), timezone="Europe/London")
            totals, truth = service_report(city.snapshot()).totals, operations.minutes(*period)
            yield score(label, status.cast(STATUS), period, recorded) | {
                "minutes empty": totals["minutes_empty"] / truth["minutes_empty"].sum(),
                "minutes full": totals["minutes_full"] / truth["minutes_full"].sum(),
                "turned away": totals["trips_turned_away"] / operations.turned_away.height,
                "vans": (totals["bikes_taken_by_vans"] + totals["bikes_left_by_vans"])
                / operations.van_visits["bikes"].abs().sum(),
            }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path)
    parser.add_argument("--from", dest="start", default="2021-04-01")
    parser.add_argument("--days", type=int, default=30)
    given = parser.parse_args()
    with (
        tempfile.TemporaryDirectory() as scratch,
        pl.Config(tbl_cols=-1, tbl_width_chars=200, tbl_rows=-1, fmt_str_lengths=60),
    ):
        rows = real(given.folder, given.start, given.days, Path(scratch)) if given.folder else simulated(Path(scratch))
        print(pl.DataFrame(list(rows)).with_columns(pl.exclude("status").round(3)))
