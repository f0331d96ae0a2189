"""A simulated city whose true rates, weather effects, capacities and service are known."""

from dockcast.simulate.docks import Operations, operate
from dockcast.simulate.files import write_files
from dockcast.simulate.incidents import Closure, Strike, UnlistedHoliday
from dockcast.simulate.world import World

__all__ = ["Closure", "Operations", "Strike", "UnlistedHoliday", "World", "operate", "write_files"]
