"""The change from one pipeline to a second, applied to a third.

A change falls into pieces that are carried over whole or not at all: one module's parameter, or
modules and connections that were added and removed together. What finds no place is reported.
"""

from __future__ import annotations

import copy
import graphlib
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import quote

from vt_publish.exploration.comparison import Connection, GraphChange, namesakes, title
from vt_publish.exploration.graphs import SOURCE, code_of, is_code
from vt_publish.exploration.matching import match
from vt_publish.exploration.merging import merge
from vt_publish.workflows.pipelines import Module, Pipeline

_GATHERING = ("add", "head", "insert")
_TAKEN_WHOLE = ("variable", "internal_version", "label")


class _NoPlace(Exception):
    """Why a piece cannot be carried over."""


@dataclass(slots=True)
class _Rewiring:
    removed: list[Module] = field(default_factory=list)
    added: list[Module] = field(default_factory=list)
    cut: list[Connection] = field(default_factory=list)
    joined: list[Connection] = field(default_factory=list)


class Analogy:
    """`known` pairs modules of `change.before` with those of `target`.

    `carried` names the pieces that are in `pipeline`; those named in `without` are left out.
    """

    def __init__(
        self,
        change: GraphChange,
        target: Pipeline,
        known: Mapping[int, int],
        without: Collection[str] = (),
    ) -> None:
        self.change, self.without = change, without
        self.matches = match(change.before, target, known)
        self.pipeline = copy.deepcopy(target)
        self.added: dict[int, int] = {}  # The ids that the second pipeline's new modules got.
        self.carried: list[str] = []
        self.skipped: list[str] = []
        self._modules: dict[int, Module] = {item["id"]: item for item in self.pipeline["modules"]}
        self._ports = self._port_names()
        self._next = max([*self._modules, *change.new], default=0) + 1
        for old, new in change.shared():
            self._set_parameters(old, new)
        for rewiring in _rewirings(change):
            self._attempt(self._describe(rewiring), self._rewire, rewiring)
        self.pipeline["modules"] = list(self._modules.values())

    def _attempt(self, name: str, carry: Any, *arguments: Any) -> None:
        try:
            if name in self.without:
                raise _NoPlace("the pipeline would not be valid")
            carry(*arguments)
            self.carried.append(name)
        except _NoPlace as reason:
            self.skipped.append(f"{name}: {reason}")

    def _counterpart(self, number: int) -> Module:
        if self.matches.get(number) not in self._modules:
            raise _NoPlace(f"nothing matches {title(self.change.old[number])}")
        return self._modules[self.matches[number]]

    def _port_names(self) -> dict[tuple[int, int, str], str]:
        """What the target calls a module's port, by module, side and the first pipeline's name."""
        between = defaultdict(list)
        for item in self.pipeline["connections"]:
            between[item[0], item[2]].append(item)
        names: dict[tuple[int, int, str], str] = {}
        for source, out, target, into in self.change.before["connections"]:
            twins = between.get((self.matches.get(source), self.matches.get(target)), [])
            if len(twins) == 1:
                names |= {(source, 0, out): twins[0][1], (target, 1, into): twins[0][3]}
        return names

    # Parameters

    def _set_parameters(self, old: Module, new: Module) -> None:
        before, after = _parts(old), _parts(new)
        for key in {**before, **after}:
            if _plain(before.get(key)) != _plain(after.get(key)):
                name = f"set {key[1] or key[0]} of {title(old)}"
                self._attempt(name, self._set, old, new, key, before.get(key), after.get(key))

    def _set(self, old: Module, new: Module, key: tuple[str, str], was: Any, now: Any) -> None:
        module, (group, name) = self._counterpart(old["id"]), key
        have = _parts(module).get(key)
        if group == "pipeline":
            now = self._inside(was, now, have)
        elif name == SOURCE and was and now and have and is_code(now[0]):
            now = _with_merged_code(now[0], *map(code_of, (old, new, module)))
        elif group == "functions":
            now = _merged_functions(was or [], now or [], have or [])
        if group in ("functions", "ports"):
            items = module.get(group, [])
            at = next((i for i, item in enumerate(items) if _key(group, item) == key), len(items))
            rest = [item for item in items[at:] if _key(group, item) != key]
            module[group] = [*items[:at], *copy.deepcopy(now or []), *rest]
        else:
            holder, entry = (module.setdefault(group, {}), name) if name else (module, group)
            holder.pop(entry, None)
            holder.update({} if now is None else {entry: now})
        if group != "functions" and not module.get(group, True):
            del module[group]

    def _inside(self, was: Pipeline | None, now: Pipeline | None, have: Any) -> Pipeline:
        if not (was and now and have):
            raise _NoPlace("its counterpart is no group")
        inner = Analogy(GraphChange(was, now, namesakes(was, now)), have, namesakes(was, have))
        self.skipped += inner.skipped
        return inner.pipeline

    # Modules and connections

    def _describe(self, rewiring: _Rewiring) -> str:
        old, new = self.change.old, self.change.new
        steps = [
            *(f"remove {title(module)}" for module in rewiring.removed),
            *(f"add {title(module)}" for module in rewiring.added),
        ] or [
            *(f"disconnect {title(old[c[0]])} from {title(old[c[2]])}" for c in rewiring.cut),
            *(f"connect {title(new[c[0]])} to {title(new[c[2]])}" for c in rewiring.joined),
        ]
        return ", ".join(steps)

    def _rewire(self, rewiring: _Rewiring) -> None:
        gone = {self._counterpart(module["id"])["id"] for module in rewiring.removed}
        ids = {
            module["id"]: module["id"] if module["id"] not in self._modules else self._new_id()
            for module in rewiring.added
        }
        connections = [list(item) for item in self.pipeline["connections"]]
        feeders, vacated = self._cut(rewiring, connections)

        def end(number: int, side: int, port: str) -> list[Any]:
            if number in ids:
                return [ids[number], port]
            old = self.change.back[number]
            if side == 0 and (old, port) in feeders:
                return list(feeders[old, port])
            return [self._counterpart(old)["id"], self._ports.get((old, side, port), port)]

        new = [[*end(c[0], 0, c[1]), *end(c[2], 1, c[3])] for c in rewiring.joined]
        lost = [c for c in connections if gone.intersection(c[::2])]
        heirs = _heirs(rewiring, self.matches, ids)
        for item in lost:  # The target's own connections pass to a module's replacement.
            if len(heirs) != 1:
                raise _NoPlace(f"other modules use {title(self._modules[min(gone & {*item})])}")
            item[::2] = [heirs.get(number, number) for number in item[::2]]
        ousted = [
            item
            for item in connections
            if item not in new and item[2:] in [c[2:] for c in new] and not self._gathers(item[3])
        ]
        gone |= _drop(ousted, connections, new)
        for item in new:
            if item not in connections:  # In its predecessor's place, since order can count.
                connections.insert(vacated.get((item[2], item[3]), len(connections)), item)
        if not rewiring.added and not gone and connections == self.pipeline["connections"]:
            raise _NoPlace("there is nothing to change")
        _refuse_cycles(connections)
        self.pipeline["connections"] = connections
        self.added |= ids
        self._modules = {id: item for id, item in self._modules.items() if id not in gone}
        for module in rewiring.added:
            self._modules[ids[module["id"]]] = copy.deepcopy(module) | {"id": ids[module["id"]]}

    def _cut(
        self, rewiring: _Rewiring, connections: list[list[Any]]
    ) -> tuple[dict[tuple[int, str], Any], dict[tuple[int, str], int]]:
        """Remove the counterparts of the cut connections. Gives stand-ins, and the places freed.

        Where the target feeds such a port from another module, that stands in for the source.
        """
        feeders, vacated = {}, {}
        for source, out, target, into in rewiring.cut:
            port = [self.matches.get(target), self._ports.get((target, 1, into), into)]
            feeding = [item for item in connections if item[2:] == port]
            same = [item for item in feeding if item[0] == self.matches.get(source)]
            if not same and len(feeding) == 1 and rewiring.joined and source in self.change.pairs:
                same = feeding
                feeders[source, out] = feeding[0][:2]
            for item in same[:1]:
                vacated[item[2], item[3]] = connections.index(item)
                connections.remove(item)
        return feeders, vacated

    def _gathers(self, port: str) -> bool:
        """Whether a port seems to take several connections. Only a vistrail's can."""
        graphs = (self.change.before, self.change.after, self.pipeline)
        ends = ([c[2] for c in graph["connections"] if c[3] == port] for graph in graphs)
        is_shared = any(len(modules) > len(set(modules)) for modules in ends)
        return "dialect" in self.pipeline and (is_shared or port.lower().startswith(_GATHERING))

    def _new_id(self) -> int:
        self._next += 1
        return self._next - 1


