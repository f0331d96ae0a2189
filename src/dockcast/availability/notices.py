"""Saying how little a forecast knows."""

import numpy as np
import polars as pl

from dockcast.availability.days import Pattern
from dockcast.core.notices import Notice
from dockcast.plan.stock import Stock

ENOUGH_DAYS = 14  # two of each weekday
PASSED_ON = ("observed-weather", "later-weather", "old-fit", "stale-data")
OBSERVED_WEATHER = Notice(
    "observed-weather", "The day's observed weather is used, which a real forecast would not have had."
)


def history_notices(stock: Stock, pattern: Pattern, is_corrected: bool, of_forecaster: list[Notice]) -> list[Notice]:
    """Of a short history, of stations that it or the status lacks, and of the forecaster's weather and age."""
    habits = pattern.habits
    is_forecast = np.zeros(len(habits.days_seen), bool) if pattern.wanted is None else pattern.wanted.any(axis=(0, 1))
    has_history = is_forecast | (habits.days_seen > 0)
    gaps = [
        notice for notice in stock.gaps(pl.Series(has_history)) if has_history.any() or notice.code != "new-stations"
    ]
    return [*little_history(habits.days, pattern.wanted is not None, is_corrected), *gaps, *passed_on(of_forecaster)]


def passed_on(of_forecaster: list[Notice]) -> list[Notice]:
    """Those of the forecaster's notices that matter here. Its count of hours does not."""
    reworded = {OBSERVED_WEATHER.code: OBSERVED_WEATHER}
    return [reworded.get(notice.code, notice) for notice in of_forecaster if notice.code in PASSED_ON]


def little_history(days: float, has_forecaster: bool, is_corrected: bool) -> list[Notice]:
    """A notice if there were fewer than `ENOUGH_DAYS` of status before the origin's day, or too few to correct by."""
    if is_corrected and round(days) >= ENOUGH_DAYS:
        return []
    known = f"only {days:.1f} days of status" if days >= 0.05 else "no status"
    if is_corrected:
        effect = f"The chances are rough until there are {ENOUGH_DAYS} days."
    else:
        rates = "the forecaster's rates" if has_forecaster else "rates that are little more than guesses"
        effect = f"This is a plain queue at {rates}. It knows nothing of vans, and is surer than it should be."
    return [Notice("little-history", f"Little history: there is {known} from earlier days to learn from. {effect}")]
