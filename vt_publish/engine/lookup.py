"""Which stored run of a step is still good.

A run is good if it followed its parent's good run and all that it read is unchanged. Answers are
remembered, so make a new `Lookup` after anything has run.
"""

from __future__ import annotations

import functools
from collections import defaultdict
from collections.abc import Iterable, Mapping

from vt_publish.freshness import Change, Freshness, movable
from vt_publish.results import Input, Record, digest
from vt_publish.store.database import Store
from vt_publish.store.runs import Run, leaves_files
from vt_publish.workflows.jobs import Job
from vt_publish.workflows.steps import Step


def view_of(job: Job) -> str:
    """Jobs with the same view see the same files, and so can share runs as they happen."""
    return digest(job.pinned) if job.scratch else ""


def must_repeat(inputs: Iterable[Input]) -> list[str]:
    """Why a workflow runs in every build, if it does."""
    causes = {"uncached": "is never cached", "failed": "failed"}
    return [f"its module {item.path} {causes[item.kind]}" for item in inputs if item.kind in causes]


class Lookup:
    """For the jobs of one view. `everyone` is all the jobs that have demands on the steps."""

    def __init__(
        self,
        store: Store,
        freshness: Freshness,
        steps: Mapping[str, Step],
        everyone: Iterable[Job],
        build: str,
        scratch: bool,
        *,
        running: bool = True,  # False when nothing may run.
    ) -> None:
        self.store, self.freshness, self.steps = store, freshness, steps
        self.build, self.scratch, self.running = build, scratch, running
        self.forced: set[str] = set()
        self.declared: dict[str, set[str]] = defaultdict(set)
        for job in everyone:
            self.forced.update(job.forced)
            if job.inputs_of:
                self.declared[job.inputs_of].update(job.inputs)
        self._good: dict[str, tuple[Run, Record] | None] = {}
        self._reasons: dict[str, list[str]] = {}

    def run(self, key: str) -> Run | None:
        found = self._find(key)
        return found[0] if found else None

    def record(self, key: str) -> Record:
        found = self._find(key)
        assert found is not None
        return found[1]

    def reasons(self, key: str) -> list[str]:
        """Why a step has no good run. Empty if it never ran."""
        self._find(key)
        return self._reasons.get(key, [])

    def _find(self, key: str) -> tuple[Run, Record] | None:
        chain: list[Step] = []
        above: str | None = key
        while above is not None and above not in self._good:
            chain.append(self.steps[above])
            above = chain[-1].parent
        for step in reversed(chain):
            parent = self._good[step.parent] if step.parent else None
            if step.parent and parent is None:
                self._good[step.key] = None
                self._reasons[step.key] = self._reasons.get(step.parent, [])
                continue
            run = self._newest_good(step, parent[0].token if parent else "")
            above_it = parent[1] if parent else None
            self._good[step.key] = (run, Record.from_json(run.record, above_it)) if run else None
        return self._good[key]

    def _newest_good(self, step: Step, after: str) -> Run | None:
        for run in self.store.runs(step.key, after):
            reasons = self.objections(run)
            if not reasons:
                return run
            self._reasons.setdefault(step.key, reasons)
        return None

    def objections(self, run: Run) -> list[str]:
        if run.key in self.forced and run.build != self.build:
            return ["it was asked to run again"]
        if run.scratch and not self.scratch and leaves_files(run.writes):
            return ["its files were written only in a scratch view"]
        inputs = run.inputs
        if self.running and run.build != self.build and (again := must_repeat(inputs)):
            return again
        changes = self.freshness.changes(inputs, here=True)
        reasons = list({change.reason: 0 for change in changes if not self._excused(run, change)})
        if declared := self.declared.get(run.key):
            names = {movable(path, self.freshness.disk) for path in declared}
            known = {item.path for item in inputs} | run.writes.keys()
            reasons += [f"{name} is a new input" for name in sorted(names - known)]
        return reasons

    def is_fed_by_this_build(self, key: str) -> bool:
        """Whether the step has read a file that another step of this build wrote."""
        runs = (run for run in self.store.runs_of_build(self.build) if run.key == key)
        return any(item.path in self._writers for run in runs for item in run.inputs)

    def _excused(self, run: Run, change: Change) -> bool:
        """A session that rewrites its own input would never be done, so it runs once a build."""
        if run.build != self.build or change.input.kind not in ("file", "guess"):
            return False
        writers = self._writers.get(change.input.path, ())
        if change.input.kind == "guess" and run.repeated:  # So would two that guess at each other.
            return bool(writers)
        return any(self._follows(key, run.key) for key in writers)

    @functools.cached_property
    def _writers(self) -> dict[str, list[str]]:
        writers = defaultdict(list)
        for run in self.store.runs_of_build(self.build):
            for path in run.writes:
                writers[path].append(run.key)
        return writers

    def _follows(self, key: str | None, ancestor: str) -> bool:
        while key is not None and key != ancestor and key in self.steps:
            key = self.steps[key].parent
        return key == ancestor
