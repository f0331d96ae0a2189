import json
from datetime import UTC, datetime

import polars as pl
import pytest

from dockcast.core.clock import HOUR, micros
from dockcast.plan.stock import stock_now

NOON = micros(datetime(2024, 5, 7, 12, tzinfo=UTC))
STATIONS = {  # capacity, status, and the state and working docks that they mean
    "plain": (10, {"num_bikes_available": 3, "num_docks_available": 7}, "open", 10),
    "broken": (10, {"num_bikes_available": 1, "num_docks_available": 2, "num_docks_disabled": 7}, "open", 3),
    "heaped": (10, {"num_bikes_available": 14, "num_docks_available": 0}, "open", 10),
    "shut": (10, {"num_bikes_available": 3, "num_docks_available": 7, "is_returning": False}, "closed", 10),
    "gone": (10, {"num_bikes_available": 0, "num_docks_available": 0}, "closed", 0),
    "painted": (10, {"num_bikes_available": 4, "num_docks_available": 6}, "virtual", None),
    "silent": (10, None, "absent", 10),
}


@pytest.fixture
def polled(city, write):
    def feed(name, stations):
        return write(name, json.dumps({"last_updated": NOON // 1_000_000, "data": {"stations": stations}}))

    listed = [
        {"station_id": id_, "name": f"Street {number}", "lat": 50 + number / 100, "lon": 8.0, "capacity": capacity}
        | {"is_virtual_station": id_ == "painted"}
        for number, (id_, (capacity, *_)) in enumerate(STATIONS.items())
    ]
    rows = [{"station_id": id_, **status} for id_, (_, status, *_) in STATIONS.items() if status]
    city.add(feed("station_information.json", listed), feed("station_status.json", rows))
    return city.snapshot()


def test_each_station_has_its_state_and_working_docks(polled):
    found = {id_: rest for id_, *rest in stock_now(polled).stations.select("station", "state", "working_docks").rows()}
    assert found == {id_: list(meaning) for id_, (_, _, *meaning) in STATIONS.items()}


def test_doubtful_stations_are_named(polled):
    named = {notice.code: set(notice.stations) for notice in stock_now(polled).notices}
    assert named == {"closed-stations": {"shut", "gone"}, "virtual-stations": {"painted"}, "over-capacity": {"heaped"}}


def test_a_status_counts_from_its_very_instant(polled):
    assert stock_now(polled, at=NOON - 1) is None and stock_now(polled, at=NOON).time == NOON


def test_an_old_status_is_called_stale(polled):
    assert "3 hours before" in stock_now(polled, at=NOON + 3 * HOUR).notices[0].message


def test_a_given_log_is_read_up_to_the_instant(polled):
    log = pl.DataFrame(
        {"station": "plain", "time": [datetime(2024, 5, 7, h, tzinfo=UTC) for h in (11, 13)], "bikes": [5, 9]}
    )
    assert stock_now(polled, log, NOON).stations.filter(station="plain")["bikes"].item() == 5