def _heirs(rewiring: _Rewiring, matches: dict[int, int], ids: dict[int, int]) -> dict[int, int]:
    """The new id for the old one, if the piece replaces one module by one other."""
    if len(rewiring.removed) == len(rewiring.added) == 1:
        return {matches[rewiring.removed[0]["id"]]: ids[rewiring.added[0]["id"]]}
    return {}


def _drop(ousted: list[list[Any]], connections: list[list[Any]], new: list[list[Any]]) -> set[int]:
    """Remove these connections. Gives the modules that were there only for them."""
    useless = set()
    for item in (waiting := list(ousted)):
        connections.remove(item)
        if all(other[0] != item[0] for other in (*connections, *new)):
            useless.add(item[0])
            waiting += [c for c in connections if c[2] == item[0] and c not in waiting]
    return useless


def _refuse_cycles(connections: list[list[Any]]) -> None:
    order: graphlib.TopologicalSorter[int] = graphlib.TopologicalSorter()
    for source, _, target, _ in connections:
        order.add(target, source)
    try:
        order.prepare()
    except graphlib.CycleError:
        raise _NoPlace("the modules would form a cycle") from None


def _rewirings(change: GraphChange) -> Iterator[_Rewiring]:
    """Edits belong together if they share a new or lost module, or an input of a kept one."""

    def touches(item: Connection, side: str, kept: Mapping[int, int]) -> set[object]:
        passing = {(side, number) for number in (item[0], item[2]) if number not in kept}
        target = item[2] if side == "old" else kept.get(item[2])
        return {*passing, *([("input", target, item[3])] if item[2] in kept else [])}

    edits: list[tuple[str, Any, set[Any]]] = [
        *(("removed", module, {("old", module["id"])}) for module in change.removed),
        *(("added", module, {("new", module["id"])}) for module in change.added),
        *(("cut", item, touches(item, "old", change.pairs)) for item in change.cut),
        *(("joined", item, touches(item, "new", change.back)) for item in change.joined),
    ]
    sharing = defaultdict(list)
    for index, (_, _, keys) in enumerate(edits):
        for key in keys:
            sharing[key].append(index)
    seen: set[int] = set()
    for first in (index for index in range(len(edits)) if index not in seen):
        group = [first]
        for index in group:
            seen.add(index)
            group += [other for key in edits[index][2] for other in sharing.pop(key, ())]
        rewiring = _Rewiring()
        for index in sorted(set(group)):
            getattr(rewiring, edits[index][0]).append(edits[index][1])
        yield rewiring


