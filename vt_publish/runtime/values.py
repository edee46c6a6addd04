"""The variables that a run leaves behind, so that quoting another one needs no second run.

Each is a tree of nodes. A node may have "value" or "table" (the JSON of an output), "figure" (a
serial number), "attributes", and "items" by the repr of their key. Only objects that are known to
be cheap and inert are asked for anything.
"""

from __future__ import annotations

import ast
import contextlib
import inspect
import json
import types
import zlib
from collections.abc import Iterable
from typing import Any

from . import figures, tables
from .scalars import is_scalar, kind_of, scalar

_MOST_NODES = 50_000  # For one step.
_MOST_ITEMS = 200  # In one container.
_MOST_CELLS = 5_000
_MOST_TEXT = 10_000
_MACHINERY = (
    *(types.ModuleType, type, types.FrameType, types.CodeType, types.TracebackType),
    *(types.GeneratorType, types.CoroutineType, types.AsyncGeneratorType),
)


class Refused(Exception):
    """A mistake that we can name, with no traceback: the runtime's `VtError`."""

    def __init__(self, message: str, code: str = "refused-value", remedy: str = "") -> None:
        super().__init__(message)
        self.code = code
        self.remedy = remedy or "Compute what you need in the code, and name that."


def is_machinery(value: Any) -> bool:
    return isinstance(value, _MACHINERY) or inspect.isroutine(value) or _is_environment(value)


def _is_environment(value: Any) -> bool:
    return kind_of(value, "os._Environ") is not None


def describe(value: Any, specs: Iterable[str] = ()) -> dict[str, Any]:
    """An object that a document asked for by name, as a value or a table."""
    cells = tables.size(value)
    if cells is None:
        output = {"kind": "value", "scalar": scalar(value), "text": format(value)}
        output["formatted"] = {}
        for spec in specs:
            with contextlib.suppress(TypeError, ValueError):
                output["formatted"][spec] = format(value, spec)
        if isinstance(value, (list, tuple, dict)) or kind_of(value, "numpy.ndarray"):
            with contextlib.suppress(TypeError, ValueError, AttributeError):
                text = json.dumps(value, allow_nan=False, default=lambda item: item.tolist())
                output["items"] = json.loads(text)
        if kind_of(value, "sympy.Printable"):
            output["latex"] = __import__("sympy").latex(value)
        return {"value": output}
    if cells > tables.MOST_CELLS:
        message = f"the table has {cells} cells, and the limit is {tables.MOST_CELLS}"
        raise Refused(message, "too-large", "Take some of its rows, or a summary, in the code.")
    return {"table": tables.table(value)}


def follow(expression: str, namespace: dict[str, Any]) -> Any:
    """Evaluate a name with attributes and literal indexes, refusing to pass through code."""

    def visit(node: ast.expr) -> Any:
        if isinstance(node, ast.Attribute) and not node.attr.startswith("_"):
            value = getattr(visit(node.value), node.attr)
        elif isinstance(node, ast.Subscript):
            value = visit(node.value)[ast.literal_eval(node.slice)]
        elif isinstance(node, ast.Name):
            typed = node.id  # An editor may have capitalised it.
            value = namespace[typed if typed in namespace else typed[0].lower() + typed[1:]]
        else:
            raise Refused(f'"{expression}" is not a plain name')
        if is_machinery(value):
            raise Refused(f'"{ast.unparse(node)}" is a module, class or function, not data')
        return value

    return visit(ast.parse(expression, mode="eval").body)


