"""From an execution to a `Run`: what it read, wrote and showed, and the ids made from that."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from vt_publish import freshness
from vt_publish.code import read_module
from vt_publish.disk import Disk
from vt_publish.engine import packages
from vt_publish.engine.guesses import add_guesses
from vt_publish.engine.inputs import Inputs
from vt_publish.engine.places import is_system
from vt_publish.engine.shown import fingerprint
from vt_publish.environment import is_passing
from vt_publish.kernels.execution import Execution, Request
from vt_publish.kernels.kernel import Kernel
from vt_publish.results import Input, Record, digest
from vt_publish.runtime.view import View
from vt_publish.stamps import Signature
from vt_publish.store.database import Store
from vt_publish.store.runs import Run, is_hash
from vt_publish.workflows.jobs import Caller
from vt_publish.workflows.steps import DATA_KINDS, Step

# Libraries read these, and they change results.
_ALWAYS_READ = ("TZ", "PYTHONHASHSEED", "MATPLOTLIBRC")
_ATTACH = re.compile(r"\battach\b", re.IGNORECASE)  # SQLite then opens files unseen.
_IMPORT = re.compile(r"^(?:from +(\w+)|import +([\w., ]+))", re.MULTILINE)
_NAMED_VARIABLE = re.compile(r"""\$\{?([A-Z_][A-Z0-9_]*)|getenv\(\s*["'](\w+)""")


@dataclass(frozen=True, slots=True, kw_only=True)
class Lineage:
    """What the steps up to some point have already accounted for."""

    run: Run | None = None
    before: Lineage | None = field(default=None, repr=False)
    writes: Mapping[str, str] = field(default_factory=dict)
    packages: frozenset[str] = frozenset()

    def then(self, run: Run) -> Lineage:
        return Lineage(
            run=run,
            before=self,
            writes={**self.writes, **run.writes} if run.writes else self.writes,
            packages=self.packages | run.record["packages"].keys(),
        )

    def runs(self) -> list[Run]:
        """First to last."""
        found, lineage = [], self
        while lineage.run is not None and lineage.before is not None:
            found.append(lineage.run)
            lineage = lineage.before
        return found[::-1]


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
    altered: frozenset[str]  # Files of earlier steps that were not as those had left them.
    repeated: bool


class Observed:
    """An execution's inputs, and the versions of the packages that it was the first to use."""

    def __init__(self, execution: Execution, setting: Setting, disk: Disk) -> None:
        self.execution, self.setting, self.disk = execution, setting, disk
        self.report = execution.report
        self._hooks: dict[str, Any] = self.report.get("accesses", {})
        self._guessed: dict[bool, Inputs] = {}
        self.inputs = self.section("")
        self._add_declared()
        self._add_imports()
        self.packages = self._add_packages()
        if setting.lineage.run is None:
            self._add_kernel()

    def section(self, name: str) -> Inputs:
        """What one of a workflow's modules read, or with no name, what the rest of the step did."""
        setting, notes = self.setting, self._notes(name)
        inputs = self._new_inputs()
        inputs.altered = setting.altered
        files = (self.execution.heard or self._hooks).get("sections", {}).get(name, {})
        inputs.add_log(files, {**notes, "patterns": self._hooks.get("patterns", [])})
        spawned = bool(notes.get("spawned")) or not setting.kernel.python
        if self.execution.heard is None or self.execution.heard["blind"]:
            if not name or spawned not in self._guessed:
                self._guessed[spawned] = self._guess(
                    self.inputs if name else inputs, notes, spawned
                )
            inputs.absorb(self._guessed[spawned])
        if name:  # Privately, since which module is the first to import varies with the cache.
            self._add_sought(absent := self._new_inputs(), notes)
            inputs.inherit((*absent.public, *absent.private))
        read = notes.get("variables", [])
        named = [a or b for a, b in _NAMED_VARIABLE.findall(setting.step.code)] if spawned else []
        if spawned:  # We do not see what another process imports.
            named.append("PYTHONPATH")
        for variable in {*read, *named}:
            if not is_passing(variable):
                inputs.add_variable(variable, setting.caller.environ, public=variable in read)
        return inputs

    def _new_inputs(self) -> Inputs:
        return Inputs(
            self.disk, self.setting.view, self.setting.lineage.writes, self.setting.pinned
        )

    def _notes(self, name: str) -> dict[str, Any]:
        notes: dict[str, Any] = {}
        for part in self._hooks.get("notes", {}).get(name, ()):
            for key, value in part.items():
                known = notes.get(key)
                notes[key] = (
                    value
                    if not known
                    else known + value
                    if isinstance(value, list)
                    else known | value
                )
        return notes

    def _guess(self, known: Inputs, notes: dict[str, Any], spawned: bool) -> Inputs:
        setting, guessed = self.setting, self._new_inputs()
        guessed.writes = dict(known.writes)
        codes = [setting.step.code, *map(read_module, notes.get("modules", ()))]
        if setting.step.kind == "flow":
            codes += [run.record["code"] for run in setting.lineage.runs()]
        logs = (self.execution.heard or self._hooks).get("sections", {}).values()
        written = {
            known.name(path)
            for log in logs
            for path, entry in log.items()
            if {"write", "append"} & set(entry["actions"])
        }
        folder = setting.request.folder
        add_guesses(
            guessed,
            {item.path for item in (*known.public, *known.private) if item.sha256} | written,
            codes,
            setting.view.outer(folder) if setting.view else folder,
            blind=spawned or bool(self.report.get("submodules")) or any(map(_ATTACH.search, codes)),
            spawned=spawned,
            started=self.execution.started,
            repeated=setting.repeated,
        )
        return guessed

    def _add_declared(self) -> None:
        for path, before in self.setting.declared.items():
            if self.inputs.name(path) not in self.inputs.writes:
                self.inputs.add_file(path, stable=self.disk.status(path) == before)
        wired = self.report.get("flow") or {}
        for name in wired.get("programs", ()):
            self.inputs.private.add(freshness.program(name, self.setting.caller.environ))
        self.inputs.public.update(Input("uncached", name) for name in wired.get("uncached", ()))

    def _add_imports(self) -> None:
        """A new local module would take the place of one imported, or of one that was missing."""
        notes = self._notes("")
        local = {Path(path).stem for path in notes.get("modules", ())}
        missing = notes.get("not_found", [])
        for name in {*self.report.get("imported", ()), *missing} - local:
            for ending in (".py", f"{os.sep}__init__.py"):
                self.inputs.add_absent(os.path.join(self.setting.request.folder, name + ending))
        self._add_sought(self.inputs, notes)
        sought = {*self.report.get("modules", ()), *self.report.get("imported", ()), *missing}
        names = " ".join(sorted({*sought, "sitecustomize"}))
        here, environ = self.setting.request.folder, self.setting.caller.environ
        here = self.setting.view.outer(here) if self.setting.view else here
        self.inputs.private.add(freshness.search(names, here, environ, self.disk))

    def _add_sought(self, inputs: Inputs, notes: dict[str, Any]) -> None:
        missing = notes.get("not_found", [])
        for stem in (path for path in notes.get("sought", ()) if not is_system(inputs.name(path))):
            is_missing = os.path.basename(stem) in missing  # Then even a bare folder would do.
            for ending in (".py", f"{os.sep}__init__.py", *[""] * is_missing):
                inputs.add_absent(stem + ending)
        for folder in self.setting.kernel.environment["sites"]:
            for name in (*missing, *(f"{name}.py" for name in missing)):
                inputs.add_absent(os.path.join(folder, name))

    def _add_packages(self) -> dict[str, str]:
        modules = [*self.report.get("modules", ()), *self.report.get("imported", ())]
        modules += self._imported_by_local_code()
        used = (
            packages.used(modules, self.setting.kernel.environment["sites"], self.disk)
            if modules
            else {}
        )
        versions = {}
        for name in sorted(used.keys() - self.setting.lineage.packages - {"vt-publish"}):
            versions[name], folder = used[name]
            self.inputs.private.add(
                freshness.package(folder, f"{name} {versions[name]}", self.disk)
            )
        return versions

    def _imported_by_local_code(self) -> list[str]:
        """We do not see what a child process loads, nor a use of what the kernel had loaded."""
        spawned = self._notes("").get("spawned")
        files = {
            item.path
            for item in (*self.inputs.public, *self.inputs.private)
            if item.kind == "module"
            or (spawned and item.kind == "file" and item.path.endswith(".py"))
        }
        place = self.setting.view.inner if self.setting.view else str
        codes = (read_module(place(os.path.normpath(self.disk.project / name))) for name in files)
        lines = (line for code in codes for line in _IMPORT.findall(code))
        return [word for a, b in lines for word in re.findall(r"(?:^|,) *(\w+)", a or b)]

    def _add_kernel(self) -> None:
        kernel, caller = self.setting.kernel, self.setting.caller
        self.packages = {kernel.language or kernel.name: kernel.version, **self.packages}
        if kernel.spec_file:
            self.inputs.add_status(kernel.spec_file)
        else:
            self.inputs.private.add(freshness.interpreter(caller.python, self.disk))
        for name in _ALWAYS_READ:
            self.inputs.add_variable(name, caller.environ, public=False)


def read_digest(inputs: Inputs) -> str:
    """Line ends and comments are left out, so that an id is the same on every system."""
    public = [item for item in sorted(inputs.public) if item.kind != "absent"]
    by_content = ("folder", "stored")
    read = [
        (i.kind, i.path, i.sha256 if i.kind in by_content else i.detail or i.sha256) for i in public
    ]
    variables = (item for item in inputs.private if item.kind == "variable")
    return digest(
        read, sorted(item for item in variables if Input("variable", item.path) in public)
    )


def make_run(
    observed: Observed,
    shown: list[dict[str, Any]],
    flow: dict[str, Any] | None,
    store: Store,
    *,
    build: str,
    epoch: str,
) -> Run:
    inputs, report, setting = observed.inputs, observed.report, observed.setting
    step, parent = setting.step, setting.lineage.run
    parent_id = parent.record["id"] if parent else None
    printed = json.dumps(fingerprint(shown)).replace(json.dumps(setting.request.project)[1:-1], "")
    drawn = setting.request.seed if report.get("random") else None
    owned = (name for name, sha256 in inputs.writes.items() if is_hash(sha256))
    record = Record(
        id=digest(step.key, parent_id, read_digest(inputs), observed.packages),
        key=step.key,
        code="" if step.kind in DATA_KINDS else step.code,
        language=setting.kernel.language,
        inputs=tuple(sorted(inputs.public)),
        written=tuple(sorted(name for name in owned if not os.path.isabs(name))),
        packages=observed.packages,
        sample=digest(printed, report.get("state"), drawn, length=8),
    )
    variables = report.get("variables")
    after = parent.token if parent else ""
    return Run(
        token=digest(after, record.id, record.sample, epoch, length=24),
        after=after,
        key=step.key,
        build=build,
        epoch=epoch,
        record={**record.to_json(), "parent": parent_id},
        private=tuple(sorted(inputs.private)),
        writes=inputs.writes,
        repeated=setting.repeated,
        scratch=setting.view is not None,
        shown=shown,
        variables=None if variables is None else store.put(json.dumps(variables).encode()),
        value=report.get("value"),
        flow=flow,
        specs=tuple(setting.request.specs),
        warnings=tuple(dict.fromkeys(f"{step.label}: {text}" for text in report["warnings"])),
    )
