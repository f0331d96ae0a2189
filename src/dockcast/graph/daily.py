"""One undirected graph of trips for each day."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Self

import numpy as np
import polars as pl
import scipy.sparse as sparse

from dockcast.core.clock import HOUR, MINUTE
from dockcast.core.errors import DockcastError
from dockcast.graph.extra import require_networks
from dockcast.graph.zones import membership

if TYPE_CHECKING:
    from torch_geometric.data import Data

MAX_NODES = 65_535
MAX_PAIR_TRIPS = 65_535  # in a day
PART_HOURS = {"night": 6, "morning": 4, "noon": 3, "afternoon": 3, "evening_rush": 3, "evening": 5}  # from midnight on
PART_NAMES, PARTS = tuple(PART_HOURS), len(PART_HOURS)
DAY_PARTS = np.repeat(np.arange(PARTS), list(PART_HOURS.values()))  # by clock hour
USUAL_MINUTES = 12  # for a ride without an end
MINUTES_RANGE = (1, 180)  # a forgotten bike must not sway a mean
LONG_MINUTES = 25
# What is added up over the rides that start in an hour, or at a station.
SUMS = ("rides", "log_minutes", "long", "round_trips", "casual")


@dataclass
class DailyGraphs:
    """Graphs over one list of stations, with when and how long people rode. `City.days().graphs` is one.

    Attributes:
        dates: The days.
        stations: The nodes.
        pairs: For each day, its edges as sorted `lower * stations + higher`.
        trips: For each day, the trips along those edges, both ways together.
        by_hour: Day by clock hour by `SUMS`.
        by_station: Day by station by its departures in each of `PART_NAMES`, and then the rest of `SUMS`.
    """

    dates: pl.Series
    stations: pl.DataFrame
    pairs: list[np.ndarray]
    trips: list[np.ndarray]
    by_hour: np.ndarray
    by_station: np.ndarray

    def __len__(self) -> int:
        return len(self.dates)

    @property
    def departures(self) -> np.ndarray:
        """Day by clock hour."""
        return self.by_hour[:, :, SUMS.index("rides")].astype(float)

    def replace_with_counts(self, hours: pl.Series, counts: np.ndarray, nodes: np.ndarray) -> None:
        """Give the days of `hours` these departures, and no edges.

        Args:
            hours: Times on the city's clock.
            counts: Hour by place.
            nodes: Each place's row in `stations`, or -1.
        """
        day, clock_hour = self.dates.search_sorted(hours.dt.date()).to_numpy(), hours.dt.hour().to_numpy()
        for number in np.unique(day):
            self.pairs[number], self.trips[number] = _combined([])
            self.by_hour[number] = self.by_station[number] = 0
        np.add.at(self.by_hour[:, :, SUMS.index("rides")], (day, clock_hour), counts.sum(axis=1))
        by_part = membership(day.astype(np.int64) * PARTS + DAY_PARTS[clock_hour], len(self) * PARTS).T @ counts
        by_node = by_part @ membership(nodes, self.stations.height)
        self.by_station[:, :, :PARTS] += by_node.reshape(len(self), PARTS, -1).transpose(0, 2, 1)

    def take(self, days: np.ndarray) -> Self:
        """The days at these positions."""
        return replace(
            self,
            dates=self.dates.gather(days),
            pairs=[self.pairs[day] for day in days],
            trips=[self.trips[day] for day in days],
            by_hour=self.by_hour[days],
            by_station=self.by_station[days],
        )

    def to_scipy(self, day: int, *, weighted: bool = True) -> sparse.csr_array:
        """A day's symmetric adjacency matrix. Round trips are on its diagonal.

        Args:
            day: Its position in `dates`.
            weighted: Give each pair its trips, and not 1.
        """
        size = self.stations.height
        lower, higher = (ends.astype(np.int32) for ends in np.divmod(self.pairs[day], size))
        weights = self.trips[day].astype(np.float32) if weighted else np.ones(len(lower), np.float32)
        upper = sparse.csr_array(
            (weights, higher, lower.searchsorted(np.arange(size + 1)).astype(np.int32)), (size, size)
        )
        return upper.maximum(upper.T).tocsr()

    def to_pyg(self, node_features: np.ndarray | None = None) -> list["Data"]:
        """Each day as PyTorch Geometric data, with its trips as `edge_weight`. Needs the `networks` extra.

        Args:
            node_features: Station by feature, which becomes each day's `x`.
        """
        require_networks("`to_pyg`", "torch_geometric")
        import torch
        from torch_geometric.data import Data

        features = None if node_features is None else torch.as_tensor(node_features, dtype=torch.float32)
        matrices = (self.to_scipy(day).tocoo() for day in range(len(self)))
        return [
            Data(
                features,
                torch.tensor(np.stack(matrix.coords)).long(),
                edge_weight=torch.tensor(matrix.data),
                num_nodes=self.stations.height,
            )
            for matrix in matrices
        ]

    @classmethod
    def from_rides(
        cls, rides: Iterable[pl.DataFrame], stations: pl.DataFrame, hours: pl.Series, wanted: np.ndarray
    ) -> Self:
        """Graphs for the days of `hours`, from the rides that start in the `wanted` ones.

        Rides have `start` and `end` in UTC microseconds, `rider`, and stations as rows of `stations` or -1.
        """
        if (size := stations.height) > MAX_NODES:
            raise DockcastError(
                f"A graph can have {MAX_NODES:,} stations, and this city has {size:,}. Choose a district."
            )
        dates, start = hours.dt.date().unique().sort(), hours.dt.epoch("us")[0]
        day_of, clock_hour = (
            dates.search_sorted(hours.dt.date()).to_numpy().astype(np.int64),
            hours.dt.hour().to_numpy(),
        )
        by_hour = np.zeros((len(dates), 24, len(SUMS)), np.float32)
        by_station = np.zeros((len(dates), size + 1, PARTS + len(SUMS) - 1), np.float32)
        found: dict[int, list[tuple[np.ndarray, np.ndarray]]] = defaultdict(list)
        for piece in rides:
            slot = ((piece["start"].to_numpy() - start) // HOUR).clip(0, len(hours) - 1)
            piece, slot = piece.filter(wanted[slot]), slot[wanted[slot]]
            day, hour = day_of[slot], clock_hour[slot]
            origin, destination = (piece[f"{side}_station"].to_numpy().astype(np.int64) for side in ("start", "end"))
            minutes = (
                ((piece["end"] - piece["start"]) / MINUTE).fill_null(USUAL_MINUTES).clip(*MINUTES_RANGE).to_numpy()
            )
            casual = (piece["rider"] == "casual").fill_null(False).to_numpy()
            at_station = (day * (size + 1) + origin % (size + 1)) * by_station.shape[2]
            for index, amount in enumerate(
                (
                    np.ones(len(day)),
                    np.log(minutes),
                    minutes > LONG_MINUTES,
                    (origin == destination) & (origin >= 0),
                    casual,
                )
            ):
                amount = amount.astype(np.float32)
                np.add.at(by_hour.reshape(-1), (day * 24 + hour) * len(SUMS) + index, amount)
                np.add.at(
                    by_station.reshape(-1), at_station + (PARTS + index - 1 if index else DAY_PARTS[hour]), amount
                )
            keys = (day * size + np.minimum(origin, destination)) * size + np.maximum(origin, destination)
            keys, counts = np.unique(keys[(origin >= 0) & (destination >= 0)], return_counts=True)
            for number in np.unique(day):
                rows = slice(*keys.searchsorted([number * size**2, (number + 1) * size**2]))
                found[number].append(
                    ((keys[rows] % size**2).astype(np.uint32), counts[rows].clip(0, MAX_PAIR_TRIPS).astype(np.uint16))
                )
        edges = [_combined(found.pop(number, [])) for number in range(len(dates))]
        return cls(
            dates.alias("date"),
            stations,
            [pairs for pairs, _ in edges],
            [trips for _, trips in edges],
            by_hour,
            by_station[:, :size],
        )


def _combined(pieces: list[tuple[np.ndarray, np.ndarray]]) -> tuple[np.ndarray, np.ndarray]:
    """One day's edges from several files."""
    if len(pieces) < 2:
        return pieces[0] if pieces else (np.zeros(0, np.uint32), np.zeros(0, np.uint16))
    pairs, which = np.unique(np.concatenate([pairs for pairs, _ in pieces]), return_inverse=True)
    return pairs, np.bincount(which, np.concatenate([trips for _, trips in pieces])).clip(0, MAX_PAIR_TRIPS).astype(
        np.uint16
    )
