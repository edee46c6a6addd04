"""A vistrail's pipeline as a dataflow graph, so that its modules are cached like any others.

Each top-level module that is sure to run is a node, whose value is all its outputs. A module that
runs only when a controller says so belongs to the controller's node, and a group is one node.

Objects are shared, never copied. So where a module may change what another one also holds, they
are *tied*: each follows the earlier ones that may change it, and all are computed together.
"""

from __future__ import annotations

import functools
import json
import os
from collections import Counter
from typing import Any

from ...runtime.flow.graphs import VALUE, Graph, Node, Source, Spec
from ...runtime.flow.steps import Compiled
from ...runtime.values import Refused
from . import constants, packages, parameters, scripts
from .calls import Outputs, Surroundings
from .evaluating import Scope, group_kind
from .modules import OUTER_PIPE, Feed, Module, Pipeline, upstream
from .running import Execution, Unit

_AFTER = "after"  # A link that only puts two nodes in order.


def compile_graph(
    wanted: dict[str, Any], params: dict[str, Any], request: dict[str, Any]
) -> Compiled:
    pipeline = _first_that_loads([wanted["pipeline"], *wanted["upgrades"]], params)
    project = request["view"][1] if request["view"] else request["project"]
    surroundings = Surroundings(wanted["mirrors"], os.path.join(project, wanted["private"]))
    scope, certain = Scope(surroundings), _certain(pipeline)
    nodes: dict[Module, Node] = {}
    units: dict[Node, Unit] = {}
    for module in (module for module in pipeline.modules if module in certain):
        unit = Unit(upstream([module], lambda feed: feed.source not in certain))
        nodes[module] = _node(unit, nodes, scope)
        units[nodes[module]] = unit
    _tie(units)
    graph = Graph(list(units))
    for module in (module for module in pipeline.outputs if module in nodes):
        nodes[module].spec.outputs[OUTER_PIPE] = Any
        graph.outputs[module.text("name") or ""] = Source(nodes[module], OUTER_PIPE)
    owners = {f"module_{m.id}": str(node.id) for node, unit in units.items() for m in unit.modules}
    notes = {
        "graph": wanted["pipeline"],
        "variables": owners,
        "borrowed": ["fissix"],
        "uncached": ["DownloadFile"] * bool(surroundings.checked),
    }
    return Compiled(graph, notes, functools.partial(Execution, units, scope))


def _first_that_loads(candidates: list[dict[str, Any]], params: dict[str, Any]) -> Pipeline:
    """The stored version, so that its ids hold; failing that, one of the file's own upgrades."""
    refusals = []
    for stored in candidates:
        data = json.loads(json.dumps(stored))
        try:
            packages.check_installed(data)
            parameters.fill(data, params)
            return Pipeline(data, group_kind)
        except Refused as refusal:
            refusals.append(refusal)
    raise refusals[0]


def _certain(pipeline: Pipeline) -> set[Module]:
    """A module in a loop gets its other inputs beforehand. A branch may never need them."""
    found = set(pipeline.sinks)
    looped: set[Module] = set()
    for module in reversed(pipeline.modules):
        for feed in module.feeds if module in found or module in looped else ():
            if not feed.is_control:
                found.add(feed.source)
            elif feed.input == "FunctionPort":
                looped.add(feed.source)
    return found


def _node(unit: Unit, nodes: dict[Module, Node], scope: Scope) -> Node:
    module = unit.modules[-1]
    sources = _sources(unit.modules, nodes)
    places = {m: f"in {n}" for n, m in enumerate(sources)} | {m: m.id for m in unit.modules[:-1]}
    parts = [part for own in unit.modules for part in own.parts()]

    def compute(inputs: dict[str, Any]) -> Outputs:
        scope.done.update((source, inputs[str(n)]) for n, source in enumerate(sources))
        try:
            return scope.outputs(module)
        finally:
            for known in (*sources, module):
                scope.done.pop(known, None)

    spec = Spec(
        module.name,
        compute,
        {},
        {VALUE: Any},
        open_ended=True,
        cache=all(p.kind.cache and p.controls.get("cache", "").lower() != "false" for p in parts),
        package=module.package,
        text="\n\n".join(filter(None, map(scripts.source_of, parts))),
    )
    facts = [
        [_facts(own, places) for own in unit.modules],
        [part.kind.outlook(part, scope.surroundings, part is module) for part in parts],
    ]
    links = {str(n): Source(nodes[source], VALUE) for n, source in enumerate(sources)}
    return Node(module.id, spec, {"facts": json.dumps(facts, sort_keys=True)}, links)


def _sources(own: list[Module], nodes: dict[Module, Node]) -> list[Module]:
    """The nodes that these modules draw on, also to run a controlled module once more."""
    feeds = [feed for module in own for feed in module.feeds]
    for feed in feeds:
        if feed.input == "FunctionPort" and feed.source in nodes:
            feeds += feed.source.feeds
    return list(dict.fromkeys(feed.source for feed in feeds if feed.source in nodes))


def _facts(module: Module, places: dict[Module, Any]) -> list[Any]:
    """All that its outputs depend on, without its own id, which changes from version to version."""
    data = {key: part for key, part in module.data.items() if key not in ("id", "version")}
    feeds = [[places[f.source], f.output, f.input, f.excess, f.offered.type] for f in module.feeds]
    always_set = () if module.depth else module.specs["output"]
    return [data, feeds, sorted(module.wanted.difference(always_set))]


def _tie(units: dict[Node, Unit]) -> None:
    branches = Counter(module for unit in units.values() for module in unit.modules[:-1])
    for circle in _circles(units):
        changers = {
            node
            for node in circle
            if units[node].mutates or any(branches[m] > 1 for m in units[node].modules)
        }
        latest = None
        for node in circle if changers else ():
            node.spec.tied = True
            node.links.update({_AFTER: Source(latest, VALUE)} if latest else {})
            latest = node if node in changers else latest


def _circles(units: dict[Node, Unit]) -> list[list[Node]]:
    """The sets of nodes that can reach one mutable object, or that share a branch, in order."""
    holders: dict[Module, list[Node]] = {}
    for node, unit in units.items():
        held = [feed.source for own in unit.modules for feed in own.feeds if _is_mutable(feed)]
        for module in dict.fromkeys([*held, *unit.modules[:-1]]):
            holders.setdefault(module, []).append(node)
    circles: dict[Node, set[Node]] = {}

    def join(members: list[Node]) -> None:
        *others, largest = sorted((circles.setdefault(n, {n}) for n in members), key=len)
        for circle in (circle for circle in others if circle is not largest):
            largest |= circle
            circles.update(dict.fromkeys(circle, largest))

    for members in (members for members in holders.values() if len(members) > 1):
        join(members)
    for node, unit in units.items():  # What a member passes on may be the shared object.
        if node in circles:
            join([node, *holders.get(unit.modules[-1], ())])
    ordered: dict[int, list[Node]] = {}
    for node in (node for node in units if node in circles):
        ordered.setdefault(id(circles[node]), []).append(node)
    return list(ordered.values())


def _is_mutable(feed: Feed) -> bool:
    port = feed.offered
    is_plain = set(port.type.split(",")).issubset(constants.IMMUTABLE) and not port.depth
    return feed.is_control or not is_plain
