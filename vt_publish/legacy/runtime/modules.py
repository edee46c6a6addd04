"""A stored pipeline with everything settled that can be known before it runs: each module's kind,
the types of the ports of groups, and how deep each connection loops.
"""

from __future__ import annotations

import graphlib
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from ...runtime.flow import registry
from ...runtime.flow.graphs import nearest
from ...runtime.values import Refused
from . import constants, packages
from .kinds import PREFIX, VARIANT, Kind, Port

PIPE, OUTER_PIPE = "InternalPipe", "ExternalPipe"
SELF = "self"


@dataclass(eq=False)
class Feed:
    """A connection. With a positive `excess` its target loops; a negative one wraps the value."""

    source: Module
    output: str
    target: Module
    input: str
    excess: int = 0

    @property
    def is_control(self) -> bool:
        return self.input in self.target.kind.controls

    @property
    def offered(self) -> Port:
        """The source's port, deeper by the source's own loops."""
        port = self.source.output(self.output) or Port()
        return port._replace(depth=port.depth + self.source.depth)


class Module:
    def __init__(
        self, data: dict[str, Any], package: registry.Package, kind: Kind, within: str
    ) -> None:
        self.data, self.package, self.kind = data, package, kind
        self.id, self.name = data["id"], kind.name.rpartition("|")[2]
        self.place = f"module {self.id}{within}"
        self.label = f"{self.name} ({self.place})"
        self.functions: list[dict[str, Any]] = data["functions"]
        self.controls: dict[str, str] = data.get("control_parameters", {})
        self.specs: dict[str, dict[str, Port]] = {"input": {}, "output": {}}
        for spec in data.get("ports", ()):
            self.specs[spec["side"]][spec["name"]] = _port(spec)
        self.settled: dict[str, Port] = {}  # The pipes of an InputPort or OutputPort.
        self.inner: Pipeline | None = None
        self.feeds: list[Feed] = []
        self.uses: list[Feed] = []
        self.wanted: set[str] = set()
        self.depth = 0

    def input(self, name: str) -> Port | None:
        return self._port(name, self.kind.inputs, "input", self.kind.other_inputs)

    def output(self, name: str) -> Port | None:
        return self._port(name, self.kind.outputs, "output", self.kind.other_outputs)

    def _port(
        self,
        name: str,
        listed: Mapping[str, Port],
        side: str,
        others: Callable[[str], Port | None] | None,
    ) -> Port | None:
        own = self.settled.get(name) or listed.get(name) or self.specs[side].get(name)
        return own or (others(name) if others else None)

    def own_output(self, name: str) -> str:
        """ "self" means the module's product, if it has one."""
        return self.kind.product if name == SELF and self.output(self.kind.product) else name

    def text(self, port: str) -> str | None:
        """The first constant on a port, as it is stored."""
        texts = (text for item in self.functions if item["name"] == port for text in item["params"])
        return next(texts, None)

    def is_a(self, name: str) -> bool:
        return self.name == name and self.package.identifier == f"{PREFIX}basic" and not self.inner

    def parts(self) -> Iterator[Module]:
        """Itself, and every module inside it."""
        yield self
        for module in self.inner.modules if self.inner else ():
            yield from module.parts()


class Pipeline:
    """`modules` are in an order that can run. `group` makes the kind of a group."""

    def __init__(
        self, data: dict[str, Any], group: Callable[[str, Pipeline], Kind], within: str = ""
    ) -> None:
        kinds, by_id = packages.upgrade(data), {}
        for item in data["modules"]:
            by_id[item["id"]] = (
                _group(item, group, within)
                if "pipeline" in item
                else Module(item, *kinds[item["id"]], within)
            )
        for source, output, target, into in data["connections"]:
            for absent in {source, target} - by_id.keys():
                message = f"a connection leads to module {absent}{within}, which does not exist"
                raise Refused(message, "bad-workflow", "Choose another version of the file.")
            _connect(Feed(by_id[source], by_id[source].own_output(output), by_id[target], into))
        self.modules = _in_order(list(by_id.values()))
        self.sinks = [module for module in by_id.values() if not module.uses]
        self.inputs = [module for module in by_id.values() if module.is_a("InputPort")]
        self.outputs = [module for module in by_id.values() if module.is_a("OutputPort")]
        for module in self.inputs:
            module.settled = dict.fromkeys((PIPE, OUTER_PIPE, "Default"), _taken(module))
        for module in self.modules:
            _check_ports(module)
            _settle_depth(module)


