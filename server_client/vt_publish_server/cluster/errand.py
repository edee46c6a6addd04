"""Taking one share of a batch to one worker, and seeing it through."""

from __future__ import annotations

import contextlib
import secrets
import stat
import sys
import threading
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from vt_publish.disk import Disk
from vt_publish.engine.attempts import Emit
from vt_publish.engine.lookup import Lookup, view_of
from vt_publish.engine.selection import Needs, select
from vt_publish.errors import VtError
from vt_publish.freshness import Freshness
from vt_publish.store.database import Store
from vt_publish.store.runs import Run
from vt_publish.workflows.jobs import Batch, Caller, Job
from vt_publish_server import schemas
from vt_publish_server.cluster.environments import Environments
from vt_publish_server.cluster.intake import Failure, Intake, checking
from vt_publish_server.cluster.link import Link, Lost
from vt_publish_server.cluster.listing import Listing
from vt_publish_server.cluster.shift import Assignment
from vt_publish_server.cluster.transfer import PARCEL, Piece, read_pieces
from vt_publish_server.logs import log
from vt_publish_server.schemas import SHA256, TRUTH, array, text, whole
from vt_publish_server.settings import ServerSettings

_STOPPING = 20  # Seconds for which a cancelled worker is waited for.
_EVENT = {
    "type": "object",
    "required": ["event", "step", "label"],
    "properties": {
        "event": {"not": {"enum": ["job", "done", "failed"]}},  # Only the server says those.
        "step": text(),
        "label": text(10_000),
    },
    "if": {"properties": {"event": {"const": "state"}}},
    "then": {"required": ["state", "minor"], "properties": {"state": text(20), "minor": TRUTH}},
}
_PIECES = array({"prefixItems": [SHA256, whole(0, 1 << 60), whole(0, PARCEL)]}, 1 << 30)


@dataclass(frozen=True, slots=True, kw_only=True)
class Base:
    """What all of a server's errands share."""

    link: Link
    settings: ServerSettings
    environments: Environments
    disk: Disk


@dataclass(frozen=True, slots=True, kw_only=True)
class Done:
    failures: list[Failure | None]  # One for each job.
    written: Sequence[str] = ()
    random: bool = False  # Its workflows' modules might come out differently on another worker.


