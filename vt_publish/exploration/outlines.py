"""A Python workflow's graph as its text shows it. Nothing runs, so a loop's body counts once.

Each call is a module, a call's result passed to another is a connection, and any other argument
is a parameter, as written. A port that the text does not name is "". A subworkflow is opened
out, and the modules that give its results name it under "stands_for".
"""

from __future__ import annotations

import ast
import builtins
from collections.abc import Iterable
from typing import Any, NamedTuple

from vt_publish.workflows.pipelines import Pipeline

_MOST_MODULES = 5000  # Functions that each call the next twice would never end.
_NO_MODULES = {*vars(builtins), "Path"}


class _Wire(NamedTuple):
    module: int
    port: str = ""


# What an expression stands for: its text, a wire, or a collection of them by key.
_Meaning = str | _Wire | dict[str, Any]
_Assignment = ast.Assign | ast.AnnAssign


def outline(
    definitions: Iterable[ast.stmt], body: list[ast.stmt], names: dict[str, str] | None = None
) -> Pipeline:
    """The graph that `body` wires. `names` gives the text of its parameters."""
    reader = _Reader(definitions)
    reader.read(body, {**reader.constants, **(names or {})})
    return {"modules": reader.modules, "connections": sorted(reader.connections)}


def defaults(function: ast.FunctionDef) -> dict[str, str]:
    arguments = function.args
    places = [*arguments.posonlyargs, *arguments.args]
    pairs = [
        *zip(reversed(places), reversed(arguments.defaults), strict=False),
        *zip(arguments.kwonlyargs, arguments.kw_defaults, strict=True),
    ]
    return {name.arg: written(value) for name, value in pairs if value is not None}


def written(node: ast.expr) -> str:
    """As a stored pipeline has it: a string without its quotes."""
    if isinstance(node, ast.Constant) and isinstance(node.value, str):
        return node.value
    return ast.unparse(node)


