"""The application around a service: its routes, and how their errors are shown."""

from __future__ import annotations

import sqlite3
from collections.abc import Sequence

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.routing import BaseRoute

from vt_publish.errors import VtError
from vt_publish_server import api, old, pages
from vt_publish_server.access import Refusal, explain, explain_to_visitors, status_of
from vt_publish_server.guards import refusal_response, retry_header
from vt_publish_server.service import Service
from vt_publish_server.web import service_of


def make_portal(service: Service, own: Sequence[BaseRoute]) -> Starlette:
    refusals = (VtError, HTTPException, ClientDisconnect, OSError, sqlite3.IntegrityError)
    app = Starlette(
        routes=[*own, *api.routes(), *old.routes(), *pages.routes()],
        exception_handlers=dict.fromkeys(refusals, _refuse),
    )
    app.state.service = service
    return app


def _refuse(request: Request, failure: Exception) -> Response:
    error = (explain if service_of(request).local else explain_to_visitors)(_as_refusal(failure))
    if request.scope["path"].startswith("/api/"):
        return refusal_response(error)
    page = pages.error_page(request, error, status_of(error))
    page.headers.update(retry_header(error))
    return page


def _as_refusal(failure: Exception) -> Exception:
    if isinstance(failure, HTTPException):
        said = {404: "there is nothing at this address", 405: "this address takes other methods"}
        return Refusal(failure.status_code, said.get(failure.status_code, failure.detail))
    if isinstance(failure, ClientDisconnect):
        return Refusal(400, "the request broke off")
    if isinstance(failure, FileNotFoundError | sqlite3.IntegrityError):
        return Refusal(409, "the workflow was changed or removed meanwhile", "Ask again.")
    return failure
