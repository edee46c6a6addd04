"""The server's side of running a workflow's modules: orders before, and bookkeeping after.

The step as a whole depends on all that its modules read, cached ones too. But each output gets a
record of its own, from its module and those before it, so an edit elsewhere leaves its id alone.
`Run.flow` holds "outputs" (module by name), "records" and "errors" (both by module), and "tokens".
"""

from __future__ import annotations

import importlib.util
import json
import os
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from vt_publish.engine.inputs import Inputs
from vt_publish.engine.recording import Lineage, Observed, read_digest
from vt_publish.engine.reuse import Node, Reuse
from vt_publish.engine.sheets import in_sheet_order
from vt_publish.engine.shown import Shown
from vt_publish.errors import VtError
from vt_publish.kernels.transcript import Message
from vt_publish.project import relative
from vt_publish.results import Input, Module, Record, digest
from vt_publish.runtime.mime import MODULE
from vt_publish.store.data import Data
from vt_publish.store.modules import ModuleRun
from vt_publish.store.runs import needs_a_view

_ENVIRONMENT = ("package", "interpreter", "variable", "search")
_KEPT_NOTES = ("landmark", "artifact", "on_disk", "is_result")


def setting_of(lineage: Lineage, folder: str) -> str:
    """All that the file's own top level did and read, which may bear on any module."""
    runs = lineage.runs()
    read = [
        item
        for run in runs
        for item in run.inputs
        if item.kind in ("file", "folder", "outside", "guess")
    ]
    wired = runs[-1].flow or {}
    return digest(
        folder,
        wired["setting"],
        [
            (item.kind, os.path.basename(item.path), item.detail or item.sha256)
            for item in read
            if not os.path.isabs(item.path)
        ],
    )


