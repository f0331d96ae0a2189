"""Departures and arrivals for every station and hour."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

import numpy as np
import polars as pl

from dockcast.city.gaps import day_numbers, in_service, observed_hours
from dockcast.city.snapshot import ALL_TIME, Snapshot
from dockcast.city.stations import NO_STATION
from dockcast.core.clock import DAY, HOUR, hour_grid, midnight, moment_at
from dockcast.core.errors import DockcastError

DIRECTIONS = ("departures", "arrivals")
DENSE_SHARE = 0.7
STATUS_HOLDS = HOUR  # how long a snapshot is believed, if no other follows


@dataclass
class Panel:
    """Hourly counts from a local midnight on. NaN is an hour for which a file of counts has no row."""

    hours: pl.Series
    stations: pl.DataFrame  # the city's, then a last row for trips without a station
    counts: np.ndarray  # direction, hour, station
    unsure: tuple[int, ...] = ()  # hours that the clocks repeat, for which a file has one row: it may hold one or both
    blocked: np.ndarray | None = None  # the share of each hour that a station was empty, or full

    @property
    def start(self) -> int:
        return int(self.hours.dt.epoch("us")[0])

    @property
    def timezone(self) -> str:
        return str(self.hours.dtype.time_zone)  # type: ignore[attr-defined]

    def before(self, instant: int) -> "Panel":
        """What was known at a time. Gaps and closures are judged afresh, from that alone."""
        stop = max((instant - self.start) // HOUR, 0)
        blocked = None if self.blocked is None else self.blocked[:, :stop]
        earlier = replace(self, hours=self.hours[:stop], counts=self.counts[:, :stop], blocked=blocked)
        earlier.totals, earlier.day = self.totals[:, :stop], self.day[:stop]  # each hour's own, so no need to redo them
        return earlier

    @cached_property
    def day(self) -> np.ndarray:
        return day_numbers(self.hours)

    @cached_property
    def totals(self) -> np.ndarray:
        """Direction by hour, for the system without its service entries."""
        public = ~self.stations["service"].to_numpy()
        blocks = [self.counts[:, start : start + 2_000] for start in range(0, max(len(self.hours), 1), 2_000)]
        sums = [np.where(np.isnan(b).all(axis=2), np.nan, np.nan_to_num(b) @ public.astype(np.float32)) for b in blocks]
        totals = np.concatenate(sums, axis=1).astype(float)
        totals[:, [hour for hour in self.unsure if hour < len(self.hours)]] = np.nan
        return totals

    @property
    def demand(self) -> np.ndarray:
        """The system's departures by hour or, if the files have none, its arrivals."""
        return self.totals[0] if np.nansum(self.totals[0]) else self.totals[1]

    @cached_property
    def observed(self) -> np.ndarray:
        return observed_hours(self.demand, self.hours)

    @cached_property
    def daily(self) -> np.ndarray:
        """Days by stations: departures and arrivals together."""
        edges = np.flatnonzero(np.diff(self.day, prepend=-1, append=-1))
        days = [np.nansum(self.counts[:, start:stop], axis=(0, 1)) for start, stop in pairwise(edges)]
        return np.array(days).reshape(-1, self.stations.height)

    @cached_property
    def in_service(self) -> np.ndarray:
        """Days by stations."""
        return in_service(self.daily, np.bincount(self.day, self.observed) >= 12)

    @property
    def end(self) -> int:
        """The end of the last hour that has data."""
        return self.start + (int(np.flatnonzero(self.observed).max(initial=-1)) + 1) * HOUR

    def tables(self) -> Iterator[pl.DataFrame]:
        """The counts table, in pieces. It has zeros where a station was open and the files complete, and no others."""
        step = max(1_000_000 // self.stations.height, 1)
        for start in range(0, len(self.hours), step):
            counts, rows = self.counts[:, start : start + step], slice(start, start + step)
            known = self.observed[rows, None] & self.in_service[self.day[rows]] & ~np.isnan(counts).all(axis=0)
            hour, station = np.nonzero(known | (counts > 0).any(axis=0))
            columns = [
                pl.Series(name, counts[side, hour, station], nan_to_null=True).cast(pl.Int64)
                for side, name in enumerate(DIRECTIONS)
            ]
            yield pl.DataFrame([self.stations["station"].gather(station), self.hours.gather(start + hour), *columns])


def data_period(city: Snapshot) -> tuple[int, int]:
    """From the local midnight before the first trip or count to the one after the last."""
    city.require("trips", "counts", purpose="this")
    sources = city.catalog.of_kind("trips", "counts")
    days = [
        moment_at(time, "UTC" if source.clock == "local" else city.timezone).date()
        for source in sources
        for time in (source.first, source.last)
    ]
    after = moment_at(midnight(max(days), city.timezone) + DAY + 2 * HOUR, city.timezone).date()
    return midnight(min(days), city.timezone), midnight(after, city.timezone)


def build_panel(city: Snapshot, period: tuple[int, int] = ALL_TIME) -> Panel:
    """Count the city's trips, and fill the hours that they lack from files of counts."""
    first, last = data_period(city)
    start = midnight(moment_at(min(max(first, period[0]), last - 1), city.timezone).date(), city.timezone)
    end = min(last, period[1])
    if end <= start:
        raise DockcastError(
            f"The city's data starts on {moment_at(first, city.timezone):%Y-%m-%d}, and there is none before the time "
            "asked for. Give a later --from."
        )
    hours = hour_grid(start, end, city.timezone)
    no_station = pl.DataFrame({"station": [NO_STATION], "name": [NO_STATION], "service": [False]})
    stations = pl.concat([city.stations, no_station], how="diagonal")
    counts = np.zeros((2, len(hours), stations.height), np.float32)
    for rides in city.rides([], (start - DAY, end)):
        for side, name in enumerate(("start", "end")):
            ended = rides.drop_nulls(name)
            _accumulate(counts[side], (ended[name].to_numpy() - start) // HOUR, ended[f"{name}_station"].to_numpy())
    panel = Panel(hours, stations, counts)
    if city.sources_in("counts", (start, end)):
        lacking = ~panel.observed
        given, unsure = _given_counts(city, start, counts.shape)
        if city.catalog.of_kind("trips"):
            lacking &= ~np.isnan(given).all(axis=(0, 2))
            counts[:, lacking] = given[:, lacking]
        panel = Panel(
            hours,
            stations,
            counts if city.catalog.of_kind("trips") else given,
            tuple(hour for hour in unsure if lacking[hour]),
        )
    if city.sources_in("status", (start, end)):
        panel.blocked = _blocked(city, start, counts.shape)
    return panel


def _accumulate(grid: np.ndarray, hour: np.ndarray, station: np.ndarray, weights: np.ndarray | None = None) -> None:
    inside = (hour >= 0) & (hour < len(grid))
    amounts = np.float32(1) if weights is None else weights[inside].astype(np.float32)
    np.add.at(grid.reshape(-1), hour[inside] * grid.shape[1] + station[inside], amounts)


def _given_counts(city: Snapshot, start: int, shape: tuple[int, ...]) -> tuple[np.ndarray, list[int]]:
    """A file that lists its zeros leaves the rest unknown. One that lists none means zero where it is silent."""
    counts, known = np.zeros(shape, np.float32), np.zeros(shape, bool)
    unsure: list[int] = []
    for rows in city.rows("counts", (start, start + shape[1] * HOUR)):
        if rows.is_empty():
            continue
        hour, station = (rows["time"].to_numpy() - start) // HOUR, rows["station"].to_numpy()
        lists_zeros = (rows["departures"].fill_null(0) + rows["arrivals"].fill_null(0) == 0).any()
        used_hours, used_stations = np.bincount(hour) > 0, np.bincount(station) > 0
        is_dense = lists_zeros and rows.height >= DENSE_SHARE * used_hours.sum() * used_stations.sum()
        repeated = rows.filter("alone")["time"].unique()
        if (rows["time"].is_in((repeated + HOUR).implode()).sum() if len(repeated) else 1) == 0:
            unsure += [(time - start) // HOUR + second for time in repeated for second in (0, 1)]
        for side, name in enumerate(DIRECTIONS):
            if not rows[name].count():
                continue
            _accumulate(counts[side], hour, station, rows[name].fill_null(0).to_numpy())
            if not is_dense:
                known[side, hour.min() : hour.max() + 1] = True
            known[side, hour, station] = rows[name].is_not_null().to_numpy()
    counts[~known] = np.nan
    return counts, unsure


def _blocked(city: Snapshot, start: int, shape: tuple[int, ...]) -> np.ndarray:
    """Each snapshot stands until the station's next one. A station that is not renting has no bike to give."""
    columns = ["station", "time", "bikes", "docks", "renting", "returning"]
    status = pl.concat(rows.select(columns) for rows in city.rows("status", (start, start + shape[1] * HOUR))).sort(
        "station", "time"
    )
    until = pl.min_horizontal(pl.col("time").shift(-1).over("station"), pl.col("time") + STATUS_HOLDS)
    status = status.with_columns(until=until)
    blocked = np.zeros(shape, np.float32)
    for side, stuck in enumerate(
        ((pl.col("bikes") == 0) | ~pl.col("renting"), (pl.col("docks") == 0) | ~pl.col("returning"))
    ):
        spells = status.filter(stuck)
        begin, finish = spells["time"].to_numpy() - start, spells["until"].to_numpy() - start
        for hour in (begin // HOUR, begin // HOUR + 1):
            inside = np.minimum(finish, (hour + 1) * HOUR) - np.maximum(begin, hour * HOUR)
            _accumulate(blocked[side], hour, spells["station"].to_numpy(), np.maximum(inside, 0) / HOUR)
    return blocked.clip(0, 1)
