"""Signing in with a token, and out."""

from __future__ import annotations

from starlette.responses import Response
from starlette.routing import BaseRoute

from vt_publish_server.access import Refusal
from vt_publish_server.pages.rendering import Visit, page, see
from vt_publish_server.web import sign_in, sign_out


def routes() -> list[BaseRoute]:
    return [
        page("/signin", _form),
        page("/signin", _sign_in, "POST"),
        page("/signout", _sign_out, "POST"),
        page("/presence", _presence),
    ]


def _form(visit: Visit) -> Response:
    return visit.render("signin.html")


def _sign_in(visit: Visit) -> Response:
    response = see(visit.onward("/"))
    try:
        sign_in(visit.request, response, visit.text("token").strip())
    except Refusal as refusal:
        return visit.render("signin.html", status=refusal.status, error=refusal)
    return response


def _sign_out(visit: Visit) -> Response:
    response = see("/")
    sign_out(visit.request, response)
    return response


def _presence(visit: Visit) -> Response:
    """An open tab calls this, because the local server leaves when nobody uses it."""
    return Response(status_code=204, headers={"Cache-Control": "no-store"})
