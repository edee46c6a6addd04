"""`vt-publish tag DOC NAME` and `diff DOC NAME`. Neither runs the author's code."""

from __future__ import annotations

import argparse
import contextlib
import os
import sys
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from vt_publish.answers import Report
from vt_publish.catalogue import Catalogue
from vt_publish.cli.documents import adapter, adapter_name, make_build
from vt_publish.cli.output import count, print_json
from vt_publish.errors import Location, VtError, shorten
from vt_publish.project import find_project, relative
from vt_publish.provenance.changes import Change, changed_cells, compare
from vt_publish.provenance.editions import edition_of, keep_origins
from vt_publish.store import drafts
from vt_publish.store.database import Store
from vt_publish.store.drafts import Edition, Use
from vt_publish.store.folder import ResultsFolder, results_folder
from vt_publish.store.histories import Histories
from vt_publish.workflows.versions import History
from vt_publish_client import Build

_MOST_LINES = 20


@dataclass(frozen=True, slots=True)
class Document:
    """A document as it was named, with its adapter and its results."""

    name: str
    adapter: Any
    path: Path
    build: Build

    @classmethod
    def open(cls, args: argparse.Namespace, name: str, *, look: bool) -> Document:
        module, path = adapter(name)
        return cls(name, module, path, make_build(args, path, look=look))

    def folder(self) -> ResultsFolder:
        main = self.path / "conf.py" if self.path.is_dir() else self.path
        return ResultsFolder(self.build.results_folder(main), self.build.disk)

    def catalogue(self) -> Catalogue:
        return self.build.catalogue()

    def status(self) -> Report:
        """With a faulty reference, what the document shows is not known."""
        report: Report = self.adapter.status(self.path, self.build)
        if report.errors:
            raise report.errors[0].at(Location(self.name))
        return report


def is_document(name: str) -> bool:
    """A chapter, or a page of a site, is only a part of one: it has cells, but no results."""
    if adapter_name(name) is None or not os.path.exists(name):
        return False
    path, project = Path(os.path.realpath(name)), Path(find_project(name))
    if path.is_dir() or results_folder(path).is_dir():
        return True
    store = Store(project)
    with contextlib.closing(store.index):
        return Histories(store).head(relative(path, project)) is None


def names_of_drafts(args: argparse.Namespace, document: str) -> list[str]:
    return drafts.draft_names(Document.open(args, document, look=True).folder())


def tag_document(args: argparse.Namespace, document: str, name: str) -> int:
    """Keep a draft. Its name goes to the version of the document's own cells too."""
    opened, name = Document.open(args, document, look=True), name.strip()
    build, folder = opened.build, opened.folder()
    if drafts.draft_path(folder, name).exists() and not args.move:
        remedy = "Choose another name, or replace that draft with --move."
        raise VtError(f'there is already a draft "{name}"', "tag-taken", remedy, Location(document))
    report = opened.status()
    edition = edition_of(report.answers, folder)
    _require_built(document, report, edition)
    catalogue = opened.catalogue()
    cells = {}
    for history in _histories_of_cells(edition, catalogue.histories):
        assert history.head is not None
        catalogue.histories.tag(history, history.head, name, move=args.move)
        cells[history.workflow] = history.head
    missing = keep_origins(edition, catalogue)
    path = drafts.save_draft(edition, name, build.store, provenance=build.settings.provenance)
    for input_name in missing:
        fact = f"only the hash of {input_name} is kept: it is not in the project"
        print(f"{document}: warning: {fact}", file=sys.stderr)
    shown = sum(bool(use.shown) for use in edition.uses)
    if args.json:
        where = {"document": document, "tag": name, "folder": shorten(path)}
        print_json({"ok": True, **where, "results": shown, "cells": cells, "missing": missing})
    else:
        print(
            f'{document}: kept {count(shown, "result")} as the draft "{name}", in {shorten(path)}'
        )
    return 0


def delete_draft(args: argparse.Namespace, document: str, name: str) -> int:
    opened = Document.open(args, document, look=True)
    drafts.delete_draft(opened.folder(), name.strip(), opened.build.store)
    if args.json:
        print_json({"ok": True, "document": document, "deleted": name})
    else:
        print(f'{document}: deleted the draft "{name}"')
    return 0


