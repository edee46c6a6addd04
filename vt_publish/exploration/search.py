"""Finding the versions of a history that a query and an example describe.

A pipeline's history is walked once, and a version costs only what its own actions changed.
"""

from __future__ import annotations

import fnmatch
import functools
import operator
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from vt_publish.exploration.examples import ANY, Example
from vt_publish.exploration.graphs import code_of, graph_of, is_code, lines_of
from vt_publish.exploration.syntax import Term, is_same, number, parse_query
from vt_publish.workflows import pipelines
from vt_publish.workflows.actions import Objects
from vt_publish.workflows.pipelines import Module, Pipeline
from vt_publish.workflows.versions import Change, History, Version

_ORDERS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_NAME, _DEFAULT = ' = "name"', ' = "Default"'  # Together, an InputPort's are one parameter.
_OF_MODULES = ("", "module", "package", "code", "parameter")


@dataclass(frozen=True, slots=True)
class Match:
    node: Change
    modules: list[int]  # Those that made it match.


class Query:
    def __init__(self, text: str = "", example: Pipeline | None = None) -> None:
        self.terms = parse_query(text)
        self.example = None if example is None else Example(example)

    def search(
        self, history: History, runs: Iterable[Mapping[str, Any]] = (), *, pruned: bool = False
    ) -> list[Match]:
        """Oldest first. `runs` is the workflow's run log."""
        facts = _Facts(history, runs)
        nodes = list(history.nodes.values()) if pruned else history.visible()
        outer = [term for term in self.terms if term.field not in _OF_MODULES]
        inner = [term for term in self.terms if term.field in _OF_MODULES]
        nodes = [node for node in nodes if all(facts.hold(t, node) != t.negated for t in outer)]
        nodes = [node for node in nodes if node.id != "0"]  # A vistrail's empty root.
        if not (nodes and (inner or self.example)):
            return [Match(node, []) for node in nodes]
        wanted, found = {node.id for node in nodes}, {}
        for node, hits, placed in _contents(history, wanted, inner, self.example):
            holds = (
                (bool(hit) or facts.hold(term, node)) != term.negated
                for term, hit in zip(inner, hits, strict=True)
            )
            if placed is not None and all(holds):
                modules = {id for hit in hits for id in hit if id is not None}
                found[node.id] = sorted(modules.union(placed))
        return [Match(node, found[node.id]) for node in nodes if node.id in found]


class _Facts:
    """What is known of a version apart from its content."""

    def __init__(self, history: History, runs: Iterable[Mapping[str, Any]]) -> None:
        self.tags: dict[str, list[str]] = defaultdict(list)
        self.log: dict[str, list[str]] = defaultdict(list)
        for name, tag in history.tags.items():
            self.tags[tag.version].append(name)
        for run in runs:
            failed = [item for item in run["modules"] if item["error"]]
            self.log[run["version"]] += [run["state"], run["error"] or ""]
            self.log[run["version"]] += [f"failed {m['name']} {m['error']}" for m in failed]
            self.log[run["version"]] += ["failed"] * (run["state"] == "error")

    def hold(self, term: Term, node: Change) -> bool:
        if term.field in ("before", "after"):  # A day is not before itself, but counts as after.
            is_before = "" < node.date[: len(term.text)] < term.text  # Unstored means just now.
            return is_before == (term.field == "before")
        texts = {
            "user": [node.user],
            "tag": self.tags.get(node.id, []),
            "notes": [node.notes],
            "log": self.log.get(node.id, []),
        }
        chosen = texts.get(term.field, []) if term.field else [t for v in texts.values() for t in v]
        return _says(term.text, chosen)


Hits = list[set[int | None]]  # For each term, the modules that meet it. None stands for a file.


def _contents(
    history: History, wanted: set[str], terms: Sequence[Term], example: Example | None
) -> Iterator[tuple[Change, Hits, list[int] | None]]:
    """For each wanted version: its hits, and where the example is in it, or None if nowhere."""
    if history.version(min(wanted)).files:
        for node, objects in history.walk():
            if node.id in wanted:
                yield node, *_in_files(history.version(node.id, objects), terms, example)
        return
    empty = _State(terms, example, {}, {}, [] if example is None else None)
    states: dict[str | None, _State] = {None: empty}
    held: dict[str, set[str]] = defaultdict(set)  # The modules that each id has stood for.
    for node, objects in history.walk():
        names = [name for _, name, *_ in node.actions]
        modules = [name for name in names if _is_module(name) and " = " not in name]
        for name in filter(objects.__contains__, modules):
            held[name].add(objects[name]["name"])
        # After "clear", and where an id passes to another module, untouched objects count anew.
        if "" in names or any(len(held[name]) > 1 for name in modules):
            state = empty.after(list(objects), objects)
        else:
            state = states[node.parent].after(names, objects)
        states[node.id] = state
        if node.id in wanted:
            yield node, state.by_term(), state.placed


def _in_files(
    version: Version, terms: Sequence[Term], example: Example | None
) -> tuple[Hits, list[int] | None]:
    texts = ["\n".join(lines_of(path, text)) for path, text in version.files.items()]
    needs_graph = example or any(term.field not in ("", "code") for term in terms)
    graph = graph_of(version) if needs_graph else {"modules": []}
    hits: Hits = [{item["id"] for item in graph["modules"] if _meets(t, item)} for t in terms]
    for term, hit in zip(terms, hits, strict=True):
        hit.update([None] * (term.field in ("", "code") and _says(term.text, texts)))
    return hits, [] if example is None else example.find(graph)


