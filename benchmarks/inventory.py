"""The loss function against SciPy's matrix exponential and, given a city, van routes against a greedy dispatcher.

Usage: inventory.py [CITY DAY]
"""

import sys
import time
from pathlib import Path

import numpy as np
from scipy.linalg import expm

from dockcast.city.catalog import Folder
from dockcast.city.snapshot import Snapshot
from dockcast.forecast.predict import forecast_city
from dockcast.plan import Costs, Vans, expected_lost_trips
from dockcast.plan.policy import loss_curves
from dockcast.plan.routes import van_routes
from dockcast.plan.targets import at
from dockcast.plan.tonight import with_capacity


def timed(work):
    started = time.perf_counter()
    return work(), time.perf_counter() - started


def by_matrix_exponential(pickups, returns, docks):
    value = np.append(np.zeros(docks + 1), 1.0)
    for down, up in zip(pickups[::-1], returns[::-1], strict=True):
        generator = np.zeros((docks + 2, docks + 2))
        generator[:-1, :-1] = np.eye(docks + 1, k=-1) * down + np.eye(docks + 1, k=1) * up
        generator -= np.diag(generator.sum(axis=1))
        generator[[0, docks], -1] = down, up
        value = expm(generator) @ value
    return value[:-1]


def greedy(curves, stock, minutes, vans):
    """The van that is free first goes to the pair of stops that saves the most trips a minute."""
    stock, clocks, places = stock.copy(), np.zeros(vans.count), np.full(vans.count, -1)
    padded = np.pad(np.nan_to_num(curves, nan=np.inf), ((0, 0), (vans.capacity,) * 2), constant_values=np.inf)
    while np.isfinite(clocks).any():
        van, best = clocks.argmin(), (0.0,)
        for bikes in range(1, vans.capacity + 1):
            take, leave = (at(curves, stock) - at(padded, stock + vans.capacity + change) for change in (-bikes, bikes))
            spent = (
                minutes[places[van], :-1, None]
                + minutes[:-1, :-1]
                + 2 * (vans.stop_minutes + bikes * vans.bike_seconds / 60)
            )
            rate = np.where(
                clocks[van] + spent + minutes[:-1, -1] <= vans.shift_hours * 60, (take[:, None] + leave) / spent, 0
            )
            np.fill_diagonal(rate, 0)
            pair = np.unravel_index(rate.argmax(), rate.shape)
            best = max(best, (rate[pair], *pair, bikes, spent[pair]))
        if best[0] <= 0:
            clocks[van] = np.inf
            continue
        _, source, places[van], bikes, spent = best
        stock[source], stock[places[van]], clocks[van] = (
            stock[source] - bikes,
            stock[places[van]] + bikes,
            clocks[van] + spent,
        )
    return stock


def checked_stock(routes, stock, capacity, minutes, vans):
    stock = stock.copy()
    for order, left in routes:
        load, path = -np.cumsum(left), [-1, *order, -1]
        spent = (
            minutes[path[:-1], path[1:]].sum()
            + len(order) * vans.stop_minutes
            + abs(left).sum() * vans.bike_seconds / 60
        )
        np.add.at(stock, order, left)
        assert 0 == load.min() == load[-1] and load.max() <= vans.capacity and spent <= vans.shift_hours * 60 + 1e-6
        assert (stock >= 0).all() and (stock <= capacity).all()
    return stock


random = np.random.default_rng(0)
rates, docks = random.gamma(1, 1.5, (2, 800, 24)), random.integers(12, 60, 800)
expected_lost_trips(*rates, docks)
ours, fast = timed(lambda: expected_lost_trips(*rates, docks))
theirs, slow = timed(lambda: [by_matrix_exponential(*station) for station in zip(*rates, docks, strict=True)])
difference = max(abs(row[: len(curve)] - curve).max() for row, curve in zip(ours, theirs, strict=True))
print(
    f"800 stations: {fast:.4f} s; SciPy {slow:.2f} s, {slow / fast:.0f} times as long; "
    f"largest difference {difference:.0e}"
)

if len(sys.argv) > 1:
    forecast = forecast_city(Snapshot.of(Folder(Path(sys.argv[1]))), sys.argv[2])
    stations = forecast.history.panel.stations
    numbers = with_capacity(stations, forecast.is_open & stations["latitude"].is_not_null().to_numpy(), [])
    curves = loss_curves(forecast.history, forecast.hours, forecast.outlook.mean, numbers, Costs(), 0)
    vans, capacity = Vans(10), stations["capacity"][numbers].to_numpy()
    half, minutes = capacity // 2, vans.minutes(stations[numbers])
    routes, seconds = timed(lambda: van_routes(curves, half, minutes, vans))
    saved, simple = (
        (at(curves, half) - at(curves, stock)).sum()
        for stock in (checked_stock(routes, half, capacity, minutes, vans), greedy(curves, half, minutes, vans))
    )
    ceiling = (at(curves, half) - np.nanmin(curves, axis=1)).sum()
    print(
        f"{len(numbers)} stations: routes save {saved:.0f} trips ({seconds:.1f} s), {saved / simple - 1:.1%} "
        f"more than greedy's {simple:.0f}; every station at its target would save {ceiling:.0f}"
    )
