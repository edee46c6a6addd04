"""The pieces of a change: one part of a module, or a rewiring of modules and connections."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from vt_publish.exploration.comparison import Connection, GraphChange, title, wire
from vt_publish.workflows.pipelines import Module

_TAKEN_WHOLE = ("variable", "internal_version", "label")


@dataclass(slots=True)
class Rewiring:
    removed: list[Module] = field(default_factory=list)
    added: list[Module] = field(default_factory=list)
    cut: list[Connection] = field(default_factory=list)
    joined: list[Connection] = field(default_factory=list)

    def describe(self, change: GraphChange) -> str:
        steps = [
            *(f"remove {title(module)}" for module in self.removed),
            *(f"add {title(module)}" for module in self.added),
        ] or [
            *(f"disconnect {wire(item, change.old)}" for item in self.cut),
            *(f"connect {wire(item, change.new)}" for item in self.joined),
        ]
        return ", ".join(steps)


def rewirings(change: GraphChange) -> Iterator[Rewiring]:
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
        rewiring = Rewiring()
        for index in sorted(set(group)):
            getattr(rewiring, edits[index][0]).append(edits[index][1])
        yield rewiring


def part_key(group: str, item: dict[str, Any]) -> tuple[str, str]:
    return group, f"{item['side']} port {item['name']}" if group == "ports" else item["name"]


def parts_of(module: Module) -> dict[tuple[str, str], Any]:
    """All that can be set on a module, by where it is kept and its name there."""
    parts: dict[tuple[str, str], Any] = {}
    for group in ("ports", "functions"):
        for item in module.get(group, ()):
            parts.setdefault(part_key(group, item), []).append(item)
    for name, value in module.get("control_parameters", {}).items():
        parts["control_parameters", name] = value
    return parts | {(key, ""): module[key] for key in (*_TAKEN_WHOLE, "pipeline") if key in module}


def plain(part: Any) -> Any:
    """Without the spelling of types, which upgrades change."""
    if not isinstance(part, list):
        return part
    return [
        {**item, "types": [name.split(":")[:2][-1] for name in item.get("types", ())]}
        for item in part
    ]


def merged_functions(was: list[Any], now: list[Any], have: list[Any]) -> list[Any]:
    if plain(have) == plain(was):
        return now
    if max(len(was), len(now), len(have)) > 1:  # A list of calls, such as a curve's points.
        dropped = [item for item in plain(was) if item not in plain(now)]
        kept = [item for item in have if plain([item])[0] not in dropped]
        known = plain([*was, *kept])
        return [*kept, *(item for item in now if plain([item])[0] not in known)]
    if was and now and have and len({len(side[0]["params"]) for side in (was, now, have)}) == 1:
        values = zip(was[0]["params"], now[0]["params"], have[0]["params"], strict=True)
        return [{**now[0], "params": [own if new == old else new for old, new, own in values]}]
    return now
