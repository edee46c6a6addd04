"""Computing a graph's modules, in order, as far as the server's orders say that they must be.

A value is pickled as soon as it is made, before any consumer can change it, and each consumer but
the last gets a copy. It leaves memory after its last consumer.

A module that changes a global variable, or meets a changed one, has "drift" in its report. It is
never cached, and one that was cached before is computed after all.
"""

from __future__ import annotations

import contextlib
import copy
import dataclasses
import hashlib
import inspect
import io
import itertools
import os
import pickle
import shutil
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from IPython.display import SVG, Image

from .. import display, figures, mime
from ..entropy import entropy
from ..scalars import is_scalar, kind_of
from ..tracking import tracker
from . import commands, registry
from .ambient import Ambient
from .authoring import KEEP
from .graphs import Graph, Node
from .signatures import Signer

_MOST_PARTS = 100


class _Pickler(pickle.Pickler):
    def reducer_override(self, value: Any) -> Any:
        # One would look different once its style is gone, and the other would lose its pipeline.
        if kind_of(value, "matplotlib.Artist", "vtkmodules.vtkObjectBase"):
            raise pickle.PicklingError
        return NotImplemented


class _Limited(io.BytesIO):
    limit = 0

    def write(self, data: Any) -> int:
        if self.tell() + memoryview(data).nbytes > self.limit:
            raise pickle.PicklingError
        return super().write(data)


def _parts(value: Any, depth: int = 2) -> tuple[Any, ...]:
    """The value and what it holds, as far as figures are likely to be found."""
    if isinstance(value, dict):
        held: Any = value.values()
    elif kind_of(value, "numpy.ndarray"):
        held = value.flat if value.dtype == object else ()
    elif dataclasses.is_dataclass(value):
        held = getattr(value, "__dict__", {}).values()
    else:
        held = value if isinstance(value, (list, tuple)) else ()
    first = itertools.islice(held, _MOST_PARTS if depth else 0)
    return value, *(
        part for item in first if not is_scalar(item) for part in _parts(item, depth - 1)
    )


