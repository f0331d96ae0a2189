"""An epoch of Model 4 at the paper's size, against PyTorch Geometric. The graphs are simulated."""

import resource
import sys
import time
import warnings
from itertools import islice

import numpy as np
import polars as pl
import torch

from dockcast.days.inputs import ARCHITECTURES, GraphInputs
from dockcast.days.network import DayNetwork, epochs_of_training, repeatable
from dockcast.graph.coarsening import SpatialCoarsening
from dockcast.graph.daily import DailyGraphs

STATIONS, PAIRS, FEATURES, DAYS, BATCH, ZONES = 798, 15_500, 16, 578, 32, 32
random = np.random.default_rng(0)
lower, higher = np.triu_indices(STATIONS)
pairs = [np.sort(random.choice(lower * STATIONS + higher, PAIRS, replace=False)).astype(np.uint32) for _ in range(DAYS)]
trips = [random.integers(1, 4, PAIRS).astype(np.uint16) for _ in range(DAYS)]
stations = pl.DataFrame({"station": range(STATIONS)})
graphs = DailyGraphs(pl.Series(range(DAYS)), stations, pairs, trips, np.zeros(0), np.zeros(0))
features = random.normal(size=(STATIONS, FEATURES)).astype(np.float32)
labels, temperatures = random.integers(0, 6, DAYS), torch.randn(DAYS, 3)
coarsening = SpatialCoarsening.from_points(random.random((STATIONS, 2)), ZONES)


def seconds_an_epoch(epochs, count):
    next(epochs)
    started = time.perf_counter()
    list(islice(epochs, count))
    return (time.perf_counter() - started) / count


def ours(name):
    architecture = ARCHITECTURES[name]
    inputs = GraphInputs.prepare(
        graphs, features, architecture.weighted, coarsening.zone.numpy(), coarsening.adjacency.numpy()
    )
    with repeatable(0, one_thread=True):
        network = DayNetwork(architecture, FEATURES)
        return seconds_an_epoch(epochs_of_training(network, inputs, temperatures, labels, np.arange(DAYS), BATCH), 15)


def peer(tuned):
    from torch_geometric.loader import DataLoader
    from torch_geometric.nn import DenseGraphConv, GCNConv
    from torch_geometric.nn.conv.gcn_conv import gcn_norm
    from torch_geometric.utils import to_torch_csr_tensor

    data = graphs.to_pyg(features)
    for day, graph in enumerate(data):
        graph.y, graph.temperatures, graph.edge_weight = torch.tensor([labels[day]]), temperatures[day : day + 1], None
    batches = DataLoader(data, BATCH, shuffle=True)
    if tuned:
        batches = list(batches)
        for batch in batches:
            batch.edge_index = to_torch_csr_tensor(*gcn_norm(batch.edge_index, None, batch.num_nodes), batch.num_nodes)
    first, second = GCNConv(FEATURES, 64, normalize=not tuned), GCNConv(64, 64, normalize=not tuned)
    third = DenseGraphConv(64, 64)
    head = torch.nn.Sequential(torch.nn.Linear(67, 64), torch.nn.ReLU(), torch.nn.Dropout(), torch.nn.Linear(64, 6))
    optimiser = torch.optim.Adam(
        torch.nn.ModuleList([first, second, third, head]).parameters(), 1e-3, weight_decay=1e-4
    )
    while True:
        for batch in batches:
            optimiser.zero_grad()
            hidden = torch.nn.functional.dropout(first(batch.x, batch.edge_index).relu())
            zones = third(*coarsening(second(hidden, batch.edge_index).relu().view(-1, STATIONS, 64))).relu()
            torch.nn.functional.cross_entropy(
                head(torch.cat([zones.mean(1), batch.temperatures], 1)), batch.y
            ).backward()
            optimiser.step()
        yield


warnings.simplefilter("ignore")
fast = ours("paper-4")
print(f"dockcast, Model 4: {fast:.3f} s an epoch; weighted (Model 8): {ours('paper-8'):.3f} s")
print(f"peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20:.2f} GB")
if "--alone" not in sys.argv:
    for label, tuned, count in (("tuned", True, 3), ("usual", False, 1)):
        slow = seconds_an_epoch(peer(tuned), count)
        print(f"PyTorch Geometric, {label}: {slow:.2f} s an epoch, {slow / fast:.1f} times as long")
