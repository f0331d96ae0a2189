"""Does message passing that is learnt on station-hours help the day's weather? Usage: graph_pretraining.py CITY...

A two-hop graph network sees each station-hour's surprise, and those passed along the usual trips and between near
stations. It is trained in one of two ways, and its answers, pooled by day, are added to the default's weather head:

- `own city`: to predict a station-hour's surprise from its neighbours' in space and time. That needs no labels.
- `simulator`: to tell the hour's rain and cloud in a simulated city, where every station-hour has a label.

The heads are the default's without trees, on the folds of `days compare`. `simulated` as a CITY is a fresh one.
"""

import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl
from sklearn.neural_network import MLPRegressor
from sklearn.preprocessing import normalize

from dockcast import City
from dockcast.city.panel import build_panel
from dockcast.core.splits import block_folds
from dockcast.days import Training
from dockcast.days.default import RAIN_SCALE, DefaultDays
from dockcast.days.heads import Head, take
from dockcast.days.labels import weather_of
from dockcast.days.paired import paired_interval
from dockcast.days.usual import Usual
from dockcast.graph.zones import knn_graph, points_of
from dockcast.simulate import World, write_files

DAYTIME = slice(6, 22)
EXAMPLES = 200_000  # station-hours, at most
SCALE = 0.12  # of the new features, as for the default's own from the graph
TRAINING = Training()


def simulated(world, folder):
    write_files(world, folder / "files")
    City(folder / "city").add(folder / "files")
    return City(folder / "city")


def station_hours(city, days):
    """Day by hour by station: the surprise in departures, its expected count, and the messages that reach it."""
    panel, stations = build_panel(city.snapshot()), days.graphs.stations
    columns = [panel.stations["station"].index_of(station) for station in stations["station"]]
    counts = np.zeros((panel.day[-1] + 1, 24, len(columns), 2), np.float32)
    np.add.at(counts, (panel.day, panel.hours.dt.hour().to_numpy()), np.moveaxis(panel.counts[:, :, columns], 0, -1))
    counts = np.nan_to_num(counts[(days.graphs.dates - panel.hours[0].date()).dt.total_days()])
    expected = Usual.similar(days.graphs.departures, TRAINING.feature_settings).of(counts)
    surprise = 2 * (np.sqrt(counts + 3 / 8) - np.sqrt(expected + 3 / 8))  # Anscombe's residual
    departures, arrivals = np.moveaxis(surprise, -1, 0)

    trips = sum(days.graphs.to_scipy(day) for day in range(0, len(days), 3)).toarray()
    np.fill_diagonal(trips, 0)
    near = knn_graph(np.nan_to_num(points_of(stations)), 5).toarray()
    everyone = 1 - np.eye(len(near))
    messages = [np.log1p(expected[..., 0]), np.roll(departures, 1, 1), np.roll(departures, -1, 1), arrivals]
    for graph in (trips, near, everyone):
        step = normalize(graph, "l1").T.astype(np.float32)
        once = departures @ step
        two_hops = step @ step * everyone.astype(np.float32)  # without the way back, which would give the answer away
        messages += [once, departures @ two_hops, np.roll(once, 1, 1), np.roll(once, -1, 1)]
    return departures[:, DAYTIME], expected[:, DAYTIME, :, 0], np.stack(messages, axis=-1)[:, DAYTIME]


def trained(inputs, targets):
    inputs = inputs.reshape(-1, inputs.shape[-1])
    rows = np.random.default_rng(0).permutation(len(inputs))[:EXAMPLES]
    network = MLPRegressor(hidden_layer_sizes=(32, 16), batch_size=1_000, learning_rate_init=5e-3, random_state=0)
    for _ in range(4):
        network.partial_fit(inputs[rows], targets.reshape(len(inputs), -1)[rows].squeeze())
    return network


def answers(network, inputs):
    return network.predict(inputs.reshape(-1, inputs.shape[-1])).reshape(*inputs.shape[:3], -1)


def pooled(fields, expected):
    """Day by feature: over the hours, the mean, extremes and spread of each field's mean and spread over stations."""
    weights = np.broadcast_to(expected[..., None] + 0.1, fields.shape)
    mean = np.average(fields, 2, weights)
    hourly = np.concatenate([mean, np.sqrt(np.average((fields - mean[:, :, None]) ** 2, 2, weights))], axis=-1)
    return np.hstack([summary(hourly, axis=1) for summary in (np.mean, np.min, np.max, np.std)])


def with_own(departures, messages):
    return np.concatenate([departures[..., None], messages], axis=-1)


def weather_network(folder):
    world = World(stations=60, days=208, trips_per_day=1_000, seed=11)
    city = simulated(world, folder)
    departures, _, messages = station_hours(city, city.days())
    sky = world.weather.group_by(day=pl.col("time").dt.date(), hour=pl.col("time").dt.hour()).agg(
        rain=(RAIN_SCALE * pl.mean("precipitation")).log1p(), cloud=pl.mean("cloud_cover") / 50
    )
    sky = sky.filter(pl.col("hour").is_between(DAYTIME.start, DAYTIME.stop, "left")).sort("day", "hour")
    targets = sky.select("rain", "cloud").to_numpy().reshape(-1, departures.shape[1], 1, 2)[: len(departures)]
    return trained(with_own(departures, messages), np.broadcast_to(targets, (*departures.shape, 2)))


def held_out(groups, facts, scales):
    """By day, whether the weather was right, and the loss."""
    labels, fold = weather_of(facts["label"].to_numpy()), block_folds(facts["date"])
    amounts = facts.select((RAIN_SCALE * pl.col("precipitation")).log1p(), "cloud_cover").to_numpy()
    settings = replace(TRAINING.weather_head, scales=scales, trees_weight=0.0)
    probabilities = Head.fit(groups, labels, 3, amounts, fold, settings, 0).probabilities(groups, fold)
    return probabilities.argmax(axis=1) == labels, -np.log(probabilities[np.arange(len(labels)), labels])


def judge(name, city, from_simulator):
    days = city.days()
    days = days.take(np.arange(days.usable()[-1] + 1))
    model, rows = DefaultDays("default", TRAINING), days.usable()
    model.adopt(days)
    departures, expected, messages = station_hours(city, days)
    guessed = answers(trained(messages, departures), messages)
    learnt = {
        "own city": pooled(np.concatenate([guessed, departures[..., None] - guessed], axis=-1), expected),
        "simulator": pooled(answers(from_simulator, with_own(departures, messages)), expected),
    }
    groups, facts = take(model.inputs(days).groups | learnt, rows), days.facts[rows]
    plain = held_out(groups, facts, TRAINING.weather_head.scales)
    explained = 1 - np.var(departures - guessed[..., 0]) / np.var(departures)
    print(f"{name}: {departures.size:,} station-hours, {explained:.0%} explained; accuracy {plain[0].mean():.3f}")
    for how in learnt:
        scores = held_out(groups, facts, TRAINING.weather_head.scales | {how: SCALE})
        intervals = [paired_interval(1.0 * new - old, facts["date"]) for new, old in zip(scores, plain, strict=True)]
        accuracy, loss = ("{:+.3f} ({:+.3f} to {:+.3f})".format(*interval) for interval in intervals)
        print(f"  learnt on the {how}: accuracy {accuracy}, loss {loss}", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        network = weather_network(Path(scratch) / "teacher")
        for name in sys.argv[1:]:
            fresh = World(stations=40, days=365, trips_per_day=700, seed=12)
            judge(name, simulated(fresh, Path(scratch) / "fresh") if name == "simulated" else City(name), network)
