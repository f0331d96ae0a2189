"""Stretches in which the whole feed cannot be believed: it froze, fell silent, or its clock jumped."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from dockcast.city.polling import LONGEST_SILENCE, LONGEST_STEP
from dockcast.city.timeline.scan import Scan
from dockcast.core.clock import MINUTE

FROZEN, SILENT, CLOCK_JUMP = "frozen-feed", "silent-log", "clock-jump"
FAULTS = pl.Schema({"start": pl.Int64, "end": pl.Int64, "noticed": pl.Int64, "fault": pl.String})

DAYS_COMPARED = 3
MINUTES_A_DAY = 1_440
# A stretch without a sign of life is a fault if this many were expected. Even at a seventh of the usual demand, a
# working feed would show none only once in 300 times.
MISSED_SIGNS = 40
# Stock wanders, so stations are further from their last row but one than from their last. When they are this much
# nearer, the last row came from another time.
RETURN_RATIO = 0.5
LEAST_RETURNING = 8  # stations, so that chance does not explain it
ALTERNATING_MINUTES = 30


def feed_faults(scan: Scan) -> pl.DataFrame:
    """The `FAULTS` of a scan, in order. They may overlap. `noticed` is when the rows so far first showed each."""
    found = [*_frozen(scan.pulse), *_silent(scan.pulse), *_clock_jumps(scan.pulse)]
    faults = pl.DataFrame(found, FAULTS, orient="row").unique().sort(FAULTS.names())
    return faults.with_columns(pl.col("start", "end", "noticed") * MINUTE + scan.start)


def may_have_frozen_earlier(scan: Scan, instant: int) -> bool:
    """Whether open stations stood still for the day before `instant`, and the scan has too few days to say why."""
    before = scan.pulse[: (instant - scan.start) // MINUTE]
    last_day = before[-MINUTES_A_DAY:]
    is_open = 2 * last_day["renting"].sum() > last_day["rows"].sum()
    unexplained = before[min(DAYS_COMPARED * MINUTES_A_DAY, len(before) - MINUTES_A_DAY) :]
    return bool(is_open and not unexplained["changed"].any())


def _frozen(pulse: np.ndarray) -> Iterator[tuple[int, int, int, str]]:
    """Polls that go on repeating the same counts. That shows sooner if they repeat their times of report too."""
    polls = np.flatnonzero(pulse["rows"] > pulse["change_rows"])
    for signs in (pulse["changed"], pulse["renewed"]):
        so_far = np.concatenate([[0], np.cumsum(signs)])
        for last_sign, next_sign in _lulls(signs):
            repeats = polls[slice(*np.searchsorted(polls, [last_sign + 1, next_sign]))]
            # A system that is shut has nothing to report.
            repeats = repeats[2 * pulse["renting"][repeats] > pulse["rows"][repeats]]
            if (noticed := _first_surprise(so_far, last_sign, repeats)) is not None:
                yield int(repeats[0]), next_sign, noticed, FROZEN


def _silent(pulse: np.ndarray) -> Iterator[tuple[int, int, int, str]]:
    """Silences in a log of changes that are too long for the time of day, and the one after its last row."""
    so_far = np.concatenate([[0], np.cumsum(pulse["rows"])])
    for last_row, next_row in _lulls(pulse["rows"], to_the_end=True):
        if not pulse["change_rows"][last_row]:
            continue
        day_later = last_row + MINUTES_A_DAY
        noticed = _first_surprise(so_far, last_row, np.arange(last_row + 1, min(next_row, day_later)))
        if noticed is not None or next_row > day_later or next_row == len(pulse):
            yield last_row, next_row, day_later if noticed is None else noticed, SILENT


def _clock_jumps(pulse: np.ndarray) -> Iterator[tuple[int, int, int, str]]:
    """Polls from another time, as when a clock is set back and two stretches of time share their labels.

    Either the next poll undoes them, or most stations' own times of report run backwards.
    """
    polls = np.flatnonzero(pulse["rows"])
    beats = pulse[polls]
    undoes = (beats["from_last_but_one"] < RETURN_RATIO * beats["from_last"]) & (beats["changed"] >= LEAST_RETURNING)
    goes_back = beats["from_last_but_one"] < beats["from_last"]
    last_undone = None
    for index in np.flatnonzero(goes_back[1:]):
        # While two stretches of time alternate, weaker evidence will do, and nothing between its signs is believed.
        is_alternating = last_undone is not None and polls[index] - last_undone <= ALTERNATING_MINUTES
        if undoes[index + 1] or is_alternating:
            start = last_undone if last_undone is not None and is_alternating else int(polls[index])
            yield start, int(polls[index + 1]), int(polls[index + 1]), CLOCK_JUMP
            last_undone = int(polls[index])
    following = np.append(polls[1:], len(pulse))
    for index in np.flatnonzero(2 * beats["older"] > beats["rows"]):  # this poll is out of place, or the one before
        end = min(following[index], polls[index] + LONGEST_STEP // MINUTE)
        yield int(polls[max(int(index) - 1, 0)]), int(end), int(polls[index]), CLOCK_JUMP


def _lulls(signs: np.ndarray, *, to_the_end: bool = False) -> list[tuple[int, int]]:
    """The minutes on either side of each long stretch without signs. `to_the_end` adds the last, however short."""
    edges = np.append(np.flatnonzero(signs), len(signs))
    is_long = np.diff(edges) > LONGEST_SILENCE // MINUTE
    is_long[-1:] |= to_the_end
    return list(zip(edges[:-1][is_long].tolist(), edges[1:][is_long].tolist(), strict=True))


def _first_surprise(so_far: np.ndarray, last_sign: int, minutes: np.ndarray) -> int | None:
    """The first of `minutes` by which `MISSED_SIGNS` should have followed `last_sign`. `so_far` is their running sum.

    The yardstick is the median of the same time on the last days, which allows for one earlier fault.
    On a record's first day, it is the time just before.
    """
    minutes = minutes[minutes - last_sign > LONGEST_SILENCE // MINUTE]
    if not len(minutes):
        return None
    begin, first_sign = last_sign + 1, int(np.searchsorted(so_far, 1)) - 1
    lengths = np.minimum(minutes - last_sign, MINUTES_A_DAY)
    earlier = begin - MINUTES_A_DAY * np.arange(1, DAYS_COMPARED + 1)
    earlier = earlier[earlier > first_sign, None]
    if len(earlier):
        expected = np.median(so_far[earlier + lengths] - so_far[earlier], axis=0)
    else:
        hour_before = max(begin - 60, first_sign + 1)
        rate = (so_far[begin] - so_far[hour_before]) / 60
        expected = np.minimum(rate * lengths, so_far[begin] - so_far[np.maximum(begin - lengths, 0)])
    surprising = minutes[expected >= MISSED_SIGNS]
    return int(surprising[0]) if len(surprising) else None
