"""Which method of a VTK class a port stands for, in old or new style, and calling it."""

from __future__ import annotations

import contextlib
import os
import re
from collections.abc import Iterator, Sequence
from typing import Any

from ..kinds import Port
from .toolkit import bare

_OVERLOAD = re.compile(r"_\d+$")
_ADDED = re.compile(
    r"(Widget|(?<=Input)Data|(?<=Source)Data)$"
)  # By the old package, to any class.
_INDEXED = re.compile(r"((?:Set|Add)InputConnection|GetOutputPort)(\d+)")
_PARAMETER = re.compile(r"\w+:([\[(][^\])]*[\])]|\w+)")
_BASIC_TYPES = {"int": "Integer", "float": "Float", "str": "String", "bool": "Boolean"}
_ANY_OBJECT = "vtkObject"
_SINGLE = re.compile(r"SetInputConnection\d*|.*(File|FileName|Color|Background2?|Widget)")


def setters(kind: type, port: str) -> list[str]:
    """The methods that an input port may mean, the likeliest first."""
    name, _ = _split(port)
    spellings = (name, f"{name}Name" if name.endswith("File") else _ADDED.sub("", name))
    names = (prefix + spelling for spelling in spellings for prefix in ("", "Set"))
    found = [name for name in dict.fromkeys(names) if callable(getattr(kind, name, None))]
    return found or [
        other for other in dir(kind) if other.startswith((f"Set{name}To", f"{name}On"))
    ]


def getter(kind: type, port: str) -> str | None:
    name, _ = _split(port)
    name = name if name.startswith("Get") else f"Get{name}"
    return name if hasattr(kind, name) else None


def input_port(kind: type, port: str) -> Port | None:
    """Most take any number of values, so a loop upstream gives them one call for each."""
    names = setters(kind, port) if port[:1].isupper() else []
    if not names:
        return None
    shapes = (parameters for parameters, _ in _signatures(kind, names[0]))
    types = _type_of(",".join(next(shapes, ())))
    return Port(types, depth=0 if _SINGLE.fullmatch(port) else 1)


def output_port(kind: type, port: str) -> Port | None:
    name = getter(kind, port)
    if name is None:
        return None
    return Port(_type_of(next((result for _, result in _signatures(kind, name)), "")))


def get(instance: Any, port: str) -> Any:
    return getattr(instance, str(getter(type(instance), port)))(*_split(port)[1])


def put(instance: Any, port: str, value: Any) -> None:
    """Make the call that this value on this port stands for. TypeError if there is none."""
    name, index = _split(port)
    values = [*index, *_flat(value)]
    names = setters(type(instance), port)
    for method, arguments in _attempts(type(instance), name, names, values):
        with contextlib.suppress(TypeError):
            getattr(instance, method)(*arguments)
            return
    if values != [False]:  # Which declines a call without arguments.
        given = ", ".join(type(item).__name__ for item in values)
        raise TypeError(f"{instance.GetClassName()}.{names[0]} does not take ({given})")


def _attempts(
    kind: type, name: str, names: list[str], values: list[Any]
) -> Iterator[tuple[str, Sequence[Any]]]:
    only = values[0] if len(values) == 1 else None
    if isinstance(only, str) and hasattr(kind, f"Set{name}To{only}"):
        yield f"Set{name}To{only}", ()
    if isinstance(only, bool) and hasattr(kind, f"{name}On"):
        yield name + ("On" if only else "Off"), ()
    for method in names:
        yield method, values
        for parameters, _ in _signatures(kind, method):
            with contextlib.suppress(IndexError, TypeError, ValueError):
                yield method, _fitted(values, parameters)
    if only is True:
        yield from ((method, ()) for method in names)


def _fitted(values: list[Any], parameters: list[str]) -> list[Any]:
    """Flat values, grouped and converted as an overload wants them."""
    rest, arguments = list(values), []
    for parameter in parameters:
        types = re.findall(r"\w+", parameter)
        types = types * len(rest) if "..." in parameter else types
        group = [_converted(rest.pop(0), name) for name in types]
        arguments.append(group if parameter[0] in "([" else group[0])
    return [*arguments, *rest]


def _converted(value: Any, name: str) -> Any:
    """Python 2 let a fraction stand for an integer."""
    return {"int": int, "float": float}[name](value) if name in ("int", "float") else value


def _flat(value: Any) -> list[Any]:
    if isinstance(value, (tuple, list)):
        return [item for part in value for item in _flat(part)]
    return [os.fspath(value) if isinstance(value, os.PathLike) else bare(value)]


def _split(port: str) -> tuple[str, tuple[int, ...]]:
    name = _OVERLOAD.sub("", port)
    indexed = _INDEXED.fullmatch(name)
    return (indexed[1], (int(indexed[2]),)) if indexed else (name, ())


def _signatures(kind: type, method: str) -> Iterator[tuple[list[str], str]]:
    """The types of each overload's parameters and result, which only its docstring tells."""
    doc = getattr(kind, method).__doc__ or ""
    for match in re.finditer(rf"(?ms)^{method}\((.*?)\)\s*->\s*(\([^)]*\)|\w+)", doc):
        yield _PARAMETER.findall(match[1]), match[2]


def _type_of(annotation: str) -> str:
    names = re.findall(r"\w+", annotation)
    return ",".join(_BASIC_TYPES.get(name, name) for name in names) or _ANY_OBJECT
