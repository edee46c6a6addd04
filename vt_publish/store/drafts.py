"""Tagged drafts: a document's results as they were, where no later build touches them.

A draft is a results folder of its own, `drafts/NAME/` inside the document's, so it travels in git
and publishes nothing that the document's folder did not. `draft.json` in it says where and how
each result was shown. Its data and code stay in the private store, where a note keeps them from
`clean` even while another branch is checked out.
"""

from __future__ import annotations

import json
import re
import shutil
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import quote

from vt_publish.errors import Location, VtError, suggest
from vt_publish.files import temporary_beside, write_if_changed
from vt_publish.project import private_folder, relative
from vt_publish.results import Entry, Input, Result, ancestry, digest
from vt_publish.store.database import Store
from vt_publish.store.folder import ResultsFolder, images_of

FORMAT = 1
_DRAFTS, _MANIFEST = "drafts", "draft.json"
_LONGEST_NAME = 100  # As a folder's name.


@dataclass(frozen=True, slots=True, kw_only=True)
class Use:
    """One reference of a document, and what it showed."""

    label: str
    place: str
    result: Result | None  # None if it has never been built.
    shown: list[dict[str, Any]]  # For each part: {"text": ...}, {"rows": ...} or {"files": ...}.
    linked: bool  # The document links to its provenance page.
    # Digests, by which it is known again in another draft:
    subject: str  # What it names.
    variant: str  # Its parameters and version.
    look: str  # Its display options.
    session: str = ""  # For a block of the document's own code: its file, session and kind.

    def to_json(self) -> dict[str, Any]:
        data = {name: getattr(self, name) for name in self.__slots__}
        return {**data, "result": self.result and self.result.content}


@dataclass(frozen=True, slots=True, kw_only=True)
class Edition:
    """All that a document shows, now or in a draft."""

    name: str  # Empty for the document as it is now.
    uses: tuple[Use, ...]
    folder: ResultsFolder

    def entries(self) -> list[Entry]:
        """Those of the folder that are in use."""
        used = {use.result.content for use in self.uses if use.result}
        cells = cells_of(use.result for use in self.uses if use.result)
        found = self.folder.entries
        return [item for item in found if item.result.content in used or item.result.id in cells]

    def images(self, entries: Iterable[Entry]) -> dict[str, bytes]:
        files = {}
        for name, sha256 in {
            n: s for entry in entries for n, s in images_of(entry).items()
        }.items():
            if not self.folder.has(name, sha256):
                raise _damaged(self.folder.path, f"{name} is missing or has been changed")
            files[name] = (self.folder.path / name).read_bytes()
        return files


def cells_of(results: Iterable[Result]) -> set[str]:
    """The ids of the results that stand in these, if they are sweeps."""
    return {point["result"] for result in results for point in result.points if point["result"]}


def draft_path(folder: ResultsFolder, name: str) -> Path:
    """Letter case is ignored, as it is by some of the file systems that a draft travels to."""
    safe = quote(name.casefold(), safe="", errors="replace").replace(".", "%2E")
    if not name or not name.isprintable() or len(safe) > _LONGEST_NAME:
        raise VtError("a draft needs a short name on one line", "bad-tag", "Choose another.")
    if re.fullmatch(r"con|nul|aux|prn|(com|lpt)\d", safe):  # Windows keeps these for devices.
        safe = f"%{ord(safe[0]):02X}{safe[1:]}"
    return folder.path / _DRAFTS / safe


def draft_folders(folder: ResultsFolder) -> list[ResultsFolder]:
    return [ResultsFolder(path, folder.disk) for path in _paths(folder)]


def draft_names(folder: ResultsFolder) -> list[str]:
    return [_manifest(path)["name"] for path in _paths(folder)]


def load_draft(folder: ResultsFolder, name: str) -> Edition:
    path = draft_path(folder, name)
    if not (path / _MANIFEST).exists():
        remedy = suggest(name, draft_names(folder), "drafts")
        remedy += " Keep one with: vt-publish tag DOC NAME"
        raise VtError(f'the document has no draft "{name}"', "unknown-tag", remedy)
    return _load(ResultsFolder(path, folder.disk))


def all_drafts(folder: ResultsFolder) -> list[Edition]:
    return [_load(kept) for kept in draft_folders(folder)]


