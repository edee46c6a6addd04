"""What routes and pages share: the service, the visitor, signing in, and sending stored files."""

from __future__ import annotations

import asyncio
import hashlib
import json
import os
from pathlib import Path

from starlette.requests import Request
from starlette.responses import FileResponse, Response

from vt_publish_server.access import Visitor, unauthorised
from vt_publish_server.guards import LIMIT, is_from_own_site
from vt_publish_server.service import Service
from vt_publish_server.service.queue import Job
from vt_publish_server.service.tokens import VISIT_SECONDS

MEDIA_TYPES = {
    "png": "image/png",
    "jpg": "image/jpeg",
    "svg": "image/svg+xml",
    "pdf": "application/pdf",
    "json": "application/json",
}
# What an author's code wrote gets an origin of its own, so it can use nobody's cookie.
SANDBOXED_HTML = {"Content-Security-Policy": "sandbox allow-scripts"}
_SANDBOXED_SVG = {
    "Content-Security-Policy": "sandbox; default-src 'none'; style-src 'unsafe-inline';"
    " img-src data:; font-src data:"
}
_MOST_PUBLIC = 1 << 20  # Bytes of a request from someone who may not run everything.
_SMALL = 1 << 19  # Bytes that are quicker to read at once than to hand to a thread.


def service_of(request: Request) -> Service:
    service: Service = request.app.state.service
    return service


def visitor_of(request: Request) -> Visitor:
    """By the token, else by the cookie, else anonymous. A wrong token is refused."""
    if "visitor" not in request.scope:
        request.scope["visitor"] = _identify(request)
    visitor: Visitor = request.scope["visitor"]
    return visitor


def limit_for(request: Request, visitor: Visitor) -> None:
    """Call it before the body is read."""
    if not visitor.may("run"):
        request.scope[LIMIT] = _MOST_PUBLIC


def _identify(request: Request) -> Visitor:
    tokens, address = service_of(request).tokens, request.client.host if request.client else ""
    if given := request.headers.get("authorization"):
        scheme, _, secret = given.partition(" ")
        if scheme.casefold() != "bearer":
            raise unauthorised("the Authorization header holds no token")
        return tokens.identify(secret, address)
    cookie = request.cookies.get(_cookie(request))
    # Another site may link to a page, but may not have the API run anything as the visitor.
    is_link = request.headers.get("sec-fetch-mode") == "navigate"
    is_own = is_from_own_site(request.headers)
    if cookie and (is_own or (is_link and not request.scope["path"].startswith("/api/"))):
        return tokens.visitor(cookie, address)
    return Visitor(address=address)


def sign_in(request: Request, response: Response, token: str) -> None:
    response.set_cookie(
        _cookie(request),
        service_of(request).tokens.begin_visit(token),
        max_age=VISIT_SECONDS,
        secure=base_url(request).startswith("https:"),
        httponly=True,
        samesite="lax",
    )


def sign_out(request: Request, response: Response) -> None:
    service_of(request).tokens.end_visit(request.cookies.get(_cookie(request), ""))
    response.delete_cookie(_cookie(request))


def _cookie(request: Request) -> str:
    """Browsers give one host's cookies to all its ports."""
    return f"vt-publish-{request.scope['server'][1]}"


def base_url(request: Request) -> str:
    """The server's address as this visitor should use it, with no slash at the end."""
    return service_of(request).settings.url or str(request.base_url).rstrip("/")


async def finished(job: Job) -> Job:
    """Wait for a job without holding one of the threads that answer requests."""
    if not job.finished:
        loop, over = asyncio.get_running_loop(), asyncio.Event()

        def hear(event: object) -> None:
            if job.finished:
                loop.call_soon_threadsafe(over.set)

        stop = job.follow(hear)
        try:
            await over.wait()
        finally:
            stop()
    return job


def json_response(
    data: object, status: int = 200, headers: dict[str, str] | None = None
) -> Response:
    """Unlike Starlette's, it takes any text, even half of a surrogate pair."""
    return Response(json.dumps(data), status, headers, "application/json")


def file_response(
    request: Request, content: Path | bytes, name: str, *, lasting: bool = False
) -> Response:
    """`name` is a hash with a format. It is `lasting` if this address always has that content."""
    digest, _, kind = name.partition(".")
    headers = {"ETag": f'"{digest}"', **(_SANDBOXED_SVG if kind == "svg" else {})}
    if lasting:
        headers["Cache-Control"] = "private, max-age=31536000, immutable"
    if headers["ETag"] in request.headers.get("if-none-match", ""):
        return Response(None, 304, headers)
    if isinstance(content, Path):
        status = os.stat(content)
        if status.st_size > _SMALL:
            return FileResponse(content, 200, headers, MEDIA_TYPES[kind], stat_result=status)
        content = content.read_bytes()
    return Response(content, 200, headers, MEDIA_TYPES[kind])


def content_response(request: Request, content: bytes, kind: str) -> Response:
    """For what is made on request, and so has no name yet."""
    return file_response(request, content, f"{hashlib.sha256(content).hexdigest()}.{kind}")
