"""What the default model sees of a day's stations, and of the trips between them."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from dockcast.days.features import Features, log_dispersion, ride_mix
from dockcast.days.settings import FeatureSettings
from dockcast.days.usual import Usual, log_ratio
from dockcast.graph.daily import PART_NAMES, PARTS, DailyGraphs
from dockcast.graph.zones import membership, points_of

MORNING = PART_NAMES.index("morning")
DAYTIME_PARTS = PARTS - 1  # a station's morning is compared with an even share of these


@dataclass
class Edges:
    """Some consecutive days' edges, in one list."""

    days: slice
    day: np.ndarray  # counted from the first of them
    lower: np.ndarray
    higher: np.ndarray
    trips: np.ndarray

    def total(self, values: np.ndarray | None) -> np.ndarray:
        """By day, the sum of a value for each edge, or with None the number of edges."""
        return np.bincount(self.day, values, self.days.stop - self.days.start)


def graph_features(
    graphs: DailyGraphs, zone: np.ndarray, similar: Usual, recent: Usual, settings: FeatureSettings, *, trips: bool
) -> tuple[Features, Features]:
    """Summarise the whole graph, and each zone.

    Args:
        graphs: The days.
        zone: Each station's zone, from 0.
        similar: Means over similar earlier days.
        recent: Means over all earlier days.
        settings: The priors.
        trips: Whether to use edges and ride lengths, which counts and status lack.

    Returns:
        The whole graph's summaries against both means; and each zone's surprises, after they are passed along the
        day's trips.
    """
    morning = graphs.by_station[:, :, MORNING]
    rides = graphs.by_station[:, :, :PARTS].sum(axis=2)
    sums = np.concatenate([rides[..., None], graphs.by_station[:, :, PARTS:]], axis=2)
    usual_rides, expected = recent.of(rides), similar.of(rides)
    expected *= (rides.sum(axis=1) / np.maximum(expected.sum(axis=1), 1))[:, None]
    importance = usual_rides + settings.station_floor

    # Traits say what a station is usually used for, and surprises how this day differed there.
    traits = ride_mix(recent.of(sums), settings) if trips else {}
    traits["morning"] = log_ratio(recent.of(morning), usual_rides / DAYTIME_PARTS, settings.count_prior)
    traits["size"] = np.log(importance)
    surprises = {
        "departures": log_ratio(rides, expected, settings.count_prior),
        "morning": log_ratio(morning, rides / DAYTIME_PARTS, settings.count_prior),
    }
    summaries: Features = {}
    if trips:
        surprises["log_minutes"] = ride_mix(sums, settings)["log_minutes"] - traits["log_minutes"]
        summaries, surprises = _along_edges(graphs, zone, surprises, settings)

    summaries["dispersion"] = log_dispersion(rides, expected, settings)
    for name, trait in traits.items():
        centred = trait - np.average(trait, axis=1, weights=importance, keepdims=True)
        standard = centred / (trait.std(axis=1, keepdims=True) + settings.spread_floor)
        summaries[f"stations_{name}"] = (rides * standard).sum(axis=1, dtype=float) / (rides.sum(axis=1) + 1)
    whole = {
        f"{name}_against_{days}": usual.anomaly(values)
        for days, usual in (("similar", similar), ("recent", recent))
        for name, values in summaries.items()
    }
    zones = membership(zone, int(zone.max()) + 1)
    zoned = {
        f"zone_{number + 1}_{name}": column
        for name, values in surprises.items()
        for number, column in enumerate(((importance * values) @ zones / (importance @ zones)).T)
    }
    return whole, zoned


def _along_edges(
    graphs: DailyGraphs, zone: np.ndarray, signals: Features, settings: FeatureSettings
) -> tuple[Features, Features]:
    """Summaries of each day's edges, and each station's signals averaged with its neighbours', weighted by trips."""
    size, points = graphs.stations.height, points_of(graphs.stations)
    summaries = {name: np.zeros(len(graphs)) for name in ("distinct_pairs", "log_metres", "within_zone")}
    passed = {name: np.zeros(values.shape) for name, values in signals.items()}
    for edges in _edges(graphs, settings.edges_sampled):
        trips = edges.total(edges.trips) + 1
        metres = np.nan_to_num(np.sqrt(sum((axis[edges.lower] - axis[edges.higher]) ** 2 for axis in points.T)))
        log_metres = edges.total(edges.trips * np.log(metres + settings.metres_floor))
        is_within = zone[edges.lower] == zone[edges.higher]
        summaries["distinct_pairs"][edges.days] = np.log((edges.total(None) + 1) / trips)
        summaries["log_metres"][edges.days] = (log_metres + settings.log_metres_prior) / trips
        summaries["within_zone"][edges.days] = edges.total(edges.trips * is_within) / trips

        lower, higher = edges.day * size + edges.lower, edges.day * size + edges.higher
        ends, others, weights = np.r_[lower, higher], np.r_[higher, lower], np.tile(edges.trips, 2)
        degree = np.bincount(ends, weights, len(trips) * size) + 1
        for name, values in signals.items():
            own = values[edges.days].ravel()
            received = np.bincount(ends, weights * own[others], len(own))
            passed[name][edges.days] = ((own + received) / degree).reshape(-1, size)
    return summaries, passed


def _edges(graphs: DailyGraphs, most: int) -> Iterator[Edges]:
    """Runs of days with about `most` edges in all, which fit in the processor's cache. Larger days are thinned."""
    days_at_once = max(most // max(*map(len, graphs.pairs), 1), 1)
    for start in range(0, len(graphs), days_at_once):
        days = slice(start, min(start + days_at_once, len(graphs)))
        kept = {day: slice(None, None, max(len(graphs.pairs[day]) // most, 1)) for day in range(start, days.stop)}
        pairs = [graphs.pairs[day][edges] for day, edges in kept.items()]
        trips = np.concatenate([graphs.trips[day][edges] for day, edges in kept.items()], dtype=float)
        lower, higher = np.divmod(np.concatenate(pairs, dtype=np.int64), graphs.stations.height)
        yield Edges(days, np.repeat(np.arange(len(pairs)), [len(edges) for edges in pairs]), lower, higher, trips)
