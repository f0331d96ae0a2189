"""Requests, with limits, retries and a cache. No message or log shows a query, which may hold a key."""

import io
import logging
import os
import re
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from contextvars import ContextVar
from dataclasses import dataclass
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from pathlib import Path
from typing import Any, BinaryIO, Self, TypeVar

import httpx

from dockcast.core.atomic import replacing
from dockcast.core.errors import DockcastError
from dockcast.core.progress import log

T = TypeVar("T")
PAUSES = (1, 4, 15)
RATE_LIMIT_PAUSE = 61
LONGEST_PAUSE = 300  # a server that asks for more is not waited for
# Urban Sharing asks every client to name itself.
HEADERS = {"User-Agent": "dockcast", "Client-Identifier": "dockcast-fetch"}
_is_our_request = ContextVar("is_our_request", default=False)


@dataclass(frozen=True)
class Limits:
    """The most that one reply may take."""

    megabytes: int
    seconds: float


FILE = Limits(megabytes=20_480, seconds=6 * 3_600)
DOCUMENT = Limits(megabytes=64, seconds=60)


class RefusedError(DockcastError):
    """The server will not give this, and asking again cannot help."""


class NotFoundError(RefusedError):
    """Status 403 or 404: S3 answers the first for a file that is not there."""


class TransientError(DockcastError):
    """A fault that may pass. `retry_after` is the seconds that the server asked us to wait, if it did."""

    def __init__(self, fault: str, retry_after: float | None = None) -> None:
        super().__init__(fault)
        self.retry_after = retry_after


def shown(url: object) -> str:
    """An address without its password and query.

    >>> shown("https://me:secret@example.org/gbfs.json?key=secret")
    'https://example.org/gbfs.json'
    """
    return re.sub(r"(?<=//)[^/]*@", "", re.split("[?#]", str(url))[0])


def _hide_queries(record: logging.LogRecord) -> bool:
    if _is_our_request.get() and isinstance(record.args, tuple):
        record.args = tuple(shown(part) if isinstance(part, httpx.URL) else part for part in record.args)
    return True


logging.getLogger("httpx").addFilter(_hide_queries)  # httpx logs each address whole


class Web:
    """A client that keeps its connections open. With `retry`, it waits out faults that may pass."""

    def __init__(self, *, retry: bool = True) -> None:
        self.pauses = PAUSES if retry else ()
        try:
            self.client = httpx.Client(
                headers=HEADERS, follow_redirects=True, limits=httpx.Limits(keepalive_expiry=600)
            )
        except ImportError as error:
            raise DockcastError(
                "ALL_PROXY, HTTPS_PROXY or HTTP_PROXY names a SOCKS proxy, which needs one more package. "
                "Install it with `pip install 'httpx[socks]'`, or unset the variable."
            ) from error
        except (ValueError, httpx.InvalidURL):
            raise DockcastError(
                "ALL_PROXY, HTTPS_PROXY or HTTP_PROXY is no proxy's address. Start it with http:// or socks5://."
            ) from None  # the cause quotes the address, with any password

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.client.close()

    def document(
        self, url: str, parse: Callable[[bytes], T], query: Mapping[str, Any] | None = None, limits: Limits = DOCUMENT
    ) -> T:
        """A small reply, held in memory. `parse` raises `TransientError` if it is an error sent as a success."""

        def attempt() -> T:
            body = io.BytesIO()
            self._receive(url, query, body, limits)
            return parse(body.getvalue())

        return self._persisting(attempt, url)

    def _persisting(self, attempt: Callable[[], T], url: str) -> T:
        pauses = iter(self.pauses)
        while True:
            try:
                return attempt()
            except TransientError as fault:
                pause, asked = next(pauses, None), fault.retry_after
                if pause is None or (asked or 0) > LONGEST_PAUSE:
                    when = f"in {asked / 60:.0f} minutes, as it asks" if asked and asked > 90 else "later"
                    raise TransientError(f"Cannot download {shown(url)}: {fault}. Try again {when}.", asked) from None
                wait = pause if asked is None else asked
                log.warning("%s: %s. Trying again in %.0f s.", shown(url), fault, wait)
                time.sleep(wait)

    def _receive(self, url: str, query: Mapping[str, Any] | None, body: BinaryIO, limits: Limits) -> None:
        deadline, silence = time.monotonic() + limits.seconds, min(limits.seconds, 60)
        token = _is_our_request.set(True)
        try:
            address = httpx.URL(url).copy_merge_params(query) if query else httpx.URL(url)
            with self.client.stream("GET", address, timeout=httpx.Timeout(silence, connect=min(silence, 15))) as reply:
                if not reply.is_success:
                    raise _failure(reply, address)
                for block in reply.iter_bytes():
                    if body.tell() + len(block) > limits.megabytes << 20:
                        raise RefusedError(f"{shown(url)} is larger than the limit of {limits.megabytes:,} MB.")
                    if time.monotonic() > deadline:
                        raise TransientError(f"it took longer than the limit of {limits.seconds:,g} s")
                    body.write(block)
        except (httpx.UnsupportedProtocol, httpx.InvalidURL, httpx.TooManyRedirects, UnicodeError):
            raise RefusedError(
                f"{shown(url)} is not a web address that can be fetched. Give one that starts with https://."
            ) from None
        except httpx.HTTPError as error:
            raise TransientError(type(error).__name__) from None
        finally:
            _is_our_request.reset(token)


