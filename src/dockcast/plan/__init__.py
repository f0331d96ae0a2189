"""Inventory targets, van routes, dispatch through the day, and replays of past days."""

from dockcast.plan.chain import stock_chances
from dockcast.plan.daytime import DispatchSettings, Route, next_stops
from dockcast.plan.driving import Policy
from dockcast.plan.losses import Costs, expected_lost_trips
from dockcast.plan.situation import StationRules
from dockcast.plan.vans import Crew, Vans

__all__ = [
    "Costs",
    "Crew",
    "DispatchSettings",
    "Policy",
    "Route",
    "StationRules",
    "Vans",
    "expected_lost_trips",
    "next_stops",
    "stock_chances",
]
