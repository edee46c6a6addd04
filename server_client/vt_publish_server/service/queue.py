"""Jobs, and the bounded queue in which they wait. Who may see or start one is in `jobs`.

A job is in the registry before anyone hears of it, so after a crash it shows as interrupted. It
is cancelled when the last of those who asked for it has left.
"""

from __future__ import annotations

import contextlib
import json
import logging
import secrets
import threading
import time
from collections import Counter, deque
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Any

from vt_publish.errors import VtError
from vt_publish_server.access import Refusal, explain_to_visitors
from vt_publish_server.models import Outcome
from vt_publish_server.registry import Registry, now

Event = dict[str, Any]
Around = Callable[[threading.Event], contextlib.AbstractContextManager[object]]

UNFINISHED = ("queued", "running")

_log = logging.getLogger("vt_publish_server")
_ENDINGS = {"cancelled": "cancelled", "interrupted": "interrupted"}  # States, by error code.
_CANCELLED = VtError("the run was cancelled", "cancelled", "Ask for it again.")
_INTERRUPTED = VtError("the server stopped during the run", "interrupted", "Ask for it again.")
_MOST_EVENTS = 200
_MOST_JOBS_KEPT = 100_000


@dataclass(eq=False, kw_only=True)
class Job:
    id: str = field(default_factory=lambda: secrets.token_hex(8))
    label: str = ""
    author: str = ""  # Empty for an anonymous visitor.
    workflows: list[int] = field(default_factory=list)
    asked: list[dict[str, Any]] = field(default_factory=list)  # Versions and parameters.
    state: str = "queued"
    created: str = field(default_factory=now)
    started: str | None = None
    ended: str | None = None
    error: VtError | None = None
    results: list[dict[str, Any]] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.outcomes: list[Outcome] = []  # Only for those who followed it while it ran.
        self.events: deque[Event] = deque(maxlen=_MOST_EVENTS)
        self.modules: dict[str, dict[str, Any]] = {}  # The state of each module, by its id.
        self.holders: Counter[str] = Counter()
        self.cancelled = threading.Event()
        self.why: VtError | None = None
        self.lock = threading.RLock()
        self._listeners: list[Callable[[Event], None]] = []

    @property
    def finished(self) -> bool:
        return self.state not in UNFINISHED

    def emit(self, event: Event) -> None:
        with self.lock:
            if event["event"] == "state":
                self.events.append(event)
            elif event["event"] == "modules":
                self.modules |= event["modules"]
            for listener in self._listeners:
                listener(event)

    def follow(self, listener: Callable[[Event], None]) -> Callable[[], None]:
        """Hear of the steps so far, and of all that follows. Returns how to stop."""
        with self.lock:
            for event in (self.status(), *self.events, *[self.ending()] * self.finished):
                listener(event)
            self._listeners.append(listener)

        def stop() -> None:
            with self.lock:
                self._listeners.remove(listener)

        return stop

    def stop(self, why: VtError) -> None:
        with self.lock:
            self.why = why
            self.cancelled.set()

    def go_on(self) -> None:
        """An engine that fails sets `cancelled`, to end its threads. That stops no job."""
        with self.lock:
            if self.why is None:
                self.cancelled.clear()

    def conclude(self, outcomes: list[Outcome], error: VtError | None = None) -> None:
        """`error` ended the whole job. It has also failed if any one reference has.

        An output that is withheld from a visitor is no failure of a run that gave them another.
        """
        errors = [item.error for item in outcomes if item.error]
        if any(item.made for item in outcomes):
            errors = [item for item in errors if item.code != "unauthorised"]
        self.outcomes, self.results = outcomes, [item.to_json() for item in outcomes]
        self.error = error or next(iter(errors), None)
        self.ended = now()
        self.state = _ENDINGS.get(self.error.code, "failed") if self.error else "done"

    def status(self) -> Event:
        return {"event": "job", "id": self.id, "state": self.state}

    def ending(self) -> Event:
        if self.error and not self.results:
            return {"event": "failed", "error": self.error.to_json()}
        return {"event": "done", "result": self.to_json()}

    def to_json(self) -> dict[str, Any]:
        with self.lock:
            steps = {item["step"]: item for item in self.events if not item["minor"]}
            return {
                **{name: getattr(self, name) for name in self.__dataclass_fields__},
                "error": self.error and self.error.to_json(),
                "modules": dict(self.modules),
                "progress": [f"{item['label']}: {item['state']}" for item in steps.values()],
            }

    @classmethod
    def from_row(cls, state: str, text: str) -> Job:
        data = {**json.loads(text), "state": state}
        del data["progress"]
        modules, error = data.pop("modules"), data["error"] and VtError.from_json(data["error"])
        job = cls(**{**data, "error": _INTERRUPTED if state == "interrupted" else error})
        job.modules = modules
        return job


