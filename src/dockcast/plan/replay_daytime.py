"""Past days with vans out, under each dispatcher, with each seeing only what was known at the time."""

from collections.abc import Mapping
from concurrent.futures import Executor
from dataclasses import dataclass
from datetime import timedelta
from functools import partial
from math import ceil

import numpy as np
import polars as pl

from dockcast.city.snapshot import Snapshot
from dockcast.core.clock import DAY, MINUTE, micros, moment_at, zoned
from dockcast.core.errors import DockcastError, require_between
from dockcast.core.notices import Notice
from dockcast.core.parallel import run_all
from dockcast.core.progress import track
from dockcast.forecast import Moment
from dockcast.forecast.notices import weather_note
from dockcast.forecast.rolling import Rolling
from dockcast.plan.baselines import Greedy, reactive
from dockcast.plan.daytime import HOURS_AHEAD, next_stops
from dockcast.plan.driving import Days, Outcome, Policy, drive
from dockcast.plan.events import Events, journeys, scattered
from dockcast.plan.inputs import about
from dockcast.plan.losses import Costs
from dockcast.plan.planned import require_arrivals, require_capacities
from dockcast.plan.replay import Replay, is_gap, is_mostly_gap, missing_hours, replayed_stations
from dockcast.plan.rules import Window, window
from dockcast.plan.situation import NO_RULES, StationRules
from dockcast.plan.travel import NEEDS_POSITIONS, driving_minutes, street_metres
from dockcast.plan.vans import Vans
from dockcast.plan.walking import MAX_METRES, within_a_walk

Daytime = str | tuple[float, float]
BUILT_IN = ("nothing", "reactive", "greedy", "dispatch")
MAX_FORECASTS = 1_000  # the forecast is renewed every hour, or less often in a replay that would need more
MOSTLY_TRIPS = 0.9  # the share of a period's departures that must be in trip files for it to be played as journeys


@dataclass
class LatestRates:
    """By the hour that it was made in: each forecast, by direction, station and hour."""

    forecasts: dict[int, np.ndarray]
    every_hours: int

    def __call__(self, hour: int) -> tuple[np.ndarray, np.ndarray]:
        age = hour % self.every_hours
        pickups, returns = self.forecasts[hour - age][..., age : age + HOURS_AHEAD].astype(float)
        return pickups, returns


