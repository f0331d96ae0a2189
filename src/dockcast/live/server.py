"""Running the desk and the web server together."""

import socket
import threading
import time
from importlib.metadata import version
from types import TracebackType
from typing import Any

import uvicorn
from fastapi import FastAPI

from dockcast.core.errors import DockcastError, require_between
from dockcast.live.access import Gate, require_token
from dockcast.live.api import api_routes
from dockcast.live.desk import Desk
from dockcast.live.pages import Tiles, page_routes

MAX_CONNECTIONS = 500
SECONDS_IDLE = 75  # longer than proxies and browsers keep a connection, so that they are the ones to close it
SECONDS_TO_FINISH = 1
# The environment can tell FastAPI to send traces of requests elsewhere, and nothing must leave the machine.
NO_TELEMETRY: Any = {"auto_configure": False, "tracing": False, "metrics": False, "logs": False}


def web_app(desk: Desk, token: str | None, tiles: Tiles) -> Gate:
    # FastAPI's own pages of documentation load scripts from other sites, so only the description is served.
    app = FastAPI(title="dockcast", version=version("dockcast"), docs_url=None, redoc_url=None, telemetry=NO_TELEMETRY)
    app.include_router(api_routes(desk))
    app.include_router(page_routes(desk, tiles))
    return Gate(app, token, tiles.origin)


class LiveServer:
    """The live page, served in the background from `start` until `stop`, or within a `with` block.

    Attributes:
        url: The dispatcher's page, once started. A driver's is at `van/NAME` below it.
    """

    def __init__(self, desk: Desk, host: str, port: int, token: str | None, tiles: Tiles) -> None:
        require_token(host, token)
        require_between(port, 0, 65_535, "`port=`")
        self.desk, self.url, self._address = desk, "", (host, port)
        settings = uvicorn.Config(
            web_app(desk, token, tiles),
            lifespan="off",
            ws="none",
            log_config=None,
            access_log=False,  # an address may hold the token
            server_header=False,
            timeout_keep_alive=SECONDS_IDLE,
            limit_concurrency=MAX_CONNECTIONS,
            timeout_graceful_shutdown=SECONDS_TO_FINISH,
        )
        self._web = uvicorn.Server(settings)

    def start(self) -> "LiveServer":
        """Begin to poll and to listen. It returns once requests are answered, which may be before the first view."""
        host, port = self._address
        try:
            listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
        except OSError as error:
            raise DockcastError(
                f"Cannot listen on {host}, port {port}: {error.strerror}. Give another `port=` or `host=`."
            ) from error
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        try:
            self.desk.open()
        except BaseException:
            listener.close()
            raise
        self.url = f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}/"
        self._thread = threading.Thread(target=self._web.run, args=([listener],), name="dockcast web", daemon=True)
        self._thread.start()
        while self._thread.is_alive() and not self._web.started:
            time.sleep(0.01)
        return self

    def wait(self) -> None:
        """Block until the server stops."""
        while self._thread.is_alive():
            self._thread.join(1)  # with no limit, Windows would not let Ctrl-C through

    def stop(self) -> None:
        """Stop listening and polling. What has been stored stays."""
        self._web.should_exit = True
        self._thread.join()
        self.desk.close()

    def __enter__(self) -> "LiveServer":
        return self if self.url else self.start()

    def __exit__(self, kind: type | None, error: BaseException | None, trace: TracebackType | None) -> None:
        self.stop()
