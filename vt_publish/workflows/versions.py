"""Versions, and the tree that they form. Each is stored as its changes to its parent.

A version's id comes from its content, so going back to earlier content is going back to that
version, and the next edit makes a branch.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from dataclasses import dataclass, field

from vt_publish.code import code_digest
from vt_publish.errors import VtError, suggest
from vt_publish.results import digest
from vt_publish.workflows import pipelines
from vt_publish.workflows.actions import Action, Objects, changes, replay
from vt_publish.workflows.pipelines import Pipeline

_FILE = "file "
_SHORTEST_ID = 4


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


def version_id(cells: list[str], modules: dict[str, str]) -> str:
    return digest(cells, {path: code_digest(text) for path, text in modules.items()}, length=12)


def pipeline_version(workflow: str, pipeline: Pipeline) -> Version:
    objects = pipelines.flatten(pipeline)
    return Version(
        workflow=workflow, id=digest(objects, length=12), pipeline=pipelines.assemble(objects)
    )


@dataclass(slots=True, kw_only=True)
class Change:
    """One node of the tree."""

    id: str
    parent: str | None
    actions: list[Action]
    user: str = ""
    date: str = ""  # Empty for a version that is not in the private store.
    notes: str = ""
    pruned: bool = False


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

    def version(self, name: str) -> Version:
        objects = self.objects(name)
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

    def add(self, version: Version, parent: str | None, before: Objects | None = None) -> Change:
        """`before` saves replaying the parent, if its objects are at hand."""
        if version.id not in self.nodes:
            actions = changes(self.objects(parent) if before is None else before, version.objects())
            self.nodes[version.id] = Change(id=version.id, parent=parent, actions=actions)
        return self.nodes[version.id]

    def find(self, name: str | None = None, *, tag: str | None = None) -> str:
        """The id for a tag; else for an id, its first digits or a tag; else the latest."""
        if tag is not None or name in self.tags:
            if (found := self.tags.get(tag or name or "")) is None:
                remedy = suggest(tag or "", self.tags, "tags")
                remedy += f" List them with: vt-publish tags {self.workflow}"
                raise VtError(f'{self.workflow} has no tag "{tag}"', "unknown-tag", remedy)
            return found.version
        if name is None and self.head is not None:
            return self.head
        start = (name or "").lower()
        ids = [start] if start in self.nodes else [i for i in self.nodes if i.startswith(start)]
        if len(ids) != 1 or len(start) < _SHORTEST_ID:
            remedy = suggest(start, [*self.tags, *self.nodes], "versions")
            remedy += " Give at least four digits of an id."
            raise VtError(f'{self.workflow} has no version "{name}"', "unknown-version", remedy)
        return ids[0]

    def visible(self) -> list[Change]:
        """Pruning hides a version and those below it, but never the way to the latest."""
        current = {node.id for node in self.ancestry(self.head)}
        shown: dict[str, Change] = {}
        for node in self.nodes.values():
            if node.id in current or (
                not node.pruned and (node.parent is None or node.parent in shown)
            ):
                shown[node.id] = node
        return list(shown.values())

    def tags_of(self, version: str) -> list[str]:
        return sorted(name for name, tag in self.tags.items() if tag.version == version)
