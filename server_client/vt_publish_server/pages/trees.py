"""A version tree as rows with lanes, newest first, which stays readable at any size.

The way to the latest version keeps the first lane. Elsewhere the child with the most descendants
goes straight on, so n versions need about log2(n) lanes.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Collection
from dataclasses import dataclass

from vt_publish.workflows.versions import Change, History

_FOLD_ABOVE = 12  # A history with no more versions than this is shown whole.


@dataclass(frozen=True, slots=True, kw_only=True)
class Row:
    """One version. Its line runs down to its parent."""

    node: Change
    lane: int
    tags: list[str]
    folded: int  # The versions left out between it and the parent that is shown.
    continues: bool  # A child stands above it in its lane.
    branches: bool  # It starts a lane, and joins the one to its left.


def tree_rows(history: History, keep: Collection[str] = ()) -> list[Row]:
    """Runs of versions with no tag, note or branch are folded, but never those in `keep`."""
    nodes = history.visible()
    children: dict[str | None, list[Change]] = defaultdict(list)
    weight: Counter[str | None] = Counter()
    for node in nodes:
        children[node.parent].append(node)
    for node in reversed(nodes):
        weight[node.parent] += weight[node.id] + 1
    trunk = {node.id for node in history.ancestry(history.head)}
    tags = defaultdict(list)
    for name, tag in sorted(history.tags.items()):
        tags[tag.version].append(name)

    def ordered(parent: str | None) -> list[Change]:
        """The one that goes straight on comes first."""
        below = reversed(children[parent])
        return sorted(below, key=lambda node: (node.id not in trunk, -weight[node.id]))

    fold = len(nodes) > _FOLD_ABOVE
    rows = []
    waiting = [(root, 0, 0, False) for root in ordered(None)]
    while waiting:
        node, lane, folded, branches = waiting.pop()
        below = ordered(node.id)
        named = tags[node.id] or node.notes or node.id in keep or node.id == history.head
        if fold and len(below) == 1 and node.parent and not named:
            waiting.append((below[0], lane, folded + 1, branches))
            continue
        rows.append(
            Row(
                node=node,
                lane=lane,
                tags=tags[node.id],
                folded=folded,
                continues=bool(below),
                branches=branches,
            )
        )
        waiting += [(child, lane + bool(n), 0, bool(n)) for n, child in enumerate(below)]
    return rows[::-1]
