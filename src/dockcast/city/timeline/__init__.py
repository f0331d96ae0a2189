"""What a city's status says about each station through time, and when it says nothing.

This is the one definition of when a station's state is known. Service levels, trips from status and forecasts of
availability all start from `read_timeline`. Importing this package loads Numba.
"""

from dockcast.city.timeline.scan import EMPTY, FULL, NOT_RENTING, NOT_RETURNING, OUT_OF_SERVICE
from dockcast.city.timeline.timeline import Timeline, read_timeline, virtual_stations

__all__ = [
    "EMPTY",
    "FULL",
    "NOT_RENTING",
    "NOT_RETURNING",
    "OUT_OF_SERVICE",
    "Timeline",
    "read_timeline",
    "virtual_stations",
]
