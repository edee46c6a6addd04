"""Asking for results, and following the jobs that make them."""

from __future__ import annotations

import contextlib
from collections import deque
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from vt_publish.answers import Target
from vt_publish.errors import Location, VtError, suggest
from vt_publish.literals import literal
from vt_publish.references import Reference, make_reference
from vt_publish.results import digest
from vt_publish.workflows.versions import History
from vt_publish_client.remote.wire import Ask, Query, Reply, Workspace
from vt_publish_server.access import Refusal, Visitor, not_found
from vt_publish_server.models import WORKSPACE, Made, Outcome, Workflow
from vt_publish_server.registry import Registry
from vt_publish_server.service import asking
from vt_publish_server.service.parameters import check_value, from_form
from vt_publish_server.service.queue import Job, Queue
from vt_publish_server.service.rates import RateLimit
from vt_publish_server.service.running import MustRun, Running, Task
from vt_publish_server.service.site import Site
from vt_publish_server.service.storage import Storage
from vt_publish_server.service.workflows import Workflows, require_history

WEB = Target(formats=("png", "svg", "jpg", "pdf"), interactive=True, pages=False)

_MOST_PUBLIC_ASKS = 200
_MOST_INSTANT = 256


class Jobs:
    def __init__(
        self, site: Site, workflows: Workflows, storage: Storage, running: Running, queue: Queue
    ) -> None:
        self._site, self._workflows, self._storage = site, workflows, storage
        self._running, self._queue = running, queue
        self._rate = RateLimit(site.settings.public_runs_per_minute)
        self._instant: deque[Job] = deque(maxlen=_MOST_INSTANT)  # They ran nothing.

    def ask(
        self,
        visitor: Visitor,
        wfid: str | int,
        *,
        params: Mapping[str, Any] | None = None,
        value: str | None = None,
        **options: object,
    ) -> Reference:
        """`options` are those of a document. `params` holds values, or text as typed in a form.

        `value` is an expression, to have in the place of an output.
        """
        workflow = self._site.workflow(visitor, wfid)
        given = {name: f"{{{text}}}" for name, text in options.items() if text not in (None, "")}
        reference = make_reference(
            {**given, "wfid": str(workflow.id)},
            origin=Location(workflow.name),
            folder=Path(),
            kind="value" if value else "source",
            code=value or "",
        )
        if reference.source != str(workflow.id) or reference.inputs:
            raise Refusal(400, "a request cannot name a file on the server")
        if not params:
            return reference
        version = self._workflows.history(visitor, wfid).find(reference.version, tag=reference.tag)
        offered = self._workflows.parameters(visitor, wfid, version, reference.workflow)
        known, literals = {item.name: item for item in offered}, {}
        for name, typed in params.items():
            if name not in known:
                message = f'{workflow.name} has no parameter "{name[:80]}"'
                raise VtError(message, "unknown-parameter", suggest(name, known, "parameters"))
            meant = from_form(known[name], typed)
            check_value(known[name], meant, strictly=False)
            literals[name] = literal(repr(meant))
        return replace(reference, params=tuple(sorted(literals.items())))

    def start(
        self,
        visitor: Visitor,
        references: Sequence[Reference],
        target: Target = WEB,
        *,
        force: bool = False,
    ) -> Job:
        """The job goes on until it ends or is cancelled, with or without anyone following it.

        Unlike a document, it gets what a source printed if that made no figure.
        """
        asks = tuple(Ask(reference=reference, force=force) for reference in references)
        return self.answer(visitor, Query(build="", asks=asks, target=target), lenient=True)

    def answer(self, visitor: Visitor, query: Query, *, lenient: bool = False) -> Job:
        """One job for a whole document. Raises if all its references are refused for one reason."""
        refused: dict[int, Outcome] = {}
        tasks = self._tasks(visitor, query, refused)
        for task in tasks:
            task.lenient = lenient
            if not (self._running.recall(task) or task.workspace):
                self._running.admit(task)
                if any(
                    {"showtree", "showworkflow"} & a.reference.flags for a in task.asks.values()
                ):
                    self._rate.charge(visitor)
        refused |= {i: item for task in tasks for i, item in task.outcomes.items() if item.error}
        errors = [item.error for item in refused.values() if item.error]
        if len(errors) == len(query.asks) and len(set(map(str, errors))) == 1:
            raise errors[0]

        def work(job: Job | None) -> list[Outcome]:
            for task in tasks:
                if task.asks:
                    self._running.answer(task, job)
            found = refused | {i: item for task in tasks for i, item in task.outcomes.items()}
            return [found[index] for index in range(len(query.asks))]

        job = _describe(visitor, tasks)
        asked = [(task.key, task.asks, task.workspace and visitor.name) for task in tasks]
        key = digest(repr(asked), [*refused], [*map(str, errors)], length=64)
        if same := self._queue.join(key, visitor.identity):
            return same
        with contextlib.suppress(MustRun):
            job.conclude(work(None))
            self._instant.append(replace(job))
            return job
        self._check_may_run(visitor, tasks)
        settings = self._site.settings
        return self._queue.submit(
            key,
            visitor.identity,
            job,
            work,
            limit=settings.time_limit if visitor.may("run") else settings.public_time_limit,
            admit=lambda: self._rate.charge(visitor),
        )

    def get(self, visitor: Visitor, id: str) -> Job:
        """Without a token, only a job that was started without one, on what is still public."""
        job = self._queue.find(id) or next((j for j in self._instant.copy() if j.id == id), None)
        query = "SELECT state, data FROM jobs WHERE id = ?"
        for row in () if job else self._site.registry.query(query, id):
            job = Job.from_row(*row)
        if job is None or (visitor.anonymous and (job.author or not self._is_public(job))):
            raise not_found(visitor, "job")
        return job

    def recent(
        self, visitor: Visitor, wfid: str | int | None = None, limit: int = 50
    ) -> list[dict[str, Any]]:
        """The jobs that had to run, newest first: a workflow's, or with a token, all."""
        if wfid is None:
            visitor.require("read")
            return recent_jobs(self._site.registry, limit)
        query = "SELECT state, data FROM runs JOIN jobs ON jobs.id = job WHERE workflow = ?"
        number = self._site.workflow(visitor, wfid).id
        rows = self._site.registry.query(f"{query} ORDER BY runs.rowid DESC LIMIT ?", number, limit)
        jobs = [Job.from_row(*row) for row in rows]
        if visitor.anonymous:
            jobs = [_for_the_public(job, number) for job in jobs]
        return [job.to_json() for job in jobs]

    def cancel(self, visitor: Visitor, id: str) -> Job:
        """A run that others share goes on for them, unless the visitor may publish."""
        job = self.get(visitor, id)
        if visitor.may("publish"):
            self._queue.cancel(job)
        elif job.holders[visitor.identity] > 0:
            self._queue.leave(job, visitor.identity, wholly=True)
        elif not job.finished:
            raise Refusal(403, "someone else started that run", code="denied")
        return job

    def leave(self, visitor: Visitor, job: Job) -> None:
        """The visitor no longer waits for a job that it started."""
        if not job.finished:
            self._queue.leave(job, visitor.identity)

    def _tasks(self, visitor: Visitor, query: Query, refused: dict[int, Outcome]) -> list[Task]:
        visitor.limit(len(query.asks), _MOST_PUBLIC_ASKS, "references")
        visitor.limit(query.target.dense or 0, asking.MOST_PUBLIC_DPI, "dpi")
        tasks: dict[int, Task] = {}
        own = self._workspace(visitor, query.workspace) if query.workspace else None
        for index, ask in enumerate(query.asks):
            try:
                is_own = own is not None and not ask.is_shared
                wfid = own.id if own and is_own else ask.reference.wfid or ""
                workflow = self._site.workflow(visitor, wfid)
                if not is_own:
                    require_history(workflow)
            except Refusal as refusal:
                refused[index] = Outcome(reply=Reply(error=refusal))
                continue
            task = Task(
                visitor=visitor,
                workflow=workflow,
                target=query.target,
                look=query.look,
                build=query.build if visitor.may("run") else None,
                workspace=query.workspace if is_own else None,
            )
            tasks.setdefault(workflow.id, task).asks[index] = ask
        return list(tasks.values())

    def _workspace(self, visitor: Visitor, workspace: Workspace) -> Workflow:
        self._storage.admit(visitor)
        self._running.projects.check_files("", workspace.files)
        name = f"{visitor.name}/{workspace.id}"
        with self._site.lock(self._site.folder):
            with contextlib.suppress(Refusal):
                return self._site.workflow(visitor, name)
            workflow = self._site.insert(name, "", WORKSPACE, visitor.name)
            workflow.project.mkdir(parents=True, exist_ok=True)
            self._site.describe(workflow, History(workflow=name))
        return workflow

    def _check_may_run(self, visitor: Visitor, tasks: list[Task]) -> None:
        for task in () if visitor.may("run") else tasks:
            with self._site.catalogue(task.workflow.project) as catalogue:
                for ask in task.asks.values():
                    asking.check_public(visitor, task.workflow, ask.reference, catalogue)
        self._storage.require_room(0 if visitor.may("run") else self._storage.margin)

    def _is_public(self, job: Job) -> bool:
        query = "SELECT 1 FROM workflows WHERE id = ? AND public"
        return all(self._site.registry.query(query, number) for number in job.workflows)


