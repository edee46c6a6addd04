"""Executing single steps for one view of one batch, and remembering how each attempt went."""

from __future__ import annotations

import functools
import os
import shutil
import threading
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from vt_publish.disk import Disk
from vt_publish.engine.collisions import Collisions
from vt_publish.engine.dataflow import Dataflow, setting_of
from vt_publish.engine.demands import Demands
from vt_publish.engine.failures import Explainer, Failure, traceback_name
from vt_publish.engine.guesses import NATIVE_READERS
from vt_publish.engine.keeping import keep_with
from vt_publish.engine.late import LateDrawing
from vt_publish.engine.lookup import Lookup
from vt_publish.engine.preloads import Preloads, Start
from vt_publish.engine.recording import Lineage, Observed, Setting, make_run
from vt_publish.engine.reuse import Reuse
from vt_publish.engine.shown import Shown
from vt_publish.engine.states import ModuleStates
from vt_publish.engine.turns import Turns
from vt_publish.engine.variants import Variants, Visit
from vt_publish.engine.views import Views
from vt_publish.freshness import Freshness
from vt_publish.kernels.execution import Execution, Request, execute
from vt_publish.kernels.platform import features
from vt_publish.kernels.pool import Pool
from vt_publish.kernels.supply import family
from vt_publish.kernels.transcript import Message
from vt_publish.kernels.workers import Worker
from vt_publish.project import PRIVATE_FOLDER
from vt_publish.results import digest
from vt_publish.runtime.view import View
from vt_publish.store.database import Store
from vt_publish.store.runs import Run, is_hash
from vt_publish.workflows.jobs import Batch, Job
from vt_publish.workflows.steps import Step

Emit = Callable[[dict[str, Any]], None]

DEFAULT_RENDITIONS = ("pdf", "png")
_WORTH_SAVING_AT_ONCE = 0.5  # Seconds.


@dataclass(frozen=True, slots=True, kw_only=True)
class Services:
    store: Store
    disk: Disk
    pool: Pool
    late: LateDrawing
    preloads: Preloads
    turns: Turns


@dataclass(frozen=True, slots=True, kw_only=True)
class Order:
    """One step to execute."""

    step: Step
    lineage: Lineage
    good: Run | None  # The run that this one only repeats.
    again: bool = False  # It has already run in this pass, so nothing of it is kept.
    protect: str | None = None  # The code that is to leave no trace.
    next_formats: list[str] | None = None  # Of the figures after it, if a checkpoint will follow.


