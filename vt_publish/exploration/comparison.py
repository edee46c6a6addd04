"""How two versions differ: in modules, connections, parameters and code."""

from __future__ import annotations

import difflib
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from vt_publish.exploration.graphs import code_of, graph_of, lines_of, settings_of
from vt_publish.exploration.matching import kind, match
from vt_publish.workflows.pipelines import Module, Pipeline
from vt_publish.workflows.versions import History, public_version

Connection = tuple[int, str, int, str]

_LONGEST = 120  # Of a value, in the text form.
_SAME = "They have the same modules, connections, parameters and code."


class Setting(NamedTuple):
    """A parameter that differs. None stands for unset."""

    module: str
    name: str
    before: str | None
    after: str | None


class Code(NamedTuple):
    name: str  # A file or a module.
    diff: str  # In the unified format, without its heading.


def title(module: Module) -> str:
    return f"{module['name']} ({module['id']})"


def namesakes(*pipelines: Pipeline) -> dict[int, int]:
    """The ids that all of them give to a module of one kind."""
    kinds = [{(item["id"], kind(item)) for item in pipeline["modules"]} for pipeline in pipelines]
    return {number: number for number, _ in sorted(set.intersection(*kinds))}


def inherited(history: History, one: str, other: str, *pipelines: Pipeline) -> dict[int, int]:
    """The modules that two versions have from their common ancestor."""
    ancestor = common_ancestor(history, one, other)
    origin = history.version(ancestor).pipeline if ancestor else None
    return namesakes(origin, *pipelines) if origin else {}


def common_ancestor(history: History, one: str, other: str) -> str | None:
    above = {node.id for node in history.ancestry(one)}
    return next((node.id for node in history.ancestry(other) if node.id in above), None)


class GraphChange:
    """`pairs` gives the id in `after` of each module that `before` shares with it."""

    def __init__(self, before: Pipeline, after: Pipeline, known: Mapping[int, int]) -> None:
        self.before, self.after = before, after
        self.old = {module["id"]: module for module in before["modules"]}
        self.new = {module["id"]: module for module in after["modules"]}
        self.pairs = match(before, after, known, same_kind=True)
        self.back = {new: old for old, new in self.pairs.items()}
        self.removed = [module for id, module in self.old.items() if id not in self.pairs]
        self.added = [module for id, module in self.new.items() if id not in self.back]
        self.cut = _only_in(before, after, self.pairs)  # With the ids of `before`.
        self.joined = _only_in(after, before, self.back)  # With those of `after`.
        self.reordered = self._reordered() if "dialect" in after else {}

    def shared(self) -> Iterator[tuple[Module, Module]]:
        return ((self.old[old], self.new[new]) for old, new in sorted(self.pairs.items()))

    def settings(self) -> list[Setting]:
        return [item for pair in self.shared() for item in self.changed_settings(*pair)]

    def changed_settings(self, old: Module, new: Module) -> Iterator[Setting]:
        before, after = _described_by(old), _described_by(new)
        for name in {**before, **after}:
            if before.get(name) != after.get(name):
                yield Setting(title(new), name, before.get(name), after.get(name))
        for port, orders in self.reordered.get(new["id"], {}).items():
            texts = (", ".join(title(self.new[item[0]]) for item in order) for order in orders)
            yield Setting(title(new), f"order of {port}", *texts)
        if "pipeline" in old and "pipeline" in new:
            inner = _inside(old, new)
            for item in inner.settings():
                yield item._replace(module=f"{title(new)} / {item.module}")
            sides = (
                [*map(title, inner.removed), *(wire(item, inner.old) for item in inner.cut)],
                [*map(title, inner.added), *(wire(item, inner.new) for item in inner.joined)],
            )
            if any(sides):
                yield Setting(title(new), "contents", *("; ".join(side) or None for side in sides))

    def _reordered(self) -> dict[int, dict[str, tuple[list[Connection], ...]]]:
        """By module and port, the shared connections in both orders, with the ids of `after`."""
        now = inputs(self.after)
        found: dict[int, dict[str, tuple[list[Connection], ...]]] = defaultdict(dict)
        for (target, port), items in inputs(self.before).items():
            twins = now.get((self.pairs.get(target, -1), port), [])
            moved = [
                (self.pairs.get(c[0], -1), c[1], self.pairs.get(c[2], -1), port) for c in items
            ]
            was = list(dict.fromkeys(item for item in moved if item in twins))
            if was != (order := sorted(was, key=twins.index)):
                found[self.pairs[target]][port] = was, order
        return found

    def code(self) -> list[Code]:
        found = [
            Code(title(new), _unified(code_of(old).split("\n"), code_of(new).split("\n")))
            for old, new in self.shared()
        ]
        for old, new in self.shared():
            found += _inside(old, new).code() if "pipeline" in old and "pipeline" in new else []
        return [item for item in found if item.diff]

    def changed(self) -> list[tuple[Module, Module]]:
        return [
            (old, new)
            for old, new in self.shared()
            if any(self.changed_settings(old, new))
            or code_of(old) != code_of(new)
            or ("pipeline" in old and "pipeline" in new and _inside(old, new).code())
        ]

    def __bool__(self) -> bool:
        return bool(self.removed or self.added or self.cut or self.joined or self.changed())


