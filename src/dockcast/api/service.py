"""The `City` methods that measure past service."""

from __future__ import annotations

from collections.abc import Sequence
from datetime import date, datetime
from pathlib import Path
from typing import TYPE_CHECKING

from dockcast.api.base import CityBase

if TYPE_CHECKING:
    from dockcast.service import Rule, ServiceReport


class ServiceMethods(CityBase):
    def service(
        self,
        start: str | date | datetime | None = None,
        days: int | None = None,
        *,
        by: str | Sequence[str] = "station",
        rule: Rule | str | Path | None = None,
        seed: int = 0,
    ) -> ServiceReport:
        """How long stations were empty, full, out of service and unobserved, and what that cost.

        Args:
            start: The first day. By default, the first with status.
            days: How many days. By default, up to the last with status.
            by: `station`, `zone`, `day` or `hour`, or a place and a time, as in `station,day`.
            rule: `citi-bike`, `bay-area`, a rule's file, or a `dockcast.service.Rule`. It adds outages and penalties.
            seed: The seed of the zones.

        Returns:
            A report with a `table`, the `spells`, `outages` and `van_moves`, and `notices` of faults in the feed.

        Example:
            `city.service("2024-05-01", 31, by="day", rule="citi-bike").table`
        """
        from dockcast.service import service_report

        return service_report(self.snapshot(), start, days, by=by, rule=rule, seed=seed)
