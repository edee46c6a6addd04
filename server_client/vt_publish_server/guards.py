"""What every request passes first, on the local server too.

A foreign host name is refused, against DNS rebinding, and so is a change that another site asks
for. Bodies are limited, and replies get the headers that keep browsers from trusting too much.
"""

from __future__ import annotations

import contextlib
import ipaddress
import json
from collections.abc import Callable, Collection
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from vt_publish.errors import VtError
from vt_publish_server.access import Refusal, status_of

MOST_BYTES = 64 << 20
LIMIT = "most_bytes"  # In a request's scope. A route may lower it before it reads the body.
_OWN_SITE = ("same-origin", "none")  # Values of Sec-Fetch-Site.

_DEFAULTS = (
    (b"content-security-policy", b"default-src 'self'; frame-ancestors 'self'"),
    (b"x-content-type-options", b"nosniff"),
    (b"referrer-policy", b"same-origin"),
    (b"cache-control", b"private, no-cache"),
)


class Guards:
    """`limit` gives the most bytes that a request to a path may hold."""

    def __init__(
        self,
        app: ASGIApp,
        hosts: Collection[str] = (),
        limit: Callable[[str], int] = lambda path: MOST_BYTES,
    ) -> None:
        self.app, self.hosts, self.limit = app, hosts, limit

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        headers, received = Headers(scope=scope), 0
        scope[LIMIT] = self.limit(scope["path"])

        async def limited() -> Message:
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))
            check_size(received, scope[LIMIT])
            return message

        async def marked(message: Message) -> None:
            if message["type"] == "http.response.start":
                given = dict(own := message.get("headers", ()))
                message["headers"] = [*own, *(item for item in _DEFAULTS if item[0] not in given)]
            await send(message)

        try:
            _check_host(headers.get("host"), self.hosts)
            if scope["method"] not in ("GET", "HEAD"):
                _check_origin(headers)
            check_size(int(headers.get("content-length", "0").partition(",")[0]), scope[LIMIT])
        except Refusal as refusal:
            await refusal_response(refusal)(scope, receive, marked)
        else:
            await self.app(scope, limited, marked)


def is_own_host(host: str, names: Collection[str], address: str | None = None) -> bool:
    """One of the names, or a number, which no name server can rebind; if given, only `address`."""
    with contextlib.suppress(ValueError):
        name = urlsplit(f"//{host}").hostname or ""
        if set(host) & set("/?#@\\"):
            return False
        if name == "localhost" or name in names:
            return True
        return ipaddress.ip_address(name) == ipaddress.ip_address(address or name)
    return False


def _check_host(host: str | None, names: Collection[str]) -> None:
    """No browser leaves the header out, but the old LaTeX clients do."""
    if host is not None and not is_own_host(host, names):
        remedy = "Its operator can add the name to url or hosts in the server's settings."
        raise Refusal(400, "the server does not answer to that host name", remedy)


def _check_origin(headers: Headers) -> None:
    site, origin = headers.get("sec-fetch-site"), headers.get("origin")
    own = origin is None or origin.partition("://")[2] == headers.get("host")
    if not (site in _OWN_SITE if site else own):
        raise Refusal(403, "the request comes from another site", code="denied")


def is_from_own_site(headers: Headers) -> bool:
    """Whether the visitor made the request, and not a page of another site."""
    return headers.get("sec-fetch-site", "none") in _OWN_SITE


def check_size(size: int, most: int) -> None:
    if size > most:
        remedy = "Send less at once. Without a token, the limit is lower; for a file of data, the"
        remedy += " server's operator sets it."
        raise Refusal(413, f"the request is larger than {most >> 20} MB", remedy, "too-large")


def refusal_response(error: VtError) -> Response:
    status = status_of(error)
    headers = {"WWW-Authenticate": "Bearer"} if status == 401 else {}
    headers |= retry_header(error)
    return Response(json.dumps({"error": error.to_json()}), status, headers, "application/json")


def retry_header(error: VtError) -> dict[str, str]:
    wait = error.retry_after if isinstance(error, Refusal) else None
    return {} if wait is None else {"Retry-After": str(wait)}
