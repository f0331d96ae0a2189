import numpy as np
import pytest
import torch
from torch_geometric.nn import GCNConv, GraphConv

from dockcast import reproduce
from dockcast.days import Training, encoders, tasks
from dockcast.days.inputs import ARCHITECTURES
from dockcast.days.models import PAPER_MODELS
from dockcast.days.paper import GraphClassifier
from dockcast.graph.zones import knn_graph, points_of


@pytest.fixture(scope="module")
def awkward(days):
    """Three days: a usual one, one with isolated stations, and one without trips."""
    few = days.take(np.arange(3))
    for day, edges in ((1, 6), (2, 0)):
        few.graphs.pairs[day], few.graphs.trips[day] = few.graphs.pairs[day][:edges], few.graphs.trips[day][:edges]
    return few


def in_pyg(network, model, days, zone, kept, temperatures):
    """The same network from PyTorch Geometric's layers, on the same parameters, a day at a time."""
    architecture, encoder, outputs = ARCHITECTURES[model.name], network.encoder, []
    call = torch.func.functional_call
    for day, graph in enumerate(days.graphs.to_pyg(model.features)):
        edges = graph.edge_index, graph.edge_weight if architecture.weighted else None
        hidden = call(
            GCNConv(graph.x.shape[1], 64),
            {"lin.weight": encoder.first.T, "bias": encoder.first_bias},
            (graph.x, *edges),
        ).relu()
        nodes = call(
            GCNConv(64, 64),
            {"lin.weight": encoder.second.T, "bias": encoder.second_bias},
            (hidden * kept[day] * 2, *edges),
        ).relu()
        if architecture.coarsens:
            source = (
                days.graphs.to_scipy(day, weighted=False)
                if architecture.zones_from_trips
                else knn_graph(points_of(days.graphs.stations), architecture.neighbours)
            )
            a = torch.tensor(source.toarray(), dtype=torch.float32)
            s = torch.tensor(zone[day][:, None] == np.arange(zone[day].max() + 1), dtype=torch.float32)
            pooled = s.T @ (a / torch.outer(a.sum(1), a.sum(1)).sqrt()).nan_to_num() @ s
            weights = {
                "lin_rel.weight": network.from_neighbours.weight,
                "lin_rel.bias": network.from_neighbours.bias,
                "lin_root.weight": network.from_itself.weight,
            }
            nodes = call(GraphConv(64, 64), weights, (s.T @ nodes, pooled.nonzero().T, pooled[pooled != 0])).relu()
        mean = nodes.sum(0) / max(len(nodes), 1)
        outputs.append(torch.cat([mean, temperatures[day]]) if architecture.temperatures else mean)
    return network.output(network.hidden(torch.stack(outputs)).relu()).log_softmax(1)


@pytest.mark.parametrize("path", ["fused", "any device"])
@pytest.mark.parametrize("name", PAPER_MODELS)
def test_outputs_and_gradients_equal_pytorch_geometrics(name, path, awkward, monkeypatch):
    torch.manual_seed(0)
    model = GraphClassifier(name, Training(zones=4, device="cpu"))
    model.adopt(awkward)
    inputs, network, temperatures = model.inputs(awkward).graphs, model._new_network().eval(), torch.randn(3, 3)
    for bias in (network.encoder.first_bias, network.encoder.second_bias):
        torch.nn.init.normal_(bias, std=0.1)
    bits = encoders.dropout_bits(3, 20, training=True)
    network.encoder.train()
    monkeypatch.setattr(encoders, "dropout_bits", lambda *_: bits)
    monkeypatch.setattr(encoders, "NODES_WORTH_A_THREAD", 1)
    if path == "any device":
        monkeypatch.setattr(
            network.encoder, "forward", lambda inputs, rows: network.encoder.on_any_device(inputs, rows, bits, 2.0)
        )
    ours, theirs = (
        network(inputs, np.arange(3), temperatures),
        in_pyg(network, model, awkward, inputs.zone, encoders.kept_units(bits), temperatures),
    )
    torch.testing.assert_close(ours, theirs, atol=1e-5, rtol=1e-4)
    gradients = [
        torch.autograd.grad(torch.nn.functional.nll_loss(output, torch.tensor([0, 4, 2])), network.parameters())
        for output in (ours, theirs)
    ]
    torch.testing.assert_close(*gradients, atol=1e-5, rtol=1e-3)


def test_dropout_keeps_each_unit_half_the_time():
    torch.manual_seed(0)
    assert (
        encoders.kept_units(encoders.dropout_bits(10, 500, training=True)).float().mean((0, 1)) - 0.5
    ).abs().max() < 0.03


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")
def test_cuda_trains(town, days):
    assert town.compare_days(["paper-4"], days=days, epochs=80, device="cuda").table["day_type_accuracy"][0] > 0.75


def test_training_repeats_and_learns(town, days):
    first, second = (
        tasks.classify(town.fit_days("paper-4", days=days, epochs=120, device="cpu"), days) for _ in range(2)
    )
    assert first.equals(second) and first["unusual"].null_count() == len(days)
    assert (first["day_type"] == first["calendar_day_type"]).mean() > 0.75


def test_reproduce_resumes(town, tmp_path, monkeypatch):
    first = reproduce.days(town, tmp_path, models=["paper-0", "paper-4"], epochs=10)
    monkeypatch.delattr(GraphClassifier, "epochs")
    assert reproduce.days(town, tmp_path, models=["paper-0", "paper-4"], epochs=10).table.equals(first.table)
    assert first.table["published_accuracy"].to_list() == [0.36, 0.48, None]
    assert len(list(tmp_path.glob("*.png"))) == 5 and "simulated" in str(first)
