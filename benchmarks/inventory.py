"""The loss function against SciPy's matrix exponential and, given a city, overnight routes against a greedy dispatcher.

Usage: inventory.py [CITY DAY]
"""

import sys
import time

import numpy as np
from scipy.linalg import expm

from dockcast import City
from dockcast.plan import Costs, Vans, expected_lost_trips
from dockcast.plan.overnight import hours_needed, overnight_problem, overnight_situation, shift_routes
from dockcast.plan.planned import planned_stations
from dockcast.plan.problem import Stops
from dockcast.plan.scenarios import Scenarios
from dockcast.plan.targets import at
from dockcast.plan.timetable import timetable
from dockcast.plan.travel import driving_minutes, with_depot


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
    stock, clocks, depot = stock.copy(), np.zeros(vans.count), len(stock)
    routes = [[(depot, 0, 0)] for _ in range(vans.count)]
    padded = np.pad(np.nan_to_num(curves, nan=np.inf), ((0, 0), (vans.capacity,) * 2), constant_values=np.inf)
    while np.isfinite(clocks).any():
        van, best = clocks.argmin(), (0.0,)
        driving = minutes[routes[van][-1][0], :-1, None] + minutes[:-1, :-1]
        for bikes in range(1, vans.capacity + 1):
            take, leave = (at(curves, stock) - at(padded, stock + vans.capacity + change) for change in (-bikes, bikes))
            spent = driving + 2 * (vans.stop_minutes + bikes * vans.bike_seconds / 60)
            in_time = clocks[van] + spent + minutes[:-1, -1] <= vans.shift_hours * 60
            rate = np.where(in_time, (take[:, None] + leave) / spent, 0)
            np.fill_diagonal(rate, 0)
            pair = np.unravel_index(rate.argmax(), rate.shape)
            best = max(best, (rate[pair], *pair, bikes, spent[pair]))
        if best[0] <= 0:
            clocks[van] = np.inf
            continue
        _, source, goal, bikes, spent = best
        routes[van] += [(source, -bikes, 0), (goal, bikes, 0)]
        stock[[source, goal]] += -bikes, bikes
        clocks[van] += spent
    return [Stops(*np.array(route).T) for route in routes]


def time_the_loss_function():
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


def half_full_night(city, day, vans):
    """The situation, and the losses by hour, with every station half full."""
    forecast = City(city).fit_forecaster(day).predict(day, None)
    stations = planned_stations(forecast.history.panel.stations, forecast.is_open, None, []).drop_nulls("latitude")
    scenarios = Scenarios.of(forecast.history, forecast.hours, forecast.outlook.mean, stations["number"].to_numpy())
    capacity, minutes = stations["working_docks"].to_numpy(), driving_minutes(with_depot(stations, vans), vans)
    situation = overnight_situation(scenarios.expected, capacity, capacity // 2, minutes, vans)
    return situation, scenarios.losses(capacity, Costs(), 0, hours_needed(vans))


def savings(situation, losses, routes):
    """The trips that routes save with each stop at its time, and if all were made at once."""
    stops = timetable(overnight_problem(situation, losses), routes)
    vans, half = situation.vans, situation.bikes[:-1]
    stock = half + np.bincount(stops["place"], stops["move"], len(half) + 1)[:-1].astype(int)
    assert (
        stops["load"].is_between(0, vans.capacity).all() and stops["leave_minute"].max() < vans.shift_hours * 60 + 1e-3
    )
    assert (stock >= 0).all() and (stock <= situation.capacity[:-1]).all() and stock.sum() == half.sum()
    return stops["lost_trips_saved"].sum(), (at(losses[0], half) - at(losses[0], stock)).sum()


def compare_routes(city, day):
    situation, losses = half_full_night(city, day, Vans(10))
    half = situation.bikes[:-1]
    routes, seconds = timed(lambda: shift_routes(overnight_problem(situation, losses)))
    ours, ours_at_once = savings(situation, losses, routes)
    simple, simple_at_once = savings(situation, losses, greedy(losses[0], half, situation.minutes, situation.vans))
    print(
        f"{len(half)} stations: routes save {ours:.0f} trips ({seconds:.1f} s), {ours / simple - 1:.1%} more than "
        f"greedy's {simple:.0f}. Made at once, they would save {ours_at_once:.0f} and {simple_at_once:.0f}, and every "
        f"station at its target {(at(losses[0], half) - np.nanmin(losses[0], axis=1)).sum():.0f}"
    )


if __name__ == "__main__":
    time_the_loss_function()
    if len(sys.argv) > 1:
        compare_routes(*sys.argv[1:])
