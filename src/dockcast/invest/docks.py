"""Where to add docks, or move them."""

from dataclasses import dataclass, replace
from datetime import timedelta

import numpy as np
import polars as pl

from dockcast.city.snapshot import Snapshot
from dockcast.core.errors import DockcastError, require_between
from dockcast.core.notices import Notice
from dockcast.core.summary import Block, Summary
from dockcast.forecast.origins import Moment
from dockcast.invest.allocation import Allocation, most_saved
from dockcast.invest.curves import daily_losses
from dockcast.invest.limits import Limits
from dockcast.invest.past import MOST_DAYS, WEEK, Evidence, PastDays
from dockcast.plan.inputs import about
from dockcast.plan.losses import Costs
from dockcast.plan.targets import at, best_stock

USUAL_SHARE = 0.025  # of all docks: those that may move when the user names no number
CURVE_SHARES = np.linspace(0, 2, 21)  # of the docks asked for
TIE_BREAK = 1e-9  # where no trips are lost, docks go to the stations with the most trips a dock
SHOWN = 8


@dataclass(repr=False)
class Docks(Summary):
    """A proposal for the stations' docks. Losses and savings are pickups and returns a day.

    Attributes:
        headline: The proposal and its check, in a few sentences.
        stations: Every station planned, the greatest saving first: `station`, `name`, `capacity`, `proposed`, `change`,
            `lost_trips` as built, `lost_trips_saved`, `latitude` and `longitude`. These are on the days that chose.
        check: On days that did not choose, each `layout`'s `lost_trips`, `lost_trips_saved` and `percent_saved`. The
            layouts are `as built`, `busiest stations`, `proposed`, and `hindsight`, which no layout could beat.
        curve: From none to twice the docks asked for: `added`, `moved`, `lost_trips_saved` on the days that chose, and
            on the others `saved_in_check` and `saved_by_busiest`.
        notices: On the trips counted, and the stations left out or left alone.
    """

    headline: str
    stations: pl.DataFrame
    check: pl.DataFrame
    curve: pl.DataFrame
    notices: list[Notice]

    def blocks(self) -> list[Block]:
        shown = self.stations.select("station", "name", "capacity", "proposed", "lost_trips_saved")
        changed = shown.filter(pl.col("proposed") != pl.col("capacity"))
        curve = self.curve.gather_every(self.curve.height // 5 or 1)
        blocks: list[Block] = [self.headline, self.check, "Lost trips saved a day, with fewer or more docks:", curve]
        if changed.height:
            blocks += [f"Of {changed.height:,} stations that change, these save most:", changed.head(SHOWN)]
        return [*blocks, "\n".join(map(str, self.notices))]


@dataclass(frozen=True)
class Sizes:
    """The sizes that stations may take, and what they lose in a day. Arrays are by station and size, NaN if barred.

    Attributes:
        present: The column of the stations as built. Each further column is one more module.
        docks: The sizes.
        choosing: Losses on the days that choose. Each day starts from the best stock for its kind and the size.
        checking: Losses on the days that check, from those same stocks.
    """

    present: int
    docks: np.ndarray
    choosing: np.ndarray
    checking: np.ndarray

    @classmethod
    def of(
        cls, evidence: Evidence, fewer: np.ndarray, more: np.ndarray, module: int, costs: Costs, seed: int
    ) -> "Sizes":
        """Each station may lose `fewer` modules, or gain `more`."""
        present = int(fewer.max())
        docks = evidence.stations["capacity"].to_numpy()[:, None] + module * np.arange(-present, more.max() + 1)
        choosing, checking = np.full((2, *docks.shape), np.nan)
        for row, station in enumerate(evidence.stations["number"]):
            allowed = row, slice(present - fewer[row], present + more[row] + 1)
            curves, others = (
                daily_losses(days, station, docks[allowed], costs, seed)
                for days in (evidence.choosing, evidence.checking)
            )
            stocks = [best_stock(kind, docks[allowed] // 2) for kind in curves]
            choosing[allowed] = sum(map(at, curves, stocks))
            checking[allowed] = sum(map(at, others, stocks)) * evidence.checking.is_open[:, station].mean()
        return cls(present, np.where(np.isnan(choosing), np.nan, docks), choosing, checking)

    def saved(self, lost: np.ndarray, modules: np.ndarray) -> np.ndarray:
        """By station: what this change in modules saves of `lost`, which is `choosing` or `checking`."""
        return lost[:, self.present] - at(lost, self.present + modules)


def propose_docks(
    city: Snapshot,
    start: Moment | None,
    add: int | None,
    move: int | None,
    *,
    days: int | None,
    check_days: int | None,
    limits: Limits,
    costs: Costs,
    seed: int,
) -> Docks:
    """The proposal that `City.docks` gives, which says what the arguments mean."""
    added, moved = limits.modules_in(add or 0, "add"), limits.modules_in(move or 0, "move")
    evidence = Evidence.before(city, start, days)
    if check_days is not None:
        evidence = replace(evidence, checking=_later_days(city, evidence, check_days))
    stations, notices, module = evidence.stations, list(evidence.notices), limits.module
    fewer, more = np.array(limits.room(city, stations, notices)) * _is_settled(evidence, notices)
    if add is None and move is None:
        moved = min(
            max(round(USUAL_SHARE * stations["capacity"].to_numpy().sum() / module), 1), fewer.sum(), more.sum()
        )
        notices.append(Notice("usual-number", "No number of docks was given. Name one with `add=` or `move=`."))
    _require_room(added * module, moved * module, fewer.sum() * module, more.sum() * module)

    sizes = Sizes.of(evidence, fewer, more, module, costs, seed)
    trips = evidence.choosing.daily_trips()[stations["number"].to_numpy()]
    crowding = trips[:, None] / (sizes.docks + 1)
    best = Allocation.best(sizes.choosing + TIE_BREAK * crowding, sizes.present)
    trips_a_dock = trips / stations["capacity"].clip(1).to_numpy()
    busiest = Allocation.busiest(trips_a_dock, ~np.isnan(sizes.docks), sizes.present, module)

    table = _station_table(stations, sizes, best.modules(added, moved), module)
    check = _check_table(sizes, best, busiest, added, moved)
    if (taken := -table["change"].clip(upper_bound=0).sum()) < (move or 0):
        notices.append(Notice("fewer-moved", f"Only {taken:,} of the {move:,} docks are worth moving."))
    headline = _headline(table, check, evidence, city.is_simulated)
    return Docks(headline, table, check, _curve(sizes, best, busiest, added, moved, module), notices)


def _later_days(city: Snapshot, evidence: Evidence, days: int) -> PastDays:
    require_between(days, 1, MOST_DAYS, "`check_days=`")
    if not (later := PastDays.between(city, evidence.end, evidence.end + timedelta(int(days)))):
        raise DockcastError(
            f"The city has no complete day to check on in the {days} from {evidence.end}. "
            "Give an earlier `start=`, or leave out `check_days=`."
        )
    return later


def _is_settled(evidence: Evidence, notices: list[Notice]) -> np.ndarray:
    """By station: whether enough is known to change it. A closed station's docks only seem to be spare."""
    is_open = evidence.choosing.is_open[:, evidence.stations["number"].to_numpy()]
    is_settled = (is_open.sum(axis=0) >= WEEK) & is_open[-WEEK:].any(axis=0)
    words = "Left as they are, as they were closed in the last week or open for less than one"
    notices += about("left-alone", words, evidence.stations.filter(~is_settled))
    return is_settled


def _require_room(add: int, move: int, spare: int, room: int) -> None:
    if add + move > room:
        raise DockcastError(
            f"{add + move:,} docks are more than the limits allow: the stations have room for {room:,}. "
            "Ask for fewer, or raise `max_gain=` or the stations' own max_docks."
        )
    if move > spare:
        raise DockcastError(
            f"{move:,} docks are more than the limits allow to move: the stations can spare {spare:,}. "
            "Ask for fewer, raise `max_loss=`, or lower `min_docks=` or the stations' own."
        )


def _station_table(stations: pl.DataFrame, sizes: Sizes, modules: np.ndarray, module: int) -> pl.DataFrame:
    change = pl.Series("change", modules * module)
    return stations.select(
        "station",
        "name",
        "capacity",
        (pl.col("capacity") + change).alias("proposed"),
        change,
        pl.Series("lost_trips", sizes.choosing[:, sizes.present].round(3)),
        pl.Series("lost_trips_saved", sizes.saved(sizes.choosing, modules).round(3) + 0.0),
        "latitude",
        "longitude",
    ).sort("lost_trips_saved", "change", descending=True, maintain_order=True)


def _check_table(sizes: Sizes, best: Allocation, busiest: Allocation, add: int, move: int) -> pl.DataFrame:
    as_built = sizes.checking[:, sizes.present].sum()
    by_rule, proposed = (sizes.saved(sizes.checking, each.modules(add, move)).sum() for each in (busiest, best))
    saved = np.array([0, by_rule, proposed, most_saved(sizes.checking, sizes.present, add, move)])
    return pl.DataFrame(
        {
            "layout": ["as built", "busiest stations", "proposed", "hindsight"],
            "lost_trips": as_built - saved,
            "lost_trips_saved": saved,
            "percent_saved": 100 * saved / (as_built or 1),
        }
    )


def _curve(sizes: Sizes, best: Allocation, busiest: Allocation, add: int, move: int, module: int) -> pl.DataFrame:
    def row(add: int, move: int) -> dict[str, float]:
        modules = best.modules(add, move)
        return {
            "added": int(modules.sum()) * module,
            "moved": -int(modules.clip(max=0).sum()) * module,
            "lost_trips_saved": sizes.saved(sizes.choosing, modules).sum(),
            "saved_in_check": sizes.saved(sizes.checking, modules).sum(),
            "saved_by_busiest": sizes.saved(sizes.checking, busiest.modules(add, move)).sum(),
        }

    rows = pl.DataFrame([row(round(add * share), round(move * share)) for share in CURVE_SHARES])
    return rows.unique(["added", "moved"], keep="first", maintain_order=True)


def _headline(table: pl.DataFrame, check: pl.DataFrame, evidence: Evidence, is_simulated: bool) -> str:
    change, percent = table["change"].to_numpy(), dict(check.select("layout", "percent_saved").rows())
    added, moved = change.sum(), -change.clip(max=0).sum()
    action = " and ".join(f"{verb} {docks:,}" for verb, docks in (("add", added), ("move", moved)) if docks)
    return (
        f"{'The city is simulated. ' * is_simulated}{action.capitalize() or 'Change no'} docks: "
        f"{(change > 0).sum():,} of {len(change):,} stations grow, and {(change < 0).sum():,} shrink.\n"
        f"Chosen on {evidence.choosing}, where it saves {table['lost_trips_saved'].sum():,.1f} of "
        f"{table['lost_trips'].sum():,.1f} lost pickups and returns a day.\n"
        f"Checked on {evidence.checking}, which did not choose it: it saves {percent['proposed']:.1f}%, and enlarging "
        f"the busiest stations saves {percent['busiest stations']:.1f}%."
    )
