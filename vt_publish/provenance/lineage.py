"""What led to a result, as a small graph: inputs, then cells or modules, then the result.

Long chains and crowds of files are folded, so that the graph can be taken in at a glance.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from graphlib import CycleError, TopologicalSorter
from pathlib import PurePosixPath

from vt_publish.outputs import Image, Output, Table, Value
from vt_publish.results import Input, Record, Result, digest

INPUT_KINDS = {
    "file": "data file",
    "module": "local module",
    "outside": "file outside the project",
    "stored": "stored data",
    "folder": "folder listing",
    "variable": "environment variable",
}
_NOUNS = {Image: "figure", Table: "table", Value: "number"}
_LONG_CHAIN = 6
_MOST_INPUTS = 4  # Of one step or module.
_MOST_BOXES = 60


@dataclass(eq=False, slots=True)
class Box:
    kind: str  # "input", "step" or "result".
    label: str
    detail: str = ""
    above: list[Box] = field(default_factory=list)  # What it was made from.


def noun(outputs: Sequence[Output]) -> str:
    """What a reader would call the result."""
    nouns = [_NOUNS[type(output)] for output in outputs if type(output) in _NOUNS]
    return nouns[0] if nouns else "output"


def lineage(result: Result, *, with_code: bool) -> list[Box]:
    """Each box comes after those above it, so the result is the last."""
    graph = _Graph(result, with_code)
    try:
        ends = graph.add_steps()
    except (CycleError, LookupError):  # A record from elsewhere can be damaged.
        ends = []
    if not ends or len(graph.boxes) > _MOST_BOXES:
        graph = _Graph(result, with_code)
        modules = max((len(step.modules) for step in result.steps), default=0)
        size = f"{modules} modules" if modules else f"{len(result.steps)} steps"
        ends = [graph.add("all", Box("step", graph.source, size, graph.inputs(result.inputs)))]
    return [*graph.boxes.values(), Box("result", f"this {noun(result.outputs)}", "", ends)]


class _Graph:
    def __init__(self, result: Result, with_code: bool) -> None:
        self.result, self.with_code = result, with_code
        self.source = PurePosixPath(result.workflow).name
        self.boxes: dict[Hashable, Box] = {}

    def add(self, key: Hashable, box: Box) -> Box:
        return self.boxes.setdefault(key, box)

    def inputs(self, items: Iterable[Input]) -> list[Box]:
        named = {item.path: item for item in items if item.kind in INPUT_KINDS}
        shown = list(named.values())
        if len(shown) > _MOST_INPUTS:
            del shown[_MOST_INPUTS - 1 :]
        boxes = [self.add(i.path, Box("input", i.path, INPUT_KINDS[i.kind])) for i in shown]
        if more := len(named) - len(shown):
            boxes.append(self.add(tuple(named), Box("input", f"{more} more", "listed below")))
        return boxes

    def add_steps(self) -> list[Box]:
        """Returns the boxes that made the outputs."""
        steps, last = self.result.steps, {record.id for record in self.result.records}
        children = Counter(step.parent.id for step in steps if step.parent)
        placed: dict[str, tuple[Box, int]] = {}  # With the number of the first step in the box.
        for number, step in enumerate(steps, 1):
            if step.modules:
                placed[step.id] = self._add_modules(step), number
                continue
            inputs = self.inputs(step.inputs)
            before = placed[step.parent.id] if step.parent else None
            is_plain = not inputs and step.id not in last and len(steps) > _LONG_CHAIN
            if step.parent and before and is_plain and children[step.parent.id] == 1:
                box, first = placed[step.id] = before
                box.label, box.detail = f"steps {first} to {number}", ""
                continue
            label = self.source if len(steps) == 1 else f"step {number}"
            detail = _gist(step.code) if self.with_code and len(steps) > 1 else ""
            box = Box("step", label, detail, [before[0], *inputs] if before else inputs)
            placed[step.id] = self.add((step.id,), box), number
        return list(dict.fromkeys(placed[record.id][0] for record in self.result.records))

    def _add_modules(self, step: Record) -> Box:
        """The outputs of one workflow each have a record, and their common modules are one box."""
        by_path = {item.path: item for item in step.inputs}
        unclaimed = by_path.keys() - {path for module in step.modules for path in module.reads}
        order = TopologicalSorter({at: m.upstream for at, m in enumerate(step.modules)})
        keys: dict[int, tuple[str, int]] = {}
        alike: Counter[str] = Counter()
        for at in order.static_order():
            module = step.modules[at]
            look = digest(module.name, module.reads, [keys[up] for up in module.upstream])
            alike[look] += 1
            above = [self.boxes[keys[up]] for up in module.upstream]
            above += self.inputs(by_path[path] for path in module.reads if path in by_path)
            if at == 0 and (common := self.inputs(by_path[path] for path in sorted(unclaimed))):
                above.append(self.add(None, Box("step", self.source, "the file itself", common)))
            keys[at] = look, alike[look]
            self.add(keys[at], Box("step", module.name, "", above))
        return self.boxes[keys[0]]


def _gist(code: str) -> str:
    """The first line that says something of this step in particular."""
    lines = (line.strip() for line in code.splitlines())
    return next((t for t in lines if t and not t.startswith(("import ", "from ", "# %%"))), "")
