"""Drawing renderers off screen, the same way each time."""

from __future__ import annotations

import contextlib
import json
from collections.abc import Iterator
from typing import Any

from ..calls import Call, ModuleError
from .successors import copy_of
from .toolkit import bare, listening, vtk

SIZE = (800, 600)
MOST_PIXELS = 16384  # Along either side.
_GET_OPENGL = "On Debian or Ubuntu: apt install libegl1 libegl-mesa0 libgl1-mesa-dri"


@contextlib.contextmanager
def window(call: Call, scenes: list[Any], size: tuple[int, int] = SIZE) -> Iterator[Any]:
    """A window in which these renderers, or a view, have been drawn."""
    if not all(0 < side <= MOST_PIXELS for side in size):
        raise ModuleError(call, f"a picture's sides must be from 1 to {MOST_PIXELS} pixels")
    opened, renderers = _open(call), renderers_in(scenes)
    opened.SetSize(*size)
    opened.SetNumberOfLayers(max((item.GetLayer() for item in renderers), default=0) + 1)
    views = [scene for scene in map(bare, scenes) if isinstance(scene, vtk.vtkRenderViewBase)]
    try:
        for view in views:
            view.SetRenderWindow(opened)
            view.Update()
            view.ResetCamera()
        for renderer in renderers:
            opened.AddRenderer(renderer)
            _steady(renderer)
            aim(renderer)
        for drawn in views or [opened]:
            drawn.Render()
        yield opened
    finally:
        opened.Finalize()
        for renderer in renderers:
            opened.RemoveRenderer(renderer)


def renderers_in(scenes: list[Any]) -> list[Any]:
    found = []
    for scene in map(bare, scenes):
        if isinstance(scene, list):
            found += renderers_in(scene)
        else:
            found.append(scene.GetRenderer() if isinstance(scene, vtk.vtkView) else scene)
    return found


def aim(renderer: Any) -> None:
    if renderer.IsActiveCameraCreated():
        renderer.ResetCameraClippingRange()
    else:
        renderer.ResetCamera()


def camera_of(renderer: Any) -> dict[str, Any]:
    camera = renderer.GetActiveCamera()
    return {
        "position": list(camera.GetPosition()),
        "focal_point": list(camera.GetFocalPoint()),
        "view_up": list(camera.GetViewUp()),
        "view_angle": camera.GetViewAngle(),
    }


def png(opened: Any) -> tuple[bytes, bool]:
    """The window's picture, with the first renderer's camera as text, and whether it is blank."""
    grab = vtk.vtkWindowToImageFilter()
    grab.SetInput(opened)
    grab.ReadFrontBufferOff()
    grab.ShouldRerenderOff()
    writer = vtk.vtkPNGWriter()
    writer.SetInputConnection(grab.GetOutputPort())
    writer.AddText("camera", json.dumps(camera_of(opened.GetRenderers().GetFirstRenderer())))
    writer.WriteToMemoryOn()
    writer.Write()
    ranges = map(grab.GetOutput().GetPointData().GetScalars().GetRange, range(3))
    return bytes(memoryview(writer.GetResult())), all(low == high for low, high in ranges)


def run_importer(importer: Any, call: Call) -> None:
    """It reads into a window's renderer, which then goes on to a cell."""
    opened = _open(call)
    importer.SetRenderWindow(opened)
    importer.Update()
    opened.RemoveRenderer(importer.GetRenderer())


def _open(call: Call) -> Any:
    """VTK tries each way to OpenGL in turn. If the last fails too, drawing would crash."""
    with listening() as complaints:
        opened = vtk.vtkRenderWindow()
        opened.SetOffScreenRendering(True)
    if any("OSMesa not found" in text for _, text in complaints.all()):
        raise ModuleError(call, "VTK found no OpenGL library", "missing-package", _GET_OPENGL)
    return opened


def _steady(renderer: Any) -> None:
    """Volume mappers otherwise trade quality for time, by the clock."""
    for volume in renderer.GetVolumes():
        mapper = volume.GetMapper()
        if isinstance(mapper, vtk.vtkFixedPointVolumeRayCastMapper):
            mapper.AutoAdjustSampleDistancesOff()
        if (level := getattr(mapper, "iso_value", None)) is not None:
            step = vtk.vtkPiecewiseFunction()
            step.AddPoint(level - 1e-3 * (abs(level) or 1), 0)
            step.AddPoint(level, 1)
            volume.SetProperty(copy_of(volume.GetProperty()))
            volume.GetProperty().SetScalarOpacity(step)
