"""Turning the values on a module's ports into matplotlib's arguments."""

from __future__ import annotations

import ast
import contextlib
import re
from typing import Any

from matplotlib.markers import MarkerStyle

from ..calls import Call

_FORM = re.compile(r"(Sequence|Scalar)$")
_TEXT = re.compile(r"s|sym|text|title|[xy]?label|[xy]?ticklabels|labels|hatch|gid|url|autopct")
_CODES = re.compile(r"marker|\w*fmt|\w*colors?|c|\w*name|family|linestyles?")  # As "1" and "0.5".
_MARKERS = {name: code for code, name in MarkerStyle.markers.items()}
_LINE_STYLES = {"solid": "-", "dashed": "--", "dash_dot": "-.", "dotted": ":", "draw nothing": ""}
_ANCHORS = {"center": "C", "top": "N", "bottom": "S", "left": "W", "right": "E"}
# Ports that never mattered to a finished picture.
IDLE = (
    *("hold", "lod", "contains", "picker", "cursor_props", "faceted", "imlim"),
    *("smart_bounds", "isaxes", "arrow_transmuter", "connector"),
)


def arguments(call: Call) -> dict[str, Any]:
    """By keyword. Of a port's two forms, the sequence wins."""
    found = {}
    for port in sorted(call.ports, key=lambda port: port.endswith("Sequence")):
        name, value = keyword(port), call.get(port)
        if isinstance(value, str):
            if not value and not _TEXT.fullmatch(name):
                continue
            value = _from_text(name, value)
        if name not in IDLE:
            found[name] = getattr(value, "tuple", value)
    return found


def keyword(port: str) -> str:
    return _FORM.sub("", port)


def line_style(phrase: Any) -> str | None:
    """A line plot's `marker` port also offers these, as in "dashed line style"."""
    word = str(phrase).removesuffix(" line style").replace("-", "_")
    return _LINE_STYLES.get(word) if word != phrase else None


def _from_text(name: str, text: str) -> Any:
    """Ports whose type the old package could not tell hold text, whatever the value."""
    if name == "marker":
        return _MARKERS.get(text.removesuffix(" marker"), text)
    if name == "linestyle":
        return _LINE_STYLES.get(text, text)
    if name == "anchor":
        return "".join(_ANCHORS.get(word.lower(), word) for word in text.split())
    bracketed = text[:1] in ("[", "(") and name != "s"
    if (bracketed and name.endswith("s")) or not _TEXT.fullmatch(name):
        with contextlib.suppress(SyntaxError, ValueError):
            return ast.literal_eval(text) if bracketed or not _CODES.fullmatch(name) else text
    return text
