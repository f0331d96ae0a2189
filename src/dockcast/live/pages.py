"""The dispatcher's page and the drivers', with their scripts and figures."""

import gzip
import re
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from urllib.parse import urlsplit

from fastapi import APIRouter, Request, Response
from fastapi.responses import HTMLResponse
from jinja2 import Environment, PackageLoader

from dockcast.core.errors import DockcastError
from dockcast.live.answers import Answers
from dockcast.live.api import current_answers, json_reply, known
from dockcast.live.desk import Desk

OPENSTREETMAP = "https://tile.openstreetmap.org/{z}/{x}/{y}.png"
OPENSTREETMAP_CREDIT = "© OpenStreetMap contributors"
HORIZONS = {0: "Now", 30: "In 30 min", 60: "In 1 h", 120: "In 2 h"}


@dataclass(frozen=True)
class Tiles:
    """Where a browser gets streets from, if its user asks for them, and whom the map then credits."""

    address: str = OPENSTREETMAP
    credit: str = OPENSTREETMAP_CREDIT

    def __post_init__(self) -> None:
        has_server = re.match(r"https?://[\w.:\[\]-]+/", self.address, re.ASCII)
        if not has_server or not all(part in self.address for part in ("{z}", "{x}", "{y}")):
            raise DockcastError(f"Cannot use {self.address!r} for `tiles=`. Give an address like {OPENSTREETMAP}.")

    @property
    def origin(self) -> str:
        parts = urlsplit(self.address)
        return f"{parts.scheme}://{parts.netloc}"


@cache
def _plotly(compressed: bool) -> bytes:
    script = files("plotly").joinpath("package_data", "plotly.min.js").read_bytes()
    return gzip.compress(script, 3) if compressed else script


def page_routes(desk: Desk, tiles: Tiles) -> APIRouter:
    router = APIRouter(include_in_schema=False)
    templates = Environment(loader=PackageLoader("dockcast.live"), autoescape=True)
    assets = {
        file.name: file
        for package in ("web", "live")
        for file in files(f"dockcast.{package}").joinpath("static").iterdir()
    }

    def page(name: str, **values: object) -> Response:
        return HTMLResponse(templates.get_template(name).render(city=desk.title, simulated=desk.is_simulated, **values))

    @router.get("/")
    def dispatcher() -> Response:
        return page(
            "dispatcher.html", horizons=HORIZONS, tiles=tiles.address, tile_origin=tiles.origin, credit=tiles.credit
        )

    @router.get("/van/{van:path}")
    def driver(van: str) -> Response:
        return page("driver.html", van=known(van, desk.roster.crews.vans, "van"))

    @router.get("/static/plotly.js")
    def plotly(request: Request) -> Response:
        compressed = "gzip" in request.headers.get("accept-encoding", "")
        headers = {"Cache-Control": "private, max-age=86400"} | ({"Content-Encoding": "gzip"} if compressed else {})
        return Response(_plotly(compressed), headers=headers, media_type="text/javascript")

    @router.get("/static/{name}")
    def asset(name: str) -> Response:
        text = assets[known(name, assets, "file")].read_bytes()
        return Response(text, media_type="text/css" if name.endswith(".css") else "text/javascript")

    @router.get("/figures/map")
    async def map_figure(minutes: int = 0) -> Response:
        known(str(minutes), map(str, HORIZONS), "map for the minutes")
        return json_reply(current_answers(desk).encoded(Answers.map_figure, minutes))

    @router.get("/figures/station/{station:path}")
    async def station_figure(station: str) -> Response:
        answers = current_answers(desk)
        return json_reply(answers.encoded(Answers.station_figure, known(station, answers.view.stations, "station")))

    return router
