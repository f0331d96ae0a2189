"""A loopback server that imitates an operator, its live feed and Open-Meteo."""

import io
import json
import threading
import zipfile
from contextlib import suppress
from datetime import date, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, unquote, urlsplit

import pytest
from helpers import TRIPS

from dockcast.fetch import web

KEYS = [
    "202404-trips.csv",
    "202405 trips.csv.zip",
    "202406-trips.csv",
    "index.html",
    "2013-trips.csv",
    "Stations_2011_2016.csv",
]


def trips_for(key):
    if key.startswith("Stations"):
        return b"station_id,name,lat,lon,capacity\nB2,Oak,51.51,-0.11,9\n"
    text = TRIPS.replace("2024-05", f"{key[:4]}-{key[4:6] if key[4:6].isdigit() else '05'}").encode()
    if not key.endswith(".zip"):
        return text
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr(zipfile.ZipInfo("t.csv"), text)
    return file.getvalue()


class Operator(BaseHTTPRequestHandler):
    """`server.faults` holds a path's next replies, the last first: a status, with or without headers, or a body."""

    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        with suppress(ConnectionError):  # a client that refuses a reply hangs up
            super().handle()

    def do_GET(self):
        path, query = unquote(urlsplit(self.path).path), dict(parse_qsl(urlsplit(self.path).query))
        self.server.requests.append((path, query))
        self.server.connections.add(self.client_address)
        fault = self.server.faults[path].pop() if self.server.faults.get(path) else None
        fault, headers = fault if isinstance(fault, tuple) else (fault, {"Retry-After": "0"})
        body = fault if isinstance(fault, bytes) else self.server.documents.get(path) or self.answer(path, query)
        status = fault if isinstance(fault, int) else 404 if body is None else 200
        body = body if status == 200 else {"error": True, "reason": f"Out of range {query.get('apikey', '')}"}
        body = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response_only(status)
        for name, value in {"Content-Length": str(len(body)), **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body[:10] if fault == "cut" else body)
        self.close_connection = fault == "cut"

    def answer(self, path, query):
        if path == "/bucket/":
            page = int(query.get("continuation-token", 0))
            entries = "".join(
                f"<Contents><Key>{key}</Key><Size>{len(trips_for(key))}</Size></Contents>"
                for key in (KEYS[page:] if page else KEYS[:2])
            )
            more = "" if page else "<NextContinuationToken>2</NextContinuationToken>"
            return f'<ListBucketResult xmlns="http://s3.amazonaws.com/doc/2006-03-01/">{entries}{more}</ListBucketResult>'.encode()
        if path.startswith("/bucket/") or path in ("/monthly/202405.csv", "/old/201806.csv.zip"):
            return trips_for(path.split("/")[-1])
        if path in ("/archive", "/paid", "/forecast"):
            days = [query["start_date"]] if "start_date" in query else [date.today() + timedelta(n) for n in (-3, 3)]
            times = [f"{day}T{hour}:00" for day in days for hour in ("05", "06")]
            return {
                "utc_offset_seconds": 0,
                "hourly_units": {"temperature_2m": "°C"},
                "hourly": {"time": times, "temperature_2m": [9, 10] * len(days)},
            }
        feeds = {"feeds": [{"name": name, "url": f"/{name}"} for name in ("station_information", "station_status")]}
        stations = {
            "/station_information": {"name": "Elm", "lat": 51.5, "lon": -0.1, "capacity": 12},
            "/station_status": {"num_bikes_available": 4},
        }
        data = {"/v2.json": {"fr": feeds}, "/v3.json": feeds, "/bare.json": {"en": feeds["feeds"]}} | {
            name: {"stations": [{"station_id": "A1"} | fields]} for name, fields in stations.items()
        }
        return {"last_updated": 1_716_000_000, "ttl": 10, "data": data[path]} if path in data else None

    def log_message(self, *_):
        pass


@pytest.fixture
def server(write, tmp_path, monkeypatch):
    monkeypatch.setattr(web, "PAUSES", (0, 0, 0))
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    monkeypatch.delenv("OPEN_METEO_API_KEY", raising=False)
    with ThreadingHTTPServer(("127.0.0.1", 0), Operator) as server:
        server.requests, server.faults, server.url = [], {}, f"http://127.0.0.1:{server.server_port}"
        server.connections, server.documents, server.block_on_close = set(), {}, False
        common = 'timezone = "Europe/London"\ncentre = [51.5, -0.1]\nterms = "Test terms"\n'
        systems = f"""[open-meteo]
archive = "URL/archive"\npaid_archive = "URL/paid"\nforecast = "URL/forecast"\npaid_forecast = "URL/forecast"
[systems.listed]\n{common}bucket = "URL/bucket/"\ngbfs = "URL/v2.json"
[systems.monthly]\n{common}monthly = "URL/monthly/{{year}}{{month:02}}.csv"
earlier = {{ until = "2018-12", monthly = "URL/old/{{year}}{{month:02}}.csv.zip", renumbered = true }}
[systems.bikepoint]\n{common}stations = "URL/BikePoint"\n"""
        server.options = {
            "systems": write("systems.toml", systems.replace("URL", server.url)),
            "cache": tmp_path / "cache",
        }
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()
