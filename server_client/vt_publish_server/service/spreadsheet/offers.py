"""What a cell asks for, and what can be set in its version.

Beside its named parameters, a vistrail offers each port that has a value, as `MODULE_ID.PORT`,
and the camera of each VTK cell. Those need the right to run.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from vt_publish.errors import VtError, suggest
from vt_publish.literals import literal
from vt_publish.sources.files import Source
from vt_publish.sources.filling import CAMERA_PORTS, VTK_CELLS
from vt_publish.workflows.pipelines import Module
from vt_publish.workflows.versions import History
from vt_publish_server.access import Visitor
from vt_publish_server.models import Parameter, Workflow
from vt_publish_server.schemas import mapping, record, text, whole
from vt_publish_server.service.parameters import as_typed, check_value, from_form

if TYPE_CHECKING:
    from vt_publish_server.service import Service

ASKED = record(
    "wfid",
    wfid=whole(),
    version=text(200),
    options=record(**dict.fromkeys(("output", "value", "cell", "workflow", "args"), text())),
    params=mapping(text(100_000)),
)

_PORT_TYPES = {"Boolean": "bool", "Integer": "int", "Float": "float", "Color": "color"}
_FIXED_PORTS = ("source", "url")  # Code and addresses are no parameters.
_JUNCTIONS = ("InputPort", "OutputPort")


@dataclass(frozen=True, slots=True, kw_only=True)
class Asked:
    wfid: int
    version: str = ""  # A number, id or tag. If empty, whichever is the latest.
    options: dict[str, str] = field(default_factory=dict)  # As in a document: output, cell...
    params: dict[str, str] = field(default_factory=dict)  # As typed in a form.


@dataclass(frozen=True, slots=True, kw_only=True)
class Offer:
    workflow: Workflow
    history: History
    source: Source
    version: str  # Its id.
    parameters: dict[str, Parameter]
    labels: dict[str, str]  # For the ports among them.
    views: list[str]  # The ids of the VTK cells that the visitor may turn.

    def literals(self, typed: Mapping[str, str]) -> dict[str, str]:
        """Defaults are left out, so that a cell and a document ask for the same result."""
        found = {}
        for name, given in typed.items():
            parameter = self.parameter(name)
            value = from_form(parameter, given)
            check_value(parameter, value, strictly=False)
            if is_camera(name) and not _is_vector(value):
                raise VtError(f"{name} must be three numbers", "bad-parameter", "As in (9, 2, 1).")
            if not _is_default(parameter, value, given):
                found[name] = literal(repr(value))
        return found

    def parameter(self, name: str) -> Parameter:
        if name not in self.parameters:
            message = f'{self.workflow.name} has no parameter "{name[:80]}" in this version'
            known = [other for other in self.parameters if not is_camera(other)]
            raise VtError(message, "unknown-parameter", suggest(name, known, "parameters"))
        return self.parameters[name]


def offer(service: Service, visitor: Visitor, asked: Asked) -> Offer:
    workflows = service.workflows
    history = workflows.history(visitor, asked.wfid)
    version = history.find(asked.version or None)
    source = workflows.source(visitor, asked.wfid, version)
    named = workflows.parameters(visitor, asked.wfid, version, asked.options.get("workflow"))
    pipeline = source.version.pipeline or {}
    modules = pipeline["modules"] if "dialect" in pipeline and visitor.may("run") else []
    ports = [port for module in modules for port in _ports(module)]
    return Offer(
        workflow=workflows.get(visitor, asked.wfid),
        history=history,
        source=source,
        version=version,
        parameters={item.name: item for item in (*named, *(port for port, _ in ports))},
        labels={port.name: label for port, label in ports},
        views=[str(module["id"]) for module in modules if module["name"] in VTK_CELLS],
    )


def is_camera(name: str) -> bool:
    return name.partition(".")[2] in CAMERA_PORTS


def _ports(module: Module) -> Iterator[tuple[Parameter, str]]:
    """Of several functions on one port, it is the first that can be set."""
    firsts: dict[str, dict[str, Any]] = {}
    for function in module["functions"]:
        firsts.setdefault(function["name"], function)
    found = {
        port: _typed(function)
        for port, function in firsts.items()
        if function["params"] and "aliases" not in function and port not in _FIXED_PORTS
    }
    if module["name"] in VTK_CELLS:
        found = dict.fromkeys(CAMERA_PORTS, ("literal", "")) | found
    if module["name"] not in _JUNCTIONS and "variable" not in module:
        for port, (kind, default) in found.items():
            name = f"{module['id']}.{port}"
            label = f"{module.get('label') or module['name']} {name}"
            yield Parameter(name=name, type=kind, default=default, settable=True), label


def _typed(function: dict[str, Any]) -> tuple[str, str]:
    """A port's type as a parameter has it, and its value as a literal."""
    kinds = [_PORT_TYPES.get([*kind.split(":"), kind][1], "str") for kind in function["types"]]
    values = [
        repr(value) if kind in ("str", "color") else literal(value)
        for kind, value in zip(kinds, function["params"], strict=True)
    ]
    return (kinds[0], values[0]) if len(values) == 1 else ("literal", f"({', '.join(values)})")


def _is_vector(value: object) -> bool:
    parts = value if isinstance(value, tuple | list) else ()
    return len(parts) == 3 and all(type(p) in (int, float) and abs(p) < 1e300 for p in parts)


def _is_default(parameter: Parameter, value: object, given: str) -> bool:
    """A colour picker rounds what it was given."""
    if parameter.type == "color" and given.lower() == as_typed(parameter, parameter.default):
        return True
    return repr(value) == parameter.default
