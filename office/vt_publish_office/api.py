"""The Python API.

`document` is a path, or a python-docx Document or python-pptx Presentation. A file is saved in
place. An open object is edited and left for the caller to save; `path` then says where it will be
saved, because paths in references start from that folder.
"""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

from vt_publish.answers import Options, Report
from vt_publish.project import find_project
from vt_publish_client import Build
from vt_publish_office import documents, editing
from vt_publish_office.host import Host, Position
from vt_publish_office.items import Live, LiveText
from vt_publish_office.survey import Survey

Where: TypeAlias = str | os.PathLike[str] | None


@dataclass(frozen=True, slots=True, kw_only=True)
class Entry:
    """A placeholder or a live result."""

    number: int  # For `retarget` and `detach`.
    place: str
    placeholder: str
    result: str | None  # The id of the result that it shows; None until it is built.
    text: str | None  # What a value reads.


def _locate(document: Any, path: Where, project: Where) -> tuple[Path, Any, Path]:
    """The document's path, the open object if it is one, and the project."""
    if isinstance(document, str | os.PathLike):
        path, document = document, None
    elif path is None:
        path = "presentation.pptx" if hasattr(document, "slides") else "document.docx"
    file = documents.located(path)
    return file, document, Path(project or find_project(file)).resolve()


def refresh(
    document: Any,
    *,
    overwrite: bool = False,
    track: bool = False,
    path: Where = None,
    project: Where = None,
) -> Report:
    """Build placeholders and refresh live results. Failures are in the report."""
    file, opened, root = _locate(document, path, project)
    options = Options(overwrite=overwrite, track=track)
    return documents.refreshed(file, Build(root), options, opened=opened)


def insert(
    document: Any,
    reference: str,
    *,
    value: str | None = None,
    after: str | None = None,
    slide: int | None = None,
    shape: str | None = None,
    path: Where = None,
    project: Where = None,
) -> Report:
    """Add a result after a heading or bookmark, or on a slide. Raises VtError if it fails."""
    file, opened, root = _locate(document, path, project)
    position = Position(after=after, slide=slide, shape=shape)
    return editing.insert(file, Build(root), editing.wording(reference, value), position, opened)


def retarget(
    document: Any,
    which: str | int,
    *,
    params: Mapping[str, object] | None = None,
    unset: Sequence[str] = (),
    overwrite: bool = False,
    track: bool = False,
    path: Where = None,
    project: Where = None,
    **options: object,
) -> Report:
    """Set a result's parameters, or options such as `tag`. `unset` names those to drop."""
    file, opened, root = _locate(document, path, project)
    change = editing.Change(
        {key: None if value is None else str(value) for key, value in options.items()},
        {name: repr(value) for name, value in (params or {}).items()},
        unset,
    )
    how = Options(overwrite=overwrite, track=track)
    return editing.retarget(file, Build(root), which, change, how, opened)


def detach(document: Any, *which: str | int, path: Where = None, project: Where = None) -> Report:
    """Make these results, or all, ordinary content."""
    file, opened, root = _locate(document, path, project)
    return editing.detach(file, root, which, opened=opened)


def results(document: Any, *, path: Where = None, project: Where = None) -> list[Entry]:
    """What a document references, in reading order. Runs nothing."""
    file, opened, root = _locate(document, path, project)
    survey, _ = documents.work_on(file, lambda host: Survey(host, file, root), opened=opened)
    return [
        Entry(
            number=number,
            place=item.place,
            placeholder=item.anchor.placeholder,
            result=item.anchor.result or None,
            text=item.text if isinstance(item, LiveText) else None,
        )
        for number, item in enumerate((use.first for use in survey.listed()), 1)
    ]


def embedded(path: str | os.PathLike[str]) -> list[dict[str, Any]]:
    """How each live result was made, from the file alone. Anyone may have written these values.

    Each has `place`, `placeholder` and `result`, the fields of `Result.summary()` if the file
    holds them, and with `embedworkflow` the source `files`.
    """

    def job(host: Host) -> list[dict[str, Any]]:
        live = (item for item in host.scan() if isinstance(item, Live) and item.anchor.text)
        return [_provenance(item) for item in live if not item.shadow and not item.deleted]

    return documents.work_on(Path(path), job)[0]


def _provenance(item: Live) -> dict[str, Any]:
    record = item.record()
    return {
        **(summary if isinstance(summary := record.get("summary"), dict) else {}),
        **({"files": record["files"]} if "files" in record else {}),
        "place": item.place,
        "placeholder": item.anchor.placeholder,
        "result": item.anchor.result,
    }
