"""The threads of one pass, and the order in which they take their work."""

from __future__ import annotations

import itertools
import queue
import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor


class Tasks:
    """Threads that take the lowest rank first, so that a session is finished before the next.

    Within a rank the deepest step goes first, so that few processes wait at any time.
    """

    def __init__(self, count: int) -> None:
        self.cores = threading.Semaphore(count)  # A task holds one while it runs steps.
        # One thread more has the next branch ready. With one core, order matters more.
        self._threads = ThreadPoolExecutor(count + (count > 1))
        self._waiting: queue.PriorityQueue[tuple[int, int, int, Callable[[], None]]] = (
            queue.PriorityQueue()
        )
        self._order = itertools.count()
        self._futures: list[Future[None]] = []

    def submit(self, rank: int, depth: int, task: Callable[[], None]) -> None:
        self._waiting.put((rank, -depth, next(self._order), task))
        self._futures.append(self._threads.submit(lambda: self._waiting.get()[3]()))

    def finish(self) -> None:
        for future in self._futures:  # It grows as tasks hand steps over.
            future.result()

    def close(self) -> None:
        for future in self._futures:
            future.exception()
        self._threads.shutdown()