class Execution:
    """`orders` are those of `engine.dataflow`. A dialect may change how values are passed on."""

    def __init__(
        self,
        graph: Graph,
        signer: Signer,
        orders: dict[str, Any],
        describe: Callable[[BaseException], Any],
    ) -> None:
        self.graph, self.orders, self.describe = graph, orders, describe
        self.signer, self.ambient = signer, Ambient()
        self.compute, self.cached = set(orders["compute"]), set(orders["cached"])
        self.drifted: set[Node] = set()  # With all that follows from them.
        self.reports: dict[str, dict[str, Any]] = {}
        self.warnings: list[str] = []
        self.values: dict[Node, Any] = {}
        self.broken: set[Node] = set()
        self.packages = registry.with_requirements(
            [n.spec.package for n in graph.nodes if n.spec.package]
        )
        self.presenters = {k: v for package in self.packages for k, v in package.presenters.items()}
        self.uses = dict.fromkeys(graph.nodes, 0)
        for node in graph.nodes:
            for source in node.links.values() if str(node.id) in self.compute else ():
                self.uses[source.node] += 1
        self.shown: dict[Node, list[tuple[str, str]]] = {}
        for name, source in graph.outputs.items():
            self.shown.setdefault(source.node, []).append((name, source.port))
        self.sinks = {node for node, consumers in graph.consumers().items() if not consumers}

    def run(self) -> dict[str, Any]:
        """The outputs that are not pictures, by name."""
        outputs: dict[str, Any] = {}
        with contextlib.ExitStack() as stack:
            active = [
                n.spec.package
                for n in self.graph.nodes
                if n.spec.package and str(n.id) in self.compute
            ]
            for package in registry.with_requirements(active):
                stack.enter_context(registry.started(package))
            for node in self.graph.nodes:
                if any(source.node in self.broken for source in node.links.values()):
                    self.broken.add(node)
                elif str(node.id) in self.compute:
                    self._compute(node, outputs)
                elif self.drifted and str(node.id) in self.cached and self._has_drifted(node):
                    self._compute_after_all(node, outputs)
                elif node in self.shown and str(node.id) in self.orders["values"]:
                    self._offer(
                        node, self._take(node, copied=bool(self.uses[node])), outputs, draw=False
                    )
        return outputs

    def _has_drifted(self, node: Node) -> bool:
        before = (source.node for source in node.links.values())
        return not self.drifted.isdisjoint(before) or bool(self.signer.drift(node.spec))

    def _compute_after_all(self, node: Node, outputs: dict[str, Any]) -> None:
        for source, _ in node.links.values():
            self.uses[source] += 1
            if source not in self.values and str(source.id) not in self.orders["values"]:
                self._compute_after_all(source, outputs)
        self._compute(node, outputs)

    def _compute(self, node: Node, outputs: dict[str, Any]) -> None:
        last = next(reversed(self.reports.values()), {})
        start = {"id": str(node.id), "label": node.label, "after_error": bool(last.get("error"))}
        report = self.reports[str(node.id)] = {"started": time.time(), "error": None}
        loaded, clock = len(sys.modules), time.perf_counter()
        commands.work_folder = lambda: self._new_folder(report)
        drift = self.signer.drift(node.spec) if self.drifted else ""
        tracker.section(str(node.id))
        display.emit(mime.MODULE, start)
        try:
            with self.ambient.isolated(self.signer.streams[node]):
                entropy.begin(f"{self.orders['seed']} {node.id}")
                value = node.spec.compute(self._inputs(node))
                if inspect.isgenerator(value):  # It could be neither copied nor kept.
                    value = iter(list(value))
                report.update(self._pickle(value, node))
                is_shared = self.uses[node] and node in self.shown and not figures.owner(value)
                self._offer(node, self._copy(value) if is_shared else value, outputs, draw=True)
                passed_on = value if node in self.shown else _parts(value)
                figures.finish({}, skipped=None if node in self.sinks else passed_on)
            if self.uses[node]:
                self.values[node] = value
            if "names" in report:
                self.orders["values"][str(node.id)] = {"path": report["file"]}
        except (Exception, SystemExit) as error:
            report["error"] = self.describe(error)
            self.broken.add(node)
            figures.close()
        report.update(
            seconds=time.perf_counter() - clock,
            random=entropy.end(),
            imported=len(sys.modules) > loaded,
        )
        tracker.section("")
        report["drift"] = drift or self.signer.drift(node.spec)
        if report["drift"] or any(source in self.drifted for source, _ in node.links.values()):
            self.drifted.add(node)

    def _new_folder(self, report: dict[str, Any]) -> str:
        if "folder" not in report:
            report["folder"] = tempfile.mkdtemp(dir=self.orders["folder"])
        return tempfile.mkdtemp(dir=str(report["folder"]))

    def _with_own_files(self, value: Any, depth: int = 2) -> Any:
        """A file in the cache is copied, for the module might write to it or pass it on."""
        if isinstance(value, Path) and value.is_relative_to(self.orders["folder"]):
            duplicate = shutil.copytree if value.is_dir() else shutil.copy
            return Path(duplicate(value, os.path.join(commands.work_folder(), value.name)))
        if depth and type(value) in (list, tuple, dict) and len(value) <= _MOST_PARTS:
            if isinstance(value, dict):
                return {key: self._with_own_files(item, depth - 1) for key, item in value.items()}
            return type(value)(self._with_own_files(item, depth - 1) for item in value)
        return value

    def _inputs(self, node: Node) -> dict[str, Any]:
        inputs = {port: self._copy(value) for port, value in node.constants.items()}
        for port, (source, part) in node.links.items():
            self.uses[source] -= 1
            whole = self._take(source, copied=bool(self.uses[source]))
            inputs[port] = self._with_own_files(source.spec.part(whole, part))
        for port, value in inputs.items():
            if (
                isinstance(value, str)
                and port in node.spec.inputs
                and node.spec.inputs[port].type is Path
            ):
                inputs[port] = Path(value)
        return inputs

    def _take(self, node: Node, *, copied: bool) -> Any:
        if node not in self.values:
            self.values[node] = self._load(self.orders["values"][str(node.id)])
        return self._copy(self.values[node]) if copied else self.values.pop(node)

    def _load(self, place: dict[str, str]) -> Any:
        if place.get("filename"):  # Stored data, which the module might write to.
            folder = tempfile.mkdtemp(dir=self.orders["folder"])
            return Path(shutil.copyfile(place["path"], os.path.join(folder, place["filename"])))
        with open(place["path"], "rb") as file:
            return pickle.load(file)

    def _copy(self, value: Any) -> Any:
        with contextlib.suppress(Exception):  # A connection, say, can only be shared.
            return value if is_scalar(value) else copy.deepcopy(value)
        return value

    def _pickle(self, value: Any, node: Node) -> dict[str, Any]:
        if node.spec is KEEP and isinstance(value, os.PathLike) and os.path.isfile(value):
            kept = os.path.join(display.folder, f"kept-{node.id}")
            return {"file": shutil.copyfile(value, kept), "filename": os.path.basename(value)}
        content = _Limited()
        content.limit = (
            sys.maxsize if node.spec.persist or node.spec is KEEP else self.orders["limit"]
        )
        try:
            _Pickler(content, 4).dump(value)
        except Exception:
            if node.spec is KEEP:
                raise
            return {}
        data = content.getvalue()
        name = f"{os.urandom(6).hex()}-{hashlib.sha256(data).hexdigest()}.pickle"
        path = os.path.join(self.orders["folder"], name)
        with open(path, "wb") as file:
            file.write(data)
        return {
            "file": path,
            "names": [place for place in self.orders["places"] if os.fsencode(place) in data],
        }

    def _offer(self, node: Node, value: Any, outputs: dict[str, Any], *, draw: bool) -> None:
        """Show what is a picture, and put the rest among the outputs."""
        for name, port in self.shown.get(node) or [("", "value")] * (node in self.sinks):
            part = node.spec.part(value, port)
            part = self._present(part) if name else part
            if not figures.show(part, port, draw=draw) and name:
                outputs[name] = part

    def _present(self, value: Any) -> Any:
        """A file in our own folders stands for its content: its path means nothing to a reader."""
        for kind, present in self.presenters.items():
            if isinstance(value, kind):
                return present(value)
        if not (isinstance(value, Path) and Path(self.orders["folder"]) in value.parents):
            return value
        if value.suffix.lower() == ".svg":
            return SVG(filename=str(value))
        if value.suffix.lower() in (".png", ".jpg", ".jpeg"):
            return Image(filename=str(value))
        return value.read_text(encoding="utf-8", errors="replace")
