"""The ports of a pipeline's modules: their types, what is on them, and what could feed them."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import asdict, dataclass, field, replace
from typing import Any

from vt_publish.exploration.graphs import SOURCE, code_of
from vt_publish.sources import vistrails
from vt_publish.sources.edits import junctions, no_such_port
from vt_publish.workflows.pipelines import Module, Pipeline
from vt_publish_server.service.building.palette import Shelf, key_of

VARIANT = "Variant"

_SELF = "self"
_OPEN = ("Any", VARIANT, "List", "vtkObject")
_WITH_OWN_PORTS = ("List", "Tuple", "Untuple", "StringFormat")  # Besides those with code.
# How a value of each of a vistrail's types is typed in.
_FORMS = {
    "Integer": "int",
    "Float": "float",
    "Boolean": "bool",
    "Color": "color",
    **dict.fromkeys(("String", "File", "Path", "Directory", "OutputPath"), "str"),
    **dict.fromkeys(("List", "Dictionary", VARIANT), "literal"),
}


@dataclass(frozen=True, slots=True, kw_only=True)
class Port:
    type: str
    forms: list[str] = field(default_factory=list)  # One for each part of a value, if it takes any.
    choices: list[str] = field(default_factory=list)
    default: str = ""
    required: bool = False
    many: bool = False  # It takes several values and connections.
    own: bool = False  # The author added it to this module.
    declared: bool = True  # Else it is known only from being in use.


class Wiring:
    """Without a shelf, it knows only the ports that the pipeline itself names."""

    def __init__(self, pipeline: Pipeline, shelf: Shelf | None) -> None:
        self._shelf, self.is_vistrail = shelf or Shelf(), "dialect" in pipeline
        self._modules = {module["id"]: module for module in pipeline["modules"]}
        self._into: dict[int, list[list[Any]]] = defaultdict(list)
        self._from: dict[int, list[list[Any]]] = defaultdict(list)
        for item in pipeline["connections"]:
            self._from[item[0]].append(item)
            self._into[item[2]].append(item)

    def ports(self, module: Module, side: str) -> dict[str, Port]:
        """`side` is "inputs" or "outputs"."""
        facts = self._facts(module)
        found = {name: self._port(port) for name, port in facts.get(side, {}).items()}
        anything = self._port({"type": VARIANT if self.is_vistrail else "Any"})
        if "pipeline" in module:
            found = dict.fromkeys(junctions(module["pipeline"], side), anything)
        for spec in (spec for spec in module.get("ports", ()) if spec["side"] == side[:-1]):
            kind = ",".join(map(vistrails.bare_type, spec["types"])) or VARIANT
            own = self._port({**spec, "type": kind, "default": ", ".join(spec.get("defaults", ()))})
            found.setdefault(spec["name"], replace(own, own=True, default=own.default.strip(", ")))
        used = self._used(module, side)
        if side == "inputs" and facts.get("numbered"):
            last = max((int(name) for name in used if name.isdecimal()), default=-1)
            found |= dict.fromkeys([*filter(str.isdecimal, used), str(last + 1)], anything)
        if side == "outputs" and _SELF in used and facts.get("product") in found:
            found.setdefault(_SELF, replace(found[facts["product"]], declared=False))
        unknown = replace(anything, declared=False, many=self.is_vistrail)
        return found | {name: unknown for name in used if name not in found}

    def port(self, module: Module, side: str, name: str) -> Port:
        ports = self.ports(module, side)
        if name not in ports:
            raise no_such_port(module, side, name, list(ports))
        return ports[name]

    def offers(self, module: Module, wanted: str) -> dict[str, Port]:
        """Its outputs. To a port that controls a module, it offers itself."""
        if self.is_vistrail and wanted == "Module":
            return {_SELF: Port(type=wanted)}
        return self.ports(module, "outputs")

    def fits(self, given: str, wanted: str) -> bool:
        if self.is_vistrail:
            return vistrails.fits(given, wanted, self._shelf.lineages)
        return wanted in self._shelf.lineages.get(given, [wanted])

    def downstream(self, number: int) -> set[int]:
        """A module and all that it feeds."""
        found, waiting = {number}, [number]
        while waiting:
            fresh = {item[2] for item in self._from[waiting.pop()]} - found
            found |= fresh
            waiting += fresh
        return found

    def types_of(self, port: Port, function: dict[str, Any] | None) -> list[str]:
        """Of the parts of a vistrail's value. A stored one keeps its own, unless too narrow."""
        declared = port.type.split(",")
        if function is None:
            return declared
        stored = [vistrails.bare_type(kind) for kind in function.get("types", ())]
        is_wider = (stored, declared) == (["Integer"], ["Float"]) or (
            declared == [VARIANT] and stored in (["Integer"], ["Float"], ["String"], ["List"])
        )
        return declared if is_wider and port.declared else stored

    def takes_ports(self, module: Module) -> bool:
        is_open = module["name"] in _WITH_OWN_PORTS or self._has_code(module)
        return self.is_vistrail and "pipeline" not in module and (is_open or "ports" in module)

    def inspect(self, module: Module) -> dict[str, Any]:
        """`sources` has, for each type of input, the outputs that fit it and make no cycle."""
        facts, inputs = self._facts(module), self.ports(module, "inputs")
        code = code_of(module) if self._has_code(module) else None
        inputs = {name: port for name, port in inputs.items() if code is None or name != SOURCE}
        barred = self.downstream(module["id"])
        others = [other for number, other in self._modules.items() if number not in barred]
        return {
            **{key: module.get(key, "") for key in ("id", "name", "package", "label", "kind")},
            **{key: facts.get(key, "") for key in ("doc", "problem")},
            "code": code,
            "takes_ports": self.takes_ports(module),
            "is_vistrail": self.is_vistrail,
            "inputs": [self._input(module, name, port) for name, port in inputs.items()],
            "outputs": [
                {"name": name, **asdict(port)}
                for name, port in self.ports(module, "outputs").items()
            ],
            "sources": self._sources(others, {port.type for port in inputs.values()}),
        }

    def _sources(self, modules: list[Module], types: set[str]) -> dict[str, list[dict[str, Any]]]:
        """A match is `sure` if neither port takes just anything."""
        outputs = {item["id"]: self.ports(item, "outputs") for item in modules}
        return {
            wanted: [
                {"module": number, "port": name, "sure": not {port.type, wanted} & {*_OPEN}}
                for number, ports in outputs.items()
                for name, port in (
                    self.offers(self._modules[number], wanted) if wanted == "Module" else ports
                ).items()
                if self.fits(port.type, wanted)
            ]
            for wanted in types
        }

    def _input(self, module: Module, name: str, port: Port) -> dict[str, Any]:
        functions = [item for item in module["functions"] if item["name"] == name]
        values = [self._value(port, item) for item in functions]
        if name == "value" and "variable" in module:
            values = [{"texts": [module["variable"]["value"]], "forms": port.forms or ["str"]}]
        links = [item[:2] for item in self._into[module["id"]] if item[3] == name]
        return {"name": name, **asdict(port), "values": values, "links": links}

    def _value(self, port: Port, function: dict[str, Any]) -> dict[str, Any]:
        texts = function["params"]
        if self.is_vistrail:
            forms = [_FORMS.get(kind, "str") for kind in self.types_of(port, function)]
            aliases = function.get("aliases", [""] * len(texts))
            return {"texts": texts, "forms": forms, "aliases": aliases}
        forms = port.forms or ["literal"]
        text = texts[0] if len(texts) == 1 else f"({', '.join(texts)})"
        is_quoted = function.get("text") and forms == ["literal"]
        return {"texts": [repr(text) if is_quoted else text], "forms": forms}

    def _facts(self, module: Module) -> dict[str, Any]:
        return {} if "pipeline" in module else self._shelf.described.get(key_of(module), {})

    def _has_code(self, module: Module) -> bool:
        names = {*self._facts(module).get("inputs", ()), *(f["name"] for f in module["functions"])}
        return self.is_vistrail and SOURCE in names and "pipeline" not in module

    def _port(self, facts: dict[str, Any]) -> Port:
        kind = facts["type"]
        if not self.is_vistrail:
            return Port(**{"forms": ["literal"], **facts})
        forms = [_FORMS.get(part, "") for part in kind.split(",")]
        many = bool(facts.get("depth")) or kind == "List"
        return Port(
            type=kind,
            forms=forms if all(forms) else [],
            default=facts.get("default", ""),
            many=many,
        )

    def _used(self, module: Module, side: str) -> list[str]:
        if side == "outputs":
            return [item[1] for item in self._from[module["id"]]]
        fed = (item[3] for item in self._into[module["id"]])
        return [*(item["name"] for item in module["functions"]), *fed]
