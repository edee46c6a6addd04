"""Opening a workflow's history from Python, and editing pipelines that have no file."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterable, Sequence
from typing import Any

from vt_publish.catalogue import Catalogue
from vt_publish.errors import VtError
from vt_publish.project import relative
from vt_publish.runtime.flow import registry
from vt_publish.runtime.flow.authoring import BASIC
from vt_publish.runtime.flow.graphs import VALUE, Spec
from vt_publish.runtime.flow.upgrades import upgraded
from vt_publish.sources import packages, vistrails
from vt_publish.sources.edits import PIPE, PipelineEdit
from vt_publish.workflows.drawings import pipeline_dot, tree_dot
from vt_publish.workflows.pipelines import Module, Pipeline
from vt_publish.workflows.versions import Change, History, pipeline_version, public_version

Name = int | str | None


class Drawing:
    """It shows itself in Jupyter."""

    def __init__(self, dot: str) -> None:
        self.dot = dot

    def _repr_svg_(self) -> str:
        from vt_publish.provenance.graphviz import draw

        return draw(self.dot, ["svg"])[0]["svg"].decode()


class WorkflowHistory:
    """A workflow's version tree. Versions are named by number, id or tag; None is the latest."""

    def __init__(self, catalogue: Catalogue, name: str, *, is_pipeline: bool) -> None:
        self._catalogue, self._store = catalogue, catalogue.histories
        self._tree: History = catalogue.history(name)
        self.name, self.is_pipeline = name, is_pipeline or self._tree.is_vistrail

    @property
    def latest(self) -> Name:
        """Of a vistrail, the latest in its file."""
        return self._tree.head and public_version(self._tree.head)

    @property
    def tags(self) -> dict[str, int | str]:
        return {name: public_version(tag.version) for name, tag in self._tree.tags.items()}

    def versions(self, *, pruned: bool = False) -> list[Change]:
        return list(self._tree.nodes.values()) if pruned else self._tree.visible()

    def tag(self, name: str, version: Name = None, *, move: bool = False) -> None:
        self._store.tag(self._tree, self._find(version), name, move=move)

    def note(self, text: str, version: Name = None) -> None:
        self._store.annotate(self._tree, self._find(version), notes=text)

    def prune(self, version: int | str, *, undo: bool = False) -> None:
        self._store.annotate(self._tree, self._find(version), pruned=not undo)

    def pipeline(self, version: Name = None) -> Pipeline:
        if not self.is_pipeline:
            raise VtError(
                f"{self.name} is a file",
                "not-a-pipeline",
                "Edit the file: saving it makes a version.",
            )
        if version is None and self._tree.head is None:
            return {"modules": [], "connections": []}
        return self._tree.version(self._find(version)).pipeline or {}

    def edit(self, version: Name = None) -> Edit:
        """Start from a version. If packages have moved on, its upgrade becomes a version first."""
        old = self.pipeline(version)
        if "dialect" in old:
            return Edit(self, self._find(version), old)
        parent = self._find(version) if old["modules"] or version else self._tree.head
        with packages.loading(self._catalogue.settings.project):
            new = upgraded(old)
        if new != old:
            parent = self.commit(new, parent, "Upgrade")
        return Edit(self, parent, new)

    def commit(self, pipeline: Pipeline, parent: str | None, note: str) -> str:
        version = pipeline_version(self.name, pipeline)
        if self._tree.is_vistrail and self._tree.version(self._find(parent)).content == version.id:
            return self._find(parent)
        node = self._tree.add(version, parent)
        node.notes = node.notes or note
        self._store.save(self._tree, version.id, head=True, is_pipeline=True)
        return version.id

    def draw(self, version: Name = None) -> Drawing:
        return Drawing(pipeline_dot(self.pipeline(version)))

    def _find(self, version: Name) -> str:
        return self._tree.find(None if version is None else str(version))

    def _repr_svg_(self) -> str:
        return Drawing(tree_dot(self._tree, self._tree.head or ""))._repr_svg_()


