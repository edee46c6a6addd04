"""Answering the references that concern one project, with the code that a local build uses.

The first attempt runs nothing: if anything is stale it gives up, and the work goes to the queue.
"""

from __future__ import annotations

import contextlib
import functools
import threading
from collections import OrderedDict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Protocol

from vt_publish.answers import Target
from vt_publish.engine.attempts import Emit
from vt_publish.engine.engine import Engine
from vt_publish.environment import require_python
from vt_publish.errors import VtError
from vt_publish.kernels.pool import Pool
from vt_publish.references import EVERYTHING, FIGURES
from vt_publish.results import digest
from vt_publish.stamps import Signature, settling_time, signature
from vt_publish.store.index import DAMAGED
from vt_publish.workflows.jobs import Batch, Caller
from vt_publish_client.build import Build
from vt_publish_client.remote.answering import answer
from vt_publish_client.remote.wire import Ask, Reply, Workspace
from vt_publish_server.access import Visitor
from vt_publish_server.models import Made, Outcome, Workflow
from vt_publish_server.service import asking, public
from vt_publish_server.service.indexes import Mended, using
from vt_publish_server.service.projects import Projects
from vt_publish_server.service.queue import Job
from vt_publish_server.service.rates import Load
from vt_publish_server.service.results import Results
from vt_publish_server.service.site import Site
from vt_publish_server.service.storage import Storage
from vt_publish_server.service.workflows import source_at

_MOST_RECALLED = 256


class Runner(Protocol):
    """Where batches run. A runner leaves each batch's runs in the project's private store."""

    def run(
        self, project: Path, batch: Batch, emit: Emit, cancelled: threading.Event
    ) -> list[dict[str, Any] | None]:
        """As `Engine.run`."""

    def close(self) -> None: ...


class KernelRunner:
    """Runs batches on this machine. All projects draw on one pool of kernels."""

    def __init__(self, pool: Pool, engine: Callable[[Path], Engine] | None = None) -> None:
        self._pool = pool
        self._engine = engine or functools.lru_cache(16)(lambda project: Engine(project, pool))

    def run(
        self, project: Path, batch: Batch, emit: Emit, cancelled: threading.Event
    ) -> list[dict[str, Any] | None]:
        require_python(batch.caller.python, project)
        return self._engine(project).run(batch, emit, cancelled)

    def close(self) -> None:
        self._pool.close()


class MustRun(Exception):
    """The answer is not to be had without a place in the queue."""


class _Stopped(Exception):
    """The job was cancelled. Unlike a `VtError`, it is not taken for one reference's failure."""


class _Build(Build):
    """A build that sends its batches to a function, and runs as the server, not as its caller."""

    sender: Callable[[Batch], Any]
    own_caller: Caller | None

    def caller(self) -> Caller:
        return self.own_caller or super().caller()

    def send(self, batch: Batch) -> Any:
        return self.sender(batch)


@dataclass(kw_only=True)
class Task:
    """One request's references to one project."""

    visitor: Visitor
    workflow: Workflow
    target: Target
    look: bool
    build: str | None
    workspace: Workspace | None = None
    lenient: bool = False  # For a browser: for want of a figure, all that was shown will do.
    asks: dict[int, Ask] = field(default_factory=dict)  # By their place in the request.
    outcomes: dict[int, Outcome] = field(default_factory=dict)  # Refused ones are only here.
    key: str = ""  # Names the task as it was asked.
    watched: dict[str, Signature] = field(default_factory=dict)


