"""The add, change and delete operations of schemas from 0.5 on."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Protocol

from vt_publish.legacy import elements
from vt_publish.legacy.elements import MODULE_TAGS
from vt_publish.legacy.parsing import (
    MOST_IN_ONE,
    MOST_MODULES,
    MOST_NESTING,
    Element,
    damaged,
    integer,
    too_large,
)
from vt_publish.legacy.replaying import State, absent
from vt_publish.workflows.actions import Objects
from vt_publish.workflows.pipelines import Module, Pipeline, flatten

Key = tuple[str, int]

_KINDS = dict.fromkeys(MODULE_TAGS, "module")
_ESSENTIAL = ("module", "connection", "port", "function", "parameter", "portSpec")


class Bundle(Protocol):
    modules: int  # How many have been unfolded so far.

    def body(self, module: Module) -> Pipeline | None: ...


class Operations(State):
    def __init__(self, variables: dict[str, dict[str, str]], bundle: Bundle) -> None:
        super().__init__()
        self._variables, self._bundle = variables, bundle
        self._bodies: dict[Element, tuple[Objects, bool | None]] = {}
        self._live: dict[Key, tuple[Element, Key | None]] = {}  # With its parent.
        self._below: dict[Key | None, dict[Key, Element]] = {}
        self._lost: dict[int, bool] = {}  # The subworkflows whose bodies are not in the bundle.
        self._connections: dict[int, None] = {}  # That the action has touched.

    def perform(self, action: Element) -> None:
        self._connections.clear()
        for operation in action.iterchildren("add", "change", "delete"):
            kind = _kind(operation.get("what", ""))
            if operation.tag != "add":
                old = integer(operation, "objectId" if operation.tag == "delete" else "oldObjId")
                self._drop((kind, old))
            if operation.tag != "delete":
                if (element := operation.find("*")) is None:
                    raise damaged(f"it adds an empty {kind}")
                above = _kind(operation.get("parentObjType", ""))
                number = integer(operation, "parentObjId", -1)
                self._add(element, (above, number) if above and number >= 0 else None)
        for number in self._connections:
            found = self._live.get(("connection", number))
            self.link(number, elements.connection(self._children(found[0])) if found else None)

    def module(self, number: int) -> Module | None:
        if (found := self._live.get(("module", number))) is None:
            return None
        module = elements.module(found[0], self._children, self._variables)
        return module | {"missing": True} if number in self._lost else module

    def _add(self, element: Element, parent: Key | None) -> None:
        key = _key(element)
        self.put(self._live, key, (element, parent))
        self.put(self._below.setdefault(parent, {}), key, element)
        self._changed(key, parent)
        for below, child in list(self._below.get(key, {}).items()):
            if next(child.iterancestors()).tag not in ("add", "change"):  # Of an earlier namesake.
                self.put(self._below[key], below, None)
        for child in element.iterchildren("*"):
            if child.tag != "workflow":
                self._add(child, key)
        if key[0] == "module" and element.tag != "module":
            objects, is_lost = self._body(element)
            self.put(self._lost, key[1], is_lost)
            self.set_body(key[1], objects)

    def _drop(self, key: Key) -> None:
        if key not in self._live:
            if key[0] in _ESSENTIAL:
                raise absent(*key)
            return
        element, parent = self._live[key]
        self._changed(key, parent)
        self.put(self._live, key, None)
        self.put(self._below[parent], key, None)
        if key[0] == "module" and element.tag != "module":
            self.put(self._lost, key[1], None)
            self.set_body(key[1], {})

    def _changed(self, key: Key, parent: Key | None) -> None:
        """Note the module or connection that an object belongs to, at most two levels up."""
        above = self._live[parent][1] if parent in self._live else None
        for kind, number in filter(None, (key, parent, above)):
            if kind == "module":
                self.touch(number)
            elif kind == "connection":
                self._connections[number] = None

    def _children(self, element: Element) -> Iterable[Element]:
        return self._below.get(_key(element), {}).values()

    def _body(self, element: Element) -> tuple[Objects, bool | None]:
        """The objects inside a group or a subworkflow, and True if they are missing."""
        if element not in self._bodies:
            module = elements.identity(element)
            self._fill(module, element)
            self._bundle.modules += _size(module["pipeline"], 1)
            if self._bundle.modules > MOST_MODULES:
                raise too_large(f"groups and subworkflows hold more than {MOST_MODULES} modules")
            objects = flatten(module["pipeline"], f"{module['id']}/")
            self._bodies[element] = objects, module.get("missing")
        return self._bodies[element]

    def _fill(self, module: Module, element: Element) -> None:
        if module["kind"] == "abstraction":
            body = self._bundle.body(module)
            module |= (
                {"pipeline": body} if body else {"pipeline": elements.pipeline(), "missing": True}
            )
            return
        modules = []
        for item in (item for item in element.iterfind("workflow/*") if item.tag in MODULE_TAGS):
            modules.append(elements.module(item, iter, self._variables))
            if "kind" in modules[-1]:
                self._fill(modules[-1], item)
        links = sorted(element.iterfind("workflow/connection"), key=lambda i: integer(i, "id", 0))
        module["pipeline"] = elements.pipeline(
            modules, filter(None, map(elements.connection, links))
        )


def _size(pipeline: Pipeline, depth: int) -> int:
    """Subworkflows that each use the next one twice would otherwise fill the memory."""
    if depth > MOST_NESTING:
        raise too_large(f"groups and subworkflows lie more than {MOST_NESTING} deep")
    size = 0
    for module in pipeline["modules"]:
        size += 1 + (_size(module["pipeline"], depth + 1) if "pipeline" in module else 0)
        if size > MOST_IN_ONE:
            raise too_large(f"a group or subworkflow holds more than {MOST_IN_ONE} modules")
    return size


def _kind(name: str) -> str:
    return _KINDS.get(name, name)


def _key(element: Element) -> Key:
    """An object without an id, which no operation can name, gets a number of its own."""
    kind, number = _kind(str(element.tag)), integer(element, "id", -1)
    if number < 0 and kind in ("module", "connection"):
        raise damaged(f"the {kind} on line {element.sourceline} has no id")
    return kind, number if number >= 0 else -id(element)
