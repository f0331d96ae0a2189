import asyncio
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest
from starlette.responses import PlainTextResponse

from dockcast import DockcastError
from dockcast.live.access import Gate, require_token
from dockcast.live.pages import Tiles

TOKEN = "a-token-of-some-length"


def send(method, address="http://127.0.0.1:8000/", token=None, **request):
    """A request to a gate, within this process."""

    async def sent():
        gate = httpx.ASGITransport(Gate(PlainTextResponse("in"), token, "https://tiles.example"))
        async with httpx.AsyncClient(transport=gate, follow_redirects=True) as client:
            return await client.request(method, address, **request)

    with ThreadPoolExecutor(1) as thread:  # the browser's tests leave an event loop running in this one
        return thread.submit(asyncio.run, sent()).result()


@pytest.mark.parametrize("host", ["0.0.0.0", "", "::", "192.0.2.7", "depot.example"])
def test_any_address_but_loopback_needs_a_token(host):
    with pytest.raises(DockcastError, match="needs a token"):
        require_token(host, None)


def test_a_short_token_is_refused():
    with pytest.raises(DockcastError, match="at least 16"):
        require_token("0.0.0.0", "")


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({}, 200),
        ({"host": "localhost:8000"}, 200),
        ({"host": "[::1]:8000"}, 200),
        ({"host": "rebound.example:8000"}, 403),
        ({"origin": "http://127.0.0.1:8000"}, 200),
        ({"origin": "http://127.0.0.1:9000"}, 403),
        ({"origin": "null"}, 403),
        ({"sec-fetch-site": "cross-site", "sec-fetch-dest": "script"}, 403),
        ({"sec-fetch-site": "same-site", "sec-fetch-dest": "empty"}, 403),
        ({"sec-fetch-site": "cross-site", "sec-fetch-dest": "document"}, 200),
    ],
)
def test_only_our_own_pages_and_links_may_read(headers, status):
    assert send("GET", headers=headers).status_code == status


@pytest.mark.parametrize(
    ("request_", "status"),
    [
        ({"json": {}}, 200),
        ({"json": {}, "headers": {"origin": "https://other.example"}}, 403),
        ({"json": {}, "headers": {"sec-fetch-site": "cross-site", "sec-fetch-dest": "document"}}, 403),
        ({"content": "{}", "headers": {"content-type": "text/plain"}}, 415),
        ({"json": {"station": "x" * 20_000}}, 413),
        ({"headers": {"transfer-encoding": "chunked"}}, 411),
    ],
)
def test_only_small_json_from_our_own_pages_may_be_posted(request_, status):
    assert send("POST", **request_).status_code == status


@pytest.mark.parametrize(("sent", "status"), [(f"Bearer {TOKEN}", 200), ("Bearer wrong", 401), ("", 401)])
def test_a_token_is_checked(sent, status):
    assert send("GET", "http://depot.example/", TOKEN, headers={"authorization": sent}).status_code == status


def test_a_token_in_the_address_moves_into_a_cookie():
    reply = send("GET", f"http://depot.example/van/1?token={TOKEN}", TOKEN)
    assert (reply.text, str(reply.url)) == ("in", "http://depot.example/van/1")


@pytest.mark.parametrize("address", ["https://tiles.example/1/2/3.png", "https://a; script-src */{z}/{x}/{y}"])
def test_a_tile_address_must_be_one(address):
    with pytest.raises(DockcastError, match="Give an address like"):
        Tiles(address)
