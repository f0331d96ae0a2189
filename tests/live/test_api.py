import json
import subprocess
import sys
import time

import httpx
import numpy as np
import pytest

from dockcast import City, DockcastError
from dockcast.core.clock import MINUTE
from dockcast.live import schema
from dockcast.live.desk import wall_clock
from dockcast.simulate import World
from dockcast.simulate.feed import SimulatedFeed


def stock(room):
    return {row["station"]: (row["bikes"], row["docks"]) for row in room.get("stations")["stations"]}


def test_every_answer_has_the_shape_that_openapi_gives(room):
    room.planned()
    shapes = {"health": schema.Health, "summary": schema.Summary, "stations": schema.Stations, "vans": schema.Vans}
    shapes |= {"stations/3": schema.StationDetail, "vans/1": schema.Van}
    for path, shape in shapes.items():
        shape.model_validate(room.get(path))
    assert {shape.__name__ for shape in shapes.values()} <= set(
        room.client.get("openapi.json").json()["components"]["schemas"]
    )


def test_a_poll_reaches_the_api_and_the_city(room):
    room.advance(20)
    served = room.feed.station_status()["data"]["stations"]
    assert stock(room) == {
        row["station_id"]: (row["num_bikes_available"], row["num_docks_available"]) for row in served
    }
    assert room.city.table("status")["time"].dt.epoch("us").max() == room.now


@pytest.mark.parametrize("rubbish", [b"<html>Bad gateway</html>", b'{"data": {"stations": []}}'])
def test_rubbish_leaves_the_last_good_view_marked_stale_until_the_feed_mends(room, rubbish):
    before = stock(room)
    room.feed.instead = rubbish
    assert room.until("stations", lambda answer: answer["stale"]) and stock(room) == before
    room.feed.instead = None
    assert room.advance()["status"] == "ok"


def test_a_frozen_feed_goes_stale(room):
    room.feed.instead = json.dumps(room.feed.station_status()).encode()
    room.now += 6 * MINUTE
    health = room.get("health")
    assert (health["status"], health["age_seconds"]) == ("stale", 360)


def test_a_poll_dated_years_ahead_does_not_hide_later_ones(room):
    wild = room.feed.station_status()
    room.city.add_poll(json.dumps(wild | {"last_updated": wild["last_updated"] + 86_400 * 400}).encode())
    assert room.advance()["age_seconds"] == 0


def test_a_stop_changes_the_load_and_the_plan_and_survives_a_restart(room):
    stop = room.planned()["stops"][0]
    report = {"station": stop["station"], "outcome": "done", "sequence": 0}
    assert room.client.post("api/vans/1/stops", json=report).json()["load"] == -stop["move"]
    assert room.client.post("api/vans/1/stops", json=report).status_code == 409
    assert stop["station"] not in [later["station"] for later in room.planned()["stops"]]

    room.server.stop()
    van = room.serve().get("vans/1")
    assert (van["load"], van["station"]) == (-stop["move"], stop["station"])


def test_the_stop_being_made_keeps_its_number_while_the_feed_shows_the_work(room):
    stop = room.planned()["stops"][0]
    room.feed.move(stop["station"], stop["move"] // 2)
    room.advance()
    room.client.post("api/vans/1", json={"on_duty": True})
    assert room.planned()["stops"][0]["move"] == stop["move"]


def test_a_second_server_may_not_dispatch_the_same_vans(room):
    with pytest.raises(DockcastError, match="Another server"):
        room.city.serve(vans=1, port=0)


def test_the_command_makes_a_city_from_a_feed_and_a_kill_loses_no_poll(tmp_path):
    world = World(stations=6, days=1)
    feed = SimulatedFeed(world, np.where(np.arange(6) % 2, world.station_table["capacity"], 0), wall_clock)
    with feed.served() as address:
        options = ["--gbfs", address, "--vans", "1", "--port", "0", "--poll-seconds", "0.5"]
        with subprocess.Popen(
            [sys.executable, "-m", "dockcast", "serve", tmp_path / "new", *options], stdout=subprocess.PIPE, text=True
        ) as server:
            try:
                client = httpx.Client(base_url=server.stdout.readline().split()[2], timeout=60, trust_env=False)
                while (van := client.get("api/vans/1").json())["is_planning"]:
                    time.sleep(0.1)
                shown = client.get("api/health").json()["as_of"]
            finally:
                server.kill()
    assert van["stops"][0]["move"] < 0  # with no history at all, it starts by emptying a full station
    assert shown in [time.isoformat() for time in City(tmp_path / "new").table("status")["time"]]
