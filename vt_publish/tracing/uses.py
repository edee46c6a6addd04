"""Which results of a project's documents depend on one file."""

from __future__ import annotations

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from vt_publish.labels import label_of
from vt_publish.project import relative, within
from vt_publish.references import Display
from vt_publish.results import Record, Result, ancestry
from vt_publish.store.drafts import draft_folders, draft_names
from vt_publish.tracing.records import Records, document_of


def uses(records: Records, file: Path) -> Iterator[dict[str, Any]]:
    """Also through the files that code makes from it, which `through` then names."""
    path = os.path.join(os.path.realpath(file.parent), file.name)
    reach = _Reach(records, path)
    for top in records.documents:
        if (document := document_of(top)) is None:
            continue
        drafts = zip(draft_names(top), draft_folders(top), strict=True)
        for draft, folder in [(None, top), *drafts]:
            for result in {entry.result.id: entry.result for entry in folder.entries}.values():
                if result.outputs and (through := reach.of(result)) is not None:
                    label = label_of(result, Display())
                    yield {
                        "document": relative(document, records.project),
                        "draft": draft,
                        **result.summary(),
                        "shows": label["shows"],
                        "selection": result.selection,
                        "through": through,
                    }


class _Reach:
    def __init__(self, records: Records, path: str) -> None:
        self.name = relative(path, records.project)
        self.is_outside = not within(path, str(records.project))
        self.base, self.hashes = os.path.basename(path), records.disk.hashes(path) or ()
        self.made: set[str] = set()  # The files that were written from it.
        entries = [entry for known in records.entries.values() for _, entry in known]
        scripts = {
            step.id
            for entry in entries
            if entry.result.workflow == self.name and not entry.result.inline
            for step in ancestry(entry.witnesses)
        }
        steps = ancestry(step for entry in entries for step in entry.witnesses)
        size = -1
        while size < len(self.made):
            size, affected = len(self.made), set(scripts)
            for step in steps:
                follows = step.parent is not None and step.parent.id in affected
                if step.id in affected or follows or self._reads(step) or self._through(step):
                    affected.add(step.id)
                    self.made.update(step.written)

    def of(self, result: Result) -> list[str] | None:
        if result.wfid is not None:
            return None
        if result.workflow == self.name or any(map(self._reads, result.steps)):
            return []
        return sorted({path for step in result.steps for path in self._through(step)}) or None

    def _reads(self, step: Record) -> bool:
        for item in step.inputs:
            if item.kind == "outside":
                found = self.is_outside and item.path == self.base
            elif item.kind == "stored":
                found = item.sha256 in self.hashes
            else:
                is_path = item.kind in ("file", "module", "present", "folder")
                found = is_path and within(item.path, self.name)
            if found:
                return True
        return False

    def _through(self, step: Record) -> list[str]:
        return [item.path for item in step.inputs if item.kind == "file" and item.path in self.made]
