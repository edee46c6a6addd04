"""A project's sources and their versions, from wherever they are known.

That is the files as they are now, the private store, and what travels in results folders. A clone
has only the first and the last.
"""

from __future__ import annotations

import contextlib
import functools
import os
from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path

from vt_publish.disk import Disk
from vt_publish.errors import Location, VtError, suggest
from vt_publish.project import relative
from vt_publish.references import Reference
from vt_publish.settings import Settings
from vt_publish.sources import confinement, vistrails
from vt_publish.sources.files import Source, load_source, require
from vt_publish.store.database import Store
from vt_publish.store.folder import Kept, ResultsFolder, all_results_folders
from vt_publish.store.histories import Histories
from vt_publish.store.published import published
from vt_publish.workflows.versions import History, Version, is_number


class Catalogue:
    """`folders` gives the results folders to draw on; by default, all that can be found."""

    shared = False  # Whether it holds a server's workflow, in the place of the project's.

    def __init__(
        self,
        settings: Settings,
        store: Store,
        disk: Disk,
        folders: Callable[[], Iterable[ResultsFolder]] | None = None,
    ) -> None:
        self.settings, self.disk, self.histories = settings, disk, Histories(store)
        self._folders = folders or (lambda: all_results_folders(store, disk))
        self._sources: dict[object, Source] = {}
        self._files: dict[Path, dict[str | None, Source]] = {}
        self._histories: dict[str, History] = {}
        self._contents: dict[str, bytes] = {}  # Of the vistrails that have been read.
        self._own_tags: dict[str, set[str]] = {}  # The tags that each of those has itself.

    def source(self, reference: Reference) -> Source:
        """What a reference names, at the version that it names."""
        named = (
            reference.folder,
            reference.filename,
            reference.wfid,
            reference.version,
            reference.tag,
            reference.kernel,
            reference.trusted,
        )
        if named not in self._sources or not reference.trusted:
            path = self._path(reference)
        if named not in self._sources:
            self._sources[named] = self._load(path, reference)
        return self._sources[named]

    def history(self, workflow: str) -> History:
        """With the file as it is now as its latest version, whether or not that is stored yet."""
        if self._published is not None and self._published.workflow == workflow:
            return self._published
        if workflow not in self._histories:
            path = Path(os.path.normpath(self.settings.project / workflow))
            original = self._original(workflow, path) if vistrails.is_vistrail(path) else None
            history = self._histories[workflow] = self.histories.load(workflow, original)
            for kept in self._kept:
                if kept.version.workflow == workflow:
                    _merge(kept, history)
            if path.is_file() and path.suffix.casefold() in (".py", ".ipynb", ".r"):
                current = self._current(path, None).version
                history.head = history.add(current, history.head).id
        return self._histories[workflow]

    def record(self, version: Version) -> None:
        """Make this the latest version of its workflow. Of a vistrail, keep a copy."""
        if self._published is not None and self._published.workflow == version.workflow:
            return
        if version.workflow in self._contents:
            self.histories.keep_vistrail(version.workflow, self._contents[version.workflow])
        elif self.histories.head(version.workflow) != version.id:
            history = self.history(version.workflow)
            history.add(version, history.head)
            self.histories.save(
                history, version.id, head=True, is_pipeline=version.pipeline is not None
            )

    def travelling(self, source: Source, *, named: bool, tagged: bool) -> list[Kept]:
        """The versions of a source that a document must carry: perhaps this one, and all tagged."""
        workflow = source.version.workflow
        is_pipeline = source.version.pipeline is not None and source.vistrail is None
        named |= source.linked
        has_tags = self.histories.tags(workflow) or any(
            kept.tags and kept.version.workflow == workflow for kept in self._kept
        )
        if not (named or is_pipeline or (tagged and has_tags)):
            return []
        history = self.history(workflow)
        ids = {tag.version for tag in history.tags.values() if tagged} | (
            {source.version.id} if named or is_pipeline else set()
        )
        carried = {
            kept.version.id: kept.version
            for kept in self._kept
            if kept.version.workflow == workflow
        }
        in_file = self._own_tags.get(workflow, ())
        found = []
        for name in ids:
            tags = {tag: history.tags[tag] for tag in history.tags_of(name)}
            tags = {key: tag for key, tag in tags.items() if tag.moves or key not in in_file}
            if not is_number(name):
                version = carried.get(name) or history.version(name)  # Its comments stay.
                found.append(Kept(version, tags, is_pipeline and name == history.head))
            elif tags:  # A vistrail carries its own versions and tags.
                found.append(Kept(Version(workflow=workflow, id=name), tags))
        return found

    def workflows(self) -> list[str]:
        """Every history that the project knows of. A registered link stands for its vistrail."""
        project = self.settings.project
        names = {*self.histories.workflows(), *(kept.version.workflow for kept in self._kept)}
        for wfid, file in self.settings.workflows.items():
            name = relative(project / file.replace("\\", "/"), project)
            if name.casefold().endswith(".vtl"):
                named = Reference(kind="source", origin=Location(name), folder=project, wfid=wfid)
                with contextlib.suppress(VtError):
                    name = self.source(named).version.workflow
            names.add(name)
        return sorted(names)

    def pipelines(self) -> list[str]:
        carried = (
            kept.version.workflow for kept in self._kept if kept.version.pipeline is not None
        )
        names = dict.fromkeys([*self.histories.pipelines(), *carried])
        return [name for name in names if not vistrails.is_vistrail(name)]

    @functools.cached_property
    def _kept(self) -> list[Kept]:
        return [kept for folder in self._folders() for kept in folder.versions]

    @functools.cached_property
    def _published(self) -> History | None:
        """On a shared server, where a workflow has a history and no file."""
        return published(self.disk)

    def _current(self, path: Path, kernel: str | None) -> Source:
        """Each file is read once, so a save during the build cannot pass for what was built."""
        known = self._files.setdefault(path, {})
        if kernel not in known:
            first = next(iter(known.values()), None)
            known[kernel] = load_source(path, self.disk, kernel, first.version if first else None)
        return known[kernel]

    def _original(self, workflow: str, path: Path) -> History:
        """The history in a vistrail file; if that is gone, in the store's copy."""
        content = None if self.disk.rely_on(str(path)) else self.histories.vistrail(workflow)
        if content is None:
            require(path, self.disk)
            content = vistrails.load(path)
        history = vistrails.read(content, workflow)
        self._contents[workflow], self._own_tags[workflow] = content, set(history.tags)
        return history

    def _vistrail(self, path: Path, reference: Reference) -> Source:
        link, named = None, reference
        if path.suffix.casefold() == ".vtl" or not reference.pinned:
            require(path, self.disk)
        if path.suffix.casefold() == ".vtl":
            link = vistrails.read_link(vistrails.load(path), path.name)
        if link is not None:
            path = self._follow(link, path, reference)
            named = named if named.pinned else replace(named, version=link.version, tag=link.tag)
        history = self.history(relative(path, self.settings.project))
        source = self._stored(path, history, named)
        return replace(source, linked=named.pinned and not reference.pinned)

    def _follow(self, link: vistrails.Link, path: Path, reference: Reference) -> Path:
        project = self.settings.project
        registered = {name: project / file for name, file in self.settings.workflows.items()}
        refusal = None
        for place in link.places(path, registered):
            try:
                if not reference.trusted:
                    confinement.check_path(str(place), project, link.filename)
            except VtError as error:
                refusal = error
                continue
            if vistrails.is_vistrail(place) and self.disk.rely_on(str(place)) and place.is_file():
                return Path(os.path.realpath(place.parent), place.name)
        raise refusal or link.lost(path.name)

    def _path(self, reference: Reference) -> Path | None:
        """The file that a reference names, or None for a stored pipeline."""
        workflows, wfid = self.settings.workflows, reference.wfid or ""
        if reference.filename:
            path = reference.folder / reference.filename
        elif wfid in workflows:
            path = self.settings.project / workflows[wfid].replace("\\", "/")
        elif wfid in self.pipelines():
            path = self.settings.project / wfid
        else:
            remedy = suggest(wfid, [*workflows, *self.pipelines()], "workflows")
            remedy += f"\nRegister one with: vt-publish add FILE --name {wfid}"
            remedy += '\nIf it is on a shared server, set server = "URL" in vt-publish.toml.'
            raise VtError(f'there is no workflow "{wfid}"', "unknown-workflow", remedy)
        if not reference.trusted:
            confinement.check(reference, path, self.settings.project)
        is_file = reference.filename or wfid in workflows
        return Path(os.path.realpath(path.parent), path.name) if is_file else None

    def _load(self, path: Path | None, reference: Reference) -> Source:
        shared = self._published
        if path and shared and shared.workflow == relative(path, self.settings.project):
            return self._stored(path, shared, reference)
        if path is not None and vistrails.is_vistrail(path):
            return self._vistrail(path, reference)
        if path is not None and not reference.pinned:
            return self._current(path, reference.kernel)
        history = self.history(
            relative(path, self.settings.project) if path else reference.wfid or ""
        )
        if path is not None and not history.nodes:
            return self._current(path, reference.kernel)  # It will say what is wrong.
        return self._stored(path or self.settings.project / history.workflow, history, reference)

    def _stored(self, path: Path, history: History, reference: Reference) -> Source:
        version = history.version(history.find(reference.version, tag=reference.tag))
        if version.pipeline is not None:
            return Source(
                path=path, version=version, vistrail=history if history.is_vistrail else None
            )
        return load_source(path, self.disk, reference.kernel, version)


def _merge(kept: Kept, history: History) -> None:
    is_new = kept.version.id not in history.nodes
    if not is_number(kept.version.id):
        history.add(kept.version, None)
    history.adopt(kept.tags)
    if kept.latest and (is_new or history.head is None):  # A co-author has gone on from ours.
        history.head = kept.version.id