def excess(given: Port, taken: Port) -> int:
    """A List counts as one level, except opposite a Variant."""
    offered = given.depth + (given.type == "List" and taken.type != VARIANT)
    return offered - taken.depth - (taken.type == "List" and given.type != VARIANT)


def upstream(modules: list[Module], follows: Callable[[Feed], bool]) -> list[Module]:
    """These modules and those that feed them, each after all of its own sources."""
    order: list[Module] = []
    seen: set[Module] = set()
    waiting = [(module, False) for module in reversed(modules)]
    while waiting:
        module, is_ready = waiting.pop()
        if is_ready:
            order.append(module)
        elif module not in seen:
            seen.add(module)
            waiting.append((module, True))
            waiting += [(feed.source, False) for feed in reversed(module.feeds) if follows(feed)]
    return order


def _group(data: dict[str, Any], group: Callable[[str, Pipeline], Kind], within: str) -> Module:
    where = f"{data['name']} (module {data['id']}{within})"
    if data.get("missing"):
        remedy = "Open the vistrail where the subworkflow is installed, and save it as a .vt file."
        raise Refused(f"the subworkflow {where} is not in the file", "missing-package", remedy)
    inner = Pipeline(data["pipeline"], group, f" in module {data['id']}{within}")
    module = Module(data, packages.find(f"{PREFIX}basic"), group(data["name"], inner), within)
    module.inner = inner
    return module


def _connect(feed: Feed) -> None:
    feed.target.feeds.append(feed)
    feed.source.uses.append(feed)
    feed.source.wanted.update([] if feed.is_control else [feed.output])


def _in_order(modules: list[Module]) -> list[Module]:
    sources = {module: [feed.source for feed in module.feeds] for module in modules}
    try:
        graphlib.TopologicalSorter(sources).prepare()
    except graphlib.CycleError as error:
        names = " -> ".join(module.label for module in error.args[1])
        message = f"the modules form a cycle: {names}"
        raise Refused(message, "bad-workflow", "Remove a connection.") from None
    return upstream([module for module in modules if not module.uses], lambda feed: True)


def _check_ports(module: Module) -> None:
    names = [*(item["name"] for item in module.functions), *(feed.input for feed in module.feeds)]
    sides = (
        ("input", names, module.input, module.kind.inputs),
        ("output", sorted(module.wanted - {SELF}), module.output, module.kind.outputs),
    )
    for side, used, find, listed in sides:
        for name in (name for name in used if find(name) is None):
            remedy = nearest(name, [*listed, *module.specs[side]], f"{side}s")
            raise Refused(f'{module.label} has no {side} "{name}"', "bad-workflow", remedy)


def _taken(module: Module) -> Port:
    """What an InputPort stands for: the shallowest port that it feeds, of a real type if any is."""
    ports = [feed.target.input(feed.input) for feed in module.uses if not feed.is_control]
    typed = [port for port in ports if port and port[:2] != (VARIANT, 0)]
    best = min(typed, key=lambda port: port.depth + (port.type == "List"), default=Port())
    return Port(best.type, best.depth)


def _settle_depth(module: Module) -> None:
    if module.is_a("OutputPort"):
        piped = (feed.offered for feed in module.feeds if feed.input == PIPE)
        module.settled = dict.fromkeys((PIPE, OUTER_PIPE), Port(*next(piped, Port())[:2]))
    for feed in (feed for feed in module.feeds if not feed.is_control):
        feed.excess = excess(feed.offered, module.input(feed.input) or Port())
        if module.is_a("InputPort"):
            feed.excess = min(feed.excess, 0)
        module.depth = max(module.depth, feed.excess)


def _port(spec: dict[str, Any]) -> Port:
    types = [constants.bare_type(name) for name in spec.get("types") or [VARIANT]]
    texts, default = spec.get("defaults") or [""], None
    if all(texts):
        try:
            values = tuple(map(constants.parse, texts, types))
            default = values[0] if len(values) == 1 else values
        except ValueError:  # The original ignores it too, until it is needed.
            pass
    return Port(",".join(types), spec.get("depth") or 0, default)
