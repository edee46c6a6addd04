"""Putting a vistrail's variables, and a reference's `params`, into a stored pipeline."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from ...runtime.flow.graphs import nearest
from ...runtime.values import Refused
from .modules import OUTER_PIPE


def fill(pipeline: dict[str, Any], params: dict[str, Any]) -> None:
    """A name is an alias, or that of a top-level InputPort, or of a variable."""
    known = set()
    for module in _modules(pipeline):
        if variable := module.get("variable"):
            value = {"params": [variable["value"]], "types": [variable["module"]]}
            module["functions"] = [
                {"name": "value", "aliases": [variable["name"]], **value},
                *(item for item in module["functions"] if item["name"] != "value"),
            ]
        for function in module["functions"]:
            for place, alias in enumerate(function.pop("aliases", ())):
                known.add(alias)
                if alias and alias in params:
                    if function["name"] == "source":  # Anyone may have typed a reference.
                        message = f'the alias "{alias}" stands for code, which params cannot set'
                        raise Refused(message, "bad-option", "Make a new version with that code.")
                    function["params"][place] = _text(params[alias])
    for module in (module for module in pipeline["modules"] if module["name"] == "InputPort"):
        names = [name for f in module["functions"] if f["name"] == "name" for name in f["params"]]
        known.update(names)
        for value in (params[name] for name in names[:1] if name in params):
            given = {"name": OUTER_PIPE, "params": [_text(value)], "literal": repr(value)}
            module["functions"].insert(0, given)
    known.discard("")
    for name in sorted(params.keys() - known):
        message = f'the workflow has no alias or input "{name}"'
        raise Refused(message, "unknown-parameter", nearest(name, known, "aliases and inputs"))


def _modules(pipeline: dict[str, Any]) -> Iterator[dict[str, Any]]:
    for module in pipeline["modules"]:
        yield module
        yield from _modules(module["pipeline"]) if "pipeline" in module else ()


def _text(value: Any) -> str:
    return value if isinstance(value, str) else repr(value)