def made_by(job: Job) -> Made:
    """The result of a finished job for one reference, or its error."""
    if job.error is not None:
        raise job.error
    assert job.outcomes[0].made is not None
    return job.outcomes[0].made


def recent_jobs(registry: Registry, limit: int) -> list[dict[str, Any]]:
    rows = registry.query("SELECT state, data FROM jobs ORDER BY rowid DESC LIMIT ?", limit)
    return [Job.from_row(*row).to_json() for row in rows]


def _describe(visitor: Visitor, tasks: list[Task]) -> Job:
    asked = [
        {
            "wfid": task.workflow.id,
            "version": ask.reference.version,
            "params": dict(ask.reference.params),
        }
        for task in tasks
        for ask in task.asks.values()
    ]
    return Job(
        label=", ".join(task.workflow.name for task in tasks),
        author=visitor.name,
        workflows=[task.workflow.id for task in tasks],
        asked=asked[:20],
    )


def _for_the_public(job: Job, number: int) -> Job:
    """Only when it ran, on which version, and how that ended. Its id would lead to its results."""
    asked = [{**item, "params": {}} for item in job.asked if item["wfid"] == number]
    shown = replace(job, id="", label="", workflows=[number], asked=asked, error=None, results=[])
    return replace(shown, author="a member" * bool(job.author))
