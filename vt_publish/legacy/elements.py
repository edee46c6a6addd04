"""What the elements of a module or a connection mean, in any schema from 0.5 on."""

from __future__ import annotations

import ast
import math
from collections.abc import Callable, Iterable
from typing import Any

from vt_publish.legacy.parsing import Element, integer
from vt_publish.workflows.pipelines import VISTRAILS, Module, Pipeline

Children = Callable[[Element], Iterable[Element]]

MODULE_TAGS = ("module", "group", "abstraction", "abstractionRef")
LABEL, VARIABLE = "__desc__", "__vistrail_var__"
OLD_PREFIX = "edu.utah.sci.vistrails."

_BY_NAME = {
    "PythonCalc": "pythoncalc",
    "HTTPFile": "http",
    **dict.fromkeys(("SheetReference", "CellLocation", "SingleCellSheetReference"), "spreadsheet"),
    **dict.fromkeys(("RichTextCell", "ImageViewerCell", "SVGCell", "SVGSplitter"), "spreadsheet"),
}


def pipeline(modules: Iterable[Module] = (), connections: Iterable[list[Any]] = ()) -> Pipeline:
    return {"dialect": VISTRAILS, "modules": list(modules), "connections": list(connections)}


def module(element: Element, children: Children, variables: dict[str, dict[str, str]]) -> Module:
    """All but a group's or subworkflow's body. `variables` are by uuid."""
    found = identity(element)
    parts: dict[Any, list[Element]] = {}
    for child in children(element):
        parts.setdefault(child.tag, []).append(child)
    found["functions"] = [_function(item, children) for item in _by(parts.get("function", ()))]
    ports = [_port(item, children) for item in _by(parts.get("portSpec", ()), "sortKey")]
    annotations = _pairs(parts.get("annotation", ()), "key")
    optional = {
        "ports": ports,
        "control_parameters": _pairs(parts.get("controlParameter", ()), "name"),
        "label": annotations.pop(LABEL, ""),
        "variable": variables.get(annotations.get(VARIABLE, ""))
        and variables[annotations.pop(VARIABLE)],
        "annotations": annotations,
        "location": "location" in parts and point(parts["location"][-1]),
    }
    return found | {key: value for key, value in optional.items() if value}


def identity(element: Element) -> Module:
    namespace, _, name = element.get("name", "").rpartition("|")
    package = element.get("package")
    found = {
        "id": integer(element, "id"),
        "package": _guess_package(name) if package is None else package,
        "name": name,
        "namespace": namespace or element.get("namespace", ""),
        "version": element.get("version", ""),
    }
    if element.tag == "group":
        found["kind"] = "group"
    elif element.tag in MODULE_TAGS[2:]:
        found |= {"kind": "abstraction", "internal_version": element.get("internalVersion", "")}
    return found


def function(name: str, parameters: Iterable[tuple[str, str, str]]) -> dict[str, Any]:
    """From each parameter's value, type and alias."""
    rows = list(parameters)
    values, types, aliases = ([row[place] for row in rows] for place in range(3))
    found: dict[str, Any] = {"name": name, "params": values, "types": types}
    return found | {"aliases": aliases} if any(aliases) else found


def port(name: str, side: str, types: list[str], defaults: Iterable[str] = ()) -> dict[str, Any]:
    return {
        "name": name,
        "side": "output" if side.casefold() in ("output", "source") else "input",
        "types": types,
        "defaults": [*defaults, *[""] * len(types)][: len(types)],
        "depth": 0,
        "optional": False,
    }


def connection(ends: Iterable[Element]) -> list[Any] | None:
    """None while it lacks an end."""
    sides = {end.get("type", "").casefold(): end for end in ends if end.tag == "port"}
    if not {"source", "destination"} <= sides.keys():
        return None
    return [
        part
        for end in (sides["source"], sides["destination"])
        for part in (integer(end, "moduleId"), end.get("name") or port_name(end.get("sig", "")))
    ]


def signature_keys(side: str, module: object, name: str, port: str) -> tuple[str, str]:
    """For the type of a connection's end: at that very module, and at any of that name."""
    return f"{side} {name}.{port} {module}", f"{side} {name}.{port}"


def signatures(root: Element) -> dict[str, str]:
    """The types that a file gives its connections' ends. Only the original has a use for them."""
    found: dict[str, str] = {}
    for end in root.iter("port"):
        if signature := end.get("signature") or end.get("spec"):
            where = (end.get(name, "") for name in ("moduleId", "moduleName", "name"))
            own, general = signature_keys(end.get("type", "").casefold(), *where)
            if found.setdefault(general, signature) != signature:
                found[own] = signature
    return found


def port_name(signature: str) -> str:
    return signature.partition("(")[0]


def signature_types(signature: str) -> list[str]:
    inner = signature.partition("(")[2].rpartition(")")[0] if "(" in signature else signature
    return [name.strip() for name in inner.split(",") if name.strip()]


def point(element: Element, names: tuple[str, str] = ("x", "y")) -> list[float]:
    try:
        numbers = [float(element.get(name, "")) for name in names]
    except ValueError:
        return [0.0, 0.0]
    return [number if math.isfinite(number) else 0.0 for number in numbers]


def literal(text: str) -> Any:
    """None unless the text is a Python literal."""
    try:
        return ast.literal_eval(text)
    except (ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
        return None


def _function(element: Element, children: Children) -> dict[str, Any]:
    return function(
        element.get("name", ""),
        (
            (item.get("val", ""), item.get("type", ""), item.get("alias", ""))
            for item in _by(child for child in children(element) if child.tag == "parameter")
        ),
    )


def _port(element: Element, children: Children) -> dict[str, Any]:
    if items := _by(child for child in children(element) if child.tag == "portSpecItem"):
        parts = ("package", "module", "namespace")
        types = [":".join(filter(None, map(item.get, parts))) for item in items]
        defaults = [item.get("default", "") for item in items]
    else:
        types = signature_types(element.get("sigstring") or element.get("spec", ""))
        listed = literal(element.get("defaults") or "[]")
        listed = listed if isinstance(listed, list | tuple) else ()
        defaults = ["" if item is None else str(item) for item in listed]
    return port(element.get("name", ""), element.get("type", ""), types, defaults) | {
        "depth": integer(element, "depth", 0),
        "optional": element.get("optional", "").casefold() in ("1", "true"),
    }


def _by(elements: Iterable[Element], order: str = "pos") -> list[Element]:
    return sorted(elements, key=lambda item: (integer(item, order, -1), integer(item, "id", -1)))


def _pairs(elements: Iterable[Element], key: str) -> dict[str, str]:
    return {name: item.get("value", "") for item in elements if (name := item.get(key))}


def _guess_package(name: str) -> str:
    """Before schema 0.8 a module's name was all that there was."""
    by_start = {"vtk": "vtk", "mpl": "matplotlib"}.get(name[:3].casefold(), "basic")
    return OLD_PREFIX + _BY_NAME.get(name, by_start)