@dataclass(frozen=True, slots=True, kw_only=True)
class Outcome:
    run: Run | None = None
    usable: bool = True  # The worker lives on.
    random: bool = False
    spoiled: bool = False  # The worker's state is not what the files on disk say.
    disturbed: bool = False  # It met the files of another variant.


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
        self.store, self.settings = services.store, services.pool.settings
        self.seed, self.emit, self.cancelled = seed, emit, cancelled
        self.demands = Demands(batch.steps, jobs)
        self.pinned, self.scratch = jobs[0].pinned, jobs[0].scratch
        self.views = Views(self.store.project, self.pinned)
        self.collisions = Collisions()
        self.variants = Variants(self.demands, self.views)
        self.tried: set[str] = set()  # The keys of workflows' modules.
        self.failures: dict[str, Failure] = {}
        self.tokens: dict[str, str] = {}  # Of the runs made in this batch.
        self.count: Counter[str] = Counter()  # Runs for want of a good one, not replays.
        self.died: set[str] = set()
        self.spoiled: set[str] = set()

    def freshness(self) -> Freshness:
        caller = self.batch.caller
        return Freshness(self.services.disk, caller.python, caller.environ, self.pinned)

    def lookup(self) -> Lookup:
        batch = self.batch
        return Lookup(
            self.store, self.freshness(), batch.steps, batch.jobs, batch.build, self.scratch
        )

    def new_worker(self, step: Step) -> Worker:
        view = self._view(step)
        watch = {
            "ignored": [str(self.store.project / PRIVATE_FOLDER)],
            "view": view and [view.root, view.project],
        }
        caller, kernel = self.batch.caller, step.context.kernel
        folder = self._place(step, step.context.folder)
        plain = functools.partial(
            self.services.pool.supply.worker, caller, kernel, Path(folder), watch
        )
        lasts = self.settings.mode == "session" and features(caller.environ).fork
        if kernel or step.kind not in ("script", "cell", "define") or not lasts:
            return plain()
        start = Start(
            family=family(caller, None),
            folder=os.path.normpath(self.store.project / step.context.folder),
            place=folder,
            code=step.code,
            formats=sorted(set(self.demands.formats(self.demands.subtree(step.key)))),
            new_worker=plain,
            cancelled=self.cancelled,
        )
        return self.services.preloads.worker(start)

    def discard(self, root: str) -> None:
        """End a tree's scratch view, and the processes in it."""
        self.services.pool.end(root, self.seed)
        self.views.drop(root)

    def state(self, step: Step, state: str) -> None:
        minor = step.kind not in ("script", "cell", "flow")
        self.emit(
            {
                "event": "state",
                "step": step.key,
                "label": step.label,
                "state": state,
                "minor": minor,
            }
        )

    def run(self, order: Order, worker: Worker, lookup: Lookup) -> Outcome:
        if order.step.kind != "flow":
            return self._run(order, worker, lookup, None)
        decide = functools.partial(self._reuse, order, lookup)
        with self.services.turns.take(decide, self.tried, self.cancelled) as reuse:
            flow = Dataflow(reuse, order.lineage, self.settings.module_cache_mb << 20)
            return self._run(order, worker, lookup, flow)

    def _run(self, order: Order, worker: Worker, lookup: Lookup, flow: Dataflow | None) -> Outcome:
        with self.variants.visit(order.step.key, self._view(order.step)) as visit:
            return self._execute(order, worker, lookup, flow, visit)

    def _execute(
        self,
        order: Order,
        worker: Worker,
        lookup: Lookup,
        flow: Dataflow | None,
        visit: Visit | None,
    ) -> Outcome:
        step = order.step
        setting = Setting(
            step=step,
            request=self._request(order, worker, flow),
            kernel=worker.kernel,
            caller=self.batch.caller,
            lineage=order.lineage,
            view=self._view(step),
            pinned=list(self.pinned),
            declared={
                path: self.services.disk.status(path) for path in lookup.declared.get(step.key, ())
            },
            altered=self._altered(order),
            repeated=self.count[step.key] > 0 or order.good is not None,
        )
        self.count[step.key] += order.good is None
        self.state(step, "running")
        states = ModuleStates(step, flow, self.emit)

        def stream(message: Message) -> None:
            states.hear(message)
            if message["type"] == "stream" and not order.again:
                self.emit({"event": "output", "step": step.key, "label": step.label, **message})

        execution = execute(
            worker,
            setting.request,
            project=self.store.project,
            session=step.context.workflow,
            timeout=self.demands.timeouts.get(step.key),
            cancelled=self.cancelled,
            stream=stream,
        )
        if order.next_formats is not None and execution.end == "complete":
            worker.prepare(order.next_formats)  # While we record the run.
        try:
            outcome = self._conclude(order, worker, execution, setting, flow, visit)
        finally:
            if not self.services.late.is_using(execution.folder):
                shutil.rmtree(execution.folder, ignore_errors=True)
        states.finish()
        self._report(step, execution, outcome, flow)
        return outcome

    def _view(self, step: Step) -> View | None:
        return (
            self.views.of(self.demands.root(step.key), step.context.folder)
            if self.scratch
            else None
        )

    def _place(self, step: Step, name: str) -> str:
        """Where the step finds a path of the project."""
        path = os.path.normpath(self.store.project / name)
        return view.inner(path) if (view := self._view(step)) else path

    def _altered(self, order: Order) -> frozenset[str]:
        def now(name: str) -> str | None:
            hashes = self.services.disk.hashes(self._place(order.step, name))
            return hashes[0] if hashes else None

        left = order.lineage.writes.items()
        return frozenset(name for name, sha256 in left if is_hash(sha256) and now(name) != sha256)

    def _reuse(self, order: Order, lookup: Lookup) -> Reuse:
        step, wired = order.step, order.lineage.run
        assert wired is not None and wired.flow is not None
        chain = list(self.demands.chain(step.key))
        declared = sorted(path for key in chain for path in lookup.declared.get(key, ()))
        return Reuse(
            self.store,
            self.freshness(),
            wired.flow,
            setting=digest(
                setting_of(order.lineage, step.context.folder),
                [self.services.disk.hashes(path) for path in declared],
            ),
            build=self.batch.build,
            forced=not lookup.forced.isdisjoint(chain),
            scratch=self.scratch,
            renditions=self.demands.renditions.get(step.key, []),
        )

    def _request(self, order: Order, worker: Worker, flow: Dataflow | None) -> Request:
        step, good, demands = order.step, order.good, self.demands
        context, view = step.context, self._view(step)
        wanted = demands.renditions.get(step.key, [])
        had = [
            name
            for item in (good.shown if good else ())
            for name in item["output"].get("files", ())
        ]
        spare = [name for name in dict.fromkeys((*DEFAULT_RENDITIONS, *had)) if name not in wanted]
        is_quoted = step.kind == "script" or step.key in demands.quoted
        may_defer = self.settings.mode == "session" and flow is None
        shares_process = order.protect is not None or worker.depth > 0
        return Request(
            kind=step.kind,
            code=step.code,
            name=traceback_name(step),
            project=self._place(step, "."),
            folder=self._place(step, context.folder),
            file=context.file and self._place(step, context.file),
            args=context.args,
            may_raise=step.may_raise,
            keep_figures=step.keep_figures,
            keep="all" if is_quoted else None if step.branch else "mentioned",
            branch=step.branch,
            final=step.branch and not shares_process and not demands.children.get(step.key),
            last=demands.ends_session(step.key),
            seed=digest(self.seed, step.key, length=32),
            wanted=wanted,
            spare=[] if order.again else spare,
            locks=self.services.late.locks(worker.kernel) if may_defer else None,
            specs=sorted({*demands.specs.get(step.key, ()), *(good.specs if good else ())}),
            depth=worker.depth,
            protect=order.protect,
            view=[view.root, view.project] if view else None,
            readers=NATIVE_READERS,
            orders=flow.orders(view.root if view else None) if flow else None,
        )

    def _conclude(
        self,
        order: Order,
        worker: Worker,
        execution: Execution,
        setting: Setting,
        flow: Dataflow | None,
        visit: Visit | None,
    ) -> Outcome:
        key = order.step.key
        explainer = Explainer(setting, self.demands, execution)
        observed, shown = None, self._new_shown(setting, explainer)
        if execution.end in ("complete", "error"):
            observed = Observed(execution, setting, self.services.disk)
        if observed and execution.end == "complete" and flow is None:
            written = (name for name in observed.inputs.writes if not os.path.isabs(name))
            shown.add_messages(self._messages(execution))
            shown.add_written_images(self._place(order.step, name) for name in written)
        taken = {item["output"]["names"][-1] for item in shown.items if item.get("on_disk")}
        if visit and self.variants.was_disturbed(visit, execution, taken):
            self.count[key] -= order.good is None
            return Outcome(disturbed=True)
        if execution.end == "died" and key not in self.died:
            self.died.add(key)
            return Outcome(usable=False)
        if observed is None:
            self.failures[key] = Failure(explainer.step_error())
            return Outcome(usable=False)
        inputs = observed.inputs
        self.collisions.note(key, execution.started, inputs)
        inputs.inherit(worker.traces)
        is_protected = order.protect is not None or worker.depth > 0  # Else its run holds them now.
        worker.traces = frozenset((*inputs.public, *inputs.private) if is_protected else ())
        if inputs.spoiled and key not in self.spoiled:
            self.spoiled.add(key)
            return Outcome(spoiled=True)
        if execution.end == "error":
            self.failures[key] = Failure(explainer.step_error(), (*inputs.public, *inputs.private))
            return Outcome()
        run = self._record(order, observed, explainer, shown, flow)
        return Outcome(run=run, random=bool(execution.report.get("random")))

    def _new_shown(self, setting: Setting, explainer: Explainer) -> Shown:
        limit, python = self.settings.output_limit, bool(setting.kernel.python)
        return Shown(self.store, limit, python=python, traceback=explainer.public_traceback)

    def _messages(self, execution: Execution) -> list[Message]:
        return execution.transcript.messages(self.settings.output_limit, self.store.take)

    def _record(
        self,
        order: Order,
        observed: Observed,
        explainer: Explainer,
        shown: Shown,
        flow: Dataflow | None,
    ) -> Run:
        step, execution, kernel = order.step, observed.execution, observed.setting.kernel
        summary = execution.report.get("flow")
        if flow is not None:
            new_shown = functools.partial(self._new_shown, observed.setting, explainer)
            shown.items, summary = flow.conclude(
                observed, self._messages(execution), new_shown, explainer.module_error
            )
        epoch = order.good.epoch if order.good else f"{self.seed} {self.count[step.key]}"
        run = make_run(
            observed, shown.items, summary, self.store, build=self.batch.build, epoch=epoch
        )
        if not order.again:
            self.tokens[step.key] = run.token
            self.store.add_run(
                run, precious=time.time() - execution.started > _WORTH_SAVING_AT_ONCE
            )
            self.services.late.collect(run, shown.deferred, execution.folder, kernel)
            keep_with(run, step, self.store, self.services.disk, self.batch.archive_limit)
        return run

    def _report(
        self, step: Step, execution: Execution, outcome: Outcome, flow: Dataflow | None
    ) -> None:
        failure = None if outcome.run else self.failures.get(step.key)
        state = "complete" if outcome.run else "error" if failure else "pending"
        state = "cancelled" if execution.end == "cancelled" else state
        self.state(step, state)
        if state == "error" or (state != "pending" and step.kind in ("script", "cell", "flow")):
            modules = flow.log if flow else []
            entry = {
                "step": step.label,
                "version": step.context.version,
                "started": execution.started,
                "seconds": time.time() - execution.started,
                "state": "error" if any(module["error"] for module in modules) else state,
                "error": failure.error.message if failure else None,
                "modules": modules,
            }
            self.store.add_to_log(step.context.workflow, entry)
