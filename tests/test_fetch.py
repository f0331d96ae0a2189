import io
import json
import threading
import zipfile
from datetime import date
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, unquote, urlsplit

import pytest
from helpers import TRIPS, tallies

from dockcast import DockcastError
from dockcast.fetch import known_systems, web
from dockcast.fetch.trips import months_of

KEYS = ["202404-trips.csv", "202405 trips.csv.zip", "202406-trips.csv", "index.html"]


def trips_for(key):
    text = TRIPS.replace("2024-05", f"{key[:4]}-{key[4:6]}").encode()
    if not key.endswith(".zip"):
        return text
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr(zipfile.ZipInfo("t.csv"), text)
    return file.getvalue()


class Operator(BaseHTTPRequestHandler):
    def do_GET(self):
        path, query = unquote(urlsplit(self.path).path), dict(parse_qsl(urlsplit(self.path).query))
        self.server.requests.append((path, query))
        fault = self.server.faults[path].pop() if self.server.faults.get(path) else None
        body = self.answer(path, query)
        status = fault if isinstance(fault, int) else 404 if body is None else 200
        body = body if status == 200 else b'{"error":true,"reason":"Out of range"}'
        body = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        self.send_header("Retry-After", "0")
        self.end_headers()
        self.wfile.write(body[:10] if fault == "cut" else body)

    def answer(self, path, query):
        if path == "/bucket/":
            page = int(query.get("continuation-token", 0))
            entries = "".join(
                f"<Contents><Key>{key}</Key><Size>{len(trips_for(key))}</Size></Contents>"
                for key in KEYS[page : page + 2]
            )
            more = "" if page else "<NextContinuationToken>2</NextContinuationToken>"
            return f'<ListBucketResult xmlns="http://s3.amazonaws.com/doc/2006-03-01/">{entries}{more}</ListBucketResult>'.encode()
        if path.startswith("/bucket/") or path == "/monthly/202405.csv":
            return trips_for(path.split("/")[-1])
        if path in ("/archive", "/paid", "/forecast"):
            day = query.get("start_date", date.today().isoformat())
            return {
                "utc_offset_seconds": 0,
                "hourly_units": {"temperature_2m": "°C"},
                "hourly": {"time": [f"{day}T05:00", f"{day}T06:00"], "temperature_2m": [9, 10]},
            }
        feeds = {"feeds": [{"name": name, "url": f"/{name}"} for name in ("station_information", "station_status")]}
        stations = {
            "/station_information": {"name": "Elm", "lat": 51.5, "lon": -0.1, "capacity": 12},
            "/station_status": {"num_bikes_available": 4},
        }
        data = {"/v2.json": {"fr": feeds}, "/v3.json": feeds} | {
            name: {"stations": [{"station_id": "A1"} | fields]} for name, fields in stations.items()
        }
        return {"last_updated": 1_716_000_000, "data": data[path]} if path in data else None

    def log_message(self, *_):
        pass


@pytest.fixture
def server(write, tmp_path, monkeypatch):
    monkeypatch.setattr(web, "PAUSES", (0, 0, 0))
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    monkeypatch.delenv("OPEN_METEO_API_KEY", raising=False)
    with ThreadingHTTPServer(("127.0.0.1", 0), Operator) as server:
        server.requests, server.faults, server.url = [], {}, f"http://127.0.0.1:{server.server_port}"
        common = 'timezone = "Europe/London"\ncentre = [51.5, -0.1]\nterms = "Test terms"\n'
        systems = f"""[open-meteo]
archive = "URL/archive"\npaid_archive = "URL/paid"\nforecast = "URL/forecast"\npaid_forecast = "URL/forecast"
[systems.listed]\n{common}bucket = "URL/bucket/"\ngbfs = "URL/v2.json"
[systems.monthly]\n{common}monthly = "URL/monthly/{{year}}{{month:02}}.csv"\n"""
        server.options = {
            "systems": write("systems.toml", systems.replace("URL", server.url)),
            "cache": tmp_path / "cache",
        }
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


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


def test_a_refusal_gives_its_reason_and_never_the_key(city, server, caplog):
    server.faults = {"/paid": [400, 500]}
    with pytest.raises(DockcastError, match="Out of range") as error:
        city.fetch("listed", "2024-05", "2024-05", api_key="s3cret", **server.options)
    assert server.requests[-1][1]["apikey"] == "s3cret" and "s3cret" not in str(error.value) + caplog.text
    assert not city.path.exists()


@pytest.mark.parametrize("version", ["v2", "v3"])
def test_live_status(city, server, version):
    city.fetch(gbfs=f"{server.url}/{version}.json", **server.options)
    assert next(city.snapshot().rows("status"))["bikes"].to_list() == [4]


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
