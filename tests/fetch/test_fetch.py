import logging
import sys
from contextlib import suppress
from datetime import UTC, datetime

import pytest
from helpers import contents, tallies

from dockcast import DockcastError
from dockcast.fetch import known_systems, web
from dockcast.fetch.trips import months_of


def test_a_paged_bucket_with_retries_and_a_cache(city, server, caplog):
    server.faults = {"/bucket/202406-trips.csv": [503, "cut", 429]}
    city.fetch("listed", "2024-05", "2024-06", **server.options)
    assert city.table("trips")["start_time"].dt.month().to_list() == [5, 5, 6, 6]
    assert city.table("stations")["capacity"].to_list() == [12, None] and city.table("weather").height == 2
    assert "Test terms" in caplog.text and "non-commercial" in caplog.text
    assert next(query for path, query in server.requests if path == "/archive")["timezone"] == "GMT"
    before, server.requests = tallies(city), []
    city.fetch("listed", "2024-05", "2024-06", **server.options)
    assert tallies(city) == before and {path for path, _ in server.requests} == {
        "/bucket/",
        "/v2.json",
        "/station_information",
    }


def test_monthly_files_skip_absent_months_and_recent_periods_get_a_forecast(city, server):
    city.fetch("monthly", "2024-04", **server.options)
    assert city.table("trips").height == 2 and city.table("weather")["source"][-1] == "forecast"


def asked(server, path):
    return [query for its_path, query in server.requests if its_path == path]


def test_a_forecast_keeps_its_issue_and_its_past_days_are_not_forecasts(city, server):
    before = datetime.now(UTC).replace(microsecond=0)
    city.fetch("monthly", "2024-05", **server.options)
    weather = city.table("weather").tail(4)
    assert weather["source"].to_list() == ["observed", "observed", "forecast", "forecast"]
    assert before <= weather["issued"][-1] <= datetime.now(UTC)


def test_the_trips_land_when_the_weather_fails(city, server):
    server.faults = {"/archive": [400]}
    change = city.fetch("listed", "2024-05", "2024-05", **server.options)
    assert city.table("trips").height == 2 and "Out of range" in str(change)
    assert "no-weather" in [notice.code for notice in change.notices]


def test_the_trips_land_when_the_stations_fail(city, server):
    server.faults = {"/v2.json": [404]}
    change = city.fetch("listed", "2024-05", "2024-05", **server.options)
    assert city.table("trips").height == 2 and "stations could not be fetched" in str(change)


def test_the_key_reaches_no_log_message_or_file(city, server, caplog, tmp_path):
    caplog.set_level(logging.DEBUG)
    server.faults = {"/paid": [400, 500]}
    change = city.fetch("listed", "2024-05", "2024-05", api_key="s3cret", **server.options)
    assert asked(server, "/paid")[-1]["apikey"] == "s3cret" and "HTTP Request" in caplog.text
    assert "s3cret" not in f"{change}{caplog.text}{contents(tmp_path)}"


@pytest.mark.parametrize(
    ("path", "body"),
    [
        ("/archive", b'{"error":true,"reason":"Too many concurrent requests"}'),
        ("/archive", b'{"hourly":{"time":["2024-04-30T05:00"Unexpected error while streaming data'),
        ("/monthly/202405.csv", b"<!DOCTYPE html><title>Maintenance</title>"),
        ("/monthly/202405.csv", b"PK\x03\x04 and no more"),
        ("/monthly/202405.csv", b"Internal error"),
    ],
)
def test_an_error_sent_as_a_success_is_not_kept(city, server, path, body):
    server.faults = {path: [body] * 4}
    with suppress(DockcastError):
        city.fetch("monthly", "2024-05", "2024-05", **server.options)
    assert body not in contents(server.options["cache"]).values()
    city.fetch("monthly", "2024-05", "2024-05", **server.options)
    assert city.table("trips").height == city.table("weather").height == 2


def test_an_error_already_in_the_cache_is_fetched_again(city, server):
    cached = server.options["cache"] / "monthly" / "open-meteo-2024-04-30-2024-06-01.json"
    cached.parent.mkdir(parents=True)
    cached.write_text("Unexpected error while streaming data")
    city.fetch("monthly", "2024-05", "2024-05", **server.options)
    assert "hourly" in cached.read_text()


