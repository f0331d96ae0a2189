"""The `City` methods that say which bikes to move."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from dockcast.api.base import CityBase

if TYPE_CHECKING:
    from dockcast.forecast.predict import Moment
    from dockcast.plan import Costs, Vans
    from dockcast.plan.replay import Replay
    from dockcast.plan.tonight import Plan


class PlanningMethods(CityBase):
    def plan(
        self,
        start: Moment | None = None,
        *,
        status: Any = None,
        fleet: int | None = None,
        vans: Vans | None = None,
        costs: Costs | None = None,
        seed: int = 0,
    ) -> Plan:
        """Each station's target for the day from `start`; with `status`, the moves; with `vans`, their routes."""
        from dockcast.forecast.predict import forecast_city
        from dockcast.plan.tonight import plan_city, require_capacities

        city = self.snapshot()
        require_capacities(city)
        return plan_city(
            city, forecast_city(city, start, None, seed), status=status, fleet=fleet, vans=vans, costs=costs
        )

    def replay(
        self, start: Moment, days: int, *, vans: Vans | None = None, costs: Costs | None = None, seed: int = 0
    ) -> Replay:
        """The trips that each policy would have lost on past days."""
        from dockcast.plan.replay import replay_city

        return replay_city(self.snapshot(), start, days, costs=costs, vans=vans, seed=seed, executor=self.executor)
