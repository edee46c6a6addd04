"""The server's half of a batch: from the asks that concern one project to their replies."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from vt_publish.answers import Target
from vt_publish.errors import VtError
from vt_publish.references import Reference, check_reference
from vt_publish.results import Entry
from vt_publish.store.folder import Kept
from vt_publish_client import parts
from vt_publish_client.remote.wire import Ask, Reply, stamp
from vt_publish_client.resolution import Resolution
from vt_publish_client.verdicts import Verdict

if TYPE_CHECKING:
    from vt_publish_client.build import Build


def answer(
    build: Build,
    asks: Sequence[Ask],
    target: Target,
    *,
    wfid: int | None = None,
    versions: Iterable[Kept] = (),
) -> list[Reply]:
    """Give the `wfid` of a shared workflow, or else the `versions` that came with a workspace."""
    project = build.settings.project
    references = [_placed(ask.reference, project) for ask in asks]
    faults = {index: fault for index, item in enumerate(references) if (fault := _fault(item))}
    sound = [index for index in range(len(asks)) if index not in faults]
    resolution = Resolution(build, None, target, versions=versions, serving=True)
    outcomes = resolution.resolve(
        [references[index] for index in sound],
        forced={place for place, index in enumerate(sound) if asks[index].force},
        had={place for place, index in enumerate(sound) if asks[index].had},
    )
    found = {**faults, **dict(zip(sound, outcomes, strict=True))}
    sharing = defaultdict[str, dict[Reference, None]](dict)
    for index, outcome in found.items():
        if isinstance(outcome, Verdict):
            sharing[outcome.plan.slot][asks[index].reference] = None
    results = {slot: _Shared([*references]) for slot, references in sharing.items()}
    return [
        _reply(outcome, ask, results[outcome.plan.slot], resolution, wfid)
        if isinstance(outcome := found[index], Verdict)
        else Reply(error=_unplaced(outcome, project))
        for index, ask in enumerate(asks)
    ]


class _Shared:
    """The references to one result. It is cut once for all of them."""

    def __init__(self, references: list[Reference]) -> None:
        self._references, self._cut = references, dict[tuple[str, ...], tuple[Entry, str]]()
        self.displays = tuple(dict.fromkeys(item.display for item in references))

    def cut(self, whole: Entry, target: Target, forms: tuple[str, ...]) -> tuple[Entry, str]:
        """With its stamp."""
        if (key := (whole.result.id, whole.result.version, *forms)) not in self._cut:
            entry = parts.trimmed(whole, self._references, target, forms)
            self._cut[key] = entry, stamp(entry)
        return self._cut[key]


def _placed(reference: Reference, project: Path) -> Reference:
    origin = replace(reference.origin, file=str(project / reference.origin.file))
    return replace(reference, folder=project / reference.folder, origin=origin)


def _fault(reference: Reference) -> VtError | None:
    try:
        check_reference(reference)
    except VtError as error:
        return error
    return None


def _reply(
    verdict: Verdict, ask: Ask, shared: _Shared, resolution: Resolution, wfid: int | None
) -> Reply:
    plan, project = verdict.plan, resolution.build.settings.project
    source, flags, number = plan.source, ask.reference.flags, None
    if source and wfid is not None:
        node = resolution.catalogue.history(source.version.workflow).nodes.get(source.version.id)
        number = node.number if node else None
    reply = Reply(
        version=plan.version,
        number=number,
        code=plan.code,
        files=source.embedded(flags) if source and "embedworkflow" in flags else {},
        reasons=tuple(_relative(text, project) for text in verdict.reasons),
        warnings=tuple(_relative(text, project) for text in verdict.warnings if not verdict.held),
        error=verdict.error and _unplaced(verdict.error, project),
        plan=plan,
    )
    if verdict.entry is None or verdict.error:
        return reply
    whole = replace(verdict.entry, result=replace(verdict.entry.result, wfid=wfid, number=number))
    entry, mark = shared.cut(whole, resolution.target, ask.forms)
    reply = replace(reply, whole=whole, displays=shared.displays)
    return replace(reply, entry=None if mark == ask.have else entry, stamp=mark)


def _relative(text: str, project: Path) -> str:
    return text.replace(f"{project}{os.sep}", "").replace(str(project), ".")


def _unplaced(error: VtError, project: Path) -> VtError:
    """The error without the server's own folder."""
    place = error.location and replace(error.location, file=_relative(error.location.file, project))
    message, remedy, detail = (
        _relative(text, project) for text in (error.message, error.remedy, error.detail)
    )
    return VtError(message, error.code, remedy, place, detail)
