"""A workflow with its history, as it goes to and from a shared server; and merging two copies.

A merge only adds versions. Each side keeps the numbers that it has given out, so a version of a
vistrail whose number is taken on the other side gets a new one there.
"""

from __future__ import annotations

import posixpath
from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass, field, replace
from typing import Any

from vt_publish.errors import VtError
from vt_publish.results import digest
from vt_publish.workflows.actions import changes
from vt_publish.workflows.versions import Change, History, Tag, is_number
from vt_publish_client.remote import checks
from vt_publish_client.remote.checks import Sha256

HEAD = "head"

_FILE = "file "


@dataclass(frozen=True, slots=True, kw_only=True)
class Package:
    history: Any  # A `History`.
    name: str = ""
    named: bool = False  # The sender chose the name, which by default is the file's.
    wfid: int | None = None  # The workflow to merge into.
    changed: tuple[str, ...] = ()  # The `marks` that the sender has changed since it last sent.
    settled: tuple[str, ...] = ()  # The tags that it has sent or pulled, and not moved since.
    data: dict[str, Sha256] = field(default_factory=dict)  # By path in the project.
    mirrors: dict[str, str] = field(default_factory=dict)
    public: bool | None = None  # None leaves it as it is, as for `opened`.
    opened: dict[str, dict[str, Any]] | None = None  # Each may have "min", "max" or "choices".
    outputs: list[str] | None = None  # Open to visitors.

    @property
    def workflow(self) -> str:
        return str(self.history.workflow)

    def belongs_to(self, history: History) -> bool:
        """Whether this is a copy of the workflow that already has its name."""
        same_file = posixpath.basename(self.workflow) == posixpath.basename(history.workflow)
        return (self.named and same_file) or are_related(history, self.history)

    def to_json(self) -> dict[str, Any]:
        data = checks.plain(replace(self, history=None))
        return {"format": checks.FORMAT, **data, "history": self.history.to_json()}

    @classmethod
    def from_json(cls, data: Any) -> Package:
        with checks.reading("the workflow"):
            checks.check_format(data)
            package = checks.convert(data, cls)
            history = History.from_json(package.history)
            _check(history)
            checks.check_paths(history.workflow, *package.data, *package.mirrors.values())
            return replace(package, history=history)


def _check(history: History) -> None:
    if history.head is None:
        raise ValueError("it has no version")
    for node, objects in history.walk():
        is_id = len(node.id) == 12 and not node.id.strip("0123456789abcdef")
        if not (history.is_vistrail and node.id == str(node.number) if node.is_original else is_id):
            raise ValueError(f"{node.id[:20]!r} is not a version's id")
        checks.check_fields(node, "actions")
        if files := {key: text for key, text in objects.items() if key.startswith(_FILE)}:
            checks.convert(files, dict[str, str])
            checks.check_paths(history.workflow, *(key.removeprefix(_FILE) for key in files))
            if _FILE + history.workflow not in files:
                raise ValueError(f"version {node.id} lacks {history.workflow}")
    checks.check_paths(*history.attachments)
    for name in ("annotations", "signatures"):
        checks.convert(history.facts.get(name, {}), dict[str, str])
    history.version(history.head)


def marks(history: History) -> dict[str, str]:
    """All that can change in a history, besides its gaining versions."""
    return {
        HEAD: history.head or "",
        **{f"tag {name}": tag.version for name, tag in history.tags.items()},
        **{_notes(node): digest(node.notes, node.pruned) for node in history.nodes.values()},
    }


def _notes(node: Change) -> str:
    return f"notes {node.id}"


@dataclass(slots=True)
class Merged:
    names: dict[str, str]  # Our id for each of theirs.
    added: list[str]  # Our ids.
    warnings: list[str] = field(default_factory=list)


def are_related(ours: History, theirs: History) -> bool:
    return bool(_matches(ours, theirs).keys() - {"0"})  # Every vistrail has that empty root.


