"""The live page on a simulated feed, whose clock runs fast."""

import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path

import numpy as np
import polars as pl

from dockcast.api import City
from dockcast.city.catalog import Folder
from dockcast.core.clock import HOUR, MINUTE, SECOND, midnight, zoned
from dockcast.core.errors import DockcastError
from dockcast.fetch import Poller
from dockcast.live.desk import Desk, DeskSettings
from dockcast.live.pages import Tiles
from dockcast.live.polling import Polling
from dockcast.live.server import LiveServer
from dockcast.plan import Vans
from dockcast.service import load_rule
from dockcast.simulate import World, operate
from dockcast.simulate.feed import SimulatedFeed
from dockcast.simulate.files import MARKER
from dockcast.simulate.world import TIMEZONE

HISTORY_DAYS = 22
HISTORY_POLLS = 10 * MINUTE
OPENS_AT = 7 * HOUR + 50 * MINUTE  # as the morning rush begins to tell
SPEED = 10
POLL_SECONDS = 3


@contextmanager
def live_demo(folder: Path, host: str, port: int, token: str | None = None, seed: int = 0) -> Iterator[LiveServer]:
    """A server that is ready to start, for a city in `folder` that is made afresh from three weeks of status."""
    if folder.exists() and not (folder / MARKER).exists():
        raise DockcastError(f"{folder} already holds other files. Name another folder for the demo.")
    world = World(stations=90, days=HISTORY_DAYS + 6, trips_per_day=3_200, seed=seed)
    start = midnight(world.first_day + timedelta(HISTORY_DAYS), TIMEZONE) + OPENS_AT
    city = City(folder / "city")
    bikes = city_with_history(city, world, start)
    began = time.monotonic()

    def clock() -> int:
        return start + int((time.monotonic() - began) * SPEED * SECOND)

    feed = SimulatedFeed(world, bikes, clock)
    settings = DeskSettings(Vans(3), None, load_rule("bay-area"), POLL_SECONDS, seed, clock, feed.move)
    with feed.served() as address:
        desk = Desk(Folder(city.path), "Demo city", Polling(Poller(address), city.add_poll), settings)
        yield LiveServer(desk, host, port, token, Tiles())


def city_with_history(city: City, world: World, start: int) -> np.ndarray:
    """Make the city from the polls before `start`, and return the stock at the last of them."""
    folder, stations = city.path.parent, world.station_table
    folder.mkdir(parents=True, exist_ok=True)
    (folder / MARKER).touch()
    shutil.rmtree(city.path, ignore_errors=True)
    operations = operate(world, pl.concat(world.weeks()).filter(pl.col("start") < start), vans=2)
    status = operations.status(np.arange(midnight(world.first_day, TIMEZONE) + OPENS_AT, start, HISTORY_POLLS))
    status = status.with_columns(stations["station"].gather(status["station"]), zoned(status["time"], TIMEZONE))
    status.write_parquet(history := folder / "simulated-status.parquet")
    city.add(stations, history)
    return status["bikes"].tail(stations.height).to_numpy()
