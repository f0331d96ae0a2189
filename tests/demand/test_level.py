from datetime import datetime

import numpy as np
import polars as pl
import pytest

from dockcast import demand


def system(daily_trips):
    """Simulated hours from 1 January 2023, with a known mean for each day."""
    time = pl.datetime_range(datetime(2023, 1, 1), datetime(2026, 1, 1), "1h", eager=True)[: 24 * len(daily_trips)]
    profile = 1 + 0.6 * np.sin(np.arange(24) * np.pi / 12 - 2)
    counts = np.random.default_rng(0).poisson(np.outer(daily_trips, profile / 24).ravel())
    return pl.DataFrame({"time": time, "count": counts})


@pytest.mark.parametrize("model", ["default", "gradient-boosting"])
@pytest.mark.parametrize("fewest_listed", [0, 1])
def test_a_system_reopens_at_its_old_level(model, fewest_listed, quick):
    hours = system([600] * 70 + [1] * 100 + [600] * 7)
    past = hours[: 24 * 170].filter(pl.col("count") >= fewest_listed)
    fitted = demand.fit(past, model, settings=quick if model == "default" else None)
    assert fitted.predict(hours[24 * 170 :]).sum() / 7 == pytest.approx(600, rel=0.15)


def test_a_closure_is_named():
    hours = system([600] * 31 + [1] * 28 + [600] * 10)
    (notice,) = demand.notices(demand.fit(hours, "hour-of-week"), hours)
    assert notice.code == "closed-days" and "2023-02-01 to 2023-02-28" in notice.message


def test_a_slow_winter_is_no_closure():
    hours = system(np.exp(5.5 + 1.5 * np.cos(np.arange(365) * 2 * np.pi / 365)))
    assert demand.fit(hours, "hour-of-week").notices_ == []


@pytest.mark.parametrize("hemisphere", [1, -1])
def test_nine_months_without_weather_foretell_the_season(hemisphere, quick):
    truth = 2_000 * np.exp(hemisphere * 0.6 * np.cos((np.arange(335) - 195) * 2 * np.pi / 365))
    hours = system(truth * np.random.default_rng(1).lognormal(0, 0.15, 335))
    november = demand.fit(hours[: 24 * 270], settings=quick).predict(hours[24 * 305 :])
    assert november.sum() == pytest.approx(truth[305:].sum(), rel=0.2)


def test_intervals_a_year_ahead_hold_a_growing_system(quick):
    hours = system(500 * np.exp(0.6 * np.arange(730) / 365) * np.random.default_rng(1).lognormal(0, 0.1, 730))
    last_month = hours[-24 * 30 :]
    low, high = demand.fit(hours[: 24 * 365], settings=quick).predict_quantiles(last_month).T
    assert last_month["count"].is_between(pl.Series(low), pl.Series(high)).mean() > 0.7
