"""Python 2 source as code that behaves as it did.

fissix converts the syntax. What it leaves alone is mended here: division, the text of floats,
rounding, sorting with a comparison, and files that took any string.
"""

from __future__ import annotations

import ast
import builtins
import copy
import functools
import io
import math
import operator
import re
import sys
from types import CodeType
from typing import Any

from ...runtime import cells
from ...runtime.tracking import tracker

lent: list[str] = []  # Folders where fissix is, if the author's environment lacks it.

_TRUE_DIVISION = re.compile(r"^\s*from\s+__future__\s+import[\s\w,(]*\bdivision\b", re.MULTILINE)
_UNWANTED_FIXERS = ("fix_import",)  # It would make imports relative.


@functools.cache
def compiled(source: str, filename: str) -> CodeType:
    source = re.sub(r"\r\n?", "\n", source.lstrip("\ufeff"))
    code = _converted(source)
    try:
        tree = cells.parse(code, filename, magics=False)
    except (TabError, IndentationError):  # A tab was as good as eight spaces.
        code = re.sub(r"(?m)^[ \t]+", lambda indent: indent[0].expandtabs(8), code)
        tree = cells.parse(code, filename, magics=False)
    tree = _Mender(not _TRUE_DIVISION.search(source)).visit(tree)
    return compile(ast.fix_missing_locations(tree), filename, "exec", dont_inherit=True)


def namespace() -> dict[str, Any]:
    """The globals that compiled code needs."""
    return {"__name__": "vistrail_script", "__builtins__": {**vars(builtins), **_BUILTINS}}


def text(value: Any) -> str:
    """`str`, which kept twelve digits of a float."""
    if type(value) is not float:
        return str(value)
    digits = f"{value:.12g}"
    return f"{digits}.0" if digits.lstrip("-").isdigit() else digits


def _converted(source: str) -> str:
    """What is not Python 2 stays as it is, to run or to be refused as Python 3."""
    with tracker.paused():
        tool, errors = _tool()
    try:
        return str(tool.refactor_string(f"{source}\n", "source"))
    except errors:
        return source


@functools.cache
def _tool() -> tuple[Any, Any]:
    before = list(sys.path)
    sys.path += lent
    try:
        from fissix import refactor
        from fissix.pgen2 import parse, tokenize

        names = refactor.get_fixers_from_package("fissix.fixes")
        tool = refactor.RefactoringTool([n for n in names if not n.endswith(_UNWANTED_FIXERS)])
    finally:
        sys.path[:] = before
    return tool, (parse.ParseError, tokenize.TokenError, IndentationError)


class _Mender(ast.NodeTransformer):
    def __init__(self, is_classic: bool) -> None:
        self.is_classic = is_classic

    def visit_BinOp(self, node: ast.BinOp) -> ast.AST:
        self.generic_visit(node)
        if self.is_classic and isinstance(node.op, ast.Div):
            return _call("_divide_", node, node.left, node.right)
        return node

    def visit_AugAssign(self, node: ast.AugAssign) -> ast.AST:
        self.generic_visit(node)
        if not (self.is_classic and isinstance(node.op, ast.Div)):
            return node
        current = copy.copy(node.target)
        current.ctx = ast.Load()
        quotient = _call("_divide_in_place_", node, current, node.value)
        return ast.copy_location(ast.Assign([node.target], quotient), node)

    def visit_Call(self, node: ast.Call) -> ast.AST:
        self.generic_visit(node)
        function = node.func
        if isinstance(function, ast.Name) and function.id == "str" and len(node.args) == 1:
            node.args = [_call("_as_printed_", node, *node.args)]
        elif isinstance(function, ast.Attribute) and function.attr == "sort":
            node.func = _call("_sorting_", node, function)
        elif isinstance(function, ast.Attribute) and function.attr == "decode":
            function.value = _call("_undecoded_", node, function.value)
        return node


def _call(name: str, place: ast.AST, *arguments: ast.expr) -> ast.Call:
    return ast.copy_location(ast.Call(ast.Name(name, ast.Load()), list(arguments), []), place)


def _is_whole(value: Any) -> bool:
    return isinstance(value, int) or (
        type(value).__module__.startswith("numpy")
        and getattr(getattr(value, "dtype", None), "kind", "") in ("i", "u", "b")
    )


def _dividing(floor: Any, true: Any) -> Any:
    return lambda a, b: (floor if _is_whole(a) and _is_whole(b) else true)(a, b)


def _as_printed(value: Any) -> Any:
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    return text(value) if type(value) is float else value


def _print(*values: Any, **options: Any) -> None:
    print(*map(_as_printed, values), **options)


def _round(number: Any, digits: int = 0) -> float:
    """A float, with halves going away from zero."""
    import decimal

    if not math.isfinite(number):
        return float(number)
    exact, unit = decimal.Decimal(float(number)), decimal.Decimal(1).scaleb(-digits)
    return float(exact.quantize(unit, decimal.ROUND_HALF_UP, decimal.Context(prec=1000)))


def _order(cmp: Any = None, key: Any = None, reverse: bool = False) -> dict[str, Any]:
    if cmp is None:
        return {"key": key, "reverse": reverse}
    compared = functools.cmp_to_key(cmp)
    return {"key": lambda item: compared(key(item) if key else item), "reverse": reverse}


def _sorting(sort: Any) -> Any:
    if not isinstance(getattr(sort, "__self__", None), list):
        return sort
    return lambda *arguments, **options: sort(**_order(*arguments, **options))


class _Decoded(str):
    """Text that a script still takes for bytes."""

    def decode(self, encoding: str = "utf-8", errors: str = "strict") -> str:
        has_raw_bytes = re.search("[\udc80-\udcff]", self)
        raw = self.encode(errors="surrogateescape")
        return raw.decode(encoding, errors) if has_raw_bytes else str(self)


class _Writer(io.BufferedWriter):
    def write(self, data: Any) -> int:
        return super().write(data.encode() if isinstance(data, str) else data)


def _open(name: Any, mode: str = "r", *arguments: Any, **options: Any) -> Any:
    mode = mode.replace("U", "") or "r"
    if set(mode) in ({"w", "b"}, {"a", "b"}):
        return _Writer(io.FileIO(name, mode))
    if "b" not in mode:  # Any bytes would do, whatever their encoding.
        options = {"encoding": "utf-8", "errors": "surrogateescape", **options}
    return open(name, mode, *arguments, **options)


_BUILTINS = {
    "_divide_": _dividing(operator.floordiv, operator.truediv),
    "_divide_in_place_": _dividing(operator.ifloordiv, operator.itruediv),
    "_as_printed_": _as_printed,
    "_sorting_": _sorting,
    "_undecoded_": lambda value: _Decoded(value) if isinstance(value, str) else value,
    "cmp": lambda a, b: int(a > b) - int(a < b),
    "file": _open,
    "open": _open,
    "print": _print,
    "round": _round,
    "sorted": lambda items, *arguments, **options: sorted(items, **_order(*arguments, **options)),
}
