"""The service report for past days."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from functools import cached_property
from pathlib import Path

import numpy as np
import polars as pl

from dockcast.city.period import polled_period
from dockcast.city.snapshot import Snapshot
from dockcast.city.timeline.spans import within
from dockcast.city.timeline.timeline import RUN_IN
from dockcast.core.clock import hour_grid, midnight, moment_at, parse_moment
from dockcast.core.errors import DockcastError, require_between
from dockcast.core.notices import Notice
from dockcast.core.summary import Block, Summary
from dockcast.service.grouping import Grouping, grouping_words
from dockcast.service.notices import file_notices, polling_notices, trouble_notices
from dockcast.service.outages import find_outages, owed
from dockcast.service.record import Record, read_record
from dockcast.service.rule import Rule, load_rule
from dockcast.service.spells import MINUTES_LONG, STATES, minutes_in_states, spells_of
from dockcast.service.tables import for_people

MAX_DAYS = 3_660
WORST_SHOWN = 10


@dataclass(repr=False)
class ServiceReport(Summary):
    """How well a city's stations served over some days.

    Attributes:
        table: A row for each station, zone, day or hour. The manual's page on service gives its columns.
        spells: `station`, `name`, `state`, `start`, `end` and `minutes` of each spell empty, full or out of service.
        outages: The rule's outages that outlasted their grace: the columns of `spells`, and `penalty`.
            Without a rule, every spell empty or full.
        van_moves: `station`, `name`, `time` and `bikes`, which is positive where a van left some.
        first_day: The first day.
        days: How many days.
        rule: The rule that was given, if any.
        notices: What was wrong with the status.
        is_simulated: Whether the city is.
    """

    table: pl.DataFrame
    spells: pl.DataFrame
    outages: pl.DataFrame
    van_moves: pl.DataFrame
    first_day: date
    days: int
    rule: Rule | None
    notices: list[Notice]
    is_simulated: bool = False

    @cached_property
    def totals(self) -> dict[str, float]:
        """The sum of each of the table's figures."""
        figures = self.table.drop("station", "name", "zone", "stations", "date", "time", strict=False)
        return figures.sum().row(0, named=True)

    def blocks(self) -> list[Block]:
        total, last_day = self.totals, self.first_day + timedelta(self.days - 1)
        observed = total["minutes_observed"]
        empty, full, closed = (total[f"minutes_{state}"] / observed for state in STATES)
        lines = [
            f"{'Simulated service' if self.is_simulated else 'Service'} from {self.first_day} to {last_day}. "
            f"Stations were observed for {observed / (observed + total['minutes_unobserved']):.1%} of the time.",
            f"Of that, they were empty for {empty:.1%} ({total['spells_empty']:,} spells), "
            f"full for {full:.1%} ({total['spells_full']:,}), and out of service for {closed:.1%}.",
            f"An estimated {total['pickups_turned_away']:,.0f} pickups and {total['returns_turned_away']:,.0f} returns "
            f"were turned away. Vans took about {total['bikes_taken_by_vans']:,} bikes, "
            f"and left {total['bikes_left_by_vans']:,}.",
        ]
        if self.rule:
            lines.append(
                f"Under the rule {self.rule.name}, outages that outlasted their grace: {self.outages.height:,}. "
                f"Penalties: {total['penalty']:,.2f} {self.rule.currency}".rstrip()
                + "."
            )
        return ["\n".join(lines), *self._excerpt(), *map(str, self.notices)]

    def _excerpt(self) -> list[Block]:
        keys = [name for name in ("name", "zone", "date", "time") if name in self.table.columns]
        figures = [
            "minutes_observed",
            "minutes_empty",
            "minutes_full",
            "trips_turned_away",
            *["penalty"] * bool(self.rule),
        ]
        if self.table.height <= 32 and keys != ["name"]:
            heading, rows = [], self.table
        else:
            heading = [f"The worst of {self.table.height:,} rows:"] if self.table.height > WORST_SHOWN else []
            worst = [*["penalty"] * bool(self.rule), "trips_turned_away", "minutes_empty"]
            rows = self.table.sort(worst, descending=True, nulls_last=True, maintain_order=True).head(WORST_SHOWN)
        return [*heading, rows.select(*keys, pl.col(figures).round().cast(pl.Int64))]


