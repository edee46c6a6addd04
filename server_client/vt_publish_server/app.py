"""The routes. All but /health need the token; the long ones stream events as lines of JSON."""

from __future__ import annotations

import asyncio
import contextlib
import hmac
import json
import logging
import threading
from collections.abc import AsyncIterator, Awaitable, Callable
from typing import TYPE_CHECKING, Any

from starlette.applications import Starlette
from starlette.middleware import Middleware
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.requests import Request
from starlette.responses import FileResponse, JSONResponse, Response, StreamingResponse
from starlette.routing import Route

import vt_publish
from vt_publish.engine.attempts import Emit
from vt_publish.engine.engine import Engine
from vt_publish.errors import VtError, as_vt_error
from vt_publish.kernels.sessions import PREFIX, Call, CellRunner
from vt_publish.settings import load_settings
from vt_publish.workflows.jobs import Batch
from vt_publish_client.addresses import Address
from vt_publish_server.bodies import read_call

if TYPE_CHECKING:
    from vt_publish_server.lifetime import Lifetime

MOST_BYTES = 64 << 20
_MOST_QUEUED_OUTPUTS = 256

Handler = Callable[[Request], Awaitable[Response]]
Work = Callable[[Emit, threading.Event], Any]


class Refusal(Exception):
    def __init__(self, status: int, message: str, remedy: str = "") -> None:
        self.status, self.error = status, VtError(message, "request", remedy)


def make_app(engine: Engine, address: Address, lifetime: Lifetime) -> Starlette:
    store, pool = engine.services.store, engine.services.pool

    async def health(request: Request) -> Response:
        challenge = request.query_params.get("challenge")
        proof = {"proof": address.proof(challenge)} if challenge else {}
        return JSONResponse({"status": "ok", "version": vt_publish.__version__, **proof})

    async def batches(request: Request) -> Response:
        batch = await _body(request, Batch.from_json)
        return stream(request, lambda emit, cancelled: engine.run(batch, emit, cancelled))

    async def cells(request: Request) -> Response:
        name = request.path_params["name"]
        call: Call = await _body(request, lambda data: read_call(name, data, store.project))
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
        lifetime.leave(now=await _body(request, lambda data: data.get("when", "now") == "now"))
        return JSONResponse({})

    def stream(request: Request, work: Work) -> Response:
        if lifetime.leaving:
            raise Refusal(503, "the server is stopping")

        def run(emit: Emit, cancelled: threading.Event) -> Any:
            with lifetime.call(cancelled):
                pool.settings = load_settings(store.project).kernels
                result = work(emit, cancelled)
            if cancelled.is_set():
                raise VtError("the server was stopped", "cancelled", "Run the command again.")
            return result

        return StreamingResponse(_events(request, run), media_type="application/x-ndjson")

    def guarded(handler: Handler) -> Handler:
        async def handle(request: Request) -> Response:
            try:
                given = request.headers.get("authorization", "")
                if not hmac.compare_digest(given.encode(), f"Bearer {address.token}".encode()):
                    raise Refusal(
                        401, "the token is missing or wrong", "Send Authorization: Bearer TOKEN."
                    )
                return await handler(request)
            except Refusal as refusal:
                return JSONResponse({"error": refusal.error.to_json()}, refusal.status)

        return handle

    routes = [
        Route("/health", health),
        Route("/api/batches", guarded(batches), methods=["POST"]),
        Route("/api/sessions", guarded(sessions)),
        Route("/api/sessions/{name:path}/cells", guarded(cells), methods=["POST"]),
        Route("/api/sessions/{name:path}", guarded(end_session), methods=["DELETE"]),
        Route("/api/artifacts/{name}", guarded(artifact)),
        Route("/api/shutdown", guarded(shutdown), methods=["POST"]),
    ]
    hosts = Middleware(TrustedHostMiddleware, allowed_hosts=["127.0.0.1", "localhost"])
    return Starlette(routes=routes, middleware=[hosts])


async def _body(request: Request, parse: Callable[[Any], Any]) -> Any:
    content = bytearray()
    async for chunk in request.stream():
        content += chunk
        if len(content) > MOST_BYTES:
            raise Refusal(413, f"the request is larger than {MOST_BYTES >> 20} MB")
    try:
        return parse(json.loads(content or b"{}"))
    except VtError as error:
        raise Refusal(400, error.message, error.remedy) from None
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
        raise Refusal(400, f"the request is malformed: {error!r}"[:300]) from None


async def _events(request: Request, work: Work) -> AsyncIterator[bytes]:
    """Do the work in a thread, and cancel it if the client goes away."""
    loop, cancelled = asyncio.get_running_loop(), threading.Event()
    queue: asyncio.Queue[dict[str, Any]] = asyncio.Queue()

    def emit(event: dict[str, Any]) -> None:
        # A client that reads slowly misses live output. The result has it all the same.
        if event["event"] != "output" or queue.qsize() < _MOST_QUEUED_OUTPUTS:
            with contextlib.suppress(RuntimeError):
                loop.call_soon_threadsafe(queue.put_nowait, event)

    def run() -> None:
        try:
            emit({"event": "done", "result": work(emit, cancelled)})
        except Exception as error:
            emit({"event": "failed", "error": _explain(error).to_json()})

    threading.Thread(target=run, daemon=True).start()
    try:
        while True:
            try:
                event = await asyncio.wait_for(queue.get(), 1)
            except TimeoutError:
                if await request.is_disconnected():
                    return
                yield b"\n"
                continue
            yield json.dumps(event).encode() + b"\n"
            if event["event"] in ("done", "failed"):
                return
    finally:
        cancelled.set()


def _explain(error: Exception) -> VtError:
    if isinstance(error, VtError | OSError):
        return as_vt_error(error)
    logging.getLogger(__name__).error("A call failed", exc_info=error)
    return VtError(
        f"the server failed: {error!r}",
        "internal",
        "Please report it, with the log that vt-publish doctor names.",
    )
