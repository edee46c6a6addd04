"""The local server's registry follows the project: its sources, and its documents' results."""

from __future__ import annotations

import contextlib
import os
from collections import defaultdict
from dataclasses import replace
from pathlib import PurePosixPath

from vt_publish.catalogue import Catalogue
from vt_publish.errors import VtError
from vt_publish.results import Entry
from vt_publish.stamps import Signature, signature
from vt_publish.store.folder import all_results_folders, images_of
from vt_publish.workflows.versions import History
from vt_publish_client.remote.exchange import marks
from vt_publish_server.models import WORKSPACE, Made, Workflow
from vt_publish_server.service.forms import completed
from vt_publish_server.service.results import Results
from vt_publish_server.service.site import Site, kind_of
from vt_publish_server.service.workflows import source_at

_SUFFIXES = (".py", ".ipynb", ".r", ".vt")
_DEPTH = 3  # Deeper files show once a document uses them.
_MOST_FOLDERS = 200
_NOT_SOURCES = ("conf.py", "setup.py", "conftest.py", "node_modules", "vistrails-results")


class Scanner:
    def __init__(self, site: Site, results: Results) -> None:
        self._site, self._results = site, results
        self._seen: dict[str, Signature] = {}
        self._described: dict[str, object] = {}

    def refresh(self) -> None:
        site = self._site
        with site.lock(site.folder):
            if not self._seen or any(signature(path) != old for path, old in self._seen.items()):
                with site.catalogue(site.folder, fresh=True) as catalogue:
                    catalogue.disk.status(str(catalogue.histories.store.marker))
                    self._scan(catalogue)
                    self._seen = dict(catalogue.disk.watched)

    def _scan(self, catalogue: Catalogue) -> None:
        site, store = self._site, catalogue.histories.store
        made = defaultdict(list)
        for folder in all_results_folders(store, catalogue.disk):
            for entry in (item for item in folder.entries if item.result.wfid is None):
                made[entry.result.workflow].append(entry)
                for name, sha256 in images_of(entry).items():
                    if not store.path(sha256).exists() and folder.has(name, sha256):
                        store.put((folder.path / name).read_bytes())
        stored = [name for (name,) in store.index.query("SELECT workflow FROM heads")]
        named = {
            path.replace("\\", "/"): name for name, path in catalogue.settings.workflows.items()
        }
        sources = {*self._files(catalogue), *stored, *named, *made, *catalogue.pipelines()}
        rows = site.registry.query("SELECT * FROM workflows")
        known = {row["source"]: site.from_row(row) for row in rows}
        for source in known.keys() - sources:
            self._described.pop(source, None)
            site.registry.write("DELETE FROM words WHERE rowid = ?", known[source].id)
        for source in sorted(sources, reverse=True):
            kind = "pipeline" if source in catalogue.pipelines() else "script"
            workflow = known.get(source) or site.insert(source, source, kind, "")
            history = self._describe(catalogue, replace(workflow, kind=kind), named.get(source, ""))
            self._results.keep(workflow, (_made(workflow, history, item) for item in made[source]))

    def _describe(self, catalogue: Catalogue, workflow: Workflow, alias: str) -> History:
        """What cannot be read as a source, such as a document with cells, has only its results."""
        history, kind = History(workflow=workflow.source), WORKSPACE
        with contextlib.suppress(VtError):
            kind = kind_of(source_at(catalogue, workflow, None))
            history = catalogue.history(workflow.source)
        state = (kind, alias, len(history.nodes), marks(history))
        if self._described.get(workflow.source) != state:
            self._site.describe(replace(workflow, kind=kind, owner=alias), history)
            self._results.keep_thumbnails(workflow, history)
            self._described[workflow.source] = state
        return history

    def _files(self, catalogue: Catalogue) -> list[str]:
        project, found = self._site.folder, []
        folders = [PurePosixPath()]
        for folder in folders:  # It grows.
            names = catalogue.disk.names(str(project / folder)) or []
            for name in () if "pyvenv.cfg" in names or "__init__.py" in names else sorted(names):
                if name.startswith((".", "_")) or name in _NOT_SOURCES or not name.isprintable():
                    continue
                if name.casefold().endswith(_SUFFIXES):
                    found.append(str(folder / name))
                elif (
                    len(folder.parts) < _DEPTH - 1
                    and len(folders) < _MOST_FOLDERS
                    and os.path.isdir(project / folder / name)
                ):
                    folders.append(folder / name)
        return found


def _made(workflow: Workflow, history: History, entry: Entry) -> Made:
    version = entry.result.version
    number = history.nodes[version].number if version in history.nodes else None
    return completed(
        workflow, Made(workflow=workflow.id, version=version, number=number, entry=entry)
    )
