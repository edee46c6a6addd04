"""The local server's own routes, which run code as their caller would: only its token opens them.

All other addresses are the shared server's, over the local project.
"""

from __future__ import annotations

import asyncio
import functools
import hmac
import threading
from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING, Any

from starlette.requests import Request
from starlette.responses import FileResponse, JSONResponse, Response
from starlette.routing import Route, Router
from starlette.types import ASGIApp, Receive, Scope, Send

import vt_publish
from vt_publish.engine.attempts import Emit
from vt_publish.engine.engine import Engine
from vt_publish.errors import VtError
from vt_publish.kernels.sessions import PREFIX, Call, CellRunner
from vt_publish.settings import load_settings
from vt_publish.workflows.jobs import Batch
from vt_publish_client.addresses import Address
from vt_publish_server.access import Refusal, explain
from vt_publish_server.bodies import read_call
from vt_publish_server.guards import Guards, refusal_response
from vt_publish_server.streams import event_stream, read_json

if TYPE_CHECKING:
    from vt_publish_server.lifetime import Lifetime

Handler = Callable[[Request], Awaitable[Response]]
Work = Callable[[Emit, threading.Event], Any]


def make_app(engine: Engine, address: Address, lifetime: Lifetime) -> ASGIApp:
    store, pool = engine.services.store, engine.services.pool

    async def health(request: Request) -> Response:
        challenge = request.query_params.get("challenge")
        proof = {"proof": address.proof(challenge)} if challenge else {}
        return JSONResponse({"status": "ok", "version": vt_publish.__version__, **proof})

    async def batches(request: Request) -> Response:
        batch = await read_json(request, Batch.from_json)
        return stream(request, lambda emit, cancelled: engine.run(batch, emit, cancelled))

    async def cells(request: Request) -> Response:
        name = request.path_params["name"]
        call: Call = await read_json(request, lambda data: read_call(name, data, store.project))
        return stream(
            request, lambda emit, cancelled: CellRunner(pool, store, call, emit, cancelled).run()
        )

    async def sessions(request: Request) -> Response:
        live = [item for item in pool.live() if item.name.startswith(PREFIX)]
        return JSONResponse(
            [{"name": item.name.removeprefix(PREFIX), "busy": item.busy > 0} for item in live]
        )

    async def end_session(request: Request) -> Response:
        return JSONResponse(
            {"ended": await asyncio.to_thread(pool.end, PREFIX + request.path_params["name"])}
        )

    async def artifact(request: Request) -> Response:
        if (path := store.find(request.path_params["name"])) is None:
            raise Refusal(404, "there is no such artifact")
        return FileResponse(path, media_type="application/octet-stream")

    async def shutdown(request: Request) -> Response:
        lifetime.leave(now=await read_json(request, lambda data: data.get("when", "now") == "now"))
        return JSONResponse({})

    def stream(request: Request, work: Work) -> Response:
        """Do the work in a thread, and cancel it if the client goes away."""
        if lifetime.leaving:
            raise Refusal(503, "the server is stopping")
        cancelled = threading.Event()

        def run(emit: Emit) -> None:
            try:
                with lifetime.call(cancelled):
                    pool.settings = load_settings(store.project).kernels
                    result = work(emit, cancelled)
                if cancelled.is_set():
                    raise VtError("the server was stopped", "cancelled", "Run the command again.")
                emit({"event": "done", "result": result})
            except Exception as error:
                emit({"event": "failed", "error": explain(error).to_json()})

        def subscribe(emit: Emit) -> Callable[[], None]:
            threading.Thread(target=run, args=(emit,), daemon=True).start()
            return cancelled.set

        return event_stream(request, subscribe)

    def guarded(handler: Handler) -> Handler:
        async def handle(request: Request) -> Response:
            try:
                given = request.headers.get("authorization", "")
                if not hmac.compare_digest(given.encode(), f"Bearer {address.token}".encode()):
                    raise Refusal(
                        401, "the token is missing or wrong", "Send Authorization: Bearer TOKEN."
                    )
                return await handler(request)
            except VtError as error:
                return refusal_response(error)

        return handle

    @functools.cache
    def portal() -> ASGIApp:
        from vt_publish_server.local import local_portal

        return local_portal(engine, address.token, lifetime)

    async def others(scope: Scope, receive: Receive, send: Send) -> None:
        await portal()(scope, receive, send)

    routes = [
        Route("/health", health),
        Route("/api/batches", guarded(batches), methods=["POST"]),
        Route("/api/sessions", guarded(sessions)),
        Route("/api/sessions/{name:path}/cells", guarded(cells), methods=["POST"]),
        Route("/api/sessions/{name:path}", guarded(end_session), methods=["DELETE"]),
        Route("/api/artifacts/{name}", guarded(artifact)),
        Route("/api/shutdown", guarded(shutdown), methods=["POST"]),
    ]
    return Guards(Router(routes, redirect_slashes=False, default=others))
