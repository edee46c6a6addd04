"""The module for a VTK class: one instance, with a call for each function and connection."""

from __future__ import annotations

import contextlib
import functools
import glob
import os
import re
from collections.abc import Iterator
from typing import Any

from ..calls import Call, ModuleError, new_file
from ..constants import PathObject
from ..kinds import Kind, Port
from . import mending, methods, rendering
from .toolkit import checked, kept_alive, listening, vtk

PRODUCT = "Instance"
_SCENE_PORTS = ("vtkRenderer", "VTKCell", "SetVTKCell")  # What an exporter writes.
_ACTIONS = ("Read", "Update", "Write")  # They wait until all the ports are in.
_SWITCHES = ("On", "EnabledOn", "Enabled", "SetEnabled")
_LISTED = re.compile(r"(Set|Add|Insert)[A-Z]\w*")
_FILE_GETTER = re.compile(r"Get\w*FileName")
_SEED = 1177  # The one that VTK starts with.


def kind(name: str) -> Kind | None:
    mending.install()
    found = getattr(vtk, name, None)
    if not isinstance(found, type) or not issubclass(found, vtk.vtkObjectBase):
        return None
    members = dir(found)
    takes = [member for member in members if _LISTED.fullmatch(member)]
    gives = [member for member in members if member.startswith("GetOutput")]
    scene = dict.fromkeys(_SCENE_PORTS if hasattr(found, "SetRenderWindow") else (), Port())
    written = {"file": Port("File")} if hasattr(found, "Write") else {}
    return Kind(
        name,
        functools.partial(_compute, found),
        {**{port: methods.input_port(found, port) or Port() for port in takes}, **scene},
        {
            PRODUCT: Port(name),
            **{port: methods.output_port(found, port) or Port() for port in gives},
            **written,
        },
        other_inputs=functools.partial(methods.input_port, found),
        other_outputs=functools.partial(methods.output_port, found),
        product=PRODUCT,
        mutates=True,
        doc=(found.__doc__ or "").partition("\n\n")[0],
    )


def names() -> list[str]:
    mending.install()
    return [
        name
        for name, found in vars(vtk).items()
        if isinstance(found, type) and issubclass(found, vtk.vtkObjectBase)
    ]


def _compute(found: Any, call: Call) -> None:
    call.keep = False
    vtk.vtkMath.RandomSeed(_SEED)  # Or random points would depend on what had run before.
    try:
        instance = found()
    except TypeError as error:
        raise ModuleError(call, f"{call.name} is abstract: use one of its subclasses") from error
    if instance.IsA("vtkInteractorObserver"):
        _set_up_widget(instance, call)
    else:
        with checked(call):
            _set_up(instance, call)
            _finish(instance, call)
    with checked(call):
        for port in sorted(call.wanted - {PRODUCT, "file"}):
            call.set(port, _output(instance, port, call))
    call.set(PRODUCT, instance)


def _calls(instance: Any, call: Call) -> Iterator[tuple[str, Any]]:
    """A renderer's functions come last, since ResetCamera needs its actors and its camera."""
    is_renderer = instance.IsA("vtkRenderer")
    for given in sorted(call.given, key=lambda given: is_renderer and not given.connected):
        if given.port not in (*_SCENE_PORTS, *_SWITCHES):
            several = isinstance(given.value, list) and bool(given.value)
            for value in given.value if several else [given.value]:
                yield given.port, value


def _set_up(instance: Any, call: Call) -> None:
    for port, value in _calls(instance, call):
        if port in _ACTIONS and hasattr(instance, "GetFileName"):
            continue
        try:
            methods.put(instance, port, value)
        except (TypeError, ValueError, OverflowError) as error:
            raise ModuleError(call, f"the port {port} has a bad value: {error}") from error


def _set_up_widget(widget: Any, call: Call) -> None:
    """Nothing here is interactive, so a widget is never shown and may well be incomplete."""
    with listening():
        for port, value in _calls(widget, call):
            with contextlib.suppress(TypeError, ValueError):
                methods.put(widget, port, value)


