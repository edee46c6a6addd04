"""The threads of one pass, and the order in which they take their work."""

from __future__ import annotations

import contextlib
import itertools
import queue
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor

Core = contextlib.AbstractContextManager[None]  # A task gets ready, and then runs steps in this.
Task = Callable[[Core], None]


class Tasks:
    """Threads that take the lowest rank first, so that a session is finished before the next.

    Within a rank the deepest step goes first, so that few processes wait at any time.
    """

    def __init__(self, count: int) -> None:
        self._cores = threading.Semaphore(count)
        # One thread more has the next branch ready. With one core, rank matters more.
        self._threads = ThreadPoolExecutor(count + (count > 1))
        self._next = threading.Lock()  # Held while getting ready, so that no task is overtaken.
        self._waiting: queue.PriorityQueue[tuple[int, int, int, Task]] = queue.PriorityQueue()
        self._order = itertools.count()
        self._futures: list[Future[None]] = []

    def submit(self, rank: int, depth: int, task: Task) -> None:
        self._waiting.put((rank, -depth, next(self._order), task))
        self._futures.append(self._threads.submit(self._take))

    def _take(self) -> None:
        with contextlib.ExitStack() as being_next:
            being_next.enter_context(self._next)
            self._waiting.get()[3](self._core(being_next.close))

    @contextlib.contextmanager
    def _core(self, make_way: Callable[[], None]) -> Iterator[None]:
        with self._cores:
            make_way()
            yield

    def finish(self) -> None:
        for future in self._futures:  # It grows as tasks hand steps over.
            future.result()

    def close(self) -> None:
        for future in self._futures:
            future.exception()
        self._threads.shutdown()
