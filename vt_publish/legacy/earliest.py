"""The actions of schemas 0.3.0 and 0.3.1, where each kind of edit has elements of its own."""

from __future__ import annotations

import copy
from typing import Any

from vt_publish.legacy import elements
from vt_publish.legacy.parsing import Element, damaged, integer
from vt_publish.legacy.replaying import State, absent
from vt_publish.workflows.pipelines import Module


class Earliest(State):
    def __init__(self) -> None:
        super().__init__()
        self._modules: dict[int, Module] = {}

    def module(self, number: int) -> Module | None:
        module = self._modules.get(number)
        return module and {
            key: part for key, part in module.items() if part or key not in ("ports", "annotations")
        }

    def perform(self, action: Element) -> None:
        what = action.get("what", "")
        for item in action.iterchildren("*"):
            match what, item.tag:
                case _, "notes":
                    pass
                case "addModule", _:
                    module = elements.identity(item)
                    module |= {"functions": [], "location": elements.point(item)}
                    self._store(module["id"], module)
                case "deleteModule", _:
                    number = self._edit(item)["id"]
                    for link in self.links_of(number):
                        self.link(link, None)
                    self._store(number, None)
                case "addConnection", _:
                    self.link(
                        integer(item, "id"), [*_end(item, "source"), *_end(item, "destination")]
                    )
                case "deleteConnection", _:
                    self.link(integer(item, "connectionId"), None)
                case "moveModule", _:
                    if integer(item, "id") in self._modules:
                        module, step = self._edit(item, "id"), elements.point(item, ("dx", "dy"))
                        module["location"] = [
                            a + b for a, b in zip(module["location"], step, strict=True)
                        ]
                case _:
                    _change(what, item, self._edit(item))

    def _edit(self, item: Element, attribute: str = "moduleId") -> Module:
        """A copy of the module that takes its place, and may be changed."""
        if (number := integer(item, attribute)) not in self._modules:
            raise absent("module", number)
        module = copy.deepcopy(self._modules[number])
        self._store(number, module)
        return module

    def _store(self, number: int, module: Module | None) -> None:
        self.put(self._modules, number, module)
        self.touch(number)


def _end(item: Element, side: str) -> list[Any]:
    return [integer(item, f"{side}Id"), elements.port_name(item.get(f"{side}Port", ""))]


def _change(what: str, item: Element, module: Module) -> None:
    match what:
        case "changeParameter":
            _set_parameter(item, module["functions"])
        case "deleteFunction":
            if not 0 <= (place := integer(item, "functionId")) < len(module["functions"]):
                raise absent("function", place)
            del module["functions"][place]
        case "addModulePort" | "deleteModulePort":
            types = elements.signature_types(item.get("portSpec", ""))
            port = elements.port(item.get("portName", ""), item.get("portType", ""), types)
            module["ports"] = [
                other
                for other in module.get("ports", ())
                if (other["name"], other["side"]) != (port["name"], port["side"])
            ] + [port] * (what == "addModulePort")
        case "changeAnnotation" | "deleteAnnotation":
            annotations, key = module.setdefault("annotations", {}), item.get("key", "")
            annotations.pop(key, None)
            if key.strip() and what == "changeAnnotation":
                annotations[key] = item.get("value", "")
        case _:
            raise damaged(f'it is an action of the unknown kind "{what:.40}"')


def _set_parameter(item: Element, functions: list[dict[str, Any]]) -> None:
    """Both ids are places in lists, and a place past the end appends."""
    place, name = integer(item, "functionId"), item.get("function", "")
    if not 0 <= place < len(functions):
        place = len(functions)
        functions.append(elements.function(name, ()))
    if (position := integer(item, "parameterId", -1)) >= 0:
        old = functions[place]
        aliases = old.get("aliases", [""] * len(old["params"]))
        parameters = list(zip(old["params"], old["types"], aliases, strict=True))
        new = (item.get("value", ""), item.get("type", ""), item.get("alias", ""))
        parameters[position : position + 1] = [new]
        functions[place] = elements.function(old["name"], parameters)