class Queue:
    def __init__(self, registry: Registry, running: int, waiting: int, around: Around) -> None:
        self._registry, self._around = registry, around
        self._places = running + waiting
        self._threads = ThreadPoolExecutor(running, "job")
        self._active: dict[str, Job] = {}  # By what was asked.
        self._unsaved: dict[str, Job] = {}  # They ended while the disk was full. By id.
        self._lock = threading.RLock()
        self._closing = threading.Event()
        self._usual = 5.0  # Seconds that a job takes.
        mark_interrupted(registry)
        threading.Thread(target=self._keep_watch, daemon=True).start()

    def join(self, key: str, holder: str) -> Job | None:
        with self._lock:
            job = self._active.get(key)
            if job is None or job.cancelled.is_set():
                return None
            job.holders[holder] += 1
            return job

    def submit(
        self,
        key: str,
        holder: str,
        job: Job,
        work: Callable[[Job], list[Outcome]],
        *,
        limit: float | None,
        admit: Callable[[], None],
    ) -> Job:
        """This job, or one for the same `key`. `admit` may still refuse a new one."""
        with self._lock:
            if same := self.join(key, holder):
                return same
            # Anonymous visitors get half of the places, so they cannot shut the members out.
            rivals = [item for item in self._active.values() if not (job.author or item.author)]
            if len(self._active) >= self._places or len(rivals) >= max(self._places // 2, 1):
                raise _busy("the server's queue is full", self._usual)
            if self._closing.is_set():
                raise _busy("the server is stopping", 10)
            admit()
            self._record(job)
            job.holders[holder] += 1
            if leaving := self._active.get(key):
                self._active[leaving.id] = leaving
            self._active[key] = job
            self._threads.submit(self._run, job, work, limit)
        return job

    def find(self, name: str) -> Job | None:
        active = (job for job in self._active.copy().values() if job.id == name)
        return next(active, None) or self._unsaved.get(name)

    @contextlib.contextmanager
    def paused(self) -> Iterator[set[int]]:
        """No job joins the queue meanwhile. Gives the workflows of those that are in it."""
        with self._lock:
            yield {number for job in self._active.values() for number in job.workflows}

    def leave(self, job: Job, holder: str, *, wholly: bool = False) -> None:
        with self._lock:
            job.holders[holder] -= job.holders[holder] if wholly else 1
            if not +job.holders:
                self.cancel(job)

    def cancel(self, job: Job, why: VtError = _CANCELLED) -> None:
        with self._lock:
            if not job.finished and job.why is None:
                job.stop(why)
                if job.state == "queued":
                    self._finish(job, [], why)

    def close(self) -> None:
        with self._lock:
            self._closing.set()
            for job in list(self._active.values()):
                self.cancel(job, _INTERRUPTED)
        self._threads.shutdown()

    def _run(self, job: Job, work: Callable[[Job], list[Outcome]], limit: float | None) -> None:
        with self._lock:
            if job.finished:
                return
            job.state, job.started = "running", now()
        late = VtError(f"the run took more than the server's limit of {limit or 0:g} s", "timeout")
        timer, start = threading.Timer(limit or 0, self.cancel, (job, late)), time.monotonic()
        outcomes: list[Outcome] = []
        error = None
        try:
            self._save(job)
            job.emit(job.status())
            if limit:
                timer.start()
            with self._around(job.cancelled):
                outcomes = work(job)
        except Exception as failure:
            with contextlib.suppress(VtError):
                self._notice_cancellations()
            is_stopped = job.cancelled.is_set()
            error = (job.why or _CANCELLED) if is_stopped else explain_to_visitors(failure)
        timer.cancel()
        self._usual += (time.monotonic() - start - self._usual) / 4
        self._finish(job, outcomes, error)

    def _finish(self, job: Job, outcomes: list[Outcome], error: VtError | None) -> None:
        with self._lock, job.lock:
            job.conclude(outcomes, error)
            try:
                self._save(job)
            except VtError:
                self._unsaved[job.id] = job
            finally:
                self._active = {key: item for key, item in self._active.items() if item is not job}
                job.emit(job.ending())

    def _record(self, job: Job) -> None:
        with self._registry.writing() as database:
            row = (job.id, job.state, json.dumps(job.to_json()))
            last = database.execute("INSERT INTO jobs VALUES (?, ?, 0, ?)", row).lastrowid or 0
            database.execute("DELETE FROM jobs WHERE rowid <= ?", (last - _MOST_JOBS_KEPT,))
            oldest = "SELECT max(rowid) - ? FROM runs"
            database.execute(f"DELETE FROM runs WHERE rowid <= ({oldest})", (_MOST_JOBS_KEPT,))
            database.executemany(
                "INSERT INTO runs SELECT id, ? FROM workflows WHERE id = ?",
                [(job.id, number) for number in job.workflows],
            )

    def _save(self, job: Job) -> None:
        statement = "UPDATE jobs SET state = ?, data = ? WHERE id = ?"
        self._registry.write(statement, job.state, json.dumps(job.to_json()), job.id)
        facts = {"job": job.id, "state": job.state, "who": job.author, "workflows": job.workflows}
        _log.info("job", extra={"facts": {**facts, "error": job.error and job.error.code}})

    def _keep_watch(self) -> None:
        while not self._closing.wait(0.25):
            with contextlib.suppress(VtError):
                if self._active:
                    self._notice_cancellations()
                for job in self._unsaved.copy().values():
                    self._save(job)
                    del self._unsaved[job.id]

    def _notice_cancellations(self) -> None:
        """The operator's commands are another process, and cancel a job through the registry."""
        query = "SELECT id FROM jobs WHERE state IN (?, ?) AND cancelled"
        for (name,) in self._registry.query(query, *UNFINISHED):
            if job := self.find(name):
                self.cancel(job)


def mark_interrupted(registry: Registry) -> None:
    """For when no server is running what the registry has as unfinished."""
    registry.write("UPDATE jobs SET state = 'interrupted' WHERE state IN (?, ?)", *UNFINISHED)


def _busy(message: str, seconds: float) -> Refusal:
    wait = min(max(round(seconds), 1), 60)
    return Refusal(429, message, f"Try again in {wait} s.", "busy", wait)
