"""Past days under each way of stocking stations, with each seeing only what was known that midnight."""

from concurrent.futures import Executor
from dataclasses import dataclass
from functools import partial

import numpy as np
import polars as pl
import polars.selectors as cs

from dockcast.city.snapshot import Snapshot
from dockcast.core.errors import DockcastError, some
from dockcast.core.notices import Notice
from dockcast.core.summary import Block, Summary
from dockcast.forecast import Moment
from dockcast.forecast.baselines import HourOfWeekMean
from dockcast.forecast.notices import weather_note
from dockcast.forecast.rolling import Rolling
from dockcast.plan.events import play, scattered
from dockcast.plan.losses import Costs, replayed_losses
from dockcast.plan.overnight import hours_needed, overnight_problem, overnight_situation, shift_routes
from dockcast.plan.planned import planned_stations, require_arrivals, require_capacities
from dockcast.plan.scenarios import Scenarios
from dockcast.plan.targets import at, best_stock
from dockcast.plan.timetable import timetable
from dockcast.plan.travel import NEEDS_POSITIONS, driving_minutes, with_depot
from dockcast.plan.vans import Vans

ROUTING_EFFORT = 0.1
LIMITS = (
    "Recorded trips already reflect the operator's own daytime moves, and omit riders who were turned away. "
    "So these figures rank the policies, and do not measure real losses."
)


@dataclass(repr=False)
class Replay(Summary):
    """What each policy would have lost.

    Attributes:
        headline: What was replayed.
        table: Each policy's lost pickups and returns.
        by_day: The same for each date.
        notices: On the weather, gaps, and stations left out.
        targets: Where stock is set each day: each `date`, `policy`, `station` and `target`.
        stops: In a daytime replay, each `policy`'s stops: `time`, `van`, `station` and `move`.
    """

    headline: str
    table: pl.DataFrame
    by_day: pl.DataFrame
    notices: list[Notice]
    targets: pl.DataFrame | None = None
    stops: pl.DataFrame | None = None

    @classmethod
    def of(cls, by_day: pl.DataFrame, words: str, notices: list[Notice], **decisions: pl.DataFrame) -> "Replay":
        """From a row for each date and policy. A day that is null, for a gap in the files, is left out and named."""
        dates = by_day.unique("date", keep="first", maintain_order=True)
        played = dates.drop_nulls("departures")
        if not played["departures"].sum():
            raise DockcastError(
                f"The city has no complete day of trips in the {dates.height} days from {dates['date'][0]}. "
                "`dockcast info` shows its gaps."
            )
        if len(gaps := dates.filter(pl.col("departures").is_null())["date"]):
            notices = [*notices, Notice("gaps", f"Left out, as the files lack them: {some(gaps, limit=10)}.")]
        by_day = by_day.drop_nulls("departures")
        table = by_day.drop("date", "departures").group_by("policy", maintain_order=True).sum()
        table = table.with_columns(cs.float().round().cast(pl.Int64))  # kilometres
        table = table.insert_column(3, (table["lost_pickups"] + table["lost_returns"]).alias("lost_trips"))
        headline = (
            f"{played.height} days from {played['date'][0]} {words}, with {played['departures'].sum():,} departures."
        )
        return cls(headline, table, by_day, notices, **decisions)

    def blocks(self) -> list[Block]:
        return ["\n".join([self.headline, *map(str, self.notices)]), self.table, LIMITS]


def replay_city(
    city: Snapshot,
    start: Moment,
    days: int,
    *,
    costs: Costs | None = None,
    vans: Vans | None = None,
    seed: int = 0,
    executor: Executor | None = None,
) -> Replay:
    """Stock is set once a day, and each hour's pickups and returns come in random order.

    With `vans`, a further policy starts half full and makes only the moves that their routes can, each at its time.
    """
    require_capacities(city)
    rolling, notices = Rolling.of(city, start, days, None, seed), list[Notice]()
    instants = rolling.history.times(np.array(rolling.origins)).dt.epoch("us").to_numpy()
    stations, capacity = replayed_stations(city, rolling, instants, notices)
    if vans and not stations["latitude"].count():
        raise DockcastError(NEEDS_POSITIONS)
    one_day = partial(
        _one_day, stations, dict(zip(rolling.origins, capacity, strict=True)), costs or Costs(), vans, seed
    )
    tables, targets, weather, missing = zip(*rolling.run(one_day, executor, "Replaying days"), strict=True)
    notices = [Notice("weather", weather_note(pl.concat(weather))), *notices, *missing_hours(sum(missing))]
    return Replay.of(pl.concat(tables), f"at {stations.height:,} stations", notices, targets=pl.concat(targets))


