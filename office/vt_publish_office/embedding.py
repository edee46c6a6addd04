"""Bringing a surveyed document up to date, or saying how it is out of date.

A result that fails leaves its old content and its old anchor, and never stops the others.
"""

from __future__ import annotations

import json
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

from vt_publish.answers import Answer, Grid, Picture, Report, Target
from vt_publish.answers import Part as Shown
from vt_publish.errors import Location, VtError
from vt_publish.labels import as_text, digest_of, label_of
from vt_publish.outputs import Text
from vt_publish.project import relative
from vt_publish_office import tables
from vt_publish_office.anchors import Anchor
from vt_publish_office.items import Content, Item, Live, LiveText, Slot, note, typed_over
from vt_publish_office.ooxml import clean
from vt_publish_office.pictures import LivePicture, tell_apart
from vt_publish_office.survey import Survey, Use

if TYPE_CHECKING:
    from vt_publish_client import Build

TARGET = Target(formats=("png", "jpg", "svg"), fallback="png")
_SHORT_SUMMARY = 4000  # Characters.


def resolve(survey: Survey, run: Build) -> dict[Use, Answer]:
    asked = {use: use.reference for use in survey.uses if use.reference}
    if not asked and not run.results_folder(survey.document).exists():
        return {}
    if any(item.kind != "value" for use, item in asked.items() if not isinstance(use.first, Live)):
        run.chores.add_import(survey.host.library)
    # A reference that cannot be read may be a slip of the keyboard: its stored result must stay.
    prune = len(asked) == len(survey.uses)
    answers = run.resolve(survey.document, list(asked.values()), TARGET, prune=prune)
    return dict(zip(asked, answers, strict=True))


def inspect(survey: Survey, answers: dict[Use, Answer]) -> Report:
    """Compare the document with the stored results."""
    errors = []
    for use, answer in answers.items():
        live = [item for item in use.items if isinstance(item, Live)]
        if edits := [edit for item in live for edit in item.edits()]:
            error = typed_over(answer.reference.label, edits)
            errors.append((use, error.at(answer.reference.origin)))
        elif answer.state != "stale" and (reason := _why_outdated(live, answer)):
            answers[use] = replace(answer, state="stale", reasons=(reason,))
    return _report(survey, answers, errors)


def _why_outdated(live: Sequence[Live], answer: Answer) -> str | None:
    if not live:
        return "its placeholder has not been built"
    if answer.result and any(item.anchor.content != answer.result.content for item in live):
        return "the file shows an earlier result"
    if not all(item.is_current() for item in live):
        return "the file does not show what the last build wrote"
    return None


def embed(survey: Survey, answers: dict[Use, Answer], run: Build, folder: Path) -> Report:
    """Put the answers into the document, which will be saved in `folder`."""
    host, errors = survey.host, []
    removed: set[Item] = set()
    notes: dict[Use, list[str]] = {}
    for use, answer in reversed(list(answers.items())):
        first = use.first
        answers[use] = replace(answer, before=None)
        if answer.error:
            continue
        was = first.text if isinstance(first, LiveText) else None
        try:
            contents = _contents(first.anchor, answer, run, _link(answer, survey.document, folder))
            host.catalogue.records.update(_records(contents))
            if isinstance(first, Slot):
                first.fill(contents)
                continue
        except VtError as error:
            errors.append((use, error.at(answer.reference.origin)))
            continue
        changes = notes[use] = []
        for item in reversed(use.items):
            assert isinstance(item, Live)
            try:
                changes += _update(item, use, contents, removed)
            except VtError as error:
                errors.append((use, error.at(survey.origin(item))))
        if answer.reference.kind == "value" and isinstance(first, LiveText) and was != first.text:
            answers[use] = replace(answer, before=(Text(type="plain", text=was or ""),))
    for use, changes in reversed(notes.items()):
        host.notes += [note(use.first, answers[use].reference.label, changes)] if changes else []
    report = _report(survey, answers, errors[::-1])
    finish(survey, removed)
    return report


def finish(survey: Survey, removed: set[Item]) -> None:
    """List the results that are live now, and drop what the others left behind."""
    host = survey.host
    live = [item for item in (*survey.items, *host.added) if isinstance(item, Live)]
    live = [item for item in live if item not in removed]
    tell_apart([item for item in live if isinstance(item, LivePicture) and item.label])
    host.sweep()
    texts = [item for item in live if isinstance(item, LiveText)]
    # Prose that was edited around a value is no reason to write the file.
    moved = host.package.edited() or host.copies_changed
    host.catalogue.store((item.anchor for item in live), lambda: host.spots(texts), moved=moved)


