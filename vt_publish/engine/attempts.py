"""Executing single steps for one view of one batch, and remembering how each attempt went."""

from __future__ import annotations

import os
import re
import shutil
import tempfile
import threading
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from vt_publish.disk import Disk
from vt_publish.engine.demands import Demands
from vt_publish.engine.guesses import NATIVE_READERS
from vt_publish.engine.late import LateDrawing
from vt_publish.engine.recording import Lineage, Setting, gather_inputs, make_run
from vt_publish.engine.shown import Shown
from vt_publish.errors import Location, VtError
from vt_publish.kernels.execution import Execution, Request, execute, explain, place_frames
from vt_publish.kernels.pool import Pool
from vt_publish.kernels.transcript import Message
from vt_publish.kernels.workers import Worker
from vt_publish.project import PRIVATE_FOLDER
from vt_publish.results import Input, digest
from vt_publish.runtime.view import View
from vt_publish.store.database import Store
from vt_publish.store.runs import Run
from vt_publish.workflows.jobs import Batch, Job
from vt_publish.workflows.steps import Step

Emit = Callable[[dict[str, Any]], None]

_DEFAULT_RENDITIONS = ("pdf", "png")


@dataclass(frozen=True, slots=True, kw_only=True)
class Services:
    store: Store
    disk: Disk
    pool: Pool
    late: LateDrawing


@dataclass(frozen=True, slots=True)
class Failure:
    error: VtError
    inputs: tuple[Input, ...] = ()  # If one of these changes, it is worth another try.


@dataclass(frozen=True, slots=True, kw_only=True)
class Outcome:
    run: Run | None = None
    usable: bool = True  # The worker lives on.
    random: bool = False
    spoiled: bool = False  # The worker's state is not what the files on disk say.


