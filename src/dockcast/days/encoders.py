"""From a batch of days to their pooled node embeddings."""

import os
import warnings
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from dockcast.core.parallel import cores
from dockcast.days import kernels
from dockcast.days.inputs import GraphInputs
from dockcast.days.kernels import WIDTH
from dockcast.graph.coarsening import pool

DROPOUT = 0.5  # exactly a half, so that each random bit is one unit's coin
NODES_WORTH_A_THREAD = 1_500


def dropout_bits(days: int, nodes: int, training: bool) -> Tensor:
    """Two 32-bit words for each node, whose set bits are the hidden units to keep."""
    words = torch.full((days, nodes, 1), -1, dtype=torch.int64)
    return (words.random_(-(2**63), None) if training else words).view(torch.int32)


def kept_units(bits: Tensor) -> Tensor:
    return ((bits[..., None] >> torch.arange(32, device=bits.device)) & 1).flatten(-2).bool()


class GCNEncoder(nn.Module):
    """Sᵀ relu(Ã dropout(relu(ÃX W1 + b1)) W2 + b2), after Kipf and Welling (2017)."""

    def __init__(self, features: int) -> None:
        super().__init__()
        self.first, self.second = (
            nn.Parameter(nn.init.xavier_uniform_(torch.empty(rows, WIDTH))) for rows in (features, WIDTH)
        )
        self.first_bias, self.second_bias = nn.Parameter(torch.zeros(WIDTH)), nn.Parameter(torch.zeros(WIDTH))

    def forward(self, inputs: GraphInputs, days: np.ndarray) -> Tensor:
        bits = dropout_bits(len(days), len(inputs.features), self.training)
        scale = 1 / (1 - DROPOUT) if self.training else 1.0
        if self.first.is_cpu:
            return _FusedGCN.apply(
                inputs, days, bits, scale, self.first, self.first_bias, self.second, self.second_bias
            )
        return self.on_any_device(inputs, days, bits, scale)

    def on_any_device(self, inputs: GraphInputs, days: np.ndarray, bits: Tensor, scale: float) -> Tensor:
        device, matrix = self.first.device, inputs.batch_matrix(days)
        with warnings.catch_warnings(action="ignore", category=UserWarning):  # PyTorch calls CSR tensors a beta
            starts, columns, values = map(torch.from_numpy, (matrix.indptr, matrix.indices, matrix.data))
            adjacency = torch.sparse_csr_tensor(starts, columns, values, matrix.shape).to(device)
        hidden = (torch.from_numpy(inputs.spread_features[days]).to(device) @ self.first + self.first_bias).relu()
        hidden = hidden * kept_units(bits.to(device)) * scale
        output = ((adjacency @ hidden.flatten(0, 1)).view_as(hidden) @ self.second + self.second_bias).relu()
        return pool(output, torch.from_numpy(inputs.zone[days]).to(device), inputs.zone_adjacency.shape[-1])


class MessagePassingEncoder(nn.Module):
    """The same shape with GraphSAGE (Hamilton et al. 2017) or GAT (Veličković et al. 2018) layers."""

    def __init__(self, features: int, layer: str) -> None:
        from torch_geometric.nn import GATConv, SAGEConv

        super().__init__()
        self.first, self.second = (
            SAGEConv(size, WIDTH) if layer == "sage" else GATConv(size, WIDTH // 4, heads=4)
            for size in (features, WIDTH)
        )

    def forward(self, inputs: GraphInputs, days: np.ndarray) -> Tensor:
        device = next(self.parameters()).device
        edges = torch.from_numpy(np.stack(inputs.batch_matrix(days).tocoo().coords)).long().to(device)
        hidden = self.first(torch.from_numpy(inputs.features).to(device).repeat(len(days), 1), edges).relu()
        output = self.second(nn.functional.dropout(hidden, DROPOUT, self.training), edges).relu()
        return pool(
            output.view(len(days), -1, WIDTH),
            torch.from_numpy(inputs.zone[days]).to(device),
            inputs.zone_adjacency.shape[-1],
        )


class _FusedGCN(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, inputs: GraphInputs, days: np.ndarray, bits: Tensor, scale: float, *parameters: Tensor
    ) -> Tensor:
        graphs = (inputs.starts, inputs.neighbours, inputs.strengths, inputs.spread_features, inputs.zone)
        weights, coins = tuple(parameter.detach().numpy() for parameter in parameters), bits.numpy()
        shape = (len(days), len(inputs.features), WIDTH)
        saved = (torch.empty(shape).numpy(), np.empty(shape, np.uint8), np.empty(shape, np.uint8))
        pooled = np.zeros((len(days), inputs.zone_adjacency.shape[-1], WIDTH), np.float32)
        _share(
            lambda part: kernels.forward(
                graphs, days[part], weights, coins[part], scale, _parts(saved, part), pooled[part]
            ),
            *shape[:2],
        )
        ctx.state = graphs, days, weights, scale, saved
        return torch.from_numpy(pooled)

    @staticmethod
    def backward(ctx: Any, *pooled_gradient: Tensor) -> tuple[Tensor | None, ...]:
        graphs, days, weights, scale, saved = ctx.state
        errors = pooled_gradient[0].contiguous().numpy()
        # A gradient for each day, summed afterwards, gives the same result on any number of threads.
        by_day = tuple(torch.zeros(len(days), *weight.shape).numpy() for weight in weights)
        _share(
            lambda part: kernels.backward(
                graphs, days[part], weights[2], scale, _parts(saved, part), errors[part], _parts(by_day, part)
            ),
            *saved[0].shape[:2],
        )
        return None, None, None, None, *(torch.from_numpy(gradient.sum(axis=0)) for gradient in by_day)


def _parts(arrays: tuple[np.ndarray, ...], part: slice) -> tuple[np.ndarray, ...]:
    return tuple(array[part] for array in arrays)


@cache
def _helpers(process: int) -> ThreadPoolExecutor:
    """One pool for each process, since threads do not survive a fork."""
    return ThreadPoolExecutor(cores())


def _share(work: Callable[[slice], None], days: int, nodes: int) -> None:
    size = -(-days // max(min(cores(), days * nodes // NODES_WORTH_A_THREAD), 1))
    others = [_helpers(os.getpid()).submit(work, slice(start, start + size)) for start in range(size, days, size)]
    work(slice(0, size))
    for other in others:
        other.result()
