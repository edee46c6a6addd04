"""Running cells, and saving one as a version."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from vt_publish.errors import VtError
from vt_publish.references import Reference
from vt_publish.sources.filling import filled_pipeline, filled_text
from vt_publish_server.access import Visitor, status_of
from vt_publish_server.models import Made
from vt_publish_server.service.queue import Job
from vt_publish_server.service.spreadsheet.offers import Asked, Offer, offer

if TYPE_CHECKING:
    from vt_publish_server.service import Service


@dataclass(slots=True)
class Answer:
    """What became of a cell. It has an `offer` if its version could be read."""

    offer: Offer | None = None
    made: Made | None = None
    error: VtError | None = None


class Batch:
    """One job for several cells. It starts at once, and a cell that is refused stops no other."""

    def __init__(self, service: Service, visitor: Visitor, cells: Sequence[Asked]) -> None:
        self._service, self._visitor = service, visitor
        self._offers: dict[str, tuple[Offer, Reference]] = {}
        self._answers = [Answer() for _ in cells]
        self.job: Job | None = None
        references = []
        for asked, answer in zip(cells, self._answers, strict=True):
            try:
                answer.offer, plain = self._prepared(replace(asked, params={}))
                literals = answer.offer.literals(asked.params)
                references.append(replace(plain, params=tuple(sorted(literals.items()))))
            except VtError as error:
                answer.error = error
        self._started = [answer for answer in self._answers if answer.error is None]
        try:
            self.job = service.jobs.start(visitor, references) if references else None
        except VtError as error:
            if status_of(error) == 429:  # It says nothing of the cells, which can be sent again.
                raise
            for answer in self._started:
                answer.error = error

    def answers(self) -> list[Answer]:
        """Once the job has ended."""
        if job := self.job:
            for place, answer in enumerate(self._started):
                outcome = job.outcomes[place] if job.outcomes else None
                answer.made = outcome.made if outcome else None
                answer.error = outcome.error if outcome else job.error
        return self._answers

    def _prepared(self, asked: Asked) -> tuple[Offer, Reference]:
        if (key := repr(asked)) not in self._offers:
            found, options = offer(self._service, self._visitor, asked), dict(asked.options)
            reference = self._service.jobs.ask(
                self._visitor,
                asked.wfid,
                params=None,
                value=options.pop("value", None),
                version=found.version,
                **options,
            )
            self._offers[key] = found, reference
        return self._offers[key]


def save(service: Service, visitor: Visitor, asked: Asked, tag: str, *, move: bool) -> str:
    """Tag a version that has the cell's parameters and camera as its own. Returns its id."""
    visitor.require("publish")
    found, tag = offer(service, visitor, asked), tag.strip()
    literals, source, version = found.literals(asked.params), found.source, found.version
    if not tag or not tag.isprintable():
        raise VtError("a tag needs a name on one line", "bad-tag", "Choose another.")
    taken = found.history.tags.get(tag)
    if taken and not move and (literals or taken.version != version):  # Before anything is stored.
        message = f'the tag "{tag}" already names version {found.history.public(taken.version)}'
        raise VtError(message, "tag-taken", "Choose another name, or move it.")
    commit, note = service.publishing.commit, "Saved from the spreadsheet."
    if literals and source.version.pipeline is not None:
        pipeline = filled_pipeline(source.version.pipeline, literals)
        version = commit(visitor, asked.wfid, version, pipeline=pipeline, note=note)
    elif literals:
        text = filled_text(source, asked.options.get("workflow"), literals)
        files = {source.version.workflow: text}
        version = commit(visitor, asked.wfid, version, files=files, note=note)
    service.workflows.tag(visitor, asked.wfid, version, tag, move=move)
    return version
