"""Daily trip graphs, zones, and the attributes of places. `dockcast.graph.coarsening` has the PyTorch layer."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
