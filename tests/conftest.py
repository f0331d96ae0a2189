import os
from pathlib import Path

import pytest

from dockcast import City
from dockcast.simulate import World, write_files


@pytest.fixture
def real():
    if not (folder := os.environ.get("DOCKCAST_TEST_DATA")):
        pytest.skip("real data is other people's: set DOCKCAST_TEST_DATA to a folder that holds it")
    return Path(folder).resolve()


@pytest.fixture
def city(tmp_path):
    return City(tmp_path / "city")


@pytest.fixture
def write(tmp_path):
    def write(name, text, encoding="utf-8"):
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(text if isinstance(text, bytes) else text.encode(encoding))
        return path

    return write


@pytest.fixture(scope="session")
def world():
    return World(stations=20, days=126, trips_per_day=700)


@pytest.fixture(scope="session")
def town(world, tmp_path_factory):
    """A simulated city from 2024-01-01 to 2024-05-05, which tests must not change."""
    folder = tmp_path_factory.mktemp("town")
    write_files(world, folder / "files")
    town = City(folder / "town")
    town.add(folder / "files")
    return town
