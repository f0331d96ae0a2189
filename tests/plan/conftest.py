import polars as pl
import pytest


@pytest.fixture(scope="session")
def model(town):
    return town.fit_forecaster()


@pytest.fixture
def half_full(town):
    return town.table("stations").select("station", bikes=pl.col("capacity") // 2)
