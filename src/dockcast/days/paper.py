"""The graph networks as classifiers: Models 0 to 10 of Sato et al. (2023), GraphSAGE and GAT."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import islice
from typing import Any, ClassVar

import numpy as np
import polars as pl
import torch

from dockcast.core.errors import DockcastError
from dockcast.core.progress import track
from dockcast.days.base import DayClassifier
from dockcast.days.data import Days
from dockcast.days.inputs import ARCHITECTURES, GraphInputs, zones_from_trips
from dockcast.days.network import DayNetwork, choose_device, epochs_of_training, probabilities, repeatable
from dockcast.graph.areas import node_features
from dockcast.graph.zones import default_zones, knn_graph, points_of, pooled_adjacency, station_zones

ARRAYS = ("features", "zone", "zone_adjacency", "temperature_moments")


@dataclass
class NetworkInputs:
    graphs: GraphInputs
    temperatures: np.ndarray


class GraphClassifier(DayClassifier):
    """A network of `ARCHITECTURES`.

    Attributes:
        features: Station by node feature.
        zone: Each station's zone from 0, or -1.
        zone_adjacency: SᵀÃS.
        temperature_moments: The training days' means and deviations.
    """

    fitted: ClassVar[dict[str, Any]] = DayClassifier.fitted | dict.fromkeys(ARRAYS, np.ndarray)
    temperature_moments: np.ndarray

    def tells_weather(self, days: Days) -> np.ndarray:
        return days.has_temperatures | (not ARCHITECTURES[self.name].temperatures)

    def adopt(self, days: Days, attributes: pl.DataFrame | None = None) -> None:
        super().adopt(days)
        self.needs_trips = True
        choose_device(self.training.device)
        stations, architecture = days.graphs.stations, ARCHITECTURES[self.name]
        self.features = node_features(stations, attributes)
        self.zone, zones = np.zeros(stations.height, np.int32), 1
        if architecture.zones_from_trips:
            zones = self.training.zones or default_zones(stations.height)
            if not 1 <= zones <= stations.height:
                raise DockcastError(
                    f"`zones=` is {zones}, and there are {stations.height} stations. Ask for 1 to {stations.height}."
                )
        self.zone_adjacency = np.zeros((zones, zones), np.float32)
        if architecture.neighbours:
            labels = station_zones(stations, self.training.zones, architecture.neighbours, self.training.seed)["zone"]
            self.zone = labels.cast(pl.Int32, strict=False).fill_null(0).to_numpy() - 1
            placed = self.zone >= 0
            nearness = knn_graph(points_of(stations)[placed], architecture.neighbours)
            self.zone_adjacency = pooled_adjacency(nearness, self.zone[placed], int(self.zone.max()) + 1)

    def inputs(self, days: Days) -> NetworkInputs:
        architecture, zoning = ARCHITECTURES[self.name], (self.zone, self.zone_adjacency)
        if architecture.zones_from_trips:
            zoning = zones_from_trips(days.graphs, len(self.zone_adjacency), self.training.seed)
        return NetworkInputs(
            GraphInputs.prepare(days.graphs, self.features, architecture.weighted, *zoning), days.temperatures
        )

    def fit(self, inputs: NetworkInputs, facts: pl.DataFrame, rows: np.ndarray) -> None:
        for _ in self.epochs(inputs, facts, rows):
            pass

    def epochs(self, inputs: NetworkInputs, facts: pl.DataFrame, rows: np.ndarray) -> Iterator[tuple[float, float]]:
        """Train, yielding each epoch's training loss and accuracy. In between, the model can be used."""
        known = inputs.temperatures[rows]
        self.temperature_moments = np.stack([known.mean(axis=0), known.std(axis=0) + 1e-6])
        with repeatable(self.training.seed, one_thread=ARCHITECTURES[self.name].layer == "gcn"):
            self.network = self._new_network().to(choose_device(self.training.device))
            labels = facts["label"].fill_null(-1).to_numpy()
            training = epochs_of_training(
                self.network, inputs.graphs, self._temperatures(inputs), labels, rows, self.training.batch_size
            )
            yield from track(
                islice(training, self.training.epochs), self.training.epochs, f"Training {self.name}, epoch"
            )

    def probabilities(self, inputs: NetworkInputs, rows: np.ndarray) -> np.ndarray:
        return probabilities(self.network, inputs.graphs, self._temperatures(inputs), rows)

    def _new_network(self) -> DayNetwork:
        return DayNetwork(ARCHITECTURES[self.name], self.features.shape[1], self.training.separate_heads)

    def _temperatures(self, inputs: NetworkInputs) -> torch.Tensor:
        mean, spread = self.temperature_moments
        return torch.tensor(
            np.nan_to_num((inputs.temperatures - mean) / spread),
            dtype=torch.float32,
            device=self.network.output.weight.device,
        )

    def to_state(self) -> dict[str, Any]:
        weights = {name: value.cpu().numpy() for name, value in self.network.state_dict().items()}
        return super().to_state() | {"weights": weights}

    def restore(self, state: Mapping[str, Any]) -> None:
        super().restore(state)
        # The kernels trust these as indices.
        is_by_station = len(self.zone) == len(self.features) == self.stations.height
        if not is_by_station or self.zone.max() >= len(self.zone_adjacency):
            raise ValueError("the arrays do not fit the stations")
        with torch.random.fork_rng():
            self.network = self._new_network()
        self.network.load_state_dict({name: torch.tensor(value) for name, value in state["weights"].items()})
