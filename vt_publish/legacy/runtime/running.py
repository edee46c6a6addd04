"""The dataflow engine's execution, with values passed on as the original passes them."""

from __future__ import annotations

import hashlib
import os
import shutil
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ...runtime import figures, values
from ...runtime.flow import commands, running
from ...runtime.flow.graphs import Graph, Node, nearest
from ...runtime.flow.signatures import Signer
from ...runtime.tracking import tracker
from . import python2
from .calls import Outputs
from .constants import PathObject
from .evaluating import Scope
from .modules import Module
from .showing import presented

_MOST_KEPT = 1000  # Values of one module that a document can quote without a kernel.


@dataclass(eq=False)
class Unit:
    """What one node computes: the modules that it controls, and last its own."""

    modules: list[Module]

    @property
    def mutates(self) -> bool:
        controlled = [f.source for own in self.modules for f in own.feeds if f.is_control]
        return any(p.kind.mutates for own in (*self.modules, *controlled) for p in own.parts())


class Execution(running.Execution):
    def __init__(
        self,
        units: dict[Node, Unit],
        scope: Scope,
        graph: Graph,
        signer: Signer,
        orders: dict[str, Any],
        describe: Callable[[BaseException], Any],
    ) -> None:
        def with_module(error: BaseException) -> Any:
            return {**describe(error), "module": vars(error).get("module_label")}

        super().__init__(graph, signer, orders, with_module)
        self.units, self.scope, self.surroundings = units, scope, scope.surroundings
        self.warnings = self.surroundings.warnings
        self._recalled: dict[Node, Outputs] = {}
        python2.lent[:] = orders["lent"]
        scope.done.clear()

    def run(self) -> dict[str, Any]:
        ports = {
            f"module_{module.id}": _Ports(self, node, module)
            for node, unit in self.units.items()
            for module in unit.modules
        }
        return {**ports, **super().run()}

    def outputs_of(self, node: Node, module: Module) -> Outputs:
        """After the run, from the cache if they are there. A branch not taken has none."""
        if module is self.units[node].modules[-1]:
            return self._recall(node)
        if module not in self.scope.done and str(node.id) not in self.reports:
            self._compute_again(node)
        return self.scope.done.get(module, {})

    def _recall(self, wanted: Node) -> Outputs:
        waiting = [wanted]
        while waiting:
            node = waiting.pop()
            if node in self._recalled:
                continue
            place = self.orders["values"].get(str(node.id), {})
            path = place.get("path") or self.orders["spare"].get(str(node.id))
            if path and _is_intact(Path(path)):
                self._recalled[node] = self._load({"path": path})
            elif lacking := [s.node for s in node.links.values() if s.node not in self._recalled]:
                waiting += [node, *lacking]
            else:
                self._recalled[node] = self._compute_again(node)
        return self._recalled[wanted]

    def _compute_again(self, node: Node) -> Outputs:
        inputs = {name: self._recall(source.node) for name, source in node.links.items()}
        outputs: Outputs = node.spec.compute(self._with_files_to_change(node, inputs))
        return outputs

    def _compute(self, node: Node, outputs: dict[str, Any]) -> None:
        self.surroundings.keep, self.surroundings.inputs = True, []
        super()._compute(node, outputs)
        self.reports[str(node.id)]["inputs"] = self.surroundings.inputs

    def _copy(self, value: Any) -> Any:
        return value

    def _inputs(self, node: Node) -> dict[str, Any]:
        inputs = {}
        for name, (source, _) in node.links.items():
            self.uses[source] -= 1
            inputs[name] = self._take(source, copied=bool(self.uses[source]))
        return self._with_files_to_change(node, inputs)

    def _with_files_to_change(self, node: Node, inputs: dict[str, Outputs]) -> dict[str, Outputs]:
        """A file in the cache must stay as it is. All who share it go on with one copy."""
        unit = self.units[node]
        fed = {feed.output for module in unit.modules for feed in module.feeds}
        for outputs in inputs.values() if unit.mutates else ():
            for value in (outputs[port] for port in fed & outputs.keys()):
                for path in value if isinstance(value, (list, tuple)) else [value]:
                    if isinstance(path, PathObject) and self.surroundings.is_temporary(path):
                        copy = shutil.copytree if os.path.isdir(path) else shutil.copy
                        target = os.path.join(commands.work_folder(), os.path.basename(path))
                        path.name = copy(path.name, target)
        return inputs

    def _pickle(self, value: Any, node: Node) -> dict[str, Any]:
        unit = self.units[node]
        made = {**self.scope.done, unit.modules[-1]: value}
        with tracker.paused():
            variables = {
                f"module_{module.id}": self._snapshot(made[module])
                for module in unit.modules
                if module in made
            }
        kept = super()._pickle(value, node) if self.surroundings.keep else {}
        return {**kept, "variables": variables}

    def _snapshot(self, outputs: Outputs) -> dict[str, Any]:
        snapshot, nodes = values.Snapshot(), {}
        snapshot.budget = _MOST_KEPT
        for port, value in outputs.items():
            if not isinstance(value, PathObject) and figures.owner(value) is None:
                node = snapshot.node(presented(value, self.surroundings))
                nodes[port] = {key: node[key] for key in node.keys() & {"value", "table"}}
        spaced = {repr(port): node for port, node in nodes.items() if not port.isidentifier()}
        return {"attributes": nodes, "items": spaced}

    def _offer(self, node: Node, value: Any, outputs: dict[str, Any], *, draw: bool) -> None:
        for name, port in self.shown.get(node, ()):
            if port in value:
                part = presented(value[port], self.surroundings)
                if not figures.show(part, port, draw=draw):
                    outputs[name] = part


def _is_intact(path: Path) -> bool:
    """A cached value's name ends with its SHA-256."""
    return path.is_file() and path.stem.endswith(hashlib.sha256(path.read_bytes()).hexdigest())


class _Ports:
    """What a document means by `5` in `5.value`."""

    def __init__(self, execution: Execution, node: Node, module: Module) -> None:
        self._execution, self._node, self._module = execution, node, module

    def __getattr__(self, port: str) -> Any:
        if port.startswith("_"):
            raise AttributeError(port)
        return self[port]

    def __getitem__(self, port: str) -> Any:
        module = self._module
        outputs = self._execution.outputs_of(self._node, module)
        if (name := module.own_output(port)) not in outputs:
            message = f'the module {module.label} gave no value on an output "{port}"'
            raise values.Refused(message, "unknown-output", nearest(port, outputs, "outputs"))
        return presented(outputs[name], self._execution.surroundings)
