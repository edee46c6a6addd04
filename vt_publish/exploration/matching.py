"""Which module of one pipeline plays the part of which module of another.

Each pair starts from its own likeness. As in PageRank, a share of its score then comes from its
neighbours' scores, again and again until nothing moves. So of two alike modules the one in the
right place wins, and a module of another kind matches if all around it does.
"""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Mapping
from typing import NamedTuple

from vt_publish.errors import VtError
from vt_publish.workflows.pipelines import Module, Pipeline

Pair = tuple[int, int]

MOST_PAIRS = 100_000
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
    found = dict(known)
    while candidates := [pair for pair in own if pair[0] not in found and pair[1] not in taken]:
        best = max(candidates, key=lambda pair: (round(scores[pair], 6), pair[0] == pair[1]))
        if scores[best] < WEAKEST:
            break
        # Twin branches score alike, so each match goes on along its own branch.
        own = {pair: own[pair] for pair in candidates}
        waiting = [best]
        for first, second in waiting:
            if first not in found and second not in taken:
                found[first] = second
                taken.add(second)
                waiting += _next_to((first, second), edges, own, scores)
    return found


def _next_to(
    pair: Pair,
    edges: tuple[dict[int, list[_Edge]], ...],
    free: Mapping[Pair, float],
    scores: Mapping[Pair, float],
) -> list[Pair]:
    """The pairs of its neighbours that are as good as either of the two could do elsewhere."""
    near = {
        (mine.neighbour, theirs.neighbour): _fit(mine, theirs)
        for mine in edges[0][pair[0]]
        for theirs in edges[1][pair[1]]
        if mine.outgoing == theirs.outgoing and (mine.neighbour, theirs.neighbour) in free
    }
    best: dict[tuple[int, int], float] = defaultdict(lambda: WEAKEST)
    ends = {(side, item[side]) for item in near for side in (0, 1)}
    for item in free if near else ():
        for end in ends.intersection(enumerate(item)):
            best[end] = max(best[end], scores[item] - _SETTLED)
    good = [item for item in near if scores[item] >= max(best[0, item[0]], best[1, item[1]])]
    return sorted(good, key=lambda item: (-scores[item], -near[item], item))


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
    if (count := sum(len(group) for _, group in rivals)) > MOST_PAIRS:
        message = f"matching the modules needs {count:,} comparisons; the limit is {MOST_PAIRS:,}"
        raise VtError(message, "too-large", "Choose closer versions, or group modules.")
    found = {(mine.id, its.id): mine.likeness(its) for mine, group in rivals for its in group}
    return {pair: likeness for pair, likeness in found.items() if likeness}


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
    scores = own | fixed
    votes: dict[Pair, list[list[tuple[Pair, float]]]] = {}
    for first, second in own:
        table = [
            [
                (far, _fit(mine, theirs) * (mine.outgoing == theirs.outgoing))
                for theirs in edges[1][second]
                for far in [(mine.neighbour, theirs.neighbour)]
            ]
            for mine in edges[0][first]
        ]
        lines = [*table, *zip(*table, strict=True)] if table else [()] * len(edges[1][second])
        votes[first, second] = [
            [(far, fit) for far, fit in line if fit and far in scores] for line in lines
        ]
    moved = 1.0
    while moved > _SETTLED:
        new = {}
        for pair, lines_of_pair in votes.items():
            total = sum(
                max(scores[far] * fit for far, fit in line) for line in lines_of_pair if line
            )
            around = total / len(lines_of_pair) if lines_of_pair else own[pair]
            new[pair] = (1 - _DAMPING) * own[pair] + _DAMPING * around
        moved = max((abs(score - scores[pair]) for pair, score in new.items()), default=0.0)
        scores |= new
    return scores
