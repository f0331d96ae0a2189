"""How soon a poll reaches the live page, how quickly it answers many clients, and whether its memory stays flat.

    python benchmarks/live.py CITY SCRATCH [POLLS]

CITY needs some days of status, and is copied. A feed on loopback continues from its last poll with made-up changes of
stock, each dated 30 s after the one before. `dockcast serve` polls it with 30 vans. The peer is the same web framework
serving the same bytes and doing nothing else.
"""

import asyncio
import atexit
import json
import multiprocessing
import shutil
import subprocess
import sys
import time
from pathlib import Path

import httpx
import numpy as np
import polars as pl

from dockcast import City
from dockcast.core.clock import SECOND
from dockcast.simulate import World
from dockcast.simulate.feed import SimulatedFeed

CLIENTS = 50
TIMED_POLLS = 8
PATHS = ("health", "summary", "vans", "stations")


class Feed(SimulatedFeed):
    """The city's own stations, with simulated riders."""

    def __init__(self, city):
        snapshot = City(city).snapshot()
        self.now = snapshot.status_period()[1]
        status = snapshot.status_at(self.now).filter(pl.col("time") == self.now)
        places = (
            snapshot.stations[status["station"]]
            .with_columns(bikes=status["bikes"])
            .drop_nulls(["latitude", "capacity"])
        )
        places = places.with_columns(pl.max_horizontal("capacity", "bikes"))
        day = City(city).info().status.last.date()
        world = World(days=3, trips_per_day=40 * places.height, first_day=day, places=places)
        super().__init__(world, places["bikes"].to_numpy().astype(int), lambda: self.now)
        self.advance()

    def advance(self):
        self.now += 30 * SECOND
        self.status, self.served_at = json.dumps(self.station_status()).encode(), None

    def reply(self, path, server):
        if "status" not in path:
            return super().reply(path, server)
        self.served_at = self.served_at or time.monotonic()
        return self.status


def ask_continually(url, is_done, results):
    """Each client asks for one of the answers about twice a second, and waits for all of it."""

    async def client(number, seconds):
        reader, writer = await asyncio.open_connection(httpx.URL(url).host, httpx.URL(url).port)
        random = np.random.default_rng(number)
        while not is_done.is_set():
            await asyncio.sleep(random.uniform(0, 1))
            began = time.monotonic()
            writer.write(f"GET /api/{random.choice(PATHS)} HTTP/1.1\r\nHost: localhost\r\n\r\n".encode())
            head = (await reader.readuntil(b"\r\n\r\n")).lower()
            assert head.startswith(b"http/1.1 200")
            await reader.readexactly(int(head.split(b"content-length:")[1].split()[0]))
            seconds.append(time.monotonic() - began)

    async def everyone():
        seconds = []
        await asyncio.gather(*(client(number, seconds) for number in range(CLIENTS)))
        results.put(seconds)

    asyncio.run(everyone())


def with_clients(url, work):
    """The 95th percentile of the clients' waits while `work` runs, their number, and its result."""
    context = multiprocessing.get_context("spawn")
    is_done, results = context.Event(), context.Queue()
    context.Process(target=ask_continually, args=(url, is_done, results)).start()
    time.sleep(2)
    result = work()
    is_done.set()
    seconds = results.get()
    return np.quantile(seconds, 0.95), len(seconds), result


def serve_bytes(answers, port):
    import uvicorn
    from fastapi import FastAPI, Response

    app = FastAPI()

    @app.get("/api/{path}")
    async def answer(path: str):
        return Response(answers[path], media_type="application/json")

    uvicorn.run(app, port=port, log_level="error")


def resident_megabytes(process):
    return int(Path(f"/proc/{process.pid}/statm").read_text().split()[1]) * 4_096 / 1e6


def start(city, address, poll_seconds):
    options = ["--gbfs", address, "--vans", "30", "--rule", "bay-area", "--port", "0", "--poll-seconds", poll_seconds]
    server = subprocess.Popen(
        [sys.executable, "-m", "dockcast", "serve", city, *options], stdout=subprocess.PIPE, text=True
    )
    atexit.register(server.kill)
    url = server.stdout.readline().split()[2]
    api = httpx.Client(base_url=f"{url}api/", timeout=60, trust_env=False)
    api.post("vans/1", json={"on_duty": True})
    while api.get("vans/1").json()["is_planning"]:
        time.sleep(0.2)
    return server, url, api


def time_polls(city, feed, address):
    from playwright.sync_api import sync_playwright

    server, url, api = start(city, address, "5")
    with sync_playwright() as driver:
        browser = driver.chromium.launch(
            executable_path=shutil.which("chromium"), args=["--disable-background-networking"]
        )
        page = browser.new_page(viewport={"width": 1600, "height": 900})
        page.goto(url)
        page.wait_for_selector("body[data-ready]")

        def one_poll():
            shown = page.get_attribute("body", "data-as-of")
            feed.advance()
            page.wait_for_function("shown => document.body.dataset.asOf !== shown", arg=shown, polling=50)
            return time.monotonic() - feed.served_at

        slow, count, delays = with_clients(url, lambda: [one_poll() for _ in range(TIMED_POLLS)])
        page.fill("#find", "a")
        page.click("#found button")
        page.wait_for_selector("#station-chart svg")
        page.screenshot(path=city.parent / "live.png")
    answers = {path: api.get(path).content for path in PATHS}
    server.terminate()
    server.wait()
    peer = multiprocessing.get_context("spawn").Process(target=serve_bytes, args=(answers, httpx.URL(url).port))
    peer.start()
    time.sleep(3)
    bare, _, _ = with_clients(url, lambda: time.sleep(8))
    peer.terminate()
    print(f"From the feed's reply to the page drawn: median {np.median(delays):.2f} s, slowest {max(delays):.2f} s")
    print(f"95th percentile of {count} answers: {1e3 * slow:.0f} ms; the bare framework {1e3 * bare:.0f} ms")


def watch_memory(city, feed, address, polls):
    server, _, api = start(city, address, "0.01")
    for poll in range(1, polls + 1):
        feed.advance()
        while feed.served_at is None:
            time.sleep(0.005)
        if poll % (polls // 10) == 0:
            api.get("stations")
            print(f"After {poll} polls: {resident_megabytes(server):.0f} MB", flush=True)
    server.terminate()


if __name__ == "__main__":
    copy = Path(sys.argv[2]) / "live-city"
    shutil.rmtree(copy, ignore_errors=True)
    shutil.copytree(sys.argv[1], copy)
    feed = Feed(copy)
    with feed.served() as address:
        if len(sys.argv) > 3:
            watch_memory(copy, feed, address, int(sys.argv[3]))
        else:
            time_polls(copy, feed, address)
