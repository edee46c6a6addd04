"""A module's own signature: its code, all of the author's code and data that this can reach, and
its parameters. The server adds what is upstream and what it read.

It goes by compiled code, so comments and line numbers do not count. What cannot be told apart is
given a signature that never comes again.
"""

from __future__ import annotations

import ast
import contextlib
import functools
import hashlib
import inspect
import os
import pickle
import shutil
import sys
import types
from typing import Any

from ..imports import is_authors
from ..values import Refused
from .graphs import Node, Spec

_PLAIN = (type(None), bool, int, float, complex, str, bytes, range, type(...))
_NOT_CODE = ("__dict__", "__weakref__", "__doc__", "__firstlineno__", "_vt_spec", "_abc_impl")


class Signer:
    def __init__(self, scratch: str | None) -> None:
        self.scratch = scratch  # The root of the scratch view, which is no part of any path.
        self.programs: set[str] = set()
        self._specs: dict[Spec, tuple[str, bool]] = {}

    def sign(self, node: Node) -> tuple[str, bool]:
        """The signature, and whether the module can reach state that other modules may change."""
        spec = node.spec
        if spec not in self._specs:
            walk = _Walk(self.scratch)
            package = spec.package and (spec.package.identifier, spec.package.version)
            programs = [self._program(name, node) for name in spec.programs]
            self._specs[spec] = (
                walk.digest([spec.name, package, programs, spec.definition]),
                walk.stateful,
            )
        code, stateful = self._specs[spec]
        ports = {port: source.port for port, source in node.links.items()}
        given = [sorted(node.constants.items(), key=lambda item: item[0]), sorted(ports.items())]
        return _Walk(self.scratch).digest([code, given]), stateful

    def _program(self, name: str, node: Node) -> str:
        if (path := shutil.which(name)) is None:
            message = f"{node.label} runs the program {name}, which is not installed"
            raise Refused(message, "missing-package", "Install it, or put its folder on PATH.")
        self.programs.add(name)
        with open(path, "rb") as file:
            return hashlib.sha256(file.read()).hexdigest()


def side_effects(code: str | bytes) -> str:
    """The statements of a file that could change anything for any module, such as a style."""
    declarations = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef, ast.Import, ast.ImportFrom)

    def is_inert(statement: ast.stmt) -> bool:
        if isinstance(statement, (ast.Assign, ast.AnnAssign)):
            targets = statement.targets if isinstance(statement, ast.Assign) else [statement.target]
            calls = [ast.unparse(n.func) for n in ast.walk(statement) if isinstance(n, ast.Call)]
            plain = all(call.endswith(("command", "Path")) for call in calls)
            return plain and all(isinstance(target, ast.Name) for target in targets)
        is_text = isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant)
        return is_text or isinstance(statement, declarations)

    return "\n".join(ast.unparse(item) for item in ast.parse(code).body if not is_inert(item))


def _is_local(value: Any) -> bool:
    module = value if inspect.ismodule(value) else sys.modules.get(getattr(value, "__module__", ""))
    path = getattr(module, "__file__", None)
    return bool(path) and is_authors(str(path))


