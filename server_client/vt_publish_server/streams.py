"""JSON in, and for long calls, events out: one line of JSON each, until "done" or "failed"."""

from __future__ import annotations

import asyncio
import contextlib
import json
from collections.abc import AsyncIterator, Callable
from typing import Any, NoReturn

from starlette.requests import Request
from starlette.responses import Response, StreamingResponse

from vt_publish_server.access import Refusal
from vt_publish_server.guards import MOST_BYTES, check_size

Emit = Callable[[dict[str, Any]], None]
Subscribe = Callable[[Emit], Callable[[], object]]  # Returns what to call when the reader is gone.

_MOST_QUEUED_OUTPUTS = 256


async def read_body(request: Request, most: int) -> bytearray:
    content = bytearray()
    async for chunk in request.stream():
        content += chunk
        check_size(len(content), most)
    return content


async def read_json(
    request: Request, parse: Callable[[Any], Any] = lambda data: data, most: int = MOST_BYTES
) -> Any:
    """Whatever `parse` cannot make sense of is the caller's mistake."""
    content = await read_body(request, most)

    def read() -> Any:
        try:
            return parse(json.loads(content or b"{}", parse_constant=_not_json))
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
            fact = ascii(f"{type(error).__name__}: {error}")[1:-1]
            raise Refusal(400, f"the request is malformed: {fact}"[:300]) from None

    return read() if len(content) < 4096 else await asyncio.to_thread(read)


def _not_json(constant: str) -> NoReturn:
    raise ValueError(f"{constant} is not JSON")


def event_stream(request: Request, subscribe: Subscribe) -> Response:
    return StreamingResponse(_lines(request, subscribe), media_type="application/x-ndjson")


async def _lines(request: Request, subscribe: Subscribe) -> AsyncIterator[bytes]:
    loop = asyncio.get_running_loop()
    queue: asyncio.Queue[dict[str, Any]] = asyncio.Queue()

    def emit(event: dict[str, Any]) -> None:
        # A client that reads slowly misses live output. The result has it all the same.
        if event["event"] != "output" or queue.qsize() < _MOST_QUEUED_OUTPUTS:
            with contextlib.suppress(RuntimeError):
                loop.call_soon_threadsafe(queue.put_nowait, event)

    leave = subscribe(emit)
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
        leave()
