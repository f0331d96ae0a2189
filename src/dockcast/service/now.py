"""Today's service so far, and the outages that are running."""

from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

import numpy as np
import polars as pl

from dockcast.city.snapshot import Snapshot
from dockcast.city.timeline import read_timeline
from dockcast.city.timeline.spans import within
from dockcast.core.clock import MINUTE, midnight, moment_at
from dockcast.core.errors import DockcastError
from dockcast.core.notices import Notice
from dockcast.service.notices import trouble_notices, troubles_of
from dockcast.service.outages import find_outages, owed
from dockcast.service.rule import Rule, load_rule
from dockcast.service.spells import minutes_in_states
from dockcast.service.tables import for_people


@dataclass
class ServiceNow:
    """Service from the last midnight up to a time.

    Attributes:
        time: That time, on the city's clock.
        today: For each station in the feed, `station`, `name`, its minutes observed, empty, full, out of service and
            unobserved so far, and `is_known`: whether its last row is still believed.
        outages: Those running, the most urgent first: `station`, `name`, `state` (`empty` or `full`), `start`,
            `minutes` so far, `minutes_left` and `penalty` so far. `minutes_left` runs to the first penalty. It is 0
            after that, and null if there is to be none: the rule has no penalty, or its window closes first.
        penalty: What all outages have cost since midnight.
        rule: The rule.
        notices: What has been wrong with the feed today.
    """

    time: datetime
    today: pl.DataFrame
    outages: pl.DataFrame
    penalty: float
    rule: Rule
    notices: list[Notice]


def service_now(city: Snapshot, instant: int | None = None, rule: Rule | str | Path | None = None) -> ServiceNow:
    """Today's service. It reads three earlier days of status, however long the city's history.

    Args:
        city: The city.
        instant: UTC microseconds; status of that very instant is included. By default, the latest status.
        rule: A rule, or its name or file. By default, any station that is empty or full is an outage, at no cost.

    Returns:
        The minutes so far, and the outages that are running.
    """
    rule = Rule() if rule is None else load_rule(rule)
    if (heard := city.status_period()) is None:
        raise DockcastError(f"{city.folder.path} has no status yet. Add a poll of its feed.")
    now = heard[1] if instant is None else instant
    time = moment_at(now, city.timezone)
    start = midnight(time.date(), city.timezone)
    timeline = read_timeline(city, (start, now + 1))
    known = timeline.running_spells

    counted = np.zeros(city.stations.height, bool)
    counted[timeline.transitions["station"].to_numpy()] = True
    counted &= ~city.stations["service"].to_numpy()
    minutes = minutes_in_states(known, np.array([start, now]), np.arange(len(counted)))
    today = city.stations.select("station", "name").with_columns(
        **{name: column[0] for name, column in minutes.items()},
        is_known=np.isin(np.arange(len(counted)), timeline.states_at(now)["station"]),
    )

    outages, notices = find_outages(known, timeline.polls, city.stations, rule, city.timezone)
    todays = within(outages.with_columns(since="start"), np.array([start]), np.array([now]))
    penalty = todays.select((owed(pl.col("end"), rule, "since") - owed(pl.col("start"), rule, "since")).sum()).item()
    notices += trouble_notices(troubles_of(timeline, known), city)
    running = for_people(_running(outages, now, rule), city)
    return ServiceNow(time, today.filter(counted), running, float(penalty), rule, notices)


def _running(outages: pl.DataFrame, now: int, rule: Rule) -> pl.DataFrame:
    charged_from = pl.col("start") + (pl.col("grace") + rule.per_minutes * rule.whole_periods) * MINUTE
    is_charged = (charged_from <= pl.col("closes")) & (rule.penalty > 0)
    running = outages.filter(pl.col("end") > now).select(
        "station",
        "state",
        "start",
        minutes=(now - pl.col("start")) / MINUTE,
        minutes_left=pl.when(is_charged).then((charged_from - now).clip(0) / MINUTE),
        penalty=owed(pl.lit(now), rule),
    )
    return running.sort("minutes_left", "start", "station", nulls_last=True)
