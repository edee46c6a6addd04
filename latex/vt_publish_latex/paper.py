"""One LaTeX document in one build: from what TeX reports to answers, and on to the index."""

from __future__ import annotations

import os
import time
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

from vt_publish.answers import Answer, Report, Target
from vt_publish.errors import Location, VtError, shorten
from vt_publish.project import within
from vt_publish.references import Reference
from vt_publish.results import digest
from vt_publish.stamps import unchanged
from vt_publish_client import Build
from vt_publish_latex import legacy, package
from vt_publish_latex.bodies import fit_for_tex
from vt_publish_latex.fingerprints import InputLists
from vt_publish_latex.index import Index, stored_text
from vt_publish_latex.memory import Seen, Signatures, named_folders, neighbours, recall, signatures
from vt_publish_latex.passes import Pass, Tex
from vt_publish_latex.requests import (
    Reading,
    Request,
    is_shouted,
    locate,
    parse_reading,
    refusal,
    to_reference,
)
from vt_publish_latex.toolchain import RC_FILES, Habits, choose_engine, read_habits

TARGET = Target(formats=("pdf", "png", "jpg"))
MOST_PASSES = 8


@dataclass(frozen=True, slots=True, kw_only=True)
class Results:
    """The answers to one reading."""

    reading: Reading
    answers: tuple[tuple[Request, Answer], ...] = ()
    faults: tuple[tuple[Request, VtError], ...] = ()  # Then nothing has run.
    index: Index = field(default_factory=Index)

    @property
    def errors(self) -> list[tuple[Request, VtError]]:
        return [*self.faults, *((item, found.error) for item, found in self.answers if found.error)]


