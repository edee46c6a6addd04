"""The change from one pipeline to a second, applied to a third.

Each of its `pieces` is carried over whole or not at all. What finds no place is reported, and what
the third pipeline has already is passed over.
"""

from __future__ import annotations

import copy
import graphlib
from collections import defaultdict
from collections.abc import Callable, Collection, Mapping
from typing import Any
from urllib.parse import quote

from vt_publish.exploration.comparison import GraphChange, inputs, namesakes, title
from vt_publish.exploration.graphs import SOURCE, code_of, is_code, settings_of
from vt_publish.exploration.matching import match
from vt_publish.exploration.merging import merge
from vt_publish.exploration.pieces import (
    Rewiring,
    merged_functions,
    part_key,
    parts_of,
    plain,
    rewirings,
)
from vt_publish.workflows.pipelines import Module, Pipeline

_GATHERING = ("add", "head", "insert")


class _NoPlace(Exception):
    """Why a piece cannot be carried over."""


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
        self.dropped: list[str] = []  # The target's own modules that the change left without use.
        self._modules: dict[int, Module] = {item["id"]: item for item in self.pipeline["modules"]}
        self._ports = self._port_names()
        self._next = max([*self._modules, *change.new], default=0) + 1
        for old, new in change.shared():
            self._set_parameters(old, new)
        kept = {new: self.matches[old] for old, new in change.pairs.items() if old in self.matches}
        twins = match(change.after, target, kept, same_kind=True) if change.added else kept
        for rewiring in rewirings(change):
            if not self._is_there(rewiring, twins):
                self._attempt(rewiring.describe(change), self._rewire, rewiring)
        for number, ports in change.reordered.items():
            for port in ports:
                name = f"reorder {port} of {title(change.new[number])}"
                self._attempt(name, self._reorder, number, port)
        self.pipeline["modules"] = list(self._modules.values())

    def _attempt(self, name: str, carry: Callable[..., None], *arguments: Any) -> None:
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
        before, after = parts_of(old), parts_of(new)
        own = (
            parts_of(self._modules[self.matches[old["id"]]])
            if old["id"] in self.matches
            else before
        )
        for key in {**before, **after}:
            if plain(after.get(key)) not in (plain(before.get(key)), plain(own.get(key))):
                name = f"set {key[1] or key[0]} of {title(old)}"
                self._attempt(name, self._set, old, new, key, before.get(key), after.get(key))

    def _set(self, old: Module, new: Module, key: tuple[str, str], was: Any, now: Any) -> None:
        module, (group, name) = self._counterpart(old["id"]), key
        have = parts_of(module).get(key)
        if group == "pipeline":
            now = self._inside(was, now, have)
        elif name == SOURCE and was and now and have and is_code(now[0]):
            now = _with_merged_code(now[0], *map(code_of, (old, new, module)))
        elif group == "functions":
            now = merged_functions(was or [], now or [], have or [])
        if group in ("functions", "ports"):
            items = module.get(group, [])
            at = next(
                (i for i, item in enumerate(items) if part_key(group, item) == key), len(items)
            )
            rest = [item for item in items[at:] if part_key(group, item) != key]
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
        self.dropped += inner.dropped
        if inner.skipped and not inner.carried:
            raise _NoPlace("nothing inside the group could be changed")
        return inner.pipeline

    # Modules and connections

    def _is_there(self, rewiring: Rewiring, twins: Mapping[int, int]) -> bool:
        """Whether the target has had this very edit. `twins` pairs the second pipeline with it."""
        taken = set(self.matches.values())

        def has(module: Module) -> bool:
            twin = self._modules.get(twins.get(module["id"], -1))
            if twin is None or twin["id"] in taken:
                return False
            return (settings_of(twin), code_of(twin)) == (settings_of(module), code_of(module))

        links = {(item[0], item[2]) for item in self.pipeline["connections"]}
        return (
            bool(rewiring.added)
            and all(map(has, rewiring.added))
            and all((twins.get(c[0]), twins.get(c[2])) in links for c in rewiring.joined)
            and all(module["id"] not in self.matches for module in rewiring.removed)
        )

    def _rewire(self, rewiring: Rewiring) -> None:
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
        useless = _drop(ousted, connections, new) - gone
        gone |= useless
        for item in new:
            if item not in connections:  # In its predecessor's place, since order can count.
                at = [place for place, other in enumerate(connections) if other[2:] == item[2:]]
                rest = at[vacated.get((item[2], item[3]), len(at)) :]
                connections.insert(rest[0] if rest else len(connections), item)
        if not rewiring.added and not gone and connections == self.pipeline["connections"]:
            raise _NoPlace("there is nothing to change")
        _refuse_cycles(connections)
        self.pipeline["connections"] = connections
        self.added |= ids
        self.dropped += [title(self._modules[number]) for number in sorted(useless)]
        self._modules = {id: item for id, item in self._modules.items() if id not in gone}
        for module in rewiring.added:
            self._modules[ids[module["id"]]] = copy.deepcopy(module) | {"id": ids[module["id"]]}
        for number, port in dict.fromkeys(item[2:] for item in rewiring.joined):
            self._arrange(number, port)

    def _reorder(self, number: int, port: str) -> None:
        if self._arrange(number, port) < 2:
            raise _NoPlace("its counterpart has other connections")

    def _arrange(self, number: int, port: str) -> int:
        """Put the counterparts of a port's connections in the second pipeline's order.

        Gives how many there are. The target's own connections keep their places.
        """
        ids = {new: self.matches.get(old) for old, new in self.change.pairs.items()} | self.added
        end = [ids.get(number), self._ports.get((self.change.back.get(number, -1), 1, port), port)]
        order = [ids.get(item[0]) for item in inputs(self.change.after)[number, port]]
        connections = self.pipeline["connections"]
        places = [at for at, item in enumerate(connections) if item[2:] == end and item[0] in order]
        items = sorted((connections[at] for at in places), key=lambda item: order.index(item[0]))
        for at, item in zip(places, items, strict=True):
            connections[at] = item
        return len(places)

    def _cut(
        self, rewiring: Rewiring, connections: list[list[Any]]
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
                vacated[item[2], item[3]] = feeding.index(item)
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


def _heirs(rewiring: Rewiring, matches: dict[int, int], ids: dict[int, int]) -> dict[int, int]:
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


def _with_merged_code(function: dict[str, Any], *codes: str) -> list[Any]:
    old, new, other = (code.split("\n") for code in codes)
    lines, lost = merge(old, new, other)
    if lost:
        raise _NoPlace(f"its counterpart's code has no place for: {lost[0]}")
    return [{**function, "params": [quote("\n".join(lines))]}]
