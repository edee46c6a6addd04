"""The options that Sphinx adds to those of every reference, and the defaults from conf.py."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

from docutils.parsers.rst import directives

from vt_publish import grammar
from vt_publish.errors import VtError, suggest
from vt_publish.references import Kind

_LAYOUT: dict[str, tuple[Callable[[str], Any], str]] = {
    "width": (directives.length_or_percentage_or_unitless, "Write it like 80%, 400px or 10cm."),
    "height": (directives.length_or_unitless, "Write it like 300px or 6cm."),
    "scale": (directives.percentage, "Write it like 50%."),
    "align": (
        lambda text: directives.choice(text, ("left", "center", "right")),
        "Write left, center or right.",
    ),
    "class": (directives.class_option, "Give one or more class names."),
    "figclass": (directives.class_option, "Give one or more class names."),
    "figwidth": (
        lambda text: directives.length_or_percentage_or_unitless(text, "px"),
        "Write it like 80% or 400px.",
    ),
}
EXTRA = (*_LAYOUT, "caption")

_LISTS, _PAIRS = ("cells", "columns", "inputs"), ("formats", "params", "sweep")
_YAML_KEY = re.compile(r"^([^=:]+):\s+(?![^\[{\"']*(=|:\s))")

_FOR_RUNS = ("timeout", "inputs", "buildalways", "hold")
_FOR_BLOCKS = (*_LAYOUT, "format", "dpi", "index", "na")


class AnyOption(dict[str, Callable[[str], Any]]):
    """An option_spec that passes everything on as text.

    Docutils would report a bad option only in the build that reads the page, and would drop
    the directive, so that later cells ran without it.
    """

    def __bool__(self) -> bool:
        return True

    def __contains__(self, name: object) -> bool:
        return True

    def __missing__(self, name: str) -> Callable[[str], Any]:
        return directives.unchanged


def on_one_line(name: str, text: str) -> str:
    """An option's text. Lists and pairs may be written as in YAML, as is natural in MyST."""
    text = text.replace("\n", " ")
    with suppress(VtError):  # It is reported when the option is read.
        if name in _LISTS and re.fullmatch(r"\[[^][]*\]", text):
            return text[1:-1]
        if name in _PAIRS:
            items = grammar.split_list(grammar.unbrace(text))
            if any(map(_YAML_KEY.match, items)):
                return ", ".join(_YAML_KEY.sub(r"\1=", item) for item in items)
    return text


def layout(options: Mapping[str, str]) -> dict[str, Any]:
    """The layout options among `options`, checked and converted as the figure directive does."""
    converted = {}
    for name, (convert, remedy) in _LAYOUT.items():
        if name in options:
            try:
                converted[name] = convert(options[name])
            except (ValueError, TypeError):
                message = f'"{options[name]}" is no {name}'
                raise VtError(message, "bad-option", remedy) from None
    return converted


def defaults(given: Mapping[str, object], kind: Kind, *, own_code: bool) -> dict[str, str]:
    """Those of `vt_defaults` that have a meaning for this kind of reference."""
    known = (*_FOR_RUNS, *_FOR_BLOCKS, "kernel", "show")
    options = {str(name).casefold(): str(value) for name, value in given.items()}
    for name in sorted(options.keys() - set(known)):
        message = f'vt_defaults in conf.py cannot set "{name}"'
        raise VtError(message, "unknown-option", suggest(name, known, "options"))
    names = [*_FOR_RUNS, *["kernel"] * own_code]
    if kind != "value":
        names += [*_FOR_BLOCKS, *["show"] * own_code]
    return {name: value for name, value in options.items() if name in names}