class Paper:
    def __init__(
        self,
        document: Path,
        run: Build,
        engine: str | None = None,
        *,
        opening: Sequence[str] = (),
        typesetting: bool = False,
    ) -> None:
        self.document, self.run, self.engine_option = document, run, engine
        self.folder = run.results_folder(document)
        self.memory = recall(run.settings.project, document)
        self.traceable = run.settings.provenance != "none"
        self.notes: list[str] = []
        self._news: dict[str, Answer] = {}  # By alias: the answers that told of a change.
        self._expected: tuple[Results, Signatures] | None = None  # With what they depend on.
        habits = self._habits()
        self.tex = Tex(
            document=document,
            results=self.folder,
            engine=choose_engine(
                document, engine or ("" if typesetting else self.memory.engine), habits
            ),
            habits=habits,
            frozen=run.frozen,
            opening=opening,
        )
        search = [os.environ.get(name, "") for name in ("TEXINPUTS", "BIBINPUTS")]
        self.how = digest(self.tex.engine, asdict(habits), list(opening), search)

    def _habits(self) -> Habits:
        """latexmkrc is a program, so whatever may run no code goes by the last build."""
        memory, rc = self.memory, signatures(self.document.with_name(name) for name in RC_FILES)
        self.run.watch(*rc)
        if rc != memory.rc and not self.run.look and not self.run.frozen:
            memory.habits, memory.rc = asdict(read_habits(self.document)), rc
            if memory.citations:  # Its rules may make an index or a glossary in another way.
                memory.citations, memory.typeset = "", Seen()
        remembered: dict[str, Any] = memory.habits
        return Habits(**remembered)

    def note(self, done: Pass, started: int) -> Seen:
        """Record a finished pass. If a source changed meanwhile, the record will never hold."""
        if not self.run.look:
            self.notes += package.install(self.document.parent, done.styles)
        sources, now = signatures(done.inputs), time.time_ns()
        edited = any(status and started < status[2] <= now for status in sources.values())
        project = str(self.run.settings.project)
        own = [path for path in done.inputs if within(str(path), project)]
        folders = {str(path.parent) for path in own}
        folders |= named_folders(
            (path for path in own if path.name not in package.STYLES), self.document.parent
        )
        return Seen(
            report=done.reading.text,
            how="" if edited else self.how,
            sources=sources,
            folders=neighbours(folders),
        )

    def survey(self) -> Reading:
        started = time.time_ns()
        self.memory.whole = self.note(self.tex.survey(), started)
        return parse_reading(self.memory.whole.report)

    def read(self) -> Reading:
        """All the document's references. TeX is asked only if a file that it reads has changed."""
        if self.memory.whole.holds(self.how):
            return parse_reading(self.memory.whole.report)
        return self.survey()

    def refresh(self, *, prune: bool = True) -> Results:
        """Bring the stored results up to date, without typesetting."""
        results = self.resolve(self.read(), prune=prune)
        for _ in range(MOST_PASSES):
            steered = any(item.steers for item in results.index.outdated(results.reading))
            if (
                self.run.look
                or results.errors
                or (not steered and self.memory.whole.holds(self.how))
            ):
                break
            reading = self.survey()
            if reading.gist() == results.reading.gist():
                results = replace(results, reading=reading)
            else:
                results = self.resolve(reading, prune=prune)
        self.finish(self.memory.whole)
        return results

    def references(
        self, reading: Reading
    ) -> tuple[list[tuple[Request, Reference]], list[tuple[Request, VtError]]]:
        good, bad = [], [(item, refusal(item, self.document)) for item in reading.refused]
        main = reading.settings.get("main", "")
        for request in reading.wanted():
            try:
                good.append((request, to_reference(request, self.document, main)))
            except VtError as error:
                bad.append((request, error))
        return good, bad

    def answer(self, reading: Reading, *, prune: bool) -> Results:
        """Have the core answer. A faulty reference could be a cell, so then nothing runs."""
        wanted, faults = self.references(reading)
        if faults:
            return Results(reading=reading, faults=tuple(faults))
        with legacy.environment(reading):
            answers = self.run.resolve(
                self.document, [item for _, item in wanted], TARGET, prune=prune
            )
        pairs = tuple(
            (item, self._with_news(item, fit_for_tex(found)))
            for (item, _), found in zip(wanted, answers, strict=True)
        )
        return Results(reading=reading, answers=pairs, index=Index(traceable=self.traceable))

    def resolve(self, reading: Reading, *, prune: bool = True) -> Results:
        """Answer the whole document, and store what TeX needs to show it."""
        if expected := self._as_expected(reading):
            return expected
        results = self.answer(reading, prune=prune)
        if self.run.look or results.faults:
            return results
        stored = stored_text(self.folder)
        self._fill_index(results, stored)
        if (results.answers or stored) and not (self.run.frozen and results.errors):
            results.index.write(self.document, self.folder, prune=prune and not results.errors)
        return results

    def expect(self) -> None:
        """While TeX reads an edited paper, check the results that its last draft asked for.

        It may no longer want them, so nothing runs, and no result changes.
        """
        reading = parse_reading(self.memory.whole.report)
        wanted, faults = self.references(reading)
        if faults or not wanted:
            return
        with legacy.environment(reading):
            answers = self.run.confirm(self.document, [item for _, item in wanted], TARGET)
        if answers is None or any(fit_for_tex(answer).error for answer in answers):
            return
        pairs = tuple(zip(reading.wanted(), answers, strict=True))
        results = Results(reading=reading, answers=pairs, index=Index(traceable=self.traceable))
        stored = stored_text(self.folder)
        self._fill_index(results, stored)
        if results.index.text() == stored:
            results.index.write(self.document, self.folder, prune=True)  # Lost files come back.
            self._expected = results, dict(self.run.disk.watched)

    def _as_expected(self, reading: Reading) -> Results | None:
        """If at most their lines have moved. TeX itself may have written a file that they read."""
        expected, self._expected = self._expected, None
        if expected is None:
            return None
        results, files = expected
        if reading.gist() != results.reading.gist() or not unchanged(files):
            return None
        if self._old_packages(reading) != results.index.old_packages:
            return None
        answers = []
        for request, (earlier, answer) in zip(reading.wanted(), results.answers, strict=True):
            origin, reference = locate(request, self.document), answer.reference
            if origin.file != reference.origin.file or is_shouted(earlier):
                return None
            answers.append((request, replace(answer, reference=replace(reference, origin=origin))))
        return replace(results, reading=reading, answers=tuple(answers))

    def _fill_index(self, results: Results, stored: str) -> None:
        index = results.index
        inputs = InputLists(index, self.document, self.run, stored)
        for request, answer in results.answers:
            index.add(request, answer, inputs.name(answer), answer.link or "")
            index.add_workflow(answer, self.run, self.folder)
        index.add_chapters(results.reading)
        index.add_old_packages(self._old_packages(results.reading))

    def _old_packages(self, reading: Reading) -> list[str]:
        return legacy.packages(reading, self.own_sources())

    def styles(self) -> tuple[str, ...]:
        """Those of our packages that the document loads."""
        return package.among(self.memory.whole.sources)

    def own_sources(self) -> list[Path]:
        project, document = str(self.run.settings.project), str(self.document)
        names = self.memory.whole.sources
        return [Path(name) for name in names if within(name, project) or name == document]

    def _with_news(self, request: Request, answer: Answer) -> Answer:
        """A change is told once, perhaps to an earlier pass of this build."""
        first = self._news.get(request.alias)
        if first is not None and answer.before is None and answer.state == "fresh":
            return replace(answer, before=first.before, reasons=first.reasons)
        if answer.reasons or answer.before is not None:
            self._news[request.alias] = answer
        return answer

    def note_old_pdf(self) -> None:
        """For `status`, which otherwise judges only the results."""
        memory = self.memory
        read = {**memory.bibliographies, **memory.typeset.sources}
        self.run.watch(*memory.products, *read)
        changed = [name for name, status in signatures(read).items() if status != read[name]]
        if changed and unchanged(memory.products):  # Else the author has run TeX since.
            first = shorten(min(changed))
            self.notes += [
                f"{first} was saved after {shorten(pdf)} was made" for pdf in memory.products
            ]

    def finish(self, *seen: Seen) -> None:
        """Remember this build, and tell the core what it depended on."""
        if not self.run.look:
            self.memory.save(self.run.settings.project, self.document)
        copies = [self.document.with_name(name) for name in package.STYLES]
        stored = [*self.folder.glob("*.tex"), *self.folder.parent.glob("*.tex")]
        self.run.watch(*copies, *stored, self.folder)
        for item in seen:
            self.run.watch(*item.sources, *item.folders)
            if item.how != self.how or not unchanged(item.sources):
                self.run.always = True  # It was edited under our hands: keep no stamp.

    def report(self, results: Results, *errors: VtError, **outcome: Any) -> Report:
        return Report(
            document=self.document,
            answers=tuple(answer for _, answer in results.answers),
            errors=(*(error for _, error in results.faults), *errors),
            notes=tuple(self.notes),
            **outcome,
        )

    def unsettled(self) -> VtError:
        return VtError(
            f"the document still changes after {MOST_PASSES} passes",
            "unsettled",
            "Look in the log for a request to rerun, or a file that every pass rewrites.",
            Location(str(self.document)),
        )
