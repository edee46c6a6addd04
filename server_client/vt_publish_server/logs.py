"""The shared server's log: one JSON object on each line of stderr. It never holds a token."""

from __future__ import annotations

import contextlib
import json
import logging
import queue
import threading
import time
from datetime import UTC, datetime

from starlette.types import ASGIApp, Message, Receive, Scope, Send

log = logging.getLogger("vt_publish_server")

_MOST_WAITING = 2000


class _Formatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "event": record.getMessage(),
            **getattr(record, "facts", {}),
        }
        if record.exc_info:
            line["traceback"] = self.formatException(record.exc_info)
        return json.dumps(line)


class _Unblocking(logging.Handler):
    """If nobody reads stderr, lines are dropped, and the server goes on."""

    def __init__(self) -> None:
        super().__init__()
        self._lines: queue.Queue[str] = queue.Queue(_MOST_WAITING)
        threading.Thread(target=self._write, daemon=True).start()

    def emit(self, record: logging.LogRecord) -> None:
        with contextlib.suppress(queue.Full):
            self._lines.put_nowait(f"{self.format(record)}\n")

    def flush(self) -> None:
        deadline = time.monotonic() + 2
        while self._lines.unfinished_tasks and time.monotonic() < deadline:
            time.sleep(0.01)

    def _write(self) -> None:
        while True:
            lines = [self._lines.get()]
            lines += (self._lines.get() for _ in range(self._lines.qsize()))
            with contextlib.suppress(OSError), open(2, "wb", closefd=False) as stderr:
                stderr.write("".join(lines).encode())
            for _ in lines:
                self._lines.task_done()
            time.sleep(0.02)  # Under load, one write serves many requests.


def start_logging() -> None:
    handler = _Unblocking()
    handler.setFormatter(_Formatter())
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    logging.captureWarnings(True)
    log.setLevel(logging.INFO)


def logged(app: ASGIApp) -> ASGIApp:
    """Log each request when it ends, without its query."""

    async def serve(scope: Scope, receive: Receive, send: Send) -> None:
        start, status = time.perf_counter(), None

        async def noting(message: Message) -> None:
            nonlocal status
            status = message.get("status", status)
            await send(message)

        try:
            await app(scope, receive, noting)
        finally:
            facts = {
                "method": scope["method"],
                "path": scope["path"][:300],
                "status": status,
                "who": scope["visitor"].name if "visitor" in scope else "",
                "address": scope["client"] and scope["client"][0],
                "ms": round((time.perf_counter() - start) * 1000, 1),
            }
            log.info("request", extra={"facts": facts})

    return serve
