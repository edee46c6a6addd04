"""Renditions that a kernel goes on drawing after it has replied."""

from __future__ import annotations

import contextlib
import copy
import random
import shutil
import threading
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import BinaryIO

from vt_publish.errors import VtError
from vt_publish.kernels.kernel import Kernel
from vt_publish.kernels.platform import cores, lock, wait_until_unlocked
from vt_publish.project import private_folder
from vt_publish.store.database import Store
from vt_publish.store.runs import Run

MOST_WAITING = 64  # Steps. Those after them draw everything at once.
_HOST_SECONDS = 3  # After a batch, TeX or Sphinx still has its own work to do.


class LateDrawing:
    def __init__(self, store: Store) -> None:
        self.store = store
        self._waiting: dict[threading.Thread, str] = {}
        self._folders: set[Path] = set()
        self._lock = threading.RLock()
        self._gate: BinaryIO | None = None
        self._holders = 0
        self._opening = threading.Timer(0, self._open_gate)

    def locks(self, kernel: Kernel) -> list[str] | None:
        """A turn, which leaves one core free, and the gate. None if too many are waiting."""
        if len(self._waiting) >= MOST_WAITING:
            return None
        turn = kernel.folder / f"turn-{random.randrange(max(cores() - 1, 1))}"
        return [str(turn), str(self._gate_path())]

    @contextlib.contextmanager
    def held_back(self) -> Iterator[None]:
        """Keep the cores for what someone is waiting for, unless `wait` is called."""
        with self._lock:
            self._opening.cancel()
            self._holders += 1
            self._gate = self._gate or lock(self._gate_path())
        try:
            yield
        finally:
            with self._lock:
                self._holders -= 1
                if not self._holders:
                    self._opening = threading.Timer(_HOST_SECONDS, self._open_gate)
                    self._opening.daemon = True
                    self._opening.start()

    def _gate_path(self) -> Path:
        return Path(private_folder(self.store.project, "cache"), "gate")

    def _open_gate(self) -> None:
        with self._lock:
            if self._gate is not None:
                self._gate.close()
            self._gate = None

    def collect(
        self, run: Run, files: list[tuple[int, str, Path]], folder: Path, kernel: Kernel
    ) -> None:
        """Add these files to the run when they are done, and then remove the folder."""
        if not files:
            return
        self._folders.add(folder)

        def finish() -> None:
            try:
                wait_until_unlocked(folder / "pending")
                shown = copy.deepcopy(run.shown)
                with contextlib.suppress(OSError, VtError):  # Whoever wants them will run the step.
                    for index, rendition, path in files:
                        shown[index]["output"]["files"][rendition] = self.store.take(path)
                    self.store.complete_run(run, replace(run, shown=shown))
            finally:
                shutil.rmtree(folder, ignore_errors=True)
                self._folders.discard(folder)
                kernel.users.discard(thread)
                del self._waiting[thread]

        thread = threading.Thread(target=finish, daemon=True)
        kernel.users.add(thread)
        self._waiting[thread] = run.key
        thread.start()

    def is_using(self, folder: Path) -> bool:
        return folder in self._folders

    def wait(self, keys: set[str] | None = None, limit: float = 120) -> bool:
        """Wait for these steps, or all. False if there was nothing to wait for."""
        threads = [
            item for item, key in self._waiting.copy().items() if keys is None or key in keys
        ]
        for thread in threads:
            self._open_gate()
            with contextlib.suppress(RuntimeError):  # It is only just starting.
                thread.join(limit)
            if thread.is_alive():
                break
        return bool(threads)
