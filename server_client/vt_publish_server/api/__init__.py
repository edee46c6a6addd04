"""The JSON API: it turns requests into calls of the service, and decides nothing itself."""

from __future__ import annotations

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import BaseRoute, Route

from vt_publish_server.api import building, results, spreadsheet, workflows
from vt_publish_server.api.endpoints import openapi
from vt_publish_server.web import json_response

_APIS = (workflows.api, results.api, spreadsheet.api, building.api)


def routes() -> list[BaseRoute]:
    def describe(request: Request) -> Response:
        return json_response(openapi(*_APIS))

    # Backwards, since a version in the first may have slashes, and would take longer addresses.
    declared = [route for api in reversed(_APIS) for route in api.routes()]
    return [*declared, Route("/api/openapi.json", describe)]