def _inside(old: Module, new: Module) -> GraphChange:
    one, other = old["pipeline"], new["pipeline"]
    return GraphChange(one, other, namesakes(one, other))


def _described_by(module: Module) -> dict[str, str]:
    marks = {key: str(module[key]) for key in ("label", "internal_version") if key in module}
    return marks | settings_of(module)


def inputs(pipeline: Pipeline) -> dict[tuple[int, str], list[Connection]]:
    """The connections to each module's port, in their order."""
    found = defaultdict(list)
    for source, out, target, into in pipeline["connections"]:
        found[target, into].append((source, out, target, into))
    return found


def _only_in(one: Pipeline, other: Pipeline, ids: Mapping[int, int]) -> list[Connection]:
    left = Counter(map(tuple, other["connections"]))
    found = []
    for source, out, target, into in one["connections"]:
        twin = (ids.get(source), out, ids.get(target), into)
        left[twin] -= 1
        found += [(source, out, target, into)] * (left[twin] < 0)
    return found


def wire(connection: Connection, modules: Mapping[int, Module]) -> str:
    source, out, target, into = connection
    ends = ((source, out), (target, into))
    return " -> ".join(f"{title(modules[id])}{'.' * bool(port)}{port}" for id, port in ends)


def _unified(old: list[str], new: list[str]) -> str:
    return "\n".join(list(difflib.unified_diff(old, new, lineterm=""))[2:])


@dataclass(frozen=True, slots=True)
class Comparison:
    workflow: str
    names: tuple[str, str]  # What to call the two: a tag, a number or an id.
    versions: tuple[str, str]
    ancestor: str | None
    graph: GraphChange
    code: list[Code]

    def to_json(self) -> dict[str, Any]:
        graph = self.graph
        changed = {old["id"] for old, _ in graph.changed()}
        pairs = [
            {"name": new["name"], "a": old["id"], "b": new["id"]} for old, new in graph.shared()
        ]
        return {
            "workflow": self.workflow,
            "a": public_version(self.versions[0]),
            "b": public_version(self.versions[1]),
            "ancestor": self.ancestor and public_version(self.ancestor),
            "same": not (graph or self.code),
            "shared": [item for item in pairs if item["a"] not in changed],
            "changed": [item for item in pairs if item["a"] in changed],
            "only_a": [{"name": item["name"], "id": item["id"]} for item in graph.removed],
            "only_b": [{"name": item["name"], "id": item["id"]} for item in graph.added],
            "connections": {"only_a": graph.cut, "only_b": graph.joined},
            "parameters": [item._asdict() for item in graph.settings()],
            "code": [item._asdict() for item in self.code],
        }

    def __str__(self) -> str:
        graph = self.graph
        lines = [
            *(f"- {_described(module)}" for module in graph.removed),
            *(f"+ {_described(module)}" for module in graph.added),
            *(f"- {wire(item, graph.old)}" for item in graph.cut),
            *(f"+ {wire(item, graph.new)}" for item in graph.joined),
            *(
                f"~ {module} {name}: {_value(before)} -> {_value(after)}"
                for module, name, before, after in graph.settings()
            ),
            *(f"\n--- {item.name}\n{item.diff}" for item in self.code),
        ]
        heading = f"{self.workflow}: {' -> '.join(self.names)}"
        return "\n".join([heading, *(lines or [_SAME])])


def _described(module: Module) -> str:
    values = ", ".join(
        f"{name}={_value(text)}" if text else name for name, text in settings_of(module).items()
    )
    return f"{title(module)} {values}".rstrip()


def _value(text: str | None) -> str:
    shown = "unset" if text is None else text or '""'
    return shown if len(shown) <= _LONGEST else f"{shown[:_LONGEST]}..."


def compare(history: History, one: str, other: str, flow: str | None = None) -> Comparison:
    """`one` and `other` are ids. `flow` chooses among a file's workflows."""
    old, new = history.version(one), history.version(other)
    graphs = graph_of(old, flow), graph_of(new, flow)
    change = GraphChange(*graphs, inherited(history, one, other, *graphs))
    files = [
        Code(path, _unified(*(lines_of(path, side.files.get(path, "")) for side in (old, new))))
        for path in {**old.files, **new.files}
    ]
    first, second = (next(iter(history.tags_of(i)), str(history.public(i))) for i in (one, other))
    return Comparison(
        history.workflow,
        (first, second),
        (one, other),
        common_ancestor(history, one, other),
        change,
        [item for item in files if item.diff] if files else change.code(),
    )
