"""Stylesheets, scripts and the icon. Their addresses change with their content."""

from __future__ import annotations

import functools
import hashlib
from pathlib import Path

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import BaseRoute, Route

from vt_publish.provenance import pages as provenance
from vt_publish_server.access import Refusal

_TYPES = {".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}


def routes() -> list[BaseRoute]:
    return [Route("/static/{name}", _serve)]


def static(name: str) -> str:
    """The address of a file in static/."""
    return f"/static/{name}?{_files()[name][1]}"


async def _serve(request: Request) -> Response:
    name = request.path_params["name"]
    if name not in _files():
        raise Refusal(404, "there is no such file")
    content, mark = _files()[name]
    keep = "public, max-age=31536000, immutable" if request.url.query == mark else "no-cache"
    return Response(content, media_type=_TYPES[Path(name).suffix], headers={"Cache-Control": keep})


@functools.cache
def _files() -> dict[str, tuple[bytes, str]]:
    paths = Path(__file__).with_name("static").iterdir()
    files = {path.name: path.read_bytes() for path in paths if path.suffix in _TYPES}
    files["provenance.css"] = provenance.style().encode()
    return {name: (data, hashlib.sha256(data).hexdigest()[:10]) for name, data in files.items()}
