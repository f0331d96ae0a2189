from datetime import datetime

import numpy as np
import polars as pl
import pytest

from dockcast import demand


@pytest.fixture(scope="session")
def hours():
    """Ten weeks with a known rate: a daily shape, weekends, temperature, rain and growth."""
    random = np.random.default_rng(0)
    time = pl.datetime_range(datetime(2023, 4, 3), datetime(2023, 6, 11, 23), "1h", eager=True)
    hour, weekend, n = time.dt.hour().to_numpy().astype(float), time.dt.weekday().to_numpy() > 5, len(time)
    temperature, wet = 15 + np.repeat(random.normal(0, 4, n // 24), 24), np.repeat(random.random(n // 4) < 0.15, 4)
    shape = 10 + 150 * np.exp(-(((hour - np.where(weekend, 14, 8)) / 3) ** 2))
    rate = shape * np.exp(0.04 * (temperature - 15) - 0.7 * wet + 0.6 * np.arange(n) / n)
    casual, registered = random.poisson(rate * 0.3), random.poisson(rate * 0.7)
    columns = {
        "temp": temperature,
        "feels": temperature * 1.1,
        "weather": np.where(wet, "Rain", "Clear"),
        "casual": casual,
        "registered": registered,
    }
    return pl.DataFrame({"datetime": time, **columns, "count": casual + registered, "rate": rate})


@pytest.fixture(scope="session")
def table(hours):
    return hours.drop("rate")


@pytest.fixture(scope="session")
def default(table):
    return demand.fit(table[: 24 * 56])


@pytest.fixture
def quick():
    """Settings for a small default model."""
    return {"rounds": 40, "held_out_rounds": 30, "networks": demand.NetworkSettings(weight_decays=(0.1,), epochs=8)}
