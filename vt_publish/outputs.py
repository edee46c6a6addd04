"""The things that code can show: pictures, tables, values and kinds of text. Pure data."""

from __future__ import annotations

from dataclasses import dataclass, field, fields
from typing import Any, TypeAlias

# A number, string, truth value or None as itself. Anything else is [type, text], such as
# ["date", "2021-03-01"] or ["float", "nan"], with the type "object" if only the text is known.
Scalar: TypeAlias = Any


@dataclass(frozen=True, slots=True, kw_only=True)
class Image:
    """One picture, in one or more renditions: a format, perhaps with a dpi, as in "png@300"."""

    files: dict[str, str]  # Rendition -> SHA-256 of the file.
    width: float | None = None  # In inches.
    height: float | None = None
    names: tuple[str, ...] = ()  # Label, saved names and variables, for `output=`.
    drawable: bool = False  # Whether running again can give any other rendition.
    html: str = ""  # An interactive form, for hosts that can show one.
    problem: str = ""  # What to do about it, when there are no files.
    # Its place in a vistrail's spreadsheet: "sheet", "row" and "column" from 1, and the spans
    # "rows" and "columns". What the workflow leaves open is absent.
    cell: dict[str, Any] = field(default_factory=dict)
    module: str = ""  # The id of the vistrail's module that showed it.


@dataclass(frozen=True, slots=True, kw_only=True)
class Table:
    """A data frame. Each column is {"labels": [...], "cells": [Scalar], "shown": [str] | None}.

    `labels` has one entry for each header level. `shown` holds the text that a Styler gave.
    """

    columns: tuple[dict[str, Any], ...]
    index: tuple[dict[str, Any], ...] = ()  # One column for each index level.
    numbered: bool = False  # The index merely numbers the rows.
    caption: str = ""
    omitted: tuple[str, ...] = ()  # "columns" and "index", if some were left out of a stored copy.


@dataclass(frozen=True, slots=True, kw_only=True)
class Value:
    """A number, string, date or other small object."""

    scalar: Scalar
    text: str  # As an f-string without a format prints it.
    formatted: dict[str, str] = field(default_factory=dict)  # By format, for opaque objects.
    items: Any = None  # For a list, array or dict of plain values: it, as JSON.
    latex: str = ""  # Its typeset form without dollars, if it has one, as SymPy objects do.


@dataclass(frozen=True, slots=True, kw_only=True)
class Text:
    """Text of some `type`: printed, plain, markdown, latex, html, json, or error.

    An error is the traceback of a cell that was expected to raise. For the types that need
    rendering, `plain` is what to show where that cannot be done.
    """

    type: str
    text: str
    plain: str = ""


Output: TypeAlias = Image | Table | Value | Text

_KINDS: dict[str, type[Output]] = {"image": Image, "table": Table, "value": Value, "text": Text}


def output_to_json(output: Output) -> dict[str, Any]:
    data = {item.name: getattr(output, item.name) for item in fields(output)}
    kept = {
        name: value
        for name, value in data.items()
        if value or name in _ALWAYS or (name == "items" and value is not None)
    }
    return {"kind": type(output).__name__.lower(), **kept}


def output_from_json(data: dict[str, Any]) -> Output:
    values: dict[str, Any] = {
        name: tuple(value) if isinstance(value, list) and name not in ("scalar", "items") else value
        for name, value in data.items()
    }
    return _KINDS[values.pop("kind")](**values)


def plain_value(output: Output) -> Any:
    """As a program would want it. A table is {"columns": [...], "index": [...], "data": [...]}."""
    if isinstance(output, Table):
        labels = (column["labels"] for column in output.columns)
        return {
            "columns": [names[0] if len(names) == 1 else names for names in labels],
            "index": [row[0] if len(row) == 1 else row for row in _rows(output.index)],
            "data": _rows(output.columns),
        }
    if isinstance(output, Value):
        return _plain_scalar(output.scalar) if output.items is None else output.items
    return output.text if isinstance(output, Text) else None


def _rows(columns: tuple[dict[str, Any], ...]) -> list[list[Any]]:
    rows = zip(*(column["cells"] for column in columns), strict=True)
    return [[_plain_scalar(cell) for cell in row] for row in rows]


def _plain_scalar(scalar: Scalar) -> Any:
    if not isinstance(scalar, list):
        return scalar
    return None if scalar == ["float", "nan"] else scalar[1]


_ALWAYS = {"files", "columns", "scalar", "text"}
