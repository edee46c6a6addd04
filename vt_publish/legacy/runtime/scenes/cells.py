"""The modules that make a picture of VTK's renderers."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Iterator
from typing import Any

from ..calls import Call, new_file
from ..kinds import Kind, Port
from . import rendering
from .successors import copy_of
from .toolkit import checked

_NO_INPUT = re.compile("has 0 connections|No input", re.IGNORECASE)
_RENDERERS = Port("vtkRenderer", depth=1)
_CAMERA = {f"Camera{name}": f"Set{name}" for name in ("Position", "FocalPoint", "ViewUp")}
_CELL = {"Location": Port("CellLocation"), **dict.fromkeys(_CAMERA, Port("Float,Float,Float"))}
_INTERACTION = dict.fromkeys(
    ("InteractionHandler", "InteractorStyle", "AddPicker", "interactorStyle", "picker"),
    Port(depth=1),
)
_SHOWN = {"Instance": Port("VTKCell"), "camera": Port("Dictionary")}


def _show(call: Call) -> None:
    """One picture of all the renderers."""
    scenes = [*call.get("AddRenderer", []), *call.get("value", []), *call.all("SetRenderView")]
    if not scenes:
        call.surroundings.warnings.append(f"{call.label} has no renderer, so it shows nothing")
        return
    renderers = rendering.renderers_in(scenes)
    wanted = call.get("configuration", {}).get("file", {})
    size = int(wanted.get("width", rendering.SIZE[0])), int(wanted.get("height", rendering.SIZE[1]))

    def is_left_over(error: str) -> bool:
        """An actor that was never given data shows nothing, as it always did."""
        if is_blank or not _NO_INPUT.search(error):
            return False
        call.surroundings.warnings.append(f"{call.label} has an actor without data")
        return True

    turned, opened = _turned(renderers[0], call), rendering.window(call, scenes, size)
    with checked(call, is_left_over), turned, opened as window:
        picture, is_blank = rendering.png(window)
        call.set("camera", rendering.camera_of(renderers[0]))
    call.show(picture)
    call.set("Instance", renderers)


@contextlib.contextmanager
def _turned(renderer: Any, call: Call) -> Iterator[None]:
    """The cell's own camera, for this picture only: another cell may show the same renderer."""
    if not any(map(call.has, _CAMERA)):
        yield
        return
    rendering.aim(renderer)
    camera = renderer.GetActiveCamera()
    before = copy_of(camera)
    for port in filter(call.has, _CAMERA):
        getattr(camera, _CAMERA[port])(*call.get(port))
    try:
        yield
    finally:
        camera.DeepCopy(before)


def _render_to_file(call: Call) -> None:
    """A renderer's picture as a PNG file."""
    size = call.get("width"), call.get("height")
    with checked(call), rendering.window(call, [call.get("renderer")], size) as window:
        picture, _ = rendering.png(window)
    image = new_file(".png")
    with open(image, "wb") as file:
        file.write(picture)
    call.set("image", image)


def _handle_interaction(call: Call) -> None:
    """Does nothing, since a picture is not interactive."""
    call.set("Instance", call.name)


KINDS = (
    Kind(
        "VTKCell",
        _show,
        {
            "AddRenderer": _RENDERERS,
            "SetRenderView": Port("vtkRenderView"),
            **_CELL,
            **_INTERACTION,
        },
        _SHOWN,
        product="Instance",
        mutates=True,
        doc=str(_show.__doc__),
    ),
    Kind(
        "vtkRendererOutput",
        _show,
        {"value": _RENDERERS, "configuration": Port("Dictionary"), **_CELL, **_INTERACTION},
        _SHOWN,
        product="Instance",
        mutates=True,
        doc=str(_show.__doc__),
    ),
    Kind(
        "VTKRenderOffscreen",
        _render_to_file,
        {
            "renderer": Port("vtkRenderer"),
            "width": Port("Integer", default=512),
            "height": Port("Integer", default=512),
        },
        {"image": Port("File")},
        mutates=True,
        doc=str(_render_to_file.__doc__),
    ),
    Kind(
        "vtkInteractionHandler",
        _handle_interaction,
        {"Observer": Port(), "Handler": Port("String"), "SharedData": Port(depth=1)},
        {"Instance": Port("vtkInteractionHandler")},
        product="Instance",
        doc=str(_handle_interaction.__doc__),
    ),
)
