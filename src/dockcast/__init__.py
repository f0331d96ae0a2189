"""Demand forecasts, day classification and rebalancing plans from a bike-share operator's raw files."""

from typing import TYPE_CHECKING

from dockcast.core.lazy import lazy_names

if TYPE_CHECKING:
    from dockcast.api import City as City
    from dockcast.core.errors import DockcastError as DockcastError

__all__, __getattr__ = lazy_names(
    __name__,
    {"api": ["City"], "core.errors": ["DockcastError"], "core.tables": ["write_table"], "core.parallel": ["cluster"]}
    | {package: [] for package in ("days", "demand", "graph", "plan", "reproduce", "simulate")},
)
