"""Where docks, bikes and vans pay."""

from dockcast.invest.docks import Docks
from dockcast.invest.fleet import Fleet
from dockcast.invest.limits import Limits

__all__ = ["Docks", "Fleet", "Limits"]
