"""Who may talk to the server, and how much they may send."""

import hmac
import ipaddress
from dataclasses import dataclass
from urllib.parse import urlsplit

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import JSONResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from dockcast.core.errors import DockcastError

MAX_BODY_BYTES = 16_384
MIN_TOKEN_LENGTH = 16
COOKIE = "dockcast-token"
COOKIE_SECONDS = 365 * 24 * 3_600


def is_loopback(host: str) -> bool:
    """Whether a name or an address can only mean this machine."""
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def require_token(host: str, token: str | None) -> None:
    """Refuse to listen beyond loopback without a token, or with one that is easily guessed."""
    remedy = 'Make one with: python -c "import secrets; print(secrets.token_urlsafe())"'
    if token is None and not is_loopback(host):
        raise DockcastError(
            f"Other machines can reach {host or 'every address'}, so it needs a token. Give `token=`. {remedy}"
        )
    if token is not None and not (len(token) >= MIN_TOKEN_LENGTH and token.isascii() and token.isprintable()):
        raise DockcastError(f"A token needs at least {MIN_TOKEN_LENGTH} characters, all ASCII. {remedy}")


@dataclass
class Gate:
    """ASGI middleware that turns away strangers and other sites' pages, and tells browsers what ours may load."""

    app: ASGIApp
    token: str | None
    tile_origin: str

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in self._headers().items():
                    headers.setdefault(name, value)
            await send(message)

        request = Request(scope)
        answer = self._foreign(request) or self._unauthorised(request) or self._unfit(request)
        await (answer or self.app)(scope, receive, with_headers)

    def _headers(self) -> dict[str, str]:
        policy = (
            f"default-src 'self'; style-src 'self' 'unsafe-inline'; img-src 'self' data: {self.tile_origin}; "
            "frame-ancestors 'none'; base-uri 'none'; form-action 'none'"
        )
        return {
            "Content-Security-Policy": policy,
            "Cross-Origin-Resource-Policy": "same-origin",
            "X-Content-Type-Options": "nosniff",
            "Referrer-Policy": "strict-origin",  # tile servers ask to know the site, and get no more
            "Cache-Control": "no-store",
        }

    def _foreign(self, request: Request) -> Response | None:
        host = request.headers.get("host", "")
        name = host[1 : host.find("]")] if host.startswith("[") else host.partition(":")[0]
        # Without a token, a site that pointed its own name at 127.0.0.1 would count as ours.
        if self.token is None and not is_loopback(name):
            return _refusal(403, "Without a token, this server answers only as localhost.")
        site, origin = request.headers.get("sec-fetch-site"), request.headers.get("origin")
        follows_a_link = request.method == "GET" and request.headers.get("sec-fetch-dest") == "document"
        if site is not None:  # the browser's own word, which also holds behind a proxy that rewrites the host
            is_ours = site in ("same-origin", "none") or follows_a_link
        else:
            is_ours = origin is None or origin.partition("://")[2] == host
        return None if is_ours else _refusal(403, "Pages of other sites may not use this server.")

    def _unauthorised(self, request: Request) -> Response | None:
        if self.token is None:
            return None
        if request.method == "GET" and self._is_token(request.query_params.get("token")):
            # Move the token from the address, which is shown and remembered, into a cookie.
            onward = RedirectResponse("/" + urlsplit(str(request.url)).path.lstrip("/\\"), 303)
            onward.set_cookie(COOKIE, self.token, COOKIE_SECONDS, httponly=True, secure=request.url.is_secure)
            return onward
        scheme, _, bearer = request.headers.get("authorization", "").partition(" ")
        if (scheme.lower() == "bearer" and self._is_token(bearer)) or self._is_token(request.cookies.get(COOKIE)):
            return None
        refusal = _refusal(401, "Add ?token=TOKEN to the address once, or send the header Authorization: Bearer TOKEN.")
        refusal.headers["WWW-Authenticate"] = "Bearer"
        return refusal

    def _is_token(self, text: str | None) -> bool:
        return text is not None and hmac.compare_digest(text.encode(errors="replace"), (self.token or "").encode())

    def _unfit(self, request: Request) -> Response | None:
        if "transfer-encoding" in request.headers:
            return _refusal(411, "Send the body with a Content-Length.")
        if int(request.headers.get("content-length", 0)) > MAX_BODY_BYTES:
            return _refusal(413, f"A request's body may have {MAX_BODY_BYTES:,} bytes at most.")
        is_json = request.headers.get("content-type", "").partition(";")[0].strip().lower() == "application/json"
        if request.method not in ("GET", "HEAD") and not is_json:  # which no other site can send without asking first
            return _refusal(415, "Send the body as application/json.")
        return None


def _refusal(status: int, detail: str) -> Response:
    return JSONResponse({"detail": detail}, status)
