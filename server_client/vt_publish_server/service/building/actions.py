"""The builder's actions on a pipeline. Each is checked against the modules' ports first."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from typing import Literal

from vt_publish.code import unix_lines
from vt_publish.errors import VtError, suggest
from vt_publish.exploration.comparison import title
from vt_publish.exploration.graphs import is_code
from vt_publish.literals import literal
from vt_publish.sources import vistrails
from vt_publish.sources.edits import PipelineEdit, no_such_port
from vt_publish.workflows.pipelines import Module
from vt_publish_server.access import Refusal
from vt_publish_server.models import Parameter, Workflow
from vt_publish_server.service.building.palette import Palettes, Shelf
from vt_publish_server.service.building.ports import VARIANT, Port, Wiring
from vt_publish_server.service.parameters import check_value, from_form


@dataclass(frozen=True, slots=True, kw_only=True)
class CellText:
    source: str
    index: int | None = None  # Of the cell that it was. None is a new cell.


@dataclass(frozen=True, slots=True, kw_only=True)
class Action:
    """One edit. Its kind says which of the other fields it needs."""

    do: Literal[
        "add",  # package, name
        "delete",  # modules
        "label",  # module, name
        "connect",  # source, output, module, port
        "disconnect",  # module, port, place
        "set",  # module, port, place, texts
        "unset",  # module, port, place
        "alias",  # module, port, place, texts
        "add_port",  # module, side, port, type
        "remove_port",  # module, side, port
        "write",  # files, cells
    ]
    package: str = ""
    name: str = ""
    module: int = -1
    modules: list[int] = field(default_factory=list)
    port: str = ""
    place: int = 0  # Which of a port's values or connections. Past the last, it is a new one.
    texts: list[str] = field(default_factory=list)  # The parts of a value, as they were typed.
    source: int = -1
    output: str = ""
    side: Literal["input", "output"] = "input"
    type: str = VARIANT
    files: dict[str, str] = field(default_factory=dict)
    cells: list[CellText] | None = None  # All of a notebook's.


def perform(action: Action, edit: PipelineEdit, palettes: Palettes, home: Workflow) -> int | None:
    """Returns the module that it concerned, if that is still there."""
    if action.do == "write" or action.place < 0:
        raise Refusal(400, "that action does not apply to a pipeline")
    pipeline = edit.pipeline
    if action.do == "add":
        return edit.insert(_new(action, palettes.whole(home, pipeline)))
    if action.do == "delete":
        for number in action.modules:
            edit.delete(number)
        return None
    module = edit.module(action.module)
    if action.do == "label":
        module.pop("label", None)
        module |= {"label": action.name.strip()[:200]} if action.name.strip() else {}
    elif action.do == "disconnect":
        edit.disconnect(action.module, action.port, action.place)
    elif action.do == "unset":
        edit.unset(action.module, action.port, action.place)
        if action.port == "value":
            module.pop("variable", None)
    elif action.do == "alias":
        _alias(action, module)
    elif action.do == "remove_port":
        edit.remove_port(action.module, action.side, action.port)
    else:
        checked = {"connect": _connect, "set": _set, "add_port": _add_port}[action.do]
        checked(action, edit, Wiring(pipeline, palettes.of(home, pipeline)))
    return action.module


def _new(action: Action, shelf: Shelf) -> Module:
    names = [item["name"] for item in shelf.offered if item["package"] == action.package]
    if action.name not in names:
        message = f'the palette has no module "{action.name[:80]}" in "{action.package[:80]}"'
        raise VtError(message, "unknown-module", suggest(action.name, names, "modules"))
    namespace, _, name = action.name.rpartition("|")
    version = shelf.described.get((action.package, action.name), {}).get("version", "")
    return {"package": action.package, "name": name, "namespace": namespace, "version": version}


def _connect(action: Action, edit: PipelineEdit, wiring: Wiring) -> None:
    source, target = edit.module(action.source), edit.module(action.module)
    wanted = wiring.port(target, "inputs", action.port)
    offers = wiring.offers(source, wanted.type)
    if action.output not in offers:
        raise no_such_port(source, "outputs", action.output, list(offers))
    if not wiring.fits(given := offers[action.output].type, wanted.type):
        message = f"{title(target)} wants {wanted.type} for {action.port},"
        message += f" but {title(source)} gives {given}"
        raise VtError(message, "bad-connection", "Choose another port, or convert the value.")
    if action.source in wiring.downstream(action.module):
        message = f"{title(source)} comes after {title(target)}, so they would form a cycle"
        raise VtError(message, "bad-connection", "Remove a connection first.")
    if not wanted.many:
        edit.unset(action.module, action.port)
    edit.connect(action.source, action.module, action.port, output=action.output, also=wanted.many)


def _set(action: Action, edit: PipelineEdit, wiring: Wiring) -> None:
    module = edit.module(action.module)
    port = wiring.port(module, "inputs", action.port)
    place = action.place if port.many or wiring.is_vistrail else 0
    old = next(iter([f for f in module["functions"] if f["name"] == action.port][place:]), None)
    types = wiring.types_of(port, old) if wiring.is_vistrail else [port.type]
    if not (old or port.forms):
        message = f"the port {action.port} takes {port.type}, which cannot be typed in"
        raise VtError(message, "bad-parameter", "Connect a module to it.")
    if len(action.texts) != len(types):
        message = f"a value of {action.port} has {len(types)} parts, not {len(action.texts)}"
        raise VtError(message, "bad-parameter", f"Give: {', '.join(types)}.")
    if wiring.is_vistrail:
        texts = list(map(_stored_text, action.texts, types))
        vistrails.put_function(module, action.port, place, texts, types)
    else:
        edit.set(action.module, action.port, _value(action, port))
    if not port.many:
        edit.disconnect(action.module, action.port)


def _alias(action: Action, module: Module) -> None:
    """Name the parts of a vistrail's value, for `params=`. An empty name takes one away."""
    values = [item for item in module["functions"] if item["name"] == action.port]
    function: Module = next(iter(values[action.place :]), {})
    names = [text.strip() for text in action.texts]
    if "types" not in function or is_code(function) or len(names) != len(function["params"]):
        message = f"{title(module)} has no such value of {action.port[:80]} to give an alias"
        raise VtError(message, "bad-parameter", "Set a value first, and name each of its parts.")
    if wrong := [name for name in names if not re.fullmatch(r"[\w -]{0,80}", name)]:
        remedy = "Use letters, digits, spaces, _ and -."
        raise VtError(f"{wrong[0][:80]!r} cannot be an alias", "bad-parameter", remedy)
    function.pop("aliases", None)
    function |= {"aliases": names} if any(names) else {}


