"""Changing the modules, parameters and connections of a pipeline. It loads and stores nothing.

The Python API and the builder both edit through it. Each has its own way to know a module's ports.
"""

from __future__ import annotations

import ast
import copy
import os
from collections.abc import Sequence
from typing import Any

from vt_publish.errors import VtError, suggest
from vt_publish.runtime.flow.graphs import VALUE
from vt_publish.sources import vistrails
from vt_publish.workflows.pipelines import Module, Pipeline

PIPE = "InternalPipe"


class PipelineEdit:
    def __init__(self, pipeline: Pipeline) -> None:
        pipeline = copy.deepcopy(pipeline)  # Its parts are a history's own.
        self._modules: dict[int, Module] = {item["id"]: item for item in pipeline["modules"]}
        self._connections: list[list[Any]] = pipeline["connections"]
        self._dialect = {key: pipeline[key] for key in pipeline.keys() & {"dialect"}}
        self._next = max(self._modules, default=-1) + 1

    @property
    def pipeline(self) -> Pipeline:
        modules = list(self._modules.values())
        return copy.deepcopy(
            {"modules": modules, "connections": self._connections, **self._dialect}
        )

    def module(self, number: int) -> Module:
        if number not in self._modules:
            known = [f"{key} ({item['name']})" for key, item in self._modules.items()]
            raise VtError(
                f"there is no module {number}", "unknown-module", suggest("", known, "modules")
            )
        return self._modules[number]

    def insert(self, module: Module) -> int:
        """Add a module that has no id yet, and return its id."""
        number, self._next = self._next, self._next + 1
        self._modules[number] = {"id": number, "namespace": "", "functions": [], **module}
        return number

    def delete(self, module: int) -> None:
        del self._modules[self.module(module)["id"]]
        self._connections = [item for item in self._connections if module not in (item[0], item[2])]

    def set(self, module: int, port: str, value: Any) -> None:
        self._check(module, port, "inputs")
        if self._dialect:
            vistrails.set_function(self._modules[module], port, value)
            return
        is_text = isinstance(value, str | os.PathLike)
        text = os.fspath(value) if is_text else repr(value)
        if not is_text and not _is_literal(text):
            raise VtError(
                f"{text[:80]} is not a literal",
                "bad-option",
                "Give its text, which the port's type then reads.",
            )
        self.unset(module, port)
        self._modules[module]["functions"].append(
            {"name": port, "params": [text]}
            | ({"text": True} if is_text and _is_literal(text) else {})
        )

    def unset(self, module: int, port: str, place: int | None = None) -> None:
        """A vistrail's port may have several values. `place` counts them, and None means all."""
        found = self.module(module)
        own = [item for item in found["functions"] if item["name"] == port]
        gone = {id(item) for item in (own if place is None else own[place : place + 1])}
        found["functions"] = [item for item in found["functions"] if id(item) not in gone]

    def connect(
        self, source: int, target: int, port: str, *, output: str = VALUE, also: bool = False
    ) -> None:
        """Feed a port of `target` from `source`. In a vistrail, `also` keeps its earlier feeds."""
        output = PIPE if self.module(source)["name"] == "InputPort" else output
        self._check(source, output, "outputs")
        self._check(target, port, "inputs")
        if not (also and self._dialect):
            self.disconnect(target, port)
        self._connections.append([source, output, target, port])

    def disconnect(self, target: int, port: str, place: int | None = None) -> None:
        """`place` counts the port's connections, and None means all."""
        own = [item for item in self._connections if item[2:] == [target, port]]
        gone = {id(item) for item in (own if place is None else own[place : place + 1])}
        self._connections = [item for item in self._connections if id(item) not in gone]

    def remove_port(self, module: int, side: str, port: str) -> None:
        """One of the ports that a vistrail's module has of its own, with all that is on it."""
        found = self.module(module)
        kept = [p for p in found.pop("ports", ()) if (p["side"], p["name"]) != (side, port)]
        found |= {"ports": kept} if kept else {}
        if side == "input":
            self.unset(module, port)
            self.disconnect(module, port)
        else:
            self._connections = [item for item in self._connections if item[:2] != [module, port]]

    def _ports(self, module: Module, side: str) -> Sequence[str] | None:
        """None if any name will do, or if only a kernel could tell."""
        return junctions(module["pipeline"], side) if "pipeline" in module else None

    def _check(self, number: int, port: str, side: str) -> None:
        module = self.module(number)
        ports = self._ports(module, side)
        if ports is not None and port not in ports:
            raise no_such_port(module, side, port, ports)


def junctions(pipeline: Pipeline, side: str) -> list[str]:
    """The names of a pipeline's own "inputs" or "outputs"."""
    kind = "InputPort" if side == "inputs" else "OutputPort"
    return [
        function["params"][0]
        for module in pipeline["modules"]
        for function in module["functions"]
        if module["name"] == kind and function["name"] == "name" and function["params"]
    ]


def no_such_port(module: Module, side: str, port: str, ports: Sequence[str]) -> VtError:
    message = f'{module["name"]} (module {module["id"]}) has no {side[:-1]} "{port}"'
    return VtError(message, "unknown-port", suggest(port, ports, side))


def _is_literal(text: str) -> bool:
    try:
        ast.literal_eval(text)
    except (ValueError, SyntaxError, TypeError):
        return False
    return True