def _require_built(document: str, report: Report, edition: Edition) -> None:
    if not report.answers:
        remedy = "A draft keeps live results. See them with: vt-publish list DOC"
        raise VtError("the document has no results", "no-results", remedy, Location(document))
    stored = {entry.result.content for entry in edition.entries()}
    stale = [
        f"{answer.reference.origin}: {answer.reference.label}: "
        + (answer.error.message if answer.error else "; ".join(answer.reasons) or "not stored")
        for answer in report.answers
        if answer.state == "stale" or not answer.result or answer.result.content not in stored
    ]
    if stale:
        raise VtError(
            f"a draft must be up to date, and this has {count(len(stale), 'stale result')}",
            "stale",
            f"Build it first: vt-publish build {document}",
            Location(document),
            "\n".join(_cut(stale)),
        )


def _histories_of_cells(edition: Edition, histories: Histories) -> Iterator[History]:
    """Cells in a docstring are left out: the history of their file is that of a script."""
    results = (use.result for use in edition.uses if use.result and use.session)
    for workflow in dict.fromkeys(result.workflow for result in results):
        if not workflow.endswith(".py") and histories.head(workflow):
            yield histories.load(workflow)


def diff_document(args: argparse.Namespace, document: str, name: str) -> int:
    """Returns 1 if a result is stale, since it is then not known whether it has changed."""
    opened = Document.open(args, document, look=True)
    folder = opened.folder()
    try:
        draft = drafts.load_draft(folder, name.strip())
    except VtError as error:
        raise error.at(Location(document)) from None
    answers = opened.status().answers
    stale = {
        at: [answer.error.message] if answer.error else answer.reasons
        for at, answer in enumerate(answers)
        if answer.state == "stale"
    }
    now = edition_of(answers, folder)
    changes = compare(draft.uses, now.uses, stale)
    tally = Counter(change.state for change in changes)
    unchecked = sum(answer.state == "unchecked" and bool(answer.parts) for answer in answers)
    items = {
        same: [_described(c, draft, now) for c in changes if (c.state == "same") == same]
        for same in (False, True)
    }
    if args.json:
        head = {"ok": not stale, "document": document, "tag": draft.name, "unchecked": unchecked}
        print_json({**head, "changes": items[False], "unchanged": items[True]})
        return int(bool(stale))
    for change, item in zip((c for c in changes if c.state != "same"), items[False], strict=True):
        print("\n  ".join(_lines(change, item)))
    states = [f"{tally[s]} {s}" for s in ("changed", "new", "gone", "stale") if tally[s]]
    states.append(f"{tally['same']} unchanged")
    print(f'{document} since "{draft.name}": {", ".join(states)}')
    if unchecked:
        print(f"  {count(unchecked, 'result')} made elsewhere, and compared as stored.")
    if stale:
        print(f"  To learn what becomes of the stale ones, run: vt-publish build {document}")
    return int(bool(stale))


def _described(change: Change, draft: Edition, now: Edition) -> dict[str, Any]:
    def shown(use: Use | None, edition: Edition) -> Any:
        """Text as it is, a table with its header and rows, and a figure's file."""
        parts = [
            shorten(edition.folder.path / next(iter(part["files"].values()), ""))
            if "files" in part
            else part.get("text", part)
            for part in (use.shown if use else ())
        ]
        return parts[0] if len(parts) == 1 else parts or None

    results = [use.result.id if use and use.result else None for use in (change.old, change.new)]
    return {
        "name": change.use.label,
        "location": change.use.place,
        "kind": change.kind,
        "change": change.state,
        "before": shown(change.old, draft),
        "after": None if change.state == "stale" else shown(change.new, now),
        "results": results,
        "reasons": list(dict.fromkeys(map(str, change.reasons))),
        "differences": [reason._asdict() for reason in change.reasons if reason.kind != "other"],
    }


def _lines(change: Change, item: dict[str, Any]) -> list[str]:
    head, before, after = f"{item['location']}: {item['name']}", item["before"], item["after"]
    why = [f"because {'; '.join(item['reasons'])}"] * bool(item["reasons"])
    is_number = change.kind == "number"
    if change.state == "stale":
        return [f"{head} is stale" + f", and was {before}" * (is_number and bool(before)), *why]
    if change.state != "changed":
        what = f"the number {before or after}" if is_number else f"the {change.kind}"
        return [f"{head}: {what} is {change.state}", *why]
    if is_number:
        return [f"{head} {before} -> {after}", *why]
    details = []
    if isinstance(before, dict) and isinstance(after, dict):
        details = _cut([f"{cell}: {a} -> {b}" for cell, a, b in changed_cells(before, after)])
    elif change.kind == "figure" and isinstance(before, str) and isinstance(after, str):
        details = [f"was {before}", f"now {after}"]
    return [f"{head}: the {change.kind} changed", *why, *details]


def _cut(lines: list[str]) -> list[str]:
    more = len(lines) - _MOST_LINES
    return [*lines[:_MOST_LINES], f"and {more} more"] if more > 1 else lines