class Dataflow:
    def __init__(self, reuse: Reuse, lineage: Lineage, budget: int) -> None:
        self.reuse, self.lineage, self.budget = reuse, lineage, budget
        self.store, self.cache = reuse.store, reuse.cache
        assert lineage.run is not None and lineage.run.flow is not None
        self.wired = lineage.run.flow
        self.named: dict[str, list[tuple[str, str]]] = {}  # Each module's outputs, with ports.
        for name, (module, port) in self.wired["outputs"].items():
            self.named.setdefault(module, []).append((name, port))
        self.runs = dict(reuse.good)
        self.errors = dict(reuse.errors)
        self.log: list[dict[str, Any]] = []
        self.writers: dict[str, str] = {}  # The last module to write each file, so far.

    def orders(self, view: str | None) -> dict[str, Any]:
        """The ids to "compute" and those "cached", and the places of the "values" that are needed.

        "spare" has the places of the other values, in case a document asks for one. "lent" is the
        folder of our own libraries that a dialect asked for, as the author may lack them.
        """
        kept = {name: run.value for name, run in self.reuse.good.items() if run.value}
        lent = (importlib.util.find_spec(name) for name in self.wired.get("borrowed", ()))
        return {
            "spare": {name: str(self.store.folder.parent / path) for name, path in kept.items()},
            "lent": [str(Path(spec.origin).parents[1]) for spec in lent if spec and spec.origin],
            "compute": self.reuse.compute,
            "cached": list(self.reuse.good),
            "values": self.reuse.values,
            "folder": self.cache.folder,
            "limit": self.budget // 2,
            "places": [str(self.store.project), *filter(None, [view])],
        }

    def conclude(
        self,
        observed: Observed,
        messages: list[Message],
        new_shown: Callable[[], Shown],
        explain: Callable[[dict[str, Any], str], VtError],
    ) -> tuple[list[dict[str, Any]], dict[str, Any]]:
        """Store the modules' runs, add their inputs to the step's, and give its shown and flow."""
        reports = observed.report["flow"]["modules"]
        environment = self._store_environment(observed)
        said = _by_module(messages)
        earlier = Inputs(observed.inputs.disk, None, {}, ())  # What may linger in the process.
        lingering = Inputs(observed.inputs.disk, None, {}, ())
        new = []
        for name, node in self.reuse.nodes.items():
            report = reports.get(name)
            if report is not None:
                inputs = observed.section(name)
                inputs.public.update(Input(*item) for item in report.get("inputs", ()))
                _inherit(inputs, earlier, lingering, node, report)
                observed.inputs.absorb(inputs)
                if report["error"]:
                    label = report["error"].get("module") or node["label"]
                    self.errors[name] = explain(report["error"], f"the module {label}")
                    self.runs.pop(name, None)
                else:
                    shown = new_shown()
                    shown.add_messages(said.get(name, ()))
                    self.runs[name] = self._module_run(
                        node, report, inputs, shown, environment, observed
                    )
                    new += [self.runs[name]] * self._may_keep(node, report, inputs)
            elif name not in self.errors and (
                causes := [up for up in node["upstream"] if up in self.errors]
            ):
                self.errors[name] = self.errors[causes[0]]
                self.runs.pop(name, None)
            if name in self.runs:
                self.writers.update(dict.fromkeys(self.runs[name].writes, name))
            self._log(node, report)
        self.cache.add(new)
        return self._summarise(observed)

    def _store_environment(self, observed: Observed) -> str:
        before = self.lineage.runs()
        private = [*(item for run in before for item in run.private), *observed.inputs.private]
        packages = {name: v for run in before for name, v in run.record["packages"].items()}
        inputs = sorted(
            {item for item in private if item.kind in _ENVIRONMENT or os.path.isabs(item.path)}
        )
        return self.store.put(
            json.dumps({"inputs": inputs, "packages": packages | observed.packages}).encode()
        )

    def _module_run(
        self,
        node: Node,
        report: dict[str, Any],
        inputs: Inputs,
        shown: Shown,
        environment: str,
        observed: Observed,
    ) -> ModuleRun:
        key, earlier = self.reuse.key(node, self.runs), self.reuse.good.get(node["id"])
        value = report.get("file")
        if value and (node["persist"] or node["keep"]):
            sha256 = self.store.take(Path(value))
            value = None if report.get("filename") else self.store.path(sha256)
            if node["keep"] and not self.reuse.scratch:
                data = Data(self.store)
                datum = data.add(node["keep"], sha256, report.get("filename"))
                later = data.folder(datum.name) / f"{datum.version + 1}.json"
                inputs.private.add(Input("absent", relative(later, self.store.project)))
        if report.get("names"):  # Its value holds a path.
            inputs.private.add(Input("project", str(self.store.project)))
            value = value if report["names"] == [str(self.store.project)] else None
        read = read_digest(inputs) if inputs.public else ""
        return ModuleRun(
            token=earlier.token
            if earlier and earlier.key == key and not report["drift"]
            else digest(key, observed.setting.request.seed, os.urandom(8).hex(), length=24),
            key=key,
            id=digest(
                self.reuse.setting,
                node["signature"],
                [self.runs[up].id for up in node["upstream"]],
                read,
                report["drift"],
            ),
            build=self.reuse.build,
            environment=environment,
            public=tuple(sorted(inputs.public)),
            private=tuple(sorted(inputs.private)),
            writes=inputs.writes,
            value=self.cache.name(value) if value else None,
            folder=self.cache.name(report["folder"]) if "folder" in report else None,
            random=report["random"],
            shown=shown.items,
            variables=report.get("variables", {}),
        )

    def _may_keep(self, node: Node, report: dict[str, Any], inputs: Inputs) -> bool:
        """Not if it depends on a module that it is not connected to, by a variable or a file.

        And what happens in a scratch view is not done for the project.
        """
        writers = {self.writers[item.path] for item in inputs.public if item.path in self.writers}
        if any(item.kind == "uncached" for item in inputs.public):  # It found that out itself.
            return False
        if report["drift"] or (writers and not writers.issubset(self._ancestry(node["id"]))):
            return False
        return not (
            self.reuse.scratch and (needs_a_view(inputs.writes, self.store.project) or node["keep"])
        )

    def _log(self, node: Node, report: dict[str, Any] | None) -> None:
        error = self.errors.get(node["id"])
        state = "cached" if report is None else "computed"
        if error is not None:
            state = "failed" if report or node["stored"] else "skipped"
        times = {key: report[key] for key in ("started", "seconds")} if report else {}
        cause = error.message if error and state == "failed" else None
        self.log.append(
            {"id": node["id"], "name": node["name"], "state": state, **times, "error": cause}
        )

    def _summarise(self, observed: Observed) -> tuple[list[dict[str, Any]], dict[str, Any]]:
        inputs, nodes = observed.inputs, self.reuse.nodes
        inputs.private |= self.reuse.missing
        for run in self.runs.values():
            observed.report.setdefault("variables", {}).update(run.variables)
            inputs.public.update(run.public)
            inputs.private.update(run.private)
            inputs.writes.update(run.writes)
        for name in {run.environment for run in self.runs.values() if run.environment}:
            environment = self.reuse.environment(name) or {"inputs": [], "packages": {}}
            inputs.private.update(environment["inputs"])
            observed.packages.update(
                item
                for item in environment["packages"].items()
                if item[0] not in self.lineage.packages
            )
        inputs.public |= {
            Input("uncached", node["name"]) for node in nodes.values() if not node["cache"]
        }
        inputs.public |= {
            Input("failed", entry["name"]) for entry in self.log if entry["state"] == "failed"
        }
        outputs = {name: module for name, (module, _) in self.wired["outputs"].items()}
        pictured = [
            name
            for name, run in self.runs.items()
            if any(i["output"]["kind"] == "image" for i in run.shown)
        ]
        order = dict.fromkeys([*(name for name in outputs.values() if name in pictured), *nodes])
        shown = [
            self._named(item, name)
            for name in order
            if name in self.runs
            for item in self.runs[name].shown
        ]
        recorded = {name for name in (*outputs.values(), *pictured) if name in self.runs}
        return in_sheet_order(shown), {
            "outputs": {**self.wired.get("variables", {}), **outputs},
            "records": {name: self._record(name).to_json() for name in sorted(recorded)},
            "errors": {name: error.to_json() for name, error in self.errors.items()},
            "tokens": [run.token for run in self.runs.values()],
        }

    def _named(self, item: dict[str, Any], module: str) -> dict[str, Any]:
        output = item["output"]
        if output["kind"] == "image":
            names = [name for name, port in self.named.get(module, ()) if port == item.get("port")]
            output = {**output, "names": [*names, *output.get("names", ())]}
            if "variables" in self.wired:  # Only a vistrail's ids last from version to version.
                output["module"] = module
        kept = {name: note for name, note in item.items() if name in _KEPT_NOTES}
        return {"output": output, "module": module, **kept}

    def _ancestry(self, module: str) -> list[str]:
        names = [module]
        seen = {module}
        for name in names:
            fresh = [
                up for up in dict.fromkeys(self.reuse.nodes[name]["upstream"]) if up not in seen
            ]
            seen.update(fresh)
            names += fresh
        return names

    def _record(self, module: str) -> Record:
        names = self._ancestry(module)
        before = self.lineage.runs()
        common = [Input(*item) for run in before for item in run.record["inputs"]]
        codes = sorted({self.reuse.nodes[name]["code"] for name in names})
        run = self.runs[module]
        packages = (
            (self.reuse.environment(run.environment) or {}).get("packages", {})
            if run.environment
            else {}
        )
        return Record(
            id=digest(run.id, packages, sorted(self.named.get(module, ()))),
            key=self.reuse.nodes[module]["signature"],
            code="\n\n".join(filter(None, (self.wired["codes"][index] for index in codes))),
            inputs=tuple(
                sorted({*common, *(item for name in names for item in self.runs[name].public)})
            ),
            packages=packages,
            modules=self._outline(names),
        )

    def _outline(self, names: list[str]) -> tuple[Module, ...]:
        places = {name: place for place, name in enumerate(names)}
        return tuple(
            Module(
                self.reuse.nodes[name]["name"],
                tuple(places[up] for up in dict.fromkeys(self.reuse.nodes[name]["upstream"])),
                tuple(sorted({item.path for item in self.runs[name].public})),
            )
            for name in names
        )


def _by_module(messages: Iterable[Message]) -> dict[str, list[Message]]:
    said: dict[str, list[Message]] = {}
    current: list[Message] = []
    for message in messages:
        if message["type"] == MODULE:
            current = said[message["content"]["id"]] = []
        else:
            current.append(message)
    return said


def _lingers(item: Input) -> bool:
    return item.kind == "module" or item.path.endswith("matplotlibrc")


def _inherit(
    inputs: Inputs, earlier: Inputs, lingering: Inputs, node: Node, report: dict[str, Any]
) -> None:
    """What one module reads can reach a later one unseen: in an import, or in a global variable."""
    if report["imported"]:
        lingering.public.update(filter(_lingers, inputs.public))
        lingering.private.update(filter(_lingers, inputs.private))
    if node["stateful"]:
        earlier.absorb(inputs, writes=False)
        inputs.absorb(earlier)
    inputs.absorb(lingering)
