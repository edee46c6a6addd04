"""The values of the constant types, and the text that stands for them in a file."""

from __future__ import annotations

import ast
import os
from collections.abc import Callable
from typing import Any

from . import classic

IMMUTABLE = ("Integer", "Float", "String", "Boolean", "Color", "CellLocation", "SheetReference")
PATHS = ("File", "Path", "Directory", "OutputPath")
_OLD_TYPES = {
    "int": "Integer",
    "float": "Float",
    "double": "Float",
    "str": "String",
    "bool": "Boolean",
    "ListOfElements": "List",
    "Module": "Variant",
    "": "Variant",
}


class Color(tuple):  # type: ignore[type-arg]
    """Red, green and blue, from 0 to 1."""

    @property
    def tuple(self) -> Any:
        return (*self,)


class PathObject:
    """A file or folder, as scripts see it."""

    def __init__(self, name: str | os.PathLike[str] = "") -> None:
        self.name = os.fspath(name)

    def __fspath__(self) -> str:
        return self.name

    def __repr__(self) -> str:
        return f"PathObject({as_text(self)!r})"


class Stream(list):  # type: ignore[type-arg]
    """A list that was to be made lazily. Loops over several of them go in step."""


def bare_type(stored: str) -> str:
    """`Float`, from any of `pkg:Float`, `pkg:Float:namespace` and `pkg:namespace|Float`."""
    parts = stored.strip("() ").split(":")
    name = parts[len(parts) > 1].rpartition("|")[2]
    return _OLD_TYPES.get(name, name)


def is_constant(kind: str) -> bool:
    return kind in _PARSERS


def parse(text: str, kind: str) -> Any:
    """Empty text gives the type's default. The text of an unknown type is its value.

    Raises ValueError.
    """
    if kind not in _PARSERS:
        return text
    read, default = _PARSERS[kind]
    try:
        return read(text if text.strip() or kind == "String" else default)
    except (SyntaxError, TypeError, MemoryError, RecursionError) as error:
        raise ValueError(error) from None


def as_text(value: Any) -> str:
    """As the original prints it. The folders of an absolute path mean nothing to a reader."""
    if isinstance(value, PathObject):
        return os.path.basename(value.name) if os.path.isabs(value.name) else value.name
    return ",".join(map(repr, value)) if isinstance(value, Color) else classic.text(value)


def _boolean(text: str) -> bool:
    word = text.strip().lower()
    if word not in ("true", "false", "1", "0"):
        raise ValueError("it is neither True nor False")
    return word in ("true", "1")


def _integer(text: str) -> int:
    text = text.strip().rstrip("lL")
    if "x" in text.lower():
        return int(text, 16)
    whole, _, fraction = text.partition(".")
    return int(text if fraction.strip("0") else whole)


def _color(text: str) -> Color:
    red, green, blue = map(float, text.strip("()[] ").split(","))
    return Color((red, green, blue))


def _list(text: str) -> list[Any]:
    value = ast.literal_eval(text.strip())
    if isinstance(value, (str, dict)):
        raise ValueError("it is not a list")
    return list(value)


_PARSERS: dict[str, tuple[Callable[[str], Any], str]] = {
    "Integer": (_integer, "0"),
    "Float": (float, "0"),
    "String": (str, ""),
    "Boolean": (_boolean, "False"),
    "List": (_list, "[]"),
    "Dictionary": (lambda text: dict(ast.literal_eval(text.strip())), "{}"),
    "Color": (_color, "1,1,1"),
    **dict.fromkeys(PATHS, (PathObject, "")),
}
