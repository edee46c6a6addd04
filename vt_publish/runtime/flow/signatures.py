"""A module's own signature: its code, all of the author's code and data that this can reach, and
its parameters. The server adds what is upstream and what it read.

It goes by compiled code, so comments and line numbers do not count. What cannot be told apart is
given a signature that never comes again.
"""

from __future__ import annotations

import contextlib
import dis
import functools
import hashlib
import inspect
import os
import pickle
import re
import shutil
import sys
import types
from collections import Counter
from typing import Any

from ..imports import is_authors, may_load_local_code
from ..scalars import kind_of
from ..tracking import tracker
from ..values import Refused
from .authoring import Wire
from .graphs import Node, Spec

_PLAIN = (type(None), bool, int, float, complex, str, bytes, range, type(...))
_NOT_CODE = (
    *("__dict__", "__weakref__", "__doc__", "__firstlineno__", "__slotnames__"),
    *("_vt_spec", "_abc_impl"),
)
_BY_ANY_NAME = {"eval", "exec", "globals"}
_IMPORT = dis.opmap["IMPORT_NAME"]


class Signer:
    def __init__(self, scratch: str | None) -> None:
        self.scratch = scratch  # The root of the scratch view, which is no part of any path.
        self.programs: set[str] = set()
        self.streams: dict[Node, str] = {}  # Its place in the graph, whatever the code says.
        self._twins: Counter[str] = Counter()
        self._specs: dict[Spec, tuple[str, bool, str]] = {}
        self._imported: dict[str, list[types.ModuleType]] = {}
        for name, module in list(sys.modules.items()):
            if inspect.ismodule(module) and _is_local(module):
                self._imported.setdefault(name.rpartition(".")[2], []).append(module)

    def sign(self, node: Node) -> tuple[str, bool]:
        """The signature, and whether the module can reach state that other modules may change.

        Those before it must have been signed. Two calls that are alike get different signatures,
        for each may draw a sample of its own.
        """
        spec = node.spec
        if spec not in self._specs:
            walk = self._walk()
            package = spec.package and (spec.package.identifier, spec.package.version)
            programs = [self._program(name, node) for name in spec.programs]
            self._specs[spec] = walk.digest(spec.definition), walk.stateful, f"{package}{programs}"
        code, stateful, tools = self._specs[spec]
        links = sorted((port, self.streams[at.node], at.port) for port, at in node.links.items())
        constants = sorted(node.constants.items(), key=lambda item: item[0])
        call = self._walk().digest([spec.name, constants, str(links)])
        self._twins[call] += 1
        self.streams[node] = f"{call} {self._twins[call]}"
        whole = f"{code}{tools}{self.streams[node]}"
        return hashlib.sha256(whole.encode()).hexdigest()[:32], stateful

    def drift(self, spec: Spec) -> str:
        """A digest of all that it can reach, if a module has changed some of that; else ""."""
        now = self._walk().digest(spec.definition)
        return "" if now == self._specs[spec][0] else now

    def _walk(self) -> _Walk:
        return _Walk(self.scratch, self._imported)

    def _program(self, name: str, node: Node) -> str:
        if (path := shutil.which(name)) is None:
            message = f"{node.label} runs the program {name}, which is not installed"
            raise Refused(message, "missing-package", "Install it, or put its folder on PATH.")
        self.programs.add(name)
        with open(path, "rb") as file:
            return hashlib.sha256(file.read()).hexdigest()


def _is_local(value: Any) -> bool:
    module = value if inspect.ismodule(value) else sys.modules.get(getattr(value, "__module__", ""))
    path = getattr(module, "__file__", None)
    return bool(path) and is_authors(str(path))


class _Walk:
    def __init__(self, scratch: str | None, imported: dict[str, list[types.ModuleType]]) -> None:
        self.scratch, self.imported = scratch, imported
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
        if isinstance(value, Wire):
            message = f"the value of {value._source.node.label} is hidden in an object or a closure"
            remedy = "Pass it to the module as an argument, alone or in a list, tuple or dict."
            raise Refused(message, "bad-workflow", remedy)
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
            return [*value.items(), getattr(value, "default_factory", None)]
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
            fields = vars(value).get("__dataclass_fields__", {}).values()
            return [
                [(field.name, field.default, field.default_factory) for field in fields],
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
            variants = dict(getattr(value, "registry", {}))  # Of functools.singledispatch.
            return [getattr(value, "__qualname__", ""), wrapped, variants]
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
            owner = getattr(value, "__self__", None)
            is_global = inspect.ismodule(owner) or kind_of(
                owner, "random.Random", "numpy.RandomState"
            )
            return [] if is_global else [owner]
        return self._visit_data(value)

    def _visit_function(self, function: types.FunctionType) -> list[Any]:
        names, imports = _mentions(function.__code__)
        if names & _BY_ANY_NAME and _looks_up_any_name(function.__code__):
            names |= {
                name
                for name, item in function.__globals__.items()
                if not name.startswith("__") and not inspect.ismodule(item)
            }
        reached: list[Any] = []
        spaces = [function.__globals__]
        if imports:  # Those that are not loaded yet will count as files that it reads.
            with tracker.paused():  # And they may hold state.
                self.stateful |= any(map(may_load_local_code, _imported_by(function.__code__)))
            loaded = sorted(names & self.imported.keys())
            spaces += [{name: module} for name in loaded for module in self.imported[name]]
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
        pickler = _Pickler(types.SimpleNamespace(write=self._hash.update), 4)
        pickler.code = [type(value)]
        try:
            pickler.dump(value)
        except Exception:
            self._note(os.urandom(16))
        return pickler.code


class _Pickler(pickle.Pickler):
    """It collects the author's functions and classes, of which a pickle has only the names."""

    code: list[Any]

    def reducer_override(self, value: Any) -> Any:
        is_code = isinstance(value, (type, types.FunctionType)) and _is_local(value)
        if is_code or isinstance(value, Wire):
            self.code.append(value)
            return int, ()
        return NotImplemented


def _nested(code: types.CodeType) -> list[types.CodeType]:
    codes = [code]
    for outer in codes:
        codes += [item for item in outer.co_consts if isinstance(item, types.CodeType)]
    return codes


def _mentions(code: types.CodeType) -> tuple[set[str], bool]:
    """The names in it, also in a query's "@limit" or a formula's text; and whether it imports."""
    codes = _nested(code)
    names = {part for item in codes for name in item.co_names for part in name.split(".")}
    by_text = "import_module" in names
    for text in (text for item in codes for text in item.co_consts if isinstance(text, str)):
        names.update(re.findall(r"\w+" if by_text or "~" in text else r"@(\w+)", text))
    return names, by_text or any(_IMPORT in item.co_code[::2] for item in codes)


def _imported_by(code: types.CodeType) -> set[str]:
    steps = (step for item in _nested(code) for step in dis.get_instructions(item))
    return {step.argval for step in steps if step.opcode == _IMPORT}


def _looks_up_any_name(code: types.CodeType) -> bool:
    steps = (step for item in _nested(code) for step in dis.get_instructions(item))
    return any(step.opname == "LOAD_GLOBAL" and step.argval in _BY_ANY_NAME for step in steps)


def _may_change(value: Any) -> bool:
    """Whether one module could leave something here, such as a file's content, for another."""
    return (
        value is None
        or isinstance(value, (list, dict, set))
        or (_is_local(type(value)) and not callable(value))
    )
