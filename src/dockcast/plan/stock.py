"""The bikes and working docks at each station now."""

import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import polars as pl

from dockcast.city.snapshot import STATUS, Snapshot
from dockcast.city.timeline import virtual_stations
from dockcast.core.clock import DAY, HOUR, MINUTE, moment_at, readings
from dockcast.core.errors import DockcastError, some
from dockcast.core.frames import as_polars
from dockcast.core.notices import Notice
from dockcast.plan.inputs import about, station_numbers
from dockcast.read.files import contents
from dockcast.read.raw import ReadOptions
from dockcast.read.recognise import read_file

FRESH_FOR = 30 * MINUTE  # half as long again as the slowest polling in common use
QUIET_FOR = DAY  # a station that has not reported for longer is named
STANDS_FOR = 7 * DAY  # in a log of changes. A station that polls have not listed for `QUIET_FOR` has left the feed


@dataclass
class Stock:
    """A city's stations at one moment.

    Attributes:
        time: When the status was taken, in microseconds, or None for an undated table.
        stations: The city's table of stations, in its order, with these columns added:

            - `bikes`: usable bikes, null if the status does not say.
            - `working_docks`: usable bikes and free docks together or, failing that, the capacity less what is broken.
              Null if unknown. It is below `bikes` only at a station that is over capacity.
            - `broken_bikes`, `renting`, `returning`, `virtual`.
            - `state`: `open`, or the first that applies of `absent` (not in the status), `virtual` (it has no docks),
              `closed` (not renting, not taking returns, or without a bike or a dock) and `unsized` (docks unknown).
        notices: `stale-status`, `unreadable-status` and `unknown-stations` on the status as a whole, and
            `stale-stations`, `closed-stations`, `virtual-stations` and `over-capacity`. Which absent, unsized or new
            stations matter depends on the use: see `gaps`.
    """

    time: int | None
    stations: pl.DataFrame
    notices: list[Notice]

    def gaps(self, has_history: pl.Series) -> list[Notice]:
        """Notices of stations that the status lacks, whose docks are unknown, or that the forecast has never seen."""
        stations, state = self.stations, self.stations["state"]
        return [
            *about("absent-stations", "Not in the status", stations.filter(has_history & (state == "absent"))),
            *about("unknown-capacity", "Their docks are unknown", stations.filter(state == "unsized")),
            *about(
                "new-stations", "New, with no history of their own", stations.filter(~has_history & (state == "open"))
            ),
        ]


def stock_now(city: Snapshot, status: Any = None, at: int | None = None, *, fresh_for: int = FRESH_FOR) -> Stock | None:
    """Each station's last row of status. A quiet station's row stands.

    Args:
        city: The city.
        status: A file or frame to use instead of the city's own status. It needs `station` and `bikes`.
        at: The instant, in microseconds. A row of that very instant counts. By default, the latest status.
        fresh_for: A status further than this from `at` gets a notice.

    Returns:
        The stock, or None if no status is given and the city has none by then.
    """
    notices: list[Notice] = []
    if status is not None:
        rows = _given(city, status, at, notices)
    elif (period := city.status_period()) is None or (at is not None and at < period[0]):
        return None
    else:
        rows = city.status_at(period[1] if at is None else at)
    time: int | None = rows.select(pl.max("time")).item()
    if time is not None and status is None:
        rows = rows.filter(time - pl.col("time") <= pl.when("changes").then(STANDS_FOR).otherwise(QUIET_FOR))
    if time is not None and at is not None and abs(at - time) > fresh_for:
        notices.append(_stale(time, at, city.timezone))
    known = city.stations if time is None else city.stations_at(time if at is None else at)
    stations = _with_state(known.with_columns(virtual=virtual_stations(city)), rows)
    silent = pl.lit(False) if time is None else pl.col("heard") < time - QUIET_FOR
    for code, words, which in (
        ("stale-stations", "Stale status, from over a day before the rest", silent),
        ("closed-stations", "Not renting or not taking returns", pl.col("state") == "closed"),
        ("virtual-stations", "Virtual, with no docks to fill", pl.col("state") == "virtual"),
        ("over-capacity", "Stock above capacity, valued as full", pl.col("bikes") > pl.col("working_docks")),
    ):
        notices += about(code, words, stations.filter(which))
    return Stock(time, stations.drop("heard"), notices)


