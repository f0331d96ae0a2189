"""Status on a grid, and what is learnt from it, against hand calculations."""

import numpy as np
import polars as pl
import pytest
from feeds import MONDAY, add_feed, polls

from dockcast.availability.habits import SLOTS, Habits, Usual
from dockcast.availability.recent import LOOK_BACK, Cases, Side
from dockcast.availability.scores import calibration, score_sums, scores_from
from dockcast.availability.settings import HabitSettings
from dockcast.availability.track import Track
from dockcast.availability.training import without_vans
from dockcast.core.clock import HOUR, MINUTE

EIGHT = MONDAY + 8 * HOUR


def test_the_grid_has_each_last_row_and_the_steps_between(city):
    add_feed(city, polls(8, 5, a="5 3 4 4 x 2 9", b="1 - - - - - 0"))
    states = Track.read(city.snapshot(), EIGHT, EIGHT + 30 * MINUTE).states
    assert states.bikes.T.tolist() == [[5, 4, 4, 9], [1, 1, 1, 0]]
    assert states.is_open.T.tolist() == [[True, True, False, True], [True] * 4]
    assert [values[:, 0].tolist() for values in (states.falls, states.rises, states.jumps)] == [
        [0, 2, 0, 0],
        [0, 1, 0, 0],
        [0, 0, 0, 7],
    ]


def test_a_state_is_known_for_half_an_hour_after_the_feed_was_heard(city):
    track = Track.read(add_feed(city, polls(8, 10, a="5 4")).snapshot(), EIGHT - 10 * MINUTE, EIGHT + 50 * MINUTE)
    assert track.is_known(np.arange(8), np.array(0)).tolist() == [False, *[True] * 5, False, False]


def test_usual_rates_count_only_the_time_that_a_station_could_serve(city):
    """Each hour: three pickups in the half that has bikes, and three returns in the whole."""
    track = Track.read(add_feed(city, polls(0, 10, a="3 2 1 0 0 0 " * 25)).snapshot(), MONDAY, MONDAY + 24 * HOUR)
    settings = HabitSettings(smoothing_hours=1e6)
    habits = Habits.blank(1, settings).after(track.states, np.arange(145) // 3)
    usual = Usual.of(habits.lasting, np.array([20]), settings, 0)
    assert habits.days == 1
    assert [usual.pickups.item(), usual.returns.item(), usual.empty.item()] == pytest.approx([6, 3, 0.5], rel=0.02)


def test_with_no_status_rates_are_the_uninformed_ones():
    settings = HabitSettings(uninformed_rate=2)
    assert Usual.of(Habits.blank(3, settings).lasting, np.arange(SLOTS), settings, 0.1).pickups == pytest.approx(2)


def test_a_last_bike_that_nobody_takes_shows_as_a_floor():
    level = np.array([0] * (LOOK_BACK - 19) + [4] * 10 + [1] * 8 + [3, 2], np.int16)[:, None]
    used = np.maximum(-np.diff(level, axis=0, prepend=0), 0).astype(np.float32)
    side = Side(level, level >= 0, used, np.full(level.shape, 0.5, np.float32))
    cases = Cases(np.array([LOOK_BACK]), np.zeros(1, int), np.zeros(1, int), np.array([[30]]))
    (lowest, riders), (lowest_in_12_hours, _), _ = side.floors(cases)[..., 0]
    assert (lowest, riders, lowest_in_12_hours) == (1, 4, 0)


def test_without_the_van_that_refilled_it_a_station_stays_empty_until_a_return():
    bikes, vans = np.array([[1, 0, 8, 6, 7]], np.int16).T, np.array([[0, 0, 8, 0, 0]], np.int16).T
    first, rows = np.zeros(1, int), np.array([[1, 2, 3, 4]])
    assert without_vans(bikes, bikes >= 0, vans, first, first, first + 9, rows, rows * 0).tolist() == [[0, 0, 0, 1]]


def test_scores_equal_a_hand_calculation():
    table = pl.DataFrame(
        [
            (30, 1.0, 0.8, 0.0, 0, True, False, False, False),  # warned
            (30, 2.0, 0.4, 0.0, 0, True, False, False, False),  # missed
            (30, 7.0, 0.0, 0.6, 5, False, False, False, False),  # a false alarm
            (30, 0.0, 0.9, 0.0, 0, True, False, True, False),  # empty already
        ],
        ["minutes", "bikes", "p_empty", "p_full", "actual_bikes", "is_empty", "is_full", "was_empty", "was_full"],
        orient="row",
    )
    assert scores_from(score_sums(table), ["minutes"]).row(0, named=True) == pytest.approx(
        {"minutes": 30, "forecasts": 4, "brier": 0.77 / 8, "log_score": -np.log(0.8 * 0.4 * 0.4 * 0.9) / 8}
        | {"rmse": 1.5, "caught": 0.5, "warnings_right": 0.5}
    )
    assert calibration(table).filter(failure="full").rows() == [("full", 1, 0.75, 0, 0), ("full", 7, 0.25, 0.6, 0)]
