"""From a document's references to jobs: which steps each one needs, and what it selects."""

from __future__ import annotations

import os
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from vt_publish.catalogue import Catalogue
from vt_publish.errors import VtError
from vt_publish.project import relative, within
from vt_publish.references import EVERYTHING, FIGURES, PRINTED, Reference
from vt_publish.results import digest
from vt_publish.sources.declared import declared_inputs
from vt_publish.sources.files import Source, kernel_name
from vt_publish.sources.flows import chosen_workflow, flow_steps
from vt_publish.sources.graphs import static_pipeline
from vt_publish.value_paths import port_expression, value_path
from vt_publish.workflows.jobs import Job
from vt_publish.workflows.steps import Context, Step, StepKind, essence, make_step
from vt_publish.workflows.versions import Version, version_id


@dataclass(frozen=True, slots=True, kw_only=True)
class Plan:
    reference: Reference
    job: Job
    slot: str  # Names the reference, whatever the code says.
    root: str  # The key of the first step; empty if nothing need run.
    workflow: str  # As it may be published.
    version: str
    code: str = ""  # To list, if the reference shows it.
    source: Source | None = None
    earlier: Source | None = None  # The version that `diff=` names.
    flow: str | None = None  # The dataflow workflow: see `sources.flows.chosen_workflow`.
    dot: str | None = None  # For a drawing: its text, or "" if that needs the workflow wired.
    landmarks: tuple[str, ...] = ()  # Of the source's cells, if one is chosen by number.
    warnings: tuple[str, ...] = ()

    @property
    def id(self) -> str:
        """Names the steps and the selection."""
        job, pinned = self.job, self.reference.pinned and self.version
        if self.source is not None and self.source.vistrail is not None:
            pinned = False  # A number says nothing that the steps do not.
        selection = (job.output, job.is_value, job.hidden, job.whole, self.dot)
        return digest(job.targets, job.state, job.evaluate, selection, pinned)


