"""Query by example: whether a graph contains a fragment, and where."""

from __future__ import annotations

import ast
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from vt_publish.errors import Location, VtError
from vt_publish.exploration.outlines import defaults, outline
from vt_publish.exploration.syntax import is_same
from vt_publish.workflows.pipelines import Module, Pipeline

ANY = "_"  # As a module's name.
MOST_MODULES = 30
_MOST_STEPS = 200_000
_PRODUCTS = {"self", "value", "Instance"}  # Names for a module's own product.


def fragment(code: str, file: str = "") -> Pipeline:
    """Calls that wire modules, alone or as the body of a file's last workflow. Nothing runs."""
    try:
        body = ast.parse(code.strip() if "\n" not in code else code).body
        marked = [
            node
            for node in body
            if isinstance(node, ast.FunctionDef)
            and any(ast.unparse(mark).endswith("workflow") for mark in node.decorator_list)
        ]
        graph = (
            outline(body, marked[-1].body, dict.fromkeys(defaults(marked[-1]), ANY))
            if marked
            else outline(body, body)
        )
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        column = getattr(error, "offset", None)
        fact = getattr(error, "msg", "it cannot be read") + f", at column {column}" * bool(column)
        where = Location(file, getattr(error, "lineno", None)) if file else None
        remedy = 'Write calls, like: plot(load("tides.csv"))'
        raise VtError(f"the example is not Python: {fact}", "bad-query", remedy, where) from None
    return graph


class Example:
    """A fragment's modules match by name, and by the parameters and port names that it gives."""

    def __init__(self, pattern: Pipeline) -> None:
        if not 0 < len(pattern["modules"]) <= MOST_MODULES:
            message = f"the example has {len(pattern['modules'])} modules"
            remedy = f'It needs 1 to {MOST_MODULES}, like: plot(load("tides.csv"))'
            raise VtError(message, "bad-query", remedy)
        self.links = pattern["connections"]
        self.names = {module["name"].casefold() for module in pattern["modules"]}
        self.ports = {item["name"] for m in pattern["modules"] for item in m["functions"]}
        self.modules: list[Module] = []  # Each next to an earlier one, where it can be.
        waiting = sorted(pattern["modules"], key=lambda module: module["name"] == ANY)
        while waiting:
            placed = {module["id"] for module in self.modules}
            near = {id for link in self.links if placed & {*link[::2]} for id in link[::2]}
            self.modules.append(next((m for m in waiting if m["id"] in near), waiting[0]))
            waiting.remove(self.modules[-1])

    def find(self, graph: Pipeline) -> list[int] | None:
        """The ids of the modules that match, or of the group in which they do."""
        if found := _Search(self, graph).first():
            return sorted(found.values())
        groups = (module for module in graph["modules"] if "pipeline" in module)
        return next(([group["id"]] for group in groups if self.find(group["pipeline"])), None)


class _Search:
    def __init__(self, example: Example, graph: Pipeline) -> None:
        self.example, self.steps = example, 0
        self.candidates = {
            wanted["id"]: {
                module["id"]: place
                for place, module in enumerate(graph["modules"])
                if _fits(wanted, module)
            }
            for wanted in example.modules
        }
        self.between, self.neighbours = defaultdict(list), defaultdict(set)
        for source, out, target, into in graph["connections"]:
            self.between[source, target].append((out, into))
            self.neighbours[source].add(target)
            self.neighbours[target].add(source)

    def first(self) -> dict[int, int] | None:
        return next(self._extend({}), None) if all(self.candidates.values()) else None

    def _extend(self, found: dict[int, int]) -> Iterator[dict[int, int]]:
        if len(found) == len(self.example.modules):
            yield found
            return
        wanted = self.example.modules[len(found)]["id"]
        links = [link for link in self.example.links if wanted in link[::2]]
        fitting = self.candidates[wanted]
        placed = (self.neighbours[found[id]] for link in links for id in link[::2] if id in found)
        near = min(placed, key=len, default=fitting.keys())
        for candidate in sorted(fitting.keys() & near, key=fitting.__getitem__):
            self.steps += 1
            if self.steps > _MOST_STEPS:
                remedy = "Name more of its modules, or connect them."
                raise VtError("the example can be placed in too many ways", "too-large", remedy)
            trial = {**found, wanted: candidate}
            if candidate not in found.values() and all(self._has(link, trial) for link in links):
                yield from self._extend(trial)

    def _has(self, link: list[Any], found: dict[int, int]) -> bool:
        source, out, target, into = link
        if source not in found or target not in found:
            return True
        return any(
            (not out or out == its_out or {out, its_out or "value"} <= _PRODUCTS)
            and (not into or into == its_into or not its_into)
            for its_out, its_into in self.between.get((found[source], found[target]), ())
        )


def _fits(wanted: Module, module: Module) -> bool:
    names = (ANY, module["name"], *module.get("stands_for", ()))
    return wanted["name"].casefold() in map(str.casefold, names) and all(
        any(
            item["name"] in ("", function["name"]) and is_same(item["params"], function["params"])
            for function in module["functions"]
        )
        for item in wanted["functions"]
        if item["params"] not in ([ANY], ["..."])
    )
