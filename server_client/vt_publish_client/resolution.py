"""Bringing one document's references up to date: judge them, run what is stale, judge again."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from vt_publish.answers import Target
from vt_publish.engine.lookup import Lookup, must_repeat, view_of
from vt_publish.errors import VtError
from vt_publish.freshness import Freshness
from vt_publish.planning import Plan, Planner
from vt_publish.references import Reference
from vt_publish.results import ancestry
from vt_publish.store.folder import Kept, ResultsFolder
from vt_publish.store.runs import leaves_files
from vt_publish.workflows.jobs import Batch, Job
from vt_publish_client import parts
from vt_publish_client.feeds import Feeds
from vt_publish_client.remote.shared import is_foreign, shared_plan
from vt_publish_client.verdicts import Judge, Verdict

if TYPE_CHECKING:
    from vt_publish_client.build import Build

_MOST_CALLS = 12


class Resolution:
    def __init__(
        self,
        build: Build,
        folder: ResultsFolder | None,
        target: Target,
        *,
        versions: Iterable[Kept] = (),
        serving: bool = False,
    ) -> None:
        """Without a document's folder, only the private store is used.

        A shared server is `serving`: it passes nothing on, and has its caller's `versions`.
        """
        self.build, self.target, self.serving = build, target, serving
        self.folder = folder or ResultsFolder(build.store.folder / "no" / "results", build.disk)
        self.caller = build.caller()
        nearby = (lambda: [folder, *folder.neighbours()]) if folder else None
        if serving:
            self.folder.versions += versions
            nearby = [self.folder].copy
        self.catalogue = build.catalogue(nearby)
        self.planner = Planner(self.catalogue)
        self.plans: dict[int, Plan] = {}
        self.failures: dict[int, tuple[VtError, list[str]]] = {}  # With the paths that it tried.
        self.regenerated: set[str] = set()
        self.asked: set[str] = set()  # The roots of the trees that --force or --rerun name.
        self.idle = False  # Then what is stale is an error, as if frozen, but is judged as usual.
        self.had: Collection[int] = ()
        self.offline: VtError | None = None  # Why code that is to run on a server cannot.
        self.feeds = Feeds({}, self.lookup)
        self.judge = self._new_judge()

    def resolve(
        self,
        references: Sequence[Reference],
        *,
        forced: Collection[int] = (),
        had: Collection[int] = (),
        here: bool = False,
    ) -> list[Verdict | VtError]:
        """With `here`, the project's own code is not sent to a server, whatever the settings say.

        A server's caller wants the `forced` to run, and has earlier results for the `had`.
        """
        settled: dict[int, Verdict | VtError] = {}
        shared, self.had = {}, had
        for index, reference in enumerate(references):
            try:
                if plan := self._shared_plan(reference):
                    shared[index] = plan
                else:
                    self.plans[index] = self._plan(reference, index in forced)
            except VtError as error:
                settled[index] = error
        settled |= self._ask_server(shared, here or self.serving)
        verdicts = self._judge_all()
        reasons = {
            index: verdict.reasons for index, verdict in verdicts.items() if verdict.must_run
        }
        for _ in range(_MOST_CALLS):
            due = [
                index
                for index, verdict in verdicts.items()
                if verdict.must_run and self._may_run(verdict)
            ]
            if not due or self.idle:
                break
            self._run(self._with_company(self.feeds.first_wave(due), verdicts))
            verdicts = self._judge_all()
        for index, verdict in verdicts.items():
            self._conclude(verdict, reasons.get(index))
        return [settled.get(index) or verdicts[index] for index in range(len(references))]

    @property
    def running(self) -> bool:
        return not (self.build.look or self.build.frozen or self.offline)

    def _shared_plan(self, reference: Reference) -> Plan | None:
        """A stand-in for the plan that a shared server makes, if the workflow is one of its."""
        if self.serving or not is_foreign(reference, self.catalogue):
            return None
        plan = shared_plan(reference)
        return plan if self.build.settings.server or plan.slot in self.folder.by_slot else None

    def _ask_server(self, shared: dict[int, Plan], here: bool) -> dict[int, Verdict | VtError]:
        """What it does not answer stays in `plans`, to be judged here."""
        sends = self.build.settings.run == "server" and not here
        own = {index: plan for index, plan in self.plans.items() if sends and plan.root}
        if not shared and not own:
            return {}
        from vt_publish_client.remote.asking import Asking

        asking = Asking(self)
        found = asking.verdicts(shared, own)
        for index, outcome in found.items():
            self.plans.pop(index, None)
            if isinstance(outcome, Verdict):
                self._conclude(outcome, None)
        if own and asking.trouble:
            self.offline = asking.trouble
            for index, plan in self.plans.items():
                if plan.root not in self.asked:
                    self.plans[index] = replace(plan, job=replace(plan.job, forced=()))
        return found

    def lookup(self, plan: Plan) -> Lookup:
        view = view_of(plan.job)
        if view not in self._lookups:
            build, jobs = self.build, [item.job for item in self.plans.values()]
            freshness = Freshness(
                build.disk, self.caller.python, self.caller.environ, plan.job.pinned
            )
            freshness.variables = build.variables
            self._lookups[view] = Lookup(
                build.store,
                freshness,
                self.planner.steps,
                jobs,
                build.id,
                plan.job.scratch,
                running=self.running,
            )
        return self._lookups[view]

    def _new_judge(self) -> Judge:
        self._lookups: dict[str, Lookup] = {}
        self.build.disk.status(str(self.build.store.marker))
        look = self.build.look and not self.serving  # A server has no stored drawings to compare.
        return Judge(self.build.store, self.folder, self.target, self.lookup, look=look)

    def _plan(self, reference: Reference, forced: bool) -> Plan:
        plan, build = self.planner.plan(reference), self.build
        renditions = parts.renditions(reference, self.target)
        job = replace(plan.job, renditions=renditions, scratch=plan.job.scratch or build.scratch)
        previous = self.folder.by_slot.get(plan.slot)
        if (
            forced
            or build.force
            or build.is_named(reference, previous.result.id if previous else None)
        ):
            self.asked.add(plan.root)
            job = replace(job, forced=self._roots(job))
        elif build.look or build.frozen:
            job = replace(job, forced=())
        build.always |= bool(job.forced)
        return replace(plan, job=job)

    def _roots(self, job: Job) -> tuple[str, ...]:
        keys = filter(None, (*job.targets, job.state or job.evaluate))
        return tuple({self.planner.roots[key] for key in keys})

    def _judge_all(self) -> dict[int, Verdict]:
        self.judge = self._new_judge()
        verdicts = {index: self.judge.verdict(plan) for index, plan in self.plans.items()}
        self.feeds = Feeds(verdicts, self.lookup)
        if self.running and self._regenerate():
            return self._judge_all()
        self._keep_samples_apart(verdicts)
        self._hold(verdicts)
        for index, (error, _) in self.failures.items():
            if verdicts[index].must_run:
                verdicts[index].error = error
        return verdicts

    def _keep_samples_apart(self, verdicts: dict[int, Verdict]) -> None:
        """A result from elsewhere is stale once one of its steps has come out differently here."""
        borrowed = {
            index: verdict
            for index, verdict in verdicts.items()
            if verdict.folder and verdict.entry
        }
        if not borrowed:
            return
        samples = defaultdict(set)
        for verdict in verdicts.values():
            for record in ancestry(verdict.entry.witnesses) if verdict.entry else ():
                samples[view_of(verdict.plan.job), record.key].add(record.sample)
        for index, verdict in borrowed.items():
            assert verdict.entry is not None
            view = view_of(verdict.plan.job)
            if any(
                len(samples[view, record.key]) > 1 for record in ancestry(verdict.entry.witnesses)
            ):
                verdicts[index] = self.judge.verdict(verdict.plan, own_only=True)
                verdicts[index].reasons = ["a cell that it follows came out differently"]

    def _hold(self, verdicts: dict[int, Verdict]) -> None:
        """Keep stale results that are on hold, and those that could not be made without them."""
        stale = [
            v
            for index, v in verdicts.items()
            if v.must_run and (v.previous or index in self.had) and v.plan.root not in self.asked
        ]
        held = {v.plan.job.inputs_of for v in stale if "hold" in v.plan.reference.flags}
        for verdict in stale if held else ():
            job = verdict.plan.job
            key = job.inputs_of if job.inputs_of in held else job.state
            while key is not None and key not in held:
                key = self.planner.steps[key].parent
            verdict.held = key is not None

    def _regenerate(self) -> bool:
        """Force the steps whose files others read, if those are no longer as they were left."""
        build = self.build
        build.wanted |= self.feeds.read_here()
        build.wanted.update(path for _, paths in self.failures.values() for path in paths)
        forced = False
        for path, index, keys in self.feeds.disowned(build.wanted, build.disk):
            plan = self.plans[index]
            if plan.root not in self.regenerated:
                job = replace(plan.job, forced=(*plan.job.forced, *keys))
                self.plans[index] = replace(plan, job=job)
                self.regenerated.add(plan.root)
                self.failures = {
                    i: item for i, item in self.failures.items() if path not in item[1]
                }
                forced = True
        return forced

    def _may_run(self, verdict: Verdict) -> bool:
        is_asked = verdict.plan.root in self.asked and not self.build.look and not self.offline
        return self.running or is_asked

    def _with_company(self, due: list[int], verdicts: dict[int, Verdict]) -> list[int]:
        """Add the fresh jobs of the same trees, which a replay that differs would make stale."""
        roots = {self.plans[index].root for index in due}
        fresh = [i for i, v in verdicts.items() if v.from_store and v.plan.root in roots]
        return sorted([*due, *fresh])

    def _run(self, indexes: list[int]) -> None:
        roots = {root for index in indexes for root in self._roots(self.plans[index].job)}
        forced = tuple({key for plan in self.plans.values() for key in plan.job.forced})
        jobs = [self.plans[index].job for index in indexes]
        jobs[0] = replace(jobs[0], forced=forced)
        batch = Batch(
            build=self.build.id,
            caller=self.caller,
            steps={
                key: step
                for key, step in self.planner.steps.items()
                if self.planner.roots[key] in roots
            },
            jobs=tuple(jobs),
            archive_limit=self.build.settings.archive_limit_mb << 20,
        )
        if self.target.pages and any(not job.is_value for job in jobs):
            self.build.chores.add(_prepare_pages())
        try:
            replies = self.build.send(batch)
        except VtError as error:
            replies = [{"error": error.to_json(), "paths": []}] * len(jobs)
        self.build.wrote |= any(
            leaves_files(run.writes) for run in self.build.store.runs_of_build(self.build.id)
        )
        for index, reply in zip(indexes, replies, strict=True):
            if reply is not None:
                for path in reply["paths"]:
                    self.build.disk.status(os.path.normpath(self.build.store.project / path))
                self.failures[index] = (VtError.from_json(reply["error"]), reply["paths"])

    def _conclude(self, verdict: Verdict, why_it_ran: list[str] | None) -> None:
        label, why = verdict.plan.reference.label, "; ".join(verdict.reasons)
        if verdict.held:
            reference, previous = verdict.plan.reference, verdict.previous
            name = reference.name or reference.source or (previous and previous.result.id)
            verdict.warnings.append(
                f"{label} is stale, but on hold: {why}. Run it with: --rerun {name}"
            )
        elif verdict.must_run and not self.build.look:
            if self.offline:
                message = f"{label} is stale: {why}; and {self.offline.message}"
                verdict.error = VtError(message, self.offline.code, self.offline.remedy)
            elif self._may_run(verdict):
                remedy = "Stop whatever keeps changing its input, or work on a copy."
                verdict.error = VtError(
                    f"{label} is out of date after every run: {why}", "unsettled", remedy
                )
            else:
                remedy = "A frozen build runs nothing. Build without frozen, where the data is."
                verdict.error = VtError(f"{label} is stale: {why}", "stale", remedy)
        elif verdict.entry and self.offline and verdict.plan.root:
            verdict.state = "unchecked"
            verdict.reasons = [f"not rechecked, as {self.offline.message}"]
        elif verdict.entry and verdict.from_store:
            inputs = (item for record in verdict.entry.witnesses for item in record.inputs)
            self.build.always |= not self.build.look and bool(must_repeat(inputs))
            verdict.reasons = why_it_ran or []
            verdict.warnings += verdict.plan.warnings


def _prepare_pages() -> Iterator[None]:
    from vt_publish.provenance import pages

    yield
    pages.prepare()
