"""What whoever uses a forecast should know of it."""

from collections.abc import Iterator, Sequence

import numpy as np
import polars as pl

from dockcast.core.clock import DAY, HOUR, moment_at
from dockcast.core.errors import some
from dockcast.core.notices import Notice
from dockcast.forecast.present import Present

SHORT_HISTORY_DAYS = 14  # until each weekday has been seen twice
REFIT_AFTER_DAYS = 90
WEATHER_NOTES = {
    "observed": "observed, which a real forecast would not have had",
    "forecast": "forecast",
    "scenario": "the scenario's",
    "normal": "unknown, so demand is what is normal for the season and its intervals are wider",
}


def weather_note(sources: pl.Series) -> str:
    """A sentence on where the weather of some hours came from."""
    kinds = sources.value_counts().sort("weather").rows()
    notes = (WEATHER_NOTES[kind] + (f" ({count:,} hours)" if len(kinds) > 1 else "") for kind, count in kinds)
    return f"Weather: {'; '.join(notes)}."


def span_in_words(hours: int) -> str:
    """Hours, or days once those are easier to read.

    >>> span_in_words(1), span_in_words(50), span_in_words(100)
    ('1 hour', '50 hours', '4 days')
    """
    return f"{hours // 24:,} days" if hours >= 72 else f"{hours} hour{'s' * (hours != 1)}"


def weather_notices(sources: pl.Series, withholds_weather: bool) -> Iterator[Notice]:
    """For hours whose weather was not a forecast."""
    for source, code in (("observed", "observed-weather"), ("normal", "no-weather")):
        if hours := int((sources == source).sum()):
            yield Notice(code, f"Weather for {span_in_words(hours)} is {WEATHER_NOTES[source]}.")
    if withholds_weather and (sources == "normal").any():
        yield Notice(
            "later-weather",
            "The city has a weather forecast that was issued after the start, and so is not used. "
            "To use it, give a later `start=`, or none.",
        )


def history_notices(present: Present) -> Iterator[Notice]:
    """How much the model knows, and how lately it was fitted."""
    model, timezone = present.model, present.model.timezone
    if (days := (int((~np.isnan(model.made)).sum()) + 1) // 24) < SHORT_HISTORY_DAYS:
        yield Notice(
            "short-history",
            f"The model has learnt from only {days} days. It knows little of weekdays or the weather, stations lean "
            f"on their neighbours, and intervals are rough. It settles after about {SHORT_HISTORY_DAYS} days.",
        )
    if model.estimated_hours:
        yield Notice("estimated-trips", f"{span_in_words(model.estimated_hours)} of trips are estimated from status.")
    fitted_days, days_since = model.system.training.height // 24, (present.data_end - model.fitted_until) // DAY
    if days_since > min(fitted_days, REFIT_AFTER_DAYS):
        yield Notice(
            "old-fit",
            f"The model was fitted on {fitted_days:,} days up to {moment_at(model.fitted_until, timezone):%Y-%m-%d}, "
            f"and has followed {days_since:,} more. Fit it again, to learn the effects of calendar and weather anew.",
        )


def forecast_notices(present: Present, hours: np.ndarray, weather: pl.Series, is_open: np.ndarray) -> Iterator[Notice]:
    """Everything that concerns one forecast."""
    model, history, covariates = present.model, present.history, present.known.covariates
    if age := (present.known.origin - present.data_end) // HOUR:
        yield Notice(
            "stale-data",
            f"The data ends at {moment_at(present.data_end, model.timezone):%Y-%m-%d %H:%M}, {span_in_words(age)} "
            "before the forecast starts. The system is taken to be open.",
        )
    yield from history_notices(present)
    if present.totals.is_unseen_kind(present.totals.origin + np.arange(len(hours))).any():
        yield Notice(
            "unseen-kind-of-day",
            "The model was not fitted on both working days and days off, so it forecasts one as if it were the other, "
            "with far wider intervals.",
        )
    yield from weather_notices(weather, covariates.withholds_weather)
    yield from model.settings.system.holidays.notices(history.conditions["time"].gather(hours), history.calendar)
    stations = history.panel.stations[:-1]
    if (closed := stations.filter(~is_open[:-1], ~pl.col("service"))).height:
        names = closed.select(pl.coalesce("name", "station")).to_series()
        yield Notice(
            "closed-stations", f"Closed or never used, so not forecast: {some(names)}.", tuple(closed["station"])
        )


def notice_table(notices: Sequence[Notice]) -> pl.DataFrame:
    """A row for each notice: `code`, `message`, and the ids of its `stations`, parted by semicolons."""
    rows = [(notice.code, notice.message, ";".join(notice.stations)) for notice in notices]
    return pl.DataFrame(rows, dict.fromkeys(["code", "message", "stations"], pl.String), orient="row")
