"""Did the day's hours look like those of the other type of day?"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np

from dockcast.days.unusual.design import Design
from dockcast.days.unusual.findings import Finding
from dockcast.days.unusual.record import Record
from dockcast.days.unusual.regression import TINY, LeaveOneOut, robust_deviation

DAY_WEIGHT = 100.0  # against the design's priors, which suit a target whose noise is a tenth
STEADY_TRIPS = 300  # in a day with this many, chance is half of the noise in its shares
SHRINKAGE = 0.5  # of the hours' covariance towards its diagonal, as there may be few days
ROUNDS = 2  # the second leaves out the days that the first found


@dataclass
class Rhythm:
    """Each day's place between the hourly shares expected of its own day type and of the other.

    Attributes:
        shares: Day by clock hour, as expected of its own type. Hours without data have 0.
        shift: By day: 0 at its own type's shares, and 1 at the other's, along Fisher's discriminant.
        surprise: The shift in standard deviations.
        is_other: By day, whether it looked like the other type.
    """

    shares: np.ndarray
    shift: np.ndarray
    surprise: np.ndarray
    is_other: np.ndarray

    @classmethod
    def of(cls, record: Record, design: Design) -> Self:
        """Regress the roots of the hourly shares, whose chance variation is the same in every hour."""
        settings, days = design.settings, len(record.dates)
        known_share = (record.profile * record.is_known).sum(axis=1, keepdims=True)
        seen = record.hourly / np.maximum(record.trips, 1)[:, None] * known_share
        roots = np.sqrt(np.where(record.is_known, seen, record.profile))
        steadiness = record.trips / (record.trips + STEADY_TRIPS)

        # Holidays that people work through must not teach that holidays look like working days.
        design = design.without("holiday")
        regressors, precision = design.matrices(settings.zone_knot_days)
        other_regressors, _ = design.with_other_day_type(np.ones(days, bool)).matrices(settings.zone_knot_days)
        is_other = np.zeros(days, bool)
        for _ in range(ROUNDS):
            weights = steadiness * ~is_other
            fit = LeaveOneOut.fit(regressors, precision, DAY_WEIGHT * weights, roots)
            own = fit.predict(regressors)
            errors, towards_other = roots - own, fit.predict(other_regressors) - own
            covariance = (errors.T * weights) @ errors / days
            covariance = (1 - SHRINKAGE) * covariance + np.diag(SHRINKAGE * np.diag(covariance) + TINY)
            discriminant = np.linalg.solve(covariance, towards_other.T).T
            distance = np.maximum((discriminant * towards_other).sum(axis=1), TINY)
            shift = (discriminant * errors).sum(axis=1) / distance
            surprise = shift * np.sqrt(distance * steadiness)
            surprise /= max(robust_deviation(surprise), TINY)
            is_other = (shift >= settings.least_rhythm_shift) & (surprise >= settings.threshold)
        shares = np.maximum(own**2, TINY) * record.is_known
        return cls(shares / shares.sum(axis=1, keepdims=True), shift, surprise, is_other)

    def findings(self, record: Record) -> Iterator[Finding]:
        """The days that looked like the other type."""
        for day in np.flatnonzero(self.is_other).tolist():
            if record.day_off[day]:
                event, reason = "like a working day", "a day off with the rhythm of a working day"
            else:
                event, reason = "like a day off", "the rhythm of a day off, though the calendar has no holiday"
            yield Finding(day, event, self.surprise[day], reason)
