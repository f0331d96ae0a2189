from datetime import datetime

import numpy as np
import polars as pl
import pytest

from dockcast.plan.carryover import carried_over


@pytest.mark.parametrize("share", [0, 0.5])
def test_the_share_of_late_arrivals_that_leave_next_morning_is_recovered(city, share):
    random = np.random.default_rng(0)
    departures, arrivals = random.poisson(1, (2, 30, 70, 24))
    crowd = random.integers(0, 30, (30, 70))
    arrivals[..., 23] += crowd
    departures[:, 1:, 8] += random.binomial(crowd[:, :-1], share)
    times = pl.datetime_range(datetime(2024, 3, 6), datetime(2024, 5, 14, 23), "1h", eager=True)
    counts = pl.DataFrame({"station": [f"S{number:02}" for number in range(30)]}).join(
        times.to_frame("time"), how="cross"
    )
    city.add(counts.with_columns(departures=departures.ravel(), arrivals=arrivals.ravel()), timezone="UTC")
    forecast = city.fit_forecaster().predict("2024-05-15")
    history, hours, stations = forecast.history, forecast.hours, np.arange(30)
    shift = carried_over(history, hours, stations)
    slopes = np.polyfit(crowd[:, -1], shift.T, 1)[0]
    assert slopes == pytest.approx(-share * (np.arange(24) == 8), abs=0.08)
    assert not carried_over(history, hours + 5, stations).any()  # the hours just before are unknown