class _Walk:
    def __init__(self, scratch: str | None) -> None:
        self.scratch = scratch
        self.stateful = False
        self._hash = hashlib.sha256()
        self._seen: dict[int, tuple[int, Any]] = {}

    def digest(self, value: Any) -> str:
        waiting = [value]
        while waiting:
            waiting += reversed(self._visit(waiting.pop()))
        return self._hash.hexdigest()[:32]

    def _note(self, *parts: Any) -> None:
        text = ascii(parts)
        self._hash.update(
            (text.replace(ascii(self.scratch)[1:-1], "") if self.scratch else text).encode()
        )

    def _visit(self, value: Any) -> list[Any]:
        """Note what this is, and return what it holds."""
        if type(value) in _PLAIN or isinstance(value, os.PathLike):
            self._note(value)
            return []
        if type(value) in (tuple, list, set, frozenset):
            self._note(type(value).__name__, len(value))
            if type(value) is not list or id(value) not in self._seen:
                self._seen[id(value)] = (len(self._seen), value)
                return (
                    sorted(value, key=repr) if isinstance(value, (set, frozenset)) else list(value)
                )
        if id(value) in self._seen:
            self._note(self._seen[id(value)][0])
            return []
        self._seen[id(value)] = (len(self._seen), value)
        if isinstance(value, dict):
            self._note(type(value).__name__, len(value))
            return list(value.items())
        if isinstance(value, types.CodeType):
            self._note(
                value.co_code,
                value.co_names,
                value.co_varnames,
                value.co_argcount,
                getattr(value, "co_exceptiontable", b""),
            )
            return list(value.co_consts)
        return self._visit_code(value)

    def _visit_code(self, value: Any) -> list[Any]:
        if isinstance(value, types.FunctionType) and is_authors(value.__code__.co_filename):
            return self._visit_function(value)
        if inspect.isclass(value) and _is_local(value):
            members = [(name, item) for name, item in vars(value).items() if name not in _NOT_CODE]
            return [
                value.__qualname__,
                value.__bases__,
                [item for item in members if not item[0].startswith("__dataclass")],
            ]
        if isinstance(value, property):
            return [value.fget, value.fset]
        if isinstance(value, functools.partial):
            return [value.func, value.args, value.keywords]
        if isinstance(value, types.MethodType) and _is_local(value.__func__):
            return [value.__func__, value.__self__]
        if isinstance(value, (staticmethod, classmethod, functools.cached_property)):
            return [getattr(value, "__func__", None) or value.func]  # type: ignore[union-attr]
        if (
            callable(value)
            and not inspect.isclass(value)
            and (wrapped := getattr(value, "__wrapped__", None))
        ):
            self.stateful |= hasattr(value, "cache_clear")
            return [getattr(value, "__qualname__", ""), wrapped]
        if isinstance(value, types.FunctionType) and hasattr(value, "vt_spec"):
            return [value.vt_spec().definition]
        if inspect.ismodule(value):  # Passed around whole, so any of it may be used.
            names = (
                [name for name in vars(value) if not name.startswith("__")]
                if _is_local(value)
                else []
            )
            return [value.__name__, [(name, getattr(value, name)) for name in names]]
        if inspect.isclass(value) or inspect.isroutine(value) or inspect.isdatadescriptor(value):
            self._note(
                getattr(value, "__module__", ""),
                getattr(value, "__qualname__", type(value).__name__),
            )
            return []
        return self._visit_data(value)

    def _visit_function(self, function: types.FunctionType) -> list[Any]:
        codes, names = [function.__code__], set[str]()
        for code in codes:
            names.update(code.co_names)
            codes += [item for item in code.co_consts if isinstance(item, types.CodeType)]
        reached: list[Any] = []
        spaces = [function.__globals__]
        for space in spaces:  # Of a local module, only the names that the code mentions.
            for name in sorted(names & space.keys()):
                item = space[name]
                if (
                    inspect.ismodule(item)
                    and _is_local(item)
                    and names & vars(item).keys()
                    and "getattr" not in names
                ):
                    spaces += [] if any(vars(item) is known for known in spaces) else [vars(item)]
                else:
                    reached.append((name, item))
        for cell in function.__closure__ or ():
            with contextlib.suppress(ValueError):  # It is not set yet.
                reached.append(("", cell.cell_contents))
        held = [item for _, item in reached] + [
            item for item in function.__defaults__ or () if item is not None
        ]
        self.stateful |= any(map(_may_change, held))
        return [function.__code__, function.__defaults__, function.__kwdefaults__, reached]

    def _visit_data(self, value: Any) -> list[Any]:
        if _is_local(type(value)) and hasattr(value, "__dict__") and not isinstance(value, tuple):
            return [type(value), vars(value)]
        try:
            self._hash.update(pickle.dumps(value, 4))
        except Exception:
            self._note(os.urandom(16))
        return [type(value)]


def _may_change(value: Any) -> bool:
    """Whether one module could leave something here, such as a file's content, for another."""
    return (
        value is None
        or isinstance(value, (list, dict, set))
        or (_is_local(type(value)) and not callable(value))
    )