class Planner:
    """Plans one document's references, which must come in the document's order."""

    def __init__(self, catalogue: Catalogue) -> None:
        self.catalogue, self.project = catalogue, catalogue.settings.project
        self.steps: dict[str, Step] = {}
        self.roots: dict[str, str] = {}
        self._trees: dict[object, dict[int, Step]] = {}
        self._flows: dict[object, str | None] = {}
        self._sessions: dict[object, Step] = {}
        self._kernels: dict[object, str | None] = {}
        self._seen: Counter[str] = Counter()
        self._blocks: dict[str, list[Reference]] = defaultdict(list)  # By the file that has them.

    def plan(self, reference: Reference) -> Plan:
        if reference.sweep:
            remedy = "Ask for each point with params=, or use: vt-publish sweep"
            raise VtError("sweep= cannot be used here", "bad-option", remedy)
        plan = self._from_source(reference) if reference.source else self._from_document(reference)
        if not reference.inputs:
            return plan
        inputs, warnings = declared_inputs(reference, self.catalogue.disk)
        return replace(plan, job=replace(plan.job, inputs=inputs), warnings=warnings)

    def document_versions(self) -> list[Version]:
        """The cells and figures of each file of the document, as a script with cells."""
        versions = []
        for workflow, blocks in self._blocks.items():
            heads = [
                f"# %% {' '.join(filter(None, [item.session, item.name]))}".rstrip()
                + ' tags=["vt-figure"]' * (item.kind == "figure")
                for item in blocks
            ]
            text = "\n\n".join(
                f"{head}\n{item.code}" for head, item in zip(heads, blocks, strict=True)
            )
            content = [*heads, *(essence(item.code, item.kernel) for item in blocks)]
            versions.append(
                Version(
                    workflow=workflow, id=version_id(content, {}), files={workflow: f"{text}\n"}
                )
            )
        return versions

    def _from_source(self, reference: Reference) -> Plan:
        source = self.catalogue.source(reference)
        version = source.version
        which = (version.workflow, version.id, reference.workflow)
        if which not in self._flows:
            is_cell = reference.cell is not None and not reference.workflow
            self._flows[which] = None if is_cell else chosen_workflow(source, reference.workflow)
        flow = self._flows[which]
        drawn = [reference.drawing] if reference.drawing else []
        marks = [text for text in (reference.diff, reference.query, reference.example) if text]
        job, landmarks = Job(targets=(), state=None), tuple[str, ...]()
        if not drawn or (flow and drawn == ["showworkflow"] and not marks):
            job, landmarks = self._source_job(reference, source, flow, wired_only=bool(drawn))
        named = (reference.version, reference.tag, reference.cell, reference.params, reference.args)
        return Plan(
            reference=reference,
            job=job,
            slot=digest(
                version.workflow,
                source.kernel,
                flow,
                drawn + marks,
                named,
                job.output,
                job.is_value,
                job.hidden,
            ),
            root=job.inputs_of or "",
            workflow=self._public(source.path),
            version=version.id,
            code=self._listing(source, flow, job)
            if reference.display.show in ("code", "both")
            else "",
            source=source,
            earlier=self._earlier(reference),
            flow=flow,
            dot=self._dot(reference, source, flow) if drawn else None,
            landmarks=landmarks,
        )

    def _source_job(
        self, reference: Reference, source: Source, flow: str | None, *, wired_only: bool
    ) -> tuple[Job, tuple[str, ...]]:
        tree = self._tree(reference, source, flow)
        targets, landmarks = list(tree.values()), tuple[str, ...]()
        if flow is not None:
            targets = [targets[-2 if wired_only else -1]]
        elif reference.cell is not None:
            cell = source.find_cell(reference.cell)
            targets = [tree[cell.index]]
            if reference.cell == str(cell.index) and not reference.name:
                landmarks = source.landmarks()
        if not targets:
            raise VtError(f"{source.path.name} has no code to run", "no-code", "Add a code cell.")
        whole = flow is not None or reference.cell is None
        trunk = [step for step in targets if not (whole and step.branch)]
        job = self._job(reference, targets, trunk[-1] if trunk else None, targets[0].context)
        roots = tuple(dict.fromkeys(self.roots[step.key] for step in targets))
        job = replace(
            job,
            whole=whole,
            hidden=job.hidden or wired_only,
            scratch=bool(reference.params or reference.pinned or source.linked),
            pinned=source.version.files if reference.pinned else {},
            inputs_of=roots[0],
            forced=roots if "buildalways" in reference.flags else (),
        )
        return job, landmarks

    def _tree(self, reference: Reference, source: Source, flow: str | None) -> dict[int, Step]:
        version, params = source.version, dict(reference.params)
        variant = (
            version.workflow,
            version.id,
            source.kernel,
            flow,
            reference.params,
            reference.args,
        )
        if variant not in self._trees:
            tree = (
                source.steps(params, reference.args)
                if flow is None
                else dict(enumerate(flow_steps(source, flow, params, self.catalogue.settings)))
            )
            self._trees[variant] = {number: self._add(step) for number, step in tree.items()}
        return self._trees[variant]

    def _listing(self, source: Source, flow: str | None, job: Job) -> str:
        codes = [source.text] if flow else [self.steps[key].code for key in job.targets]
        return "\n\n".join(code.strip("\n") for code in codes)

    def _earlier(self, reference: Reference) -> Source | None:
        if not reference.diff:
            return None
        return self.catalogue.source(replace(reference, version=reference.diff, tag=None))

    def _dot(self, reference: Reference, source: Source, flow: str | None) -> str:
        from vt_publish.workflows.drawings import pipeline_dot, tree_dot

        if reference.diff or reference.query or reference.example:
            from vt_publish.exploration.drawings import reference_dot

            history = self.catalogue.history(source.version.workflow)
            runs = self.catalogue.histories.store.log(history.workflow)
            return reference_dot(reference, history, source.version.id, runs)
        if reference.drawing == "showtree":
            return tree_dot(self.catalogue.history(source.version.workflow), source.version.id)
        return "" if flow else pipeline_dot(static_pipeline(source, dict(reference.params)))

    def _from_document(self, reference: Reference) -> Plan:
        name = (reference.scope, reference.session)
        kernel = self._kernels.setdefault(name, kernel_name(reference.kernel))
        session = (*name, kernel_name(reference.kernel) if reference.kernel else kernel)
        workflow = self._public(Path(reference.origin.file))
        state = self._sessions.get(session)
        folder = (
            relative(os.path.realpath(reference.folder), self.project)
            if state is None
            else state.context.folder
        )
        context = Context(folder=folder, kernel=session[2], workflow=workflow)
        targets = []
        if reference.kind != "value":
            state = self._add(_block(reference, state, context))
            targets.append(state)
            self._blocks[workflow].append(reference)
            if reference.kind == "cell":
                self._sessions[session] = state
        job = self._job(reference, targets, state, context)
        own = job.evaluate if reference.kind == "value" else job.state
        assert own is not None
        slot = digest(session, reference.kind, essence(reference.code, context.kernel), job.output)
        self._seen[slot] += 1
        return Plan(
            reference=reference,
            job=replace(job, inputs_of=own, forced=(own,) * ("buildalways" in reference.flags)),
            slot=digest(slot, self._seen[slot]),
            root=self.roots[own],
            workflow=workflow,
            version=own[:12],
            code=reference.code,
        )

    def _job(
        self, reference: Reference, targets: Sequence[Step], state: Step | None, context: Context
    ) -> Job:
        is_value = reference.kind == "value"
        output = reference.code if is_value else reference.output
        evaluate = None
        if output and (
            is_value or (output not in (FIGURES, PRINTED, EVERYTHING) and value_path(output))
        ):
            kind: StepKind = "value" if reference.trusted else "lookup"
            step = make_step(
                state,
                kind,
                port_expression(output),
                context,
                label=f"the value {output}",
                origin=reference.code_origin,
                branch=True,
            )
            evaluate = self._add(step).key
        return Job(
            targets=() if is_value else tuple(step.key for step in targets),
            state=state.key if state else None,
            output=output,
            is_value=is_value,
            evaluate=evaluate,
            figure=len(targets) == 1 and targets[0].branch,
            hidden=not is_value and reference.display.show in ("code", "none"),
            forgiving=not reference.trusted,
            spec=reference.display.spec,
            timeout=reference.timeout,
        )

    def _add(self, step: Step) -> Step:
        known = self.steps.setdefault(step.key, step)
        if known.branch and not step.branch:
            self.steps[step.key] = step
        self.roots[step.key] = self.roots[step.parent] if step.parent else step.key
        return step

    def _public(self, path: Path) -> str:
        full = os.path.join(os.path.realpath(path.parent), path.name)
        return relative(full, self.project) if within(full, str(self.project)) else path.name


def _block(reference: Reference, parent: Step | None, context: Context) -> Step:
    return make_step(
        parent,
        "cell",
        reference.code,
        context,
        label=reference.name or f"the {reference.kind}",
        origin=reference.code_origin,
        may_raise="raises" in reference.flags,
        keep_figures="keepfigures" in reference.flags,
        branch=reference.kind == "figure",
    )
