"""Why a forecast is what it is.

It starts from a usual day, and takes on the day's own calendar, weather, events and recent past, one after another.
Each part is the change in trips that its step makes, so the parts add up exactly; as the effects multiply, a later
part includes its interaction with the earlier ones.
"""

import numpy as np
import polars as pl

from dockcast.city.panel import DIRECTIONS
from dockcast.core.errors import DockcastError, require_choice, some
from dockcast.demand.features import CALENDAR
from dockcast.demand.level import days_since_1970
from dockcast.forecast.days import Day, days_in
from dockcast.forecast.levels import Level
from dockcast.forecast.present import Outlook, Present
from dockcast.forecast.totals import Totals

PARTS = ("usual", "calendar", "weather", "events", "recent")
EVENTS = "x_events"


def explanation(
    present: Present, hours: np.ndarray, outlook: Outlook, is_open: np.ndarray, level: str, station: str | None
) -> pl.DataFrame:
    """The table of `CityForecast.explain`."""
    history = present.history
    included = is_open if station is None else _only(station, history.panel.stations, is_open)
    groups = Level.of(level if station is None else "station", history.panel.stations, present.model.seed)
    steps = np.concatenate([_station_steps(present, day) for day in days_in(history, hours)], axis=2)
    wanted = outlook if outlook.trips == "wanted" else present.outlook(hours)
    steps = np.concatenate([present.recorder.scatter(steps), wanted.mean[None]])
    columns = dict(zip(PARTS, np.diff(groups.total(steps, included).astype(float), axis=0, prepend=0), strict=True))
    if outlook.trips != wanted.trips:
        columns["turned_away"] = groups.total(outlook.mean - wanted.mean, included)
    columns["forecast"] = groups.total(outlook.mean, included)
    keys = groups.keys(history.times(hours), included)
    return pl.concat(
        keys.with_columns(
            pl.lit(direction).alias("direction"),
            *(pl.Series(name, values[side].T.ravel(), pl.Float64).round(6) + 0 for name, values in columns.items()),
            trips=pl.lit(outlook.trips),
        )
        for side, direction in enumerate(DIRECTIONS)
    )


def _only(station: str, stations: pl.DataFrame, is_open: np.ndarray) -> np.ndarray:
    """A mask of the open station with this id or, failing that, this name."""
    chosen = (stations["station"] == station).to_numpy()
    if not chosen.any():
        name = require_choice(station, {*stations["station"], *stations["name"].drop_nulls()}, "station")
        chosen = (stations["name"] == name).fill_null(False).to_numpy()
    if not (chosen := chosen & is_open).any():
        raise DockcastError(f"The station {station!r} is closed or has never been used, so it has no forecast.")
    if chosen.sum() > 1:
        raise DockcastError(
            f"Several stations are called {station!r}. Give an id: {some(stations['station'].filter(chosen))}."
        )
    return chosen


def _station_steps(present: Present, day: Day) -> np.ndarray:
    """The profiles' stations' trips after each step but the last, by step, direction, hour and station."""
    by_kind, calendar, weather, events = (present.by_direction(step) for step in _system_steps(present.totals, day))
    usual = np.zeros((2, len(day.hours), present.profiles.stations.height))
    for kind in (0, 1):
        shares = present.profiles.long_run(kind)[:, day.clock]
        shares = shares / np.maximum(shares.sum(axis=-1, keepdims=True), 1e-12)
        usual += present.wanted(day, by_kind[..., kind], shares)
    later = [(calendar, False), (weather, False), (events, True)]
    return np.stack([usual, *(present.share_out(day, totals, events=on, recent=False) for totals, on in later)])


def _system_steps(totals: Totals, day: Day) -> list[np.ndarray]:
    """The system's trips by direction and hour after each step but the last. Those of the first are by kind of day.

    A usual day is the mean of the regression over the recent days' calendars and weather, at this day's level.
    """
    model, covariates, measures = totals.model, totals.covariates, totals.measures(day)
    rows = covariates.rows(np.append(day.since_1970[0] - 1, day.since_1970))
    first_usual = int(totals.rows[-1]) + 1 - 24 * model.settings.recent_days
    first = max(first_usual - 24 * (model.settings.features.anomaly_days + 1), 0)
    features = model.features(covariates, covariates.conditions[first:], measures)
    regression, conditions = model.regression(measures), covariates.conditions[rows]

    # Each hour is paired with the same clock hour of the recent days. Those with weather count, if there are any.
    clock, recent = totals.slots % 24, np.arange(first_usual, totals.rows[-1] + 1)
    hour, paired = np.nonzero(clock[rows, None] == clock[recent])
    paired = recent[paired]
    has_weather = covariates.conditions["source"].gather(paired).is_not_null().to_numpy()
    weights = np.where(has_weather | (not measures), 1, 1e-9)
    weights = weights / np.bincount(hour, weights)[hour]
    own, usual = features[rows[hour] - first], features[paired - first]

    def expected(frame: pl.DataFrame, *, events: bool = False, among: np.ndarray | bool = True) -> np.ndarray:
        frame = frame if events else frame.with_columns(pl.lit(0.0).alias(EVENTS))
        return np.bincount(hour, regression.expected(frame, days_since_1970(conditions)[hour]) * weights * among)

    is_off, prior = totals.slots[paired] >= 24, model.settings.holidays.factor(conditions["time"], covariates.calendar)
    by_kind = [
        model.both_directions(expected(usual, among=is_off == kind), clock[rows[1:]] + 24 * kind) for kind in (0, 1)
    ]
    steps = [expected(usual.with_columns(own.select(CALENDAR))), expected(own), expected(own, events=True)]
    return [
        np.stack(by_kind, axis=-1),
        *(model.both_directions(step * prior, totals.slots[rows[1:]]) for step in steps),
    ]


def by_day(explained: pl.DataFrame) -> pl.DataFrame:
    """An explanation in short: each date's sums."""
    place = explained.columns[: explained.get_column_index("time")]
    days = explained.with_columns(date=pl.col("time").dt.date())
    return days.group_by(*place, "date", "direction", "trips", maintain_order=True).agg(pl.col(pl.Float64).sum())
