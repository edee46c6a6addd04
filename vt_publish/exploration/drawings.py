"""Two versions as one drawing, and a query's matches marked in a graph."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

from vt_publish.exploration.comparison import Comparison, GraphChange, compare
from vt_publish.exploration.examples import fragment
from vt_publish.exploration.graphs import code_of, graph_of
from vt_publish.exploration.search import Match, Query
from vt_publish.references import Reference
from vt_publish.workflows.drawings import MATCH, pipeline_dot, tree_dot
from vt_publish.workflows.pipelines import Module
from vt_publish.workflows.versions import History

# Line styles tell them apart too, in grey print and to the colour-blind.
_ONLY_BEFORE = 'fillcolor="#fbdcc8", color="#b4491a", style="rounded,filled,dashed"'
_ONLY_AFTER = 'fillcolor="#cfe9f7", color="#0b6aa2", penwidth=2.2'
_CHANGED = 'fillcolor="#fdf1b8", color="#8a6d00"'
_SHARED = 'fillcolor="#f1f2f4", color="#8a94a6"'
_CUT = 'color="#b4491a", fontcolor="#b4491a", style=dashed'
_JOINED = 'color="#0b6aa2", fontcolor="#0b6aa2", penwidth=2'


def comparison_dot(comparison: Comparison) -> str:
    """A shared module lists only what changed in it."""
    graph = comparison.graph
    first = max(graph.new, default=0) + 1
    ids = graph.pairs | {module["id"]: id for id, module in enumerate(graph.removed, first)}
    changed = {new["id"] for _, new in graph.changed()}
    boxes = [
        *(
            (_with_changes(graph, old, new), _CHANGED if new["id"] in changed else _SHARED)
            for old, new in graph.shared()
        ),
        *((module | {"id": ids[module["id"]]}, _ONLY_BEFORE) for module in graph.removed),
        *((module, _ONLY_AFTER) for module in graph.added),
    ]
    cut = [(ids[source], out, ids[target], into) for source, out, target, into in graph.cut]
    before, after = comparison.names
    key = {
        f"only in {before}": _ONLY_BEFORE,
        f"only in {after}": _ONLY_AFTER,
        "changed": _CHANGED,
        "shared": _SHARED,
    }
    return pipeline_dot(
        {
            "modules": [module for module, _ in boxes],
            "connections": [*graph.after["connections"], *cut],
        },
        {module["id"]: look for module, look in boxes}
        | dict.fromkeys(cut, _CUT)
        | dict.fromkeys(graph.joined, _JOINED),
        {words: look for words, look in key.items() if any(look == box[1] for box in boxes)},
    )


def _with_changes(graph: GraphChange, old: Module, new: Module) -> Module:
    notes: list[tuple[str, ...]] = [
        (f"{name}:", before or "unset", "→", after or "unset")
        for _, name, before, after in graph.changed_settings(old, new)
    ]
    return {**new, "rows": notes + [("its code changed",)] * (code_of(old) != code_of(new))}


def graph_dot(history: History, version: str, matches: Iterable[Match]) -> str:
    """A version's graph, with the modules that made it match."""
    modules = (id for match in matches if match.node.id == version for id in match.modules)
    return pipeline_dot(graph_of(history.version(version)), dict.fromkeys(modules, MATCH))


def reference_dot(
    reference: Reference, history: History, version: str, runs: Iterable[Mapping[str, Any]]
) -> str:
    """For `diff=`, `query=` and `example=`."""
    if reference.diff:
        earlier = history.find(reference.diff)
        return comparison_dot(compare(history, earlier, version, reference.workflow))
    example = fragment(reference.example) if reference.example else None
    matches = Query(reference.query or "", example).search(history, runs)
    if reference.drawing == "showworkflow":
        return graph_dot(history, version, matches)
    return tree_dot(history, version, {match.node.id for match in matches})
