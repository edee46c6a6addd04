"""From a document's references to jobs: which steps each one needs, and what it selects."""

from __future__ import annotations

import glob
import os
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from vt_publish.disk import Disk
from vt_publish.errors import VtError, suggest
from vt_publish.project import relative, within
from vt_publish.references import EVERYTHING, FIGURES, PRINTED, Reference, value_path
from vt_publish.results import digest
from vt_publish.settings import Settings
from vt_publish.sources import confinement
from vt_publish.sources.files import Source, kernel_name, load_source
from vt_publish.workflows.jobs import Job
from vt_publish.workflows.steps import Context, Step, StepKind, Version, essence, make_step


@dataclass(frozen=True, slots=True, kw_only=True)
class Plan:
    reference: Reference
    job: Job
    slot: str  # Names the reference, whatever the code says.
    id: str  # Names the steps and the selection.
    root: str  # The key of the first step.
    workflow: str
    version: str
    code: str  # To list, if the reference shows it.
    source: Source | None = None
    landmarks: tuple[str, ...] = ()  # Of the source's cells, if one is chosen by number.
    warnings: tuple[str, ...] = ()


class Planner:
    """Plans one document's references, which must come in the document's order."""

    def __init__(self, settings: Settings, disk: Disk, old: Callable[[str, str], Version]) -> None:
        self.settings, self.disk = settings, disk
        self.steps: dict[str, Step] = {}
        self.roots: dict[str, str] = {}
        self._find_version = old
        self._sources: dict[object, Source] = {}
        self._trees: dict[object, dict[int, Step]] = {}
        self._sessions: dict[object, Step] = {}
        self._kernels: dict[object, str | None] = {}
        self._seen: Counter[str] = Counter()

    def plan(self, reference: Reference) -> Plan:
        for option in {"showworkflow", "showtree"} & reference.flags:
            raise VtError(f"this release cannot draw {option}", "unsupported", "Remove the option.")
        if reference.workflow:
            message = "this release cannot run dataflow workflows"
            raise VtError(message, "unsupported", "Remove workflow=, and name a script.")
        plan = self._from_source(reference) if reference.source else self._from_document(reference)
        return self._with_inputs(plan) if reference.inputs else plan

    def path(self, reference: Reference) -> Path:
        """The file that a reference with a source names."""
        workflows = self.settings.workflows
        if reference.filename:
            path = reference.folder / reference.filename
        elif reference.wfid in workflows:
            path = self.settings.project / workflows[reference.wfid].replace("\\", "/")
        else:
            remedy = suggest(reference.wfid or "", workflows, "workflows")
            remedy += f"\nRegister one with: vt-publish add FILE --name {reference.wfid}"
            raise VtError(f'there is no workflow "{reference.wfid}"', "unknown-workflow", remedy)
        if not reference.trusted:
            confinement.check(reference, path, self.settings.project)
        return Path(os.path.realpath(path.parent), path.name)

    def source(self, reference: Reference) -> Source:
        named = (reference.folder, reference.source, reference.version, reference.kernel)
        if reference.tag:
            message = f'{reference.source} has no tag "{reference.tag}"'
            raise VtError(message, "unknown-tag", "Name a version by its id, with version=.")
        if named not in self._sources or not reference.trusted:
            path = self.path(reference)
        if named not in self._sources:
            workflow = relative(path, self.settings.project)
            old = self._find_version(workflow, reference.version) if reference.version else None
            self._sources[named] = load_source(path, self.disk, reference.kernel, old)
        return self._sources[named]

    def _from_source(self, reference: Reference) -> Plan:
        source = self.source(reference)
        version = source.version
        variant = (version.workflow, version.id, source.kernel, reference.params, reference.args)
        if variant not in self._trees:
            self._trees[variant] = source.steps(dict(reference.params), reference.args)
            for step in self._trees[variant].values():
                self._add(step)
        tree = self._trees[variant]
        if not tree:
            raise VtError(f"{source.path.name} has no code to run", "no-code", "Add a code cell.")
        landmarks: tuple[str, ...] = ()
        if reference.cell is not None:
            cell = source.find_cell(reference.cell)
            targets = [tree[cell.index]]
            if reference.cell == str(cell.index) and not reference.name:
                landmarks = source.landmarks()
        else:
            targets = list(tree.values())
        trunk = [step for step in targets if not step.branch or reference.cell is not None]
        state = trunk[-1] if trunk else None
        job = self._job(reference, targets, state, targets[0].context)
        job = replace(
            job,
            whole=reference.cell is None,
            scratch=bool(reference.params or reference.version),
            pinned=version.files if reference.version else {},
        )
        root = self.roots[targets[0].key]
        if "buildalways" in reference.flags:
            job = replace(job, forced=tuple({self.roots[step.key] for step in targets}))
        listed = reference.display.show in ("code", "both")
        named = (reference.version, reference.cell, reference.params, reference.args)
        return Plan(
            reference=reference,
            job=replace(job, inputs_of=root),
            slot=digest(
                version.workflow, source.kernel, *named, job.output, job.is_value, job.hidden
            ),
            id=_plan_id(job, reference.version),
            root=root,
            workflow=self._public(source.path),
            version=version.id,
            code="\n\n".join(step.code.strip("\n") for step in targets) if listed else "",
            source=source,
            landmarks=landmarks,
        )

    def _from_document(self, reference: Reference) -> Plan:
        name = (reference.scope, reference.session)
        kernel = self._kernels.setdefault(name, kernel_name(reference.kernel))
        session = (*name, kernel_name(reference.kernel) if reference.kernel else kernel)
        state = self._sessions.get(session)
        folder = relative(os.path.realpath(reference.folder), self.settings.project)
        context = state.context if state else Context(folder=folder, kernel=session[2])
        targets = []
        if reference.kind != "value":
            state = make_step(
                state,
                "cell",
                reference.code,
                context,
                label=reference.name or f"the {reference.kind}",
                origin=replace(reference.origin, line=reference.code_line or reference.origin.line),
                may_raise="raises" in reference.flags,
                keep_figures="keepfigures" in reference.flags,
                branch=reference.kind == "figure",
            )
            targets.append(self._add(state))
            if reference.kind == "cell":
                self._sessions[session] = state
        job = self._job(reference, targets, state, context)
        own = job.evaluate if reference.kind == "value" else job.state
        assert own is not None
        forced = (own,) if "buildalways" in reference.flags else ()
        slot = digest(session, reference.kind, essence(reference.code, context.kernel), job.output)
        self._seen[slot] += 1
        return Plan(
            reference=reference,
            job=replace(job, inputs_of=own, forced=forced),
            slot=digest(slot, self._seen[slot]),
            id=_plan_id(job, None),
            root=self.roots[own],
            workflow=self._public(Path(reference.origin.file)),
            version=own[:12],
            code=reference.code,
        )

    def _job(
        self, reference: Reference, targets: list[Step], state: Step | None, context: Context
    ) -> Job:
        is_value = reference.kind == "value"
        output = reference.code if is_value else reference.output
        evaluate = None
        if output and (
            is_value or (value_path(output) and output not in (FIGURES, PRINTED, EVERYTHING))
        ):
            kind: StepKind = "value" if reference.trusted else "lookup"
            origin = replace(reference.origin, line=reference.code_line or reference.origin.line)
            label = f"the value {output}"
            step = make_step(state, kind, output, context, label=label, origin=origin, branch=True)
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

    def _with_inputs(self, plan: Plan) -> Plan:
        reference, files, warnings = plan.reference, set[str](), []
        base = os.path.realpath(reference.folder)
        for pattern in reference.inputs:
            literal = os.path.normpath(os.path.join(base, pattern))
            found = (
                [literal]
                if self.disk.status(literal)
                else glob.glob(pattern, root_dir=base, recursive=True)
            )
            for folder in _folders_searched(base, pattern):
                self.disk.rely_on(folder)
            if not found:
                warnings.append(f"inputs= names {pattern}, which matches no file here")
            for path in (os.path.normpath(os.path.join(base, name)) for name in found):
                for folder, _, names in os.walk(path):
                    self.disk.rely_on(folder)
                    files.update(os.path.join(folder, name) for name in names)
                files.update([path] if os.path.isfile(path) else [])
        if not reference.trusted:
            for path in files:
                confinement.check_path(path, self.settings.project)
        return replace(
            plan, job=replace(plan.job, inputs=tuple(sorted(files))), warnings=tuple(warnings)
        )

    def _public(self, path: Path) -> str:
        full, project = (
            os.path.join(os.path.realpath(path.parent), path.name),
            self.settings.project,
        )
        return relative(full, project) if within(full, str(project)) else path.name


def _plan_id(job: Job, version: str | None) -> str:
    return digest(
        job.targets,
        job.state,
        job.output,
        job.is_value,
        job.hidden,
        job.whole,
        job.evaluate,
        version,
    )


def _folders_searched(base: str, pattern: str) -> list[str]:
    """The folders in which a new file could match the pattern."""
    parts = pattern.split("/")
    prefixes = ["/".join(parts[:count]) + "/" for count in range(1, len(parts))]
    found = [
        name for prefix in prefixes for name in glob.glob(prefix, root_dir=base, recursive=True)
    ]
    return [base, *(os.path.normpath(os.path.join(base, name)) for name in found)]
