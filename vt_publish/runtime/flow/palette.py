"""What the builder can offer: the modules of this environment, and their ports. None of them runs.

It is asked as a "compiler", so the answer is in the notes of a graph without modules:

    modules   each with package, name and, if it is described, version, doc, inputs and outputs
    lineages  for each type, the types that it can stand for
    problems  why something is missing
    folders   where packages are installed
"""

from __future__ import annotations

import inspect
import os
import typing
from typing import Any

from .. import imports
from ..values import Refused
from . import graphs, registry
from .authoring import BASIC
from .graphs import Graph, Spec
from .steps import Compiled

_FORMS = {bool: "bool", int: "int", float: "float", str: "str"}
_LITERALS = (list, tuple, dict, set, complex, bytes, type(None))
_PIPE = {"InternalPipe": {"type": "Any", "forms": []}}
_NAME = {"name": {"type": "str", "forms": ["str"], "required": True}}
_JUNCTIONS = {
    "InputPort": {
        "doc": "A parameter of the workflow.",
        "inputs": {**_NAME, "Default": {"type": "Any", "forms": ["literal"]}},
        "outputs": _PIPE,
    },
    "OutputPort": {
        "doc": "An output of the workflow.",
        "inputs": {**_NAME, **_PIPE},
        "outputs": {},
    },
}


def compile_graph(wanted: dict[str, Any], *_: object) -> Compiled:
    """`wanted` names the "packages" to describe besides the installed ones."""
    types: dict[str, Any] = {"Any": Any}
    modules, problems = [], []
    for identifier in dict.fromkeys([*wanted["packages"], BASIC, *registry.entry_points()]):
        try:
            package = registry.with_requirements([registry.find(identifier)])[-1]
            modules += [_described(package, name, types) for name in package.modules]
        except Refused as refusal:
            problems.append(f"{refusal}. {refusal.remedy}")
        except SystemExit:
            problems.append(f"the package {identifier} exits when it is imported.")
    modules += [
        {"package": BASIC, "name": name, "version": registry.find(BASIC).version, **facts}
        for name, facts in _JUNCTIONS.items()
    ]
    lineages = {
        name: [other for other in types if graphs.fits(kind, types[other])]
        for name, kind in types.items()
    }
    return answer(modules, lineages, problems)


def answer(modules: list[Any], lineages: dict[str, list[str]], problems: list[str]) -> Compiled:
    found = {"modules": modules, "lineages": lineages, "problems": problems}
    return Compiled(Graph(), {"palette": {**found, "folders": list(imports.SITE_FOLDERS)}})


def _described(package: registry.Package, name: str, types: dict[str, Any]) -> dict[str, Any]:
    spec = package.spec(name)
    owners = registry.with_requirements([spec.package or package])
    parsed = [kind for owner in owners for kind in owner.parsers]
    is_code = inspect.isfunction(spec.definition) or inspect.isclass(spec.definition)
    return {
        "package": package.identifier,
        "name": name,
        "version": package.version,
        "doc": inspect.cleandoc(spec.definition.__doc__ or "") if is_code else "",
        "numbered": spec.open_ended,
        "inputs": {
            port: {
                "type": _named(kind, types),
                "required": required,
                "default": _default(spec, port),
                **_control(kind, parsed),
            }
            for port, (kind, required) in spec.inputs.items()
        },
        "outputs": {port: {"type": _named(kind, types)} for port, kind in spec.outputs.items()},
    }


def _named(kind: Any, types: dict[str, Any]) -> str:
    """Two types of one name are told apart by a mark."""
    name = graphs.type_name(kind).replace("typing.", "")
    while types.setdefault(name, kind) != kind:
        name += "'"
    return name


def _control(kind: Any, parsed: list[type]) -> dict[str, Any]:
    """How a value is typed in. A port without "forms" takes only a connection."""
    if typing.get_origin(kind) is typing.Literal:
        return {"forms": ["literal"], "choices": list(map(repr, typing.get_args(kind)))}
    base = typing.get_origin(kind) or kind
    if base is Any or not inspect.isclass(base) or base.__name__ in ("UnionType", "Union"):
        return {"forms": ["literal"]}
    if base in _FORMS or base in parsed or issubclass(base, os.PathLike):
        return {"forms": [_FORMS.get(base, "str")]}
    is_literal = base in _LITERALS or base.__module__ == "collections.abc"
    return {"forms": ["literal"] * is_literal}


def _default(spec: Spec, port: str) -> str:
    if spec.inputs[port].required:
        return ""
    if inspect.isfunction(spec.definition):
        value = inspect.signature(spec.definition).parameters[port].default
    else:
        value = getattr(spec.definition, port, None)
    is_plain = value is None or type(value) in (*_FORMS, list, tuple, dict)
    return repr(value)[:80] if is_plain else ""