@dataclass
class ReplayedDays:
    """A city's past days, ready for any number of policies and fleets.

    Attributes:
        days: For `drive`.
        stations: Those replayed.
        times: The start of each day.
        departures: By day. Null for one that the files lack.
        are_journeys: Whether each return is tied to its pickup.
        notices: On the weather, gaps, and stations left out.
    """

    days: Days
    stations: pl.DataFrame
    times: pl.Series
    departures: pl.Series
    are_journeys: bool
    notices: list[Notice]

    @classmethod
    def of(
        cls, city: Snapshot, start: Moment, days: int, daytime: Daytime, vans: Vans, seed: int = 0
    ) -> "ReplayedDays":
        """Fit the forecaster on what came before `start`, and forecast each hour. `vans` gives travel times."""
        shift, every_hours = _shift(daytime), int(np.clip(np.ceil(days * 24 / MAX_FORECASTS), 1, 23))
        require_capacities(city)
        rolling = Rolling.of(city, start, days, HOURS_AHEAD + every_hours, seed, every_hours=every_hours)
        origin, notices = rolling.origins[0], list[Notice]()
        first = rolling.history.times(np.array([origin]))[0]
        edges = np.array([micros(first + timedelta(day)) for day in range(days + 1)])
        stations, capacity = replayed_stations(city, rolling, edges[:-1], notices)
        placed = stations["latitude"].is_not_null().to_numpy()
        if not placed.any():
            raise DockcastError(NEEDS_POSITIONS)
        notices += about("no-position", "Left out, as they have no position", stations.filter(~placed))
        stations, capacity = stations.filter(placed), np.ascontiguousarray(capacity[:, placed])
        numbers, metres, ends = stations["number"].to_numpy(), street_metres(stations), (edges[1:] - edges[0]) / MINUTE

        actual = rolling.actual(origin + np.arange(int(ends[-1] // 60)))
        gaps, actual = np.split(is_gap(actual), (ends[:-1] // 60).astype(int)), np.nan_to_num(actual[..., numbers])
        is_lacking = np.array([is_mostly_gap(gap) for gap in gaps])
        linked = _journeys(city, numbers, (int(edges[0]), int(edges[-1])), metres, actual[0].sum())
        events = linked or scattered(actual, seed)
        pickups = np.bincount(np.searchsorted(ends, events.minute[events.change < 0], side="right"), minlength=days)

        shifts = np.array([_shift_minutes(edge, shift, edges[0], city.timezone) for edge in edges[:-1]])
        shifts = shifts.clip(0, (rolling.origins[-1] + every_hours - origin) * 60).clip(0, ends[-1])
        shifts[is_lacking] = 0  # vans must not gain a day without riders
        rates, weather = _forecasts(rolling, numbers, shifts, every_hours)
        return cls(
            Days(events, ends, shifts, capacity, rates, driving_minutes(stations, vans), metres),
            stations,
            zoned(edges[:-1], city.timezone),
            pl.Series(pickups).set(pl.Series(is_lacking), None),
            linked is not None,
            [*weather, *notices, *missing_hours(sum(int(gap.sum()) for gap in gaps if not is_mostly_gap(gap)))],
        )

    def by_day(self, outcome: Outcome) -> pl.DataFrame:
        """`date`, `lost_pickups`, `lost_returns`, `bikes_moved`, `km` and `departures`."""
        events, count = self.days.events, len(self.times)
        day = np.searchsorted(self.days.ends, events.minute, side="right")
        return pl.DataFrame(
            {
                "date": self.times.dt.date(),
                "lost_pickups": np.bincount(day[outcome.lost & (events.change < 0)], minlength=count),
                "lost_returns": np.bincount(day[outcome.lost & (events.change > 0)], minlength=count),
                "bikes_moved": outcome.bikes_moved,
                "km": outcome.km.round(1),
                "departures": self.departures,
            }
        )

    def stops(self, outcome: Outcome) -> pl.DataFrame:
        """`time`, `van`, `station` and `move`."""
        minute, van, station, move = np.reshape(outcome.stops, (-1, 4)).T
        time = zoned(micros(self.times[0]) + (minute * MINUTE).astype(np.int64), self.times.dtype.time_zone)  # type: ignore[attr-defined]
        ids = self.stations["station"].gather(station.astype(int))
        return pl.DataFrame({"time": time, "van": van.astype(int) + 1, "station": ids, "move": move.astype(int)})


def replay_daytime(
    city: Snapshot,
    start: Moment,
    days: int,
    daytime: Daytime,
    vans: Vans,
    *,
    policies: Mapping[str, Policy] | None = None,
    costs: Costs | None = None,
    walk_metres: float = 0.0,
    seed: int = 0,
    executor: Executor | None = None,
) -> Replay:
    """Replay the built-in dispatchers and the user's. See `City.replay`."""
    costs = costs or Costs()
    require_between(walk_metres, 0, MAX_METRES, "`walk_metres=`")
    for name, policy in (policies or {}).items():
        if name in BUILT_IN or not callable(policy):
            fault = "has the name of a built-in one" if name in BUILT_IN else "is not a function"
            raise DockcastError(f"The policy {name!r} {fault}. Give `policies=` as new names and functions.")
    replayed, rules = ReplayedDays.of(city, start, days, daytime, vans, seed), NO_RULES
    if walk_metres:
        rules = StationRules(walkable=within_a_walk(replayed.days.metres, walk_metres))
        replayed.days.events = replayed.days.events.with_walks(rules.walkable, replayed.days.metres)
    built_in: list[Policy | None] = [None, reactive, Greedy(costs), partial(next_stops, costs=costs, rules=rules)]
    everyone = {**dict(zip(BUILT_IN, built_in, strict=True)), **(policies or {})}
    outcomes = run_all(
        partial(drive, replayed.days, vans=vans), list(everyone.values()), executor, "Replaying policies"
    )
    by_day, stops = (
        pl.concat(
            table(outcome).with_columns(policy=pl.lit(name)) for name, outcome in zip(everyone, outcomes, strict=True)
        )
        for table in (replayed.by_day, replayed.stops)
    )
    by_day = by_day.select("date", "policy", pl.exclude("date", "policy")).sort("date", maintain_order=True)
    riders = "as journeys" if replayed.are_journeys else "at random times within their hours"
    riders += f", whose riders walk up to {walk_metres:g} m" if walk_metres else ""
    words = f"at {replayed.stations.height:,} stations, for {vans.count} van{'s' * (vans.count > 1)} and trips {riders}"
    return Replay.of(by_day, words, replayed.notices, stops=stops.select("policy", pl.exclude("policy")))


def _shift(daytime: Daytime) -> Window:
    if isinstance(daytime, str):
        shift = window(daytime)
    elif len(daytime) == 2 and all(0 <= hour <= 24 for hour in daytime):
        shift = timedelta(hours=daytime[0]), timedelta(hours=daytime[1], days=daytime[1] <= daytime[0])
    else:
        shift = None
    if shift is None:
        raise DockcastError(f"Cannot read the hours {daytime!r}. Write them like `daytime=6-22` or 06:30-22:00.")
    return shift


def _shift_minutes(day_start: int, shift: Window, first: int, timezone: str) -> list[float]:
    midnight = moment_at(day_start, timezone).replace(hour=0, minute=0)
    return [(micros(midnight + edge) - first) / MINUTE for edge in shift]


def _forecasts(
    rolling: Rolling, numbers: np.ndarray, shifts: np.ndarray, every_hours: int
) -> tuple[LatestRates, list[Notice]]:
    """The forecasts that the shifts need, and a notice of their weather."""
    hours = {hour - hour % every_hours for start, end in shifts for hour in range(int(start // 60), ceil(end / 60))}
    rates, weather = LatestRates({}, every_hours), []
    for hour in track(sorted(hours), len(hours), "Forecasting hours"):
        forecast = rolling.forecast(rolling.origins[0] + hour, HOURS_AHEAD + every_hours - 1)
        require_arrivals(*forecast.outlook.mean[..., :-1])
        rates.forecasts[hour] = forecast.outlook.mean[..., numbers].transpose(0, 2, 1).astype(np.float32, order="C")
        weather.append(forecast.weather.head(every_hours))
    return rates, [Notice("weather", weather_note(pl.concat(weather)))] if weather else []


def _journeys(
    city: Snapshot, numbers: np.ndarray, period: tuple[int, int], metres: np.ndarray, departures: float
) -> Events | None:
    """The period's trips as journeys, or None where counts or status hold much of what happened."""
    if not (pieces := list(city.rides([], (period[0] - DAY, period[1])))):
        return None
    trips = pl.concat(pieces).sort("start", "end", "start_station", "end_station")
    place = np.full(city.stations.height + 1, -1)
    place[numbers] = np.arange(len(numbers))
    start, end = ((trips[side].to_numpy() - period[0]) / MINUTE for side in ("start", "end"))
    origin, destination = (place[trips[side].to_numpy()] for side in ("start_station", "end_station"))
    if ((start >= 0) & (origin >= 0)).sum() < MOSTLY_TRIPS * departures:
        return None
    return journeys(start, end, origin, destination, metres)
