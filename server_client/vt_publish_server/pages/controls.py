"""The parameter form: a fitting control for each type, and what was typed into it."""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from vt_publish_server.models import Parameter
from vt_publish_server.pages.rendering import Visit
from vt_publish_server.service.parameters import as_typed

_COLOUR = re.compile("#[0-9a-fA-F]{6}")
# A browser empties or rewrites a value that does not fit its control, so such a value gets text.
_SPECIAL = {
    "bool": ("checkbox", "True|False"),
    "int": ("number", r"-?\d{1,15}"),
    "float": ("number", r"-?\d+(\.\d+)?(e[-+]?\d+)?"),
    "date": ("date", r"\d{4}-\d\d-\d\d"),
    "color": ("color", _COLOUR.pattern),
}


@dataclass(frozen=True, slots=True, kw_only=True)
class Control:
    parameter: Parameter
    kind: str  # An <input>'s type, or "select", or "textarea".
    text: str
    default: str
    choices: list[str]
    lost: str = ""  # The value that the result had, if this visitor cannot run with it.


def controls(parameters: Sequence[Parameter], literals: Mapping[str, str]) -> list[Control]:
    """`literals` holds the values to start from, where they are not the defaults."""
    known = {item.name for item in parameters}
    every = [*parameters, *(Parameter(name=n, type="literal") for n in literals if n not in known)]
    return [_control(item, literals.get(item.name, item.default)) for item in every]


def typed_values(
    visit: Visit, parameters: Sequence[Parameter], keep: Collection[str] = ()
) -> dict[str, str]:
    """Defaults not in `keep` are left out, so a form and a document ask for the same result."""
    values = {}
    for item in parameters:
        if (field := f"p.{item.name}") in visit.form:
            text, default = visit.text(field), as_typed(item, item.default)
            is_default = text == default or (_COLOUR.fullmatch(default) and text == default.lower())
            if item.name in keep or not is_default:
                values[item.name] = text
    return values


def _control(parameter: Parameter, literal: str) -> Control:
    wanted, default = as_typed(parameter, literal), as_typed(parameter, parameter.default)
    text = wanted if parameter.settable else default
    choices = [repr(x) if parameter.type == "literal" else str(x) for x in parameter.choices]
    kind, pattern = _SPECIAL.get(parameter.type, ("text", ".*"))
    if choices:
        kind, choices = "select", [text] * (text not in choices) + choices
    elif parameter.type == "str" and _COLOUR.fullmatch(default) and _COLOUR.fullmatch(text):
        kind = "color"
    elif "\n" in text or "\r" in text or len(text) > 60:
        kind = "textarea"
    elif not re.fullmatch(pattern, text) and (text or kind in ("checkbox", "color")):
        kind = "text"
    return Control(
        parameter=parameter,
        kind=kind,
        text=text,
        default=default,
        choices=choices,
        lost=wanted if wanted != text else "",
    )
