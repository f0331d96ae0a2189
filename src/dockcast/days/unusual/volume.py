"""Were the day's trips, or those of a part of it, far from what its calendar and weather explain?"""

from collections.abc import Iterator

import numpy as np

from dockcast.days.unusual.design import PARTS, Design
from dockcast.days.unusual.findings import Finding, change_in_words
from dockcast.days.unusual.record import CLOCK_HOURS, Record
from dockcast.days.unusual.regression import Expectation, expect

MOST = 0.6  # of a difference, that the hours which are named hold


def expected_trips(record: Record, design: Design, hours: slice = slice(None)) -> Expectation:
    """What calendar and weather explain of some hours of each day, or of all."""
    return expect(record.hourly[:, hours].sum(axis=1), record.exposure(hours), design, design.settings.knot_days)


def unusual_totals(record: Record, design: Design, expected: Expectation, shares: np.ndarray) -> Iterator[Finding]:
    """Days with far more or fewer trips than `expected`. The expected hourly `shares` show when."""
    settings, trips = design.settings, record.trips
    surprise = np.abs(expected.surprise(trips))
    threshold = settings.threshold + _benefit_of_doubt(design, trips < expected.mean)
    matters = np.abs(trips - expected.mean) >= settings.least_change * expected.mean
    for day in np.flatnonzero((surprise >= threshold) & matters).tolist():
        difference = record.hourly[day] - shares[day] * expected.mean[day]
        reason = change_in_words(trips[day], expected.mean[day], "trips")
        when = _span(*busiest_window(difference * np.sign(difference.sum())))
        yield Finding(day, _event(difference.sum()), surprise[day], f"{reason}, mostly {when}")


def unusual_hours(record: Record, design: Design, whole_day: Expectation) -> Iterator[Finding]:
    """Parts of a day with far more or fewer trips than expected."""
    settings = design.settings
    for hours in PARTS.values():
        trips, expected = record.hourly[:, hours].sum(axis=1), expected_trips(record, design, hours)
        surprise, difference = np.abs(expected.surprise(trips)), trips - expected.mean
        matters = np.abs(difference) >= settings.least_change * whole_day.mean
        threshold = settings.strict_threshold + _benefit_of_doubt(design, difference < 0)
        for day in np.flatnonzero((surprise >= threshold) & matters).tolist():
            reason = f"{change_in_words(trips[day], expected.mean[day], 'trips')} {_span(hours.start, hours.stop)}"
            yield Finding(day, _event(difference[day]), surprise[day], reason, hours=(hours.start, hours.stop))


def busiest_window(amounts: np.ndarray) -> tuple[int, int]:
    """The shortest run of hours that holds most of a positive total, and of those the fullest.

    >>> busiest_window(np.array([1.0] * 16 + [30, 40] + [1] * 6))
    (16, 18)
    """
    running = np.append(0, amounts.cumsum())
    for length in range(1, CLOCK_HOURS):
        held = running[length:] - running[:-length]
        if held.max() >= MOST * running[-1]:
            return int(held.argmax()), int(held.argmax()) + length
    return 0, CLOCK_HOURS


def _benefit_of_doubt(design: Design, is_short: np.ndarray) -> np.ndarray:
    """By day, the further surprise that a shortfall needs if rain may explain it."""
    return design.settings.unknown_rain_margin * (is_short & np.isnan(design.wetness))


def _event(difference: float) -> str:
    return "more trips" if difference > 0 else "fewer trips"


def _span(start: int, stop: int) -> str:
    return f"from {start:02}:00 to {stop:02}:00"
