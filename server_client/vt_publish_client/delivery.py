"""Storing the results that a document uses in its results folder, and answering its references."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from vt_publish.answers import Answer, Part
from vt_publish.errors import VtError
from vt_publish.project import relative
from vt_publish.references import Reference
from vt_publish.results import Entry, ancestry
from vt_publish.store.folder import Kept, ResultsFolder, images_of
from vt_publish_client import parts
from vt_publish_client.recording import record_versions
from vt_publish_client.resolution import Resolution
from vt_publish_client.verdicts import Verdict


class Delivery:
    def __init__(self, resolution: Resolution, verdicts: Sequence[Verdict]) -> None:
        self.resolution, self.verdicts = resolution, verdicts
        self.folder, self.target = resolution.folder, resolution.target
        self.settings, self.store = resolution.build.settings, resolution.build.store
        self.with_code = self.settings.provenance == "full"
        self.entries: dict[str, Entry] = {}  # By slot, as they are to be stored.
        self.sources: dict[str, ResultsFolder | None] = {}
        sharing = defaultdict(list)
        for verdict in verdicts:
            sharing[verdict.plan.slot].append(verdict)
        for slot, group in sharing.items():
            self._choose(slot, group)

    def _choose(self, slot: str, group: list[Verdict]) -> None:
        best = min(group, key=lambda verdict: (verdict.entry is None, not verdict.from_store))
        entry, previous = best.entry or best.previous, best.previous
        if entry is None:
            return
        self.sources[slot] = best.folder if best.entry else self.folder
        if best.from_store:
            references = [verdict.plan.reference for verdict in group]
            entry = parts.trimmed(entry, references, self.target, parts.forms(previous))
            if previous and self._says_the_same(previous, entry):
                entry = replace(previous, landmarks=entry.landmarks)  # So that git shows nothing.
        self.entries[slot] = replace(entry, slot=slot)

    def _says_the_same(self, old: Entry, new: Entry) -> bool:
        def essentials(entry: Entry) -> object:
            result, steps = entry.result, [record.id for record in entry.witnesses]
            return entry.plan, steps, result.workflow, result.version, result.content

        lacks_code = self.with_code and _has_code([new]) and not _has_code([old])
        return not lacks_code and essentials(old) == essentials(new)

    def save(self, document: str, *, prune: bool) -> None:
        folder = self.folder
        others = [] if prune else [item for item in folder.entries if item.slot not in self.entries]
        stored = {id(entry.result) for entry in folder.entries}
        entries = sorted(
            [*others, *self.entries.values()], key=lambda entry: id(entry.result) not in stored
        )
        files = dict(self._new_images()) | dict(self._new_pages(document, stored))
        self._note_delivery()
        record_versions(self.resolution, self.verdicts, whole=prune)
        folder.disk.status(str(self.store.marker))  # That was our own doing.
        versions = {
            (kept.version.workflow, kept.version.id): kept
            for kept in (*(() if prune else folder.versions), *self._versions())
        }
        folder.save(entries, versions.values(), files, provenance=self.settings.provenance)

    def _new_images(self) -> Iterator[tuple[str, bytes]]:
        for slot, entry in self.entries.items():
            source = self.sources[slot]
            for name, sha256 in images_of(entry).items():
                if source is not self.folder and not self.folder.has(name, sha256):
                    yield (
                        name,
                        (source.path / name if source else self.store.path(sha256)).read_bytes(),
                    )

    def _new_pages(self, document: str, stored: set[int]) -> Iterator[tuple[str, bytes]]:
        same_setting = _has_code(self.folder.entries) == self.with_code
        linked = [
            item.plan.slot
            for item in self.verdicts
            if self.target.pages and self._link(item) and not self._server_page(item)
        ]
        for result in {
            self.entries[slot].result.id: self.entries[slot].result for slot in linked
        }.values():
            name = f"{result.id}.html"
            is_there = self.folder.disk.status(os.path.join(self.folder.path, name))
            if not (is_there and same_setting and id(result) in stored):
                from vt_publish.provenance.pages import page

                yield name, page(result, with_code=self.with_code, document=document).encode()

    def _versions(self) -> Iterator[Kept]:
        plans = [verdict.plan for verdict in self.verdicts]
        sources = {
            (id(plan.source), plan.reference.pinned): plan.source for plan in plans if plan.source
        }
        sources |= {(id(plan.earlier), True): plan.earlier for plan in plans if plan.earlier}
        for (_, named), source in sources.items():
            yield from self.resolution.catalogue.travelling(
                source, named=named, tagged=self.with_code
            )

    def _note_delivery(self) -> None:
        contents = {
            self.entries[item.plan.slot].result.content for item in self.verdicts if item.from_store
        }
        name = relative(self.folder.path, self.store.project)
        new = [content for content in contents if not self.store.was_delivered(content)]
        if new or (contents and name not in self.store.results_folders()):
            self.store.note_delivery(name, new)

    def answer(self, verdict: Verdict, *, look: bool) -> Answer:
        reference, previous = verdict.plan.reference, verdict.previous
        entry = self.entries.get(verdict.plan.slot)
        state, reasons, error = verdict.state, verdict.reasons, verdict.error
        shown, unfit = self._parts(entry, reference)
        error = error or (unfit if verdict.entry else None)
        before = None
        if entry and verdict.entry and _differs(previous, entry):
            earlier = self._parts(previous, reference)[0] if previous else shown
            before = None if earlier == shown else earlier
            is_outdated = (
                before is not None or not previous or previous.result.id != entry.result.id
            )
            if is_outdated and (verdict.from_store or (verdict.fetched and not verdict.folder)):
                state = "stale" if look else state
                fallback = "a newer result is ready" if previous else "it has not been built"
                if not reasons and not (previous and previous.result.wfid):
                    reasons = self.resolution.judge.why_not(verdict.plan, previous)
                reasons = reasons or [fallback]
        return Answer(
            reference=reference,
            state="stale" if error else state,
            result=entry.result if entry else None,
            parts=shown,
            code=verdict.plan.code,
            link=self._link(verdict),
            on_server=bool(self._server_page(verdict)),
            notices=tuple(verdict.notices),
            reasons=tuple(reasons),
            warnings=(*verdict.warnings, *_renumbered(verdict)),
            error=error.at(reference.origin) if error else None,
            before=before,
            points=tuple(self.answer(point, look=look) for point in verdict.points),
        )

    def _parts(
        self, entry: Entry | None, reference: Reference
    ) -> tuple[tuple[Part, ...], VtError | None]:
        if entry is None:
            return (), None
        try:
            return parts.parts_of(entry.result, reference, self.target, self.folder.path), None
        except VtError as error:
            return (), error

    def _server_page(self, verdict: Verdict) -> str:
        entry = self.entries.get(verdict.plan.slot)
        is_wanted = not self.settings.link_base and self.settings.provenance != "none"
        return entry.served.link if entry and entry.served and is_wanted else ""

    def _link(self, verdict: Verdict) -> str | None:
        entry = self.entries.get(verdict.plan.slot)
        is_linked = not verdict.plan.job.is_value and self.settings.provenance != "none"
        if entry is None or not entry.result.outputs or not is_linked:
            return None
        if page := self._server_page(verdict):
            return page
        base = self.settings.link_base or relative(self.folder.path, self.folder.path.parent.parent)
        return f"{base.rstrip('/')}/{entry.result.id}.html"


def _has_code(entries: Sequence[Entry]) -> bool:
    return any(
        step.code for step in ancestry(item for entry in entries for item in entry.witnesses)
    )


def _differs(old: Entry | None, new: Entry) -> bool:
    return old is None or (
        old.result is not new.result and old.result.content != new.result.content
    )


def _renumbered(verdict: Verdict) -> list[str]:
    """A warning if a number now selects what another number did, or the other way round."""
    plan, reference = verdict.plan, verdict.plan.reference
    old = verdict.previous.landmarks if verdict.previous else ()
    new = plan.landmarks or (verdict.entry.landmarks if verdict.entry else ())
    if not old or not new:
        return []
    if plan.landmarks:
        option, place = f"cell={reference.cell}", int(reference.cell or 0)
        advice = "Tag the cell, and name the tag."
    else:
        option, place = f"output={reference.output}", int(reference.output or 0) - 1
        advice = 'Name the figure, as in plt.figure("tides"), and write output=tides.'
    differs = place < min(len(old), len(new)) and old[place] != new[place]
    if not (differs and (old[place] in new or new[place] in old)):
        return []
    return [f"{option} of {reference.source} now selects other code than before. {advice}"]
