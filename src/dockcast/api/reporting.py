"""The `City` methods that make pages."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from dockcast.api.base import CityBase

if TYPE_CHECKING:
    from dockcast.forecast.predict import Moment
    from dockcast.plan import Vans
    from dockcast.report.page import Report


class ReportingMethods(CityBase):
    def report(
        self,
        start: Moment | None = None,
        *,
        status: Any = None,
        vans: Vans | None = None,
        title: str | None = None,
        seed: int = 0,
    ) -> Report:
        """The report, whose `save` writes one HTML page and whose `charts` show in a notebook."""
        from dockcast.report.findings import gather
        from dockcast.report.page import Report

        return Report(gather(self.snapshot(), start, status=status, vans=vans, seed=seed), title)
