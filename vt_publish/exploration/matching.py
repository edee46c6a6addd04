"""Which module of one pipeline plays the part of which module of another.

Each pair starts from its own likeness. As in PageRank, a share of its score then comes from its
neighbours' scores, again and again until nothing moves. So of two alike modules the one in the
right place wins, and a module of another kind matches if all around it does.
"""

from __future__ import annotations

import operator
import re
from collections import defaultdict
from collections.abc import Mapping
from typing import NamedTuple

from vt_publish.errors import VtError
from vt_publish.workflows.pipelines import Module, Pipeline

Pair = tuple[int, int]
End = tuple[int, int]  # 0 for the one pipeline or 1 for the other, and a module's id.

MOST_PAIRS = 100_000
MOST_CONNECTION_PAIRS = 2_000_000
WEAKEST = 0.38  # A module of the same kind in a strange place has 0.4.

_DAMPING = 0.5  # The share that comes from the neighbours.
_SETTLED = 1e-3
_OTHER_PORT = 0.85  # What a connection counts for if one of its ports has another name.


class _Edge(NamedTuple):
    outgoing: bool
    port: str
    neighbour: int
    far_port: str


def kind(module: Module) -> tuple[str, str]:
    """VisTrails' modules have moved between domains, subpackages and namespaces."""
    _, is_old, rest = module["package"].rpartition("vistrails.")
    home = rest.partition(".")[0] if is_old else f"{rest}|{module['namespace']}"
    return home, module["name"]


def match(
    one: Pipeline, other: Pipeline, known: Mapping[int, int], *, same_kind: bool = False
) -> dict[int, int]:
    """Ids of `other` by ids of `one`, beginning with the `known`. Weak matches are left out."""
    taken = set(known.values())
    left = [module for module in one["modules"] if module["id"] not in known]
    right = [module for module in other["modules"] if module["id"] not in taken]
    edges = _edges(one), _edges(other)
    own = _likenesses(left, right, edges, same_kind=same_kind)
    scores = _spread(own, dict.fromkeys(known.items(), 1.0), edges)
    found, free = dict(known), defaultdict[End, dict[Pair, float]](dict)
    for pair in own:
        free[0, pair[0]][pair] = free[1, pair[1]][pair] = scores[pair]
    for best in sorted(own, key=lambda pair: (-round(scores[pair], 6), pair[0] != pair[1])):
        if best[0] in found or best[1] in taken:
            continue
        if scores[best] < WEAKEST:
            break
        # Twin branches score alike, so each match goes on along its own branch.
        waiting, used = [best], list[End]()
        for first, second in waiting:
            if first not in found and second not in taken:
                found[first] = second
                taken.add(second)
                used += [(0, first), (1, second)]
                waiting += _next_to((first, second), edges, free)
        for side, module in used:
            for pair in free.pop((side, module)):
                del free[1 - side, pair[1 - side]][pair]
    return found


def _next_to(
    pair: Pair, edges: tuple[dict[int, list[_Edge]], ...], free: Mapping[End, Mapping[Pair, float]]
) -> list[Pair]:
    """The pairs of its neighbours that are as good as either of the two could do elsewhere."""
    near = {
        far: (free[0, mine.neighbour][far], _fit(mine, theirs))
        for mine in edges[0][pair[0]]
        for theirs in edges[1][pair[1]]
        if mine.outgoing == theirs.outgoing
        and (far := (mine.neighbour, theirs.neighbour)) in free.get((0, mine.neighbour), ())
    }
    ends = {end for item in near for end in enumerate(item)}
    best = {end: max(WEAKEST, max(free[end].values()) - _SETTLED) for end in ends}
    good = [item for item in near if near[item][0] >= max(best[0, item[0]], best[1, item[1]])]
    return sorted(good, key=lambda item: (-near[item][0], -near[item][1], item))


def _edges(pipeline: Pipeline) -> dict[int, list[_Edge]]:
    edges = defaultdict(list)
    for source, out, target, into in pipeline["connections"]:
        edges[source].append(_Edge(True, out, target, into))
        edges[target].append(_Edge(False, into, source, out))
    return edges


