"""Who may ask: the checks of Host, Origin and token that every request passes first."""

import hmac
import socket
from collections.abc import Awaitable, Callable, Collection
from dataclasses import dataclass
from ipaddress import IPv4Address, IPv6Address, ip_address
from urllib.parse import urlsplit

from starlette.requests import Request
from starlette.responses import JSONResponse, RedirectResponse, Response

from lineside.errors import UsageError

COOKIE = "lineside_key"
SIGN_IN = "/sign-in"
SHORTEST_TOKEN = 12

_HEADERS = {
    # The pages hold no script, and fetch nothing but their own sounds.
    "Content-Security-Policy": "default-src 'none'; style-src 'unsafe-inline'; img-src data:; "
    "media-src 'self'; form-action 'self'; frame-ancestors 'none'; base-uri 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}


@dataclass(frozen=True)
class Guard:
    """The rules of a server that listens on `host`, and is also known by `names`."""

    host: str = "127.0.0.1"
    token: str | None = None
    names: Collection[str] = ()

    def __post_init__(self) -> None:
        if not self.token and (self.names or not is_loopback(self.host)):
            raise UsageError(
                "Other machines could reach this server, so it needs a token. "
                f"Set LINESIDE_TOKEN to a secret of {SHORTEST_TOKEN} characters or more."
            )
        if self.token and len(self.token) < SHORTEST_TOKEN:
            raise UsageError(f"The token is too short: use {SHORTEST_TOKEN} characters or more.")

    @property
    def key(self) -> str:
        """What a browser keeps once it has given the token, so that it need not keep the token."""
        return hmac.new((self.token or "").encode(), b"browser", "sha256").hexdigest()

    def accepts(self, token: str) -> bool:
        """Whether `token` is the right one."""
        return _same(token, self.token or "")

    async def __call__(
        self, request: Request, answer: Callable[[Request], Awaitable[Response]]
    ) -> Response:
        response = self._refusal(request) or await answer(request)
        response.headers.update(_HEADERS)
        return response

    def _refusal(self, request: Request) -> Response | None:
        host, path = request.headers.get("host", "").lower(), request.scope["path"]
        if not self._is_ours(host):
            return _refuse(400, "This server is not known by that name. See --allow-host.")
        if request.headers.get("origin", f"://{host}").lower().partition("://")[2] != host:
            return _refuse(403, "Requests from the pages of other sites are refused.")
        if not self.token or path == SIGN_IN or _same(request.cookies.get(COOKIE, ""), self.key):
            return None
        scheme, _, token = request.headers.get("authorization", "").partition(" ")
        if scheme.lower() == "bearer" and self.accepts(token):
            return None
        if request.method == "GET" and "text/html" in request.headers.get("accept", ""):
            return RedirectResponse(SIGN_IN, 303)
        response = _refuse(401, "Send the token in the header Authorization: Bearer TOKEN.")
        response.headers["WWW-Authenticate"] = "Bearer"
        return response

    def _is_ours(self, host: str) -> bool:
        try:
            name = urlsplit(f"//{host}").hostname or ""
        except ValueError:
            return False
        if is_loopback(name) or name in map(str.lower, self.names):
            return True
        # Another site can point a name of its own at this machine, but not a bare address.
        known = name in (self.host.lower(), socket.gethostname().lower())
        return not is_loopback(self.host) and (known or _address(name) is not None)


def is_loopback(name: str) -> bool:
    """Whether only this machine can reach the host called `name`."""
    address = _address(name)
    return address.is_loopback if address else name.lower() == "localhost"


def _address(name: str) -> IPv4Address | IPv6Address | None:
    try:
        return ip_address(name)
    except ValueError:
        return None


def _same(given: str, secret: str) -> bool:
    return hmac.compare_digest(given.encode(), secret.encode())


def _refuse(status: int, why: str) -> Response:
    return JSONResponse({"detail": why}, status)
