"""The VTK package: a module for each of VTK's classes, and the helpers that went with them."""

from __future__ import annotations

from ..kinds import Kind, Library
from .removed import RENAMED_CLASSES


def _resolve(name: str) -> Kind | None:
    from . import classes

    return _helpers().get(name) or classes.kind(name)


def _names() -> list[str]:
    from . import classes

    return [*_helpers(), *classes.names()]


def _helpers() -> dict[str, Kind]:
    from . import cells, inspectors, transfer

    return {kind.name: kind for kind in (*cells.KINDS, *inspectors.KINDS, *transfer.KINDS)}


library = Library("vtk", libraries={"vtkmodules": "vtk"}, resolve=_resolve, names=_names)
library.rename("VTKViewCell", "VTKCell")
library.upgrade("vtkMultiBlockPLOT3DReader", start="0.1", end="1.0.0", to="vtkPLOT3DReader")
for _old, _new in RENAMED_CLASSES.items():
    library.rename(_old, _new)
