"""A simulated city whose true rates, weather effects, capacities and service are known."""

from dockcast.simulate.docks import Operations, operate
from dockcast.simulate.files import write_files
from dockcast.simulate.world import World

__all__ = ["Operations", "World", "operate", "write_files"]
