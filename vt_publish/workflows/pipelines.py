"""A pipeline as data, and as the named objects that a history stores.

    {"modules": [{"id", "package", "name", "namespace", "version", "functions"}, ...],
     "connections": [[source id, source port, destination id, destination port], ...]}

A function is a parameter: {"name": port, "params": [text]}, with "text": true if the text must not
be read as a literal. A group or subworkflow also has "kind" and a "pipeline" of its own.

A pipeline with a "dialect" follows another program's rules. There a port may have several functions
and connections, and their order counts. Its functions also have "types" and perhaps "aliases". Its
modules may have "ports" of their own, "control_parameters", a "variable" that gives their value,
"missing" if a subworkflow's body is lost, and a "location", "label" and "annotations".
"""

from __future__ import annotations

import json
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from typing import Any

from vt_publish.workflows.actions import Objects

Pipeline = dict[str, Any]
Module = dict[str, Any]

VISTRAILS = "vistrails"  # The one dialect.
_FOR_SHOW = ("location", "label", "annotations")


def flatten(pipeline: Pipeline, prefix: str = "") -> Objects:
    """Where order counts, each function and connection also holds its place at its module."""
    ordered = "dialect" in pipeline
    objects: Objects = {f"{prefix}dialect": pipeline["dialect"]} if ordered else {}
    repeats: Counter[str] = Counter()

    def put(name: str, item: Any) -> None:
        repeats[name] += ordered
        objects[name if repeats[name] < 2 else f"{name} {repeats[name]}"] = item

    for module in pipeline["modules"]:
        name = f"{prefix}module {module['id']}"
        objects[name] = {
            key: part for key, part in module.items() if key not in ("functions", "pipeline")
        }
        for place, item in enumerate(module["functions"]):
            put(f"{name} = {json.dumps(item['name'])}", {**item, "pos": place} if ordered else item)
        if "pipeline" in module:
            objects |= flatten(module["pipeline"], f"{module['id']}/{prefix}")
    places: Counter[int] = Counter()
    for item in pipeline["connections"]:
        put(f"{prefix}connection {json.dumps(item)}", [*item, places[item[2]]] if ordered else item)
        places[item[2]] += 1
    return objects


def assemble(objects: Mapping[str, Any]) -> Pipeline:
    """The pipeline, in a canonical order. Objects of other kinds are passed over."""
    levels: dict[str, Pipeline] = defaultdict(lambda: {"modules": [], "connections": []})
    functions = defaultdict(list)
    for name, item in sorted(objects.items()):
        prefix, _, kind = name.partition(" ")[0].rpartition("/")
        if kind == "dialect":
            levels[prefix]["dialect"] = item
        elif kind == "connection":
            levels[prefix]["connections"].append(item)
        elif kind == "module" and " = " in name:
            functions[name.partition(" = ")[0]].append(dict(item))
        elif kind == "module":
            module = {**item, "functions": functions[name]}
            if "kind" in item:
                module["pipeline"] = levels[f"{item['id']}/{prefix}".rstrip("/")]
            levels[prefix]["modules"].append(module)
    top = levels[""]
    for items in functions.values():
        items.sort(key=lambda item: item.pop("pos", 0))
    for level in levels.values():
        level["modules"].sort(key=lambda module: module["id"])
        level["connections"].sort(key=lambda item: (item[2], item[4]) if item[4:] else item)
        level["connections"] = [list(item[:4]) for item in level["connections"]]
    return top


def all_modules(pipeline: Pipeline) -> Iterator[Module]:
    """Those inside groups and subworkflows too."""
    for module in pipeline["modules"]:
        yield module
        yield from all_modules(module["pipeline"]) if "pipeline" in module else ()


def aliases(pipeline: Pipeline) -> dict[str, tuple[str, str]]:
    """The parameters that have a name to be set by, each with its text and its type's bare name."""
    return {
        alias: (value, [*kind.split(":"), kind][1])
        for module in all_modules(pipeline)
        for item in module["functions"]
        if "aliases" in item
        for alias, value, kind in zip(item["aliases"], item["params"], item["types"], strict=True)
        if alias
    }


def parameters(pipeline: Pipeline) -> dict[str, str]:
    """All that `params=` can set, with its value: the input ports, and the aliases."""
    ports = [
        {item["name"]: ", ".join(item["params"]) for item in module["functions"]}
        for module in pipeline["modules"]
        if module["name"] == "InputPort"
    ]
    named = {port["name"]: port.get("Default", "") for port in ports if port.get("name")}
    return named | {name: text for name, (text, _) in aliases(pipeline).items()}


def essential(pipeline: Pipeline) -> Pipeline:
    """Without what is only there to be looked at."""
    modules = [
        {
            key: essential(part) if key == "pipeline" else part
            for key, part in module.items()
            if key not in _FOR_SHOW
        }
        for module in pipeline["modules"]
    ]
    return {**pipeline, "modules": modules}


def as_stored(pipeline: Pipeline) -> Pipeline:
    """The plain structure that `show` prints: no types, no layout, no subworkflow's body."""
    if "dialect" not in pipeline:
        return pipeline
    return {
        "modules": [_as_stored(module) for module in pipeline["modules"]],
        "connections": sorted(pipeline["connections"]),
    }


def _as_stored(module: Module) -> Module:
    kept = ("id", "package", "name", "namespace", "kind", "internal_version", "control_parameters")
    plain = {key: module[key] for key in kept if key in module}
    plain["functions"] = [
        {key: part for key, part in item.items() if key != "types"} for item in module["functions"]
    ]
    if "ports" in module:
        plain["port_specs"] = sorted([port["side"], port["name"]] for port in module["ports"])
    if module.get("kind") == "group":
        plain["pipeline"] = as_stored(module["pipeline"])
    return plain
