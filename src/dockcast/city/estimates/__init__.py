"""Trips from status alone: which steps in stock were vans', and how many trips no step shows.

No hour's estimate uses a row from after that hour, or from before the timeline's run-in. So a short period gives
the same figures as a long one, and a forecast cannot see past its origin. Importing this package loads Numba.
"""

from dockcast.city.estimates.settings import EstimateSettings
from dockcast.city.estimates.trips import estimate_trips
from dockcast.city.estimates.vans import van_moves

__all__ = ["EstimateSettings", "estimate_trips", "van_moves"]
