"""Spatial Graph Coarsening as a PyTorch layer, for any network."""

from typing import Self

import numpy as np
import scipy.sparse as sparse

from dockcast.graph.extra import require_networks
from dockcast.graph.zones import PAPER_NEIGHBOURS, PAPER_ZONES, knn_graph, pooled_adjacency, spectral_zones

require_networks("`dockcast.graph.coarsening`")

import torch  # noqa: E402


def pool(embeddings: torch.Tensor, zone: torch.Tensor, zones: int) -> torch.Tensor:
    """SᵀZ, for embeddings of shape (..., nodes, width)."""
    assignment = torch.nn.functional.one_hot(zone.long() + 1, zones + 1)[..., 1:]
    return assignment.to(embeddings.dtype).mT @ embeddings


class SpatialCoarsening(torch.nn.Module):
    """Maps node embeddings Z to (SᵀZ, SᵀÃS), where S assigns nodes to zones (Sato et al. 2023, section 2.3.3).

    Args:
        adjacency: The graph between nodes, before it is normalised.
        zone: Each node's zone, from 0. A node in zone -1 belongs to none.

    >>> layer = SpatialCoarsening.from_points(np.array([[0.0], [1], [100], [101]]), zones=2, neighbours=1)
    >>> [tuple(part.shape) for part in layer(torch.ones(4, 8))]
    [(2, 8), (2, 2)]
    """

    zone: torch.Tensor
    adjacency: torch.Tensor

    def __init__(self, adjacency: sparse.sparray, zone: np.ndarray) -> None:
        super().__init__()
        self.register_buffer("zone", torch.as_tensor(zone))
        self.register_buffer("adjacency", torch.from_numpy(pooled_adjacency(adjacency, zone, int(zone.max()) + 1)))

    @classmethod
    def from_points(
        cls, points: np.ndarray, zones: int = PAPER_ZONES, neighbours: int = PAPER_NEIGHBOURS, seed: int = 0
    ) -> Self:
        """Zones from the KNN graph of points that are in metres."""
        graph = knn_graph(points, neighbours)
        return cls(graph, spectral_zones(graph, zones, seed))

    def forward(self, embeddings: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        return pool(embeddings, self.zone, len(self.adjacency)), self.adjacency
