"""Spatial Graph Coarsening as a PyTorch layer, for any network."""

from typing import Self

import numpy as np
import scipy.sparse as sparse
import torch

from dockcast.graph.zones import knn_graph, normalised, spectral_zones


def pooled_adjacency(adjacency: sparse.sparray, zone: np.ndarray, zones: int) -> np.ndarray:
    """SᵀÃS. A node in zone -1 belongs to none."""
    members = np.flatnonzero(zone >= 0)
    assignment = sparse.csr_array((np.ones(len(members)), (members, zone[members])), (len(zone), zones))
    return (assignment.T @ normalised(adjacency) @ assignment).toarray().astype(np.float32)


def pool(embeddings: torch.Tensor, zone: torch.Tensor, zones: int) -> torch.Tensor:
    """SᵀZ, for embeddings of shape (..., nodes, width)."""
    assignment = torch.nn.functional.one_hot(zone.long() + 1, zones + 1)[..., 1:]
    return assignment.to(embeddings.dtype).mT @ embeddings


class SpatialCoarsening(torch.nn.Module):
    """Maps node embeddings Z to (SᵀZ, SᵀÃS), where S assigns nodes to zones (Sato et al. 2023, section 2.3.3)."""

    zone: torch.Tensor
    adjacency: torch.Tensor

    def __init__(self, adjacency: sparse.sparray, zone: np.ndarray) -> None:
        super().__init__()
        self.register_buffer("zone", torch.as_tensor(zone))
        self.register_buffer("adjacency", torch.from_numpy(pooled_adjacency(adjacency, zone, int(zone.max()) + 1)))

    @classmethod
    def from_points(cls, points: np.ndarray, zones: int = 32, neighbours: int = 5, seed: int = 0) -> Self:
        """Zones from the KNN graph of points that are in metres."""
        graph = knn_graph(points, neighbours)
        return cls(graph, spectral_zones(graph, zones, seed))

    def forward(self, embeddings: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        return pool(embeddings, self.zone, len(self.adjacency)), self.adjacency
