"""How a route is declared. One declaration gives its checks and its part of the OpenAPI file."""

from __future__ import annotations

import inspect
import json
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

import vt_publish
from vt_publish_server.access import Refusal, Visitor
from vt_publish_server.schemas import Schema, check, record, text
from vt_publish_server.service import Service
from vt_publish_server.service.site import one_look
from vt_publish_server.streams import read_json
from vt_publish_server.web import json_response, limit_for, service_of, visitor_of

JSON = "application/json"

_ERROR = record("error", error={"type": "object", "required": ["message", "code", "remedy"]})


@dataclass(frozen=True, slots=True)
class Call:
    request: Request
    service: Service
    visitor: Visitor
    body: Any

    def __getitem__(self, name: str) -> str:
        """A part of the path."""
        return str(self.request.path_params[name])

    def query(self, name: str) -> str | None:
        return self.request.query_params.get(name) or None

    def number(self, name: str, default: int) -> int:
        if not re.fullmatch("[0-9]{1,3}", given := self.query(name) or str(default)):
            raise Refusal(400, f"{name} must be a whole number below 1000")
        return int(given)


Handler = Callable[[Call], Any]


@dataclass(frozen=True, slots=True, kw_only=True)
class Endpoint:
    """A handler returns a response, or data to send as JSON. A plain one runs in a thread."""

    right: str | None = None  # It is checked before the body is read. The service checks again.
    body: Schema | None = None
    parse: Callable[[Any], Any] | None = None  # It checks the body itself.
    takes: str = JSON
    query: dict[str, str] = field(default_factory=dict)
    gives: str = JSON
    reply: Schema = field(default_factory=dict)


class Api:
    def __init__(self) -> None:
        self.declared: list[tuple[str, str, Endpoint, Handler]] = []

    def __call__(self, method: str, path: str, **details: Any) -> Callable[[Handler], Handler]:
        def declare(handler: Handler) -> Handler:
            self.declared.append((method, path, Endpoint(**details), handler))
            return handler

        return declare

    def routes(self) -> list[Route]:
        return [
            Route(path, _served(endpoint, handler), methods=[method])
            for method, path, endpoint, handler in self.declared
        ]


def _served(endpoint: Endpoint, handler: Handler) -> Callable[[Request], Any]:
    is_async = inspect.iscoroutinefunction(handler)
    work = handler if is_async or endpoint.right == "publish" else one_look()(handler)

    def parse(data: Any) -> Any:
        json.dumps(data, ensure_ascii=False, allow_nan=False).encode()  # Neither can be stored.
        if endpoint.parse:
            return endpoint.parse(data)
        check(data, endpoint.body or {})
        return data

    async def serve(request: Request) -> Response:
        visitor, body = visitor_of(request), None
        if endpoint.right:
            visitor.require(endpoint.right)
        if endpoint.body is not None and endpoint.takes == JSON:
            limit_for(request, visitor)
            body = await read_json(request, parse)
        call = Call(request, service_of(request), visitor, body)
        reply = await (handler(call) if is_async else run_in_threadpool(work, call))
        return reply if isinstance(reply, Response) else json_response(reply)

    return serve


def openapi(*apis: Api) -> dict[str, Any]:
    paths: dict[str, dict[str, Any]] = {}
    for method, path, endpoint, handler in (item for api in apis for item in api.declared):
        plain = re.sub(r":\w+}", "}", path)
        paths.setdefault(plain, {})[method.lower()] = _operation(plain, endpoint, handler)
    return {
        "openapi": "3.1.0",
        "info": {"title": "vt-publish", "version": vt_publish.__version__},
        "paths": paths,
        "components": {"securitySchemes": {"token": {"type": "http", "scheme": "bearer"}}},
    }


def _operation(path: str, endpoint: Endpoint, handler: Handler) -> dict[str, Any]:
    summary, _, description = (inspect.getdoc(handler) or "").partition("\n\n")
    right = f"Needs the right to {endpoint.right}." if endpoint.right else ""
    in_path = [
        {"name": name, "in": "path", "required": True, "schema": text()}
        for name in re.findall(r"{(\w+)}", path)
    ]
    in_query = [
        {"name": name, "in": "query", "description": meaning, "schema": text()}
        for name, meaning in endpoint.query.items()
    ]
    body = {"content": {endpoint.takes: {"schema": endpoint.body}}}
    refused = "Refused. With 429, Retry-After says for how many seconds to wait."
    return {
        "operationId": handler.__name__,
        "summary": summary,
        "description": f"{description} {right}".strip(),
        "security": [{"token": []}] if endpoint.right else [{"token": []}, {}],
        "parameters": [*in_path, *in_query],
        **({} if endpoint.body is None else {"requestBody": body}),
        "responses": {
            "2XX": {
                "description": "Done.",
                "content": {endpoint.gives: {"schema": endpoint.reply}},
            },
            "4XX": {"description": refused, "content": {JSON: {"schema": _ERROR}}},
        },
    }
