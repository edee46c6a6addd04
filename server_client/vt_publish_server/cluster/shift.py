"""One share of a batch, on a worker: from the server's files and good runs to the new runs.

A worker cannot call the server. The server keeps asking for news, which holds the engine's events,
the worker's questions about files, and in the end the report.
"""

from __future__ import annotations

import itertools
import logging
import os
import tempfile
import threading
import time
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from vt_publish.errors import VtError, as_vt_error
from vt_publish.project import within
from vt_publish.runtime.view import View
from vt_publish.settings import KernelSettings
from vt_publish.store.database import Store
from vt_publish.store.runs import Run
from vt_publish.workflows.jobs import Batch
from vt_publish_server.cluster.listing import Listing
from vt_publish_server.cluster.reporting import Reporter
from vt_publish_server.cluster.transfer import Piece, download

if TYPE_CHECKING:
    from vt_publish_server.cluster.worker import Host

_LEASE = 30  # Seconds without a word from the server, after which its run is stopped.
_LONGEST_SILENCE = 0.5
_MOST_EVENTS = 10_000


@dataclass(frozen=True, slots=True, kw_only=True)
class Assignment:
    batch: Batch  # With an empty caller: the worker has its own.
    listing: Listing
    runs: list[Run]  # The server's good runs of these steps, without their private inputs.
    sizes: dict[str, int]  # Of the stored files that those name.
    python: str | None  # None for the worker's own.
    variables: dict[str, str]
    kernels: KernelSettings


class Abandoned(Exception):
    """Nobody will answer, or wants the answer."""


class Shift:
    def __init__(self, host: Host, assignment: Assignment) -> None:
        self._host, self._assignment, self.listing = host, assignment, assignment.listing
        self._view = View(host.mirror.root, self.listing.project)
        self.offered: dict[str, str] = {}  # The files of the report, by hash.
        self.abandoned, self._cancelled = threading.Event(), threading.Event()
        self._changed = threading.Condition()
        self._events: deque[dict[str, Any]] = deque(maxlen=_MOST_EVENTS)
        self._questions: list[tuple[int, str, Any]] = []
        self._answers: dict[int, Any] = {}
        self._numbers = itertools.count()
        self._ending: dict[str, Any] = {}  # The "report", an "error", or "stopped".
        self._started = False
        self.renew()

    # The server's side of the conversation

    def renew(self) -> None:
        self._heard = time.monotonic()

    def is_forgotten(self) -> bool:
        return time.monotonic() - self._heard > _LEASE

    def news(self, cancel: bool) -> dict[str, Any]:
        with self._changed:
            if cancel:
                self._cancel()
            self._changed.wait_for(
                lambda: self._events or self._questions or self._ending, _LONGEST_SILENCE
            )
            events, questions, self._questions = list(self._events), self._questions, []
            self._events.clear()
            ending = {"stopped": True} if self.abandoned.is_set() else self._ending
            return {"events": events, "questions": questions, **ending}

    def answer(self, number: int, answer: Any) -> None:
        with self._changed:
            self._answers[number] = answer
            self._changed.notify_all()

    def abandon(self) -> None:
        with self._changed:
            self.abandoned.set()
            self._cancel()

    def _cancel(self) -> None:
        self._cancelled.set()
        if not self._started:
            self._ending = {"stopped": True}
        self._changed.notify_all()

    # The worker's side

    def hashes(self, paths: Sequence[str]) -> dict[str, tuple[str, int]]:
        found: dict[str, tuple[str, int]] = self._ask("hashes", paths)
        return found

    def read(self, pieces: Sequence[Piece]) -> bytes:
        return bytes(self._ask("read", pieces))

    def fill(self, place: str) -> bool:
        """Have a placeholder filled, or with no place, all."""
        path = self._view.outer(place) if place else None
        is_ours = path is None or path in self.listing.files
        return is_ours and not self._ending and self._host.mirror.fill(self, path)

    def _ask(self, topic: str, question: Any) -> Any:
        with self._changed:
            number = next(self._numbers)
            self._questions.append((number, topic, question))
            self._changed.notify_all()
            self._changed.wait_for(
                lambda: number in self._answers or self._cancelled.is_set() or self._ending
            )
            if number not in self._answers:
                raise Abandoned
            return self._answers.pop(number)

    def _emit(self, event: dict[str, Any]) -> None:
        with self._changed:
            self._events.append(event)
            self._changed.notify_all()

    def run(self) -> None:
        with self._changed:
            if self._started or self._ending:
                return
            self._started = True
        ending: dict[str, Any]
        try:
            ending = {"report": self._run()}
        except Abandoned:
            ending = {"stopped": True}
        except (VtError, OSError) as error:
            ending = {"error": as_vt_error(error).to_json()}
        except Exception as error:
            logging.getLogger("distributed.worker").exception("A run of vt-publish failed")
            message = f"the worker failed with {type(error).__name__}"
            ending = {"error": VtError(message, "cluster", "See its log.").to_json()}
        with self._changed:
            self._ending = ending
            self._changed.notify_all()

    def _run(self) -> dict[str, Any]:
        host, assignment, place = self._host, self._assignment, self._host.mirror.place
        caller = host.caller(assignment)
        self._fetch_files(lazily=host.hears_accesses(caller))
        engine = host.engine(Path(place(self.listing.project)))
        self._adopt_runs(engine.services.store)
        jobs = [replace(job, inputs=tuple(map(place, job.inputs))) for job in assignment.batch.jobs]
        batch = replace(assignment.batch, caller=caller, jobs=tuple(jobs), archive_limit=-1)
        reporter = Reporter(engine.services, batch, host.mirror, self.listing, assignment.python)
        failures = engine.run(batch, self._emit, self._cancelled)
        engine.services.late.wait(set(batch.steps))
        self.offered = reporter.offered
        return reporter.report(failures)

    def _fetch_files(self, *, lazily: bool) -> None:
        """The engine itself reads the inputs that are declared, and those of earlier runs."""
        project, assignment = self.listing.project, self._assignment
        read = [path for job in assignment.batch.jobs for path in job.inputs]
        inputs = (item for run in assignment.runs for item in run.inputs)
        read += [os.path.join(project, item.path) for item in inputs if item.sha256]
        needed = {self._follow(os.path.normpath(path)) for path in read}
        self._host.mirror.update(
            self, lambda path: not lazily or within(path, project) or path in needed
        )

    def _follow(self, path: str) -> str:
        """Where a path leads on the server."""
        if path not in self.listing.files and (folder := os.path.dirname(path)) != path:
            path = os.path.join(self._follow(folder), os.path.basename(path))
        return self.listing.links.get(path, [path])[0]

    def _adopt_runs(self, store: Store) -> None:
        """The server's runs of these steps replace ours, so that a replay continues its sample."""
        assignment = self._assignment
        sizes = {name: n for name, n in assignment.sizes.items() if not store.path(name).exists()}
        with tempfile.TemporaryDirectory(dir=os.path.dirname(self._view.root)) as folder:
            for path in download(sizes, self.read, Path(folder)).values():
                store.take(path)
        own = {run.token: run for run in store.runs_of_steps(assignment.batch.steps)}
        store.remove_runs(own)
        for run in assignment.runs:
            private = own[run.token].private if run.token in own else ()
            store.add_run(replace(run, private=private), precious=False)