def merge(
    ours: History,
    theirs: History,
    *,
    changed: Collection[str] = (),
    kept: Collection[str] = (),
    settled: Collection[str] = (),
) -> Merged:
    """Add theirs to ours. Where the two disagree ours stays, unless theirs is known to be newer.

    That is so for the `marks` that they have `changed`, and for those that we have `kept` as they
    were, since the last exchange. A tag that was `settled` then, and that we lack, was removed.
    """
    removed = {*settled} - ours.tags.keys() if ours.nodes else set()
    theirs = replace(theirs, tags={k: tag for k, tag in theirs.tags.items() if k not in removed})
    theirs = _at_our_path(ours, theirs)
    names = _matches(ours, theirs)
    common = set(names.values())
    new = [node for node in theirs.nodes.values() if node.id not in names]
    names |= _new_names(ours, new)
    for node in new:
        name, parent = names[node.id], node.parent and names[node.parent]
        actions = list(node.actions)
        if parent in common and not node.is_original and not is_number(parent):
            actions = changes(ours.objects(parent), theirs.objects(node.id))  # Comments may differ.
        number = int(name) if is_number(name) else None
        ours.nodes[name] = replace(
            node, id=name, parent=parent, actions=actions, number=number, upgrade=None
        )
    merged = Merged(names, [names[node.id] for node in new])
    merged.warnings += [f'the tag "{name}" was removed on the server' for name in sorted(removed)]
    for node in theirs.nodes.values():
        own = ours.nodes[names[node.id]]
        own.upgrade = own.upgrade or names.get(node.upgrade or "")
        own.thumbnail = own.thumbnail or node.thumbnail
        if _notes(node) in changed or _notes(own) in kept:
            own.notes, own.pruned = node.notes, node.pruned
        own.notes = own.notes or node.notes
    _merge_tags(ours, theirs, merged, {*changed, *kept})
    head = names[theirs.head] if theirs.head else ours.head
    if ours.head is None or head not in common or HEAD in changed:
        ours.head = head
    if new:
        ours.attachments, ours.facts = {**ours.attachments, **theirs.attachments}, theirs.facts
    return merged


def _merge_tags(ours: History, theirs: History, merged: Merged, newer: Collection[str]) -> None:
    for name, tag in theirs.tags.items():
        version, own = merged.names[tag.version], ours.tags.get(name)
        if own is None or tag.moves > own.moves:
            ours.tags[name] = Tag(version, tag.moves)
        elif own.version != version and f"tag {name}" in newer:
            ours.tags[name] = Tag(version, own.moves + 1)
        elif own.version != version and tag.moves == own.moves:
            merged.warnings.append(
                f'the two copies have the tag "{name}" on different versions; '
                f"it stays on {ours.public(own.version)}"
            )


def _matches(ours: History, theirs: History) -> dict[str, str]:
    """Our id for each of their versions that we have. A number says nothing across two copies."""
    names = {name: name for name in theirs.nodes if name in ours.nodes and not is_number(name)}
    if not ours.is_vistrail:
        return names
    children = defaultdict(list)
    for node in ours.nodes.values():
        children[node.parent, node.user, node.date].append(node)
    for node in theirs.nodes.values():
        if node.id in names or (node.parent is not None and node.parent not in names):
            continue
        candidates = children[node.parent and names[node.parent], node.user, node.date]
        for own in sorted(candidates, key=lambda own: own.number != node.number):
            if [*own.actions] == [*node.actions] or ours.objects(own.id) == theirs.objects(node.id):
                names[node.id] = own.id
                candidates[:] = [other for other in candidates if other is not own]
                break
    return names


def _new_names(ours: History, new: list[Change]) -> dict[str, str]:
    taken = {node.number for node in ours.nodes.values()}
    highest = max((node.number or 0 for node in (*ours.nodes.values(), *new)), default=0)
    clashing = [node for node in new if node.is_original and node.number in taken]
    moved = {node.id: str(number) for number, node in enumerate(clashing, highest + 1)}
    return {node.id: moved.get(node.id, node.id) for node in new}


def _at_our_path(ours: History, theirs: History) -> History:
    """Their history, with its file under the name that it has here."""
    if ours.nodes and _kind(ours) != _kind(theirs):
        message = f"{theirs.workflow} is not the same kind of workflow as {ours.workflow}"
        raise VtError(message, "name-taken", "Give it another name with --name.")
    old, new = _FILE + theirs.workflow, _FILE + ours.workflow
    if old == new or theirs.is_vistrail:
        return theirs
    files = {action[1] for node in theirs.nodes.values() for action in node.actions}
    has_modules = any(name.startswith(_FILE) for name in files - {old})
    if new in files or (
        has_modules and posixpath.dirname(ours.workflow) != posixpath.dirname(theirs.workflow)
    ):
        message = f"one copy is {ours.workflow} and the other {theirs.workflow}"
        raise VtError(message, "moved", "It imports modules, so keep it at the same path in both.")
    nodes = {
        name: replace(
            node,
            actions=[
                [verb, new if key == old else key, *rest] for verb, key, *rest in node.actions
            ],
        )
        for name, node in theirs.nodes.items()
    }
    return replace(theirs, workflow=ours.workflow, nodes=nodes)


def _kind(history: History) -> str:
    suffix = posixpath.splitext(history.workflow)[1].casefold()
    return "vistrail" if history.is_vistrail else suffix
