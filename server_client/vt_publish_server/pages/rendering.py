"""What every page shares: its route, its template, its headers and its errors.

A handler is a plain function from a `Visit` to a response. It runs in a thread, so it may block.
"""

from __future__ import annotations

import functools
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

import jinja2
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import FormData
from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response
from starlette.routing import Route

from vt_publish.errors import VtError
from vt_publish_server.access import Refusal, Visitor
from vt_publish_server.models import file_address
from vt_publish_server.pages.assets import static
from vt_publish_server.service import Service
from vt_publish_server.service.queue import Job
from vt_publish_server.service.site import one_look
from vt_publish_server.web import (
    base_url,
    finished,
    json_response,
    limit_for,
    service_of,
    visitor_of,
)

_POLICY = (
    "default-src 'none'; img-src 'self'; style-src 'self'; script-src 'self'; "
    "connect-src 'self'; frame-src 'self'; form-action 'self'; base-uri 'none'"
)
_HEADINGS = {
    401: "Sign in to go on",
    403: "That is not allowed",
    404: "Not found",
    413: "That is too large",
    429: "Try again in a moment",
}
_OWN_PATH = re.compile(r"/(?!/)[!-\[\]-~]*")  # Browsers read a backslash as a slash.


@dataclass(frozen=True, slots=True)
class Visit:
    request: Request
    service: Service
    visitor: Visitor
    form: FormData

    @property
    def path(self) -> Mapping[str, str]:
        """The parts of the address that the route names."""
        return self.request.path_params

    @property
    def wants_json(self) -> bool:
        """Whether the page's script is asking, and will show the answer itself."""
        return _wants_json(self.request)

    def text(self, name: str) -> str:
        """A field of the form that was posted, or else of the address. Empty if it is absent."""
        value = self.form.get(name, self.request.query_params.get(name))
        return value.replace("\r\n", "\n") if isinstance(value, str) else ""

    def onward(self, otherwise: str) -> str:
        """Where the field `next` leads, unless that is to another site."""
        return self.text("next") if _OWN_PATH.fullmatch(self.text("next")) else otherwise

    def absolute(self, path: str) -> str:
        return base_url(self.request) + path

    def render(
        self, template: str, /, *, status: int = 200, framed: bool = False, **context: Any
    ) -> Response:
        """Other sites may put a `framed` page in a frame, so it must have no controls."""
        shared = {"visit": self, "visitor": self.visitor, "local": self.service.local}
        text = _templates().get_template(template).render(shared | context)
        policy = _POLICY if framed else f"{_POLICY}; frame-ancestors 'none'"
        headers = {"Content-Security-Policy": policy}
        return HTMLResponse(text.encode(errors="replace"), status, headers)


@dataclass(frozen=True, slots=True)
class After:
    """What a handler returns to answer once a job has ended. No thread waits for that."""

    job: Job
    handler: Callable[[Visit], Response]


def page(path: str, handler: Callable[[Visit], Response | After], method: str = "GET") -> Route:
    work = one_look()(handler) if method == "GET" else handler

    async def endpoint(request: Request) -> Response:
        limit_for(request, visitor := visitor_of(request))
        async with request.form(max_files=1) as form:
            visit = Visit(request, service_of(request), visitor, form)
            answer = await run_in_threadpool(work, visit)
            if not isinstance(answer, After):
                return answer
            await finished(answer.job)
            return await run_in_threadpool(answer.handler, visit)

    return Route(path, endpoint, methods=[method])


def address(path: str, **query: object) -> str:
    """A path with those of these fields that have a value."""
    fields = urlencode({name: value for name, value in query.items() if value not in (None, "")})
    return f"{path}{'&' if '?' in path else '?'}{fields}" if fields else path


def see(target: str) -> Response:
    """Where to go after a form was posted."""
    return RedirectResponse(target, 303)


def error_page(request: Request, error: VtError, status: int) -> Response:
    if _wants_json(request):
        return json_response({"error": error.to_json()}, status)
    try:
        visitor = visitor_of(request)
    except Refusal:  # The token itself may be what was refused.
        visitor = Visitor()
    visit, heading = Visit(request, service_of(request), visitor, FormData()), _HEADINGS.get(status)
    return visit.render(
        "error.html", status=status, error=error, heading=heading, is_closed=status == 401
    )


def _wants_json(request: Request) -> bool:
    return request.headers.get("accept") == "application/json"


def _here(request: Request) -> str:
    """The page to come back to after signing in."""
    url = request.url
    is_page = request.method == "GET" and url.path not in ("/signin", "/enter")
    return url.path + f"?{url.query}" * bool(url.query) if is_page else ""


def _sentence(text: str) -> str:
    """An error's message as a sentence. A file's or a variable's name keeps its case."""
    first = text.partition(" ")[0]
    text = text[:1].upper() + text[1:] if first.isalpha() else text
    return text if text.endswith((".", "?", "!")) else f"{text}."


@functools.cache
def _templates() -> jinja2.Environment:
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
        autoescape=True,
        auto_reload=False,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.globals |= {"static": static, "address": address, "here": _here}
    templates.globals["file_address"] = file_address
    templates.filters["sentence"] = _sentence
    return templates
