"""Work that a build will need later, done while the author's code runs and it would only wait.

A chore only fills caches, so the outcome is the same whether or not its turn came.
"""

from __future__ import annotations

import contextlib
import threading
from collections.abc import Iterable, Iterator
from importlib import import_module


class Chores:
    def __init__(self) -> None:
        self._waiting: list[Iterator[object]] = []
        self._thread: threading.Thread | None = None
        self._is_over = False

    def add(self, steps: Iterable[object]) -> None:
        """Usually a generator. It may be left after any step."""
        self._waiting.append(iter(steps))

    def add_import(self, module: str) -> None:
        self.add(map(import_module, [module]))

    def begin(self) -> None:
        """Call it once the server answers: until then, it and its kernel need the processors."""
        if self._waiting and self._thread is None:
            self._is_over, self._thread = False, threading.Thread(target=self._work, daemon=True)
            self._thread.start()

    def end(self) -> None:
        """Leaves no thread behind, since Sphinx may be about to fork."""
        self._is_over = True
        if self._thread is not None:
            self._thread.join()
            self._thread = None

    def _work(self) -> None:
        while self._waiting:
            # What fails here fails again when it is needed, and is reported then.
            with contextlib.suppress(Exception):
                for _ in self._waiting[0]:
                    if self._is_over:
                        return
            del self._waiting[0]