def _stale(time: int, at: int, timezone: str) -> Notice:
    gap = abs(at - time)
    length = f"{gap // MINUTE} minutes" if gap < 2 * HOUR else f"{gap // HOUR:,} hours"
    return Notice(
        "stale-status",
        f"The status is stale: it is from {moment_at(time, timezone):%Y-%m-%d %H:%M}, {length} "
        f"{'before' if time < at else 'after'} the start.",
    )


def _with_state(stations: pl.DataFrame, rows: pl.DataFrame) -> pl.DataFrame:
    numbers = pl.DataFrame({"station": pl.int_range(stations.height, dtype=pl.Int32, eager=True)})
    rows = numbers.join(rows, "station", how="left", maintain_order="left").select(
        pl.col("bikes", "docks", "broken_bikes", "broken_docks").cast(pl.Int64),
        "renting",
        "returning",
        heard=pl.coalesce("reported", "time"),
        stated=pl.col("capacity"),
    )
    bikes, docks, capacity = pl.col("bikes"), pl.col("docks"), pl.coalesce("stated", "capacity")
    is_virtual = pl.col("virtual")
    working = (
        pl.when(is_virtual)
        .then(None)
        .when(docks.is_null())
        .then((capacity - pl.sum_horizontal("broken_bikes", "broken_docks")).clip(0))
        .when(docks == 0)  # bikes may stand beside a full station
        .then(pl.min_horizontal(bikes, capacity))
        .otherwise(bikes + docks)
    )
    state = pl.coalesce(
        pl.when(condition).then(pl.lit(name))
        for name, condition in {
            "absent": bikes.is_null(),
            "virtual": is_virtual,
            "closed": ~pl.col("renting") | ~pl.col("returning") | (working == 0),
            "unsized": working.is_null(),
            "open": pl.lit(True),
        }.items()
    )
    return (
        stations.hstack(rows)
        .with_columns(pl.col("broken_bikes").fill_null(0), working_docks=working.cast(pl.Int64), state=state)
        .drop("docks", "broken_docks", "stated")
    )


def _given(city: Snapshot, status: Any, at: int | None, notices: list[Notice]) -> pl.DataFrame:
    """A file's or frame's `STATUS` row for each station: the last by `at` or, if it has none by then, its first."""
    with tempfile.TemporaryDirectory() as scratch:
        path = status if isinstance(status, str | Path) else Path(scratch) / "status.parquet"
        if path is not status:
            as_polars(status).write_parquet(path)
        result = read_file(contents(Path(path))[0], ReadOptions(), as_status=True)
    reading = result.reading
    assert reading.places is not None
    if result.rejects.height:
        lines = some(f"line {line} ({why})" for line, why in result.rejects.rows())
        notices.append(Notice("unreadable-status", f"Rows of the status that could not be read: {lines}."))
    spelt = reading.places.select(pl.coalesce("id", "name")).to_series()
    numbers = station_numbers(city, spelt)
    if not numbers.count():
        raise DockcastError(
            f"None of the status's stations ({some(spelt)}) is in the city. "
            "Add the feed's station_information.json to it first."
        )
    if len(unknown := spelt.filter(numbers.is_null())):
        words = f"Unknown station ids in the status, left out: {some(unknown)}."
        notices.append(Notice("unknown-stations", words, tuple(unknown)))
    rows = reading.rows.join(
        reading.places.select("place", station=numbers).drop_nulls(), "place", maintain_order="left"
    )
    if reading.clock != "utc" and not rows["time"].has_nulls():
        rows = rows.with_columns(time=readings(rows["time"].to_numpy(), city.timezone)[0])
    rows = pl.concat([STATUS.to_frame(), rows], how="diagonal_relaxed").cast({"station": pl.Int32})
    time = pl.col("time")
    if at is not None:
        rows = rows.filter(time.is_null() | (time <= at) | (time == time.min().over("station")))
    return rows.sort("time", maintain_order=True).unique("station", keep="last").select(STATUS.names())
