"""Inserting, retargeting and detaching results. The commands and the Python API share these."""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from vt_publish import grammar
from vt_publish.answers import Options, Report
from vt_publish.errors import Location, VtError, suggest
from vt_publish.references import Reference
from vt_publish_office import documents, embedding, placeholders
from vt_publish_office.anchors import Anchor
from vt_publish_office.host import Host, Position
from vt_publish_office.items import Item, Live, typed_over
from vt_publish_office.pictures import LivePicture
from vt_publish_office.survey import Reader, Survey, Use

if TYPE_CHECKING:
    from vt_publish_client import Build

_EXCLUSIVE = ({"version", "tag"}, {"filename", "wfid", "vtid"})


@dataclass(frozen=True, slots=True)
class Change:
    """How a reference is to differ."""

    options: Mapping[str, str | None]  # None drops one.
    params: Mapping[str, str]  # As Python literals.
    unset: Collection[str] = ()  # Parameters, or else options.

    def applied_to(self, anchor: Anchor) -> Anchor:
        old, expression = placeholders.split(anchor)
        rivals = {key for group in _EXCLUSIVE if group & self.options.keys() for key in group}
        options = {**{key: old[key] for key in old if key not in rivals}, **self.options}
        params = dict(grammar.split_pairs(grammar.unbrace(options.get("params") or "")))
        for name in self.unset:
            if name in params:
                del params[name]
            else:
                options[name.casefold()] = None
        pairs = [f"{name}={value}" for name, value in {**params, **self.params}.items()]
        options["params"] = f"{{{', '.join(pairs)}}}" if pairs else None
        kept = {key: placeholders.tidy(text) for key, text in options.items() if text is not None}
        return placeholders.reworded(anchor, kept, expression)


def wording(reference: str, value: str | None = None) -> Anchor:
    """Read a whole placeholder, the text inside one, or just a source and perhaps options."""
    for found in placeholders.find_placeholders(reference):
        if found.error:
            raise found.error
        return found.anchor
    text = placeholders.tidy(reference)
    if text.startswith("["):
        return Anchor(keyword="vtvalue", text=text)
    source = text.partition(",")[0]
    if "=" not in source:
        text = f"{'filename' if re.search(r'[./]', source) else 'wfid'}={text}"
    if value is None:
        return Anchor(keyword="vistrail", text=text)
    return Anchor(keyword="vtvalue", text=f"[{text}] {placeholders.tidy(value)}")


def insert(
    document: Path, run: Build, anchor: Anchor, position: Position, opened: Any = None
) -> Report:
    def prepare(host: Host) -> Survey:
        reader = Reader(document, run.settings.project)
        _prove(host, document, run, [reader.reference(anchor, Location(str(document)))])
        host.insert(anchor, position)
        return documents.survey_of(host, document, run)

    return documents.refreshed(document, run, Options(), prepare, opened)


def retarget(
    document: Path,
    run: Build,
    which: str | int,
    change: Change,
    options: Options,
    opened: Any = None,
) -> Report:
    def prepare(host: Host) -> Survey:
        survey = documents.survey_of(host, document, run)
        chosen = {use: change.applied_to(use.first.anchor) for use in select(survey, which)}
        if change.unset and all(
            new == replace(change, unset=()).applied_to(use.first.anchor)
            for use, new in chosen.items()
        ):
            message = f'"{which}" has no parameter or option {" or ".join(change.unset)}'
            raise VtError(message, "bad-option", "See what it has with: vt-publish list")
        wanted = [survey.reference(new, survey.origin(use.first)) for use, new in chosen.items()]
        for item in (item for use in chosen for item in use.items):
            _check_unedited(item, survey)
        _prove(host, document, run, wanted)
        for (use, new), reference in zip(chosen.items(), wanted, strict=True):
            for item in use.items:
                item.anchor = replace(item.anchor, text=new.text)
                if isinstance(item, LivePicture):
                    item.follow(reference.display, change.options)
            survey.read(use)
        return survey

    return documents.refreshed(document, run, options, prepare, opened)


def detach(
    document: Path,
    project: Path,
    which: Sequence[str | int],
    output: Path | None = None,
    opened: Any = None,
) -> Report:
    """Make the chosen results, or with no choice all of them, ordinary content."""

    def job(host: Host) -> Report:
        survey = Survey(host, document, project)
        chosen = [item for name in which for use in select(survey, name) for item in use.items]
        items = list(dict.fromkeys(chosen)) if which else survey.items
        for item in reversed(items):
            if isinstance(item, Live):
                item.detach()
        embedding.finish(survey, set(items))
        notes = (
            f"{item.place}: {'detached' if isinstance(item, Live) else 'left a placeholder'}"
            f" {item.anchor.placeholder if item.anchor.text else ''}".rstrip()
            for item in items
            if not item.shadow
        )
        return Report(document=document, notes=tuple(notes) or ("it has no live results",))

    destination = documents.destination(document, output)
    report, written = documents.work_on(document, job, save_as=destination, opened=opened)
    return replace(report, output=destination, written=written)


def select(survey: Survey, which: str | int) -> list[Use]:
    """The uses with this number in the list, or all with this name, output, value or source."""
    listed, wanted = survey.listed(), str(which).strip()
    if wanted.isdecimal() and 1 <= int(wanted) <= len(listed):
        first = listed[int(wanted) - 1].first
        twins = (use for use in survey.uses if use.first.shadow and use.first.place == first.place)
        return [
            listed[int(wanted) - 1],
            *(t for t in twins if t.first.anchor.key == first.anchor.key),
        ]
    names: dict[str, list[Use]] = {}
    for use in survey.uses:
        if reference := use.reference:
            for name in {reference.label, reference.output, reference.code, reference.source}:
                names.setdefault(name or "", []).append(use)
    names.pop("", None)
    if wanted not in names:
        remedy = f"{suggest(wanted, names, 'results')} List them with: vt-publish list"
        message = f'the file has no result "{wanted}"'
        raise VtError(message, "unknown-result", f"{remedy} {survey.document.name}")
    return names[wanted]


def _prove(host: Host, document: Path, run: Build, references: list[Reference]) -> None:
    """Make the results first, so that a mistake leaves the document as it was."""
    answers = run.resolve(document, references, embedding.TARGET, prune=False)
    warnings = [text for answer in answers for text in answer.warnings]  # Some come only once.
    host.notes += warnings
    try:
        for answer in answers:
            if answer.error:
                raise answer.error
            embedding.parts_of(answer)
    except VtError as error:
        error.remedy += "".join(f"\nwarning: {text}" for text in warnings)
        raise


def _check_unedited(item: Item, survey: Survey) -> None:
    if not isinstance(item, Live):
        remedy = "Edit the placeholder, or build first."
        raise VtError("this is still a placeholder", "bad-place", remedy, survey.origin(item))
    if (edits := item.edits()) and not item.host.overwrite:
        raise typed_over(item.anchor.placeholder, edits).at(survey.origin(item))
