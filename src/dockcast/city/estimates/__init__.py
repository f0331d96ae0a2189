"""Trips from status alone: which steps in stock were vans', and how many trips no step shows.

No hour's estimate uses a row from after that hour, or from before the timeline's run-in. So a short period gives
the same figures as a long one, and a forecast cannot see past its origin. Importing this package loads Numba.
"""

from dockcast.city.estimates.riders import Riders, read_riders
from dockcast.city.estimates.settings import EstimateSettings

__all__ = ["EstimateSettings", "Riders", "read_riders"]
