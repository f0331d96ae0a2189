"""One pass over status rows, in order of time, that keeps only what later steps need.

A year of polls does not fit in memory as rows. It does as changes of state, hourly sums and the few large steps.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import polars as pl

from dockcast.city.polling import LONGEST_SILENCE, LONGEST_STEP, SLOWEST_POLLING
from dockcast.core.clock import DAY, HOUR, MINUTE
from dockcast.core.compiled import compiled

COLUMNS = ("station", "time", "bikes", "docks", "renting", "returning", "reported", "broken_bikes", "changes")

# A station's state is a sum of these flags. Zero is a station that can both lend and take a bike.
EMPTY, FULL, NOT_RENTING, NOT_RETURNING, UNHEARD, STALE = 1, 2, 4, 8, 16, 32
OUT_OF_SERVICE = NOT_RENTING | NOT_RETURNING
UNKNOWN = UNHEARD | STALE

LONGEST_QUIET = 2 * DAY  # without a report. In Boston's log of changes, 999 reports in 1,000 come within 37 hours
LARGE_STEP = 3  # a step of this many bikes or more is kept singly, since it may be a van's
NEVER = np.iinfo(np.int64).min // 2

STATION = np.dtype(
    [
        *((name, np.int64) for name in ("time", "time_before", "reported", "changed_at", "gap_1", "gap_2", "gap_3")),
        *((name, np.int16) for name in ("bikes", "bikes_before", "docks", "broken")),
        ("state", np.uint8),
        ("from_changes", np.bool_),
    ],
    align=True,
)
TRANSITION = np.dtype([("time", np.int64), ("noticed", np.int64), ("station", np.int32), ("state", np.uint8)], True)
STEP = np.dtype([("time", np.int64), ("station", np.int32), ("size", np.int16), ("by_staff", np.bool_)], True)
PULSE = np.dtype(
    [
        (name, np.int32)
        for name in ("rows", "change_rows", "renting", "changed", "renewed", "older", "from_last", "from_last_but_one")
    ]
)


class HourlySteps(NamedTuple):
    """Hour by station. A step is the change between two of a station's rows, and falls in the later row's hour."""

    falls: np.ndarray  # bikes, in steps under `LARGE_STEP`
    rises: np.ndarray
    polled: np.ndarray  # steps between polls, those of zero too
    covered: np.ndarray  # the hours that those steps span
    closest: np.ndarray  # hour by 2: in a log of changes, the least time between a station's rows 1, and 2, apart


@dataclass
class Scan:
    """What is kept of the rows from `start` on.

    Attributes:
        start: The start of the first hour.
        transitions: Each change of a station's state, and when it was `noticed`: a silence begins before it shows.
        large_steps: Steps of `LARGE_STEP` or more, and all that no rider could have made (`by_staff`).
        hourly: The sums of the other steps.
        pulse: The whole feed by minute: its rows, how many of them `changed` a count, `renewed` their report or
            gave an `older` one, and how far the stations' bikes were from their last row's and from the one before.
    """

    start: int
    transitions: np.ndarray
    large_steps: np.ndarray
    hourly: HourlySteps
    pulse: np.ndarray


def scan_status(pieces: Iterable[pl.DataFrame], period: tuple[int, int], virtual: np.ndarray) -> Scan:
    """Scan chronological pieces with `COLUMNS`, all within `period`. `virtual` marks the stations without docks."""
    start, hours = period[0], -((period[0] - period[1]) // HOUR)
    stations = np.zeros(len(virtual), STATION)
    stations["time"] = stations["time_before"] = NEVER
    stations["state"] = UNHEARD
    shape = (hours, len(virtual))
    hourly = HourlySteps(
        np.zeros(shape, np.uint16),
        np.zeros(shape, np.uint16),
        np.zeros(shape, np.uint16),
        np.zeros(shape, np.float32),
        np.full((hours, 2), DAY, np.int64),
    )
    pulse = np.zeros(hours * 60, PULSE)
    transitions, large_steps = [], [np.zeros(0, STEP)]
    for piece in pieces:
        new_transitions, new_steps = _scan(*_arrays(piece), virtual, start, stations, hourly, pulse)
        transitions.append(new_transitions)
        large_steps.append(new_steps)
    transitions.append(_last_transitions(stations))
    return Scan(start, np.concatenate(transitions), np.concatenate(large_steps), hourly, pulse)


def _arrays(piece: pl.DataFrame) -> list[np.ndarray]:
    """Read-only arrays without nulls, so that one compiled signature serves every city. Unknown docks are -1."""
    unknown = {"docks": -1, "renting": True, "returning": True, "reported": NEVER, "broken_bikes": 0}
    arrays = [
        (piece[name].fill_null(unknown[name]) if piece[name].has_nulls() else piece[name]).to_numpy()
        for name in COLUMNS
    ]
    for array in arrays:
        array.flags.writeable = False
    return arrays


@compiled(inline="always")
def _holds(station: np.void) -> tuple[int, int]:
    """How long the station's last row is believed if no other follows, and how long the next may take to join it."""
    if station["from_changes"]:
        return LONGEST_QUIET, LONGEST_QUIET
    first, second, third = station["gap_1"], station["gap_2"], station["gap_3"]
    usual = max(min(first, second), min(max(first, second), third))  # their median
    return usual, max(LONGEST_SILENCE, usual * 3 // 2) if usual else LONGEST_STEP


@compiled(inline="always")
def _state(bikes: int, docks: int, renting: bool, returning: bool, virtual: bool) -> int:
    if bikes == 0 and docks == 0 and not virtual:  # how feeds show a station that has been taken away
        return OUT_OF_SERVICE
    return (
        EMPTY * (bikes == 0)
        + FULL * (docks == 0 and not virtual)
        + NOT_RENTING * (not renting)
        + NOT_RETURNING * (not returning)
    )


@compiled(inline="always")
def _step(bikes: int, broken: int) -> int:
    """The working bikes that came or went, given the change in working and in broken ones.

    A bike that breaks or is mended in its dock has gone nowhere, and no rider takes a broken one.
    """
    return bikes + broken if broken > 0 else bikes - min(max(bikes, 0), -broken)


@compiled(inline="always")
def _record(transitions: np.ndarray, count: int, station: int, time: int, noticed: int, state: int) -> int:
    entry = transitions[count]
    entry["station"], entry["time"], entry["noticed"], entry["state"] = station, time, noticed, state
    return count + 1


@compiled
def _scan(
    numbers: np.ndarray,
    times: np.ndarray,
    all_bikes: np.ndarray,
    all_docks: np.ndarray,
    renting: np.ndarray,
    returning: np.ndarray,
    reported: np.ndarray,
    broken: np.ndarray,
    from_changes: np.ndarray,
    virtual: np.ndarray,
    start: int,
    stations: np.ndarray,
    hourly: HourlySteps,
    pulse: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Add a piece to `stations`, `hourly` and `pulse`. Return its transitions and its large steps."""
    transitions, steps = np.empty(2 * len(times), TRANSITION), np.empty(len(times), STEP)
    falls, rises, polled, covered, closest = hourly
    transition_count = step_count = minute = hour = 0
    time = NEVER
    for row in range(len(times)):
        if times[row] != time:
            time = times[row]
            minute = (time - start) // MINUTE
            hour = minute // 60
        number, bikes, docks = numbers[row], all_bikes[row], all_docks[row]
        last, beat = stations[number], pulse[minute]
        gap, is_first = time - last["time"], last["time"] == NEVER

        has_changed = bikes != last["bikes"] or docks != last["docks"]
        if has_changed or is_first:
            last["changed_at"] = time
        state = _state(bikes, docks, renting[row], returning[row], virtual[number])
        is_stale = reported[row] != NEVER and time - max(reported[row], last["changed_at"]) > LONGEST_QUIET
        if is_stale and not state & OUT_OF_SERVICE:
            state = STALE

        held, joins = _holds(last)
        is_broken_off = gap > joins
        if is_broken_off and not is_first:
            since, noticed = last["time"] + held, last["time"] + joins
            transition_count = _record(transitions, transition_count, number, since, noticed, UNHEARD)
        if is_broken_off or state != last["state"]:
            transition_count = _record(transitions, transition_count, number, time, time, state)

        beat["rows"] += 1
        beat["change_rows"] += from_changes[row]
        beat["renting"] += not state & NOT_RENTING
        is_closed = OUT_OF_SERVICE in (state & OUT_OF_SERVICE, last["state"] & OUT_OF_SERVICE)
        if not is_first:
            beat["changed"] += has_changed
            beat["renewed"] += has_changed or reported[row] != last["reported"] or reported[row] == NEVER
            beat["older"] += NEVER < reported[row] < last["reported"] - MINUTE
        if gap <= max(joins, LONGEST_STEP) and not (state | last["state"]) & UNKNOWN:
            if from_changes[row]:
                closest[hour, 0] = min(closest[hour, 0], gap)
                closest[hour, 1] = min(closest[hour, 1], time - last["time_before"])
            else:
                polled[hour, number] += 1
                covered[hour, number] += gap * (1 / HOUR)
                beat["from_last"] += min(abs(bikes - last["bikes"]), LARGE_STEP)
                beat["from_last_but_one"] += min(abs(bikes - last["bikes_before"]), LARGE_STEP)
            # Feeds blank the counts of a closed station, so its steps are nobody's.
            size = 0 if is_closed else _step(bikes - last["bikes"], broken[row] - last["broken"])
            by_staff = size != 0 and state & last["state"] & (NOT_RENTING if size < 0 else NOT_RETURNING) != 0
            if by_staff or abs(size) >= LARGE_STEP:
                step = steps[step_count]
                step["station"], step["time"], step["size"], step["by_staff"] = number, time, size, by_staff
                step_count += 1
            else:
                falls[hour, number] += max(-size, 0)
                rises[hour, number] += max(size, 0)

        if not is_first:
            interval = min(gap, SLOWEST_POLLING)
            if last["gap_1"] == 0:
                last["gap_1"] = last["gap_2"] = interval
            last["gap_3"], last["gap_2"], last["gap_1"] = last["gap_2"], last["gap_1"], interval
        last["time_before"], last["time"], last["reported"] = last["time"], time, reported[row]
        last["bikes_before"], last["bikes"] = bikes if is_first else last["bikes"], bikes
        last["docks"], last["broken"], last["state"] = docks, broken[row], state
        last["from_changes"] = from_changes[row]
    return transitions[:transition_count].copy(), steps[:step_count].copy()


@compiled
def _last_transitions(stations: np.ndarray) -> np.ndarray:
    """When each station's last row stops being believed."""
    transitions, count = np.empty(len(stations), TRANSITION), 0
    for number in range(len(stations)):
        last = stations[number]
        if last["time"] != NEVER:
            held, joins = _holds(last)
            count = _record(transitions, count, number, last["time"] + held, last["time"] + joins, UNHEARD)
    return transitions[:count]
