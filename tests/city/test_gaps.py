import numpy as np
import pytest

from dockcast.city.gaps import observed_hours
from dockcast.core.clock import DAY, hour_grid

SHAPE = np.exp(-0.5 * ((np.arange(24) - 14) / 4) ** 2)


def observed_days(daily):
    totals = np.random.default_rng(1).poisson(np.outer(daily, SHAPE / SHAPE.sum())).ravel().astype(float)
    return observed_hours(totals, hour_grid(0, len(daily) * DAY, "UTC")).reshape(-1, 24).mean(axis=1) > 0.5


@pytest.mark.parametrize("level", [60, 600, 6_000])
@pytest.mark.parametrize("strays", [1, 5])
@pytest.mark.parametrize("days_reopened", [0, 1, 30])
def test_a_closed_season_with_stray_trips_is_not_demand(level, strays, days_reopened):
    daily = np.repeat([level, strays, level], [120, 90, days_reopened])
    assert (observed_days(daily) == (daily == level)).mean() > 0.99


def test_a_record_may_start_closed():
    daily = np.repeat([2, 600], [40, 60])
    assert (observed_days(daily) == (daily == 600)).all()


def test_a_slow_winter_is_demand():
    assert observed_days(np.interp(np.arange(300), [60, 150, 220, 300], [150, 10, 10, 150])).all()
