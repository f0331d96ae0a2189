"""Past days under each policy, with each seeing only what was known that midnight."""

from concurrent.futures import Executor
from dataclasses import dataclass
from functools import partial

import numpy as np
import polars as pl

from dockcast.city.snapshot import Snapshot
from dockcast.core.errors import DockcastError
from dockcast.core.summary import Block, Summary
from dockcast.forecast.baselines import HourOfWeekMean
from dockcast.forecast.predict import Moment, day_hours, weather_note, weather_sources
from dockcast.forecast.rolling import Rolling
from dockcast.plan.losses import replayed_losses
from dockcast.plan.policy import Costs, loss_curves
from dockcast.plan.routes import stock_after, van_routes
from dockcast.plan.targets import at, best_stock
from dockcast.plan.tonight import require_capacities, with_capacity
from dockcast.plan.vans import Vans

ROUTING_EFFORT = 0.1
LIMITS = (
    "Recorded trips already reflect the operator's own daytime moves, and omit riders who were turned away. "
    "So these figures rank the policies, and do not measure real losses."
)


@dataclass(repr=False)
class Replay(Summary):
    """`table` has each policy's lost pickups and returns, and `by_day` the same for each date."""

    headline: str
    table: pl.DataFrame
    by_day: pl.DataFrame

    def blocks(self) -> list[Block]:
        return [self.headline, self.table, LIMITS]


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

    With `vans`, a further policy starts half full and makes only the moves that their routes can.
    """
    require_capacities(city)
    rolling, notes = Rolling.of(city, start, days, None, seed), list[str]()
    stations = with_capacity(rolling.history.panel.stations, rolling.model.habits.started, notes)
    tables, weather = zip(
        *rolling.run(partial(_one_day, stations, costs or Costs(), vans, seed), executor, "Replaying days"), strict=True
    )
    by_day = pl.concat(tables)
    if not (departures := by_day.filter(policy="default")["departures"].sum()):
        raise DockcastError(f"The city has no trips in the {days} days from {start}. `dockcast info` shows its gaps.")
    table = (
        by_day.group_by("policy", maintain_order=True)
        .agg(pl.sum("lost_pickups", "lost_returns"))
        .with_columns(lost_trips=pl.sum_horizontal("lost_pickups", "lost_returns"))
    )
    headline = f"{days} days from {by_day['date'][0]} at {len(stations):,} stations, with {departures:,} departures."
    return Replay("\n".join([headline, weather_note(pl.concat(weather)), *notes]), table, by_day)


def _one_day(
    stations: np.ndarray, costs: Costs, vans: Vans | None, seed: int, rolling: Rolling, origin: int
) -> tuple[pl.DataFrame, pl.Series]:
    past = rolling.history.before(origin)
    hours, places = day_hours(past, origin), past.panel.stations[stations]
    capacity = places["capacity"].to_numpy().astype(np.int64)
    half, actual = capacity // 2, np.nan_to_num(rolling.actual(hours)[..., stations])
    lost = replayed_losses(actual, capacity, (seed * 1_000_003 + origin + 500) % 2**31, 1)
    curves = loss_curves(past, hours, rolling.model.predict(past, hours), stations, costs, seed)
    stocks = {
        "half-full": half,
        "historical-mean": best_stock(
            costs.of_rates(HourOfWeekMean(8).predict(past, hours)[..., stations], capacity), half
        ),
        "default": best_stock(curves, half),
        "hindsight": best_stock(np.where(np.isnan(curves), np.nan, costs.of(lost)), half),
    }
    if vans:
        placed, stocks["vans"] = np.flatnonzero(places["latitude"].is_not_null()), half.copy()
        if not len(placed):
            raise DockcastError("Routes need the stations' positions. Add a table with their latitude and longitude.")
        routes = van_routes(curves[placed], half[placed], vans.minutes(places[placed]), vans, seed, ROUTING_EFFORT)
        stocks["vans"][placed] = stock_after(routes, half[placed])
    rows = [
        (past.times(hours)[0].date(), policy, *map(int, at(lost, stock).sum(axis=1)), int(actual[0].sum()))
        for policy, stock in stocks.items()
    ]
    return pl.DataFrame(
        rows, ["date", "policy", "lost_pickups", "lost_returns", "departures"], orient="row"
    ), weather_sources(past, rolling.model, hours)
