import json

import numpy as np
import polars as pl
import pytest
import torch
from helpers import HEADER, LONDON
from sklearn.neighbors import kneighbors_graph

from dockcast import DockcastError
from dockcast.graph import knn_graph, spectral_zones, station_zones
from dockcast.graph import zones as zoning
from dockcast.graph.coarsening import SpatialCoarsening


def towns(count, size):
    random = np.random.default_rng(0)
    return np.repeat(random.uniform(0, 1e6, (count, 2)), size, axis=0) + random.normal(0, 100, (count * size, 2))


def test_the_knn_graph_is_scikit_learns_made_symmetric():
    points = np.random.default_rng(0).random((50, 3))
    directed = kneighbors_graph(points, 5).toarray()
    np.testing.assert_array_equal(knn_graph(points, 5).toarray(), np.maximum(directed, directed.T))


@pytest.mark.parametrize("dense_limit", [10, 1_000])
@pytest.mark.parametrize("zones", [5, 8])
def test_zones_of_a_disconnected_graph_keep_to_their_towns(zones, dense_limit, monkeypatch):
    monkeypatch.setattr(zoning, "DENSE_LIMIT", dense_limit)
    graph = knn_graph(towns(5, 14), 5)
    zone = spectral_zones(graph, zones)
    assert sorted(set(zone)) == list(range(zones)) and (zone == spectral_zones(graph, zones)).all()
    assert len(set(zip(zone, np.arange(70) // 14, strict=True))) == zones


def test_more_zones_than_stations():
    stations = pl.DataFrame({"station": ["a", "b"], "latitude": [51.5, 51.6], "longitude": [-0.1, -0.1]})
    assert station_zones(stations, 2)["zone"].to_list() == ["1", "2"]
    with pytest.raises(DockcastError, match="Ask for 1 to 2"):
        station_zones(stations, 3)


def test_coarsening_follows_the_papers_equations():
    points = np.random.default_rng(1).random((30, 2))
    layer, embeddings = SpatialCoarsening.from_points(points, 4), torch.randn(2, 30, 6)
    s, a = np.eye(4)[layer.zone], knn_graph(points, 5).toarray()
    pooled, adjacency = layer(embeddings)
    np.testing.assert_allclose(pooled, s.T @ embeddings.numpy(), atol=1e-5)
    np.testing.assert_allclose(adjacency, s.T @ (a / np.sqrt(np.outer(a.sum(1), a.sum(1)))) @ s, atol=1e-5)


def test_a_days_graph_by_hand(city, write):
    rows = [
        f"{n},{n},2024-05-20 {8 + 4 * n:02}:00:00,2024-05-20 {8 + 4 * n:02}:10:00,{pair}\n"
        for n, pair in enumerate(["1,2", "2,1", "3,3", "1,"])
    ]
    city.add(write("a.csv", HEADER + rows[0]), write("b.csv", HEADER + "".join(rows[1:])), **LONDON)
    graphs = city.days().graphs
    assert graphs.to_scipy(0).toarray().tolist() == [[0, 2, 0], [2, 0, 0], [0, 0, 1]]
    data = graphs.to_pyg()[0]
    assert (data.edge_index.tolist(), data.edge_weight.tolist()) == ([[0, 1, 2], [1, 0, 2]], [2, 2, 1])
    assert city.days(district=["1", "2"]).graphs.by_hour[0, :, 0].sum() == 2


def test_area_tables_join_through_boundaries(city, write):
    pytest.importorskip("pyogrio")
    city.add(write("s.csv", "id,lat,lon\n1,51.505,-0.105\n2,51.505,-0.095\n3,51.6,-0.1\n"))
    squares = [
        {
            "type": "Feature",
            "properties": {"code": code},
            "geometry": {
                "type": "Polygon",
                "coordinates": [[[x, 51.5], [x + 0.01, 51.5], [x + 0.01, 51.51], [x, 51.51], [x, 51.5]]],
            },
        }
        for code, x in (("W", -0.11), ("E", -0.1))
    ]
    boundaries = write("b.geojson", json.dumps({"type": "FeatureCollection", "features": squares}))
    features = city.area_features(write("a.csv", "homes,area,use\n10,E,park\n30,W,shops\n"), boundaries)
    assert features.rows() == [("1", 30, "shops"), ("2", 10, "park"), ("3", None, None)]
