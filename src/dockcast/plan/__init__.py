"""Inventory targets, van routes, and replays of past days."""

from dockcast.plan.losses import expected_lost_trips
from dockcast.plan.policy import Costs
from dockcast.plan.vans import Vans

__all__ = ["Costs", "Vans", "expected_lost_trips"]
