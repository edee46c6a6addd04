"""A pipeline as data, and as the named objects that a history stores.

    {"modules": [{"id", "package", "name", "namespace", "version", "functions"}, ...],
     "connections": [[source id, source port, destination id, destination port], ...]}

A function is a parameter: {"name": port, "params": [text]}, with "text": true if the text must not
be read as a literal. A group or subworkflow also has "kind" and a "pipeline" of its own.
"""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Mapping
from typing import Any

from vt_publish.workflows.actions import Objects

Pipeline = dict[str, Any]


def flatten(pipeline: Pipeline, prefix: str = "") -> Objects:
    objects: Objects = {}
    for module in pipeline["modules"]:
        name = f"{prefix}module {module['id']}"
        objects[name] = {
            key: part for key, part in module.items() if key not in ("functions", "pipeline")
        }
        objects |= {f"{name} = {json.dumps(item['name'])}": item for item in module["functions"]}
        objects |= (
            flatten(module["pipeline"], f"{module['id']}/{prefix}") if "pipeline" in module else {}
        )
    return objects | {
        f"{prefix}connection {json.dumps(item)}": item for item in pipeline["connections"]
    }


def assemble(objects: Mapping[str, Any]) -> Pipeline:
    """The pipeline, in a canonical order. Objects of other kinds are passed over."""
    levels: dict[str, Pipeline] = defaultdict(lambda: {"modules": [], "connections": []})
    functions = defaultdict(list)
    for name, item in sorted(objects.items()):
        prefix, _, kind = name.partition(" ")[0].rpartition("/")
        if kind == "connection":
            levels[prefix]["connections"].append(list(item))
        elif kind == "module" and " = " in name:
            functions[name.partition(" = ")[0]].append(dict(item))
        elif kind == "module":
            module = {**item, "functions": functions[name]}
            if "kind" in item:
                module["pipeline"] = levels[f"{item['id']}/{prefix}".rstrip("/")]
            levels[prefix]["modules"].append(module)
    top = levels[""]
    for level in levels.values():
        level["modules"].sort(key=lambda module: module["id"])
        level["connections"].sort()
    return top
