"""The default policy's expected losses: a station's own recent days, rescaled to the forecast.

Independent Poisson pickups and returns miss how a station's running net flow really spreads, so real days serve as
scenarios. The forecast's own loss curve smooths them, and stands in where there are few.
"""

from dataclasses import dataclass

import numpy as np

from dockcast.core.errors import DockcastError
from dockcast.forecast.history import History
from dockcast.forecast.model import days_in
from dockcast.plan.carryover import carried_over
from dockcast.plan.losses import expected_lost_trips, replayed_losses

DAYS_BACK = 120
HALF_LIFE = 25
OTHER_WEEKDAY = 0.45  # the weight of a day of the same kind, against the same weekday
FOLLOW_SYSTEM = 0.5  # how fully a scenario is scaled to the forecast's total
FOLLOW_STATION = 0.8  # and to the station's own forecast at that time of day
NEARBY_HOURS = 0.8
FORECAST_WEIGHT = 6.0  # in days
ORDERS = 2


@dataclass(frozen=True)
class Costs:
    """What a lost pickup and a lost return each count for."""

    pickup: float = 1.0
    dropoff: float = 1.0

    def __post_init__(self) -> None:
        if not (self.pickup >= 0 and self.dropoff >= 0 and 0 < self.pickup + self.dropoff < np.inf):
            raise DockcastError(
                f"The weights {self.pickup:g} and {self.dropoff:g} must not be negative, nor both zero."
            )

    def of(self, lost: np.ndarray) -> np.ndarray:
        return self.pickup * lost[0] + self.dropoff * lost[1]

    def of_rates(self, rates: np.ndarray, capacity: np.ndarray) -> np.ndarray:
        """Loss curves for Poisson rates by direction, hour and station."""
        return expected_lost_trips(rates[0].T, rates[1].T, capacity, self.pickup, self.dropoff)


def _over_nearby_hours(values: np.ndarray) -> np.ndarray:
    hours = np.arange(values.shape[-2])
    return np.exp(-0.5 * ((hours[:, None] - hours) / NEARBY_HOURS) ** 2).astype(np.float32) @ values


def loss_curves(
    history: History, hours: np.ndarray, mean: np.ndarray, stations: np.ndarray, costs: Costs, seed: int
) -> np.ndarray:
    """Expected cost by station and starting stock, NaN past capacity. `mean` is the forecast for all stations."""
    panel, capacity = history.panel, history.panel.stations["capacity"].to_numpy()[stations].astype(np.int64)
    shift, total = carried_over(history, hours, stations), mean[0].sum(axis=1)
    expected = np.maximum(mean[..., stations] + np.stack([-shift, shift]) / 2, 0)
    scenarios, weights = [], []
    for past, weight in _similar_days(history, hours):
        counts = panel.counts[:, past][..., stations]
        system = _over_nearby_hours(np.stack([total, panel.totals[0, past]], axis=1) + 3)
        scale = ((system[:, 0] / system[:, 1]) ** FOLLOW_SYSTEM).astype(np.float32)
        usable = np.isfinite(counts).all(axis=(0, 1)) & panel.in_service[panel.day[past[0]], stations]
        if panel.blocked is not None:  # a day on which the station ran empty or full hides its demand
            usable &= (panel.blocked[:, past][..., stations] * expected).sum(axis=(0, 1)) < 1
        scenarios.append(np.nan_to_num(counts) * scale[:, None])
        weights.append(weight * usable / (1 + np.log(total.sum() / max(panel.totals[0, past].sum(), 1)) ** 2 / 0.1))
    curves = FORECAST_WEIGHT * costs.of_rates(expected, capacity)
    if scenarios:
        usual = sum(weight * scenario for weight, scenario in zip(weights, scenarios, strict=True)) / np.maximum(
            sum(weights), 1e-9
        )
        nudge = ((_over_nearby_hours(expected) + 1) / (_over_nearby_hours(usual) + 1)) ** FOLLOW_STATION
        for number, (weight, scenario) in enumerate(zip(weights, scenarios, strict=True)):
            curves += weight[:, None] * costs.of(
                replayed_losses(
                    (scenario * nudge).astype(np.float32), capacity, (seed * 1_000 + number) % 2**31, ORDERS
                )
            )
    return curves / (FORECAST_WEIGHT + sum(weights, np.zeros(len(stations))))[:, None]


def _similar_days(history: History, hours: np.ndarray) -> list[tuple[np.ndarray, float]]:
    """The same clock hours on recent complete days of the same kind, each with its weight."""
    today = max(days_in(history, hours), key=lambda day: len(day.hours))
    observed = history.panel.observed
    last = int(np.flatnonzero(observed)[-1])
    found = []
    for day in days_in(history, np.arange(max(last - 24 * DAYS_BACK, 0), len(observed))):
        anchor = day.hours[day.clock == today.clock[0]]
        if day.kind != today.kind or not len(anchor):
            continue
        past = hours - today.hours[0] + anchor[0]
        if past[0] >= 0 and past[-1] < len(observed) and observed[past].all():
            recency = 0.5 ** ((last - past[-1]) / 24 / HALF_LIFE)
            found.append((past, recency * (1 if day.weekday == today.weekday else OTHER_WEEKDAY)))
    return found
