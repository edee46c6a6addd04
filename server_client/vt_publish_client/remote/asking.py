"""Verdicts on the references that a shared server answers.

Only the server can tell whether such a result is still true, so every build asks it. Without it, a
stored result is used as unchecked.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from vt_publish.errors import Location, VtError
from vt_publish.references import Reference
from vt_publish.results import Entry, digest
from vt_publish.store.folder import images_of
from vt_publish_client import parts
from vt_publish_client.remote.adoption import Adoption
from vt_publish_client.remote.credentials import server_address
from vt_publish_client.remote.http import Unavailable
from vt_publish_client.remote.wire import Ask, Query, Reply, Workspace, stamp
from vt_publish_client.remote.workspace import Packer
from vt_publish_client.verdicts import Verdict

if TYPE_CHECKING:
    from vt_publish.planning import Plan
    from vt_publish_client.resolution import Resolution

_FROZEN = VtError(
    "a frozen build does not ask the server",
    "stale",
    "Build without frozen, where the server can be reached.",
)


class Asking:
    def __init__(self, resolution: Resolution) -> None:
        self.resolution, self.build = resolution, resolution.build
        self.folder, self.target = resolution.folder, resolution.target
        self.adoption = Adoption(resolution)
        self.trouble: VtError | None = None  # Why the server could not be asked.

    def verdicts(
        self, shared: Mapping[int, Plan], own: Mapping[int, Plan]
    ) -> dict[int, Verdict | VtError]:
        """For all the `shared` plans, and for those of our `own` that the server has judged."""
        plans = {index: own.get(index) or shared[index] for index in sorted({*shared, *own})}
        verdicts = {
            index: Verdict(plan=plan, previous=self._previous(plan), fetched=True)
            for index, plan in plans.items()
        }
        forced = {index for index, verdict in verdicts.items() if self._is_forced(verdict)}
        if self.build.frozen:
            roots = {own[index].root for index in forced & own.keys()}
            plans = {i: plan for i, plan in plans.items() if i in forced or plan.root in roots}
        found: dict[int, Verdict | VtError] = {}
        asks, packer = {}, Packer(self.resolution.catalogue)
        for index, plan in plans.items():
            try:
                reference = packer.add(plan) if index in own else _without_place(plan.reference)
                asks[index] = self._ask(verdicts[index], reference, index in own, index in forced)
            except VtError as error:
                found[index] = error
        try:
            replies = self._replies(asks, plans, packer.workspace()) if asks else {}
        except Unavailable as error:
            replies, self.trouble = {}, error
        except VtError as error:
            replies = dict.fromkeys(asks, Reply(error=error))
        else:
            for index, reply in list(replies.items()):
                if reply.error and reply.error.code == "unauthorised":  # Others were public.
                    self.trouble = self.build.calls.server.needs_token()
                    del replies[index]
        self.adoption.adopt([(verdicts[index], reply) for index, reply in replies.items()])
        for index in shared.keys() - replies.keys():
            self._do_without(verdicts[index], is_forced=index in forced)
        return {index: verdicts[index] for index in (*shared, *replies)} | found

    def _previous(self, plan: Plan) -> Entry | None:
        return self.folder.by_slot.get(plan.slot)

    def _is_forced(self, verdict: Verdict) -> bool:
        previous = verdict.previous.result.id if verdict.previous else None
        return self.build.force or self.build.is_named(verdict.plan.reference, previous)

    def _ask(self, verdict: Verdict, reference: Reference, is_own: bool, force: bool) -> Ask:
        previous = verdict.previous
        is_whole = previous is not None and self._is_whole(previous)
        return Ask(
            reference=reference,
            is_shared=not is_own,
            force=force,
            have=stamp(previous) if previous and is_whole else "",
            had=is_whole,
            forms=parts.forms(previous),
        )

    def _is_whole(self, entry: Entry) -> bool:
        return all(self.folder.has(name, sha256) for name, sha256 in images_of(entry).items())

    def _replies(
        self, asks: dict[int, Ask], plans: Mapping[int, Plan], workspace: Workspace
    ) -> dict[int, Reply]:
        """What this build has been told already is not asked again, however often TeX runs."""
        groups = defaultdict(list)  # The references of a group are answered together.
        for index, ask in asks.items():
            groups[plans[index].slot if ask.is_shared else ""].append(index)
        files = digest(workspace.files, workspace.versions)
        calls, keys = self.build.calls, {}
        for name, group in groups.items():
            references = [asks[index].reference for index in group]
            question = (name, frozenset(references)) if name else (files, tuple(references))
            question_id = calls.questions.setdefault(question, len(calls.questions))
            for place, index in enumerate(group):
                which = asks[index].reference if name else place
                keys[index] = (self.folder.path, self.target, question_id, which)
        told = calls.replies
        if new := [index for index in asks if keys[index] not in told]:
            self.build.always = True
            query = Query(
                build=self.build.id,
                asks=tuple(asks[index] for index in new),
                target=self.target,
                look=self.build.look,
                workspace=None if all(asks[index].is_shared for index in new) else workspace,
            )
            for index, reply in zip(new, calls.ask(query, self.folder.has), strict=True):
                told[keys[index]] = self.adoption.completed(reply, plans[index], asks[index])
        return {index: told[keys[index]] for index in asks}

    def _do_without(self, verdict: Verdict, *, is_forced: bool) -> None:
        plan, why = verdict.plan, self.trouble or _FROZEN
        folders = [self.folder] if verdict.previous else self.folder.neighbours()
        for folder in () if is_forced else folders:
            entry = folder.by_slot.get(plan.slot)
            if (
                entry
                and entry.served
                and self._is_from_our_server(entry.served.server)
                and self.resolution.judge.serves((folder, entry), plan, strictly=False)
            ):
                verdict.plan = replace(plan, version=entry.result.version, code=entry.served.code)
                verdict.use((folder, entry), [f"not rechecked, as {why.message}"])
                return
        fact = "cannot be run again" if is_forced else "has no stored result"
        verdict.error = VtError(
            f"{plan.reference.label} {fact}, and {why.message}", why.code, why.remedy
        )

    def _is_from_our_server(self, server: str) -> bool:
        """A copy of the project may name no server, and then takes what it has been given."""
        address = self.build.settings.server
        return not address or server == digest(server_address(address))


def _without_place(reference: Reference) -> Reference:
    """The server is told nothing of the document."""
    look = reference.display
    display = replace(look, width=None, height=None, alt=None, extra=())
    return replace(
        reference, folder=Path(), origin=Location(""), scope="", inputs=(), display=display
    )