def save_draft(edition: Edition, name: str, store: Store, *, provenance: str) -> Path:
    """Write it whole or not at all, in the place of any draft of that name."""
    path, entries = draft_path(edition.folder, name), edition.entries()
    new, old = temporary_beside(path), temporary_beside(path)
    manifest = {"format": FORMAT, "name": name, "uses": [use.to_json() for use in edition.uses]}
    try:
        kept = ResultsFolder(new, edition.folder.disk)
        kept.save(entries, (), edition.images(entries), provenance=provenance)
        write_if_changed(new / _MANIFEST, json.dumps(manifest, indent=1) + "\n", durable=True)
        if path.exists():
            path.rename(old)
        new.rename(path)
        shutil.rmtree(old, ignore_errors=True)
    finally:
        shutil.rmtree(new, ignore_errors=True)
    records, files = needs(entries)
    private_folder(store.project)
    note = {"format": FORMAT, "records": sorted(records), "files": sorted(files)}
    write_if_changed(_note(store, path), json.dumps(note), durable=True)
    return path


def delete_draft(folder: ResultsFolder, name: str, store: Store) -> None:
    path = draft_path(folder, name)
    if not path.is_dir():
        load_draft(folder, name)  # It says what there is.
    shutil.rmtree(path)
    _note(store, path).unlink(missing_ok=True)


def inputs_of(entries: Iterable[Entry]) -> list[Input]:
    """All that must be there to run these again. A shared server's workflows have their own."""
    local = [entry for entry in entries if entry.result.wfid is None]
    steps = ancestry(last for entry in local for last in (*entry.result.records, *entry.witnesses))
    return sorted({item for step in steps for item in step.inputs})


def needs(entries: Iterable[Entry]) -> tuple[set[str], set[str]]:
    """The ids of the records, and the hashes of the inputs, that these results rest on."""
    entries = list(entries)
    return (
        {record.id for entry in entries for record in entry.witnesses},
        {item.sha256 for item in inputs_of(entries) if item.sha256},
    )


def needed_by_drafts(store: Store, folders: Iterable[ResultsFolder]) -> tuple[set[str], set[str]]:
    """As `needs`, for the drafts in these folders and all that were ever tagged here."""
    drafts = (draft for folder in folders for draft in draft_folders(folder))
    records, files = needs(entry for draft in drafts for entry in draft.entries)
    for path in store.folder.glob(f"{_DRAFTS}/*.json"):
        note = _read(path)
        records.update(note["records"])
        files.update(note["files"])
    return records, files


def _note(store: Store, draft: Path) -> Path:
    return store.folder / _DRAFTS / f"{digest(relative(draft, store.project))}.json"


def _paths(folder: ResultsFolder) -> Iterator[Path]:
    return (path.parent for path in sorted(folder.path.glob(f"{_DRAFTS}/[!.]*/{_MANIFEST}")))


def _read(path: Path) -> dict[str, Any]:
    try:
        data: dict[str, Any] = json.loads(path.read_bytes())
        is_newer = data["format"] > FORMAT
    except (ValueError, LookupError, TypeError, RecursionError):
        raise _damaged(path.parent, f"{path.name} cannot be read") from None
    if is_newer:
        message = "this draft was stored by a newer release"
        raise VtError(message, "newer-format", "Upgrade vt-publish.", Location(str(path)))
    return data


def _manifest(path: Path) -> dict[str, Any]:
    data = _read(path / _MANIFEST)
    if not isinstance(data.get("name"), str):
        raise _damaged(path, "it has no name")
    return data


def _load(folder: ResultsFolder) -> Edition:
    data = _manifest(folder.path)
    results = {entry.result.content: entry.result for entry in folder.entries}
    try:
        uses = tuple(Use(**{**use, "result": results[use["result"]]}) for use in data["uses"])
    except (LookupError, TypeError):
        raise _damaged(folder.path, "some of its results are missing") from None
    return Edition(name=data["name"], uses=uses, folder=folder)


def _damaged(path: Path, fact: str) -> VtError:
    remedy = "Bring the folder back from git or a backup."
    return VtError(f"these results are damaged: {fact}", "damaged", remedy, Location(str(path)))
