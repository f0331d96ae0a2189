"""The network of Sato et al. (2023), and its training."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import torch
from torch import Tensor, nn

from dockcast.core.errors import DockcastError
from dockcast.days.encoders import DROPOUT, GCNEncoder, MessagePassingEncoder
from dockcast.days.inputs import Architecture, GraphInputs
from dockcast.days.kernels import WIDTH
from dockcast.days.labels import CLASSES, DAY_TYPES, TEMPERATURES, WEATHERS

LEARNING_RATE = 1e-3
WEIGHT_DECAY = 1e-4
DAYS_AT_ONCE = 32  # when predicting
# PyTorch has one random state for a process, so threads of a worker take turns to train.
_TRAINING = threading.RLock()


class DayNetwork(nn.Module):
    """Two graph layers; if it coarsens, relu(SᵀÃS SᵀZ W + SᵀZ V + b); a mean; the temperatures; two linear layers.

    It returns the six classes' log probabilities. With `separate_heads` they are those of the weather plus those of the
    day type.
    """

    def __init__(self, architecture: Architecture, features: int, separate_heads: bool = False) -> None:
        super().__init__()
        self.architecture, self.separate_heads = architecture, separate_heads
        self.encoder = (
            GCNEncoder(features) if architecture.layer == "gcn" else MessagePassingEncoder(features, architecture.layer)
        )
        if architecture.coarsens:
            self.from_neighbours, self.from_itself = nn.Linear(WIDTH, WIDTH), nn.Linear(WIDTH, WIDTH, bias=False)
        self.hidden = nn.Linear(WIDTH + len(TEMPERATURES) * architecture.temperatures, WIDTH)
        self.output = nn.Linear(WIDTH, len(WEATHERS) + len(DAY_TYPES) if separate_heads else len(CLASSES))

    def forward(self, inputs: GraphInputs, days: np.ndarray, temperatures: Tensor) -> Tensor:
        pooled = self.encoder(inputs, days)
        if self.architecture.coarsens:
            adjacency = torch.from_numpy(inputs.zone_adjacency[days]).to(pooled.device)
            zones = (self.from_neighbours(adjacency @ pooled) + self.from_itself(pooled)).relu()
            in_use = torch.from_numpy(inputs.zone[days].max(axis=1) + 1).to(pooled.device)[:, None]
            share = (torch.arange(zones.shape[1], device=pooled.device) < in_use) / in_use.clamp(min=1)
            graph = (share[:, None] @ zones)[:, 0]
        else:
            graph = pooled[:, 0] / len(inputs.features)
        if self.architecture.temperatures:
            graph = torch.cat([graph, temperatures], dim=1)
        scores = self.output(nn.functional.dropout(self.hidden(graph).relu(), DROPOUT, self.training))
        if not self.separate_heads:
            return scores.log_softmax(1)
        weather, day_type = (head.log_softmax(1) for head in scores.split([len(WEATHERS), len(DAY_TYPES)], dim=1))
        return (day_type[:, :, None] + weather[:, None, :]).flatten(1)


def choose_device(name: str | None) -> torch.device:
    """CUDA when asked for or present, and otherwise the CPU."""
    if name == "cuda" and not torch.cuda.is_available():
        raise DockcastError("`device=cuda`: PyTorch sees no CUDA device here. Use `device=cpu`.")
    return torch.device(name or ("cuda" if torch.cuda.is_available() else "cpu"))


@contextmanager
def repeatable(seed: int, *, one_thread: bool) -> Iterator[None]:
    """Seed PyTorch without disturbing the caller's state. Its idle threads spin, and would slow the kernels' own."""
    with _TRAINING, torch.random.fork_rng():
        threads = torch.get_num_threads()
        torch.set_num_threads(1 if one_thread else threads)
        torch.manual_seed(seed)
        try:
            yield
        finally:
            torch.set_num_threads(threads)


def epochs_of_training(
    network: DayNetwork,
    inputs: GraphInputs,
    temperatures: Tensor,
    labels: np.ndarray,
    days: np.ndarray,
    batch_size: int,
) -> Iterator[tuple[float, float]]:
    """Train on `days` with Adam, without end. After each epoch, yield its mean loss and accuracy."""
    optimiser = torch.optim.Adam(network.parameters(), lr=LEARNING_RATE, weight_decay=WEIGHT_DECAY, fused=True)
    targets = torch.tensor(labels, dtype=torch.int64, device=temperatures.device)
    while True:
        network.train()
        shuffled, outputs = days[torch.randperm(len(days)).numpy()], []
        for start in range(0, len(days), batch_size):
            batch = shuffled[start : start + batch_size]
            optimiser.zero_grad()
            output = network(inputs, batch, temperatures[batch])
            nn.functional.nll_loss(output, targets[batch]).backward()
            optimiser.step()
            outputs.append(output.detach())
        seen = torch.cat(outputs)
        yield (
            nn.functional.nll_loss(seen, targets[shuffled]).item(),
            (seen.argmax(1) == targets[shuffled]).float().mean().item(),
        )


@torch.no_grad()
def probabilities(network: DayNetwork, inputs: GraphInputs, temperatures: Tensor, days: np.ndarray) -> np.ndarray:
    network.eval()
    batches = np.array_split(days, -(-len(days) // DAYS_AT_ONCE))
    return (
        torch.cat([network(inputs, batch, temperatures[batch]) for batch in batches]).exp().cpu().numpy().astype(float)
    )
