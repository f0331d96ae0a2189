"""The fitted models behind the live page, and when they are fitted again."""

from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from dockcast.availability import AvailabilityModel
from dockcast.city.snapshot import Snapshot
from dockcast.core.clock import DAY, HOUR, hour_grid, moment_at
from dockcast.core.errors import DockcastError
from dockcast.core.notices import Notice
from dockcast.forecast import FittedForecaster, Rates
from dockcast.plan.daytime import HOURS_AHEAD

# Pickups, and returns, an hour at every station until there is a history. Being equal, they make vans go from full
# stations to empty ones.
FLAT_RATE = 1.0
NO_FORECAST = Notice("no-forecast", "There is too little history for a forecast yet, so vans only even out the stock.")


@dataclass(frozen=True)
class Models:
    """Models that have learnt what came before the instant `fitted_at`. A new city has no `forecaster` yet."""

    fitted_at: int
    forecaster: FittedForecaster | None
    availability: AvailabilityModel

    @classmethod
    def fit(cls, city: Snapshot, until: int, seed: int) -> "Models":
        moment, forecaster = moment_at(until, city.timezone), None
        with suppress(DockcastError):
            forecaster = FittedForecaster.fit(city, moment, seed=seed)
        availability = AvailabilityModel.fit(city, moment, forecaster=forecaster, seed=seed)
        availability.predict(moment, vans="none")  # the first call loads compiled code, which no poll should wait for
        return cls(until, forecaster, availability)

    def is_due(self, as_of: int) -> bool:
        """Whether to fit again: each day, or each hour while every hour's history counts."""
        return not 0 <= as_of - self.fitted_at < (DAY if self.forecaster else HOUR)

    def on(self, city: Snapshot) -> "Models":
        return replace(
            self, forecaster=self.forecaster and self.forecaster.on(city), availability=self.availability.on(city)
        )

    def rates(self, city: Snapshot, now: int) -> Rates:
        """The pickups and returns to dispatch by, from the hour that holds `now`."""
        moment = moment_at(now, city.timezone)
        if self.forecaster:
            return self.forecaster.rates(moment, HOURS_AHEAD)
        start, count = now - (moment.minute * 60 + moment.second) * 1_000_000 - moment.microsecond, city.stations.height
        flat = np.full((count, HOURS_AHEAD), FLAT_RATE)
        hours = hour_grid(start, start + HOURS_AHEAD * HOUR, city.timezone)
        return Rates(hours, city.stations, flat, flat, np.ones(count, bool), [NO_FORECAST])
