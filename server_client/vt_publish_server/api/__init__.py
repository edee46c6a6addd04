"""The JSON API: it turns requests into calls of the service, and decides nothing itself."""

from __future__ import annotations

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import BaseRoute, Route

from vt_publish_server.api import results, workflows
from vt_publish_server.api.endpoints import openapi
from vt_publish_server.web import json_response


def routes() -> list[BaseRoute]:
    def describe(request: Request) -> Response:
        return json_response(openapi(workflows.api, results.api))

    return [*results.api.routes(), *workflows.api.routes(), Route("/api/openapi.json", describe)]
