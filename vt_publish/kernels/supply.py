"""Where new workers come from.

Where kernels can fork, one untouched kernel is kept for each environment, and a new worker is a
copy of it. An environment is the interpreter, the caller's variables and the state of its
packages, so a warm server never runs code in another caller's setting or with an old library.
"""

from __future__ import annotations

import contextlib
import errno
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import zmq

from vt_publish.environment import site_folders
from vt_publish.errors import VtError
from vt_publish.kernels.kernel import Kernel
from vt_publish.kernels.launching import Launch
from vt_publish.kernels.workers import Branch, WholeKernel, Worker
from vt_publish.results import digest
from vt_publish.stamps import signature
from vt_publish.workflows.jobs import Caller

T = TypeVar("T")


def family(caller: Caller, kernel: str | None) -> str:
    sites = [signature(folder) for folder in site_folders(caller.python)]
    return digest(caller.python, signature(caller.python), caller.environ, kernel, sites)


class _Stock:
    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.kernel: Kernel | None = None
        self.used = time.monotonic()


class Supply:
    def __init__(self, release_idle: Callable[[], None]) -> None:
        self._release_idle = release_idle
        self._stocks: dict[str, _Stock] = {}
        self._lock = threading.Lock()

    def prepare(self, caller: Caller, launch: Launch | None = None) -> None:
        """Start a Python kernel in the background, or take over one that is starting.

        A failure will be met again, and reported, by `worker`.
        """
        stock, kernel = self._stock(caller, None), Kernel(caller, None, launch=launch)

        def finish() -> None:
            try:
                with contextlib.suppress(VtError):
                    kernel.start(None)
                    stock.kernel = kernel
            finally:
                stock.lock.release()

        stock.lock.acquire()
        threading.Thread(target=finish, daemon=True).start()

    def worker(
        self,
        caller: Caller,
        name: str | None,
        folder: Path,
        watch: dict[str, Any] | None = None,
        *,
        whole: bool = False,
    ) -> Worker:
        """A worker that has run nothing. `whole` asks for a kernel of its own."""
        stock = self._stock(caller, name)
        with stock.lock:
            kernel = stock.kernel
            if kernel is not None and not kernel.alive():
                kernel.close()
                kernel = stock.kernel = None
            if kernel is not None and not kernel.can_fork:
                stock.kernel = None
                return WholeKernel(kernel)
            if not whole and (kernel or Kernel.would_fork(caller, name)):
                kernel = stock.kernel = kernel or self._start(caller, name, None, None)
                return self.patiently(lambda: Branch.of(kernel))
        return WholeKernel(self._start(caller, name, folder, watch))

    def patiently(self, action: Callable[[], T]) -> T:
        """Do something that opens files. If there are too many, make room and try once more."""
        try:
            return action()
        except (OSError, zmq.ZMQError) as error:
            if error.errno not in (errno.EMFILE, errno.ENFILE):
                raise
        self._release_idle()
        return action()

    def _start(self, caller: Caller, name: str | None, folder: Path | None, watch: Any) -> Kernel:
        def start(second_try: bool) -> Kernel:
            kernel = Kernel(caller, name, second_try=second_try)
            kernel.start(folder, watch)
            return kernel

        try:
            return self.patiently(lambda: start(False))
        except VtError:  # Perhaps it lost a race for a port.
            return start(True)

    def _stock(self, caller: Caller, name: str | None) -> _Stock:
        with self._lock:
            stock = self._stocks.setdefault(family(caller, name), _Stock())
            stock.used = time.monotonic()
            return stock

    def sweep(self, idle: float, most: int = 2) -> None:
        """Close the kernels with no branches that are too old, or not among the `most` recent."""
        with self._lock:
            stocks = sorted(self._stocks.values(), key=lambda stock: -stock.used)
        for rank, stock in enumerate(stocks):
            spent = rank >= most or time.monotonic() - stock.used >= idle
            if spent and stock.lock.acquire(blocking=False):
                try:
                    if stock.kernel is not None and not stock.kernel.users:
                        stock.kernel.close()
                        stock.kernel = None
                finally:
                    stock.lock.release()

    def close(self) -> None:
        with self._lock:
            stocks = list(self._stocks.values())
        for stock in stocks:
            with stock.lock:
                if stock.kernel is not None:
                    stock.kernel.close()
                stock.kernel = None
