"""The `City` methods that say where docks, bikes and vans pay."""

from __future__ import annotations

from typing import TYPE_CHECKING

from dockcast.api.base import CityBase

if TYPE_CHECKING:
    from dockcast.forecast import Moment
    from dockcast.invest import Docks, Fleet, Limits
    from dockcast.plan import Costs, Vans


class InvestingMethods(CityBase):
    def docks(
        self,
        start: Moment | None = None,
        *,
        add: int | None = None,
        move: int | None = None,
        limits: Limits | None = None,
        days: int | None = None,
        check_days: int | None = None,
        costs: Costs | None = None,
        seed: int = 0,
    ) -> Docks:
        """Where to add docks, or move them, so that the fewest trips are lost.

        Args:
            start: Nothing from this day onwards chooses. By default, the day after the data.
            add: The new docks to place.
            move: The most docks to move between stations. With neither number, one dock in forty may move.
            limits: The size of a module, and how far stations may grow and shrink.
            days: How many of the latest days choose. By default 56.
            check_days: Check on this many days from `start`. By default, the 28 before those that choose.
            costs: What a lost pickup and a lost return count for.
            seed: The seed of the riders' order within each hour.

        Returns:
            A summary with `stations`, `check`, `curve` and `notices`.

        Example:
            `city.docks(add=120, limits=Limits(module=4)).stations`
        """
        from dockcast.invest import Limits
        from dockcast.invest.docks import propose_docks
        from dockcast.plan import Costs

        return propose_docks(
            self.snapshot(),
            start,
            add,
            move,
            days=days,
            check_days=check_days,
            limits=limits or Limits(),
            costs=costs or Costs(),
            seed=seed,
        )

    def fleet(
        self,
        start: Moment | None = None,
        *,
        days: int | None = None,
        vans: Vans | None = None,
        daytime: str | tuple[float, float] = "6-22",
        van_days: int = 7,
        policy: str = "greedy",
        costs: Costs | None = None,
        seed: int = 0,
    ) -> Fleet:
        """Lost trips against the number of bikes, and against the number of vans, with what one more of each saves.

        Args:
            start: The trips before this day are used. By default, the day after the data.
            days: On how many of the latest days bikes are tried. By default 56.
            vans: What the vans are like. Their count is the most to try: by default one for 45 stations, or 4.
            daytime: The hours in which they work.
            van_days: On how many of those days vans are tried. With 0, none are.
            policy: Who directs them: `greedy`, or `dispatch`, which loses fewer trips and takes several times as long.
            costs: What a lost pickup and a lost return count for.
            seed: The seed of whatever is random.

        Returns:
            A summary with `bikes`, `vans`, both as one `table`, and `notices`.

        Example:
            `city.fleet(vans=Vans(6, capacity=16)).vans`
        """
        from dockcast.invest.fleet import VanTrial, size_fleet, usual_van_count
        from dockcast.plan import Costs, Vans

        city = self.snapshot()
        trial = VanTrial(vans or Vans(usual_van_count(city)), daytime, van_days, policy)
        return size_fleet(city, start, days, trial, costs=costs or Costs(), seed=seed, executor=self.executor)
