"""Downloads, with a cache, time-outs and retries."""

import os
import re
import time
from collections.abc import Mapping
from pathlib import Path
from types import TracebackType
from typing import Any, Self

import httpx

from dockcast.core.atomic import replacing
from dockcast.core.errors import DockcastError
from dockcast.core.progress import log

PAUSES = (1, 4, 15)
RATE_LIMIT_PAUSE = 61
MAX_BYTES = 20 << 30
# Urban Sharing asks every client to name itself.
HEADERS = {"User-Agent": "dockcast", "Client-Identifier": "dockcast-fetch"}


class NotFoundError(DockcastError):
    pass


class Downloads:
    def __init__(self, cache: str | Path | None) -> None:
        usual = (
            os.environ.get("DOCKCAST_CACHE")
            or Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "dockcast"
        )
        self.cache = Path(cache or usual)
        self.client = httpx.Client(headers=HEADERS, timeout=httpx.Timeout(60, connect=15), follow_redirects=True)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: object, traceback: TracebackType | None) -> None:
        self.client.close()

    def path(self, folder: str, name: str) -> Path:
        """A server chooses these names, so they are kept to one harmless path component each."""
        return self.cache.joinpath(*(re.sub(r"[^\w.,() -]|^\.", "_", part) for part in (folder, name)))

    def get(self, url: str, path: Path, query: Mapping[str, Any] | None = None, *, reuse: bool = False) -> Path:
        """Download to `path`, unless it is there and `reuse` allows that.

        Messages never show a query, which may hold a key.
        """
        if reuse and path.is_file():
            return path
        shown, fault = url.split("?")[0], ""
        for pause in (*PAUSES, None):
            try:
                with self.client.stream("GET", url, params=query) as reply:
                    if reply.is_success:
                        return _save(reply, path, shown)
                    fault = f"HTTP {reply.status_code}{_reason(reply)}"
                    if reply.status_code in (403, 404):
                        raise NotFoundError(f"{shown} answered {fault}. Check the address.")
                    if reply.status_code < 500 and (reply.status_code != 429 or re.search("Hourly|Daily", fault)):
                        break
                    asked = reply.headers.get("Retry-After", "")
                    if pause is not None and reply.status_code == 429:
                        pause = min(int(asked), 2 * RATE_LIMIT_PAUSE) if asked.isdecimal() else RATE_LIMIT_PAUSE
            except (httpx.UnsupportedProtocol, httpx.InvalidURL, httpx.TooManyRedirects) as error:
                raise DockcastError(
                    f"{shown} is not a web address that can be fetched. Give one that starts with https://."
                ) from error
            except httpx.HTTPError as error:
                fault = type(error).__name__
            if pause is not None:
                log.warning("%s: %s. Trying again in %d s.", shown, fault, pause)
                time.sleep(pause)
        raise DockcastError(
            f"Cannot download {shown}: {fault}. Try again later; what was downloaded is kept in {self.cache}."
        )


def _save(reply: httpx.Response, path: Path, shown: str) -> Path:
    if (size := int(reply.headers.get("Content-Length", 0))) > 20 << 20:
        log.info("Downloading %s (%d MB)", path.name, size >> 20)
    with replacing(path) as scratch, scratch.open("wb") as file:
        for block in reply.iter_bytes():
            file.write(block)
            if file.tell() > MAX_BYTES:
                raise DockcastError(f"{shown} is larger than the limit of {MAX_BYTES >> 30} GB.")
    return path


def _reason(reply: httpx.Response) -> str:
    """Open-Meteo explains its errors in JSON."""
    found = re.search(rb'"reason" *: *"([^"]*)"', next(reply.iter_bytes(4_096), b""))
    return f" ({found[1].decode(errors='replace')})" if found else ""