class Running:
    def __init__(
        self, site: Site, storage: Storage, projects: Projects, results: Results, runner: Runner
    ) -> None:
        self._site, self._storage, self._results = site, storage, results
        self.projects, self.runner = projects, runner
        self.local_caller: Caller | None = None  # Whoever last opened the local pages.
        self._known: OrderedDict[str, Task] = OrderedDict()
        self._lock = threading.Lock()

    def recall(self, task: Task) -> bool:
        """Take the outcomes of an equal task, if nothing that decided them has been touched."""
        asked = (
            task.visitor.rights,
            task.visitor.link,
            task.workflow,
            task.asks,
            task.target,
            task.look,
            task.lenient,
        )
        task.key = digest(repr((*asked, task.workspace, self.local_caller)), length=64)
        with self._lock:
            if (known := self._known.get(task.key)) is None:
                return False
            self._known.move_to_end(task.key)
        if any(signature(path) != status for path, status in known.watched.items()):
            return False
        task.outcomes, task.asks = known.outcomes, {}
        return True

    def admit(self, task: Task) -> None:
        """Pin each reference to a version, and refuse those that the visitor may not ask for."""
        with self._site.catalogue(task.workflow.project) as catalogue:
            for index, ask in list(task.asks.items()):
                try:
                    reference = asking.pinned(task.visitor, task.workflow, ask.reference, catalogue)
                    if task.visitor.anonymous:
                        asking.check_public(task.visitor, task.workflow, reference, catalogue)
                    task.asks[index] = replace(ask, reference=reference)
                except VtError as error:
                    del task.asks[index]
                    task.outcomes[index] = Outcome(reply=Reply(error=error))
            if self._site.local and task.asks:  # The file may change before anyone looks.
                catalogue.record(source_at(catalogue, task.workflow, None).version)
            task.watched = catalogue.disk.watched

    def answer(self, task: Task, job: Job | None) -> None:
        """Without a job, raises `MustRun` if anything is stale."""
        workflow = task.workflow
        with self._furnished(task, job):
            sender = functools.partial(self._send, task, job)
            for is_last in (False, True):
                build = self.build(workflow, sender, look=task.look, id=task.build)
                try:
                    with using(build.store):
                        replies = self._replies(task, build)
                    break
                except Mended:
                    if is_last:
                        raise
            load = Load(task.visitor)
            for reply in replies:
                if reply.whole is not None:
                    load.add_tables(reply.whole.result)
            for (index, ask), reply in zip(task.asks.items(), replies, strict=True):
                task.outcomes[index] = self._outcome(task, ask, reply, build)
            if job is not None:
                self._results.complete_soon(workflow, task.outcomes.values())
        if job is None and not (build.always or task.workspace or self._site.local):
            self._remember(replace(task, watched=build.disk.watched | task.watched))
        task.asks = {}

    def build(
        self,
        workflow: Workflow,
        sender: Callable[[Batch], Any],
        *,
        look: bool = False,
        id: str | None = None,
    ) -> Build:
        """A build whose batches go to `sender`. Work with it while `using` its store."""
        self.projects.prepare(workflow)
        build, site = _Build(workflow.project, look=look, id=id), self._site
        build.settings, build.frozen = replace(build.settings, server="", run="local"), False
        build.sender = sender
        build.own_caller = (
            self.local_caller if site.local else site.settings.caller(workflow.environment)
        )
        return build

    def _replies(self, task: Task, build: Build) -> list[Reply]:
        wfid = None if task.workspace or self._site.local else task.workflow.id
        versions = task.workspace.kept() if task.workspace else ()
        asks = list(task.asks.values())
        replies = answer(build, asks, task.target, wfid=wfid, versions=versions)
        for place, ask in enumerate(asks if task.lenient else ()):
            if instead := _instead(task, ask, replies[place]):
                again = replace(ask, reference=replace(ask.reference, output=instead))
                (replies[place],) = answer(build, [again], task.target, wfid=wfid)
        for reply in replies:
            if reply.error and reply.error.code == DAMAGED:
                raise reply.error
        return replies

    def _send(self, task: Task, job: Job | None, batch: Batch) -> Any:
        if job is None:
            raise MustRun

        def emit(event: dict[str, Any]) -> None:
            if event["event"] == "state" or not task.visitor.anonymous:
                job.emit(event)

        if task.workspace is None:
            self.projects.verify(task.workflow)
        with self._storage.metered(task.workflow, job.stop):
            try:
                failures = self.runner.run(task.workflow.project, batch, emit, job.cancelled)
            except Exception:
                job.go_on()
                raise
        if job.cancelled.is_set():
            raise _Stopped
        return failures

    def _outcome(self, task: Task, ask: Ask, reply: Reply, build: Build) -> Outcome:
        visitor, workflow = task.visitor, task.workflow
        if visitor.anonymous:
            error = reply.error and public.failure(reply.error, ask.reference, workflow)
            reply = replace(reply, error=error, reasons=(), warnings=())
        if reply.whole is None:
            return Outcome(reply=reply)
        made = Made(
            workflow=workflow.id,
            version=reply.version,
            number=reply.number,
            entry=reply.whole,
            author=visitor.name,
            terms=asking.terms(workflow, reply),
            cited=not (visitor.anonymous or task.lenient),
            displays=reply.displays,
        )
        if visitor.anonymous and made.terms is None:
            linked = visitor.link and self._results.get(visitor, workflow.id, visitor.link)
            if not (linked and public.follows_from(made, linked, workflow)):
                return Outcome(reply=Reply(error=public.not_on_show(ask.reference)))
            made = replace(made, displays=linked.displays)
        self._results.keep(workflow, [made])
        made = self._results.linked(made)
        made = public.excerpt(made, made.displays) if visitor.anonymous else made
        statuses = {
            name: build.disk.status(str(build.store.path(name[:64]))) for name in made.files
        }
        sizes = {name: status[1] for name, status in statuses.items() if status}
        return Outcome(reply=replace(reply, page=made.page, plan=None), made=made, sizes=sizes)

    def _remember(self, task: Task) -> None:
        statuses = filter(None, task.watched.values())
        if not any(map(settling_time, statuses)) and not any(
            outcome.error for outcome in task.outcomes.values()
        ):
            with self._lock:
                self._known[task.key] = task
                while len(self._known) > _MOST_RECALLED:
                    self._known.popitem(last=False)

    @contextlib.contextmanager
    def _furnished(self, task: Task, job: Job | None) -> Iterator[None]:
        """A workspace holds its author's files as they were sent, for one request at a time."""
        if task.workspace is None:
            yield
            return
        lock = self._site.lock(task.workflow.project)
        while not lock.acquire(timeout=0.1):
            if job is None or job.cancelled.is_set():
                raise MustRun
        try:
            self.projects.replace(task.workflow, task.workspace.files, task.workspace.mirrors)
            yield
        finally:
            lock.release()


def _instead(task: Task, ask: Ask, reply: Reply) -> str | None:
    """The output to give a browser that named none, if the default will not do."""
    if ask.reference.output is not None or ask.reference.kind == "value":
        return None
    is_lacking = reply.error is not None and reply.error.code == "unknown-output"
    if not task.visitor.anonymous or EVERYTHING in task.workflow.outputs:
        return EVERYTHING if is_lacking else None
    is_closed = reply.whole is not None and not (public.is_on_show(reply) or task.visitor.link)
    return FIGURES if is_lacking or is_closed else None
