import pytest
from helpers import LONDON

from dockcast import City
from dockcast.simulate import World, write_files


@pytest.fixture(scope="session")
def model(town):
    return town.fit_forecaster("2024-04-15")


@pytest.fixture(scope="session")
def trips(town):
    return town.table("trips")


@pytest.fixture(scope="session")
def variant(town, tmp_path_factory):
    """Makes a city of the town's stations and some tables: frames, or the names of the town's own."""

    def variant(*tables, **options):
        city = City(tmp_path_factory.mktemp("variant") / "city")
        frames = (town.table(table) if isinstance(table, str) else table for table in ("stations", *tables))
        city.add(*frames, **LONDON | options)
        return city

    return variant


@pytest.fixture(scope="session")
def cramped(tmp_path_factory):
    """A simulated city with status, whose few docks turn many riders away: its world, its files and itself."""
    world, folder = World(stations=16, days=56, trips_per_day=900), tmp_path_factory.mktemp("cramped")
    world.station_table = world.station_table.with_columns(capacity=12)
    write_files(world, folder / "files", docks=True)
    city = City(folder / "city")
    city.add(folder / "files")
    return world, folder / "files", city


@pytest.fixture(scope="session")
def true_rates():
    def true_rates(world, forecast):
        hours, stations = world.hours.search_sorted(forecast["time"]), forecast["station"].cast(int) - 1
        return world.departure_rates()[hours.to_numpy(), stations.to_numpy()]

    return true_rates
