"""The queue, its correction and the network, against closed forms and numerical derivatives."""

import numpy as np
import polars as pl
import pytest
from scipy.linalg import expm

from dockcast.availability.chances import StockChances, queue_chances
from dockcast.availability.correction import FAILURES, STOCK_TERMS, Correction, Inputs, loss_gradient, reshaped
from dockcast.availability.neighbours import all_fail_nearby
from dockcast.availability.network import Network
from dockcast.availability.settings import NetworkSettings

OUTPUTS = FAILURES + STOCK_TERMS


def generator(pickups, returns, size):
    rates = np.diag([pickups] * size, -1) + np.diag([returns] * size, 1)
    return rates - np.diag(rates.sum(axis=1))


def random_inputs(count, random, sizes=(1, 15)):
    size = random.integers(*sizes, count)
    bikes = random.integers(0, size + 1)
    rates = random.gamma(2, 1, (2, 1, count))
    queue = queue_chances(rates, np.arange(count), bikes, size, np.zeros(count), np.ones((count, 1)))
    return Inputs(["flag"], random.integers(0, 2, (count, 1)).astype(np.float32), queue, bikes)


def test_the_queue_equals_the_matrix_exponential_from_the_middle_of_a_period():
    rates, one = np.array([[[2.0], [0.5]], [[1.0], [3.0]]]), np.ones(1, int)
    queue = queue_chances(
        rates, 0 * one, 2 * one, 5 * one, np.array([0.5]), np.array([[0.75, 3]]), np.array([[2], [1]])
    )
    soon, later = expm(generator(4, 1, 5) / 4), expm(generator(4, 1, 5) / 2) @ expm(2 * generator(1, 3, 5))
    assert queue.chances == pytest.approx([*soon[2], *later[2]], abs=1e-4)


def test_mean_spread_and_quantiles_equal_a_hand_calculation():
    chances = StockChances(np.array([0, 2, 6]), np.array([0.25, 0.75, 0.05, 0.15, 0.6, 0.2], np.float32))
    assert np.array(chances.moments) == pytest.approx(np.array([[0.75, 1.95], [0.1875**0.5, 0.5475**0.5]]))
    assert [chances.quantile(share).tolist() for share in (0.1, 0.5, 0.9)] == [[0, 1], [1, 2], [1, 3]]
    assert chances.take(np.array([1])).chances.tolist() == chances.chances[2:].tolist()


def test_outputs_of_zero_leave_the_queue_nearly_as_it_was():
    inputs = random_inputs(200, np.random.default_rng(0))
    assert reshaped(inputs.arrays(), np.zeros((200, OUTPUTS), np.float32)) == pytest.approx(
        inputs.queue.chances, abs=0.005
    )


@pytest.mark.parametrize("spread", [1, 100])
def test_any_outputs_give_one_distribution(spread):
    random = np.random.default_rng(1)
    inputs = random_inputs(500, random)
    outputs = random.normal(0, spread, (500, OUTPUTS)).astype(np.float32)
    chances = StockChances(inputs.queue.starts, reshaped(inputs.arrays(), outputs))
    assert chances.chances.min() >= 0
    assert np.add.reduceat(chances.chances, chances.starts[:-1]) == pytest.approx(1, abs=1e-5)
    assert ((chances.quantile(0.1) == 0) == (chances.empty >= 0.1)).all()
    assert ((chances.quantile(0.9) == chances.sizes) == (chances.full > 0.1)).all()


def test_the_gradient_is_that_of_the_negative_log_likelihood():
    random = np.random.default_rng(2)
    inputs = random_inputs(60, random)
    outcomes, outputs = random.integers(0, inputs.queue.sizes + 1), random.normal(0, 0.5, (60, OUTPUTS)).astype("f4")

    def loss(values):
        return -np.log(reshaped(inputs.arrays(), values)[inputs.queue.starts[:-1] + outcomes])

    steps = np.eye(OUTPUTS, dtype=np.float32) / 100
    numerical = np.array([(loss(outputs + step) - loss(outputs - step)) * 50 for step in steps]).T
    assert loss_gradient(inputs.arrays(), np.arange(60), outputs, outcomes, 1.0) == pytest.approx(numerical, abs=0.01)


def test_the_correction_learns_when_the_queue_is_wrong():
    """Where the flag is up, a van empties the station half the time."""
    random = np.random.default_rng(3)
    inputs = random_inputs(30_000, random, (10, 11))
    queue, flag = inputs.queue, inputs.features[:, 0] == 1
    outcomes = (queue.chances.reshape(-1, 11).cumsum(axis=1) < random.random((30_000, 1))).sum(axis=1).clip(0, 10)
    outcomes[flag & (random.random(30_000) < 0.5)] = 0
    corrected = Correction.fit(inputs, outcomes, NetworkSettings(epochs=8, weight_decay=0), 0).apply(inputs)
    assert corrected.empty[flag].mean() == pytest.approx(0.5 + queue.empty[flag].mean() / 2, abs=0.03)
    assert corrected.empty[~flag].mean() == pytest.approx(queue.empty[~flag].mean(), abs=0.02)


def test_the_network_learns_a_curve_and_ignores_an_input_that_never_varied():
    inputs = np.column_stack([np.linspace(-2, 2, 20_000), np.ones(20_000)]).astype(np.float32)
    target, settings = np.abs(inputs[:, :1]), NetworkSettings(epochs=10, weight_decay=0)
    network = Network.fit(inputs, 1, lambda rows, outputs: outputs - target[rows], settings, 0)
    asked = np.array([[-1, 1], [1.5, 99], [np.nan, 1]], np.float32)
    assert network.predict(asked).ravel() == pytest.approx([1, 1.5, 0], abs=0.1)


def test_only_stations_within_a_walk_help():
    stations = pl.DataFrame({"latitude": [51.5, 51.502, 51.504, None], "longitude": [0.0, 0.0, 0.0, None]})
    chances = np.array([[0.9], [0.5], [0.4], [0.3]])
    assert all_fail_nearby(stations, chances, 300, 0).ravel() == pytest.approx([0.45, 0.18, 0.2, np.nan], nan_ok=True)
    assert all_fail_nearby(stations, chances, 300, 1)[:3, 0] == pytest.approx([0.5, 0.4, 0.4])
