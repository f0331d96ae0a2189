"""A day's expected losses, from a station's own recent days rescaled to the forecast.

Independent Poisson pickups and returns miss how a station's running net flow really spreads, so real days serve as
scenarios. The forecast's own loss curve smooths them, and stands in where there are few.
"""

from dataclasses import dataclass

import numpy as np

from dockcast.forecast import History
from dockcast.forecast.days import days_in
from dockcast.plan.carryover import carried_over
from dockcast.plan.losses import Costs, replayed_losses
from dockcast.plan.similar import EarlierDays


@dataclass(frozen=True)
class ScenarioSettings:
    """How past days become scenarios. They were chosen by replay, on weeks before the benchmarks' in their cities.

    Attributes:
        half_life: The days over which a scenario's weight halves.
        other_weekday: The weight of a day of the same kind, against the same weekday.
        other_total: The weight halves where the logarithm of the day's total differs from the forecast's by this.
        follow_system: How fully a scenario is scaled to the forecast's total at that time of day, as an exponent.
        follow_station: The same for the station's own forecast.
        smoothing_hours: The standard deviation of the kernel over which those ratios are taken.
        system_prior: Trips added to both sides of the system's ratio, so that quiet hours keep their scale.
        station_prior: The same for a station's.
        forecast_weight: The weight of the forecast's own loss curve, in days.
        least_weight: A day that weighs less than this share of the heaviest is left out, for speed.
        orders: How many random orders of each hour's riders are played for the heaviest day. Others get fewer.
    """

    half_life: float = 25.0
    other_weekday: float = 0.45
    other_total: float = 0.316
    follow_system: float = 0.5
    follow_station: float = 0.8
    smoothing_hours: float = 0.8
    system_prior: float = 3.0
    station_prior: float = 1.0
    forecast_weight: float = 6.0
    least_weight: float = 0.04
    orders: int = 2


@dataclass
class Scenarios:
    """Ways that a day may go at some stations.

    Attributes:
        expected: The forecast, by direction, hour and station, with the last day's unusual flow carried over.
        counts: Past days rescaled to it, by day, direction, hour and station. They are fractions.
        weights: By day and station. Zero where that day hides the station's demand.
        settings: How they were made.
    """

    expected: np.ndarray
    counts: np.ndarray
    weights: np.ndarray
    settings: ScenarioSettings

    @classmethod
    def of(
        cls,
        history: History,
        hours: np.ndarray,
        mean: np.ndarray,
        stations: np.ndarray,
        settings: ScenarioSettings = ScenarioSettings(),
    ) -> "Scenarios":
        """For these hour numbers and station numbers. `mean` is the forecast for all the history's stations."""
        panel, total = history.panel, mean[0].sum(axis=1)
        shift = carried_over(history, hours, stations)
        expected = np.maximum(mean[..., stations] + np.stack([-shift, shift]) / 2, 0)
        offsets = np.arange(len(hours))
        kernel = np.exp(-0.5 * ((offsets[:, None] - offsets) / settings.smoothing_hours) ** 2).astype(np.float32)

        past, day_weights = similar_days(history, hours, settings)
        counts = np.empty((len(past), 2, len(hours), len(stations)), np.float32)
        weights = np.empty((len(past), len(stations)), np.float32)
        for day, its_hours in enumerate(past):
            span = slice(its_hours[0], its_hours[-1] + 1)
            panel.counts[:, span].take(stations, axis=2, out=counts[day], mode="clip")
            usable = np.isfinite(counts[day].sum(axis=(0, 1))) & panel.in_service[panel.day[span.start], stations]
            if panel.blocked is not None:  # a day on which the station ran empty or full hides its demand
                usable &= (panel.blocked[:, span].take(stations, axis=2) * expected).sum(axis=(0, 1)) < 1
            counts[day][..., ~usable] = 0
            then = panel.totals[0, span]
            ratio = (kernel @ (total + settings.system_prior)) / (kernel @ (then + settings.system_prior))
            counts[day] *= (ratio**settings.follow_system).astype(np.float32)[:, None]
            unlike = np.log(max(total.sum(), 1) / max(then.sum(), 1)) / settings.other_total
            weights[day] = day_weights[day] * usable / (1 + unlike**2)
        usual = np.einsum("ds,dths->ths", weights, counts) / np.maximum(weights.sum(axis=0), 1e-9)
        ratios = (kernel @ expected + settings.station_prior) / (kernel @ usual + settings.station_prior)
        counts *= (ratios**settings.follow_station).astype(np.float32)
        return cls(expected, counts, weights, settings)

    def losses(self, capacity: np.ndarray, costs: Costs, seed: int, hours: int = 1) -> np.ndarray:
        """The expected cost of the rest of the day, from the start of each of its first `hours`.

        Returns:
            Costs by hour, station and stock, with NaN past a station's capacity.
        """
        return np.stack([self._losses_from(hour, np.asarray(capacity, np.int64), costs, seed) for hour in range(hours)])

    def _losses_from(self, hour: int, capacity: np.ndarray, costs: Costs, seed: int) -> np.ndarray:
        curves = self.settings.forecast_weight * costs.of_rates(self.expected[:, hour:], capacity)
        for day, (weights, counts) in enumerate(zip(self.weights, self.counts, strict=True)):
            orders = int(np.ceil(self.settings.orders * weights.max() / max(self.weights.max(), 1e-9)))
            lost = replayed_losses(counts[:, hour:], capacity, (seed * 1_000 + day) % 2**31, max(orders, 1))
            curves += weights[:, None] * costs.of(lost)
        return curves / (self.settings.forecast_weight + self.weights.sum(axis=0))[:, None]


def similar_days(
    history: History, hours: np.ndarray, settings: ScenarioSettings = ScenarioSettings()
) -> tuple[np.ndarray, np.ndarray]:
    """The same clock hours on recent complete days of the same kind, by day and hour, and each day's weight."""
    today = max(days_in(history, hours), key=lambda day: len(day.hours))
    last, offsets = int(np.flatnonzero(history.panel.observed)[-1]), hours - today.hours[0]
    days = EarlierDays.like(history, int(today.hours[0]), last)
    days = days[(days.kind == today.kind) & days.observed(history, offsets)]
    weights = days.weights(last - offsets[-1], np.array(today.weekday), settings.half_life, settings.other_weekday)
    kept = weights >= settings.least_weight * weights.max(initial=0)
    return days.start[kept, None] + offsets, weights[kept]
