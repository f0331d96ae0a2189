from .daily import DailyGraphs as DailyGraphs
from .zones import knn_graph as knn_graph
from .zones import spectral_zones as spectral_zones
from .zones import station_zones as station_zones
