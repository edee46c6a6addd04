"""Versions, and the tree that they form. Each is stored as its changes to its parent.

A version's id comes from its content, so going back to earlier content is going back to that
version, and the next edit makes a branch. The exception is a version read from a vistrail file:
its id is its number there, since two numbers may have equal content.
"""

from __future__ import annotations

import base64
import itertools
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import Any

from vt_publish.code import code_digest
from vt_publish.errors import VtError, suggest
from vt_publish.results import digest
from vt_publish.workflows import pipelines
from vt_publish.workflows.actions import Action, Objects, changes, replay, undoing
from vt_publish.workflows.pipelines import Pipeline

_FILE = "file "
_SHORTEST_ID = 4
_ID_LENGTH = 12


@dataclass(frozen=True, slots=True, kw_only=True)
class Version:
    """A source as it once was: files with the local modules that they import, or a pipeline."""

    workflow: str  # A path in the project, or the name of a pipeline's history.
    id: str
    files: dict[str, str] = field(default_factory=dict)  # A notebook is kept without its outputs.
    pipeline: Pipeline | None = None

    def objects(self) -> Objects:
        if self.pipeline is not None:
            return pipelines.flatten(self.pipeline)
        return {_FILE + path: text for path, text in self.files.items()}

    @property
    def content(self) -> str:
        """The permanent id, made from the content."""
        return _content_id(self.objects()) if is_number(self.id) else self.id


def is_number(name: str) -> bool:
    return name.isascii() and name.isdecimal() and len(name) < _ID_LENGTH


def public_version(name: str) -> int | str:
    """An id as reports give it: a vistrail's number is an integer."""
    return int(name) if is_number(name) else name


def _content_id(objects: Objects) -> str:
    return digest(objects, length=_ID_LENGTH)


def version_id(cells: list[str], modules: dict[str, str]) -> str:
    code = {path: code_digest(text) for path, text in modules.items()}
    return digest(cells, code, length=_ID_LENGTH)


def pipeline_version(workflow: str, pipeline: Pipeline) -> Version:
    objects = pipelines.flatten(pipeline)
    return Version(workflow=workflow, id=_content_id(objects), pipeline=pipelines.assemble(objects))


@dataclass(slots=True, kw_only=True)
class Change:
    """One node of the tree."""

    id: str
    parent: str | None
    actions: Sequence[Action]  # A vistrail's are worked out when they are first read.
    user: str = ""
    date: str = ""  # Empty for a version that is not in the private store.
    notes: str = ""
    pruned: bool = False
    number: int | None = None  # From a vistrail file, or from a shared server.
    label: str = ""  # What kind of step it was, such as "Upgrade".
    upgrade: str | None = None  # The version that is this one, rewritten for newer packages.
    thumbnail: str = ""  # A name under thumbs/ among the history's attachments.

    @property
    def is_original(self) -> bool:
        """Whether it comes from a vistrail file."""
        return is_number(self.id)

    def to_json(self) -> dict[str, Any]:
        data = {item.name: getattr(self, item.name) for item in fields(self)}
        return data | {"actions": list(self.actions)}


@dataclass(frozen=True, slots=True)
class Tag:
    version: str
    moves: int = 0  # Of two copies of a tag, the one that has moved more often is the newer.


