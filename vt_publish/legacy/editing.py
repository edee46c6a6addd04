"""Python values and module names, as a vistrail stores them."""

from __future__ import annotations

import os
from typing import Any
from urllib.parse import quote

from vt_publish.errors import VtError
from vt_publish.legacy import elements
from vt_publish.legacy.items import BASIC, type_of
from vt_publish.workflows.pipelines import Module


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


def _text(value: Any) -> str:
    if isinstance(value, str | os.PathLike):
        return os.fspath(value)
    if elements.literal(text := repr(value)) is None:
        raise VtError(f"{text[:80]} is not a literal", "bad-option", "Give its text.")
    return text
