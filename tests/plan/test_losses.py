import itertools

import numpy as np
import pytest
from scipy.linalg import expm

from dockcast import DockcastError
from dockcast.plan import Costs, expected_lost_trips, stock_chances
from dockcast.plan.losses import replayed_losses
from dockcast.plan.targets import at, best_stock


def by_matrix_exponential(pickups, returns, docks, weights):
    value = np.append(np.zeros(docks + 1), 1.0)
    for down, up in zip(pickups[::-1], returns[::-1], strict=True):
        rates = np.zeros((docks + 2, docks + 2))
        rates[:-1, :-1] = np.eye(docks + 1, k=-1) * down + np.eye(docks + 1, k=1) * up
        rates -= np.diag(rates.sum(axis=1))
        rates[0, -1] += weights[0] * down
        rates[docks, -1] += weights[1] * up
        value = expm(rates) @ value
    return value[:-1]


def lost_in(events, stock, docks):
    lost = [0, 0]
    for event in events:
        if 0 <= stock + event <= docks:
            stock += event
        else:
            lost[event > 0] += 1
    return lost


def test_the_worked_example():
    assert expected_lost_trips([2, 0.5, 1], [0.5, 3, 1], 4) == pytest.approx(
        [2.612473, 1.883993, 1.587806, 1.741342, 2.277528], abs=1e-6
    )


@pytest.mark.parametrize("scale", [0, 1e-6, 0.3, 5, 150, 1_000])
@pytest.mark.parametrize("docks", [0, 1, 7, 45])
def test_losses_equal_a_matrix_exponential(scale, docks):
    rates = scale * np.random.default_rng(docks).choice([0, 0.1, 0.6, 1], (2, 24))
    np.testing.assert_allclose(
        expected_lost_trips(*rates, docks, 2, 0.5), by_matrix_exponential(*rates, docks, (2, 0.5)), atol=1e-6, rtol=0
    )


def test_losses_equal_an_event_simulation():
    random, rates = np.random.default_rng(0), [(3, 1), (0.5, 4), (2, 2)]
    days = [
        [
            event
            for down, up in rates
            for event in random.permutation([-1] * random.poisson(down) + [1] * random.poisson(up))
        ]
        for _ in range(6_000)
    ]
    simulated = [np.mean([sum(lost_in(map(int, day), stock, 5)) for day in days]) for stock in range(6)]
    assert expected_lost_trips(*zip(*rates, strict=True), 5) == pytest.approx(simulated, abs=0.08)


@pytest.mark.parametrize("seed", range(10))
def test_replaying_all_stocks_at_once_equals_one_at_a_time(seed):
    random = np.random.default_rng(seed)
    events, docks = random.choice([-1, 1], 40).tolist(), int(random.integers(1, 12))
    counts = np.array([[event < 0 for event in events], [event > 0 for event in events]], np.float32)[..., None]
    assert replayed_losses(counts, np.array([docks]), 0, 1)[:, 0].T.tolist() == [
        lost_in(events, stock, docks) for stock in range(docks + 1)
    ]


@pytest.mark.parametrize("bikes", [0, 4, 9, 13])
def test_targets_are_the_best_within_the_fleet(bikes):
    capacity = np.array([3, 6, 4])
    curves = expected_lost_trips(*np.random.default_rng(bikes).gamma(1, 1, (2, 3, 5)), capacity)
    options = [np.array(stock) for stock in itertools.product(*map(range, capacity + 1)) if sum(stock) == bikes]
    assert at(curves, best_stock(curves, capacity // 2, bikes=bikes, exactly=True)).sum() == pytest.approx(
        min(at(curves, stock).sum() for stock in options)
    )
    assert best_stock(curves, capacity // 2, bikes=bikes).sum() <= bikes


def generator(pickups, returns, docks):
    rates = np.eye(docks + 1, k=-1) * pickups + np.eye(docks + 1, k=1) * returns
    return rates - np.diag(rates.sum(axis=1))


@pytest.mark.parametrize("scale", [0, 0.3, 5, 400])
def test_chances_of_each_stock_equal_a_matrix_exponential(scale):
    pickups, returns = scale * np.array([[[1, 0.2]], [[0.3, 0.9]]])
    first, second = (generator(pickups[0, hour], returns[0, hour], 6) for hour in range(2))
    truth = [np.eye(7)[4], expm(first * 10 / 60)[4], (expm(first * 35 / 60) @ expm(second * 115 / 60))[4]]
    chances = stock_chances(pickups, returns, [6], [4], [0, 10, 150], minute=25)
    np.testing.assert_allclose(chances[:, 0], truth, atol=1e-7)


@pytest.mark.parametrize("weights", [(np.nan, 1), (1, np.inf), (-1, 1), (0, 0)])
def test_impossible_weights_are_named(weights):
    with pytest.raises(DockcastError, match=r"weights? of a lost .* (is nan|is inf|is -1|both 0)"):
        Costs(*weights)
