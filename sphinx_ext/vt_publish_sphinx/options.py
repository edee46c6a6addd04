"""The options that Sphinx adds to those of every reference, and the defaults from conf.py."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

from docutils.parsers.rst import directives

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