def service_report(
    city: Snapshot,
    start: str | date | datetime | None = None,
    days: int | None = None,
    *,
    by: str | Sequence[str] = "station",
    rule: Rule | str | Path | None = None,
    seed: int = 0,
) -> ServiceReport:
    """The report that `City.service` gives, which says what the arguments mean."""
    words, given_rule = grouping_words(by), None if rule is None else load_rule(rule)
    first_day, days = _days_asked_for(city, start, days)
    period = midnight(first_day, city.timezone), midnight(first_day + timedelta(days), city.timezone)
    record = read_record(city, period)
    counted = _counted_stations(city, record, period)
    known = record.known.filter(counted[record.known["station"].to_numpy()])
    grouping = Grouping.of(words, hour_grid(*period, city.timezone), city.stations, counted, seed)
    whole = grouping.edges[:1], grouping.edges[-1:]

    spells = {state: within(spells_of(known, is_so), *whole) for state, is_so in STATES.items()}
    columns = minutes_in_states(known, grouping.edges, grouping.groups)
    columns |= {f"spells_{s}": grouping.total(spells[s]["station"], spells[s]["start"]) for s in ("empty", "full")}
    columns |= _riders_and_vans(record, grouping)
    all_spells = pl.concat(rows.with_columns(state=pl.lit(state)) for state, rows in spells.items())
    all_spells = all_spells.sort("start", "station").select("station", "state", "start", "end", minutes=MINUTES_LONG)

    notices = trouble_notices(record.troubles, city) + polling_notices(record.polls) + file_notices(city, period)
    if given_rule:
        outages, rule_notices = find_outages(known, record.polls, city.stations, given_rule, city.timezone)
        outages, outage_columns = _charged(outages, given_rule, grouping)
        columns, notices = columns | outage_columns, notices + rule_notices
    else:
        outages = all_spells.filter(pl.col("state") != "out_of_service").with_columns(penalty=0.0)
    moves = record.van_moves.filter(counted[record.van_moves["station"].to_numpy()])
    all_spells, outages, moves = (for_people(rows, city) for rows in (all_spells, outages, moves))
    table = grouping.table(columns)
    return ServiceReport(table, all_spells, outages, moves, first_day, days, given_rule, notices, city.is_simulated)


def _days_asked_for(city: Snapshot, start: str | date | datetime | None, days: int | None) -> tuple[date, int]:
    if (heard := city.status_period()) is None:
        raise DockcastError(
            f"{city.folder.path} has no status, which a service report needs. "
            f"Add a feed's history with `dockcast add {city.folder.path} FILE`."
        )
    opening, closing = (moment_at(time, city.timezone).date() for time in heard)
    if polled := polled_period(city):
        opening, closing = (moment_at(time, city.timezone).date() for time in (polled[0], polled[1] - 1))
    first_day = opening
    if start is not None:
        instant = parse_moment(start, city.timezone)
        first_day = moment_at(instant, city.timezone).date()
        if instant != midnight(first_day, city.timezone) and str(start).lower() != "now":
            raise DockcastError(
                f"Service is counted in whole days, and {start} is not a midnight. Give `start=` a date."
            )
    if days is not None:
        require_between(days, 1, MAX_DAYS, "`days=`")
    days = min((closing - first_day).days + 1, MAX_DAYS) if days is None else days
    if (first_day - closing).days > (polled is not None) or (opening - first_day).days >= days or days < 1:
        raise DockcastError(f"The city's status runs from {opening} to {closing}. Give a `start=` between those days.")
    return first_day, days


def _counted_stations(city: Snapshot, record: Record, period: tuple[int, int]) -> np.ndarray:
    """Those that were in the feed in the period or just before it, without depots and workshops."""
    recent = record.known.filter(pl.col("end") > period[0] - RUN_IN)
    counted = np.zeros(city.stations.height, bool)
    counted[recent["station"].to_numpy()] = counted[record.troubles["station"].drop_nulls().to_numpy()] = True
    counted &= ~city.stations["service"].to_numpy()
    if not counted[recent.filter(pl.col("end") > period[0])["station"].to_numpy()].any():
        first, last = (moment_at(time, city.timezone).date() for time in (period[0], period[1] - 1))
        raise DockcastError(
            f"No station was observed from {first} to {last}: that takes two polls or more. "
            "Add status for those days, or give another `start=`."
        )
    return counted


def _riders_and_vans(record: Record, grouping: Grouping) -> dict[str, np.ndarray]:
    pickups, returns = (grouping.total_of_hours(side).round(2) for side in record.turned_away)
    station, time, bikes = record.van_moves
    return {
        "trips_turned_away": (pickups + returns).round(2),
        "pickups_turned_away": pickups,
        "returns_turned_away": returns,
        "bikes_taken_by_vans": grouping.total(station, time, (-bikes).clip(0)),
        "bikes_left_by_vans": grouping.total(station, time, bikes.clip(0)),
    }


def _charged(outages: pl.DataFrame, rule: Rule, grouping: Grouping) -> tuple[pl.DataFrame, dict[str, np.ndarray]]:
    """The outages that outlast their grace, and their columns of the table. A penalty falls where it arose."""
    late = outages.filter(pl.col("grace") < MINUTES_LONG, pl.col("end") > grouping.edges[0]).with_columns(since="start")
    arising = owed(pl.col("end"), rule, "since") - owed(pl.col("start"), rule, "since")
    whole = within(late, grouping.edges[:1], grouping.edges[-1:]).with_columns(penalty=arising)
    parts = within(late, grouping.edges[:-1], grouping.edges[1:]).with_columns(penalty=arising, minutes=MINUTES_LONG)
    columns = {
        "outages": grouping.total(whole["station"], whole["start"]),
        "minutes_in_outage": grouping.total(parts["station"], parts["start"], parts["minutes"]),
        "penalty": grouping.total(parts["station"], parts["start"], parts["penalty"]),
    }
    listed = whole.with_columns(start="since").select(
        "station", "state", "start", "end", MINUTES_LONG.alias("minutes"), "penalty"
    )
    return listed, columns