def test_a_yearly_file_brings_its_years_weather_and_stations(city, server):
    city.fetch("listed", "2013-06", "2013-06", **server.options)
    spans = [(query["start_date"], query["end_date"]) for query in asked(server, "/archive")]
    assert (spans[0][0], spans[-1][1]) == ("2012-12-31", "2014-01-01")
    assert "Oak" in city.table("stations")["name"]


def test_earlier_months_come_from_their_own_address(city, server):
    city.fetch("monthly", "2018-06", "2018-06", **server.options)
    assert city.table("trips")["start_time"].dt.year().to_list() == [2018, 2018]


def test_months_on_both_sides_of_a_renumbering_are_refused(city, server):
    with pytest.raises(DockcastError, match="`end=2018-12`"):
        city.fetch("monthly", "2018-06", "2019-06", **server.options)


@pytest.mark.parametrize("status", [429, 503])
@pytest.mark.parametrize("wait", ["7", "Wed, 01 May 2024 12:00:07 GMT"])
def test_retry_after_is_honoured_in_both_forms(server, monkeypatch, status, wait):
    monkeypatch.setattr(web.time, "sleep", (slept := []).append)
    server.faults = {"/v3.json": [(status, {"Retry-After": wait, "Date": "Wed, 01 May 2024 12:00:00 GMT"})]}
    with web.Web() as client:
        client.document(f"{server.url}/v3.json", len)
    assert slept == [7]


def test_a_long_retry_after_is_reported_and_not_cut_short(server):
    server.faults = {"/v3.json": [(429, {"Retry-After": "3600"})]}
    with web.Web() as client, pytest.raises(DockcastError, match="in 60 minutes"):
        client.document(f"{server.url}/v3.json", len)
    assert len(server.requests) == 1


def test_a_socks_proxy_without_its_package_names_the_remedy(monkeypatch):
    monkeypatch.setitem(sys.modules, "socksio", None)
    for name in ("ALL_PROXY", "all_proxy"):
        monkeypatch.setenv(name, "socks5://127.0.0.1:9")  # making a client connects to nothing
    with pytest.raises(DockcastError, match=r"httpx\[socks\]"):
        web.Web()


def test_a_system_without_months_is_polled(city, server):
    counts = {"NbBikes": "4", "NbEmptyDocks": "7", "NbDocks": "12", "Installed": "true", "Locked": "false"}
    properties = [{"key": key, "value": value, "modified": "2024-05-20T08:00:00Z"} for key, value in counts.items()]
    place = {"id": "BikePoints_1", "commonName": "Elm", "lat": 51.5, "lon": -0.1, "additionalProperties": properties}
    server.documents["/BikePoint"] = [place]
    city.fetch("bikepoint", **server.options)
    assert city.table("status").select("bikes", "docks").rows() == [(4, 7)] and len(server.requests) == 1


@pytest.mark.parametrize("version", ["v2", "v3", "bare"])
def test_live_status(city, server, version):
    city.fetch(gbfs=f"{server.url}/{version}.json", **server.options)
    assert city.table("status")["bikes"].to_list() == [4] and not server.options["cache"].exists()


def test_a_server_cannot_choose_where_files_go(tmp_path):
    with web.Downloads(tmp_path) as downloads:
        assert downloads.path("..", "../../x.csv").resolve().parent.parent == tmp_path


@pytest.mark.parametrize(
    ("key", "first", "last"),
    [
        ("01aJourneyDataExtract10Jan16-23Jan16.csv", (2016, 1), (2016, 1)),
        ("56 Journey Data Extract 26Apr2017-02May2017.csv", (2017, 4), (2017, 5)),
        ("JC-201708 citibike-tripdata.csv.zip", (2017, 8), (2017, 8)),
        ("2013-citibike-tripdata.zip", (2013, 1), (2013, 12)),
        ("Divvy_Trips_2019_Q1.zip", (2019, 1), (2019, 3)),
    ],
)
def test_the_months_in_operators_file_names(key, first, last):
    assert months_of(key) == (first, last)


def test_every_system_has_terms_and_a_source():
    systems = known_systems()["systems"]
    assert len(systems) == 9 and all(
        {"terms", "timezone", "centre"} <= entry.keys() and {"bucket", "monthly"} & entry.keys()
        for entry in systems.values()
    )
