"""How long the local server stays: until it is idle, replaced, or told to go."""

from __future__ import annotations

import contextlib
import socket
import threading
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import uvicorn

from vt_publish.engine.engine import Engine
from vt_publish.kernels.pool import Pool
from vt_publish_client.addresses import Address, read_address, withdraw
from vt_publish_server.app import make_app

_UNUSED_LIMIT = 60  # Seconds that it waits for its first call: it may have been started in vain.


class Lifetime:
    def __init__(self, withdraw: Callable[[], None]) -> None:
        self.leaving = False  # It takes no new work.
        self.used = False
        self._withdraw = withdraw
        self._calls: set[threading.Event] = set()
        self._last = time.monotonic()

    @contextlib.contextmanager
    def call(self, cancelled: threading.Event) -> Iterator[None]:
        self._calls.add(cancelled)
        try:
            yield
        finally:
            self.touch()
            self._calls.discard(cancelled)

    def touch(self) -> None:
        self._last, self.used = time.monotonic(), True

    def idle_for(self) -> float | None:
        return None if self._calls else time.monotonic() - self._last

    def leave(self, *, now: bool) -> None:
        self.leaving = True
        self._withdraw()
        for cancelled in list(self._calls) if now else ():
            cancelled.set()


class _Server(uvicorn.Server):
    lifetime: Lifetime

    def handle_exit(self, sig: int, frame: object) -> None:
        self.lifetime.leave(now=True)


def serve(
    project: Path,
    pool: Pool,
    listener: socket.socket,
    path: Path,
    address: Address,
) -> None:
    engine, lifetime = Engine(project, pool), Lifetime(lambda: withdraw(path, address))
    app = make_app(engine, address, lifetime)
    config = uvicorn.Config(
        app,
        loop="asyncio",
        http="h11",
        interface="asgi3",
        proxy_headers=False,
        ws="none",
        lifespan="off",
        log_level="warning",
        timeout_graceful_shutdown=5,
    )
    server = _Server(config)
    server.lifetime = lifetime

    def keep_watch() -> None:
        while not (lifetime.leaving and lifetime.idle_for() is not None):
            time.sleep(0.02 if lifetime.leaving else 0.1)
            limit = pool.settings.idle_timeout if lifetime.used else _UNUSED_LIMIT
            if (
                (lifetime.idle_for() or 0) > limit
                or read_address(path) != address
                or not project.is_dir()
            ):
                lifetime.leave(now=False)
        engine.close()
        server.should_exit = True

    threading.Thread(target=keep_watch, daemon=True).start()
    server.run(sockets=[listener])