def _finish(instance: Any, call: Call) -> None:
    """Do the module's work now, so that an error or a file that is read is seen to be its own."""
    if hasattr(instance, "Write"):
        _write(instance, call)
    elif not call.wanted:
        return
    elif instance.IsA("vtkImporter"):
        _open_files(instance, call)
        rendering.run_importer(instance, call)
    elif instance.IsA("vtkLookupTable"):
        instance.Build()  # Or a scalar bar would show whatever was in memory.
    elif instance.IsA("vtkRenderLargeImage") and instance.GetInput():
        with rendering.window(call, [instance.GetInput()]):
            instance.Update()
    elif instance.IsA("vtkScalarTree") and instance.GetDataSet():
        instance.BuildTree()
    elif instance.IsA("vtkAlgorithm") and instance.GetNumberOfOutputPorts():
        _open_files(instance, call)
        if _is_fed(instance):
            instance.Update()


def _is_fed(algorithm: Any) -> bool:
    """Whether its first inputs lead to a source. If not, a script downstream may yet add one."""
    while algorithm.GetNumberOfInputPorts() and algorithm.GetNumberOfInputConnections(0):
        algorithm = algorithm.GetInputAlgorithm(0, 0)
    if not algorithm.GetNumberOfInputPorts():
        return True
    return bool(algorithm.GetInputPortInformation(0).Get(vtk.vtkAlgorithm.INPUT_IS_OPTIONAL()))


def _output(instance: Any, port: str, call: Call) -> Any:
    if instance.IsA("vtkAlgorithm") and not port.startswith("GetOutputPort"):
        instance.Update()
    try:
        value = methods.get(instance, port)
    except TypeError as error:
        raise ModuleError(call, f"the output {port} cannot be had: {error}") from error
    return kept_alive(value, instance) if isinstance(value, vtk.vtkAlgorithmOutput) else value


def _open_files(reader: Any, call: Call) -> None:
    """Open what a reader is about to: where native reads go unseen, this makes them inputs."""
    if not call.name.endswith(("Reader", "Reader2", "Importer")):
        return
    paths = []
    for name in filter(_FILE_GETTER.fullmatch, dir(reader)):
        with contextlib.suppress(TypeError):
            paths.append(getattr(reader, name)())
    if prefix := hasattr(reader, "GetFilePrefix") and reader.GetFilePrefix():
        paths += filter(os.path.isfile, sorted(glob.glob(f"{glob.escape(prefix)}*")))
    if folder := hasattr(reader, "GetDirectoryName") and reader.GetDirectoryName():
        paths += filter(os.path.isfile, sorted(glob.glob(os.path.join(glob.escape(folder), "*"))))
    for path in filter(None, paths):
        try:
            open(path, "rb").close()
        except IsADirectoryError:
            continue
        except OSError as error:
            raise ModuleError(call, f"cannot read {path}: {error.strerror}") from error


def _write(writer: Any, call: Call) -> None:
    scenes = [call.get(port) for port in _SCENE_PORTS if call.has(port)]
    if not scenes and not (writer.IsA("vtkAlgorithm") and _is_fed(writer)):
        return
    named = hasattr(writer, "GetFileName")
    if named and not writer.GetFileName():
        writer.SetFileName(os.fspath(new_file(_suffix(writer))))
    with contextlib.ExitStack() as stack:
        if scenes:
            writer.SetRenderWindow(stack.enter_context(rendering.window(call, scenes)))
        writer.Write()
    if named:
        call.set("file", PathObject(writer.GetFileName()))


def _suffix(writer: Any) -> str:
    if hasattr(writer, "GetDefaultFileExtension"):
        return f".{writer.GetDefaultFileExtension()}"
    named = re.fullmatch(r"vtk([A-Z0-9]+)(Writer|Exporter)", writer.GetClassName())
    return f".{named[1].lower()}" if named else ".vtk"
