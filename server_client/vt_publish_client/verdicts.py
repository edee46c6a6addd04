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
from vt_publish.engine.lookup import Lookup, must_repeat
from vt_publish.engine.selection import Needs, Selection, select
from vt_publish.errors import VtError
from vt_publish.freshness import Change
from vt_publish.planning import Plan
from vt_publish.project import relative, within
from vt_publish.results import Entry, Input, Record, Result, ancestry, digest
from vt_publish.store.database import Store
from vt_publish.store.folder import ResultsFolder, images_of
from vt_publish_client import parts
from vt_publish_client.drawings import drawn

Stored = tuple[ResultsFolder, Entry]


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
    fetched: bool = False  # A shared server judged it.
    notices: list[str] = field(default_factory=list)
    points: list[Verdict] = field(default_factory=list)  # Of a sweep.

    @property
    def must_run(self) -> bool:
        return self.entry is None and self.error is None and not self.held

    @property
    def from_store(self) -> bool:
        return self.entry is not None and self.folder is None and not self.fetched

    def use(self, stored: Stored, doubts: Iterable[str] = ()) -> Verdict:
        self.folder, self.entry = stored
        self.reasons = list(dict.fromkeys(doubts))
        self.state = "unchecked" if self.reasons else "fresh"
        return self


class Judge:
    """Answers are remembered, so make a new one after anything has run."""

    def __init__(
        self,
        store: Store,
        folder: ResultsFolder,
        target: Target,
        lookup: Callable[[Plan], Lookup],
        *,
        look: bool,
    ) -> None:
        self.store, self.folder, self.target = store, folder, target
        self.lookup, self.look = lookup, look
        self._changes: dict[tuple[int, str], list[Change]] = {}
        self._reasons: dict[tuple[object, ...], list[str]] = {}
        self._has_run: dict[str, bool] = {}
        self._made_here: dict[int, bool] = {}

    def verdict(self, plan: Plan, *, own_only: bool = False) -> Verdict:
        """`own_only` passes over what was made elsewhere."""
        plan_id, lookup = plan.id, self.lookup(plan)
        stored = [(self.folder, entry) for entry in self.folder.by_plan.get(plan_id, ())]
        previous = self.folder.by_slot.get(plan.slot) or (stored[0][1] if stored else None)
        if previous is None:
            stored = [
                (other, entry)
                for other in self._neighbours
                for entry in other.by_plan.get(plan_id, ())
            ]
        verdict = Verdict(plan=plan, previous=previous)
        for item in () if own_only else stored:
            if not self.made_here(item[1]) and self._accept(verdict, item, lookup):
                return verdict
        if previous and self._is_someone_elses_tree(plan, previous):
            return verdict.use((self.folder, previous), ["its history is not all here"])
        try:
            found = self._select(plan, lookup, stored)
        except VtError as error:
            verdict.error = error
            return verdict
        if isinstance(found, Selection):
            verdict.entry, verdict.state = _entry(plan, found, previous), "fresh"
            verdict.warnings += found.warnings
            return verdict
        only_lacks_a_format = all(lookup.run(key) for key in found.keys)
        for item in stored if only_lacks_a_format and not lookup.running else ():
            if self.serves(item, plan, strictly=False) and _is_current(item[1], lookup):
                return verdict.use(item)
        ours = previous is not None and previous.plan == plan_id and self.made_here(previous)
        reasons = [*found.reasons] * ours or self.why_not(plan, previous) or verdict.reasons
        verdict.reasons = reasons or [*found.reasons] or ["it has not been built"]
        return verdict

    def made_here(self, entry: Entry) -> bool:
        if id(entry) not in self._made_here:
            for record in entry.witnesses:
                if record.id not in self._has_run:
                    self._has_run[record.id] = any(self.store.runs_of_record(record.id))
            known = all(self._has_run[record.id] for record in entry.witnesses)
            self._made_here[id(entry)] = known and self.store.was_delivered(entry.result.content)
        return self._made_here[id(entry)]

    def why_not(self, plan: Plan, previous: Entry | None) -> list[str]:
        """What has changed since the document's earlier result, as far as its record shows."""
        if previous is None:
            return []
        if previous.plan != plan.id:
            return [f"{plan.workflow} changed" if plan.source else "the code changed"]
        here, lookup = self.made_here(previous), self.lookup(plan)
        reasons = []
        for step in ancestry(previous.witnesses):
            if (known := (id(lookup), step.id, here)) not in self._reasons:
                changes = lookup.freshness.changes(self._inputs(step, here), here=here)
                self._reasons[known] = [change.reason for change in changes if change.certain]
            reasons += self._reasons[known]
        return list(dict.fromkeys(reasons))

    @functools.cached_property
    def _neighbours(self) -> list[ResultsFolder]:
        return self.folder.neighbours()

    def _inputs(self, record: Record, here: bool) -> Iterable[Input]:
        run = next(self.store.runs_of_record(record.id), None) if here else None
        return run.inputs if run else record.inputs

    def _is_someone_elses_tree(self, plan: Plan, previous: Entry) -> bool:
        """A clone would redraw a version tree without the versions that it never had."""
        same = plan.reference.drawing == "showtree" and previous.result.version == plan.version
        return (
            same
            and not self.made_here(previous)
            and self.serves((self.folder, previous), plan, strictly=False)
        )

    def _select(self, plan: Plan, lookup: Lookup, stored: list[Stored]) -> Selection | Needs:
        found = (
            select(plan.job, lookup)
            if plan.root
            else Selection(outputs=(), records=(), witnesses=())
        )
        if isinstance(found, Needs):
            return found
        if plan.dot is not None:
            usable = [
                item[1]
                for item in stored
                if item[0] is self.folder and self.serves(item, plan, strictly=not self.look)
            ]
            return drawn(plan, found, lookup, usable, look=self.look)
        wanted = {
            name: sha256
            for image in parts.images(found.outputs)
            for name, sha256 in parts.files_shown(image, plan.reference, self.target).items()
        }
        lost = [
            name
            for name, sha256 in wanted.items()
            if not self.folder.has(name, sha256) and not self.store.read(sha256)
        ]
        return select(plan.job, lookup) if lost else found  # Reading has removed what was damaged.

    def _accept(self, verdict: Verdict, stored: Stored, lookup: Lookup) -> bool:
        """Use a result from elsewhere, unless something here shows that it is stale."""
        steps = ancestry(stored[1].witnesses)
        changes = [change for step in steps for change in self._changes_since(step, lookup)]
        lacks_data = any(change.input.kind not in ("package", "variable") for change in changes)
        objections = [change.reason for change in changes if change.certain]
        objections += self._new_inputs(steps, lookup)
        if any(step.key in lookup.forced for step in steps):
            objections = ["it was asked to run again"]
        if lookup.running:
            objections += must_repeat(
                item for step in steps for item in step.inputs if item.kind == "uncached"
            )
        if not objections and not self.serves(
            stored, verdict.plan, strictly=lookup.running and not lacks_data
        ):
            objections = ["it is not stored in the form that is wanted"]
        if objections:
            verdict.reasons = list(dict.fromkeys(objections))
        else:
            verdict.use(stored, (change.reason for change in changes))
        return not objections

    def _new_inputs(self, steps: list[Record], lookup: Lookup) -> list[str]:
        declared = [path for step in steps for path in lookup.declared.get(step.key, ())]
        if not declared:
            return []
        project = str(self.store.project)
        known = {item.path for step in steps for item in step.inputs}.union(
            *(step.written for step in steps)
        )
        names = (
            relative(path, project) if within(path, project) else os.path.basename(path)
            for path in declared
        )
        return [f"{name} is a new input" for name in names if name not in known]

    def _changes_since(self, record: Record, lookup: Lookup) -> list[Change]:
        if (id(lookup), record.id) not in self._changes:
            self._changes[id(lookup), record.id] = lookup.freshness.changes_since(record)
        return self._changes[id(lookup), record.id]

    def serves(self, stored: Stored, plan: Plan, *, strictly: bool) -> bool:
        folder, entry = stored
        whole = all(folder.has(name, sha256) for name, sha256 in images_of(entry).items())
        return whole and parts.serves(entry.result, plan.reference, self.target, strictly=strictly)


def _is_current(entry: Entry, lookup: Lookup) -> bool:
    return all(
        record.key in lookup.steps
        and lookup.run(record.key)
        and lookup.record(record.key).id == record.id
        for record in entry.witnesses
    )


def _entry(plan: Plan, found: Selection, previous: Entry | None) -> Entry:
    reference, job = plan.reference, plan.job
    made_by = [record.id for record in found.records]
    name = digest(made_by, job.output, job.is_value, job.whole, job.hidden)
    version = plan.version
    if previous is not None and previous.result.id == name and not reference.pinned:
        version = previous.result.version  # A new version leaves an untouched result as it was.
    result = Result(
        id=name,
        workflow=plan.workflow,
        version=version,
        records=found.records,
        outputs=found.outputs,
        params=dict(reference.params),
        args=reference.args,
        cell=reference.cell,
        flow=plan.flow or None,
        selection=job.output or "",
        inline=plan.source is None,
    )
    landmarks = plan.landmarks or found.landmarks
    return Entry(
        slot=plan.slot, plan=plan.id, result=result, witnesses=found.witnesses, landmarks=landmarks
    )
