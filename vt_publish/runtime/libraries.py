"""Loading installed libraries quickly. Most of a short step's time goes on that."""

from __future__ import annotations

import functools
import gc
import importlib
import os
import sys
from collections.abc import Callable
from importlib.machinery import SourceFileLoader
from types import ModuleType
from typing import Any

from . import imports, unheard

_MANY_OBJECTS = 10_000
_VECTOR_BACK_ENDS = "matplotlib.backends._backend_pdf_ps"


def load_unheard() -> None:
    """Spare the warden the thousands of calls that find and read modules. It would ignore them."""
    machinery: Any = sys.modules["_frozen_importlib_external"]
    path_stat, get_data, stat = machinery._path_stat, SourceFileLoader.get_data, os.stat
    folders = tuple(folder + os.sep for folder in imports.LIBRARY_FOLDERS)

    def stat_unheard(path: str) -> Any:
        is_library = f"{path}{os.sep}".startswith(folders)
        return stat(path, dir_fd=unheard.FOLDER) if is_library else path_stat(path)

    def read_unheard(loader: SourceFileLoader, path: str) -> bytes:
        if not str(path).startswith(folders):
            return get_data(loader, path)
        with open(path, "rb", buffering=0, opener=unheard.opener) as file:
            return file.read()

    machinery._path_stat = stat_unheard
    SourceFileLoader.get_data = read_unheard  # type: ignore[method-assign, assignment]


def install() -> None:
    SourceFileLoader.create_module = _create_module  # type: ignore[method-assign, assignment]
    gc.collect = _collecting_everything(gc.collect)
    imports.before_import(_VECTOR_BACK_ENDS, _put_off_subsetting)
    imports.after_import(_VECTOR_BACK_ENDS, _withdraw_stand_in)
    imports.after_import("matplotlib.backends.backend_ps", _load_for_postscript)


def _create_module(loader: SourceFileLoader, _: object) -> None:
    """Look for no garbage while a library loads, nor later in what it made: nearly all stays."""

    def exec_module(module: ModuleType) -> None:
        vars(loader).pop("exec_module", None)
        gc.disable()
        try:
            execute(module)
        finally:
            if gc.get_count()[0] > _MANY_OBJECTS:
                gc.freeze()
            gc.enable()

    if gc.isenabled() and not imports.is_authors(loader.path):
        execute = loader.exec_module
        loader.exec_module = exec_module  # type: ignore[method-assign]


def _collecting_everything(collect: Callable[..., int]) -> Callable[..., int]:
    """An author who asks for a collection also means what was there before a library loaded."""

    @functools.wraps(collect)
    def collect_everything(*arguments: int, **options: int) -> int:
        if imports.is_authors(sys._getframe(1).f_code.co_filename):
            gc.unfreeze()
        return collect(*arguments, **options)

    return collect_everything


class _Subsetting:
    """Stands in for `fontTools.subset`, which is slow to load, and idle with the default fonts."""

    @staticmethod
    def load() -> ModuleType:
        return importlib.import_module("fontTools.subset")

    def __getattr__(self, name: str) -> Any:
        return getattr(self.load(), name)


def _put_off_subsetting() -> None:
    tools: Any = sys.modules.get("fontTools")
    if tools is not None and not hasattr(tools, "subset"):
        tools.subset = _Subsetting()


def _withdraw_stand_in(_: ModuleType) -> None:
    """Only matplotlib is to have it."""
    tools: Any = sys.modules.get("fontTools")
    if isinstance(getattr(tools, "subset", None), _Subsetting):
        del tools.subset


def _load_for_postscript(back_end: ModuleType) -> None:
    """It counts on other modules that come with `fontTools.subset`."""
    if hasattr(back_end, "fontTools"):
        _Subsetting.load()