class Edit(PipelineEdit):
    """Changes to a pipeline. Nothing is stored until `commit`, which can be called again later."""

    def __init__(self, history: WorkflowHistory, parent: str | None, pipeline: Pipeline) -> None:
        super().__init__(pipeline)
        self._history, self._parent = history, parent
        self._project = history._catalogue.settings.project

    def add(self, module: Any, /, **parameters: Any) -> int:
        """Add "PACKAGE:NAME", a basic module's name, or a module of one of the project's files."""
        number = self.insert(vistrails.new_module(module) if self._dialect else self._new(module))
        try:
            for port, value in parameters.items():
                self.set(number, port, value)
        except VtError:
            del self._modules[number]
            raise
        return number

    def add_subworkflow(self, history: WorkflowHistory, version: Name = None) -> int:
        """Another pipeline as one module, fixed at that version."""
        if history._tree.is_vistrail != bool(self._dialect):
            message = "a vistrail and a pipeline made in Python cannot hold each other"
            raise VtError(message, "bad-workflow", "Build the part again with add and connect.")
        fixed = {"kind": "abstraction", "internal_version": history._find(version)}
        return self.insert(
            {"package": BASIC, "name": history.name, "pipeline": history.pipeline(version), **fixed}
        )

    def input(self, name: str, *default: Any) -> int:
        """A parameter of the workflow, to connect from."""
        return self.add("InputPort", name=name, **dict(zip(["Default"], default, strict=False)))

    def output(self, name: str, source: int, *, output: str = VALUE) -> int:
        number = self.add("OutputPort", name=name)
        self.connect(source, number, PIPE, output=output)
        return number

    def group(self, modules: Iterable[int], name: str = "Group") -> int:
        """Fold modules into one. Each connection that crosses its edge becomes a port."""
        inside = {self.module(number)["id"] for number in modules}
        inner = Edit(
            self._history,
            None,
            {
                "modules": [self._modules.pop(n) for n in sorted(inside)],
                "connections": [],
                **self._dialect,
            },
        )
        number = self.insert({"package": BASIC, "name": name, "kind": "group"})
        outer: list[list[Any]] = []
        for source, out, target, into in self._connections:
            if source in inside and target in inside:
                inner._connections.append([source, out, target, into])
            elif target in inside:
                port = f"{into}_{target}"
                while any(
                    item[2:] == [number, port] for item in outer
                ):  # A vistrail's has several.
                    port += "_"
                inner._connections.append([inner.input(port), PIPE, target, into])
                outer.append([source, out, number, port])
            elif source in inside:
                if not any(item[:2] == [number, f"{out}_{source}"] for item in outer):
                    inner._connections.append(
                        [source, out, inner.add("OutputPort", name=f"{out}_{source}"), PIPE]
                    )
                outer.append([number, f"{out}_{source}", target, into])
            else:
                outer.append([source, out, target, into])
        self._connections, self._modules[number]["pipeline"] = outer, inner.pipeline
        return number

    def commit(self, note: str = "", *, tag: str | None = None) -> str:
        """Store the changes as a version, and return its id."""
        self._parent = self._history.commit(self.pipeline, self._parent, note)
        if tag is not None:
            self._history.tag(tag, self._parent)
        return self._parent

    def _repr_svg_(self) -> str:
        return Drawing(pipeline_dot(self.pipeline))._repr_svg_()

    def _new(self, module: Any) -> dict[str, Any]:
        package, name = self._identify(module)
        with packages.loading(self._project):
            found = registry.find(package)
            if package != BASIC or name not in ("InputPort", "OutputPort"):
                found.spec(name)
        return {"package": package, "name": name, "version": found.version}

    def _identify(self, module: Any) -> tuple[str, str]:
        if isinstance(module, str):
            package, _, name = module.rpartition(":")
            is_file = package.endswith(".py")
            return (
                registry.LOCAL + package[:-3].replace("/", ".") if is_file else package or BASIC
            ), name
        spec: Spec = module.vt_spec()
        if spec.package:
            return spec.package.identifier, spec.name
        path = getattr(sys.modules.get(module.__module__), "__file__", None)
        if module.__module__ == "__main__" or not path:
            message = f"{spec.name} is not in a file that a kernel could import"
            raise VtError(message, "unknown-module", "Move it to a .py file of the project.")
        return self._identify(f"{relative(os.path.realpath(path), self._project)}:{spec.name}")

    def _ports(self, module: Module, side: str) -> Sequence[str] | None:
        if "pipeline" in module or self._dialect:
            return super()._ports(module, side)
        if module["package"] == BASIC and module["name"] in ("InputPort", "OutputPort"):
            return ["name", "Default", PIPE]
        with packages.loading(self._project):
            spec = registry.find(module["package"]).spec(module["name"])
        return None if spec.open_ended and side == "inputs" else list(getattr(spec, side))
