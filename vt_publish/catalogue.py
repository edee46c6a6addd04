"""A project's sources and their versions, from wherever they are known.

That is the files as they are now, the private store, and what travels in results folders. A clone
has only the first and the last.
"""

from __future__ import annotations

import functools
import os
from collections.abc import Callable, Iterable
from pathlib import Path

from vt_publish.disk import Disk
from vt_publish.errors import VtError, suggest
from vt_publish.project import relative
from vt_publish.references import Reference
from vt_publish.settings import Settings
from vt_publish.sources import confinement
from vt_publish.sources.files import Source, load_source
from vt_publish.store.database import Store
from vt_publish.store.folder import Kept, ResultsFolder, all_results_folders
from vt_publish.store.histories import Histories
from vt_publish.workflows.versions import History, Version


class Catalogue:
    """`folders` gives the results folders to draw on; by default, all that can be found."""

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

    def source(self, reference: Reference) -> Source:
        """What a reference names, at the version that it names."""
        named = (
            reference.folder,
            reference.filename,
            reference.wfid,
            reference.version,
            reference.tag,
            reference.kernel,
        )
        if named not in self._sources or not reference.trusted:
            path = self._path(reference)
        if named not in self._sources:
            self._sources[named] = self._load(path, reference)
        return self._sources[named]

    def history(self, workflow: str) -> History:
        """With the file as it is now as its latest version, whether or not that is stored yet."""
        if workflow not in self._histories:
            history = self._histories[workflow] = self.histories.load(workflow)
            for kept in self._kept:
                if kept.version.workflow == workflow:
                    _merge(kept, history)
            path = Path(os.path.normpath(self.settings.project / workflow))
            if path.is_file() and path.suffix.casefold() in (".py", ".ipynb", ".r"):
                current = self._current(path, None).version
                history.head = history.add(current, history.head).id
        return self._histories[workflow]

    def record(self, version: Version) -> None:
        """Make this the latest version of its workflow."""
        if self.histories.head(version.workflow) != version.id:
            history = self.history(version.workflow)
            history.add(version, history.head)
            self.histories.save(
                history, version.id, head=True, is_pipeline=version.pipeline is not None
            )

    def travelling(self, source: Source, *, named: bool, tagged: bool) -> list[Kept]:
        """The versions of a source that a document must carry: perhaps this one, and all tagged."""
        workflow, is_pipeline = source.version.workflow, source.version.pipeline is not None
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
        return [
            Kept(
                carried.get(name) or history.version(name),  # Its comments stay as they were.
                {tag: history.tags[tag] for tag in history.tags_of(name)},
                is_pipeline and name == history.head,
            )
            for name in ids
        ]

    def pipelines(self) -> list[str]:
        carried = (
            kept.version.workflow for kept in self._kept if kept.version.pipeline is not None
        )
        return list(dict.fromkeys([*self.histories.pipelines(), *carried]))

    @functools.cached_property
    def _kept(self) -> list[Kept]:
        return [kept for folder in self._folders() for kept in folder.versions]

    def _current(self, path: Path, kernel: str | None) -> Source:
        """Each file is read once, so a save during the build cannot pass for what was built."""
        known = self._files.setdefault(path, {})
        if kernel not in known:
            first = next(iter(known.values()), None)
            known[kernel] = load_source(path, self.disk, kernel, first.version if first else None)
        return known[kernel]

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
            raise VtError(f'there is no workflow "{wfid}"', "unknown-workflow", remedy)
        if not reference.trusted:
            confinement.check(reference, path, self.settings.project)
        is_file = reference.filename or wfid in workflows
        return Path(os.path.realpath(path.parent), path.name) if is_file else None

    def _load(self, path: Path | None, reference: Reference) -> Source:
        if path is not None and not reference.pinned:
            return self._current(path, reference.kernel)
        history = self.history(
            relative(path, self.settings.project) if path else reference.wfid or ""
        )
        if path is not None and not history.nodes:
            return self._current(path, reference.kernel)  # It will say what is wrong.
        version = history.version(history.find(reference.version, tag=reference.tag))
        if path is None:
            return Source(path=self.settings.project / version.workflow, version=version)
        return load_source(path, self.disk, reference.kernel, version)


def _merge(kept: Kept, history: History) -> None:
    is_new = kept.version.id not in history.nodes
    history.add(kept.version, None)
    for name, tag in kept.tags.items():
        if name not in history.tags or tag.moves > history.tags[name].moves:
            history.tags[name] = tag
    if kept.latest and (is_new or history.head is None):  # A co-author has gone on from ours.
        history.head = kept.version.id
