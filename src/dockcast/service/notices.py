"""Naming what was wrong with the status of a period."""

import numpy as np
import polars as pl

from dockcast.city.period import recorded_period
from dockcast.city.polling import STRAY_DISTANCE, history_period
from dockcast.city.snapshot import Snapshot
from dockcast.city.timeline import Timeline
from dockcast.city.timeline.faults import CLOCK_JUMP, FROZEN
from dockcast.city.timeline.scan import STALE, UNHEARD
from dockcast.city.timeline.spans import between, joined, within
from dockcast.city.understood import status_notices
from dockcast.core.clock import HOUR, MINUTE, moment_at
from dockcast.core.errors import some
from dockcast.core.notices import Notice

ROUND = 5  # minutes that a collector may take to write one poll's rows
SLOW_POLLS = 35  # minutes
TROUBLES = pl.Schema({"code": pl.String, "station": pl.Int32, "start": pl.Int64, "end": pl.Int64})
FEED_TROUBLES = {
    FROZEN: "The feed was frozen, repeating itself when riders were about",
    CLOCK_JUMP: "The feed's clock jumped, or it served an old copy",
    "unpolled": "There is no status",
}
STATION_TROUBLES = {
    "vanished-stations": "Missing from the feed for a time, and unobserved then",
    "stale-stations": "Still in the feed after two days without a report, and unobserved from then",
}


def troubles_of(timeline: Timeline, spells: pl.DataFrame) -> pl.DataFrame:
    """The `TROUBLES` in a timeline's period, given its `spells` of known states. The feed's have no station."""
    start, end = timeline.period
    faults = timeline.faults.filter(pl.col("fault").is_in([FROZEN, CLOCK_JUMP])).rename({"fault": "code"})
    silences = between(pl.concat([spells.select("start", "end"), faults.select("start", "end")]), timeline.period)
    unpolled = pl.DataFrame({"start": silences[0], "end": silences[1]}).with_columns(code=pl.lit("unpolled"))
    unpolled = unpolled.filter(pl.col("end") - pl.col("start") > ROUND * MINUTE)

    follows = pl.when(pl.col("station") == pl.col("station").shift(-1)).then(pl.col("start").shift(-1))
    states = timeline.transitions.with_columns(end=follows.fill_null(end))
    stale = states.filter(state=STALE).with_columns(code=pl.lit("stale-stations"))
    unheard = states.filter(pl.col("noticed") < end, state=UNHEARD).with_columns(code=pl.lit("vanished-stations"))
    rows_so_far = np.cumsum(timeline.scan.pulse["rows"])
    first, last = (
        ((unheard[edge].to_numpy() - timeline.scan.start) // MINUTE - margin).clip(0, len(rows_so_far) - 1)
        for edge, margin in (("start", 0), ("end", ROUND))
    )
    vanished = unheard.filter(rows_so_far[last] > rows_so_far[first])  # the others were heard meanwhile
    found = pl.concat([TROUBLES.to_frame(), faults, unpolled, stale, vanished], how="diagonal_relaxed")
    return within(found.select(TROUBLES.names()), np.array([start]), np.array([end])).drop("window")


def trouble_notices(troubles: pl.DataFrame, city: Snapshot) -> list[Notice]:
    """A notice for each kind of trouble."""
    notices = []
    for code, what in FEED_TROUBLES.items():
        if (spans := joined(troubles.filter(code=code).sort("start"), ["code"])).height:
            times = (_span(start, end, city.timezone) for start, end in spans.select("start", "end").iter_rows())
            hours = (spans["end"] - spans["start"]).sum() / HOUR
            message = f"{what}: {some(times, spans.height, 3)}. That is {hours:,.1f} hours, counted as unobserved."
            notices.append(Notice(code, message))
    for code, what in STATION_TROUBLES.items():
        if (stations := city.stations[troubles.filter(code=code)["station"].unique().sort()]).height:
            notices.append(Notice(code, f"{what}: {some(stations['name'])}.", tuple(stations["station"])))
    return notices


def polling_notices(polls: np.ndarray) -> list[Notice]:
    """A warning if the feed was polled too slowly for the estimates to be close."""
    if len(polls) < 2 or (minutes := np.median(np.diff(polls)) / MINUTE) <= SLOW_POLLS:
        return []
    message = (
        f"The feed was polled about every {minutes:.0f} minutes. Short spells are missed, and riders cannot well be "
        "told from vans, so the estimates are rough. Poll every 5 to 20 minutes."
    )
    return [Notice("slow-polls", message)]


def file_notices(city: Snapshot, period: tuple[int, int]) -> list[Notice]:
    """What was wrong with the files that have status in a period, and any status from a wrong year."""
    notices = list(status_notices(city, period))
    whole, history = city.status_period(), history_period(city, recorded_period(city))
    if whole and history:
        strays = [time for time, kept in zip(whole, history, strict=True) if abs(time - kept) > STRAY_DISTANCE]
        if strays:
            days = " and ".join(f"{moment_at(time, city.timezone):%Y-%m-%d}" for time in strays)
            message = f"Some status is dated {days}, far from the rest, as if a clock had jumped. It is left out."
            notices.append(Notice("stray-status", message))
    return notices


def _span(start: int, end: int, timezone: str) -> str:
    first, last = moment_at(start, timezone), moment_at(end, timezone)
    return f"{first:%Y-%m-%d %H:%M} to " + last.strftime("%H:%M" if first.date() == last.date() else "%Y-%m-%d %H:%M")
