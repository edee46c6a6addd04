"""What a project knows about a result that a label names.

A label only ever selects from the project's own records, by id. The paths that are opened here
come from those records.
"""

from __future__ import annotations

import functools
import os
import time
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from vt_publish.errors import VtError
from vt_publish.freshness import Freshness
from vt_publish.labels import as_text, label_of
from vt_publish.memo import per_object
from vt_publish.provenance.bundles import is_bundle
from vt_publish.references import Display
from vt_publish.results import Entry, Record, Result, digest
from vt_publish.store import ledger
from vt_publish.store.drafts import draft_folders
from vt_publish.store.folder import ResultsFolder, all_results_folders, results_folder
from vt_publish.tracing.found import Label, checked, parse
from vt_publish.tracing.shared import Shared
from vt_publish_client import Build

_FACTS = (
    *("workflow", "params", "args", "inputs", "more_inputs", "packages", "wfid"),
    *("cell", "flow", "selection", "sweep", "points"),
)
_MOST_RUNS = 5
_inputs_digest = per_object(functools.partial(digest, length=64))


class Records:
    def __init__(self, project: Path) -> None:
        self.build = build = Build(project, look=True)
        self.project, self.store, self.disk = build.settings.project, build.store, build.disk
        self.documents = all_results_folders(self.store, self.disk)
        self.folders = [item for top in self.documents for item in (top, *draft_folders(top))]
        self.catalogue = build.catalogue(lambda: self.folders)
        self.entries: dict[str, list[tuple[ResultsFolder, Entry]]] = defaultdict(list)
        self._since: dict[int, list[str]] = {}  # By the identity of a step in `entries`.
        for folder in (*self.folders, ledger.read(self.store, self.disk)):
            for entry in folder.entries:
                self.entries[entry.result.id].append((folder, entry))

    def entry(self, label: Label) -> Entry | None:
        """Of those with its id, the one that agrees best, and has its code if any has."""

        def unfitness(entry: Entry) -> tuple[int, bool, bool]:
            result = entry.result
            has_code = any(step.code for step in result.steps)
            return (
                len(disagreements(label, result)),
                not has_code,
                result.version != str(label.version),
            )

        known = (entry for _, entry in self.entries.get(label.result, ()))
        return min(known, key=unfitness, default=None)

    def result(self, start: str) -> Result | None:
        """By the start of its id: one that was handed out here, or that a folder holds."""
        known = (held for name, held in self.entries.items() if name.startswith(start))
        return next((entry.result for held in known for _, entry in held), None)

    def papers(self, label: Label) -> list[Path]:
        """The LaTeX documents that show this result, or else all of them."""
        own = [top for top, _ in self.entries.get(label.result, ()) if top in self.documents]
        paths = filter(None, map(document_of, dict.fromkeys(own or self.documents)))
        return [path for path in paths if path.suffix.casefold() == ".tex"]

    def label(self, result: str) -> Label | None:
        """For a result of which a file has only the id."""
        entries = (entry for _, entry in self.entries.get(result, ()))
        return next((checked(parse(as_text(label_of(e.result, Display())))) for e in entries), None)

    def details(self, label: Label) -> dict[str, Any]:
        """The code, the run log, and what has changed since. Empty for a stranger's result."""
        has_server = self.build.settings.server and not is_bundle(self.project.parent)
        is_shared = label.wfid is not None and has_server  # A bundle's settings are a stranger's.
        served = {"code": "", "log": []} | self._shared.details(label) if is_shared else {}
        if (entry := self.entry(label)) is None:
            return served
        result = entry.result
        details: dict[str, Any] = {
            "code": self.code(result),
            "log": self._log(result),
            "changes": self._changes(entry),
        }
        details |= {key: value for key, value in served.items() if value}
        if wrong := disagreements(label, result):
            return {**details, "problem": forged(wrong)}
        if label.more_inputs:
            details |= {"inputs": result.summary()["inputs"], "more_inputs": 0}
        return details

    @functools.cached_property
    def _shared(self) -> Shared:
        return Shared(self.build)

    def code(self, result: Result) -> str:
        code = "\n\n".join(step.code.strip("\n") for step in result.steps if step.code)
        if not code and not result.inline and result.wfid is None:
            try:
                history = self.catalogue.history(result.workflow)
                return history.version(history.find(result.version)).files.get(result.workflow, "")
            except VtError:
                pass
        return code

    def _log(self, result: Result) -> list[dict[str, Any]]:
        runs = self._runs(result.workflow)
        own = [run for run in runs if result.inline or run["version"] == result.version]
        return [
            {**run, "started": time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(run["started"]))}
            for run in own[-_MOST_RUNS:]
        ]

    @functools.cached_property
    def _runs(self) -> Any:
        return functools.cache(self.store.log)

    @functools.cached_property
    def _freshness(self) -> Freshness:
        caller = self.build.caller()
        return Freshness(self.disk, caller.python, caller.environ)

    def _changes(self, entry: Entry) -> list[str]:
        result = entry.result
        changes = list(self._code_changes(result))
        for step in result.steps if result.wfid is None else ():
            changes += self._changes_since(step)
        if not any(folder in self.documents for folder, _ in self.entries[result.id]):
            changes.append("no document of the project shows this result now")
        return list(dict.fromkeys(changes))

    def _changes_since(self, step: Record) -> list[str]:
        if id(step) not in self._since:
            run = next(self.store.runs_of_record(step.id), None)
            private = (item for item in (run.private if run else ()) if item.kind == "file")
            found = self._freshness.changes_since(step) + self._freshness.changes(
                private, here=True
            )
            known = ("file", "module", "folder", "absent", "present", "package")
            self._since[id(step)] = [item.reason for item in found if item.input.kind in known]
        return self._since[id(step)]

    def _code_changes(self, result: Result) -> Iterator[str]:
        if result.inline or result.wfid is not None:
            return
        if result.workflow not in self.catalogue.pipelines() and not os.path.exists(
            self.project / result.workflow
        ):
            yield f"{result.workflow} is not here"
            return
        try:
            history = self.catalogue.history(result.workflow)
        except VtError as error:
            yield error.message
            return
        if result.version not in history.nodes and history.is_vistrail:
            yield f"{result.workflow} has no version {result.version} now"
        elif history.head != result.version and not history.is_vistrail:
            yield f"{result.workflow} changed: it is now at version {history.head}"


def document_of(folder: ResultsFolder) -> Path | None:
    beside = folder.path.parent.parent
    found = (path for path in beside.iterdir() if results_folder(path) == folder.path)
    document = next(found, None)
    return beside if document and document.name == "conf.py" else document


def disagreements(label: Label, result: Result) -> list[str]:
    """The fields in which a label says other than the record of the result with its id."""
    ours, theirs = (
        parse(as_text({**data, "inputs": None})) | {"inputs": _inputs_digest(data["inputs"])}
        for data in (label_of(result, Display()), label.to_json())
    )
    if not theirs.get("selection"):  # A value's expression is code, and so is left out.
        ours.pop("selection", None)
    return [key for key in _FACTS if (ours.get(key) or None) != (theirs.get(key) or None)]


def forged(fields: list[str]) -> str:
    return f"its label is forged: the project's record has other {' and '.join(fields)}"
