"""Labels: what a published file says about each result in it. A stored format, at version 1.

A label is `Result.summary()`, with which output was chosen and how it is displayed. It holds no
code. Every kind of file carries the same JSON object, and `tracing.found` reads and checks it.
"""

from __future__ import annotations

import hashlib
import json
from typing import Any

from vt_publish.memo import per_object
from vt_publish.outputs import Image, Table, Text, Value
from vt_publish.references import Display
from vt_publish.results import Result
from vt_publish.value_paths import value_path

FORMAT = 1
LISTS = ("inputs", "packages")  # These can be long, so a file may keep them once for many labels.
MOST_INPUTS = 1000  # The rest are only counted: TeX holds a label in its small memory.
# Kinds of text that each host sets in its own way, so that a page does not show them as written.
TYPESET = ("latex", "markdown", "html", "json")

_json = json.JSONEncoder(sort_keys=True, separators=(",", ":")).encode
_json_once = per_object(_json)


def label_of(result: Result, display: Display, *, picture: int | None = None) -> dict[str, Any]:
    """`picture` counts from 0, for the label of a file that holds just one of its pictures."""
    shows = _shows(result)
    is_code = shows == "value" and value_path(result.selection) is None
    asked = {
        "shows": shows,
        "cell": result.cell,
        "flow": result.flow,
        "selection": None if is_code else result.selection or None,
        "args": result.args or None,
        "spec": display.spec or None,
        "image": display.format,
        "dpi": display.dpi,
        "columns": display.columns,
        "index": display.index,
        "formats": display.formats or None,
        "na": display.na,
        "picture": picture,
    }
    label = {"format": FORMAT, **result.summary()}
    if (more := len(label["inputs"]) - MOST_INPUTS) > 0:
        label |= {"inputs": _first_inputs(label["inputs"]), "more_inputs": more}
    label |= {key: value for key, value in asked.items() if value is not None}
    return {**label, "check": checksum(label)}


@per_object
def _first_inputs(inputs: list[dict[str, str]]) -> list[dict[str, str]]:
    return inputs[:MOST_INPUTS]


def checksum(label: dict[str, Any]) -> str:
    """It shows damage and careless edits. Only the author's records can show a careful forgery."""
    return digest_of({key: value for key, value in label.items() if key != "check"}, length=8)


def digest_of(data: dict[str, Any], *, length: int) -> str:
    """As `results.digest`, for a label or what holds a summary."""
    return hashlib.sha256(f"[{_as_json(data)}]".encode()).hexdigest()[:length]


def as_text(label: dict[str, Any]) -> str:
    """ASCII on one line, which can end neither an XML comment nor a script element."""
    return _as_json(label).replace("--", r"-\u002d").replace("<", r"\u003c")


def _as_json(data: dict[str, Any]) -> str:
    """The long lists are encoded once for all the results that share them."""

    def encoded(key: str, value: Any) -> str:
        if key == "summary" and isinstance(value, dict):
            return _as_json(value)
        return _json_once(value) if key in LISTS else _json(value)

    members = ",".join(f"{_json(key)}:{encoded(key, data[key])}" for key in sorted(data))
    return f"{{{members}}}"


def _shows(result: Result) -> str:
    kinds = {type(output) for output in result.outputs}
    echoes = any(isinstance(output, Text) and output.type == "plain" for output in result.outputs)
    if Image in kinds and not echoes:
        return "figure"
    return "value" if kinds == {Value} else "table" if kinds == {Table} else "output"