def _update(item: Live, use: Use, contents: Sequence[Content], removed: set[Item]) -> list[str]:
    """Refresh one part. A result can come back with more parts, fewer, or parts of another kind."""
    index, had = item.anchor.part, item.anchor.parts
    own = contents[index : index + 1]
    fits = bool(own) and isinstance(own[0].shown, item.shows)
    if not fits and (edits := item.edits()) and not item.host.overwrite:
        raise typed_over(contents[0].label, edits)
    # Parts that the author deleted stay away, and a copy of one part does not grow.
    is_last = item is max(use.items, key=lambda other: other.anchor.part)
    grows = is_last and (not use.is_copy or len(use.items) == had)
    more = contents[had:] if grows else []
    if fits:
        changes = item.update(own[0])
        if more:
            item.extend(more)
    else:
        item.give_way([*own, *more])
        removed.add(item)
        changes = [
            f"part {index + 1} is {'of another kind now' if own else 'gone from the result'}"
        ]
    return changes + [f"part {content.anchor.part + 1} is new" for content in more]


def _contents(anchor: Anchor, answer: Answer, run: Build, link: str | None) -> list[Content]:
    reference, result = answer.reference, answer.result
    assert result is not None
    parts = parts_of(answer)
    record: dict[str, Any] = {}
    asked: dict[str, Any] = {}
    if run.settings.provenance != "none":
        asked = label_of(result, reference.display)
        record["summary"] = {key: asked.pop(key) for key in result.summary()}
        del record["summary"]["result"]  # So that the results of one run share an entry.
    if "embedworkflow" in reference.flags:
        record["files"] = run.workflow_files(answer)
    may_fit = "summary" in record and len(record["summary"]["inputs"]) < _SHORT_SUMMARY / 20
    summary = json.dumps(record["summary"], sort_keys=True) if may_fit else ""
    named = reference.output if reference.output and not reference.output.isdecimal() else None
    title = reference.name or named or PurePosixPath(reference.source or "").stem
    shared = Anchor(
        keyword=anchor.keyword,
        text=anchor.text,
        base=relative(reference.folder, run.settings.project),
        parts=len(parts),
        result=result.id,
        content=result.content,
        record=digest_of(record, length=12),
        summary=summary if len(summary) <= _SHORT_SUMMARY else "",
        asked=as_text(asked) if asked else "",
    )
    return [
        Content(
            shown=shown,
            anchor=replace(shared, part=index),
            record=record,
            label=reference.label,
            title=title,
            display=reference.display,
            link=link,
        )
        for index, shown in enumerate(parts)
    ]


def parts_of(answer: Answer) -> list[Shown]:
    label = answer.reference.label
    parts: list[Shown] = []
    for part in answer.parts:
        if isinstance(part, Grid):
            tables.check_size(part, label)
            parts += [Text(type="caption", text=clean(part.caption))] if part.caption else []
        if isinstance(part, Text):
            text = clean(part.plain or part.text)
            is_value = answer.reference.kind == "value"
            part = Text(type=part.type, text=text if is_value else text.rstrip("\n"))
        parts.append(part)
    if not parts:
        remedy = "Name a figure, a table or a variable with output=."
        raise VtError(f"{label} shows nothing", "no-output", remedy)
    return parts


def _records(contents: Sequence[Content]) -> dict[str, Any]:
    """Embedded code that a picture carries goes when the picture does, so it is not listed."""
    record = contents[0].record
    if any(isinstance(content.shown, Picture) for content in contents):
        record = {key: value for key, value in record.items() if key != "files"}
    return {contents[0].anchor.record: record}


def _link(answer: Answer, document: Path, folder: Path) -> str | None:
    if answer.link is None or re.match(r"[A-Za-z][A-Za-z0-9+.-]+:", answer.link):
        return answer.link and quote(answer.link, safe="%/:?#[]@!$&'()*+,;=")
    return quote(relative(document.parent / answer.link, folder))


def _report(
    survey: Survey, answers: dict[Use, Answer], failures: list[tuple[Use, VtError]]
) -> Report:
    """A result that the document does not show is stale, however fresh it is in the store."""
    for use, _ in failures:
        answers[use] = replace(answers[use], state="stale", reasons=("the file does not show it",))
    errors = [*(use.error for use in survey.uses if use.error), *(error for _, error in failures)]
    warnings = {text for answer in answers.values() for text in answer.warnings}
    host, notes = survey.host, []
    for anchor in survey.missing:
        if where := host.lost.get(anchor.key):
            message = f"{anchor.placeholder} lost its anchor in another editor, and is not live now"
            remedy = f"Type the placeholder again in place of the old text ({where})."
            errors.append(VtError(message, "lost-anchor", remedy, Location(str(survey.document))))
        else:
            notes.append(f"{anchor.placeholder} is no longer in the file")
    return Report(
        document=survey.document,
        answers=tuple(answer for use, answer in answers.items() if not use.first.shadow),
        errors=tuple({str(error): error for error in errors}.values()),
        notes=tuple(text for text in dict.fromkeys([*host.notes, *notes]) if text not in warnings),
    )
