"""Hooks on importing: act when a library arrives, and never load an old copy of local code."""

from __future__ import annotations

import contextlib
import importlib
import os
import site
import sys
import sysconfig
from collections.abc import Callable, Iterable
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from types import CodeType, FrameType, ModuleType
from typing import Any

OURS = os.path.dirname(os.path.dirname(__file__))  # The folder of vt_publish itself.
SITE_FOLDERS = [
    folder for folder in (*site.getsitepackages(), site.getusersitepackages()) if folder in sys.path
]
LIBRARY_FOLDERS = sorted(
    {
        spelling(folder)
        for folder in (*SITE_FOLDERS, sysconfig.get_path("stdlib"), OURS)
        for spelling in (os.path.abspath, os.path.realpath)
    }
)
_LIBRARIES = (*(folder + os.sep for folder in LIBRARY_FOLDERS), "<frozen", "<string>")

local_modules: list[str] = []  # Source files loaded during this step.
not_found: list[str] = []  # Top-level modules that the author's code asked for in vain.
sought: set[str] = set()  # Where the author's imports looked: paths without an ending.
_kernels_own: set[str] = set()
_first_folders: set[str] = set()  # Those of `sys.path` before any of the author's code ran.
_before: dict[str, Callable[[], None]] = {}
_after: dict[str, Callable[[Any], None]] = {}


def is_authors(filename: str | os.PathLike[str]) -> bool:
    return not os.fspath(filename).startswith(_LIBRARIES)


def before_import(name: str, action: Callable[[], None]) -> None:
    _before[name] = action


def after_import(name: str, action: Callable[[Any], None]) -> None:
    _after[name] = action


def look_afresh() -> None:
    """Files may have come and gone. Most steps import nothing, so the first import sees to it."""
    _Watcher.is_behind = True


def loaded_files() -> list[str]:
    """Those of the modules that the kernel itself did not need."""
    modules = (module for name, module in list(sys.modules.items()) if name not in _kernels_own)
    files = (vars(module).get("__file__") for module in modules if type(module) is ModuleType)
    return [file for file in files if isinstance(file, str)]


def may_load_local_code(name: str) -> bool:
    """Whether importing this, or something from it, could run a file of the author's."""
    if name in sys.modules and not hasattr(sys.modules[name], "__path__"):
        return False
    top = name.partition(".")[0]
    spec = getattr(sys.modules[top], "__spec__", None) if top in sys.modules else None
    spec = spec or PathFinder.find_spec(top)
    places = [spec.origin, *(spec.submodule_search_locations or ())] if spec else []
    return any(is_authors(place) for place in places if place and os.path.isabs(place))


def prefer_local(names: list[str], folder: str) -> None:
    """Let the author's `code.py` win, as it would in a script, over one that the kernel loaded."""
    for name in set(names) & _kernels_own:
        if os.path.isfile(os.path.join(folder, f"{name}.py")):
            _kernels_own.discard(name)
            del sys.modules[name]


def install() -> None:
    origins = {
        name: getattr(module.__spec__, "origin", "")
        for name, module in sys.modules.items()
        if hasattr(module, "__spec__")
    }
    _kernels_own.update(
        name for name, origin in origins.items() if origin not in ("built-in", "frozen")
    )
    _first_folders.update(sys.path)
    cached_code = SourceFileLoader.get_code

    def get_code(loader: SourceFileLoader, name: str) -> CodeType | None:
        # Byte code is trusted by size and whole seconds, which a quick edit leaves unchanged.
        if not is_authors(loader.path):
            return cached_code(loader, name)
        local_modules.append(os.path.abspath(loader.path))
        return loader.source_to_code(loader.get_data(loader.path), loader.path)

    SourceFileLoader.get_code = get_code  # type: ignore[method-assign, assignment]
    sys.meta_path.insert(0, _Watcher())
    sys.meta_path.append(_LastResort())


class _Watcher:
    is_behind = False

    def find_spec(self, name: str, path: Any, target: Any = None) -> ModuleSpec | None:
        if _Watcher.is_behind:
            _Watcher.is_behind = False
            importlib.invalidate_caches()
        if path is not None:
            _note_search(name, path)
        elif _is_for_author():
            _note_search(name, [entry for entry in sys.path if entry not in _first_folders])
        if name in _before:
            _before[name]()
        if name not in _after:
            return None
        spec = PathFinder.find_spec(name, path, target)
        if spec is not None and spec.loader is not None:
            execute = spec.loader.exec_module

            def exec_module(module: ModuleType) -> None:
                execute(module)
                _after[name](module)

            spec.loader.exec_module = exec_module  # type: ignore[method-assign]
        return spec


class _LastResort:
    def find_spec(self, name: str, path: Any, target: Any = None) -> ModuleSpec | None:
        if name == "vt_publish":  # For its decorators, in an environment that lacks it.
            return PathFinder.find_spec(name, [os.path.dirname(OURS)])
        if path is None and _is_for_author():
            not_found.append(name)
            _note_search(name, sys.path)
        return None


def _is_for_author() -> bool:
    """For a finder: whether the author's own code is importing."""
    frame: FrameType | None = sys._getframe(2)
    while frame is not None and "importlib" in frame.f_code.co_filename:
        frame = frame.f_back
    return frame is not None and is_authors(frame.f_code.co_filename)


def _note_search(name: str, folders: Iterable[Any]) -> None:
    for folder in folders:
        if isinstance(folder, str) and is_authors(folder + os.sep) and not folder.endswith(".zip"):
            with contextlib.suppress(OSError):  # The working folder is gone.
                sought.add(os.path.abspath(os.path.join(folder, name.rpartition(".")[2])))
