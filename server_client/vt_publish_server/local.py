"""The pages and the API over the local project. They are loaded when a browser first needs them."""

from __future__ import annotations

import contextlib
import secrets
import sqlite3
import threading
import time
from pathlib import Path
from typing import TYPE_CHECKING

from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response
from starlette.routing import Route
from starlette.types import ASGIApp, Receive, Scope, Send

from vt_publish.engine.engine import Engine
from vt_publish.errors import VtError
from vt_publish.project import private_folder
from vt_publish.store.mending import copy_tables, keep_aside
from vt_publish.workflows.jobs import Caller
from vt_publish_client.remote.checks import convert
from vt_publish_server.access import Refusal
from vt_publish_server.portal import make_portal
from vt_publish_server.registry import DAMAGED, REGISTRY_FILE, Registry
from vt_publish_server.service import Service
from vt_publish_server.service.running import KernelRunner
from vt_publish_server.service.site import Site
from vt_publish_server.streams import read_json
from vt_publish_server.web import json_response, sign_in, visitor_of

if TYPE_CHECKING:
    from vt_publish_server.lifetime import Lifetime

_TICKETS, _TICKET_SECONDS = "/api/tickets", 300


def local_portal(engine: Engine, token: str, lifetime: Lifetime) -> ASGIApp:
    """It starts anew if its registry is damaged or deleted."""
    portal = _portal(engine, token, lifetime)

    async def serve(scope: Scope, receive: Receive, send: Send) -> None:
        nonlocal portal
        service = portal.state.service
        if scope["path"] == _TICKETS:  # `vt-publish open` should work the first time.
            with contextlib.suppress(VtError):
                service.registry.check()
        if not service.registry.is_sound:
            threading.Thread(target=service.queue.close, daemon=True).start()
            portal = _portal(engine, token, lifetime)
        await portal(scope, receive, send)
        if "visitor" in scope and not scope["visitor"].anonymous:
            lifetime.touch()

    return serve


def _registry(path: Path) -> Registry:
    """From a damaged one, what the project cannot tell again is saved: comments and sheets."""
    try:
        with contextlib.ExitStack() as undo:
            registry = Registry(path, in_project=True)
            undo.callback(registry.close)
            registry.check()
            undo.pop_all()
            return registry
    except VtError as error:
        if error.code != DAMAGED:
            raise
    kept = keep_aside(path)
    path.unlink()
    registry = Registry(path, in_project=True)
    with contextlib.closing(sqlite3.connect(kept)) as old, registry.writing() as new:
        new.execute("PRAGMA defer_foreign_keys = ON")
        copy_tables(old, new, ("workflows", "comments", "spreadsheets"))
        new.execute("UPDATE workflows SET opened = '{}', outputs = '[]', thumbnail = NULL")
        new.execute("DELETE FROM comments WHERE workflow NOT IN (SELECT id FROM workflows)")
    return registry


def _portal(engine: Engine, token: str, lifetime: Lifetime) -> Starlette:
    project = engine.services.store.project
    registry = _registry(Path(private_folder(project, "web"), REGISTRY_FILE))
    runner = KernelRunner(engine.services.pool, lambda project: engine)
    service = Service(Site(folder=project, registry=registry, local=True), runner, lifetime.call)
    service.tokens.forget_all()
    service.tokens.create("me", "publish", token)
    tickets: dict[str, float] = {}  # An address shows in a browser's history, so it works once.

    async def make_ticket(request: Request) -> Response:
        if "authorization" not in request.headers:
            raise Refusal(401, "a ticket needs the token itself")
        visitor_of(request).require("publish")
        caller = await read_json(request, lambda data: convert(data, Caller) if data else None)
        service.running.local_caller = caller
        ticket = secrets.token_urlsafe(24)
        tickets[ticket] = time.monotonic() + _TICKET_SECONDS
        return json_response({"ticket": ticket})

    def enter(request: Request) -> Response:
        wanted = request.query_params.get("next", "/")
        response = RedirectResponse("/" + wanted.lstrip("/\\"), 303)
        if tickets.pop(request.query_params.get("ticket", ""), 0) > time.monotonic():
            sign_in(request, response, token)
        elif visitor_of(request).anonymous:
            raise Refusal(401, "this address has been used", "Run again: vt-publish open")
        return response

    own = [Route(_TICKETS, make_ticket, methods=["POST"]), Route("/enter", enter)]
    return make_portal(service, own)