class Errand:
    def __init__(
        self, base: Base, address: str, store: Store, batch: Batch, listing: Listing
    ) -> None:
        self._base, self._address, self._store = base, address, store
        self._batch, self._listing = batch, listing
        self._disk = Disk(store.project)
        self._name = secrets.token_hex(8)
        self._offered: dict[str, str] = {}
        self._sent = 0
        self._mishap: Exception | None = None

    def run(self, emit: Emit, cancelled: threading.Event) -> Done:
        """Raises `Lost` if nothing came of it, and it may be tried elsewhere."""
        base, nothing = self._base, Done(failures=[None] * len(self._batch.jobs))
        if (assignment := self._assignment()) is None:
            return nothing
        self._call("assign", assignment)
        report = self._follow(base.link.start(self._address, self._name), emit, cancelled)
        try:
            if report is None:
                return nothing
            most = base.settings.quota_mb << 20
            intake = Intake(
                self._store, self._disk, self._batch, self._listing, base.environments, most
            )
            failures = intake.take(report, self._read)
        finally:
            self._dismiss()
        facts = {"worker": self._address, "runs": len(report["runs"]), "sent": self._sent}
        log.info("ran", extra={"facts": facts})
        return Done(failures=failures, written=list(report["written"]), random=report["random"])

    def _assignment(self) -> Assignment | None:
        """None if another batch has meanwhile run all that is needed."""
        batch, store, settings = self._batch, self._store, self._base.settings
        lookups: dict[str, Lookup] = {}
        for job in batch.jobs:
            if view_of(job) not in lookups:
                caller = batch.caller
                freshness = Freshness(self._disk, caller.python, caller.environ, job.pinned)
                lookups[view_of(job)] = Lookup(
                    store, freshness, batch.steps, batch.jobs, batch.build, job.scratch
                )
        if not any(_must_run(job, lookups[view_of(job)]) for job in batch.jobs):
            return None
        found = (lookup.run(key) for lookup in lookups.values() for key in batch.steps)
        runs: dict[str, Run] = {run.token: replace(run, private=()) for run in found if run}
        sizes = {}
        for sha256 in (name for run in runs.values() for name in run.files):
            with contextlib.suppress(OSError):
                sizes[sha256] = store.path(sha256).stat().st_size
                self._offered[sha256] = str(store.path(sha256))
        python = batch.caller.python
        is_named = python in settings.environments.values() or python != sys.executable
        return Assignment(
            batch=replace(batch, caller=Caller(python="", environ={})),
            listing=self._listing,
            runs=list(runs.values()),
            sizes=sizes,
            python=python if is_named else None,
            variables=settings.variables,
            kernels=settings.kernels,
        )

    def _follow(self, task: Any, emit: Emit, cancelled: threading.Event) -> dict[str, Any] | None:
        """The report, or None if the batch was cancelled and there is none."""
        deadline = None
        try:
            while deadline is None or time.monotonic() < deadline:
                if cancelled.is_set():
                    deadline = deadline or time.monotonic() + _STOPPING
                if self._mishap:
                    raise self._mishap
                if task.status in ("error", "cancelled", "lost"):
                    raise Lost
                news = self._call("news", deadline is not None)
                with checking():
                    schemas.check(news["events"], array(_EVENT, 1 << 20))
                    questions = [(int(n), topic, asked) for n, topic, asked in news["questions"]]
                    error = VtError.from_json(news["error"]) if "error" in news else None
                    for event in news["events"]:
                        emit(event)
                for question in questions:  # Hashing a large file must not hold up the news.
                    threading.Thread(target=self._answer, args=question, daemon=True).start()
                if error is not None:
                    raise error
                if "report" in news:
                    report: dict[str, Any] = news["report"]
                    return report
                if "stopped" in news:
                    if deadline is None:
                        raise Lost
                    break
        except BaseException:
            self._dismiss()
            raise
        finally:
            task.release()
        return None

    def _answer(self, number: int, topic: str, asked: Any) -> None:
        try:
            with checking():
                answer = self._hashes(asked) if topic == "hashes" else self._pieces(asked)
            self._call("answer", number, answer)
        except (Lost, VtError) as error:
            self._mishap = error

    def _hashes(self, paths: list[str]) -> dict[str, tuple[str, int]]:
        found, disk = {}, self._base.disk
        for path in paths:
            is_plain = stat.S_ISREG(self._listing.files[path].mode)
            if is_plain and (hashes := disk.hashes(path)) and (status := disk.status(path)):
                found[path] = (hashes[0], status[1])
                self._offered[hashes[0]] = path
        return found

    def _pieces(self, pieces: list[Piece]) -> bytes:
        schemas.check(pieces, _PIECES)
        if (size := sum(length for _, _, length in pieces)) > PARCEL:
            raise VtError("it asks for too much at once")
        self._sent += size
        return read_pieces(pieces, self._offered)

    def _read(self, pieces: Sequence[Piece]) -> bytes:
        content = self._call("read", pieces)
        return content if isinstance(content, bytes) else b""

    def _call(self, method: str, *arguments: Any) -> Any:
        return self._base.link.call(self._address, method, self._name, *arguments)

    def _dismiss(self) -> None:
        """A worker that does not hear this gives the shift up when its lease ends."""

        def tell() -> None:
            with contextlib.suppress(Lost, VtError):
                self._call("dismiss")

        threading.Thread(target=tell, daemon=True).start()


def _must_run(job: Job, lookup: Lookup) -> bool:
    try:
        return isinstance(select(job, lookup), Needs)
    except VtError:  # The client will meet it too, and knows the place.
        return False
