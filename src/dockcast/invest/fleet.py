"""Lost trips against the number of bikes, and against the number of vans."""

from concurrent.futures import Executor
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import polars as pl

from dockcast.city.snapshot import Snapshot
from dockcast.core.clock import midnight
from dockcast.core.errors import require_between, require_choice
from dockcast.core.notices import Notice
from dockcast.core.parallel import run_all
from dockcast.core.summary import Block, Summary
from dockcast.forecast.origins import Moment
from dockcast.invest.curves import KINDS, daily_losses
from dockcast.invest.past import Evidence, PastDays
from dockcast.plan.baselines import Greedy
from dockcast.plan.daytime import next_stops
from dockcast.plan.driving import drive
from dockcast.plan.events import scattered
from dockcast.plan.losses import Costs
from dockcast.plan.replay_daytime import Daytime, ReplayedDays
from dockcast.plan.tonight import stock_for_plan
from dockcast.plan.travel import NEEDS_POSITIONS
from dockcast.plan.vans import Vans

POLICIES = ("greedy", "dispatch")
STATIONS_A_VAN = 45  # sets how far the vans' curve goes by default
EVERY_COUNT_TO = 4  # vans. Beyond it their number doubles, since a replay's time grows with it
MOST_VANS = 100
MOST_VAN_DAYS = 56
ROWS_SHOWN = 10


@dataclass(frozen=True)
class VanTrial:
    """How vans are tried. See `City.fleet`."""

    vans: Vans
    daytime: Daytime
    days: int
    policy: str

    def __post_init__(self) -> None:
        require_between(self.days, 0, MOST_VAN_DAYS, "`van_days=`")
        require_between(self.vans.count, 1, MOST_VANS, "`vans=`")
        require_choice(self.policy, POLICIES, "policy")

    def counts(self) -> list[int]:
        """The numbers of vans to try. The last only tells what one more than the most saves.

        >>> VanTrial(Vans(10), "6-22", 7, "greedy").counts()
        [0, 1, 2, 3, 4, 8, 10, 11]
        """
        most = self.vans.count
        fewer = [count for count in range(most) if count <= EVERY_COUNT_TO or count.bit_count() == 1]
        return [*fewer, most, most + 1]


@dataclass(repr=False)
class Fleet(Summary):
    """What bikes and vans save. Losses and savings are pickups and returns a day.

    Attributes:
        bikes_headline: How the bikes were tried, and what came of it.
        bikes: For every number of `bikes` in the docks at midnight, `lost_trips` and `one_more_saves`.
        vans_headline: How the vans were tried.
        vans: For some numbers of `vans`, `lost_trips`, `bikes_moved`, `km`, and `one_more_saves`, which is the mean for
            a van from that row to the next or, in the last, for the very next van. None if no vans were tried.
        notices: On the trips counted, and the stations left out.
    """

    bikes_headline: str
    bikes: pl.DataFrame
    vans_headline: str
    vans: pl.DataFrame | None
    notices: list[Notice]

    @property
    def table(self) -> pl.DataFrame:
        """Both curves: `resource` (`vans` or `bikes`), `count`, `lost_trips` and `one_more_saves`."""
        return pl.concat(
            curve.select(pl.lit(name).alias("resource"), pl.col(name).alias("count"), "lost_trips", "one_more_saves")
            for name, curve in (("vans", self.vans), ("bikes", self.bikes))
            if curve is not None
        )

    def blocks(self) -> list[Block]:
        step = max(int(float(f"{self.bikes.height / ROWS_SHOWN:.0e}")), 1)  # a round number
        vans: list[Block] = [] if self.vans is None else [self.vans_headline, self.vans]
        return [self.bikes_headline, self.bikes.gather_every(step), *vans, "\n".join(map(str, self.notices))]


def usual_van_count(city: Snapshot) -> int:
    """The most vans to try, unless the user says."""
    return min(max(round(city.stations["capacity"].count() / STATIONS_A_VAN), EVERY_COUNT_TO), MOST_VANS)


