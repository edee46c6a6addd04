"""Which of a table's old rows or columns each new one continues."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from itertools import pairwise
from typing import TypeAlias

from vt_publish_office.ooxml import Element

Plan: TypeAlias = list[int | None]  # For each new row or column, the old one that it continues.


def align(old: Sequence[Sequence[Hashable]], new: Sequence[Sequence[Hashable]]) -> Plan:
    """Pair items that have the same key, and the others in order. Nothing is reordered."""
    before = {tuple(key): index for index, key in enumerate(old)}
    after = {tuple(key): index for index, key in enumerate(new)}
    pairs = [(before[key], index) for key, index in after.items() if key in before]
    if len(before) < len(old) or len(after) < len(new) or pairs != sorted(pairs):
        pairs = []
    plan: Plan = [None] * len(new)
    for (was, now), (next_was, next_now) in pairwise([(-1, -1), *pairs, (len(old), len(new))]):
        for source, index in zip(range(was + 1, next_was), range(now + 1, next_now), strict=False):
            plan[index] = source
        if next_now < len(new):
            plan[next_now] = next_was
    return plan


def arrange(
    items: Sequence[Element], plan: Plan, copy: Callable[[Element, int], Element]
) -> list[Element]:
    """Add the copies that a plan for columns asks for. The caller drops what is not returned."""
    placed: list[Element] = []
    for index, source in enumerate(plan):
        if source is not None and source < len(items):
            placed.append(items[source])
        elif placed:
            placed[-1].addnext(new := copy(placed[-1], index))
            placed.append(new)
        else:
            items[0].addprevious(new := copy(items[0], index))
            placed.append(new)
    return placed
