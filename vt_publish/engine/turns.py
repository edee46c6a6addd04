"""Workflows that run at the same time take turns only where they would compute the same module."""

from __future__ import annotations

import contextlib
import threading
import time
from collections.abc import Callable, Iterator

from vt_publish.engine.reuse import Reuse
from vt_publish.store.modules import ModuleCache

_SHARE_OF_TRIMMING = 0.01  # Of the time.


class Turns:
    """The keys of the modules that are being computed, by any batch."""

    def __init__(self, cache: ModuleCache, budget: int) -> None:
        self._cache, self._budget = cache, budget
        self._claimed: set[str] = set()
        self._changed = threading.Condition()
        self._running: list[Reuse] = []
        self._releases = self._trimmed_at = 0
        self._next_trim = 0.0

    @contextlib.contextmanager
    def take(
        self, decide: Callable[[], Reuse], tried: set[str], cancelled: threading.Event
    ) -> Iterator[Reuse]:
        """What to compute, once nobody else is about to make any of it.

        A module that the batch has `tried` and is still to do cannot be kept: nobody waits for it.
        """
        with self._changed:
            while True:
                reuse, releases = decide(), self._releases
                keys = _next_keys(reuse) - tried
                if keys.isdisjoint(self._claimed) or cancelled.is_set():
                    break
                while releases == self._releases and not cancelled.is_set():
                    self._changed.wait(0.1)
            keys -= self._claimed
            self._claimed |= keys
            self._running.append(reuse)
        try:
            yield reuse
        finally:
            with self._changed:
                tried |= keys
                self._claimed -= keys
                self._running.remove(reuse)
                self._releases += 1
                self._changed.notify_all()
                if time.monotonic() > self._next_trim:
                    self.trim()

    def trim(self) -> None:
        """Fit the cache to its budget. That looks at every file, so it is not done for each run."""
        with self._changed:
            if self._trimmed_at == self._releases:
                return
            for reuse in self._running:  # What is in use goes last.
                for run in reuse.good.values():
                    self._cache.path(run.value)
            started = time.monotonic()
            self._cache.fit(self._budget)
            self._next_trim = started + (time.monotonic() - started) / _SHARE_OF_TRIMMING
            self._trimmed_at = self._releases


def _next_keys(reuse: Reuse) -> set[str]:
    """Two workflows that share any module still to be computed share one of these."""
    nodes = (reuse.nodes[name] for name in reuse.compute if name not in reuse.good)
    return {
        reuse.key(node, reuse.good)
        for node in nodes
        if all(name in reuse.good for name in node["upstream"])
    }
