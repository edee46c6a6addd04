"""What the builder can offer for a vistrail, in the form that `runtime.flow.palette` gives."""

from __future__ import annotations

import re
import sys
from typing import Any

from ...runtime.flow.palette import answer
from ...runtime.flow.steps import Compiled
from ...runtime.values import Refused
from . import packages
from .kinds import PREFIX, Port

_VTK = f"{PREFIX}vtk"
_SWITCH = re.compile(r"Set\w+To[A-Z]\w*")  # A VTK method without arguments, which True calls.


def compile_graph(wanted: dict[str, Any], *_: object) -> Compiled:
    """It describes the "modules" that are wanted. Without any, it lists all that there are.

    VTK's thousands are then only named.
    """
    problems: list[str] = []
    named = wanted["modules"] or [
        (package, name) for package, names in packages.palette(problems).items() for name in names
    ]
    modules = [
        {"package": package, "name": name}
        | ({} if package == _VTK and not wanted["modules"] else _described(package, name))
        for package, name in named
    ]
    types = {
        part
        for module in modules
        for side in ("inputs", "outputs")
        for port in module.get(side, {}).values()
        for part in port["type"].split(",")
    }
    classes = {name: getattr(sys.modules.get("vtk"), name, None) for name in types}
    lineages = {
        name: [base.__name__ for base in found.__mro__]
        for name, found in classes.items()
        if isinstance(found, type)
    }
    return answer(modules, lineages, problems)


def _described(package: str, name: str) -> dict[str, Any]:
    """An old name is described as the module that now runs in its place."""
    module = {"id": 0, "package": package, "name": name, "functions": []}
    try:
        ((_, kind),) = packages.upgrade({"modules": [module], "connections": []}).values()
    except Refused as refusal:
        return {"inputs": {}, "outputs": {}, "problem": f"{refusal}. {refusal.remedy}"}
    return {
        "doc": kind.doc,
        "product": kind.product,
        "inputs": {port: _port(port, found) for port, found in kind.inputs.items()},
        "outputs": {port: _port(port, found) for port, found in kind.outputs.items()},
    }


def _port(name: str, port: Port) -> dict[str, Any]:
    default = "" if port.default is None else repr(port.default)[:80]
    kind = "Boolean" if port.type == "vtkObject" and _SWITCH.fullmatch(name) else port.type
    return {"type": kind, "depth": port.depth, "default": default}
