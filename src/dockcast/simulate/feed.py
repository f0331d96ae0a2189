"""A simulated city's live GBFS feed, served on loopback."""

import json
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

import numpy as np
import polars as pl

from dockcast.core.clock import SECOND
from dockcast.simulate.world import World

GBFS_VERSION = "2.3"


class SimulatedFeed:
    """Stations whose stock follows the riders of `world` as `clock` advances, and whatever vans `move`.

    A rider who finds no bike or no dock simply disappears, which is enough to watch and to dispatch against.

    Args:
        world: The city.
        bikes: Each station's stock at first.
        clock: The simulated time, in UTC microseconds. It must not go back.
    """

    def __init__(self, world: World, bikes: np.ndarray, clock: Callable[[], int]) -> None:
        self._stations, self._bikes, self._clock, self._lock = (
            world.station_table,
            bikes.copy(),
            clock,
            threading.Lock(),
        )
        self._capacity = self._stations["capacity"].to_numpy()
        trips = pl.concat(week.filter(pl.col("end") >= clock()) for week in world.weeks())
        pickups = trips.select(time="start", station="origin", change=-1)
        returns = trips.select(time="end", station="destination", change=1)
        self._coming = pl.concat([pickups, returns]).filter(pl.col("time") >= clock()).sort("time", maintain_order=True)

    def move(self, station: str, bikes: int) -> None:
        """Leave some bikes at a station, or with a negative number take some, as far as it allows."""
        with self._lock:
            self._change(self._stations["station"].to_list().index(station), bikes)

    def _change(self, station: int, bikes: int) -> None:
        self._bikes[station] = min(max(self._bikes[station] + bikes, 0), self._capacity[station])

    def station_status(self) -> dict[str, Any]:
        with self._lock:
            now = self._clock()
            past = int(self._coming["time"].search_sorted(now))
            for _, station, change in self._coming.head(past).iter_rows():
                self._change(station, change)
            self._coming = self._coming.slice(past)
            stations = self._stations.select(station_id="station").with_columns(
                num_bikes_available=self._bikes.copy(),
                num_docks_available=self._capacity - self._bikes,
                is_installed=True,
                is_renting=True,
                is_returning=True,
                last_reported=now // SECOND,
            )
        return _document({"stations": stations.to_dicts()}, now)

    def station_information(self) -> dict[str, Any]:
        stations = self._stations.rename({"station": "station_id", "latitude": "lat", "longitude": "lon"})
        return _document({"stations": stations.to_dicts()}, self._clock())

    def reply(self, path: str, server: str) -> bytes:
        """What the feed at the address `server` answers for a path."""
        feeds = {"station_information": self.station_information, "station_status": self.station_status}
        if (name := path.strip("/").removesuffix(".json")) in feeds:
            return json.dumps(feeds[name]()).encode()
        listed = [{"name": name, "url": f"{server}/{name}.json"} for name in feeds]
        return json.dumps(_document({"en": {"feeds": listed}}, self._clock())).encode()

    @contextmanager
    def served(self) -> Iterator[str]:
        """Serve the feed on a free port of loopback, and yield the address of its `gbfs.json`."""
        feed = self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self) -> None:
                body = feed.reply(self.path, address)
                self.send_response(200)
                self.send_header("Content-Type", "application/json")
                self.send_header("Content-Length", str(len(body)))
                self.end_headers()
                self.wfile.write(body)

            def log_message(self, *_: object) -> None:
                pass

        with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
            address = f"http://127.0.0.1:{server.server_port}"
            threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
            try:
                yield f"{address}/gbfs.json"
            finally:
                server.shutdown()


def _document(data: dict[str, Any], now: int) -> dict[str, Any]:
    return {"last_updated": now // SECOND, "ttl": 0, "version": GBFS_VERSION, "data": data}