@dataclass(frozen=True, slots=True)
class _State:
    """What the query sees in one version of a pipeline. Versions share what they do not change."""

    terms: Sequence[Term]
    example: Example | None
    hits: dict[str, tuple[int, list[int]]]  # By object: its top-level module, and the terms met.
    relevant: Objects  # Those that could be part of the example.
    placed: list[int] | None

    def after(self, names: list[str], objects: Objects) -> _State:
        renamed = [name.replace(_NAME, _DEFAULT) for name in names if name.endswith(_NAME)]
        hits = _updated(self.hits, {name: self._hit(name, objects) for name in (*names, *renamed)})
        if self.example is None:
            return replace(self, hits=hits)
        parts = {name: _relevant(self.example, name, objects) for name in names}
        if (relevant := _updated(self.relevant, parts)) is self.relevant:
            return self if hits is self.hits else replace(self, hits=hits)
        placed = self.example.find(pipelines.assemble(relevant))
        return replace(self, hits=hits, relevant=relevant, placed=placed)

    def by_term(self) -> Hits:
        found: Hits = [set() for _ in self.terms]
        for module, indexes in self.hits.values():
            for index in indexes:
                found[index].add(module)
        return found

    def _hit(self, name: str, objects: Objects) -> tuple[int, list[int]] | None:
        owner, is_function, _ = name.partition(" = ")
        if not (self.terms and name in objects and owner in objects and _is_module(owner)):
            return None
        module = {**objects[owner], "functions": [objects[name]] if is_function else []}
        if module["name"] == "InputPort" and name.endswith(_DEFAULT) and owner + _NAME in objects:
            module["functions"].append(
                {**objects[name], "name": "".join(objects[owner + _NAME]["params"])}
            )
        groups = owner.partition(" ")[0].split("/")[:-1]
        met = [index for index, term in enumerate(self.terms) if _meets(term, module)]
        return (int(groups[-1]) if groups else module["id"], met) if met else None


def _is_module(name: str) -> bool:
    return name.partition(" ")[0].endswith("module")


def _updated(old: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    """The same mapping if nothing changes. None removes an entry."""
    if all(old.get(name) == value for name, value in changes.items()):
        return old
    return {name: value for name, value in (old | changes).items() if value is not None}


def _relevant(example: Example, name: str, objects: Objects) -> Any:
    """As much of an object as bears on the example, or None."""

    def may_match(owner: str) -> bool:
        module = objects.get(owner, {"name": ""})
        return "kind" in module or not example.names.isdisjoint((ANY, module["name"].casefold()))

    item, (owner, is_function, _) = objects.get(name), name.partition(" = ")
    if item is None or name.endswith("dialect"):
        return None
    if not _is_module(owner):
        prefix = name.partition("connection ")[0]
        return item if all(may_match(f"{prefix}module {item[end]}") for end in (0, 2)) else None
    if not may_match(owner):
        return None
    if is_function:
        return item if example.ports & {"", item["name"]} else None
    return {key: item[key] for key in ("id", "name", "kind") if key in item}


def _meets(term: Term, module: Module) -> bool:
    settings = list(_parameters(module))
    names = [module["name"], module.get("label", ""), *module.get("stands_for", ())]
    if term.field == "parameter":
        owner = f"{module['name']}.".casefold()
        wanted = {term.name, term.name.removeprefix(owner)}
        wanted |= {f"set{name}" for name in wanted}  # VTK's ports are its setters.
        return any(name.casefold() in wanted and _compares(text, term) for name, text in settings)
    texts = {"module": names, "package": [module["package"]], "code": [code_of(module)]}
    everything = [
        *names,
        *texts["code"],
        *(t for name, ts in settings for t in (name, ",".join(ts))),
    ]
    return _says(term.text, texts.get(term.field, everything))


def _parameters(module: Module) -> Iterator[tuple[str, list[str]]]:
    """The values under each port's name, and under each alias."""
    yield from ((name, [text]) for name, text in module.get("control_parameters", {}).items())
    if variable := module.get("variable"):
        yield variable["name"], [variable["value"]]
    for function in module["functions"]:
        if not is_code(function):
            yield function["name"], function["params"]
            named = zip(function.get("aliases", ()), function["params"], strict=False)
            yield from ((alias, [text]) for alias, text in named if alias)


def _compares(values: list[str], term: Term) -> bool:
    """A port of several values, such as a colour, is compared whole and value by value."""
    if term.sign in _ORDERS:
        numbers = (found for found in map(number, values) if found is not None)
        return any(_ORDERS[term.sign](found, float(term.text)) for found in numbers)
    texts = [text.casefold() for text in (",".join(values), *values)]
    if term.sign == "~":
        return _says(term.text, texts)
    is_equal = any(is_same([term.text], [t]) or _pattern(term.text).match(t) for t in texts)
    return is_equal == (term.sign == "=")


def _says(words: str, texts: Iterable[str]) -> bool:
    """Whether one of the texts holds the words. A star stands for anything."""
    pattern = _pattern(f"*{words}*")
    return any(text and pattern.match(" ".join(text.split()).casefold()) for text in texts)


@functools.lru_cache(maxsize=256)
def _pattern(words: str) -> re.Pattern[str]:
    literal = re.sub(r"[?[]", r"[\g<0>]", " ".join(words.split()))
    return re.compile(fnmatch.translate(literal))