class _Reader:
    def __init__(self, definitions: Iterable[ast.stmt]) -> None:
        self.modules: list[dict[str, Any]] = []
        self.connections: list[list[Any]] = []
        self.defined: dict[str, ast.FunctionDef | ast.ClassDef] = {}
        self.constants: dict[str, _Meaning] = {}
        self.within: list[str] = []
        self.renamed: dict[str, str] = {}  # By `from ... import ... as`.
        for node in definitions:
            if isinstance(node, ast.FunctionDef | ast.ClassDef):
                self.defined[node.name] = node
            elif isinstance(node, ast.ImportFrom):
                self.renamed |= {item.asname: item.name for item in node.names if item.asname}
            elif isinstance(node, _Assignment) and not isinstance(node.value, ast.Call | None):
                for target in _targets(node):
                    self._bind(target, written(node.value), self.constants)

    def read(self, body: list[ast.stmt], names: dict[str, _Meaning]) -> _Meaning:
        """Gives what the statements return."""
        returned: _Meaning = ""
        for node in body:
            if isinstance(node, _Assignment | ast.AugAssign) and node.value:
                meaning = self._mean(node.value, names)
                for target in _targets(node):
                    self._bind(target, meaning, names)
            elif isinstance(node, ast.Return | ast.Expr) and node.value:
                meaning = self._mean(node.value, names)
                returned = meaning if isinstance(node, ast.Return) else returned
            elif isinstance(node, ast.If | ast.For | ast.While | ast.With):
                if isinstance(node, ast.For):
                    self._bind(node.target, self._mean(node.iter, names), names)
                inner = [*node.body, *getattr(node, "orelse", ())]
                returned = self.read(inner, names) or returned
        return returned

    def _bind(self, target: ast.expr, meaning: _Meaning, names: dict[str, _Meaning]) -> None:
        if isinstance(target, ast.Name):
            names[target.id] = meaning
        elif isinstance(target, ast.Tuple | ast.List):
            for place, part in enumerate(target.elts):
                self._bind(part, _part(meaning, str(place)) or ast.unparse(part), names)
        elif isinstance(target, ast.Subscript):
            self._gather(target.value, meaning, names)

    def _gather(self, holder: ast.expr, meaning: _Meaning, names: dict[str, _Meaning]) -> None:
        if isinstance(holder, ast.Name) and _wires(meaning):
            names[holder.id] = {"before": names.get(holder.id, ""), "new": meaning}

    def _mean(self, node: ast.expr, names: dict[str, _Meaning]) -> _Meaning:
        found: _Meaning | None
        if isinstance(node, ast.Name):
            return names.get(node.id, node.id)
        if isinstance(node, ast.Call):
            return self._call(node, names)
        if isinstance(node, ast.Attribute):
            found = _part(self._mean(node.value, names), node.attr)
        elif isinstance(node, ast.Subscript):
            found = _part(self._mean(node.value, names), written(node.slice))
        elif isinstance(node, ast.Dict):
            keys = (written(key) if key else "**" for key in node.keys)
            found = {k: self._mean(v, names) for k, v in zip(keys, node.values, strict=True)}
        else:
            for loop in getattr(node, "generators", ()):
                names = dict(names)
                self._bind(loop.target, self._mean(loop.iter, names), names)
            parts = (part for part in ast.iter_child_nodes(node) if isinstance(part, ast.expr))
            found = {str(place): self._mean(part, names) for place, part in enumerate(parts)}
        return found if found and _wires(found) else written(node)

    def _call(self, node: ast.Call, names: dict[str, _Meaning]) -> _Meaning:
        called = ast.unparse(node.func)
        name = self.renamed.get(called, called.rpartition(".")[2])
        definition = self.defined.get(name)
        places = [item.arg for item in getattr(getattr(definition, "args", None), "args", ())]
        ports = [*places, *[""] * len(node.args)]
        given = [
            *(
                (port, self._mean(item, names))
                for port, item in zip(ports, node.args, strict=False)
            ),
            *((item.arg or "", self._mean(item.value, names)) for item in node.keywords),
        ]
        everything = {str(place): meaning for place, (_, meaning) in enumerate(given)}
        owner = node.func.value if isinstance(node.func, ast.Attribute) else None
        if owner and (not isinstance(owner, ast.Name | ast.Attribute) or written(owner) in names):
            self._gather(owner, everything, names)  # A method of a value, such as a list's append.
        elif isinstance(definition, ast.FunctionDef) and not _is_module(definition):
            return self._inline(definition, dict(given)) or written(node)
        elif (definition or name not in _NO_MODULES) and len(self.modules) < _MOST_MODULES:
            return self._add(name, definition, given)
        return everything if _wires(everything) else written(node)

    def _inline(self, function: ast.FunctionDef, given: dict[str, _Meaning]) -> _Meaning:
        if function.name in self.within or len(self.modules) >= _MOST_MODULES:
            return ""
        self.within.append(function.name)
        first = len(self.modules)
        returned = self.read(function.body, {**self.constants, **defaults(function), **given})
        self.within.pop()
        for wire in _wires(returned) if self.within else ():
            if wire.module >= first:
                self.modules[wire.module].setdefault("stands_for", []).append(function.name)
        return returned if _wires(returned) else ""

    def _add(self, name: str, code: ast.stmt | None, given: list[tuple[str, _Meaning]]) -> _Wire:
        number = len(self.modules)
        module: dict[str, Any] = {"id": number, "package": "", "name": name, "namespace": ""}
        module["functions"] = [
            {"name": port, "params": [text]} for port, text in given if isinstance(text, str)
        ]
        self.modules.append(module | ({"source": ast.unparse(code)} if code else {}))
        for port, meaning in given:
            self.connections += [[*wire, number, port] for wire in _wires(meaning)]
        return _Wire(number)


def _targets(node: _Assignment | ast.AugAssign) -> list[ast.expr]:
    return node.targets if isinstance(node, ast.Assign) else [node.target]


def _is_module(function: ast.FunctionDef) -> bool:
    marks = (ast.unparse(getattr(mark, "func", mark)) for mark in function.decorator_list)
    return any(mark.rpartition(".")[2] == "module" for mark in marks)


def _part(meaning: _Meaning, key: str) -> _Meaning | None:
    if isinstance(meaning, _Wire):
        return _Wire(meaning.module, key)
    return meaning.get(key, meaning) if isinstance(meaning, dict) else None


def _wires(meaning: _Meaning) -> list[_Wire]:
    if isinstance(meaning, dict):
        return list(dict.fromkeys(wire for part in meaning.values() for wire in _wires(part)))
    return [meaning] if isinstance(meaning, _Wire) else []
