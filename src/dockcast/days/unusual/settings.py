"""What makes a day unusual."""

from dataclasses import dataclass
from math import inf

from dockcast.core.errors import require_between


@dataclass(frozen=True)
class UnusualSettings:
    """The thresholds of `City.unusual_days`, and the priors of its regressions.

    A *surprise* is in standard deviations. The thresholds were chosen on simulated cities, to keep false alarms under
    one day in fifty. The priors are round numbers, and were not tuned.

    Attributes:
        threshold: The surprise from which a day's total, or its rhythm, is unusual.
        several_tests_margin: What a part of the day, or a zone, needs beyond that.
        unknown_rain_margin: What a shortfall needs beyond that, on a day whose rain is not known.
        least_change: A difference matters from this share of the day's expected trips.
        least_zone_ratio: A zone matters from this many times its expected trips, or this many times fewer.
        least_rhythm_shift: How far a rhythm must have gone from its own day type's, at 0, to the other's, at 1.
        least_coverage: A day is judged if the hours that have data usually hold this share of its trips.
        least_noise: No count is expected more exactly than to this share, beyond chance.
        knot_days: Days between the knots of the level, which is linear between them.
        zone_knot_days: Likewise for a zone's share.
        level_step: The prior deviation of the log level's change from one knot to the next.
        calendar_prior: The prior deviation of the log effect of a weekday or of holidays.
        weather_prior: Likewise, for one deviation of a weather feature.
        outlier_limit: The surprise from which a day has no say in other days' expectations.
        absence_days: A station that is unused for this long has left the system, and is no longer expected.

    >>> UnusualSettings(threshold=4.0).strict_threshold
    5.0
    """

    threshold: float = 3.0
    several_tests_margin: float = 1.0
    unknown_rain_margin: float = 2.0
    least_change: float = 0.15
    least_zone_ratio: float = 1.4
    least_rhythm_shift: float = 0.6
    least_coverage: float = 0.85
    least_noise: float = 0.03
    knot_days: int = 7
    zone_knot_days: int = 14
    level_step: float = 0.07
    calendar_prior: float = 0.15
    weather_prior: float = 0.06
    outlier_limit: float = 4.5
    absence_days: int = 28

    def __post_init__(self) -> None:
        require_between(self.threshold, 1, inf, "`threshold=`")
        require_between(self.least_coverage, 0.01, 1, "`least_coverage=`")
        for name in ("knot_days", "zone_knot_days", "absence_days", "least_zone_ratio", "outlier_limit"):
            require_between(getattr(self, name), 1, inf, f"`{name}=`")
        for name in ("least_noise", "level_step", "calendar_prior", "weather_prior"):
            require_between(getattr(self, name), 1e-4, inf, f"`{name}=`")

    @property
    def strict_threshold(self) -> float:
        """The threshold for a part of the day, or a zone."""
        return self.threshold + self.several_tests_margin