def _likenesses(
    left: list[Module],
    right: list[Module],
    edges: tuple[dict[int, list[_Edge]], ...],
    *,
    same_kind: bool,
) -> dict[Pair, float]:
    groups = defaultdict(list)
    for module in right:
        groups[same_kind and kind(module)].append(_Traits.of(module, edges[1]))
    rivals = [(_Traits.of(module, edges[0]), groups[same_kind and kind(module)]) for module in left]
    _check_size("modules", sum(len(group) for _, group in rivals), MOST_PAIRS)
    found = {(mine.id, its.id): mine.likeness(its) for mine, group in rivals for its in group}
    return {pair: likeness for pair, likeness in found.items() if likeness}


def _check_size(what: str, count: int, most: int) -> None:
    if count > most:
        message = f"matching the {what} needs {count:,} comparisons; the limit is {most:,}"
        raise VtError(message, "too-large", "Choose closer versions, or group modules.")


class _Traits(NamedTuple):
    id: int
    kind: tuple[str, str]
    words: set[str]
    ports: set[str]
    values: set[str]

    @classmethod
    def of(cls, module: Module, edges: dict[int, list[_Edge]]) -> _Traits:
        functions = module["functions"]
        values = {f"{item['name']}={item['params']}" for item in functions}
        return cls(
            module["id"],
            kind(module),
            {word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+|\d+", module["name"])},
            {item["name"] for item in functions} | {edge.port for edge in edges[module["id"]]},
            values | set(module.get("source", "").splitlines()) | {module.get("label", "")},
        )

    def likeness(self, other: _Traits) -> float:
        values = _overlap(self.values, other.values)
        if self.kind[1] == other.kind[1]:
            return 0.8 + 0.05 * _overlap(self.ports, other.ports) + 0.15 * values
        names = _overlap(self.words, other.words) + _overlap(self.ports, other.ports)
        return 0.1 * (self.kind[0] == other.kind[0]) + 0.22 * names


def _overlap(one: set[str], other: set[str]) -> float:
    return len(one & other) / len(one | other) if one or other else 0.0


def _fit(mine: _Edge, theirs: _Edge) -> float:
    return _OTHER_PORT ** ((mine.port != theirs.port) + (mine.far_port != theirs.far_port))


def _spread(
    own: dict[Pair, float], fixed: dict[Pair, float], edges: tuple[dict[int, list[_Edge]], ...]
) -> dict[Pair, float]:
    """Each connection of either module votes with the best counterpart that it has."""
    count = sum(len(edges[0][first]) * len(edges[1][second]) for first, second in own)
    _check_size("connections", count, MOST_CONNECTION_PAIRS)
    places = {pair: place for place, pair in enumerate(own | fixed)}
    scores = [*(own | fixed).values()]
    voters = [_votes(edges[0][first], edges[1][second], places) for first, second in own]
    moved = 1.0
    while moved > _SETTLED:
        new = []
        for likeness, (count, votes) in zip(own.values(), voters, strict=True):
            total = 0.0
            for vote in votes:
                best = 0.0
                for far, fit in vote:  # Calling max here would take three times as long.
                    if scores[far] * fit > best:
                        best = scores[far] * fit
                total += best
            around = total / count if count else likeness
            new.append((1 - _DAMPING) * likeness + _DAMPING * around)
        moved = max(map(abs, map(operator.sub, new, scores)), default=0.0)
        scores[: len(new)] = new
    return dict(zip(places, scores, strict=True))


def _votes(
    one: list[_Edge], other: list[_Edge], places: Mapping[Pair, int]
) -> tuple[int, list[list[tuple[int, float]]]]:
    """How many connections two modules have, and the counterparts of those that have any."""
    votes = defaultdict(list)
    for row, mine in enumerate(one):
        for column, theirs in enumerate(other, len(one)):
            far = places.get((mine.neighbour, theirs.neighbour))
            if far is not None and mine.outgoing == theirs.outgoing:
                votes[row].append(counterpart := (far, _fit(mine, theirs)))
                votes[column].append(counterpart)
    return len(one) + len(other), [*votes.values()]
