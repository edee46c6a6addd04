"""How often and how hard a visitor without the right to run may set the server to work."""

from __future__ import annotations

import contextlib
import ipaddress
import math
import threading
import time
from collections import deque
from collections.abc import Iterator

from vt_publish.outputs import Table
from vt_publish.results import Result
from vt_publish_server.access import Refusal, Visitor

_MINUTE = 60
_MOST_WAITING = 20  # Each holds a thread, of the 40 that answer requests.

_MOST_CELLS = 500_000
_MOST_BYTES = 100 << 20

_places = threading.Semaphore(_MOST_WAITING)


class RateLimit:
    def __init__(self, per_minute: int) -> None:
        self._most = per_minute
        self._recent: deque[tuple[float, str]] = deque()
        self._lock = threading.Lock()

    def charge(self, visitor: Visitor) -> None:
        if visitor.may("run"):
            return
        who, now = _account(visitor), time.monotonic()
        with self._lock:
            while self._recent and self._recent[0][0] <= now - _MINUTE:
                self._recent.popleft()
            own = [moment for moment, other in self._recent if other == who]
            if len(own) >= self._most:
                wait = math.ceil(own[0] + _MINUTE - now)
                message = f"visitors may start {self._most} runs a minute"
                raise Refusal(429, message, f"Try again in {wait} s.", "busy", wait)
            self._recent.append((now, who))


class Load:
    """What one request draws on. A few words can name a large result again and again."""

    def __init__(self, visitor: Visitor) -> None:
        self._visitor, self._cells, self._bytes = visitor, 0, 0

    def add_tables(self, result: Result) -> None:
        tables = (output for output in result.outputs if isinstance(output, Table))
        self._cells += sum(len(column["cells"]) for table in tables for column in table.columns)
        self._visitor.limit(self._cells, _MOST_CELLS, "cells of tables")

    def add_picture(self, size: int) -> None:
        self._bytes += size
        self._visitor.limit(math.ceil(self._bytes / 2**20), _MOST_BYTES >> 20, "MB of pictures")


@contextlib.contextmanager
def turn(visitor: Visitor, workers: threading.Semaphore) -> Iterator[None]:
    """Wait for one of the `workers`, for work that is no run: to draw, compare, search or print."""
    with contextlib.ExitStack() as stack:
        if not visitor.may("run"):
            if not _places.acquire(blocking=False):
                message = "too many visitors are waiting for the server"
                raise Refusal(429, message, "Try again in 5 s.", "busy", 5)
            stack.callback(_places.release)
        with workers:
            yield


def _account(visitor: Visitor) -> str:
    """One IPv6 subscriber has a whole network of addresses."""
    with contextlib.suppress(ValueError):
        address = ipaddress.IPv6Address(visitor.address)
        if visitor.anonymous and not address.ipv4_mapped:
            return str(ipaddress.IPv6Network((int(address), 64), strict=False))
    return visitor.identity