def _stored_text(text: str, kind: str) -> str:
    if kind == "Color":
        return str(from_form(Parameter(name="", type="color"), text))
    if kind in ("List", "Dictionary", VARIANT):
        return literal(text)
    return text.strip() if kind in ("Integer", "Float", "Boolean") else unix_lines(text)


def _value(action: Action, port: Port) -> object:
    form = next(iter(port.forms), "literal")
    parameter = Parameter(name=action.port, type=form)
    value = from_form(parameter, unix_lines(action.texts[0]))
    check_value(parameter, value, strictly=form != "literal")
    if port.choices and repr(value) not in port.choices:
        message = f"{action.port} cannot be {value!r:.60}"
        raise VtError(message, "bad-parameter", f"Choose one of {', '.join(port.choices)}.")
    return value


def _add_port(action: Action, edit: PipelineEdit, wiring: Wiring) -> None:
    module, name, kind = edit.module(action.module), action.port.strip(), action.type.strip()
    if not wiring.takes_ports(module):
        raise VtError(f"the ports of {title(module)} are fixed", "bad-port", "Use a PythonSource.")
    if not (name.isidentifier() and re.fullmatch(r"\w{1,80}", kind, re.ASCII)):
        message = f"{name[:80]!r} of type {kind[:80]!r} cannot be a port"
        raise VtError(message, "bad-port", "Give each as one word, as in Python.")
    taken = wiring.ports(module, f"{action.side}s").get(name)
    if taken and taken.declared:
        message = f'{title(module)} already has an {action.side} "{name}"'
        raise VtError(message, "bad-port", "Choose another name.")
    module.setdefault("ports", []).append(vistrails.new_port(name, action.side, kind))
