"""A version's parameters with their types, and values checked against them. Nothing runs."""

from __future__ import annotations

import ast
import contextlib
import datetime
import math
import re
from collections.abc import Iterator
from typing import Any

from vt_publish.errors import VtError
from vt_publish.literals import literal
from vt_publish.sources.files import Source
from vt_publish.sources.flows import chosen_workflow, workflow_names
from vt_publish.sources.parameters import assignments
from vt_publish.workflows import pipelines
from vt_publish.workflows.pipelines import Pipeline
from vt_publish_server.models import Parameter

_TYPES = {
    **{name: name for name in ("bool", "int", "float", "str", "date")},
    "Boolean": "bool",
    "Integer": "int",
    "Float": "float",
    "Color": "color",
    "List": "literal",
}
_WANTED = {
    "bool": "true or false",
    "int": "a whole number",
    "float": "a number",
    "str": "text",
    "date": "a date, as in 2021-03-01",
    "color": "a colour, as in #ff8000",
    "literal": "of the same form as its default",
}
_NOT_LITERAL = (ValueError, SyntaxError, TypeError, MemoryError, RecursionError)


def parameters_of(source: Source, flow: str | None) -> list[Parameter]:
    if source.version.pipeline is not None:
        return list(_inputs(source.version.pipeline))
    if (chosen := chosen_workflow(source, flow)) in (functions := workflow_names(source)):
        return list(_arguments(functions[chosen or ""]))
    owners = source.parameters()
    found = (
        _from_default(name, node)
        for cell in source.cells
        for name, node in assignments(cell.source).items()
        if owners.get(name) is cell
    )
    return [item for item in found if item.default]


def _from_default(name: str, node: ast.expr | None) -> Parameter:
    with contextlib.suppress(*_NOT_LITERAL):
        value = ast.literal_eval(node or "")
        kind = _TYPES.get(type(value).__name__, "literal")
        if kind == "str" and re.fullmatch(r"\d{4}-\d\d-\d\d", value):
            kind = "date"
        return Parameter(name=name, type=kind, default=repr(value))
    return Parameter(name=name, type="literal")


def _arguments(function: ast.FunctionDef) -> Iterator[Parameter]:
    given = function.args
    lacking = [None] * (len(given.args) - len(given.defaults))
    defaults = [*lacking, *given.defaults, *given.kw_defaults]
    for item, default in zip([*given.args, *given.kwonlyargs], defaults, strict=True):
        found, hint = _from_default(item.arg, default), item.annotation
        choices: tuple[Any, ...] = ()
        if isinstance(hint, ast.Subscript) and ast.unparse(hint.value).endswith("Literal"):
            with contextlib.suppress(*_NOT_LITERAL):
                choices = ast.literal_eval(f"({ast.unparse(hint.slice).strip('()')},)")
        named = ast.unparse(hint).rpartition(".")[2] if hint else ""
        kind = _TYPES.get(type(choices[0]).__name__ if choices else named, found.type)
        yield Parameter(name=item.arg, type=kind, default=found.default, choices=choices)


def _inputs(pipeline: Pipeline) -> Iterator[Parameter]:
    aliases = pipelines.aliases(pipeline)
    for name, text in pipelines.parameters(pipeline).items():
        if name in aliases:
            kind = _TYPES.get(aliases[name][1], "str")
            default = repr(text) if kind in ("str", "color") else literal(text)
            yield Parameter(name=name, type=kind, default=default)
        else:
            yield _from_default(name, ast.parse(literal(text or "None"), mode="eval").body)


def as_typed(parameter: Parameter, written: str) -> str:
    """Strings are typed without quotes, unless the parameter takes any literal."""
    if parameter.type == "literal" or written[:1] not in ("'", '"'):
        return written
    text = str(ast.literal_eval(written))
    if parameter.type == "color":  # VisTrails writes three fractions.
        with contextlib.suppress(ValueError, OverflowError):
            red, green, blue = (round(float(part) * 255) for part in text.split(","))
            return f"#{bytes([red, green, blue]).hex()}"
    return text


def from_form(parameter: Parameter, value: Any) -> Any:
    """A form sends every value as text."""
    if not isinstance(value, str) or parameter.type == "str":
        return value
    text = value.strip()
    if parameter.type == "color" and re.fullmatch("#[0-9a-fA-F]{6}", text):
        return ",".join(f"{part / 255:.6g}" for part in bytes.fromhex(text[1:]))
    if parameter.type in ("date", "color"):
        return text
    if parameter.type == "bool":
        text = {"on": "true", "yes": "true", "off": "false", "no": "false"}.get(text.lower(), text)
    return ast.literal_eval(literal(re.sub(r"^0+(?=[0-9]+$)", "", text)))


def check_value(parameter: Parameter, value: Any, *, strictly: bool) -> None:
    """Unless `strictly`, a fraction may replace a whole number, and anything a literal."""
    wanted = None if _fits(parameter, value, strictly) else _WANTED[parameter.type]
    if not wanted and parameter.choices and value not in parameter.choices:
        wanted = f"one of {', '.join(map(str, parameter.choices))}"
    if not wanted and strictly and isinstance(value, int | float):
        if parameter.min is not None and value < parameter.min:
            wanted = f"at least {parameter.min:g}"
        if parameter.max is not None and value > parameter.max:
            wanted = f"at most {parameter.max:g}"
    if wanted:
        message = f"the parameter {parameter.name} cannot be {ascii(value)[:60]}"
        raise VtError(message, "bad-parameter", f"It must be {wanted}.")


def _fits(parameter: Parameter, value: Any, strictly: bool) -> bool:
    kind = parameter.type
    if kind == "literal":
        default = ast.literal_eval(parameter.default or "None")
        return not strictly or _same_form(value, default)
    if kind in ("int", "float") and type(value) is float:
        return math.isfinite(value) and (kind == "float" or not strictly)
    if kind == "date" and isinstance(value, str):
        with contextlib.suppress(ValueError):
            return datetime.date.fromisoformat(value).isoformat() == value
    if kind == "color" and isinstance(value, str):
        return re.fullmatch(r"( *[0-9.]+ *,){2} *[0-9.]+ *", value) is not None
    return type(value).__name__ == {"float": "int"}.get(kind, kind)


def _same_form(value: Any, model: Any) -> bool:
    """With nothing to go by, as for None or an empty list, numbers are the only safe guess."""
    if isinstance(model, dict):
        return isinstance(value, dict) and all(
            key in model and _same_form(item, model[key]) for key, item in value.items()
        )
    if isinstance(model, list | tuple):
        return isinstance(value, list | tuple) and all(
            any(_same_form(item, part) for part in model or [None]) for item in value
        )
    if model is None or type(model) is float:
        return (
            value is model or type(value) is int or (type(value) is float and math.isfinite(value))
        )
    return type(value) is type(model)
