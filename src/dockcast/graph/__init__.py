"""Daily trip graphs, zones, and the attributes of places. `dockcast.graph.coarsening` has the PyTorch layer."""

from dockcast.graph.daily import DailyGraphs
from dockcast.graph.zones import knn_graph, spectral_zones, station_zones

__all__ = ["DailyGraphs", "knn_graph", "spectral_zones", "station_zones"]