@dataclass(slots=True, kw_only=True)
class History:
    workflow: str
    nodes: dict[str, Change] = field(default_factory=dict)  # Parents come before their children.
    tags: dict[str, Tag] = field(default_factory=dict)
    head: str | None = None  # The latest: where the next edit starts.
    attachments: Mapping[str, bytes] = field(default_factory=dict)  # A vistrail's other files.
    facts: dict[str, Any] = field(default_factory=dict)  # Its schema, variables and annotations.

    @property
    def is_vistrail(self) -> bool:
        return "schema" in self.facts

    def version(self, name: str, objects: Objects | None = None) -> Version:
        """`objects` saves replaying it, if they are at hand, as in `walk`."""
        objects = self.objects(name) if objects is None else objects
        files = {key[len(_FILE) :]: text for key, text in objects.items() if key.startswith(_FILE)}
        if files:
            first = {self.workflow: files[self.workflow]} if self.workflow in files else {}
            return Version(workflow=self.workflow, id=name, files=first | files)
        return Version(workflow=self.workflow, id=name, pipeline=pipelines.assemble(objects))

    def objects(self, name: str | None) -> Objects:
        path = [node.actions for node in self.ancestry(name)]
        return replay(itertools.chain.from_iterable(reversed(path)))

    def ancestry(self, name: str | None) -> Iterator[Change]:
        while name is not None:
            yield self.nodes[name]
            name = self.nodes[name].parent

    def walk(self) -> Iterator[tuple[Change, Objects]]:
        """Every version, depth first, with its objects: one mapping, which is changed in place.

        A version that a damaged file cannot build is passed over, with those below it.
        """
        children = defaultdict(list)
        for node in reversed(self.nodes.values()):
            children[node.parent].append(node)
        objects: Objects = {}
        waiting: list[Change | list[Action]] = list(children[None])
        while waiting:
            item = waiting.pop()
            if not isinstance(item, Change):
                replay(item, objects)
                continue
            try:
                actions = list(item.actions)
            except VtError:
                continue
            waiting += [undoing(actions, objects), *children[item.id]]
            yield item, replay(actions, objects)

    def add(self, version: Version, parent: str | None, before: Objects | None = None) -> Change:
        """`before` saves replaying the parent, if its objects are at hand."""
        if version.id not in self.nodes:
            if self.is_vistrail and is_number(parent or ""):  # The file may change under it.
                actions = [["clear", ""], *changes({}, version.objects())]
            else:
                before = self.objects(parent) if before is None else before
                actions = changes(before, version.objects())
            self.nodes[version.id] = Change(id=version.id, parent=parent, actions=actions)
        return self.nodes[version.id]

    def find(self, name: str | None = None, *, tag: str | None = None) -> str:
        """The id for a tag; else for a number, a tag, an id or its start; else the latest."""
        if tag is None and name is not None and is_number(name):
            for node in self.nodes.values():
                if node.number == int(name):
                    return node.id
        if tag is not None or name in self.tags:
            if (found := self.tags.get(tag or name or "")) is None:
                remedy = suggest(tag or "", self.tags, "tags")
                remedy += f" List them with: vt-publish tags {self.workflow}"
                raise VtError(f'{self.workflow} has no tag "{tag}"', "unknown-tag", remedy)
            return found.version
        if name is None and self.head is not None:
            return self.head
        start = (name or "").lower()
        if start in self.nodes:
            return start
        numbers = [node.number for node in self.nodes.values() if node.number is not None]
        ids = [i for i in self.nodes if i.startswith(start) and not is_number(i)]
        if not ids and numbers and len(start) == _ID_LENGTH:
            same = (node.id for node, objects in self.walk() if _content_id(objects) == start)
            ids = list(itertools.islice(same, 1))
        if len(ids) != 1 or len(start) < _SHORTEST_ID:
            remedy = suggest(start, [*self.tags, *self.nodes], "versions")
            remedy += " Give at least four digits of an id."
            if numbers:
                remedy = f"Its numbers go up to {max(numbers)}. {suggest(start, self.tags, 'tags')}"
            raise VtError(f'{self.workflow} has no version "{name}"', "unknown-version", remedy)
        return ids[0]

    def public(self, name: str) -> int | str:
        """What to call a version: its number, if it has one."""
        number = self.nodes[name].number
        return name if number is None else number

    def hand_out_numbers(self) -> None:
        """Number the versions that have no number, after the highest."""
        highest = max((node.number or 0 for node in self.nodes.values()), default=0)
        lacking = [node for node in self.nodes.values() if node.number is None]
        for number, node in enumerate(lacking, highest + 1):
            node.number = number

    def upgrades(self, name: str) -> list[str]:
        """The chain of a version's upgrades, oldest first."""
        chain = {name: None}
        while (newer := self.nodes[name].upgrade) in self.nodes and newer not in chain:
            name = newer or name
            chain[name] = None
        return list(chain)[1:]

    def thumbnail(self, name: str) -> bytes | None:
        """A PNG of the version's result, as it once was."""
        return self.attachments.get(f"thumbs/{self.nodes[name].thumbnail}")

    def visible(self, also: str | None = None) -> list[Change]:
        """Pruning hides a version and those below it, but never the way to the latest."""
        ends = (self.head, also or None)
        current = {node.id for end in ends for node in self.ancestry(end)}
        shown: dict[str, Change] = {}
        for node in self.nodes.values():
            if node.id in current or (
                not node.pruned and (node.parent is None or node.parent in shown)
            ):
                shown[node.id] = node
        return list(shown.values())

    def adopt(self, tags: Mapping[str, Tag]) -> None:
        """Take the tags that are new here or have moved since, if their versions are here."""
        for name, tag in tags.items():
            is_newer = name not in self.tags or tag.moves > self.tags[name].moves
            if is_newer and tag.version in self.nodes:
                self.tags[name] = tag

    def tags_of(self, version: str) -> list[str]:
        return sorted(name for name, tag in self.tags.items() if tag.version == version)

    def to_json(self) -> dict[str, Any]:
        return {
            "workflow": self.workflow,
            "nodes": [node.to_json() for node in self.nodes.values()],
            "tags": {name: [tag.version, tag.moves] for name, tag in self.tags.items()},
            "head": self.head,
            "attachments": {
                name: base64.b64encode(data).decode() for name, data in self.attachments.items()
            },
            "facts": self.facts,
        }

    @classmethod
    def from_json(cls, data: Any) -> History:
        """Refuses anything that is not a tree whose every version can be replayed."""
        try:
            history = cls(
                workflow=str(data["workflow"]),
                tags={name: Tag(tag[0], int(tag[1])) for name, tag in data["tags"].items()},
                head=data["head"],
                attachments={
                    name: base64.b64decode(text)
                    for name, text in data.get("attachments", {}).items()
                },
                facts=dict(data.get("facts", {})),
            )
            for node in (Change(**item) for item in data["nodes"]):
                texts = (node.id, node.user, node.date, node.notes, node.label, node.thumbnail)
                is_placed = node.parent is None or node.parent in history.nodes
                is_typed = all(isinstance(text, str) for text in texts)
                is_typed &= isinstance(node.number, int | None)
                if node.id in history.nodes or not (is_placed and is_typed):
                    raise ValueError(f"version {node.id}")
                history.nodes[node.id] = node
            named = {history.head, *(tag.version for tag in history.tags.values())}
            if unknown := named - {None, *history.nodes}:
                raise ValueError(f"version {unknown.pop()}")
            for _ in history.walk():
                pass
        except (LookupError, TypeError, ValueError, AttributeError) as error:
            message = f"the history is malformed: {error!r:.100}"
            raise VtError(message, "bad-history", "Send it again from its source.") from None
        return history
