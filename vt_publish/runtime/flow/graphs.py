"""A wired workflow: modules with typed ports, and the connections between them.

A module computes one value, on its port "value". Its other output ports are parts of that value.
"""

from __future__ import annotations

import difflib
import inspect
import os
import types
import typing
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from ..values import Refused

VALUE = "value"
_UNIONS = (typing.Union, getattr(types, "UnionType", typing.Union))
_WIDER = {float: (int,), complex: (int, float)}


class Port(NamedTuple):
    type: Any = Any
    required: bool = True


@dataclass(eq=False)
class Spec:
    """A kind of module."""

    name: str
    compute: Callable[[dict[str, Any]], Any]
    inputs: dict[str, Port]
    outputs: dict[str, Any]  # Types by port.
    definition: Any = None  # What its signature covers: a function, a class or plain data.
    open_ended: bool = False  # It takes any input port.
    cache: bool = True
    persist: bool = False
    tied: bool = False  # Its value shares objects with others', so a stored copy feeds no module.
    programs: tuple[str, ...] = ()
    package: Any = None  # A `registry.Package`, unless it is the author's own.
    text: str = ""  # The code to publish, where `definition` is no function of the author's.

    def part(self, value: Any, port: str) -> Any:
        if port == VALUE:
            return value
        if port.isdecimal():
            return value[int(port)]
        return value[port] if isinstance(value, dict) else getattr(value, port)


class Source(NamedTuple):
    node: Node
    port: str


@dataclass(eq=False)
class Node:
    id: Any
    spec: Spec
    constants: dict[str, Any] = field(default_factory=dict)
    links: dict[str, Source] = field(default_factory=dict)
    group: tuple[str, ...] = ()  # The subworkflows that it lies in, outermost first.
    place: str = ""

    @property
    def label(self) -> str:
        return f"{self.spec.name} ({self.place or f'module {self.id}'})"


@dataclass(eq=False)
class Graph:
    nodes: list[Node] = field(default_factory=list)
    outputs: dict[str, Source] = field(default_factory=dict)

    def check(self) -> None:
        """Put the modules in an order that can run, or refuse with every fault at once."""
        if faults := [fault for node in self.nodes for fault in _faults(node)]:
            raise Refused(
                "; ".join(faults[:10]), "bad-workflow", "Nothing has run. Fix the wiring."
            )
        waiting = {node: {source.node for source in node.links.values()} for node in self.nodes}
        consumers = self.consumers()
        order = [node for node in self.nodes if not waiting[node]]
        for node in order:
            for consumer in dict.fromkeys(consumers[node]):
                waiting[consumer].discard(node)
                order += [] if waiting[consumer] else [consumer]
        if len(order) < len(self.nodes):
            path: dict[Node, None] = {}
            node = next(node for node in self.nodes if waiting[node])
            while node not in path:
                path[node] = None
                node = min(waiting[node], key=lambda item: str(item.id))
            loop = [*list(path)[list(path).index(node) :], node]
            names = " -> ".join(item.label for item in reversed(loop))
            raise Refused(
                f"the modules form a cycle: {names}", "bad-workflow", "Remove a connection."
            )
        places = {node: place for place, node in enumerate(self.nodes)}
        if any(places[s.node] > places[node] for node in self.nodes for s in node.links.values()):
            self.nodes = order

    def consumers(self) -> dict[Node, list[Node]]:
        found: dict[Node, list[Node]] = {node: [] for node in self.nodes}
        for node in self.nodes:
            for source in node.links.values():
                found[source.node].append(node)
        return found


def nearest(name: str, known: Iterable[str], noun: str) -> str:
    names = sorted(known)
    if close := difflib.get_close_matches(name, names, n=1):
        return f'Did you mean "{close[0]}"?'
    return f"The {noun} are: {', '.join(names[:20])}." if names else f"There are no {noun}."


def _faults(node: Node) -> Iterable[str]:
    spec, given = node.spec, {**node.constants, **node.links}
    for name in given:
        if name not in spec.inputs and not spec.open_ended:
            yield f'{node.label} has no input "{name}". {nearest(name, spec.inputs, "inputs")}'
    for name, port in spec.inputs.items():
        if name not in given and port.required:
            yield f'{node.label} lacks its input "{name}"'
    for name, value in node.constants.items():
        if name in spec.inputs and not fits(type(value), spec.inputs[name].type):
            wanted = type_name(spec.inputs[name].type)
            yield f"{node.label} wants {wanted} for {name}, not {value!r:.60}"
    for name, (source, port_name) in node.links.items():
        offered = source.spec.outputs
        if port_name not in offered:
            remedy = nearest(port_name, offered, "outputs")
            yield f'{source.label} has no output "{port_name}". {remedy}'
        elif name in spec.inputs and not fits(offered[port_name], spec.inputs[name].type):
            wanted, got = type_name(spec.inputs[name].type), type_name(offered[port_name])
            yield f"{node.label} wants {wanted} for {name}, but {source.label} gives {got}"


def fits(given: Any, wanted: Any) -> bool:
    """False only if no value of the one type can be of the other."""
    for mine, other in (
        (given, lambda part: fits(part, wanted)),
        (wanted, lambda part: fits(given, part)),
    ):
        if typing.get_origin(mine) in _UNIONS:
            return any(map(other, typing.get_args(mine)))
    kinds = [typing.get_origin(item) or item for item in (given, wanted)]
    if Any in kinds or not all(inspect.isclass(kind) for kind in kinds):
        return True
    first, second = (dict if hasattr(kind, "__total__") else kind for kind in kinds)  # TypedDict.
    try:
        related = issubclass(first, second) or issubclass(second, first)
    except TypeError:  # A protocol.
        return True
    if first is second is list and typing.get_args(given) and typing.get_args(wanted):
        return fits(typing.get_args(given)[0], typing.get_args(wanted)[0])
    is_path = issubclass(first, str) and issubclass(second, os.PathLike)
    is_number = (
        first.__module__ == "numpy" and second in (int, float) and first.__name__ != "ndarray"
    )
    return related or is_path or is_number or issubclass(first, _WIDER.get(second, ()))


def type_name(kind: Any) -> str:
    return kind.__name__ if inspect.isclass(kind) and not typing.get_args(kind) else str(kind)
