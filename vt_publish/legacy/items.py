"""A pipeline as trees of the objects that schema 1.0.4 has, ready to be compared and written."""

from __future__ import annotations

import itertools
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from vt_publish.legacy.elements import LABEL, VARIABLE, literal, signature_keys
from vt_publish.legacy.reading import Subworkflows
from vt_publish.workflows.pipelines import Module, Pipeline

SCHEMA = "1.0.4"
BASIC = "org.vistrails.vistrails.basic"

_TYPES = {bool: "Boolean", int: "Integer", float: "Float", list: "List", dict: "Dictionary"}


@dataclass(slots=True)
class Item:
    tag: str
    attributes: dict[str, Any]
    children: dict[Any, Item] = field(default_factory=dict)  # Each has operations of its own.
    nested: list[Item] = field(default_factory=list)  # Written inside its element.
    id: int | None = field(default=None, compare=False)  # Once it is written.
    module: Module | None = field(default=None, compare=False)  # What it was made from.


class Items:
    """A subworkflow that is not among `subworkflows` becomes a group."""

    def __init__(self, subworkflows: Subworkflows, signatures: Mapping[str, str]) -> None:
        self._subworkflows, self._signatures = subworkflows, signatures
        self._connection_ids = itertools.count()

    def pipeline(self, pipeline: Pipeline, old: dict[Any, Item]) -> dict[Any, Item]:
        """Modules, then connections. Those that have not changed are taken from `old`."""
        items: dict[Any, Item] = {}
        for module in pipeline["modules"]:
            before = old.get(module["id"])
            items[module["id"]] = (
                before if before and before.module == module else self._module(module)
            )
        return items | self._connections(pipeline, old, self._connection_ids)

    def workflow(self, pipeline: Pipeline) -> Item:
        parts = [
            *map(self._module, pipeline["modules"]),
            *self._connections(pipeline, {}, itertools.count()).values(),
        ]
        return Item("workflow", {"id": "", "name": "untitled", "version": SCHEMA}, nested=parts)

    def _module(self, module: Module) -> Item:
        names = ("id", "name", "namespace", "package", "version")
        item = Item("module", {"cache": 1} | {key: module.get(key) or "" for key in names})
        item.attributes["id"], item.module = module["id"], module
        if module.get("kind") == "abstraction" and (
            module.get("missing") or self._subworkflows.body(module) == module["pipeline"]
        ):
            item.tag, item.attributes["internalVersion"] = "abstraction", module["internal_version"]
        elif "kind" in module:
            item.tag, item.nested = "group", [self.workflow(module["pipeline"])]
            if module["kind"] != "group":
                item.attributes |= {"name": "Group", "namespace": "", "package": BASIC}
                module = {"label": module["name"], **module}
        item.children = _children(module)
        return item

    def _connections(
        self, pipeline: Pipeline, old: dict[Any, Item], ids: itertools.count[int]
    ) -> dict[Any, Item]:
        """Their ids give their order at a module, so one is kept only if that order holds."""
        modules = {module["id"]: module for module in pipeline["modules"]}
        items: dict[Any, Item] = {}
        repeats: Counter[tuple[Any, ...]] = Counter()
        highest: dict[int, int] = {}  # By destination.
        for ends in map(tuple, pipeline["connections"]):
            repeats[ends] += 1
            source, out, target, into = ends
            item = old.get((ends, repeats[ends]))
            if item is None or item.attributes["id"] < highest.get(target, 0):
                item = Item("connection", {"id": next(ids)})
                for side, end, name in (("source", source, out), ("destination", target, into)):
                    item.children[side] = self._end(side, modules.get(end, {"id": end}), name)
            items[ends, repeats[ends]], highest[target] = item, item.attributes["id"]
        return items

    def _end(self, side: str, module: Module, port: str) -> Item:
        """The original upgrades a module only if the signatures of its connections fit."""
        name, wanted = module.get("name", ""), (port, "output" if side == "source" else "input")
        own = (item for item in module.get("ports", ()) if (item["name"], item["side"]) == wanted)
        keys = signature_keys(side, module["id"], name, port)
        known = [
            *(f"({','.join(item['types'])})" for item in own),
            *filter(None, map(self._signatures.get, keys)),
        ]
        given = {"moduleId": module["id"], "moduleName": name, "name": port}
        return Item("port", {**given, "signature": next(iter(known), ""), "type": side})


def annotation(key: str, value: str) -> Item:
    return Item("annotation", {"key": key, "value": value})


def type_of(value: object) -> str:
    return f"{BASIC}:{_TYPES.get(type(value), 'String')}"


def _children(module: Module) -> dict[Any, Item]:
    children: dict[Any, Item] = {}
    if "location" in module:
        children["location"] = Item("location", dict(zip("xy", module["location"], strict=True)))
    for place, port in enumerate(module.get("ports", ())):
        children["port", place] = _port(port, place)
    for place, function in enumerate(module["functions"]):
        children["function", place] = _function(function, place)
    for name, value in module.get("control_parameters", {}).items():
        children["control", name] = Item("controlParameter", {"name": name, "value": value})
    special = {LABEL: module.get("label"), VARIABLE: module.get("variable", {}).get("uuid")}
    notes = module.get("annotations", {}) | {key: text for key, text in special.items() if text}
    return children | {("note", key): annotation(key, text) for key, text in notes.items()}


def _function(function: dict[str, Any], place: int) -> Item:
    """A pipeline made in Python has no types, so there they come from the values."""
    values = function["params"]
    types = function.get("types") or [
        type_of(text if function.get("text") else literal(text)) for text in values
    ]
    aliases = function.get("aliases") or [""] * len(values)
    item = Item("function", {"name": function["name"], "pos": place})
    for pos, (value, kind, alias) in enumerate(zip(values, types, aliases, strict=True)):
        given = {"alias": alias, "name": "<no description>", "pos": pos, "type": kind, "val": value}
        item.children[pos] = Item("parameter", given)
    return item


def _port(port: dict[str, Any], place: int) -> Item:
    given = {"name": port["name"], "type": port["side"], "sortKey": place, "depth": port["depth"]}
    item = Item(
        "portSpec", {**given, "optional": int(port["optional"]), "minConns": 0, "maxConns": -1}
    )
    for pos, (kind, default) in enumerate(zip(port["types"], port["defaults"], strict=True)):
        package, module, namespace = (
            [*kind.split(":", 2), ""][:3] if ":" in kind else ("", kind, "")
        )
        parts = {"package": package, "module": module, "namespace": namespace}
        item.nested.append(Item("portSpecItem", {**parts, "default": default, "pos": pos}))
    return item
