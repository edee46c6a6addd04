"""Python 2 source as code that behaves as it did.

fissix converts the syntax. What it leaves alone, such as division, is turned into calls to the
functions of `classic`.
"""

from __future__ import annotations

import ast
import builtins
import copy
import functools
import re
import sys
from types import CodeType
from typing import Any

from ...runtime import cells
from ...runtime.tracking import tracker
from . import classic

lent: list[str] = []  # Folders where fissix is, if the author's environment lacks it.

_FUTURE = re.compile(r"^\s*from\s+__future__\s+import\s*(\([^)]*|[\w, ]*)", re.MULTILINE)
_UNWANTED_FIXERS = ("fix_import",)  # It would make imports relative.
_CHANGED = ("str", "sort", "format", "floor", "ceil", "zeros", "ones", "empty", "linspace")


def run(source: str, filename: str, space: dict[str, Any]) -> None:
    future = " ".join(_FUTURE.findall(source.replace("\r", "\n")))
    printer = classic.Printer("print_function" not in future)
    own = {**classic.BUILTINS, "_compiled_": _for_eval, "print": printer}
    space.update(__name__="vistrail_script", __builtins__={**vars(builtins), **own})
    exec(_compiled(source, filename, "exec", "division" not in future), space)
    printer.finish()


def _for_eval(source: Any, mode: str, is_classic: bool) -> Any:
    is_text = isinstance(source, str)
    return _compiled(source.strip(), "<string>", mode, is_classic) if is_text else source


@functools.lru_cache(1000)
def _compiled(source: str, filename: str, mode: str, is_classic: bool) -> CodeType:
    code = _converted(re.sub(r"\r\n?", "\n", source.lstrip("\ufeff")))
    tree = ast.parse(code, filename, mode) if mode == "eval" else _parsed(code, filename)
    mended = ast.fix_missing_locations(_Mender(is_classic).visit(tree))
    compiled: CodeType = compile(mended, filename, mode, dont_inherit=True)
    return compiled


def _parsed(code: str, filename: str) -> ast.AST:
    try:
        return cells.parse(code, filename, magics=False)
    except IndentationError:  # A tab was as good as eight spaces.
        code = re.sub(r"(?m)^[ \t]+", lambda indent: indent[0].expandtabs(8), code)
        return cells.parse(code, filename, magics=False)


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
        if isinstance(node.op, ast.Mod) and isinstance(getattr(node.left, "value", None), str):
            node.right = _call("_for_format_", node, node.right)
        return node

    def visit_AugAssign(self, node: ast.AugAssign) -> ast.AST | list[ast.stmt]:
        self.generic_visit(node)
        if not (self.is_classic and isinstance(node.op, ast.Div)):
            return node
        hoister = _Hoister()
        target = hoister.visit(node.target)
        current = copy.copy(target)
        current.ctx = ast.Load()
        quotient = _call("_divide_in_place_", node, current, node.value)
        return [*hoister.assignments, ast.copy_location(ast.Assign([target], quotient), node)]

    def visit_Call(self, node: ast.Call) -> ast.AST:
        self.generic_visit(node)
        function = node.func
        name = getattr(function, "id", None) or getattr(function, "attr", None)
        if name in _CHANGED:
            node.func = _call("_as_it_was_", node, function)
        elif name == "decode" and isinstance(function, ast.Attribute):
            node.func = _call("_decoder_", node, function.value)
        elif name in ("eval", "exec") and isinstance(function, ast.Name) and len(node.args) == 1:
            mode, is_classic = ast.Constant(name), ast.Constant(self.is_classic)
            node.args = [_call("_compiled_", node, *node.args, mode, is_classic)]
        return node

    def visit_ImportFrom(self, node: ast.ImportFrom) -> ast.AST:
        if node.names[0].name != "*" or node.module not in ("numpy", "pylab", "matplotlib.pylab"):
            return node
        call = _call("_import_all_", node, ast.Constant(node.module), _call("globals", node))
        return ast.copy_location(ast.Expr(call), node)


class _Hoister(ast.NodeTransformer):
    """Takes the calls out of a target that is both read and written, so each is made once."""

    def __init__(self) -> None:
        self.assignments: list[ast.stmt] = []

    def visit_Call(self, node: ast.Call) -> ast.AST:
        name = f"_part_{len(self.assignments)}_"
        self.assignments.append(
            ast.copy_location(ast.Assign([ast.Name(name, ast.Store())], node), node)
        )
        return ast.Name(name, ast.Load())

    def visit_ListComp(self, node: ast.ListComp) -> ast.AST:
        return node  # Its calls need its own variables.


def _call(name: str, place: ast.AST, *arguments: ast.expr) -> ast.Call:
    return ast.copy_location(ast.Call(ast.Name(name, ast.Load()), list(arguments), []), place)