class Snapshot:
    def __init__(self) -> None:
        self.budget = _MOST_NODES

    def node(self, value: Any, depth: int = 0) -> dict[str, Any]:
        self.budget -= 1
        try:
            if is_scalar(value):
                return {} if isinstance(value, str) and len(value) > _MOST_TEXT else describe(value)
            if (serial := figures.serial(value)) is not None:
                return {"figure": serial}
            if self.budget < 0 or depth > 3 or is_machinery(value):
                return {}
            if (cells := tables.size(value)) is not None:
                return self._frame(value, cells, depth)
            return self._container(value, depth + 1)
        except Exception:  # It is simply not kept; a document that names it gets the error.
            return {}

    def _all(self, pairs: Iterable[tuple[Any, Any]], depth: int) -> dict[str, Any]:
        return {key: node for key, value in pairs if (node := self.node(value, depth))}

    def _items(self, pairs: Iterable[tuple[Any, Any]], depth: int) -> dict[str, Any]:
        keyed = ((repr(key), value) for key, value in pairs if _is_literal(key))
        return {"items": self._all(keyed, depth)}

    def _container(self, value: Any, depth: int) -> dict[str, Any]:
        node: dict[str, Any] = {}
        is_array = kind_of(value, "numpy.ndarray") and type(value).__name__ == "ndarray"
        if is_array and value.ndim and value.size <= _MOST_ITEMS:
            cells = __import__("numpy").ndenumerate(value)
            node = self._items(((key[0] if len(key) == 1 else key, x) for key, x in cells), depth)
            node |= describe(value) if value.dtype.kind != "O" else {}
        elif isinstance(value, (list, tuple, dict)) and len(value) <= _MOST_ITEMS:
            pairs = list(value.items() if isinstance(value, dict) else enumerate(value))
            node = self._items(pairs, depth)
            if not isinstance(value, dict):
                node["length"] = len(value)
            if type(value) in (list, tuple, dict) and all(is_scalar(x) for _, x in pairs):
                node |= describe(value)
        if not kind_of(value, "matplotlib.Artist", "matplotlib.Container"):
            node["attributes"] = self._all(_attributes(value), depth)
        return {name: part for name, part in node.items() if part}

    def _frame(self, value: Any, cells: int, depth: int) -> dict[str, Any]:
        if cells > _MOST_CELLS:
            return {}
        self.budget -= cells // 10
        node = describe(value)
        kind = kind_of(value, "pandas.Series", "pandas.DataFrame")
        if not kind or cells > _MOST_ITEMS or not all(axis.is_unique for axis in value.axes):
            return node
        if kind == "pandas.Series":
            items = self._items(zip(value.index, value.array), depth)
            places = self._items(enumerate(value.array), depth)
            return {**node, **items, "attributes": {"loc": items, "iloc": places}}
        columns = self._items(value.items(), depth + 1)
        rows = list(value.index)
        labelled = (((r, c), x) for c, part in value.items() for r, x in zip(rows, part.array))
        located = self._items(labelled if value.index.nlevels == 1 else (), depth)
        return {**node, **columns, "attributes": {"loc": located, "at": located}}


def sketch(value: Any) -> Any:
    """A cheap stand-in for the content of a large array or frame, to tell two samples apart."""
    with contextlib.suppress(Exception):
        if kind_of(value, "pandas.DataFrame", "pandas.Series", "polars.DataFrame"):
            return [value.shape, tables.table(value.head(3)), tables.table(value.tail(3))]
        if kind_of(value, "numpy.ndarray") and value.dtype.kind != "O" and value.size:
            return zlib.crc32(value.flat[:: value.size // 64 + 1].tobytes())
        if type(value) in (list, tuple):
            return [scalar(item) for item in value[:8] if is_scalar(item)]
    return None


def _is_literal(key: Any) -> bool:
    return type(key) in (str, int) or (type(key) is tuple and all(map(_is_literal, key)))


def _attributes(value: Any) -> list[tuple[str, Any]]:
    """The public attributes that are stored, not computed."""
    kind = type(value)
    declared = (*getattr(kind, "_fields", ()), *getattr(kind, "__dataclass_fields__", ()))
    stored = {}
    with contextlib.suppress(AttributeError):
        stored = object.__getattribute__(value, "__dict__")
    names = {*declared, *(name for name in stored if not hasattr(kind, name))}
    public = sorted(name for name in names if not name.startswith("_"))
    return [(name, getattr(value, name)) for name in public[:_MOST_ITEMS]]
