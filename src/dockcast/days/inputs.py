"""The paper's models, and their inputs worked out once before training."""

from dataclasses import dataclass

import numpy as np
import scipy.sparse as sparse

from dockcast.core.progress import track
from dockcast.graph.daily import DailyGraphs
from dockcast.graph.zones import pooled_adjacency, spectral_zones


@dataclass(frozen=True)
class Architecture:
    """A row of Table 2 in Sato et al. (2023). Zones come from a KNN graph, from the day's trips, or not at all."""

    weighted: bool = False
    temperatures: bool = True
    neighbours: int | None = None
    zones_from_trips: bool = False
    layer: str = "gcn"

    @property
    def coarsens(self) -> bool:
        return self.zones_from_trips or self.neighbours is not None


ARCHITECTURES = {
    "paper-0": Architecture(temperatures=False),
    "paper-1": Architecture(),
    "paper-2": Architecture(weighted=True),
    "paper-3": Architecture(zones_from_trips=True),
    **{f"paper-{4 + n}": Architecture(neighbours=k) for n, k in enumerate((5, 50, 150))},
    "paper-7": Architecture(weighted=True, zones_from_trips=True),
    **{f"paper-{8 + n}": Architecture(weighted=True, neighbours=k) for n, k in enumerate((5, 50, 150))},
    "sage": Architecture(neighbours=5, layer="sage"),
    "gat": Architecture(neighbours=5, layer="gat"),
}


@dataclass
class GraphInputs:
    """Every day's Ã as rows of one long CSR matrix, with ÃX and the zones."""

    starts: np.ndarray  # day, node + 1
    neighbours: np.ndarray
    strengths: np.ndarray
    spread_features: np.ndarray  # ÃX: day, node, feature
    features: np.ndarray
    zone: np.ndarray  # day, node; -1 for none
    zone_adjacency: np.ndarray  # day, zone, zone

    @classmethod
    def prepare(
        cls, graphs: DailyGraphs, features: np.ndarray, weighted: bool, zone: np.ndarray, zone_adjacency: np.ndarray
    ) -> "GraphInputs":
        """`zone` and `zone_adjacency` are for each day, or one for all."""
        days, nodes = len(graphs), len(features)
        room = sum(2 * len(pairs) + nodes for pairs in graphs.pairs)
        starts, spread = np.zeros((days, nodes + 1), np.int64), np.zeros((days, *features.shape), np.float32)
        neighbours, strengths, used = np.empty(room, np.uint16), np.empty(room, np.float32), 0
        for day in range(days):
            matrix = gcn_normalised(graphs.to_scipy(day, weighted=weighted))
            starts[day], spread[day] = matrix.indptr.astype(np.int64) + used, matrix @ features
            neighbours[used : used + matrix.nnz], strengths[used : used + matrix.nnz] = matrix.indices, matrix.data
            used += matrix.nnz
        zone = np.ascontiguousarray(np.broadcast_to(zone, (days, nodes)), np.int32).copy()
        return cls(
            starts,
            neighbours,
            strengths,
            spread,
            features,
            zone,
            np.broadcast_to(zone_adjacency, (days, *zone_adjacency.shape[-2:])),
        )

    def batch_matrix(self, days: np.ndarray) -> sparse.csr_array:
        """The days' Ã side by side, as one block-diagonal matrix."""
        nodes, spans = len(self.features), [slice(self.starts[day, 0], self.starts[day, -1]) for day in days]
        columns = np.concatenate(
            [self.neighbours[span].astype(np.int64) + slot * nodes for slot, span in enumerate(spans)]
        )
        rows = np.append(0, np.diff(self.starts[days]).cumsum())
        return sparse.csr_array(
            (np.concatenate([self.strengths[span] for span in spans]), columns, rows), (len(days) * nodes,) * 2
        )


def gcn_normalised(adjacency: sparse.csr_array) -> sparse.csr_array:
    """As GCNConv: a node without a loop gets one of weight 1, and then D^-1/2 A D^-1/2."""
    looped = (adjacency + sparse.diags_array((adjacency.diagonal() == 0).astype(np.float32))).tocsr()
    scale = looped.sum(axis=1) ** np.float32(-0.5)
    looped.data *= np.repeat(scale, np.diff(looped.indptr)) * scale[looped.indices]
    return looped


def zones_from_trips(graphs: DailyGraphs, zones: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Each day's zones and SᵀÃS from its own unweighted graph. Stations without a trip that day are in no zone."""
    zone = np.full((len(graphs), graphs.stations.height), -1, np.int32)
    adjacency = np.zeros((len(graphs), zones, zones), np.float32)
    for day in track(range(len(graphs)), len(graphs), "Clustering each day's graph"):
        matrix = graphs.to_scipy(day, weighted=False)
        if len(active := np.flatnonzero(matrix.sum(axis=1))):
            zone[day, active] = spectral_zones(matrix[active][:, active], max(min(zones, len(active) // 2), 1), seed)
            adjacency[day] = pooled_adjacency(matrix, zone[day], zones)
    return zone, adjacency
