import pytest


@pytest.fixture(scope="session")
def days(town):
    return town.days()


@pytest.fixture(scope="session")
def model(town, days):
    return town.fit_days(days=days)