def replayed_stations(
    city: Snapshot, rolling: Rolling, instants: np.ndarray, notices: list[Notice]
) -> tuple[pl.DataFrame, np.ndarray]:
    """The stations with a trip and known docks before the replay, and their docks as known at each instant."""
    known = [city.stations_at(int(instant))["capacity"] for instant in instants]
    listed = rolling.history.panel.stations.with_columns(capacity=known[0].extend_constant(None, 1))
    stations = planned_stations(listed, rolling.started, None, notices)
    capacity = [docks.gather(stations["number"]).fill_null(stations["working_docks"]).to_numpy() for docks in known]
    return stations, np.array(capacity, np.int64)


def is_gap(actual: np.ndarray) -> np.ndarray:
    """By hour: whether the files say nothing. Counts are by direction, hour and station."""
    return np.isnan(actual).all(axis=(0, 2))


def is_mostly_gap(gap: np.ndarray) -> bool:
    """Whether a day lacks too many of its hours to count as one."""
    return bool(gap.mean() > 0.5)


def missing_hours(count: int) -> list[Notice]:
    words = f"Hours that the files lack, in which no policy loses trips: {count:,}."
    return [Notice("missing-hours", words)] if count else []


def _one_day(
    stations: pl.DataFrame,
    capacities: dict[int, np.ndarray],
    costs: Costs,
    vans: Vans | None,
    seed: int,
    rolling: Rolling,
    origin: int,
) -> tuple[pl.DataFrame, pl.DataFrame, pl.Series, int]:
    forecast, numbers, capacity = rolling.forecast(origin), stations["number"].to_numpy(), capacities[origin]
    require_arrivals(*forecast.outlook.mean[..., :-1])
    past, hours, half = forecast.history, forecast.hours, capacity // 2
    actual = rolling.actual(hours)
    gap, actual = is_gap(actual), np.nan_to_num(actual[..., numbers])
    day_seed = (seed * 1_000_003 + origin + 500) % 2**31
    lost = replayed_losses(actual, capacity, day_seed, 1)
    scenarios = Scenarios.of(past, hours, forecast.outlook.mean, numbers)
    losses = scenarios.losses(capacity, costs, seed, hours_needed(vans) if vans else 1)
    curves = {
        "historical-mean": costs.of_rates(HourOfWeekMean(8).predict(past, hours)[..., numbers], capacity),
        "default": losses[0],
        "hindsight": np.where(np.isnan(losses[0]), np.nan, costs.of(lost)),
    }
    stocks = {"half-full": half} | {policy: best_stock(its_curves, half) for policy, its_curves in curves.items()}
    results = {policy: at(lost, stock).sum(axis=1) for policy, stock in stocks.items()}
    if vans:
        placed = np.flatnonzero(stations["latitude"].is_not_null())
        minutes = driving_minutes(with_depot(stations[placed], vans), vans)
        situation = overnight_situation(scenarios.expected[..., placed], capacity[placed], half[placed], minutes, vans)
        problem = overnight_problem(situation, losses[:, placed])
        stops = timetable(problem, shift_routes(problem, seed, ROUTING_EFFORT)).filter(pl.col("place") < len(placed))
        stops = stops.with_columns(place=placed[stops["place"].to_numpy()])
        results["vans"] = _lost_with_stops(actual, capacity, stops, vans, day_seed)
    departures = None if is_mostly_gap(gap) else int(actual[0].sum())
    date = past.times(hours)[0].date()
    targets = pl.concat(
        pl.DataFrame({"date": date, "policy": policy, "station": stations["station"], "target": stock})
        for policy, stock in stocks.items()
    )
    rows = [(date, policy, *map(int, result), departures) for policy, result in results.items()]
    schema = {"date": pl.Date, "policy": pl.String} | dict.fromkeys(
        ["lost_pickups", "lost_returns", "departures"], pl.Int64
    )
    return (
        pl.DataFrame(rows, schema, orient="row"),
        targets,
        forecast.weather,
        0 if departures is None else int(gap.sum()),
    )


def _lost_with_stops(
    actual: np.ndarray, capacity: np.ndarray, stops: pl.DataFrame, vans: Vans, seed: int
) -> np.ndarray:
    """Lost pickups and returns from half full. Each stop is made at its time, as far as stock and load allow."""
    events, bikes, loads = scattered(actual, seed), capacity // 2, np.full(vans.count, vans.start_load)
    lost, next_event = np.zeros(len(events.minute), bool), 0
    for minute, van, station, load in (
        stops.sort("arrive_minute").select("arrive_minute", "crew", "place", "load").rows()
    ):
        next_event = play(events, next_event, minute, bikes, capacity, lost)
        move = np.clip(loads[van] - load, -bikes[station], capacity[station] - bikes[station])
        bikes[station] += move
        loads[van] -= move
    play(events, next_event, np.inf, bikes, capacity, lost)
    return np.bincount(events.change[lost] > 0, minlength=2)