class Attempts:
    def __init__(
        self,
        services: Services,
        batch: Batch,
        jobs: list[Job],
        seed: str,
        emit: Emit,
        cancelled: threading.Event,
    ) -> None:
        self.services, self.batch, self.jobs = services, batch, jobs
        self.seed, self.emit, self.cancelled = seed, emit, cancelled
        self.demands = Demands(batch.steps, jobs)
        self.pinned, self.scratch = jobs[0].pinned, jobs[0].scratch
        self.failures: dict[str, Failure] = {}
        self.count: Counter[str] = Counter()  # Runs for want of a good one, not replays.
        self.deaths: Counter[str] = Counter()
        self.spoiled: set[str] = set()
        self._views: dict[str, View] = {}
        self._lock = threading.Lock()

    def view(self, step: Step) -> View | None:
        """Each tree of steps gets a scratch view of its own, so variants never see each other."""
        if not self.scratch:
            return None
        *_, root = self.demands.chain(step.key)
        with self._lock:
            if root not in self._views:
                project = self.services.store.project
                folder = os.path.realpath(tempfile.mkdtemp(prefix="vt-view-"))
                self._views[root] = View(os.path.join(folder, "root"), str(project))
                files = {
                    os.path.normpath(project / name): text for name, text in self.pinned.items()
                }
                self._views[root].create(os.path.normpath(project / step.context.folder), files)
            return self._views[root]

    def drop_view(self, root: str) -> None:
        if view := self._views.pop(root, None):
            shutil.rmtree(os.path.dirname(view.root), ignore_errors=True)

    def place(self, step: Step, name: str) -> str:
        """Where the step finds a path of the project."""
        path = os.path.normpath(self.services.store.project / name)
        return view.inner(path) if (view := self.view(step)) else path

    def new_worker(self, step: Step) -> Worker:
        view = self.view(step)
        private = str(self.services.store.project / PRIVATE_FOLDER)
        watch = {"ignored": [private], "view": view and [view.root, view.project]}
        folder = Path(self.place(step, step.context.folder))
        return self.services.pool.supply.worker(
            self.batch.caller, step.context.kernel, folder, watch
        )

    def run(
        self,
        step: Step,
        worker: Worker,
        lineage: Lineage,
        good: Run | None,
        declared: set[str],
        *,
        again: bool = False,
        protect: str | None = None,
    ) -> Outcome:
        """Execute a step. `again` is for a replay of what has already run in this round."""
        request = self._request(step, worker, good, again, protect)
        disk = self.services.disk
        setting = Setting(
            step=step,
            request=request,
            kernel=worker.kernel,
            caller=self.batch.caller,
            lineage=lineage,
            view=self.view(step),
            pinned=list(self.pinned),
            declared={path: disk.status(path) for path in declared},
            repeated=self.count[step.key] > 0 or good is not None,
        )
        self.count[step.key] += good is None
        self.state(step, "running", replay=good is not None)

        def stream(message: Message) -> None:
            if message["type"] == "stream" and not again:
                self.emit({"event": "output", "step": step.key, "label": step.label, **message})

        execution = execute(
            worker,
            request,
            project=self.services.store.project,
            session=step.context.file or step.context.folder,
            timeout=self.demands.timeouts.get(step.key),
            cancelled=self.cancelled,
            stream=stream,
        )
        kept_folder = False
        try:
            outcome, shown = self._conclude(execution, setting, good, again)
            if outcome.run is not None and shown is not None and not again:
                self.services.store.add_run(outcome.run)
                kept_folder = self.services.late.collect(
                    outcome.run, shown.deferred, execution.folder, worker.kernel
                )
            ending = (
                "cancelled"
                if execution.end == "cancelled"
                else "complete"
                if outcome.run
                else "error"
            )
            self.state(step, ending if outcome.run or step.key in self.failures else "pending")
            return outcome
        finally:
            if not kept_folder:
                shutil.rmtree(execution.folder, ignore_errors=True)

    def state(self, step: Step, state: str, **more: Any) -> None:
        self.emit({"event": "state", "step": step.key, "label": step.label, "state": state, **more})

    def _request(
        self, step: Step, worker: Worker, good: Run | None, again: bool, protect: str | None
    ) -> Request:
        demands, context = self.demands, step.context
        wanted = demands.renditions.get(step.key, [])
        had = [
            name
            for item in (good.shown if good else ())
            for name in item["output"].get("files", ())
        ]
        spare = [name for name in dict.fromkeys((*_DEFAULT_RENDITIONS, *had)) if name not in wanted]
        view = self.view(step)
        last = all(self.batch.steps[key].branch for key in demands.children.get(step.key, ()))
        return Request(
            kind=step.kind,
            code=step.code,
            name=_name(step),
            project=self.place(step, "."),
            folder=self.place(step, context.folder),
            file=context.file and self.place(step, context.file),
            args=context.args,
            may_raise=step.may_raise,
            keep_figures=step.keep_figures,
            keep="all" if step.kind == "script" or step.key in demands.quoted else "mentioned",
            last=last and not step.branch,
            seed=digest(self.seed, step.key, length=32),
            wanted=wanted,
            spare=[] if again else spare,
            turn=self.services.late.turn(worker.kernel)
            if self.services.pool.settings.mode == "session"
            else None,
            specs=sorted({*demands.specs.get(step.key, ()), *(good.specs if good else ())}),
            depth=worker.depth,
            protect=protect,
            view=[view.root, view.project] if view else None,
            readers=NATIVE_READERS,
        )

    def _conclude(
        self, execution: Execution, setting: Setting, good: Run | None, again: bool
    ) -> tuple[Outcome, Shown | None]:
        step, (store, settings) = setting.step, (self.services.store, self.services.pool.settings)
        if execution.end == "died" and not self.deaths[step.key]:
            self.deaths[step.key] += 1
            return Outcome(usable=False), None
        gathered = (
            gather_inputs(execution, setting, self.services.disk) if execution.usable else None
        )
        if gathered and gathered[0].spoiled and step.key not in self.spoiled:
            self.spoiled.add(step.key)
            return Outcome(spoiled=True), None
        if execution.end != "complete" or gathered is None:
            inputs = (
                (*gathered[0].public, *gathered[0].private)
                if gathered and execution.end == "error"
                else ()
            )
            self.failures[step.key] = Failure(self._error(execution, setting), inputs)
            return Outcome(usable=execution.end == "error"), None
        shown = Shown(
            store,
            settings.output_limit,
            python=bool(setting.kernel.python),
            traceback=lambda lines: self._public_traceback(step, lines),
        )
        shown.add_messages(execution.transcript.messages(settings.output_limit, store.take))
        shown.add_written_images(
            self.place(step, name) for name in gathered[0].writes if not os.path.isabs(name)
        )
        epoch = good.epoch if good else f"{self.batch.build} {self.seed} {self.count[step.key]}"
        run = make_run(
            execution, setting, gathered, shown, store, build=self.batch.build, epoch=epoch
        )
        return Outcome(run=run, random=bool(execution.report.get("random"))), shown

    def _error(self, execution: Execution, setting: Setting) -> VtError:
        step, view = setting.step, setting.view
        chain = [self.batch.steps[key] for key in self.demands.chain(step.key)]
        cells = {_name(link): (link.origin, link.code) for link in chain}

        def tidy(text: str) -> str:
            return text.replace(view.root, os.path.splitdrive(view.project)[0]) if view else text

        error, lines = explain(
            execution, step.label, self.demands.timeouts.get(step.key), cells, tidy
        )
        in_document = (
            step.context.file is None and step.origin is not None and step.origin.line is not None
        )
        if step.origin and step.origin.line and in_document:
            return error.at(
                replace(step.origin, line=step.origin.line + lines.get(_name(step), 1) - 1)
            )
        return error

    def _public_traceback(self, step: Step, lines: list[str]) -> str:
        """For an error that a document shows: no paths, and nothing that moves with the prose."""
        cells: dict[str, tuple[Location | None, str]] = {
            _name(self.batch.steps[key]): (None, self.batch.steps[key].code)
            for key in self.demands.chain(step.key)
        }
        text = re.sub(r'File "[^"]*[/\\]', 'File "', place_frames(lines, cells)[0])
        return text.replace(self.place(step, ".") + os.sep, "")


def _name(step: Step) -> str:
    return f"<cell {step.key[:8]}>"
