import os
import shutil
from pathlib import Path

import pytest

from dockcast import City
from dockcast.simulate import World, write_files

DEVICES = {
    "desktop": {"viewport": {"width": 1440, "height": 900}},
    "phone": {"viewport": {"width": 390, "height": 800}, "is_mobile": True, "has_touch": True},
}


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


@pytest.fixture(scope="session")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("needs chromium on the PATH")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as driver:
        offline = ["--disable-background-networking", "--disable-component-update"]
        yield driver.chromium.launch(executable_path=chromium, args=offline)


@pytest.fixture
def open_page(browser):
    """Opens an address at a desktop's width or a phone's. The test fails if the page's scripts do."""
    pages, errors = [], []

    def open_page(address, device="desktop"):
        page = browser.new_page(**DEVICES[device])
        page.set_default_timeout(120_000)
        pages.append(page)
        page.requests = []
        page.on("request", lambda request: page.requests.append(request.url))
        page.on("pageerror", lambda error: errors.append(str(error)))
        page.on("console", lambda message: "Content Security" in message.text and errors.append(message.text))
        page.goto(address)
        page.wait_for_selector("body[data-ready]")
        return page

    yield open_page
    for page in pages:
        page.close()
    assert errors == []
