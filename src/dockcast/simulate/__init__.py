"""A simulated city whose true rates, weather effects and capacities are known."""

from dockcast.simulate.files import write_files
from dockcast.simulate.world import World

__all__ = ["World", "write_files"]
