"""A model of availability that is fitted once, and then asked after each poll."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import polars as pl

from dockcast.availability.chances import queue_chances
from dockcast.availability.horizons import USUAL_MINUTES, WATCHED, checked_minutes
from dockcast.availability.result import VANS, Availability, first_failures, stock_columns
from dockcast.city.snapshot import Snapshot
from dockcast.core.clock import HOUR, moment_at, parse_moment
from dockcast.core.errors import DockcastError, require_choice
from dockcast.core.notices import Notice
from dockcast.forecast import FittedForecaster, Moment
from dockcast.plan.stock import stock_now

UNINFORMED_RATE = 1.0  # pickups an hour, and as many returns


@dataclass(frozen=True)
class AvailabilityModel:
    """The queue of each station's stock, at the forecaster's rates."""

    city: Snapshot
    forecaster: FittedForecaster | None

    @classmethod
    def fit(
        cls, city: Snapshot, until: Moment | None = None, *, forecaster: FittedForecaster | None = None, seed: int = 0
    ) -> Self:
        """Learn from what came before `until`. A forecaster is fitted if none is given and there is enough history."""
        try:
            return cls(city, forecaster or FittedForecaster.fit(city, until, seed=seed))
        except DockcastError:
            return cls(city, None)

    def on(self, city: Snapshot) -> Self:
        """The same model, reading this snapshot of its city."""
        return replace(self, city=city, forecaster=self.forecaster and self.forecaster.on(city))

    def predict(
        self,
        start: Moment | None = None,
        *,
        minutes: Sequence[int] = USUAL_MINUTES,
        status: Any = None,
        vans: str = "usual",
    ) -> Availability:
        """Forecast from `start`, which is by default the latest status."""
        asked, city = checked_minutes(minutes), self.city
        require_choice(vans, VANS, "`vans=`")
        instant = None if start is None else parse_moment(start, city.timezone)
        if (stock := stock_now(city, status, instant)) is None or (instant := instant or stock.time) is None:
            raise DockcastError("There is no status to start from. Add some to the city, or give `status=`.")
        origin, notices = moment_at(instant, city.timezone), list(stock.notices)
        rates = np.full((2, 1, city.stations.height), UNINFORMED_RATE)
        if self.forecaster:
            wanted = self.forecaster.rates(origin, 13)
            rates = np.where(wanted.is_open, [wanted.pickups.T, wanted.returns.T], rates)
        else:
            notices.append(Notice("little-history", "There is too little history to know any station's rates."))
        stations = stock.stations.with_row_index("number").filter(state="open")
        number, bikes = stations["number"].to_numpy(), stations["bikes"].to_numpy()
        size = np.maximum(bikes, stations["working_docks"].to_numpy())
        watched = np.union1d(asked, WATCHED[asked[-1] > WATCHED])
        begin = np.full(len(number), origin.minute / 60 + origin.second * 1e6 / HOUR)
        chances = queue_chances(rates, number, bikes, size, begin, begin[:, None] + watched / 60)
        stations = stations.select("station", "name", "bikes", docks=size - bikes)
        shown = chances.take(np.flatnonzero(np.tile(np.isin(watched, asked), len(number))))
        table = stations.select("station", "name", origin=origin).join(
            pl.DataFrame({"minutes": asked}), how="cross", maintain_order="left_right"
        )
        failures = first_failures(stations, origin, watched, chances)
        return Availability(origin, vans, table.with_columns(**stock_columns(shown)), failures, shown, notices)
