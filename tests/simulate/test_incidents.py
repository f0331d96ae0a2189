from dataclasses import replace
from datetime import date

import numpy as np
import polars as pl
import pytest

from dockcast import DockcastError
from dockcast.core.clock import zoned
from dockcast.simulate import Closure, Strike, UnlistedHoliday, World

WORLD = World(stations=6, days=7, trips_per_day=2_000)
WEDNESDAY = date(2024, 1, 3)


def test_a_strike_multiplies_its_hours_and_no_others():
    struck = replace(WORLD, incidents=[Strike(WEDNESDAY, 2.0, hours=(7, 10))])
    ratio = struck.purpose_rates.sum(axis=1) / WORLD.purpose_rates.sum(axis=1)
    np.testing.assert_allclose(ratio, np.where(np.isin(np.arange(len(ratio)), [55, 56, 57]), 2, 1))


def test_an_unlisted_holiday_has_no_morning_rush():
    rates = replace(WORLD, incidents=[UnlistedHoliday(WEDNESDAY)]).purpose_rates
    assert rates[48 + 8, 0] < WORLD.purpose_rates[48 + 8, 0] / 10


def test_trips_in_a_closure_follow_its_true_rates():
    world = replace(WORLD, incidents=[Closure(WEDNESDAY, ["1", "2"])])
    trips = pl.concat(world.weeks())
    trips = trips.filter(zoned(trips["start"], "Europe/London").dt.date() == WEDNESDAY)
    assert set(trips["origin"]) | set(trips["destination"]) == {2, 3, 4, 5}
    assert trips.height == pytest.approx(world.departure_rates()[48:72].sum(), rel=0.1)


def test_a_closure_of_an_unknown_station_is_refused():
    with pytest.raises(DockcastError, match="lacks: 9"):
        replace(WORLD, incidents=[Closure(WEDNESDAY, ["9"])]).departure_rates()
