"""Splitting a forecast by type of rider or of bike."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from dockcast.city.snapshot import Snapshot
from dockcast.core.clock import DAY, HOUR
from dockcast.core.errors import DockcastError, require_choice
from dockcast.forecast.days import days_in
from dockcast.forecast.history import History
from dockcast.forecast.settings import TypeSettings
from dockcast.forecast.smoothing import shrunk_ratio, with_adjacent_hours
from dockcast.forecast.system import SLOTS, slots_of

TYPE_COLUMNS = ("rider", "bike_type")
UNKNOWN = "(unknown)"


@dataclass(frozen=True)
class TypeShares:
    """Each type's share of a station's trips, from the weeks before an origin.

    Attributes:
        column: `rider` or `bike_type`.
        names: The types.
        usual: Their shares, by type, direction, kind of day, clock hour and station.
        usual_totals: The system's mean departures, by kind of day and clock hour.
        elasticity: For each type, the slope of its log share on the log of the system's departures over those.
        prior: The trips added to both in that ratio.
    """

    column: str
    names: list[str]
    usual: np.ndarray
    usual_totals: np.ndarray
    elasticity: np.ndarray
    prior: float

    @classmethod
    def fit(cls, city: Snapshot, history: History, end: int, column: str, settings: TypeSettings) -> Self:
        """From the trips of the weeks up to the instant `end`. `history` gives their calendar."""
        period = max(end - settings.days * DAY, history.panel.start), end
        pieces = list(city.rides([require_choice(column, TYPE_COLUMNS, "`by=`")], period))
        if not any(piece[column].count() for piece in pieces):
            raise DockcastError(
                f"None of the city's trips in the last {settings.days} days of data has a {column.replace('_', ' ')}. "
                "Add trip files that have one, or leave out `by=`."
            )
        rides = pl.concat(piece.with_columns(pl.col(column).cast(pl.String).fill_null(UNKNOWN)) for piece in pieces)
        names = sorted(rides[column].unique())
        rides = rides.with_columns(type=pl.col(column).replace_strict(names, range(len(names)), return_dtype=pl.Int64))
        slots, last_hour = slots_of(history.conditions), history.hour_number(end)

        trips = np.zeros((len(names), 2, SLOTS, history.panel.stations.height))
        hourly = np.zeros((len(names), last_hour))
        for side, name in enumerate(("start", "end")):
            done = rides.filter(pl.col(name).is_between(*period, closed="left"))
            hour, types = (done[name].to_numpy() - history.panel.start) // HOUR, done["type"].to_numpy()
            weights = 0.5 ** ((last_hour - hour) / 24 / settings.half_life)
            np.add.at(trips[:, side], (types, slots[hour], done[f"{name}_station"].to_numpy()), weights)
            if side == 0:
                np.add.at(hourly, (types, hour), 1)
        usual_totals, elasticity = _response_to_busyness(hourly, slots[:last_hour], settings.prior)
        usual = _usual_shares(trips.reshape(len(names), 2, 2, 24, -1), settings.prior)
        return cls(column, names, usual, usual_totals.reshape(2, 24), elasticity, settings.prior)

    def shares(self, history: History, hours: np.ndarray, mean: np.ndarray) -> dict[str, np.ndarray]:
        """Each type's share of the forecast `mean`, by direction, hour and station. They add up to 1."""
        days = list(days_in(history, hours))
        usual = np.concatenate([self.usual[:, :, day.kind][:, :, day.clock] for day in days], axis=2)
        usual_totals = np.concatenate([self.usual_totals[day.kind, day.clock] for day in days])
        busyness = np.where(usual_totals > 0, shrunk_ratio(mean[0].sum(axis=1), usual_totals, self.prior), 1)
        shares = usual * (busyness ** self.elasticity[:, None])[:, None, :, None]
        return dict(zip(self.names, shares / shares.sum(axis=0), strict=True))


def _usual_shares(trips: np.ndarray, prior: float) -> np.ndarray:
    """Narrowed from the whole system's to the system's at the hour, the station's, and the station's near the hour."""
    total = trips.sum(axis=0)
    share = (trips.sum(axis=(1, 2, 3, 4), keepdims=True) + 1e-6) / total.sum()
    for summed in (
        lambda values: values.sum(axis=-1, keepdims=True),
        lambda values: values.sum(axis=(-4, -3, -2), keepdims=True),
        with_adjacent_hours,
    ):
        share = share * shrunk_ratio(summed(trips), summed(total * share), prior)
        share = share / share.sum(axis=0)
    return share


def _response_to_busyness(hourly: np.ndarray, slots: np.ndarray, prior: float) -> tuple[np.ndarray, np.ndarray]:
    """The system's usual departures by slot, and each type's elasticity: one Newton step of a Poisson regression."""
    totals = hourly.sum(axis=0)
    dates = np.arange(len(totals)) // 24
    has_data = (np.bincount(dates, totals) > 0)[dates]
    in_slot = np.bincount(slots, totals, SLOTS)
    usual = in_slot / np.maximum(np.bincount(slots, has_data, SLOTS), 1)
    expected = np.stack([np.bincount(slots, row, SLOTS) / np.maximum(in_slot, 1) for row in hourly])[:, slots] * totals
    busyness = np.log(shrunk_ratio(totals, usual[slots], prior))
    return usual, (hourly - expected) @ busyness / (expected @ busyness**2 + prior)
