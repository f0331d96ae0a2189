import json
import logging
from collections import Counter
from itertools import count
from types import SimpleNamespace

import pytest

from dockcast import DockcastError
from dockcast.fetch import Poller, web
from dockcast.fetch.live import _address
from dockcast.fetch.web import Limits


class Clock:
    now = 0

    def __call__(self):
        return self.now


@pytest.fixture
def clock():
    return Clock()


@pytest.fixture
def poller(server, clock):
    with Poller(f"{server.url}/v3.json?key=s3cret", clock=clock) as poller:
        yield poller


def polls_at(poller, clock, *seconds):
    polls = []
    for clock.now in seconds:
        polls.append(poller.poll())
    return polls


def feed_of(*stations):
    return {"last_updated": 1, "data": {"stations": list(stations)}}


def test_the_feed_is_discovered_once_on_one_connection(poller, server, clock):
    polls_at(poller, clock, 0, 60, 120)
    asked = Counter(path for path, _ in server.requests)
    assert asked == {"/v3.json": 1, "/station_information": 1, "/station_status": 3} and len(server.connections) == 1


def test_stations_come_with_the_first_poll_and_then_hourly(poller, clock):
    assert [bool(poll.stations) for poll in polls_at(poller, clock, 0, 1_800, 3_600)] == [True, False, True]


def test_a_new_station_brings_the_list_sooner(poller, server, clock):
    poller.poll()
    server.documents["/station_status"] = feed_of({"station_id": "new", "num_bikes_available": 1})
    assert [bool(poll.stations) for poll in polls_at(poller, clock, 60, 300, 900)] == [False, True, False]


def test_nothing_is_asked_within_the_ttl(poller, server, clock):
    polls = polls_at(poller, clock, 0, 4)
    assert polls[1] is None and poller.seconds_to_wait == 6 and len(server.requests) == 3


def test_retry_after_holds_the_next_poll(poller, server):
    server.faults = {"/station_status": [(429, {"Retry-After": "90"})]}
    with pytest.raises(DockcastError, match="429"):
        poller.poll()
    assert poller.poll() is None and poller.seconds_to_wait == 90


@pytest.mark.parametrize(
    "fault", [500, 404, "cut", b"<html>", b"[]", b'{"data":{"stations":[]}}', b'{"data":{"stations":[{"id":1}]}}']
)
def test_a_failure_raises_and_the_next_poll_is_whole(poller, server, fault):
    server.faults = {"/station_status": [fault]}
    with pytest.raises(DockcastError, match="station_status"):
        poller.poll()
    assert b"Elm" in poller.poll().stations


def test_a_failed_list_of_stations_does_not_lose_the_status(poller, server, clock):
    poller.poll()
    server.faults = {"/station_information": [500]}
    assert [bool(poll.stations) for poll in polls_at(poller, clock, 3_600, 3_900)] == [False, True]


def test_the_key_is_passed_on_and_never_logged(poller, server, caplog):
    caplog.set_level(logging.DEBUG)
    poller.poll()
    assert all(query == {"key": "s3cret"} for _, query in server.requests) and "s3cret" not in caplog.text


@pytest.mark.parametrize("listed", ["https://other.example/status", "http://feed.example/status"])
def test_the_key_goes_to_no_other_server_and_never_in_the_clear(listed):
    assert _address("https://feed.example/gbfs.json?key=s3cret", listed) == listed


def test_a_reply_past_the_limit_of_size_is_refused(server):
    server.documents["/big"] = b" " * (2 << 20)
    with Poller(f"{server.url}/big", limits=Limits(1, 20)) as poller, pytest.raises(DockcastError, match="1 MB"):
        poller.poll()


def test_bounds_keep_one_system_of_a_shared_feed(server):
    places = [{"station_id": "in", "lat": 1, "lon": 1}, {"station_id": "out", "lat": 5, "lon": 1}]
    server.documents["/station_information"] = feed_of(*places)
    server.documents["/station_status"] = feed_of(*(place | {"num_bikes_available": 1} for place in places))
    with Poller(f"{server.url}/v3.json", bounds=(0, 0, 2, 2)) as poller:
        assert [station["station_id"] for station in json.loads(poller.poll().status)["data"]["stations"]] == ["in"]


def test_a_reply_past_the_limit_of_time_is_refused(poller, monkeypatch):
    monkeypatch.setattr(web, "time", SimpleNamespace(monotonic=count(0, 30).__next__))
    with pytest.raises(DockcastError, match="limit of 20 s"):
        poller.poll()
