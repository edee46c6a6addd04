"""VTK itself, and hearing its complaints: it prints its errors and carries on."""

from __future__ import annotations

import contextlib
import importlib
import re
from collections.abc import Callable, Iterator
from typing import Any

from ..calls import Call, ModuleError

vtk: Any = importlib.import_module("vtk")

_MESSAGE = re.compile(r"^(ERROR|Warning|Generic Warning): In .*?, line \d+\n", re.MULTILINE)
_ADDRESS = re.compile(r" ?\((0x)?[0-9A-Fa-f]{8,}\)")


class Complaints:
    """What VTK has said since this was made."""

    def __init__(self) -> None:
        self.window = vtk.vtkStringOutputWindow()

    def all(self) -> list[tuple[str, str]]:
        """Each as its level and its text."""
        parts = _MESSAGE.split(self.window.GetOutput())[1:]
        texts = (" ".join(_ADDRESS.sub("", text).split()) for text in parts[1::2])
        return list(zip(parts[::2], texts))

    def errors(self) -> list[str]:
        """Readers report a file that is cut short with a mere warning, which begins "Error"."""
        return [text for level, text in self.all() if level == "ERROR" or "Error " in text]


@contextlib.contextmanager
def listening() -> Iterator[Complaints]:
    complaints, before = Complaints(), vtk.vtkOutputWindow.GetInstance()
    vtk.vtkLogger.SetStderrVerbosity(vtk.vtkLogger.VERBOSITY_OFF)
    vtk.vtkOutputWindow.SetInstance(complaints.window)
    try:
        yield complaints
    finally:
        vtk.vtkOutputWindow.SetInstance(before)
        vtk.vtkLogger.SetStderrVerbosity(vtk.vtkLogger.VERBOSITY_INFO)


@contextlib.contextmanager
def checked(call: Call, tolerated: Callable[[str], bool] = lambda error: False) -> Iterator[None]:
    """Fail the module at VTK's first error, which is the cause of the others."""
    with listening() as complaints:
        yield
    if errors := [error for error in complaints.errors() if not tolerated(error)]:
        raise ModuleError(call, f"VTK reports: {errors[0]}")


def bare(value: Any) -> Any:
    """Old scripts may hand on a wrapper that holds the object."""
    return getattr(value, "vtkInstance", value)


def kept_alive(port: Any, producer: Any) -> Any:
    """An output port does not hold on to its algorithm by itself."""
    vars(port).setdefault("owner", producer)
    return port


def data_of(port: Any) -> Any:
    """The up-to-date data behind an algorithm's output port."""
    producer = port.GetProducer()
    producer.Update(port.GetIndex())
    return producer.GetOutputDataObject(port.GetIndex())
