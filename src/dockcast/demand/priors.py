"""What is assumed of days that a year of training data holds once or never."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from dockcast.city.calendar import Calendar, is_weekend
from dockcast.core.notices import Notice
from dockcast.demand.features import DAY, is_long_weekend, is_year_end


@dataclass(frozen=True)
class HolidayPriors:
    """Assumed changes in log demand. Counts are divided by them before fitting, so a city's own such days correct them.

    All three were measured in Pittsburgh and the Bay Area. Only the first holds elsewhere (docs/benchmarks/demand.md),
    so the others are zero, except in models saved in format 1.

    Attributes:
        christmas_week: The change at the year's end, where Christmas Day is a holiday.
        christmas_week_starts: The day of December on which that begins.
        autumn_long_weekend: The change on a long weekend that a bridge day makes, within `autumn`.
        autumn: The first and last day of the year of those long weekends.
        holiday_in_break: The further change on a holiday within either.

    Example:
        >>> from datetime import datetime
        >>> times = pl.Series([datetime(2024, 12, 20), datetime(2024, 12, 27)])
        >>> HolidayPriors().factor(times, Calendar(keeps_christmas=True)).round(2).tolist()
        [1.0, 0.58]
    """

    christmas_week: float = -0.55
    christmas_week_starts: int = 24
    autumn_long_weekend: float = 0.0
    autumn: tuple[int, int] = (310, 355)
    holiday_in_break: float = 0.0

    def factor(self, times: pl.Series, calendar: Calendar) -> np.ndarray:
        """For each time on the local clock, its demand as a multiple of an ordinary day's."""
        christmas, autumn = self._breaks(calendar)
        change = christmas * self.christmas_week + autumn * self.autumn_long_weekend
        holiday = calendar.is_holiday(DAY) & ~is_weekend(DAY, calendar.weekend) & (change != 0)
        return times.to_frame("time").select((change + holiday * self.holiday_in_break).exp()).to_series().to_numpy()

    def notices(self, times: pl.Series, calendar: Calendar) -> list[Notice]:
        """One notice for each assumption that touches any of the times."""
        christmas, autumn = self._breaks(calendar)
        assumptions = [
            (
                "christmas-assumed",
                christmas,
                self.christmas_week,
                f"from {self.christmas_week_starts} to 31 December, as Christmas is a holiday here",
            ),
            ("long-weekend-assumed", autumn, self.autumn_long_weekend, "on long weekends in late autumn"),
        ]
        return [
            Notice(
                code,
                f"Demand is assumed to change by {np.expm1(change):+.0%} {when}. That figure is from other cities; "
                "such days in this city's history correct it.",
            )
            for code, applies, change, when in assumptions
            if change and times.to_frame("time").select(applies.any()).item()
        ]

    def _breaks(self, calendar: Calendar) -> tuple[pl.Expr, pl.Expr]:
        return (
            is_year_end(DAY, self.christmas_week_starts) & calendar.keeps_christmas,
            is_long_weekend(DAY, calendar) & DAY.dt.ordinal_day().is_between(*self.autumn),
        )
