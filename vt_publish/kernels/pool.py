"""Live sessions, and the limits on how many there are, how long they idle and what they hold."""

from __future__ import annotations

import contextlib
import threading
import time
from collections import OrderedDict
from collections.abc import Iterator
from dataclasses import dataclass, field

from vt_publish.kernels.kernel import Died
from vt_publish.kernels.supply import Supply
from vt_publish.kernels.workers import Branch, Worker
from vt_publish.settings import KernelSettings

LIBRARIES = "libraries"  # The session of `engine.preloads`, which serves all the others.
_MOST_CHECKPOINTS = 200


@dataclass(eq=False)
class Session:
    """The workers of one named session, or the checkpoints of one tree of steps."""

    name: str
    workers: OrderedDict[str, Worker] = field(default_factory=OrderedDict)  # Oldest use first.
    history: list[str] = field(default_factory=list)  # For a named session: the cells that ran.
    count: int = 0
    busy: int = 0
    used: float = field(default_factory=time.monotonic)


class Pool:
    def __init__(self, settings: KernelSettings) -> None:
        self.settings = settings
        self.supply = Supply(lambda: self.sweep(everything=True))
        self._sessions: dict[str, Session] = {}
        self._queues: dict[str, threading.Lock] = {}
        self._lock = threading.RLock()
        self._weighed = 0.0
        self._closing = threading.Event()
        threading.Thread(target=self._keep_watch, daemon=True).start()

    @contextlib.contextmanager
    def queue(self, name: str, cancelled: threading.Event) -> Iterator[None]:
        """Wait for this session's turn, unless cancelled first."""
        with self._lock:
            lock = self._queues.setdefault(name, threading.Lock())
        while not (held := lock.acquire(timeout=0.1)) and not cancelled.is_set():
            pass
        try:
            yield
        finally:
            if held:
                lock.release()

    @contextlib.contextmanager
    def using(self, name: str) -> Iterator[Session]:
        with self._lock:
            session = self._sessions.setdefault(name, Session(name))
            session.busy += 1
        try:
            self._evict()
            yield session
        finally:
            with self._lock:
                session.busy -= 1
                session.used = time.monotonic()
            self._evict()

    def keep(self, session: Session, name: str, worker: Worker) -> None:
        with self._lock:
            replaced = session.workers.pop(name, None)
            session.workers[name] = worker
        if replaced is not None and replaced is not worker:
            replaced.close()
        if time.monotonic() - self._weighed > 2:
            self.fit_memory()

    def has(self, session: str, name: str) -> bool:
        with self._lock:
            return session in self._sessions and name in self._sessions[session].workers

    def take(self, session: Session, name: str) -> Worker | None:
        """A worker in this state: a branch of a frozen one, or else the only one."""
        with self._lock:
            worker = session.workers.pop(name, None)
            if worker is not None and worker.frozen:
                session.workers[name] = worker
        try:
            if isinstance(worker, Branch) and worker.frozen:
                return self.supply.patiently(worker.branch)
            if worker is None or worker.alive():
                return worker
        except Died:
            self._forget([(session, name)])
        if worker is not None:
            worker.close()
        return None

    def end(self, name: str, prefix: str = "") -> bool:
        """Close a session's workers, or those whose names start so. True if it was live."""
        with self._lock:
            session = self._sessions.get(name)
            doomed = (
                [(session, key) for key in session.workers if key.startswith(prefix)]
                if session
                else []
            )
            if session is not None and not session.busy and len(doomed) == len(session.workers):
                del self._sessions[name]
        self._forget(doomed)
        return session is not None

    def live(self) -> list[Session]:
        with self._lock:
            return [
                item
                for item in self._sessions.values()
                if item.busy or item.workers or item.history
            ]

    def sweep(self, *, everything: bool = False) -> None:
        idle = 0 if everything else self.settings.idle_timeout
        self._end_idle(
            [
                item
                for item in self._sessions.copy().values()
                if time.monotonic() - item.used >= idle
            ]
        )
        self.supply.sweep(idle)

    def fit_memory(self) -> None:
        """Drop the checkpoints that were used longest ago, until the rest fit the budget."""
        self._weighed = time.monotonic()
        with self._lock:
            sessions = sorted(self._sessions.values(), key=lambda item: (item.busy > 0, item.used))
            held = [(s, key, w) for s in sessions if not s.history for key, w in s.workers.items()]
        room, doomed = self.settings.checkpoint_memory_mb << 20, []
        for rank, (session, key, worker) in enumerate(reversed(held)):
            room -= worker.memory()
            if (room < 0 or rank >= _MOST_CHECKPOINTS) and not (session.busy and rank < 2):
                doomed.append((session, key))
        self._forget(doomed)

    def close(self) -> None:
        self._closing.set()
        for name in list(self._sessions):
            self.end(name)
        self.supply.close()

    def _evict(self) -> None:
        with self._lock:
            live = [item for item in self._sessions.values() if item.workers or item.history]
        live = [session for session in live if session.name != LIBRARIES]
        live.sort(key=lambda session: session.used)
        idle = [session for session in live if not session.busy]
        self._end_idle(idle[: max(len(live) - self.settings.max_sessions, 0)])

    def _end_idle(self, sessions: list[Session]) -> None:
        with self._lock:
            ended = [
                item for item in sessions if not item.busy and self._sessions.get(item.name) is item
            ]
            for session in ended:
                del self._sessions[session.name]
        self._forget([(session, key) for session in ended for key in list(session.workers)])

    def _forget(self, places: list[tuple[Session, str]]) -> None:
        with self._lock:
            workers = [session.workers.pop(key, None) for session, key in places]
        for worker in filter(None, workers):
            worker.close()

    def _keep_watch(self) -> None:
        swept = checked = time.monotonic()
        while not self._closing.wait(
            min(self.settings.liveness_interval, self.settings.sweep_interval, 1)
        ):
            now = time.monotonic()
            if now - checked >= self.settings.liveness_interval:
                checked = now
                with self._lock:
                    held = [
                        (s, key, w) for s in self._sessions.values() for key, w in s.workers.items()
                    ]
                self._forget(
                    [(session, key) for session, key, worker in held if not worker.alive()]
                )
            if now - swept >= self.settings.sweep_interval:
                swept = now
                self.sweep()