class Downloads(Web):
    """A client that keeps files in a cache."""

    def __init__(self, cache: str | Path | None) -> None:
        super().__init__()
        usual = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "dockcast"
        self.cache = Path(cache or os.environ.get("DOCKCAST_CACHE") or usual)

    def path(self, folder: str, name: str) -> Path:
        """A server chooses these names, so they are kept to one harmless path component each."""
        return self.cache.joinpath(*(re.sub(r"[^\w.,() -]|^\.", "_", part) for part in (folder, name)))

    def file(
        self,
        url: str,
        path: Path,
        check: Callable[[Path], object],
        query: Mapping[str, Any] | None = None,
        *,
        reuse: bool = False,
    ) -> Path:
        """Download to `path`, unless it is there and `reuse` allows that.

        `check` raises `TransientError` if a file is an error sent as a success. Such a file is never kept or reused.
        """
        if reuse and path.is_file():
            with suppress(TransientError):
                check(path)
                return path

        def attempt() -> Path:
            with replacing(path) as scratch:
                with scratch.open("wb") as body:
                    self._receive(url, query, body, FILE)
                check(scratch)
            return path

        return self._persisting(attempt, url)


def _failure(reply: httpx.Response, address: httpx.URL) -> DockcastError:
    status, said = reply.status_code, stated_reason(next(reply.iter_bytes(4_096), b""))
    for name, value in address.params.multi_items():
        said = said.replace(value, "…") if value and re.search("(?i)key|token|secret", name) else said
    fault = f"HTTP {status} ({said})" if said else f"HTTP {status}"
    if status in (403, 404):
        return NotFoundError(f"{shown(address)} answered {fault}. Check the address, and any key.")
    if (status < 500 and status not in (408, 429)) or re.search("Hourly|Daily", said):  # Open-Meteo's long limits
        return RefusedError(f"Cannot download {shown(address)}: {fault}.")
    asked = _retry_after(reply)
    return TransientError(fault, RATE_LIMIT_PAUSE if asked is None and status == 429 else asked)


def stated_reason(body: bytes) -> str:
    """Open-Meteo explains its errors in JSON."""
    found = re.search(rb'"reason" *: *"([^"]{1,300})', body)
    return found[1].decode(errors="replace") if found else ""


def _retry_after(reply: httpx.Response) -> float | None:
    """Seconds, or a date. A date is measured from the server's own clock, as ours may differ."""
    asked = reply.headers.get("Retry-After", "").strip()
    if asked.isdecimal():
        return float(asked)
    until, now = _http_date(asked), _http_date(reply.headers.get("Date", "")) or datetime.now(UTC)
    return max((until - now).total_seconds(), 0) if until else None


def _http_date(text: str) -> datetime | None:
    try:
        moment = parsedate_to_datetime(text)
    except ValueError:
        return None
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)
