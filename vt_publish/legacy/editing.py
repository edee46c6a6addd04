"""Python values, module names and ports, as a vistrail stores them; and which ports fit."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from typing import Any
from urllib.parse import quote

from vt_publish.errors import VtError
from vt_publish.legacy import elements
from vt_publish.legacy.items import BASIC, type_of
from vt_publish.legacy.runtime import constants
from vt_publish.legacy.runtime.constants import bare_type
from vt_publish.workflows.pipelines import Module

_OPEN = {"Variant", "List", "vtkObject"}  # A list is looped over, or made of one value.
_WIDER = {("Integer", "Float"), ("Boolean", "Integer"), ("Color", "Float,Float,Float")}


def new_module(name: object) -> Module:
    """From "Integer", "vtk:vtkActor", or "tabledata:read|CSVFile"; or a package's whole name."""
    if not isinstance(name, str):
        remedy = 'Name one of its own packages\' modules, such as "vtk:vtkActor".'
        raise VtError("a vistrail cannot hold a Python module", "unknown-module", remedy)
    package, _, rest = name.rpartition(":")
    namespace, _, bare = rest.rpartition("|")
    if "." not in package:
        package = BASIC.removesuffix("basic") + (package or "basic")
    return {"package": package, "name": bare, "namespace": namespace, "version": ""}


def set_function(module: Module, port: str, value: Any) -> None:
    """A tuple is several parameters. The first function there keeps its place and aliases."""
    functions = module["functions"]
    old = next((item for item in functions if item["name"] == port), None)
    values = list(value) if isinstance(value, tuple) else [value]
    if (
        isinstance(value, tuple)
        and old
        and [kind.rpartition(":")[2] for kind in old["types"]] == ["Color"]
    ):
        values = [",".join(map(str, value))]
    texts = [_text(item) for item in values]
    if port == "source":
        texts = [quote(text) for text in texts]
    new = elements.function(
        port, [(text, type_of(item), "") for text, item in zip(texts, values, strict=True)]
    )
    if old and len(old["params"]) == len(texts):
        is_narrow = [
            kind.endswith("Integer") and isinstance(item, float)
            for kind, item in zip(old["types"], values, strict=True)
        ]
        new = {**old, "params": texts} | ({"types": new["types"]} if any(is_narrow) else {})
    others = [item for item in functions if item["name"] != port]
    others.insert(functions.index(old) if old else len(others), new)
    module["functions"] = others
    if port == "value":
        module.pop("variable", None)


def put_function(
    module: Module, port: str, place: int, texts: Sequence[str], types: Sequence[str]
) -> None:
    """Change one of a port's functions, or add one after them. `types` are bare names."""
    own = [item for item in module["functions"] if item["name"] == port]
    stored = []
    for text, kind in zip(texts, types, strict=True):
        if kind == "Variant":
            value = elements.literal(text)
            kind = bare_type(type_of(value))
            text = value if isinstance(value, str) else text
        try:
            constants.parse(text, kind)
        except ValueError:
            message = f"{port} cannot be {text[:60]!r}"
            raise VtError(message, "bad-parameter", f"It must be of type {kind}.") from None
        stored.append((quote(text) if port == "source" else text, f"{BASIC}:{kind}", ""))
    new = elements.function(port, stored)
    if place >= len(own):
        module["functions"].append(new)
    elif list(map(bare_type, own[place]["types"])) == list(map(bare_type, new["types"])):
        own[place]["params"] = new["params"]
    else:
        if len(own[place]["params"]) != len(texts):
            own[place].pop("aliases", None)
        own[place] |= new
    if port == "value":
        module.pop("variable", None)


def new_port(name: str, side: str, kind: str) -> dict[str, Any]:
    """`kind` is a basic type's name, or a VTK class's."""
    package = new_module("vtk:" * kind.startswith("vtk") + kind)["package"]
    return elements.port(name, side, [f"{package}:{kind}"])


def fits(given: str, wanted: str, lineages: Mapping[str, Sequence[str]]) -> bool:
    """Whether an output of one type may feed an input of another. `lineages` has VTK's bases."""
    if "Module" in (given, wanted):  # A module itself, for one that controls it.
        return given == wanted
    if given == wanted or _OPEN & {given, wanted} or (given, wanted) in _WIDER:
        return True
    parts, others = given.split(","), wanted.split(",")
    if len(parts) == len(others) > 1:
        return all(fits(part, other, lineages) for part, other in zip(parts, others, strict=True))
    if given.startswith("vtk") and others[-1].startswith("vtk"):  # Any number is the port's own.
        pairs = ((given, others[-1]), (others[-1], given))
        return any(base in lineages.get(kind, [base]) for kind, base in pairs)
    are_paths = given in constants.PATHS and wanted in constants.PATHS
    return are_paths or (given.endswith("Properties") and wanted.endswith("Properties"))


def _text(value: Any) -> str:
    if isinstance(value, str | os.PathLike):
        return os.fspath(value)
    if elements.literal(text := repr(value)) is None:
        raise VtError(f"{text[:80]} is not a literal", "bad-option", "Give its text.")
    return text
