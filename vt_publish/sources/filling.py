"""Parameters written into a version for good, so that it gives their result without them."""

from __future__ import annotations

import ast
import copy
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from vt_publish.code import parse
from vt_publish.errors import VtError
from vt_publish.sources import notebook, vistrails
from vt_publish.sources.files import Source
from vt_publish.sources.flows import chosen_workflow, inputs_of, workflow_names
from vt_publish.sources.parameters import substitute
from vt_publish.workflows.pipelines import Module, Pipeline, all_modules

# The ports by which a VTK cell takes a camera of its own, and a vtkCamera's for the same.
CAMERA_PORTS = {f"Camera{name}": f"Set{name}" for name in ("Position", "FocalPoint", "ViewUp")}
VTK_CELLS = ("VTKCell", "vtkRendererOutput")


def filled_text(source: Source, flow: str | None, literals: Mapping[str, str]) -> str:
    """The source's own file. The names must be among its parameters."""
    if name := chosen_workflow(source, flow):
        return _with_defaults(source.text, workflow_names(source)[name], literals)
    owners, cells = source.parameters(), []
    for cell in source.cells:
        own = {name: value for name, value in literals.items() if owners[name] is cell}
        cells.append(replace(cell, source=substitute(cell.source, own)) if own else cell)
    if notebook.is_notebook(source.path):
        return notebook.bare_notebook(cells, notebook.notebook_cells(source.text, source.path)[1])
    lines = source.text.split("\n")
    for before, after in zip(source.cells, cells, strict=True):
        if after is not before:
            first, new = (after.line or 1) - 1, after.source.split("\n")
            lines[first : first + len(new)] = new
    return "\n".join(lines)


def filled_pipeline(pipeline: Pipeline, literals: Mapping[str, str]) -> Pipeline:
    """A name is an alias, that of an InputPort, or `MODULE_ID.PORT`."""
    pipeline = copy.deepcopy(pipeline)
    values = {name: ast.literal_eval(text) for name, text in literals.items()}
    for function in (item for module in all_modules(pipeline) for item in module["functions"]):
        for place, alias in enumerate(function.get("aliases", ())):
            if alias in values:
                function["params"][place] = _text(values[alias])
    for module in list(pipeline["modules"]):
        for name, value in values.items():
            number, _, port = name.partition(".")
            if module["name"] == "InputPort" and _function(module, "name").get("params") == [name]:
                _set_default(pipeline, module, value)
            elif port and number == str(module["id"]):
                _set_port(module, port, value)
        if any(f"{module['id']}.{port}" in values for port in CAMERA_PORTS):
            _move_camera_to_renderer(pipeline, module)
    return pipeline


def _with_defaults(code: str, function: ast.FunctionDef, literals: Mapping[str, str]) -> str:
    lines = [line.encode() for line in code.split("\n")]  # The tree counts columns in bytes.
    for item, old in reversed(inputs_of(function)):
        if item.arg in literals:
            last, end = ((old or item).end_lineno or 1) - 1, (old or item).end_col_offset
            first, start = (old.lineno - 1, old.col_offset) if old else (last, end)
            value = ("" if old else " = " if item.annotation else "=") + literals[item.arg]
            lines[first : last + 1] = [lines[first][:start] + value.encode() + lines[last][end:]]
    if parse(filled := b"\n".join(lines).decode()) is None:
        message = f"a parameter of {function.name} would lack a default after one that has it"
        raise VtError(message, "bad-parameter", "Give a value to each parameter.")
    return filled


def _function(module: Module, port: str) -> dict[str, Any]:
    return next((item for item in module["functions"] if item["name"] == port), {})


def _text(value: object) -> str:
    return value if isinstance(value, str) else repr(value)


def _set_default(pipeline: Pipeline, module: Module, value: object) -> None:
    overruling = ("Default", "ExternalPipe")
    module["functions"] = [item for item in module["functions"] if item["name"] not in overruling]
    if "dialect" in pipeline:
        vistrails.set_function(module, "Default", list(value) if type(value) is tuple else value)
    else:
        module["functions"].append({"name": "Default", "params": [repr(value)]})


def _set_port(module: Module, port: str, value: Any) -> None:
    """As for a run, the port's first function keeps its types, and its others stay."""
    function = _function(module, port)
    if not function.get("params"):
        vistrails.set_function(module, port, tuple(map(float, value)))  # Only a camera is new.
        return
    count = len(function["params"])
    parts = value if count > 1 and isinstance(value, tuple | list) else [value]
    function["params"] = [_text(part) for part in parts]


def _move_camera_to_renderer(pipeline: Pipeline, cell: Module) -> None:
    """VisTrails itself knows only a vtkCamera. Use one, unless that could change any picture."""
    modules, links = {item["id"]: item for item in pipeline["modules"]}, pipeline["connections"]
    feeds = [link for link in links if link[2] == cell["id"] and link[3] != "Location"]
    if len(feeds) != 1 or not all(_function(cell, port) for port in CAMERA_PORTS):
        return
    renderer = modules[feeds[0][0]]
    cameras = [link for link in links if link[2] == renderer["id"] and "Camera" in link[3]]
    camera = modules[cameras[0][0]] if cameras else None
    if (
        renderer["name"] != "vtkRenderer"
        or sum(link[0] == renderer["id"] for link in links) > 1
        or any("Camera" in item["name"] for item in renderer["functions"])
        or (camera and not (len(cameras) == 1 and _is_plain(camera, links)))
    ):
        return
    if camera is None:
        camera = {key: renderer[key] for key in ("package", "namespace", "version")}
        camera |= {"id": max(modules) + 1, "name": "vtkCamera"}
        if "location" in renderer:
            camera["location"] = [renderer["location"][0] + 200, renderer["location"][1] + 80]
        pipeline["modules"].append(camera)
        links.append([camera["id"], feeds[0][1], renderer["id"], "SetActiveCamera"])
    camera["functions"] = [
        {**_function(cell, port), "name": setter} for port, setter in CAMERA_PORTS.items()
    ]
    cell["functions"] = [item for item in cell["functions"] if item["name"] not in CAMERA_PORTS]


def _is_plain(camera: Module, links: list[list[Any]]) -> bool:
    """Whether it only says where one renderer looks from."""
    return (
        camera["name"] == "vtkCamera"
        and sum(camera["id"] in (link[0], link[2]) for link in links) == 1
        and all(
            item["name"] in CAMERA_PORTS.values() and "aliases" not in item
            for item in camera["functions"]
        )
    )
