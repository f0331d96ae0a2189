import json
import time
from datetime import date

import httpx
import polars as pl
import pytest
from helpers import copy_of
from pages import HOSTILE

from dockcast import City
from dockcast.city.catalog import Folder
from dockcast.core.clock import HOUR, MINUTE, midnight
from dockcast.demo.live import city_with_history
from dockcast.fetch import Poller
from dockcast.live.desk import Desk, DeskSettings
from dockcast.live.pages import Tiles
from dockcast.live.polling import Polling
from dockcast.live.server import LiveServer
from dockcast.plan import Vans
from dockcast.service import Rule, Window
from dockcast.simulate import World
from dockcast.simulate.feed import SimulatedFeed

START = midnight(date(2024, 1, 9), "Europe/London") + 7 * HOUR + 30 * MINUTE
RULE = Rule("test", windows=(Window(grace_minutes=30),), penalty=1.0)


class Feed(SimulatedFeed):
    """It sends `instead` for its status, if that is set."""

    instead = None

    def reply(self, path, server):
        return self.instead if self.instead and "status" in path else super().reply(path, server)


class Room:
    """A server on a feed whose clock moves only when a test says so."""

    def __init__(self, city, world, bikes):
        self.city, self.now, self.server = city, START, None
        self.feed = Feed(world, bikes, lambda: self.now)

    def serve(self, token=None, tiles=None):
        settings = DeskSettings(Vans(2), rule=RULE, poll_seconds=0.3, clock=lambda: self.now)
        desk = Desk(Folder(self.city.path), "Town", Polling(Poller(self.feed_address), self.city.add_poll), settings)
        self.server = LiveServer(desk, "127.0.0.1", 0, token, tiles or Tiles()).start()
        self.url = self.server.url
        self.client = httpx.Client(base_url=self.url, timeout=60, trust_env=False)
        return self

    def get(self, path):
        return self.client.get(f"api/{path}").raise_for_status().json()

    def until(self, path, is_so):
        """The first answer of which something is true."""
        deadline = time.monotonic() + 240  # kernels may have to be compiled first
        while not is_so(answer := self.get(path)):
            assert time.monotonic() < deadline, json.dumps(answer)[:2_000]
            time.sleep(0.05)
        return answer

    def planned(self, van="1"):
        return self.until(f"vans/{van}", lambda van: van["stops"] and not van["is_planning"])

    def advance(self, minutes=1):
        before = self.get("health")["as_of"]
        self.now += int(minutes * MINUTE)
        return self.until("health", lambda health: health["as_of"] != before and not health["stale"])


@pytest.fixture(scope="session")
def history(tmp_path_factory):
    world = World(stations=16, days=10, trips_per_day=900)
    name = pl.when(station="5").then(pl.lit(HOSTILE)).otherwise("name")
    world.station_table = world.station_table.with_columns(name=name)
    city = City(tmp_path_factory.mktemp("live") / "demo" / "city")
    return city, world, city_with_history(city, world, START)


@pytest.fixture
def unserved(history, tmp_path):
    city, world, bikes = history
    room = Room(copy_of(city, tmp_path), world, bikes)
    with room.feed.served() as room.feed_address:
        yield room
        if room.server:
            room.server.stop()


@pytest.fixture
def room(unserved):
    return unserved.serve()