def size_fleet(
    city: Snapshot,
    start: Moment | None,
    days: int | None,
    trial: VanTrial,
    *,
    costs: Costs,
    seed: int,
    executor: Executor | None,
) -> Fleet:
    """The curves that `City.fleet` gives, which says what the arguments mean."""
    evidence = Evidence.before(city, start, days)
    past, stations, notices = evidence.choosing, evidence.stations, list(evidence.notices)
    curves = np.full((KINDS, stations.height, stations["capacity"].to_numpy().max() + 1), np.nan)
    for row, (station, docks) in enumerate(stations.select("number", "capacity").rows()):
        losses = daily_losses(past, station, np.array([docks]), costs, seed)
        curves[:, row, : docks + 1] = losses[:, 0] * past.is_open[:, station].mean()
    lost = np.sum([least_losses(kind) for kind in curves], axis=0)
    bikes = _curve("bikes", np.arange(len(lost)), lost)

    vans, vans_headline = None, ""
    if trial.days and not stations["latitude"].count():
        notices.append(Notice("no-position", f"No vans were tried. {NEEDS_POSITIONS}"))
    elif trial.days:
        latest = past[past.dates > past.dates[-1] - int(trial.days)]
        vans, vans_headline = _try_vans(city, latest, trial, costs, seed, executor, notices)
    return Fleet(_bikes_headline(city, evidence, bikes), bikes, vans_headline, vans, notices)


def least_losses(curves: np.ndarray) -> np.ndarray:
    """The least that stations lose with each number of bikes between them, from none until all are full.

    Loss curves, by station and stock, are convex. So each further bike goes where it saves most.

    >>> least_losses(np.array([[5, 2, 3], [2, 1, np.nan]])).tolist()
    [7.0, 4.0, 3.0, 4.0]
    """
    steps = np.diff(curves)
    return np.cumsum(np.append(curves[:, 0].sum(), np.sort(steps[~np.isnan(steps)])))


def _curve(resource: str, counts: np.ndarray, lost: np.ndarray) -> pl.DataFrame:
    saves = np.append(-np.diff(lost) / np.diff(counts), np.nan)
    columns = {resource: counts, "lost_trips": lost.round(3) + 0.0, "one_more_saves": saves.round(4) + 0.0}
    return pl.DataFrame(columns, nan_to_null=True)


def _bikes_headline(city: Snapshot, evidence: Evidence, bikes: pl.DataFrame) -> str:
    best = bikes["lost_trips"].arg_min() or 0
    lines = [
        f"{'The city is simulated. ' * city.is_simulated}Bikes, placed at best each midnight among "
        f"{evidence.stations.height:,} stations, with no vans by day, on {evidence.choosing}.",
        f"The fewest pickups and returns are lost, {bikes['lost_trips'][best]:,.1f} a day, with {best:,} bikes in the "
        f"{bikes.height - 1:,} docks.",
    ]
    if stock := stock_for_plan(city, None, midnight(evidence.end, city.timezone) - 1):
        held = int(stock.stations["bikes"].gather(evidence.stations["number"]).sum())
        if 0 < held < bikes.height - 1:
            _, lost, saves = bikes.row(held)
            lines.append(f"They last held {held:,}, which lose {lost:,.1f} a day. One more saves {saves:.3f}.")
    return "\n".join(lines)


def _try_vans(
    city: Snapshot,
    past: PastDays,
    trial: VanTrial,
    costs: Costs,
    seed: int,
    executor: Executor | None,
    notices: list[Notice],
) -> tuple[pl.DataFrame, str]:
    """The vans' curve on these days, and its heading."""
    first, last = past.dates[[0, -1]].tolist()
    replayed = ReplayedDays.of(city, first, (last - first).days + 1, trial.daytime, trial.vans, seed)
    if past.has_status.any():
        wanted = past.trips[:, past.hours[0, 0] : past.hours[-1, 1], replayed.stations["number"].to_numpy()]
        replayed = replace(replayed, days=replace(replayed.days, events=scattered(wanted, seed)))
    said = {notice.code for notice in notices}
    notices += [notice for notice in replayed.notices if notice.code not in said]
    counts = trial.counts()
    lost_pickups, lost_returns, moved, km = np.transpose(
        run_all(partial(_mean_day, replayed, trial, costs), counts[::-1], executor, "Replaying vans")[::-1]
    )
    curve = _curve("vans", np.array(counts), costs.of(np.array([lost_pickups, lost_returns])))
    headline = (
        f"Vans of {trial.vans.capacity} bikes under the policy `{trial.policy}`, on {past}. Stations start half full "
        "and are never reset, so these losses are not those above."
    )
    return curve.with_columns(bikes_moved=moved.round().astype(int), km=km.round().astype(int))[:-1], headline


def _mean_day(replayed: ReplayedDays, trial: VanTrial, costs: Costs, count: int) -> tuple[float, ...]:
    """Lost pickups, lost returns, bikes moved and kilometres, with this many vans."""
    policy = Greedy(costs) if trial.policy == "greedy" else partial(next_stops, costs=costs)
    outcome = drive(replayed.days, policy if count else None, replace(trial.vans, count=max(count, 1)))
    days = replayed.by_day(outcome).drop_nulls("departures")
    return days.select("lost_pickups", "lost_returns", "bikes_moved", "km").mean().row(0)
