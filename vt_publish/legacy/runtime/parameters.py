"""Putting a vistrail's variables, and a reference's `params`, into a stored pipeline."""

from __future__ import annotations

from typing import Any

from ...runtime.flow.graphs import nearest
from ...runtime.values import Refused
from .modules import OUTER_PIPE
from .packages import all_modules


def fill(pipeline: dict[str, Any], params: dict[str, Any]) -> None:
    """A name is an alias, or that of a top-level InputPort or of a variable, or is `5.port`."""
    known = set()
    for module in all_modules(pipeline):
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
                    _check_settable(alias, function["name"], ("source",))
                    function["params"][place] = _text(params[alias])
    for module in (module for module in pipeline["modules"] if module["name"] == "InputPort"):
        names = [name for f in module["functions"] if f["name"] == "name" for name in f["params"]]
        known.update(names)
        for value in (params[name] for name in names[:1] if name in params):
            module["functions"].insert(0, _literal(OUTER_PIPE, value))
    by_id = {str(module["id"]): module for module in pipeline["modules"]}
    for name in sorted(params.keys() - known):
        number, _, port = name.partition(".")
        if number in by_id and port:
            _check_settable(name, port, ("source", "url"))
            _set_port(by_id[number], port, params[name])
            known.add(name)
    known.discard("")
    for name in sorted(params.keys() - known):
        message = f'the workflow has no alias or input "{name}"'
        raise Refused(message, "unknown-parameter", nearest(name, known, "aliases and inputs"))


def _check_settable(name: str, port: str, forbidden: tuple[str, ...]) -> None:
    """Anyone may have typed a reference, so it brings no code, and no address unless invited."""
    if port in forbidden:
        message = f'"{name}" stands for code or an address, which params cannot set'
        raise Refused(message, "bad-option", "Make a new version with that value.")


def _set_port(module: dict[str, Any], port: str, value: Any) -> None:
    """The port's first function keeps its types. One with several parameters takes a tuple."""
    function = next((item for item in module["functions"] if item["name"] == port), None)
    if function is None or not function["params"]:
        module["functions"].append(_literal(port, value))
        return
    count = len(function["params"])
    values = value if count > 1 and isinstance(value, (tuple, list)) else [value]
    if len(values) != count:
        message = f'the port "{port}" of module {module["id"]} takes {count} values'
        raise Refused(message, "bad-option", "Give them in parentheses, such as (0, 30).")
    function["params"] = [_text(item) for item in values]


def _literal(port: str, value: Any) -> dict[str, Any]:
    return {"name": port, "params": [_text(value)], "literal": repr(value)}


def _text(value: Any) -> str:
    return value if isinstance(value, str) else repr(value)
