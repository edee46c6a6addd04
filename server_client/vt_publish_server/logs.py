"""The shared server's log: one JSON object on each line of stderr. It never holds a token."""

from __future__ import annotations

import json
import logging
import time
from datetime import UTC, datetime

from starlette.types import ASGIApp, Message, Receive, Scope, Send

log = logging.getLogger("vt_publish_server")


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


def start_logging() -> None:
    handler = logging.StreamHandler()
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
