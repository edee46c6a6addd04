"""Giving today's VTK the names of release 5 again, for modules and old scripts alike."""

from __future__ import annotations

import ctypes
import functools
import gc
import re
from collections.abc import Callable
from typing import Any

from . import successors
from .removed import DROPPED_SETTINGS, RENAMED_CLASSES, RENAMED_METHODS
from .toolkit import vtk

# Release 6 put "Data" after each method that takes a data set in place of a connection.
_TAKES_DATA = re.compile(
    r"((?:Set|Add)(?:Input\d?|Source|Stencil|Geometry|Scalars|Vectors|Normals|TCoords|Tensors))"
    r"(?:Input)?Data"
)


@functools.cache
def install() -> None:
    for old, new in RENAMED_CLASSES.items():
        if hasattr(vtk, new):
            vars(vtk).setdefault(old, getattr(vtk, new))
    for successor in successors.CLASSES:
        vars(vtk).setdefault(successor.__name__, successor)
    for owner, methods in successors.METHODS.items():
        for name, method in methods.items():
            _supply(owner, name, method)
    for owner, renames in RENAMED_METHODS.items():
        for old, new in renames.items():
            _supply(owner, old, _forward(new))
    for owner, settings in DROPPED_SETTINGS.items():
        for setting in settings.split():
            for name in (f"Set{setting}", f"{setting}On", f"{setting}Off"):
                _supply(owner, name, _ignore)
    for owner, kind in vars(vtk).items():
        if isinstance(kind, type) and issubclass(kind, vtk.vtkObject):
            for new in [name for name in vars(kind) if name.endswith("Data")]:
                if match := _TAKES_DATA.fullmatch(new):
                    _supply(owner, match[1], _forward(new))
    _supply("vtkObjectBase", "vtkInstance", property(lambda self: self))


def _supply(owner: str, name: str, member: Any) -> None:
    """Add to a class what it lacks.

    VTK's classes refuse new attributes, and subclasses would not reach the objects that VTK makes
    itself. So this writes to the dictionary behind the class's read-only view of it.
    """
    kind = getattr(vtk, owner, None)
    if kind is not None and not hasattr(kind, name):
        gc.get_referents(vars(kind))[0][name] = member
        ctypes.pythonapi.PyType_Modified(ctypes.py_object(kind))


def _forward(name: str) -> Callable[..., Any]:
    return lambda self, *arguments: getattr(self, name)(*arguments)


def _ignore(self: Any, *arguments: Any) -> None:
    pass
