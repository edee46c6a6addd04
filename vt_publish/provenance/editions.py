"""From a document's answers to an edition, and finding what its results were made from."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from vt_publish.answers import Answer, Grid, Part, Picture
from vt_publish.catalogue import Catalogue
from vt_publish.disk import Disk
from vt_publish.errors import Location
from vt_publish.outputs import Image, Output
from vt_publish.project import relative, within
from vt_publish.references import Reference
from vt_publish.results import Entry, Input, Record, Result, ancestry, digest
from vt_publish.store.database import Store
from vt_publish.store.drafts import Edition, Use, inputs_of
from vt_publish.store.folder import ResultsFolder
from vt_publish.workflows.steps import essence

DATA_KINDS = ("file", "module", "outside", "stored")


def edition_of(answers: Iterable[Answer], folder: ResultsFolder) -> Edition:
    uses = tuple(_use(answer, folder.disk.project) for answer in answers)
    return Edition(name="", uses=uses, folder=folder)


def public_name(path: str | os.PathLike[str], project: Path) -> str:
    """A path in the project, or else only the base name."""
    full = os.path.join(os.path.realpath(os.path.dirname(path)), os.path.basename(path))
    return relative(full, project) if within(full, str(project)) else os.path.basename(full)


def _use(answer: Answer, project: Path) -> Use:
    reference, origin = answer.reference, answer.reference.origin
    file = public_name(origin.file, project)
    is_block = not reference.source and reference.kind != "value"
    return Use(
        label=reference.label,
        place=str(Location(file, origin.line, origin.place)),
        result=answer.result,
        shown=[_shown(part) for part in answer.parts],
        linked=answer.link is not None,
        subject=_subject(reference, project),
        variant=digest(
            reference.params, reference.sweep, reference.args, reference.version, reference.tag
        ),
        look=digest(asdict(reference.display)),
        session=digest(file, reference.session, reference.kind) * is_block,
    )


def _subject(reference: Reference, project: Path) -> str:
    if reference.name:
        return digest(reference.name, reference.kind == "value" and reference.code)
    code = essence(reference.code, reference.kernel)
    if not reference.source:
        return digest(reference.kind, reference.scope, reference.session, code, reference.output)
    path = reference.filename and public_name(reference.folder / reference.filename, project)
    drawn = list(
        filter(None, [reference.drawing, reference.diff, reference.query, reference.example])
    )
    chosen = reference.workflow, reference.cell, reference.output, code, drawn
    return digest(path or reference.wfid, chosen)


def _shown(part: Part) -> dict[str, Any]:
    if isinstance(part, Picture):
        files = {name: path.name for name, path in part.others.items()}
        return {"files": ({part.format: part.path.name} if part.path else {}) | files}
    if isinstance(part, Grid):
        header = [[item.text for item in row for _ in range(item.span)] for row in part.header]
        return {"header": header, "rows": [list(row) for row in part.rows], "caption": part.caption}
    return {"text": part.plain or part.text}


def in_project(item: Input, disk: Disk) -> Path | None:
    """The project's file for an input, if it still has that content, line ends aside."""
    path = os.path.normpath(disk.project / item.path)
    if item.kind not in ("file", "module") or not within(path, str(disk.project)):
        return None
    hashes = disk.hashes(path)
    is_same = hashes and {item.sha256, item.detail} & {*filter(None, hashes)}
    return Path(path) if is_same else None


def archived(item: Input, store: Store) -> Path | None:
    path = store.path(item.sha256)
    return path if re.fullmatch("[0-9a-f]{64}", item.sha256) and path.is_file() else None


def keep_origins(edition: Edition, catalogue: Catalogue) -> list[str]:
    """Put the code and inputs in the private store. Returns the inputs that are not at hand."""
    store, entries = catalogue.histories.store, edition.entries()
    results = (entry.result for entry in entries)
    for workflow, version in {(r.workflow, r.version) for r in results if has_source(r)}:
        history = catalogue.history(workflow)
        for known in history.nodes.keys() & {version, history.head or version}:
            catalogue.histories.save(history, known, head=False)
    missing = []
    for item in inputs_of(entries):
        if item.kind in DATA_KINDS and not archived(item, store):
            if path := in_project(item, catalogue.disk):
                store.copy(path)
            elif item.kind != "module":  # Its code is in the version.
                missing.append(item.path)
    return missing


def has_source(result: Result) -> bool:
    """Whether it was made by a file or pipeline of this project."""
    return not result.inline and result.wfid is None


def with_code(entries: Sequence[Entry], store: Store) -> list[Entry]:
    """Put back the code that the `provenance` setting keeps out of a results folder."""
    records: dict[str, Record] = {}
    for step in ancestry(last for e in entries for last in (*e.result.records, *e.witnesses)):
        code = step.code or next((run.record["code"] for run in store.runs_of_record(step.id)), "")
        records[step.id] = replace(step, code=code, parent=step.parent and records[step.parent.id])
    return [Entry.from_json(entry.to_json(), records) for entry in entries]


def browsable(result: Result, witnesses: Sequence[Record], store: Store) -> Result:
    """A paper keeps only the PDF of a figure. Add its PNG, if the private store has that."""

    def with_png(output: Output) -> Output:
        if not isinstance(output, Image) or any(not n.startswith("pdf") for n in output.files):
            return output
        runs = (run for step in witnesses for run in store.runs_of_record(step.id))
        for files in (item["output"].get("files", {}) for run in runs for item in run.shown):
            is_same = {*files.values()} & {*output.files.values()}
            if is_same and "png" in files and store.read(files["png"]):
                return replace(output, files={**output.files, "png": files["png"]})
        return output

    return replace(result, outputs=tuple(map(with_png, result.outputs)))
