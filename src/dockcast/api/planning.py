"""The `City` methods that say which bikes to move."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from typing import TYPE_CHECKING, Any

from dockcast.api.base import CityBase
from dockcast.core.clock import moment_at, parse_moment
from dockcast.core.errors import DockcastError

if TYPE_CHECKING:
    from dockcast.forecast import Moment
    from dockcast.plan import Costs, Policy, Vans
    from dockcast.plan.dispatch import Dispatch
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
        rules: Any = None,
        model: Any = None,
        seed: int = 0,
    ) -> Plan:
        """Each station's target for the day; with a status, the moves; with vans, their routes.

        Args:
            start: By default the midnight after the data or, if the status is newer than the data and does not suit
                that midnight, the status's time.
            status: A file or frame with `station` and `bikes`. By default the city's own, if under 12 hours old.
            fleet: The bikes that there are to place. Those not in the status are at the depot.
            vans: The vans to route.
            costs: What a lost pickup and a lost return count for.
            rules: A file or frame with `station`, and any of `minimum`, `priority`, `no_visits` and `address`.
            model: A fitted forecaster, or its file. By default one is fitted.
            seed: The seed of whatever is random.

        Returns:
            A summary with `stations`, `stops`, `notices`, `write_sheets` and `write_geojson`.

        Example:
            `city.plan(status="stock.csv", vans=Vans(2)).write_sheets("crews.html")`
        """
        from dockcast.forecast.fitted import forecaster_for
        from dockcast.plan.rules import read_rules
        from dockcast.plan.tonight import default_start, plan_city, require_capacities, stock_for_plan

        city = self.snapshot()
        require_capacities(city)
        city_rules = read_rules(city, rules)
        if start is None:
            instant = default_start(city, stock_for_plan(city, status, None))
        else:
            instant = parse_moment(start, city.timezone)
        stock = None if status is None else stock_for_plan(city, status, instant)
        moment = moment_at(instant, city.timezone)
        forecaster = forecaster_for(city, model, moment, seed)
        forecast = forecaster.predict(moment, None, weather_as_of="now" if start is None else None)
        return plan_city(
            city, forecast, start=instant, status=stock, fleet=fleet, vans=vans, costs=costs, rules=city_rules
        )

    def dispatch(
        self,
        crews: Any,
        start: Moment | None = None,
        *,
        status: Any = None,
        vans: Vans | None = None,
        costs: Costs | None = None,
        rules: Any = None,
        skip: Collection[str] = (),
        previous: Any = None,
        walk_metres: float = 0.0,
        model: Any = None,
        seed: int = 0,
    ) -> Dispatch:
        """Each van's next stops, with their clock times and the trips that they save.

        Args:
            crews: A file or frame with `van`, `load`, and `station` or `latitude` and `longitude`. It may have
                `capacity`, `shift_end`, `broken`, `heading_to` and `arrives`.
            start: The moment, with its minutes. By default, that of the latest status.
            status: A file or frame with `station` and `bikes`. By default, the city's own.
            vans: Their capacity, speed, handling times and depot. Its count is not used.
            costs: What a lost pickup and a lost return count for.
            rules: As for `plan`.
            skip: The ids of stations to send nobody to.
            previous: The last result, or a file or frame of its stops. They stay unless a change is clearly better.
            walk_metres: How far riders walk to a neighbour when a station fails them, in a straight line.
            model: A fitted forecaster, or its file. By default one is fitted, which takes most of the time.
            seed: The seed of that fit.

        Returns:
            A summary with `stops`, `notices`, `write_sheets` and `write_geojson`.

        Example:
            `city.dispatch("crews.csv", model=city.fit_forecaster()).stops`
        """
        from dockcast.forecast.fitted import forecaster_for
        from dockcast.plan import Costs
        from dockcast.plan.daytime import HOURS_AHEAD
        from dockcast.plan.dispatch import Orders, dispatch_city
        from dockcast.plan.stock import stock_now

        city = self.snapshot()
        instant = None if start is None else parse_moment(start, city.timezone)
        if (stock := stock_now(city, status, instant)) is None:
            when = "" if start is None else f" by {start}"
            raise DockcastError(
                f"Dispatch needs the bikes at each station, and the city has no status{when}. "
                "Give `status=`, or fetch a GBFS feed."
            )
        if (now := stock.time if instant is None else instant) is None:
            raise DockcastError("The status does not say when it was taken. Give the time, as in `start=now`.")
        orders = Orders.read(city, now, crews, vans, rules, skip, previous)
        moment = moment_at(now, city.timezone)
        forecaster = forecaster_for(city, model, moment, seed)
        rates = forecaster.rates(moment, HOURS_AHEAD, weather_as_of="now" if start is None else None)
        return dispatch_city(city, orders, stock, rates, costs=costs or Costs(), walk_metres=walk_metres)

    def replay(
        self,
        start: Moment,
        days: int,
        *,
        vans: Vans | None = None,
        costs: Costs | None = None,
        daytime: str | tuple[float, float] | None = None,
        policies: Mapping[str, Policy] | None = None,
        walk_metres: float = 0.0,
        seed: int = 0,
    ) -> Replay:
        """The trips that each policy would have lost on past days.

        Args:
            start: The first day. The forecaster learns from what came before it.
            days: How many.
            vans: Without `daytime`, they add a policy that makes overnight routes.
            costs: What a lost pickup and a lost return count for.
            daytime: The hours in which the vans are dispatched, such as `"6-22"`. Stock then carries over from day to
                day. Without it, stock is set each midnight.
            policies: Dispatchers of your own, by name, each with the arguments and result of `next_stops`.
            walk_metres: How far riders walk to a neighbour when a station fails them, in a straight line.
            seed: The seed of whatever is random.

        Returns:
            A summary with `table`, `by_day` and `notices`, and with `daytime` also `stops`.

        Example:
            `city.replay("2024-04-08", 7, vans=Vans(2), daytime="6-22").table`
        """
        from dockcast.plan.replay import replay_city
        from dockcast.plan.replay_daytime import replay_daytime

        city, executor = self.snapshot(), self.executor
        if daytime is None:
            if policies or walk_metres:
                given = "`policies=`" if policies else "`walk_metres=`"
                raise DockcastError(f"{given} is for a daytime replay. Give its hours, as in `daytime=6-22`.")
            return replay_city(city, start, days, costs=costs, vans=vans, seed=seed, executor=executor)
        if vans is None:
            raise DockcastError("A daytime replay needs vans. Say how many with `vans=`.")
        return replay_daytime(
            city,
            start,
            days,
            daytime,
            vans,
            policies=policies,
            walk_metres=walk_metres,
            costs=costs,
            seed=seed,
            executor=executor,
        )
