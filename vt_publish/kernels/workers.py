"""A worker is a process that holds a session's state: a kernel itself, or a branch of one."""

from __future__ import annotations

import contextlib
import json
import os
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import psutil

from vt_publish.kernels import foreign
from vt_publish.kernels.kernel import POLL, START_LIMIT, Died, Kernel
from vt_publish.kernels.platform import local_socket, memory_of, signal_group
from vt_publish.results import Input

Tick = Callable[[], None]


class Prologue(NamedTuple):
    """What loading libraries came to, ahead of a worker's first step: see `engine.preloads`."""

    files: Mapping[str, dict[str, Any]] = {}  # The warden's log.
    modules: frozenset[str] = frozenset()
    searched: frozenset[str] = frozenset()  # The folders in which they were sought.
    named: frozenset[str] = frozenset()  # Those of the modules that the author's own code imports.


class Worker(ABC):
    prologue = Prologue()
    # What protected steps have read. It may linger, in a cached function or an imported module.
    traces: frozenset[Input] = frozenset()
    kernel: Kernel
    group: int  # The process group, by which the warden knows it.
    frozen = False  # It runs no more code, and can be branched any number of times.
    depth = 0  # How many of its protections belong to its state: see `runtime.cells.protect`.

    @abstractmethod
    def run(self, folder: Path, tick: Tick) -> None:
        """Carry out the request in this artifact folder, and leave a report there."""

    @abstractmethod
    def interrupt(self) -> None: ...

    @abstractmethod
    def alive(self) -> bool: ...

    @abstractmethod
    def close(self) -> None: ...

    def prepare(self, formats: list[str]) -> None:  # noqa: B027
        """Begin to get ready for a checkpoint, from which figures will be drawn in these."""

    def settle(self) -> bool:
        """Wait until it has got ready, if it was asked to. True if it can then be copied."""
        return False

    def checkpoint(self, formats: list[str], *, going_on: bool) -> Worker | None:
        """A frozen worker in this state, if that is safe: a copy if this one is `going_on`."""
        return None

    def memory(self) -> int:
        """Bytes that closing it would free, with shared pages split among their holders."""
        try:
            process = psutil.Process(self.group)
            processes = [process] if isinstance(self, Branch) else process.children(recursive=True)
            return sum(map(memory_of, processes))
        except psutil.Error:
            return 0


class WholeKernel(Worker):
    def __init__(self, kernel: Kernel) -> None:
        self.kernel, self.group = kernel, kernel.group

    def run(self, folder: Path, tick: Tick) -> None:
        if self.kernel.python:
            self.kernel.call("steps", "run", str(folder), tick=tick)
        else:
            foreign.run(self.kernel, folder, tick)

    def interrupt(self) -> None:
        self.kernel.interrupt()

    def alive(self) -> bool:
        return self.kernel.alive()

    def close(self) -> None:
        self.kernel.close()


class Branch(Worker):
    def __init__(
        self, kernel: Kernel, fork: Callable[[str], None], parent: Callable[[], bool]
    ) -> None:
        """`fork(address)` makes the process, which connects back; `parent` tells if it may yet."""
        self.kernel = kernel
        self._lock = threading.Lock()
        self._is_preparing = False
        address = str(kernel.folder / os.urandom(6).hex())
        with local_socket() as door:
            try:
                door.bind(address)
            except FileNotFoundError:
                raise Died from None
            try:
                door.listen()
                door.settimeout(POLL)
                fork(address)
                for _ in range(int(START_LIMIT / POLL)):
                    with contextlib.suppress(TimeoutError):
                        self._socket = door.accept()[0]
                        break
                    if not parent():
                        raise Died
                else:
                    raise Died
            finally:
                Path(address).unlink(missing_ok=True)
        self._socket.settimeout(POLL)
        self.group = os.getpid()  # Alive, until it tells us who it is.
        self.group = self._reply(lambda: None)
        kernel.users.add(self)

    @classmethod
    def of(cls, kernel: Kernel) -> Branch:
        return cls(kernel, lambda at: kernel.call("branches", "first_branch", at), kernel.alive)

    def branch(self) -> Branch:
        def fork(address: str) -> None:
            self._send({"branch": address, "frozen": self.frozen})

        if not self.kernel.alive():  # A checkpoint may outlive its warden, but can do no work.
            raise Died
        copy = Branch(self.kernel, fork, self.alive)
        copy.prologue = self.prologue
        return copy

    def run(self, folder: Path, tick: Tick) -> None:
        self._send({"run": str(folder)})
        self._reply(tick)

    def prepare(self, formats: list[str]) -> None:
        if not self._is_preparing:
            self._is_preparing = True
            with contextlib.suppress(Died):  # That will show when its reply is wanted.
                self._send({"prepare": formats})

    def settle(self) -> bool:
        was_preparing, self._is_preparing = self._is_preparing, False
        return was_preparing and bool(self._reply(lambda: None))

    def checkpoint(self, formats: list[str], *, going_on: bool) -> Worker | None:
        self.prepare(formats)
        if not self.settle():
            return None
        kept = self.branch() if going_on else self
        kept.frozen = True
        return kept

    def interrupt(self) -> None:
        signal_group(self.group, kill=False)

    def alive(self) -> bool:
        try:
            running = psutil.Process(self.group).status() != psutil.STATUS_ZOMBIE
        except psutil.Error:
            return False
        return running and self._socket.fileno() >= 0 and self.kernel.alive()

    def close(self) -> None:
        with self._lock:
            if self._socket.fileno() >= 0 and self.kernel.alive():
                signal_group(self.group, kill=True)
            self._socket.close()
            self.kernel.users.discard(self)

    def _send(self, command: dict[str, Any]) -> None:
        try:
            with self._lock:
                self._socket.sendall(json.dumps(command).encode() + b"\n")
        except OSError:
            raise Died from None

    def _reply(self, tick: Tick) -> Any:
        line = b""
        while not line.endswith(b"\n"):
            try:
                received = self._socket.recv(256)
            except TimeoutError:
                tick()
                if self.alive():
                    continue
                received = b""
            except OSError:
                received = b""
            if not received:
                raise Died
            line += received
        return json.loads(line)
