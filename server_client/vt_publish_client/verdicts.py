"""For each reference: which result to use, in which state, and whether anything must run.

A document's stored result that was made here is judged by the private store, which knows more and
may have something newer. One that was made elsewhere is judged by its own record.
"""

from __future__ import annotations

import functools
import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from vt_publish.answers import State, Target
from vt_publish.engine.lookup import Lookup
from vt_publish.engine.selection import Needs, Selection, select
from vt_publish.errors import VtError
from vt_publish.freshness import Change
from vt_publish.project import relative, within
from vt_publish.results import Entry, Input, Record, Result, ancestry, digest
from vt_publish.sources.planning import Plan
from vt_publish.store.database import Store
from vt_publish.store.folder import ResultsFolder, images_of
from vt_publish_client import parts


@dataclass(slots=True, kw_only=True)
class Verdict:
    plan: Plan
    previous: Entry | None  # What the document had for this reference.
    entry: Entry | None = None  # What it should have. None if something must run, or has failed.
    folder: ResultsFolder | None = None  # Where its files are. None for the private store.
    state: State = "stale"
    reasons: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    error: VtError | None = None
    held: bool = False

    @property
    def must_run(self) -> bool:
        return self.entry is None and self.error is None and not self.held


class Judge:
    """Answers are remembered, so make a new one after anything has run."""

    def __init__(
        self,
        store: Store,
        folder: ResultsFolder,
        target: Target,
        lookup: Callable[[Plan], Lookup],
        *,
        can_run: bool,
    ) -> None:
        self.store, self.folder, self.target = store, folder, target
        self.lookup, self.can_run = lookup, can_run
        self._changes: dict[tuple[int, str], list[Change]] = {}
        self._known: dict[str, bool] = {}

    def verdict(self, plan: Plan, *, own_only: bool = False) -> Verdict:
        """`own_only` passes over what was made elsewhere."""
        stored = [(self.folder, entry) for entry in self.folder.by_plan.get(plan.id, ())]
        previous = self.folder.by_slot.get(plan.slot) or (stored[0][1] if stored else None)
        if previous is None:
            stored = [
                (other, entry)
                for other in self._neighbours
                for entry in other.by_plan.get(plan.id, ())
            ]
        verdict = Verdict(plan=plan, previous=previous)
        lookup = self.lookup(plan)
        for folder, entry in stored:
            if (
                not own_only
                and not self.made_here(entry)
                and self._accept(verdict, entry, folder, lookup)
            ):
                return verdict
        try:
            found = self._select(plan, lookup)
        except VtError as error:
            verdict.error = error
            return verdict
        if isinstance(found, Selection):
            verdict.entry, verdict.state = _entry(plan, found, previous), "fresh"
            verdict.warnings += found.warnings
            return verdict
        if not self.can_run and all(
            lookup.run(key) for key in found.keys
        ):  # Only a format is lacking.
            for folder, entry in stored:
                if self._usable(entry, folder, plan, strictly=False) and self._is_current(
                    entry, lookup
                ):
                    verdict.entry, verdict.folder, verdict.state = entry, folder, "fresh"
                    return verdict
        verdict.reasons = (
            self.why_not(plan, previous)
            or verdict.reasons
            or [*found.reasons]
            or ["it has not been built"]
        )
        if previous is not None and previous.plan == plan.id and found.reasons:
            verdict.reasons = [*found.reasons] if self.made_here(previous) else verdict.reasons
        return verdict

    def made_here(self, entry: Entry) -> bool:
        return self.store.was_delivered(entry.result.content) and all(
            map(self._has_run, entry.witnesses)
        )

    def why_not(self, plan: Plan, previous: Entry | None) -> list[str]:
        """What has changed since the document's earlier result, as far as its record shows."""
        if previous is None:
            return []
        if previous.plan != plan.id:
            return [f"{plan.workflow} changed" if plan.source else "the code changed"]
        here = self.made_here(previous)
        inputs = [
            item for record in ancestry(previous.witnesses) for item in self._inputs(record, here)
        ]
        changes = self.lookup(plan).freshness.changes(inputs, here=here)
        return list(dict.fromkeys(change.reason for change in changes if change.certain))

    @functools.cached_property
    def _neighbours(self) -> list[ResultsFolder]:
        return self.folder.neighbours()

    def _has_run(self, record: Record) -> bool:
        if record.id not in self._known:
            self._known[record.id] = next(self.store.runs_of_record(record.id), None) is not None
        return self._known[record.id]

    def _inputs(self, record: Record, here: bool) -> Iterable[Input]:
        run = next(self.store.runs_of_record(record.id), None) if here else None
        return run.inputs if run else record.inputs

    def _select(self, plan: Plan, lookup: Lookup) -> Selection | Needs:
        found = select(plan.job, lookup)
        if isinstance(found, Selection):
            wanted = images_of(
                parts.trimmed(_entry(plan, found, None), [plan.reference], self.target, None)
            )
            damaged = [
                name
                for name, sha256 in wanted.items()
                if not self.folder.has(name, sha256) and self.store.read(sha256) is None
            ]
            if damaged:
                return select(plan.job, lookup)
        return found

    def _accept(
        self, verdict: Verdict, entry: Entry, folder: ResultsFolder, lookup: Lookup
    ) -> bool:
        steps = ancestry(entry.witnesses)
        changes = [change for step in steps for change in self._changes_since(step, lookup)]
        certain = [change.reason for change in changes if change.certain]
        if any(step.key in lookup.forced for step in steps):
            certain = ["it was asked to run again"]
        if declared := [path for step in steps for path in lookup.declared.get(step.key, ())]:
            project = str(self.store.project)
            known = {
                name for step in steps for name in (*(i.path for i in step.inputs), *step.written)
            }
            names = (
                relative(p, project) if within(p, project) else os.path.basename(p)
                for p in declared
            )
            certain += [f"{name} is a new input" for name in names if name not in known]
        absent = any(change.input.kind not in ("package", "variable") for change in changes)
        if not certain and not self._usable(
            entry, folder, verdict.plan, strictly=self.can_run and not absent
        ):
            certain = ["it is not stored in the form that is wanted"]
        if certain:
            verdict.reasons = list(dict.fromkeys(certain))
            return False
        verdict.entry, verdict.folder = entry, folder
        verdict.state = "unchecked" if changes else "fresh"
        verdict.reasons = list(dict.fromkeys(change.reason for change in changes))
        return True

    def _changes_since(self, record: Record, lookup: Lookup) -> list[Change]:
        if (id(lookup), record.id) not in self._changes:
            self._changes[id(lookup), record.id] = lookup.freshness.changes_since(record)
        return self._changes[id(lookup), record.id]

    def _usable(self, entry: Entry, folder: ResultsFolder, plan: Plan, *, strictly: bool) -> bool:
        whole = all(folder.has(name, sha256) for name, sha256 in images_of(entry).items())
        return whole and parts.serves(entry.result, plan.reference, self.target, strictly=strictly)

    def _is_current(self, entry: Entry, lookup: Lookup) -> bool:
        return all(
            r.key in lookup.steps and lookup.run(r.key) and lookup.record(r.key).id == r.id
            for r in entry.witnesses
        )


def _entry(plan: Plan, found: Selection, previous: Entry | None) -> Entry:
    reference, job = plan.reference, plan.job
    name = digest(
        [record.id for record in found.records], job.output, job.is_value, job.whole, job.hidden
    )
    untouched = previous is not None and previous.result.id == name
    result = Result(
        id=name,
        workflow=plan.workflow,
        version=previous.result.version
        if previous and untouched and not reference.version
        else plan.version,
        records=found.records,
        outputs=found.outputs,
        params=dict(reference.params),
        args=reference.args,
        cell=reference.cell,
        selection=job.output or "",
        inline=plan.source is None,
    )
    landmarks = plan.landmarks or found.landmarks
    return Entry(
        slot=plan.slot, plan=plan.id, result=result, witnesses=found.witnesses, landmarks=landmarks
    )