def _key(group: str, item: dict[str, Any]) -> tuple[str, str]:
    return group, f"{item['side']} port {item['name']}" if group == "ports" else item["name"]


def _parts(module: Module) -> dict[tuple[str, str], Any]:
    """All that can be set on a module, by where it is kept and its name there."""
    parts: dict[tuple[str, str], Any] = {}
    for group in ("ports", "functions"):
        for item in module.get(group, ()):
            parts.setdefault(_key(group, item), []).append(item)
    for name, value in module.get("control_parameters", {}).items():
        parts["control_parameters", name] = value
    return parts | {(key, ""): module[key] for key in (*_TAKEN_WHOLE, "pipeline") if key in module}


def _plain(part: Any) -> Any:
    """Without the spelling of types, which upgrades change."""
    if not isinstance(part, list):
        return part
    return [
        {**item, "types": [name.split(":")[:2][-1] for name in item.get("types", ())]}
        for item in part
    ]


def _merged_functions(was: list[Any], now: list[Any], have: list[Any]) -> list[Any]:
    if _plain(have) == _plain(was):
        return now
    if max(len(was), len(now), len(have)) > 1:  # A list of calls, such as a curve's points.
        dropped = [item for item in _plain(was) if item not in _plain(now)]
        kept = [item for item in have if _plain([item])[0] not in dropped]
        known = _plain([*was, *kept])
        return [*kept, *(item for item in now if _plain([item])[0] not in known)]
    if was and now and have and len({len(side[0]["params"]) for side in (was, now, have)}) == 1:
        values = zip(was[0]["params"], now[0]["params"], have[0]["params"], strict=True)
        return [{**now[0], "params": [own if new == old else new for old, new, own in values]}]
    return now


def _with_merged_code(function: dict[str, Any], *codes: str) -> list[Any]:
    old, new, other = (code.split("\n") for code in codes)
    lines, lost = merge(old, new, other)
    if lost:
        raise _NoPlace(f"its counterpart's code has no place for: {lost[0]}")
    return [{**function, "params": [quote("\n".join(lines))]}]
