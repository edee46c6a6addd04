"""Making a server's replies a document's own: its entries, links, reasons and errors."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from vt_publish.errors import VtError
from vt_publish.planning import Plan
from vt_publish.results import Entry, Result, Served, ancestry, digest
from vt_publish_client import parts
from vt_publish_client.remote import checks
from vt_publish_client.remote.wire import Ask, Reply
from vt_publish_client.verdicts import Verdict

if TYPE_CHECKING:
    from vt_publish_client.resolution import Resolution

_NAME_IT = "The server has only the files that the code names. Name others with inputs=."


class Adoption:
    def __init__(self, resolution: Resolution) -> None:
        self.resolution, self.build = resolution, resolution.build
        self.folder, self.settings = resolution.folder, resolution.build.settings

    def completed(self, reply: Reply, plan: Plan, ask: Ask) -> Reply:
        """The reply with its entry, even if we had that, and with what has changed."""
        previous = self.folder.by_slot.get(plan.slot)
        if reply.error:
            return replace(reply, error=self._placed(reply.error, plan, ask))
        moved = self._moved(plan, previous, reply) if ask.is_shared else ()
        reply = replace(reply, notices=moved, reasons=moved or reply.reasons)
        if not reply.stamp:
            return replace(reply, entry=None)
        try:
            with checks.reading("the server's reply"):
                entry = self._checked(reply, previous, plan, ask)
        except VtError as error:
            return Reply(error=error)
        result = replace(entry.result, version=reply.version, number=reply.number)
        if previous and previous.result.id == result.id:
            if not ask.is_shared and not plan.reference.pinned:
                result = replace(result, version=previous.result.version)  # It is untouched.
        elif previous and not moved:
            reply = replace(
                reply, reasons=_changed_inputs(previous.result, result) or reply.reasons
            )
        name = digest(result.wfid, result.number, result.id) if ask.is_shared else plan.id
        entry = replace(entry, slot=plan.slot, plan=name, result=result)
        if not ask.is_shared:
            reply = replace(reply, warnings=self._own_warnings(plan, entry, reply))
        return replace(reply, entry=entry)

    def adopt(self, answered: Sequence[tuple[Verdict, Reply]]) -> None:
        sharing = defaultdict(list)
        for verdict, reply in answered:
            sharing[verdict.plan.slot].append((verdict, reply))
        for group in sharing.values():
            code = max(reply.code for _, reply in group)
            files = max((reply.files for _, reply in group), key=len)
            for verdict, reply in group:
                self._adopt(verdict, reply, code, files)

    def _adopt(self, verdict: Verdict, reply: Reply, code: str, files: dict[str, str]) -> None:
        """`code` and `files` are what any reference to the same result asked for."""
        plan, reference = verdict.plan, verdict.plan.reference
        verdict.error, verdict.notices = reply.error, list(reply.notices)
        verdict.reasons, verdict.warnings = list(reply.reasons), list(reply.warnings)
        if not plan.root:
            by_number = reply.entry and (reference.cell or "").isdecimal() and not reference.name
            landmarks = reply.entry.landmarks if reply.entry and by_number else ()
            verdict.plan = replace(
                plan, version=reply.version, code=reply.code, landmarks=landmarks
            )
            if reference.inputs:
                verdict.warnings.append(f"inputs= has no effect on {reference.label}, on a server")
        if reply.entry is None:
            verdict.held = not reply.error and verdict.previous is not None and not self.build.look
            return
        served = Served(
            server=digest(self.build.calls.server.address),
            link=self._link(plan, reply),
            code="" if plan.root else code,
            files={} if plan.root else files,
        )
        verdict.entry, verdict.state = replace(reply.entry, served=served), "fresh"
        if plan.source and not reference.pinned and not self.build.look:
            self.resolution.catalogue.record(plan.source.version)

    def _link(self, plan: Plan, reply: Reply) -> str:
        """Only a link that the document uses is kept, since it names the host."""
        settings = self.settings
        is_used = not (plan.job.is_value or settings.link_base or settings.provenance == "none")
        has_page = reply.page and reply.entry and reply.entry.result.outputs
        return self.build.calls.server.address + reply.page if is_used and has_page else ""

    def _checked(self, reply: Reply, previous: Entry | None, plan: Plan, ask: Ask) -> Entry:
        entry = reply.entry or (previous if reply.stamp == ask.have else None)
        if entry is None or ask.is_shared != (entry.result.wfid is not None):
            raise ValueError("it does not hold the result that was asked for")
        if entry.landmarks and not any(
            (number or "").isdecimal() for number in (ask.reference.cell, ask.reference.output)
        ):
            entry = replace(entry, landmarks=())
        if not ask.is_shared:  # These paths will be looked up here.
            steps = ancestry([*entry.witnesses, *entry.result.records])
            for item in (item for step in steps for item in step.inputs):
                if item.kind in ("file", "module"):
                    checks.check_paths(item.path)
        parts.parts_of(entry.result, plan.reference, self.resolution.target, self.folder.path)
        return entry

    def _moved(self, plan: Plan, previous: Entry | None, reply: Reply) -> tuple[str, ...]:
        server = digest(self.build.calls.server.address)
        if not (previous and previous.served and previous.served.server == server):
            return ()
        reference, old = plan.reference, previous.result.number
        if reply.number in (None, old):
            return ()
        way = f"from version {old} to version {reply.number}"
        if tag := reference.tag or reference.version:
            return (f'the tag "{tag}" of wfid {reference.wfid} has moved {way}',)
        return (f"wfid {reference.wfid} has moved on {way}; version={old} would keep the old one",)

    def _own_warnings(self, plan: Plan, entry: Entry, reply: Reply) -> tuple[str, ...]:
        """Code that lists a folder or tests for a file must not quietly see less than is here."""
        looks = [item for item in entry.result.inputs if item.kind in ("absent", "folder")]
        changes = self.resolution.lookup(plan).freshness.changes(looks, here=False)
        unseen = [change.input.path for change in changes if change.certain]
        return (
            *reply.warnings,
            *(
                f"{plan.reference.label} did not see {path} as it is here. {_NAME_IT}"
                for path in unseen
            ),
        )

    def _placed(self, error: VtError, plan: Plan, ask: Ask) -> VtError:
        """A place in a shared workflow is no place in this project."""
        place, message, remedy = error.location, error.message, error.remedy
        if place and place.file in ("", "."):
            place = None
        if ask.is_shared:
            message = f"wfid {ask.reference.wfid}{f', {place}' if place else ''}: {message}"
            place = None
        else:
            place = place and replace(place, file=str(self.settings.project / place.file))
            if "FileNotFoundError" in message + error.detail:
                remedy = _NAME_IT
        return VtError(message, error.code, remedy, place, error.detail)


def _changed_inputs(old: Result, new: Result) -> tuple[str, ...]:
    before = {item.path: item.sha256 for item in old.files}
    changed = (item.path for item in new.files if before.get(item.path, item.sha256) != item.sha256)
    return tuple(f"{path} changed" + " on the server" * (new.wfid is not None) for path in changed)
