"""Against brute force: every layout, every starting stock, and one rider at a time."""

from datetime import date
from itertools import product

import numpy as np
import polars as pl
import pytest

from dockcast.invest.allocation import Allocation, most_saved
from dockcast.invest.docks import Sizes
from dockcast.invest.fleet import least_losses
from dockcast.invest.past import Evidence, PastDays
from dockcast.plan import Costs, expected_lost_trips

STATIONS, DAYS, HOURS = 4, 5, 6
COSTS = Costs(1, 2.5)


def random_days(random, *, mixed=False):
    """Unless `mixed`, a station's hour has pickups or returns, so that their order is known."""
    trips = random.poisson(random.uniform(0.5, 5, STATIONS), (2, DAYS * HOURS, STATIONS)).astype(np.float32)
    if not mixed:
        trips *= np.arange(2)[:, None, None] == random.integers(2, size=trips.shape[1:])
    hours = HOURS * (np.arange(DAYS)[:, None] + [0, 1])
    return PastDays(np.arange(DAYS), hours, np.arange(DAYS) > 2, np.ones((DAYS, STATIONS), bool), trips, np.zeros(DAYS))


def sizes_of(days, capacity, fewer, more, module):
    stations = pl.DataFrame({"number": range(STATIONS), "capacity": capacity})
    return Sizes.of(Evidence(date.min, days, days, stations, []), fewer, more, module, COSTS, 0)


def cost_of_day(counts, docks, bikes):
    cost = 0
    for pickups, returns in counts.T.astype(int):
        for change in [-1] * pickups + [1] * returns:
            if 0 <= bikes + change <= docks:
                bikes += change
            else:
                cost += COSTS.pickup if change < 0 else COSTS.dropoff
    return cost


def least_cost(days, station, docks):
    kinds = [[days.trips[:, a:b, station] for a, b in days.hours[days.is_day_off == kind]] for kind in (False, True)]
    return sum(min(sum(cost_of_day(day, docks, bikes) for day in kind) for bikes in range(docks + 1)) for kind in kinds)


@pytest.mark.parametrize("seed", range(25))
def test_no_layout_loses_less(seed):
    random = np.random.default_rng(seed)
    days, module, capacity = random_days(random), random.integers(1, 3), random.integers(4, 9, STATIONS)
    fewer, more = random.integers(0, 3, STATIONS), random.integers(1, 4, STATIONS)
    add, move = random.integers(0, 4), random.integers(0, 4)
    costs = [
        {step: least_cost(days, station, capacity[station] + module * step) for step in range(-low, high + 1)}
        for station, (low, high) in enumerate(zip(fewer, more, strict=True))
    ]
    layouts = {
        steps: sum(map(dict.get, costs, steps))
        for steps in product(*costs)
        if sum(steps) == add and -sum(min(step, 0) for step in steps) <= move
    }
    sizes = sizes_of(days, capacity, fewer, more, module)
    modules = Allocation.best(sizes.choosing, sizes.present).modules(add, move)
    assert layouts[tuple(modules)] == min(layouts.values())
    assert sizes.saved(sizes.choosing, modules).sum() * DAYS == pytest.approx(
        sum(cost[0] for cost in costs) - min(layouts.values())
    )


@pytest.mark.parametrize("seed", range(5))
def test_each_further_dock_saves_no_more_than_the_last(seed):
    wide = np.full(STATIONS, 8)
    sizes = sizes_of(random_days(np.random.default_rng(seed), mixed=True), wide, wide, wide, 1)
    assert np.diff(sizes.choosing, 2).min() > -1e-9 and np.diff(sizes.choosing).max() < 1e-9


@pytest.mark.parametrize("seed", range(20))
def test_no_layout_beats_hindsight(seed):
    random = np.random.default_rng(seed)
    uneven, (add, move) = random.uniform(0, 9, (STATIONS, 5)), random.integers(0, 4, 2)
    convex = np.cumsum(np.sort(uneven), axis=1)[:, ::-1]

    def best(lost):
        layouts = [np.array(steps) for steps in product(range(-2, 3), repeat=STATIONS) if sum(steps) == add]
        allowed = [steps for steps in layouts if -steps.clip(max=0).sum() <= move]
        return max(lost[:, 2].sum() - lost[range(STATIONS), 2 + steps].sum() for steps in allowed)

    assert most_saved(uneven, 2, add, move) >= best(uneven) - 1e-9
    assert most_saved(convex, 2, add, move) == pytest.approx(best(convex))


def test_the_rule_gives_ten_docks_each_to_the_busiest_from_the_quietest():
    rule = Allocation.busiest(np.array([3.0, 9, 1, 5, 2]), np.ones((5, 41), bool), 20, 1)
    assert rule.modules(25, 0).tolist() == [5, 10, 0, 10, 0]
    assert rule.modules(0, 12).tolist() == [0, 10, -10, 2, -2]


@pytest.mark.parametrize("seed", range(5))
def test_no_placing_of_bikes_loses_less(seed):
    random = np.random.default_rng(seed)
    capacity = random.integers(1, 5, 3)
    curves = expected_lost_trips(*random.uniform(0, 3, (2, 3, 4)), capacity)
    stocks = list(product(*(range(docks + 1) for docks in capacity)))
    least = [
        min(curves[range(3), stock].sum() for stock in stocks if sum(stock) == bikes)
        for bikes in range(capacity.sum() + 1)
    ]
    assert least_losses(curves) == pytest.approx(least)
