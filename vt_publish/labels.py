"""Labels: what a published file says about each result in it. A stored format, at version 1.

A label is `Result.summary()`, with which output was chosen and how it is displayed. It holds no
code. Every kind of file carries the same JSON object, and `tracing.found` reads and checks it.
"""

from __future__ import annotations

import json
from typing import Any

from vt_publish.outputs import Image, Table, Text, Value
from vt_publish.references import Display, value_path
from vt_publish.results import Result, digest

FORMAT = 1
LISTS = ("inputs", "packages")  # These can be long, so a file may keep them once for many labels.
# Kinds of text that each host sets in its own way, so that a page does not show them as written.
TYPESET = ("latex", "markdown", "html", "json")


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
    label |= {key: value for key, value in asked.items() if value is not None}
    return {**label, "check": checksum(label)}


def checksum(label: dict[str, Any]) -> str:
    """It shows damage and careless edits. Only the author's records can show a careful forgery."""
    return digest({key: value for key, value in label.items() if key != "check"}, length=8)


def as_text(label: dict[str, Any]) -> str:
    """ASCII on one line, which can end neither an XML comment nor a script element."""
    text = json.dumps(label, sort_keys=True, separators=(",", ":"))
    return text.replace("--", r"-\u002d").replace("<", r"\u003c")


def _shows(result: Result) -> str:
    kinds = {type(output) for output in result.outputs}
    echoes = any(isinstance(output, Text) and output.type == "plain" for output in result.outputs)
    if Image in kinds and not echoes:
        return "figure"
    return "value" if kinds == {Value} else "table" if kinds == {Table} else "output"
