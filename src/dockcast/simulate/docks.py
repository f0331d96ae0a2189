"""Riders and vans at stations that can run empty or full, with the truth that a feed only samples."""

import heapq
from dataclasses import dataclass

import numpy as np
import polars as pl

from dockcast.core.clock import MINUTE, QUARTER, SECOND
from dockcast.simulate.world import World

RESET_HOUR = 3  # every station is set half full then
VAN_HOURS = (7, 20)  # the first and last in which a daytime van makes a round
VAN_CAPACITY = 20
VAN_DRIVE = 20 * MINUTE
RESET, VAN_TAKES, VAN_LEAVES, ARRIVAL, DEPARTURE = range(5)  # events of one instant happen in this order
LAST_INSTANT = 1 << 62


@dataclass
class Operations:
    """What happened. Stations are rows of the world's table, and times are UTC microseconds.

    Attributes:
        capacity: Docks by station.
        trips: The trips that found a bike, with the `destination` where they found a dock.
        turned_away: `station`, `time` and `side` (`pickup` or `return`) of each rider who found no bike, or no dock.
        stock: `station`, `time`, `bikes`, `change` and `by_van`, at the start and after each change, in order.
    """

    capacity: np.ndarray
    trips: pl.DataFrame
    turned_away: pl.DataFrame
    stock: pl.DataFrame

    @property
    def van_visits(self) -> pl.DataFrame:
        """`station`, `time` and `bikes`, which is positive where a van left some."""
        return self.stock.filter("by_van", pl.col("change") != 0).select("station", "time", bikes="change")

    def status(self, polls: np.ndarray) -> pl.DataFrame:
        """`station`, `time`, `bikes` and `docks` as a feed would give them at each of `polls`."""
        count = len(self.capacity)
        rows = pl.DataFrame({"station": np.tile(np.arange(count), len(polls)), "time": np.repeat(polls, count)})
        shown = self.stock.select("station", "bikes", time=pl.col("time") + ~pl.col("by_van"))  # riders show just after
        rows = rows.join_asof(shown.sort("time", maintain_order=True), on="time", by="station", check_sortedness=False)
        return rows.with_columns(docks=pl.Series(np.tile(self.capacity, len(polls))) - pl.col("bikes"))

    def minutes(self, start: int, end: int) -> pl.DataFrame:
        """`station`, and its true `minutes_empty` and `minutes_full` in a period."""
        until = pl.col("time").shift(-1, fill_value=LAST_INSTANT).over("station")
        spells = self.stock.with_columns(
            minutes=(until.clip(start, end) - pl.col("time").clip(start, end)) / MINUTE,
            capacity=self.capacity[self.stock["station"].to_numpy()],
        )
        minutes = spells.group_by("station").agg(
            minutes_empty=pl.col("minutes").filter(pl.col("bikes") == 0).sum(),
            minutes_full=pl.col("minutes").filter(pl.col("bikes") == pl.col("capacity")).sum(),
        )
        return minutes.sort("station")


def operate(world: World, wanted: pl.DataFrame | None = None, *, vans: int = 0) -> Operations:
    """Play trips against the stations' docks.

    Stations start half full, and are set so again at 03:00. A rider who finds no bike gives up, and one who finds no
    dock goes on to the nearest free one.

    Args:
        world: The city.
        wanted: Trips from `world.weeks()`, by default all of them.
        vans: Daytime vans. Once an hour, each takes bikes from the fullest station to the emptiest.

    Returns:
        The trips made and turned away, and every change of stock.

    >>> operations = operate(World(stations=5, days=2, trips_per_day=300))
    >>> operations.turned_away.height > 0
    True
    """
    wanted = pl.concat(world.weeks()) if wanted is None else wanted
    capacity = world.station_table["capacity"].to_numpy()
    start, end, origin, destination = (wanted[name].to_list() for name in ("start", "end", "origin", "destination"))
    opening = start[0] // QUARTER * QUARTER
    events = [*_van_events(world, opening, start[-1], vans), *((time, DEPARTURE, n) for n, time in enumerate(start))]
    heapq.heapify(events)
    bikes, served, turned_away = capacity // 2, np.zeros(len(start), bool), []
    stock = [(station, opening, int(count), 0, True) for station, count in enumerate(bikes)]

    def move(station: int, change: int, time: int, *, by_van: bool) -> None:
        bikes[station] += change
        stock.append((station, time, int(bikes[station]), change, by_van))

    while events:
        time, event, subject = heapq.heappop(events)  # a trip's number, or a van's load
        if event == DEPARTURE and not bikes[origin[subject]]:
            turned_away.append((origin[subject], time, "pickup"))
        elif event == DEPARTURE:
            move(origin[subject], -1, time, by_van=False)
            served[subject] = True
            heapq.heappush(events, (end[subject], ARRIVAL, subject))
        elif event == ARRIVAL:
            station = destination[subject]
            if bikes[station] == capacity[station]:
                turned_away.append((station, time, "return"))
            station = destination[subject] = int(np.where(bikes < capacity, world.metres[station], np.inf).argmin())
            move(station, int(bikes[station] < capacity[station]), time, by_van=False)
        elif event == RESET:
            for station, change in enumerate((capacity // 2 - bikes).tolist()):
                move(station, change, time, by_van=True)
        elif event == VAN_TAKES:
            station = int((bikes / capacity).argmax())
            load = int(np.clip(bikes[station] - capacity[station] // 2, 0, VAN_CAPACITY))
            move(station, -load, time, by_van=True)
            heapq.heappush(events, (time + VAN_DRIVE, VAN_LEAVES, load))
        else:
            station = int((bikes / capacity).argmin())
            move(station, min(subject, int(capacity[station] - bikes[station])), time, by_van=True)

    when = {"station": pl.Int64, "time": pl.Int64}
    return Operations(
        capacity,
        wanted.with_columns(destination=pl.Series(destination)).filter(served),
        pl.DataFrame(turned_away, when | {"side": pl.String}, orient="row"),
        pl.DataFrame(stock, when | {"bikes": pl.Int64, "change": pl.Int64, "by_van": pl.Boolean}, orient="row"),
    )


def _van_events(world: World, first: int, last: int, vans: int) -> list[tuple[int, int, int]]:
    instants, clock = world.hours.dt.epoch("us"), world.hours.dt.hour()
    rounds = np.repeat(instants.filter(clock.is_between(*VAN_HOURS)).to_numpy(), vans)
    rounds += world.random(6).integers(0, 3_600, len(rounds)) * SECOND
    events = [(time, RESET, 0) for time in instants.filter(clock == RESET_HOUR)]
    events += [(time, VAN_TAKES, 0) for time in rounds.tolist()]
    return [event for event in events if first <= event[0] <= last]


def limited_by_docks(world: World, wanted: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The trips that found a bike, and each station's status every quarter of an hour."""
    operations = operate(world, wanted)
    polls = np.arange(wanted["start"][0] // QUARTER * QUARTER, wanted["start"][-1] + 1, QUARTER)
    return operations.trips, operations.status(polls)
