"""From an execution to a `Run`: what it read, wrote and showed, and the ids made from that."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from vt_publish import freshness
from vt_publish.code import read_module
from vt_publish.disk import Disk
from vt_publish.engine import packages
from vt_publish.engine.guesses import add_guesses
from vt_publish.engine.inputs import APPENDED, Inputs
from vt_publish.engine.shown import Shown
from vt_publish.environment import is_passing
from vt_publish.kernels.execution import Execution, Request
from vt_publish.kernels.kernel import Kernel
from vt_publish.results import Input, Record, digest
from vt_publish.runtime.view import View
from vt_publish.stamps import Signature
from vt_publish.store.database import Store
from vt_publish.store.runs import Run
from vt_publish.workflows.jobs import Caller
from vt_publish.workflows.steps import Step

# Libraries read these, and they change results.
_ALWAYS_READ = ("TZ", "PYTHONHASHSEED", "MATPLOTLIBRC", "PYTHONPATH")
_NAMED_VARIABLE = re.compile(r"""\$\{?([A-Z_][A-Z0-9_]*)|getenv\(\s*["'](\w+)""")


@dataclass(frozen=True, slots=True, kw_only=True)
class Lineage:
    """What the steps up to some point have already accounted for."""

    run: Run | None = None
    writes: Mapping[str, str]
    packages: frozenset[str] = frozenset()

    def then(self, run: Run) -> Lineage:
        return Lineage(
            run=run,
            writes={**self.writes, **run.writes} if run.writes else self.writes,
            packages=self.packages | run.record["packages"].keys(),
        )


@dataclass(frozen=True, slots=True, kw_only=True)
class Setting:
    """The circumstances of one execution."""

    step: Step
    request: Request
    kernel: Kernel
    caller: Caller
    lineage: Lineage
    view: View | None
    pinned: Sequence[str]
    declared: Mapping[str, Signature]  # As each was before the run.
    repeated: bool


def gather_inputs(
    execution: Execution, setting: Setting, disk: Disk
) -> tuple[Inputs, dict[str, str]]:
    """The step's inputs, and the versions of the packages that it was the first to use."""
    report, kernel, request = execution.report, setting.kernel, setting.request
    hooks = report.get("accesses", {})
    inputs = Inputs(disk, setting.view, setting.lineage.writes, setting.pinned)
    inputs.add_log((execution.heard or hooks).get("files", {}), hooks)
    for path, before in setting.declared.items():
        if inputs.name(path) not in inputs.writes:
            inputs.add_file(path, stable=disk.status(path) == before)
    spawned = hooks.get("spawned", False) or not kernel.python
    if execution.heard is None or execution.heard["blind"]:
        blind = spawned or bool(report.get("submodules"))
        codes = [setting.step.code, *(read_module(path) for path in hooks.get("modules", ()))]
        folder = setting.view.outer(request.folder) if setting.view else request.folder
        add_guesses(
            inputs,
            codes,
            folder,
            blind=blind,
            spawned=spawned,
            started=execution.started,
            repeated=setting.repeated,
        )
    _add_variables(inputs, setting, hooks.get("variables", []), spawned)
    sites = kernel.environment["sites"]
    local = {Path(path).stem for path in hooks.get("modules", ())}
    for name in {*report.get("imported", ()), *hooks.get("not_found", ())} - local:
        for ending in (".py", f"{os.sep}__init__.py"):  # A new local module would take its place.
            inputs.add_absent(os.path.join(request.folder, name + ending))
    for name in hooks.get("not_found", ()):
        for folder in sites:
            inputs.add_absent(os.path.join(folder, name))
            inputs.add_absent(os.path.join(folder, f"{name}.py"))
    used = packages.used([*report.get("modules", ()), *report.get("imported", ())], sites, disk)
    new = {name: used[name] for name in sorted(used.keys() - setting.lineage.packages)}
    inputs.private.update(
        freshness.package(at, f"{name} {version}", disk) for name, (version, at) in new.items()
    )
    versions = {name: version for name, (version, _) in new.items()}
    if setting.lineage.run is None:
        versions = {kernel.language or kernel.name: kernel.version, **versions}
        if kernel.spec_file:
            inputs.private.add(
                Input(
                    "system",
                    kernel.spec_file,
                    freshness.system_digest(disk.status(kernel.spec_file)),
                )
            )
        else:
            inputs.private.add(freshness.interpreter(setting.caller.python, disk))
    return inputs, versions


def _add_variables(inputs: Inputs, setting: Setting, read: list[str], spawned: bool) -> None:
    named = [a or b for a, b in _NAMED_VARIABLE.findall(setting.step.code)] if spawned else []
    for name in {*read, *named}:
        if not is_passing(name):
            inputs.add_variable(name, setting.caller.environ, public=name in read)
    if setting.lineage.run is None:
        for name in _ALWAYS_READ:
            inputs.add_variable(name, setting.caller.environ, public=False)


def make_run(
    execution: Execution,
    setting: Setting,
    gathered: tuple[Inputs, dict[str, str]],
    shown: Shown,
    store: Store,
    *,
    build: str,
    epoch: str,
) -> Run:
    (inputs, versions), report, step = gathered, execution.report, setting.step
    parent = setting.lineage.run
    public = tuple(sorted(inputs.public))
    # Line ends and comments are left out, so that an id is the same on every system.
    read = [
        (i.kind, i.path, i.detail or i.sha256 if i.kind != "folder" else i.sha256)
        for i in public
        if i.kind != "absent"
    ]
    read_here = sorted(
        i
        for i in inputs.private
        if i.kind == "variable" and Input("variable", i.path) in inputs.public
    )
    record_id = digest(step.key, parent and parent.record["id"], read, read_here, versions)
    printed = json.dumps(shown.fingerprint()).replace(json.dumps(setting.request.project)[1:-1], "")
    drawn = setting.request.seed if report.get("random") else None
    sample = digest(printed, report.get("state"), drawn, length=8)
    owned = {name: sha256 for name, sha256 in inputs.writes.items() if sha256 not in ("", APPENDED)}
    record = Record(
        id=record_id,
        key=step.key,
        code=step.code,
        language=setting.kernel.language,
        inputs=public,
        written=tuple(sorted(name for name in owned if not os.path.isabs(name))),
        packages=versions,
        sample=sample,
    )
    variables = report.get("variables")
    after = parent.token if parent else ""
    return Run(
        token=digest(after, record_id, sample, epoch, length=24),
        after=after,
        key=step.key,
        build=build,
        epoch=epoch,
        record={**record.to_json(), "parent": parent and parent.record["id"]},
        private=tuple(sorted(inputs.private)),
        writes=inputs.writes,
        repeated=setting.repeated,
        scratch=setting.view is not None,
        shown=shown.items,
        variables=None if variables is None else store.put(json.dumps(variables).encode()),
        value=report.get("value"),
        specs=tuple(setting.request.specs),
        warnings=tuple(dict.fromkeys(f"{step.label}: {text}" for text in report["warnings"])),
    )
