"""Bringing a shared workflow's versions into the project.

The history always gains them. The author's files move on to the latest only if the server has
all that is in them, so nothing that is replaced is lost.
"""

from __future__ import annotations

import os
from dataclasses import dataclass, field, replace
from pathlib import Path

from vt_publish.code import read_module
from vt_publish.errors import VtError
from vt_publish.files import write_if_changed
from vt_publish.project import within
from vt_publish.sources import notebook, vistrails
from vt_publish.sources.files import load_source
from vt_publish.sources.restoring import encoded, refilled, set_aside
from vt_publish.workflows.versions import History, Version
from vt_publish_client.build import Build
from vt_publish_client.remote.exchange import HEAD, Merged, marks, merge

_SOURCES = (".py", ".pyw", ".ipynb", ".r", *vistrails.SUFFIXES)


@dataclass(slots=True, kw_only=True)
class Pulled:
    marks: dict[str, str]  # As both sides now agree on them.
    added: int
    written: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


class Pull:
    """`agreed` are the marks of the last exchange."""

    def __init__(self, build: Build, workflow: str, theirs: History, agreed: dict[str, str]):
        self.build, self.workflow, self.theirs, self.agreed = build, workflow, theirs, agreed
        self.project = build.settings.project
        self.catalogue = build.catalogue()

    def run(self) -> Pulled:
        return self._vistrail() if self.theirs.is_vistrail else self._versions()

    def _merge(self, ours: History) -> tuple[Merged, set[str]]:
        """Also gives the marks that we have changed since the last exchange."""
        before = marks(ours)
        edited = {key for key, old in self.agreed.items() if before.get(key, old) != old}
        return merge(ours, self.theirs, kept=self.agreed.keys() - edited), edited

    def _pulled(self, ours: History, merged: Merged, edited: set[str]) -> Pulled:
        agreed = marks(ours) | {key: self.agreed[key] for key in edited - {HEAD}}
        for name in ours.tags.keys() - self.theirs.tags.keys():
            if f"tag {name}" not in self.agreed:  # The server has yet to hear of it.
                del agreed[f"tag {name}"]
        return Pulled(marks=agreed, added=len({*merged.added} - {"0"}), warnings=merged.warnings)

    def _versions(self) -> Pulled:
        ours, histories = self.catalogue.history(self.workflow), self.catalogue.histories
        head = ours.head
        if head is not None:
            self.catalogue.record(ours.version(head))
        merged, edited = self._merge(ours)
        latest = ours.head = merged.names[self.theirs.find()]
        is_shared = head is None or head in merged.names
        version = ours.version(latest)
        contents: dict[str, bytes] = {}
        obstacle = "" if is_shared else self.workflow
        if version.files and (head != latest or not self._path(self.workflow).exists()):
            contents, obstacle = self._contents(version)
        if obstacle and head is not None:
            ours.head = head
        histories.keep(ours)
        pulled = self._pulled(ours, merged, edited)
        if not obstacle:
            pulled.written = [
                name
                for name, content in contents.items()
                if write_if_changed(self._path(name), content, durable=True)
            ]
        elif head is None or latest not in {node.id for node in ours.ancestry(head)}:
            pulled.warnings.append(
                f"{obstacle} has work that the server lacks, so no file was changed. "
                f"See the latest with: vt-publish checkout {self.workflow} --version {latest}"
            )
        return pulled

    def _contents(self, version: Version) -> tuple[dict[str, bytes], str]:
        """The files to write for this version; or else the name of one that must stay as it is."""
        held = self._held_by_server()
        contents = {}
        for name, text in version.files.items():
            path = self._path(name)
            old = self._text(path, is_main=name == self.workflow) if path.exists() else None
            if old == text:
                continue
            if old is not None and (name, old) not in held:
                return {}, name
            new = text if old is None or not notebook.is_notebook(path) else refilled(text, path)
            if new is None:
                return {}, name
            contents[name] = encoded(new, path)
        return contents, ""

    def _held_by_server(self) -> set[tuple[str, str]]:
        """The text, comments and all, of each file in each of its versions."""
        return {
            (self.workflow if key == f"file {self.theirs.workflow}" else key[len("file ") :], text)
            for _, objects in self.theirs.walk()
            for key, text in objects.items()
            if key.startswith("file ")
        }

    def _text(self, path: Path, *, is_main: bool) -> str:
        if is_main:
            return load_source(path, self.build.disk, None).text
        return read_module(path) or path.read_text(errors="replace")

    def _vistrail(self) -> Pulled:
        """The file gains the versions that it lacks, and keeps its own under their numbers."""
        path = self._path(self.workflow)
        before = vistrails.load(path) if path.exists() else None
        ours = vistrails.read(before, self.workflow) if before else History(workflow=self.workflow)
        merged, edited = self._merge(ours)
        if not merged.added:
            return self._annotations()
        taken = {node.number for node in ours.nodes.values()}
        for name, node in self.theirs.nodes.items():
            own = ours.nodes[merged.names[name]]
            if own.number is None and node.number not in taken:
                own.number = node.number
        ours.hand_out_numbers()
        if path.suffix.casefold() == ".vtl":
            remedy = "Pull by wfid into an empty folder, which writes the whole vistrail."
            raise VtError(f"{self.workflow} is only a link", "bad-source", remedy)
        is_xml = path.suffix.casefold() == ".xml"
        content = (vistrails.write_xml if is_xml else vistrails.write_bundle)(ours)
        pulled = self._pulled(vistrails.read(content, self.workflow), merged, edited)
        if before:
            copy = set_aside(path)
            pulled.warnings.append(f"{self.workflow} as it was is in {copy.name}")
        write_if_changed(path, content, durable=True)
        pulled.warnings += [
            f"the server's version {node.number} is {here} in {self.workflow}"
            for name, node in self.theirs.nodes.items()
            if merged.names[name] in merged.added
            and (here := ours.public(merged.names[name])) != node.number
        ]
        return replace(pulled, written=[self.workflow])

    def _annotations(self) -> Pulled:
        """Tags and notes alone are no reason to rewrite a vistrail, so they go into the store."""
        ours, histories = self.catalogue.history(self.workflow), self.catalogue.histories
        nodes = {name: replace(node) for name, node in ours.nodes.items()}
        both = replace(ours, nodes=nodes, tags=dict(ours.tags))
        merged, edited = self._merge(both)
        for name, tag in both.tags.items():
            if tag != ours.tags.get(name):
                histories.tag(ours, tag.version, name, move=True)
        for name, old in ours.nodes.items():
            if (nodes[name].notes, nodes[name].pruned) != (old.notes, old.pruned):
                histories.annotate(ours, name, notes=nodes[name].notes, pruned=nodes[name].pruned)
        return self._pulled(ours, merged, edited)

    def _path(self, name: str) -> Path:
        """A server may name only a source file, in the project and in no hidden folder."""
        path = self.project / name
        is_ours = name == self.workflow and path.exists()
        if not is_ours and (
            "/." in f"/{name}"
            or path.suffix.casefold() not in _SOURCES
            or not within(os.path.realpath(path), str(self.project))
        ):
            remedy = "Tell whoever runs the server."
            raise VtError(
                f"the workflow has a file that cannot go here: {name}", "bad-reply", remedy
            )
        return path
