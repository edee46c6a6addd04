"""Storing the results that a document uses in its results folder, and answering its references."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from vt_publish.answers import Answer, Part, Target
from vt_publish.errors import VtError
from vt_publish.project import relative
from vt_publish.references import Reference
from vt_publish.results import Entry, ancestry
from vt_publish.settings import Settings
from vt_publish.store.database import Store
from vt_publish.store.folder import ResultsFolder, images_of
from vt_publish_client import parts
from vt_publish_client.verdicts import Judge, Verdict


class Delivery:
    def __init__(
        self, settings: Settings, store: Store, judge: Judge, verdicts: Sequence[Verdict]
    ) -> None:
        self.settings, self.store, self.judge, self.verdicts = settings, store, judge, verdicts
        self.folder: ResultsFolder = judge.folder
        self.target: Target = judge.target
        self.entries: dict[str, Entry] = {}  # By slot, as they are to be stored.
        self.sources: dict[str, ResultsFolder | None] = {}
        sharing = defaultdict(list)
        for verdict in verdicts:
            sharing[verdict.plan.slot].append(verdict)
        for slot, group in sharing.items():
            group.sort(key=lambda verdict: (verdict.entry is None, verdict.folder is not None))
            self._choose(slot, group)

    def _choose(self, slot: str, group: list[Verdict]) -> None:
        first = group[0]
        entry, previous = first.entry or first.previous, first.previous
        if entry is None:
            return
        self.sources[slot] = first.folder if first.entry else self.folder
        if first.entry and first.folder is None:
            entry = parts.trimmed(
                entry, [verdict.plan.reference for verdict in group], self.target, previous
            )
            if previous and self._says_the_same(previous, entry):
                entry = replace(previous, landmarks=entry.landmarks)  # So that git shows nothing.
        self.entries[slot] = replace(entry, slot=slot)

    def _says_the_same(self, old: Entry, new: Entry) -> bool:
        has_code = (
            any(record.code for record in old.witnesses) or self.settings.provenance != "full"
        )
        same_steps = [record.id for record in old.witnesses] == [
            record.id for record in new.witnesses
        ]
        same_names = (old.plan, old.result.workflow, old.result.version) == (
            new.plan,
            new.result.workflow,
            new.result.version,
        )
        return has_code and same_steps and same_names and old.result.content == new.result.content

    def save(self, document: str, *, prune: bool) -> None:
        folder, level = self.folder, self.settings.provenance
        kept = (
            [] if prune else [entry for entry in folder.entries if entry.slot not in self.entries]
        )
        stored = {id(entry.result) for entry in folder.entries}
        entries = sorted(
            [*kept, *self.entries.values()], key=lambda entry: id(entry.result) not in stored
        )
        files = {}
        for slot, entry in self.entries.items():
            source = self.sources[slot]
            for name, sha256 in images_of(entry).items():
                if source is not folder and not folder.has(name, sha256):
                    files[name] = (
                        self.store.read(sha256) or b""
                        if source is None
                        else (source.path / name).read_bytes()
                    )
        had_code = any(
            step.code for step in ancestry(r for entry in folder.entries for r in entry.witnesses)
        )
        for verdict in self.verdicts:
            if self.target.pages and self._link(verdict) is not None:
                result = self.entries[verdict.plan.slot].result
                name = f"{result.id}.html"
                current = id(result) in stored and had_code == (level == "full")
                if name not in files and not (
                    current and folder.disk.status(os.path.join(folder.path, name))
                ):
                    from vt_publish.provenance.pages import page

                    files[name] = page(
                        result, with_code=level == "full", document=document
                    ).encode()
        pinned = [
            v.plan.source.version
            for v in self.verdicts
            if v.plan.source and v.plan.reference.version
        ]
        self._remember()
        folder.save(
            entries, [*pinned, *(() if prune else folder.versions)], files, provenance=level
        )

    def _remember(self) -> None:
        ours = [verdict for verdict in self.verdicts if verdict.entry and verdict.folder is None]
        contents = {self.entries[verdict.plan.slot].result.content for verdict in ours}
        name = relative(self.folder.path, self.store.project)
        new = [content for content in contents if not self.store.was_delivered(content)]
        if new or (ours and name not in self.store.results_folders()):
            self.store.note_delivery(name, new)
        for version in {
            v.plan.source.version.id: v.plan.source.version for v in ours if v.plan.source
        }.values():
            self.store.add_version(version)

    def answer(self, verdict: Verdict, *, look: bool) -> Answer:
        reference, previous = verdict.plan.reference, verdict.previous
        entry = self.entries.get(verdict.plan.slot)
        state, reasons, error = verdict.state, verdict.reasons, verdict.error
        shown: tuple[Part, ...] = ()
        try:
            shown = self._parts(entry, reference)
        except VtError as unfit:
            error = error or (unfit if verdict.entry else None)
        before = None
        if (
            entry
            and entry is not previous
            and verdict.entry
            and not (previous and previous.result.content == entry.result.content)
        ):
            try:
                before = self._parts(previous, reference) if previous else None
            except VtError:
                before = ()
            before = None if before == shown else before
            outdated = (
                previous is None or previous.result.id != entry.result.id or before is not None
            )
            if outdated and verdict.folder is None and not reasons:
                reasons = self.judge.why_not(verdict.plan, previous) or [
                    "a newer result is ready" if previous else "it has not been built"
                ]
            if look and outdated and verdict.folder is None:
                state = "stale"
        return Answer(
            reference=reference,
            state="stale" if error else state,
            result=entry.result if entry else None,
            parts=shown,
            code=verdict.plan.code,
            link=self._link(verdict),
            reasons=tuple(reasons),
            warnings=(*verdict.warnings, *_renumbered(verdict)),
            error=error and error.at(reference.origin),
            before=before,
        )

    def _parts(self, entry: Entry | None, reference: Reference) -> tuple[Part, ...]:
        return (
            parts.parts_of(entry.result, reference, self.target, self.folder.path) if entry else ()
        )

    def _link(self, verdict: Verdict) -> str | None:
        entry = self.entries.get(verdict.plan.slot)
        if (
            entry is None
            or not entry.result.outputs
            or verdict.plan.job.is_value
            or self.settings.provenance == "none"
        ):
            return None
        base = self.settings.link_base or relative(self.folder.path, self.folder.path.parent.parent)
        return f"{base.rstrip('/')}/{entry.result.id}.html"


def _renumbered(verdict: Verdict) -> list[str]:
    """A warning if a number now selects what another number did, or the other way round."""
    plan, reference = verdict.plan, verdict.plan.reference
    old = verdict.previous.landmarks if verdict.previous else ()
    new = plan.landmarks or (verdict.entry.landmarks if verdict.entry else ())
    if not old or not new:
        return []
    option, number = ("cell", reference.cell) if plan.landmarks else ("output", reference.output)
    place = int(number or 0) - (option == "output")
    if (
        place >= min(len(old), len(new))
        or old[place] == new[place]
        or not (old[place] in new or new[place] in old)
    ):
        return []
    advice = (
        "Tag the cell, and name the tag."
        if plan.landmarks
        else 'Name the figure, as in plt.figure("tides"), and write output=tides.'
    )
    return [f"{option}={number} of {reference.source} now selects other code than before. {advice}"]
