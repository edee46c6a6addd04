"""Running the author's code: a script as Python would, a cell as Jupyter would."""

from __future__ import annotations
import __future__

import ast
import asyncio
import contextlib
import copy
import inspect
import io
import linecache
import re
import sys
import tokenize
import types
from collections.abc import Iterator
from typing import Any

from . import figures, imports
from .display import shell
from .entropy import entropy
from .values import is_machinery

_future_flags = 0
_protections: list[contextlib.ExitStack] = []
_loop: asyncio.AbstractEventLoop | None = None


def namespace() -> dict[str, Any]:
    return vars(sys.modules["__main__"])


def parse(code: str, filename: str, *, magics: bool) -> ast.Module:
    """Parse code, and keep it where tracebacks and `inspect` will look, so they read no file."""
    linecache.cache[filename] = (len(code), None, f"{code}\n".splitlines(True), filename)
    if magics:
        leading = len(code) - len(code.lstrip("\n"))  # IPython drops blank first lines.
        code = "\n" * leading + shell().transform_cell(code[leading:])
    flags = ast.PyCF_ONLY_AST | (ast.PyCF_ALLOW_TOP_LEVEL_AWAIT if magics else 0)
    tree: ast.Module = compile(code, filename, "exec", flags, dont_inherit=True)
    return tree


def run_script(tree: ast.Module, filename: str) -> None:
    module = sys.modules["__main__"] = types.ModuleType("__main__")
    module.__file__ = filename
    exec(compile(tree, filename, "exec", dont_inherit=True), vars(module))


def run_cell(tree: ast.Module, filename: str) -> Any:
    """Returns the value of a closing expression."""
    if not tree.body or not isinstance(last := tree.body[-1], ast.Expr):
        return _evaluate(tree, filename, "exec")
    _evaluate(ast.Module(tree.body[:-1], []), filename, "exec")
    return _evaluate(ast.Expression(last.value), filename, "eval")


def is_silenced(code: str) -> bool:
    """Whether a cell ends in a semicolon. Only recent versions of IPython would tell us."""
    last = ""
    with contextlib.suppress(tokenize.TokenError, SyntaxError):
        for token in tokenize.generate_tokens(io.StringIO(code).readline):
            if token.type != tokenize.COMMENT:
                last = token.string.strip() or last
    return last == ";"


def _evaluate(tree: Any, filename: str, mode: str) -> Any:
    global _future_flags, _loop
    flags = _future_flags | ast.PyCF_ALLOW_TOP_LEVEL_AWAIT
    code = compile(tree, filename, mode, flags, dont_inherit=True)
    _future_flags |= code.co_flags & __future__.annotations.compiler_flag
    value = eval(code, namespace())
    if not code.co_flags & inspect.CO_COROUTINE:
        return value
    _loop = _loop or asyncio.new_event_loop()
    try:
        return _loop.run_until_complete(value)
    finally:
        if not asyncio.all_tasks(_loop):  # An open loop's sockets would rule out forking.
            _loop.close()
            _loop = None


@contextlib.contextmanager
def outside_event_loop() -> Iterator[None]:
    """Hide the kernel's own event loop, so that `asyncio.run` works as in a script."""
    running = asyncio._get_running_loop()
    asyncio._set_running_loop(None)
    try:
        yield
    finally:
        asyncio._set_running_loop(running)


def mentioned(code: str) -> set[str]:
    """The variables that code can reach, itself or through the author's functions."""
    names = set(re.findall(r"\w+", code))
    waiting = list(names)
    while waiting:
        value = namespace().get(waiting.pop())
        if isinstance(value, types.FunctionType) and imports.is_authors(value.__code__.co_filename):
            fresh = set(value.__code__.co_names) - names
            names |= fresh
            waiting += fresh
    return names


def protect(code: str) -> None:
    """Let this code run on copies of its variables, for when the process cannot be copied."""
    _protections.append(contextlib.ExitStack())
    _protections[-1].enter_context(_leaving_no_trace(mentioned(code)))


def return_to(depth: int) -> None:
    """Put back the state from before each `protect` but the first `depth`."""
    while len(_protections) > depth:
        _protections.pop().close()


@contextlib.contextmanager
def _leaving_no_trace(names: set[str]) -> Iterator[None]:
    space = namespace()
    memo: dict[int, Any] = {}
    saved = dict(space)
    for name in sorted(names & saved.keys()):
        if not is_machinery(saved[name]) and figures.owner(saved[name]) is None:
            with contextlib.suppress(Exception):  # Connections and the like stay shared.
                space[name] = copy.deepcopy(saved[name], memo)
    matplotlib = sys.modules.get("matplotlib")
    try:
        with (
            entropy.preserved(),
            matplotlib.rc_context() if matplotlib else contextlib.nullcontext(),
        ):
            yield
    finally:
        space.clear()
        space.update(saved)
