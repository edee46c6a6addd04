"""From a document to its finished PDF, in as few TeX passes as the change needs.

If no file that TeX reads has changed, the references are known and results come first. Otherwise
TeX runs first, since only it knows what the document now asks for; where it lacks a result it
waits while that one is made. Another pass follows only if the last one saw something outdated.
"""

from __future__ import annotations

import re
import time
from dataclasses import replace
from pathlib import Path

from vt_publish.answers import Report
from vt_publish.errors import Location, VtError
from vt_publish.files import write_if_changed
from vt_publish.project import SETTINGS_FILE, relative
from vt_publish.stamps import unchanged
from vt_publish_latex import auxiliary, logs, package
from vt_publish_latex.head_start import HeadStart
from vt_publish_latex.index import INDEX, Stored, stored_needs, stored_text
from vt_publish_latex.launch import Begun, SparePdf
from vt_publish_latex.memory import Seen, signatures
from vt_publish_latex.paper import MOST_PASSES, Paper, Results
from vt_publish_latex.passes import Order, Pass
from vt_publish_latex.requests import Reading, parse_reading
from vt_publish_latex.waiting import Waiting

_USUAL = (".aux", ".toc", ".lof", ".lot", ".out", ".nav", ".snm")
_IMPLIED = ("", ".pdf", ".png", ".jpg")  # What \includegraphics adds to a name.


class Typesetting:
    def __init__(self, paper: Paper, output: Path | None, ahead: HeadStart | None = None) -> None:
        self.paper, self.tex, self.memory = paper, paper.tex, paper.memory
        self.made, self.aux = self.tex.job(".pdf"), self.tex.job(".aux")
        self.output = output or paper.document.parent / self.tex.habits.out / self.made.name
        if self.output.is_dir():
            self.output /= self.made.name
        if self.output.suffix.lower() != ".pdf":
            message = f"the PDF cannot be saved as {self.output.name}"
            raise VtError(message, "output", "Give -o a name that ends in .pdf.")
        self.results: Results | None = None
        self.waiting = Waiting(paper)
        self.ahead = ahead
        self.begun = ahead.begun if ahead else None  # The next pass, if it is already running.

    def build(self) -> Report:
        """A build that fails leaves the earlier PDF as it was."""
        if self._is_finished():
            return self._report(written=False)
        if self.results is not None and self.results.errors:
            return self._report()
        earlier = self.ahead.take() if self.ahead else SparePdf(str(self.made))
        last, self.memory.typeset = self.memory.typeset, Seen()
        finished = False
        try:
            self._passes(last)
            if self.begun:  # Held for results that have failed. It is to leave a whole log.
                self.begun.launch.finish()
            self._spare_inputs()
            finished = not self.answered().errors
            if finished and self.output != self.made:
                write_if_changed(self.output, self.made.read_bytes())
        except VtError as error:
            return self._report(error)
        finally:
            if self.begun:
                self.begun.launch.close()
            if not finished or self.output != self.made:
                earlier.restore()
            else:
                earlier.discard()
        if not finished:
            return self._report()
        self.memory.products = signatures([self.output])
        return self._report(written=True)

    def answered(self) -> Results:
        return self.results or Results(reading=Reading())

    def _spare_inputs(self) -> None:
        read = (Path(name) for name in self.memory.whole.sources if name.lower().endswith(".pdf"))
        elsewhere = self.output != self.made and self.output.exists()
        if elsewhere and any(path.exists() and path.samefile(self.output) for path in read):
            message = f"the PDF would replace {self.output.name}, which the paper includes"
            raise VtError(message, "output", "Give -o another name.")

    def _is_finished(self) -> bool:
        """If the references are known, answer them, and see whether the PDF shows those answers."""
        paper, memory = self.paper, self.memory
        if not memory.whole.holds(paper.how):
            return False
        self.results = paper.resolve(parse_reading(memory.whole.report))
        if self.results.errors or not memory.typeset.holds(paper.how):
            return False
        paper.notes += package.install(paper.document.parent, paper.styles())
        return (
            self.results.index.shown_by(parse_reading(memory.typeset.report))
            and memory.needs == self._needs()
            and memory.products == signatures([self.output])
            and unchanged(memory.bibliographies)
        )

    def _passes(self, last: Seen) -> None:
        paper, memory = self.paper, self.memory
        due = self.results is not None and not unchanged(memory.bibliographies)
        for number in range(MOST_PASSES):
            stored = Stored(paper.folder)
            needs = sorted(stored_needs(stored.text))
            done, started, before = self._pass(by_latexmk=due)
            made = not self.answered().errors and self._make_missing(done)
            if self.answered().errors:
                return
            if made:
                continue
            if (done.error or not done.finished) and not number and self._discard_damaged(done):
                continue
            if not done.finished:
                raise done.error or self.tex.failure(self.tex.engine, done.log)
            seen = paper.note(done, started)
            carried = auxiliary.carried(done.outputs)
            memory.auxiliary = list(map(str, carried))
            if due:
                self._note_latexmk(done, carried)
            self._hold_next_pass(done, carried)
            results = self._resolve(done.reading, seen, last)
            if results.errors:
                return
            last = seen
            current = results.index.shown_by(done.reading) and needs == self._needs()
            current &= (
                seen.how == paper.how and unchanged(seen.sources) and not stored.was_altered()
            )
            current &= due or auxiliary.as_before(carried, before)
            if current and not due and auxiliary.has_other_page_count(self.aux, before):
                current = not auxiliary.uses_page_count(done.inputs, done.log)
            if done.error is not None and not number:  # It may have met results since mended.
                current &= stored.text == stored_text(paper.folder)
                current &= paper.folder.name not in str(done.error)
            if current and done.error is not None:
                raise done.error
            due = done.error is None and self._latexmk_is_due(carried)
            if current and not due:
                if not self.made.exists():
                    place = Location(str(paper.document))
                    raise VtError("the document has no pages", "tex", "Add some text to it.", place)
                memory.typeset, memory.needs = seen, needs
                memory.engine, memory.notes = self.tex.engine, logs.notes(done.log)
                if not self.tex.frozen:
                    self._note_opening()
                return
        raise done.error or paper.unsettled()

    def _pass(self, *, by_latexmk: bool) -> tuple[Pass, int, dict[str, bytes]]:
        """With the time of its start, and the auxiliary files as they then were."""
        asks = self.results is None and (self.paper.folder / INDEX).exists()
        order: Order = "Ask" if asks else ""
        if self.begun and (by_latexmk or not self._will_do(self.begun, order)):
            self.begun.abandon()
            self.begun = None
        if by_latexmk:  # It writes sources as it goes, and repeats a pass that was overtaken.
            return self.tex.latexmk(), time.time_ns(), {}
        begun, self.begun = self.begun or self.tex.begin(order, self._carried()), None
        with begun.launch:
            self.tex.formats.unpack()  # For later passes.
            if asks:
                self.paper.expect()
            done = self.tex.finish(begun.launch, self.waiting.answer)
        self.results = self.waiting.failed or self.results
        return done, begun.started, begun.before

    def _hold_next_pass(self, done: Pass, carried: list[Path]) -> None:
        """In a first build, TeX can read the preamble again while the code runs."""
        is_first = done.reading.wanted() and not (self.paper.folder / INDEX).exists()
        if is_first and not (done.error or done.reading.skipped or self._latexmk_is_due(carried)):
            self.begun = self.tex.begin("Hold", self._carried())

    def _will_do(self, begun: Begun, order: Order) -> bool:
        """A held pass has read part of a paper that the author or the code may have changed."""
        if begun.is_held:
            return self.memory.whole.holds(self.paper.how) and not self.paper.run.wrote
        return self.tex.would_give(begun.launch.command, order)

    def _note_opening(self) -> None:
        """For the next build's head start."""
        settings = str(self.paper.run.settings.project / SETTINGS_FILE)
        self.memory.opening = {
            "engine": self.paper.engine_option,
            "settings": {**self.memory.rc, settings: self.paper.run.disk.watched[settings]},
            "command": self.tex.command("Ask" if (self.paper.folder / INDEX).exists() else ""),
            "pdf": str(self.made),
            "carried": sorted(map(str, self._carried())),
        }

    def _resolve(self, reading: Reading, seen: Seen, last: Seen) -> Results:
        """Answer the whole document, unless this pass asks for what has been answered."""
        whole = self.memory.whole
        if not reading.skipped:
            self.memory.whole = seen
        elif self._only_prose_changed(reading, seen, last):
            whole.sources |= seen.sources
            whole.folders |= seen.folders
            reading = parse_reading(whole.report)
        else:  # The skipped chapters' cells come before later ones, and their results must stay.
            reading = self.paper.survey()
            self.memory.whole.sources |= seen.sources
        if self.results is None or self.results.reading.gist() != reading.gist():
            self.results = self.paper.resolve(reading)
        return self.results

    def _only_prose_changed(self, reading: Reading, seen: Seen, last: Seen) -> bool:
        whole = self.memory.whole
        unread = {
            path: status for path, status in whole.sources.items() if path not in seen.sources
        }
        same = parse_reading(last.report).gist() == reading.gist()
        return (
            same
            and whole.how == seen.how
            and last.sources.items() <= whole.sources.items()
            and unchanged(unread)
        )

    def _needs(self) -> list[str]:
        return sorted(stored_needs(stored_text(self.paper.folder)))

    def _carried(self) -> set[Path]:
        usual = map(self.tex.job, _USUAL)
        return {*usual, *map(Path, self.memory.auxiliary)}

    def _make_missing(self, done: Pass) -> bool:
        """Whether the code so far has now written a file that TeX could not find."""
        name, run = logs.missing_file(done.error), self.paper.run
        if name is None or not done.reading.requests or done.reading.skipped:
            return False
        paths = [self.paper.document.parent / f"{name}{suffix}" for suffix in _IMPLIED]
        absent = [path for path in paths if not path.exists()]
        run.wanted.update(relative(path, run.settings.project) for path in absent)
        results = self.paper.answer(done.reading, prune=False)
        if results.errors:
            self.results = results
        return any(path.exists() for path in absent)

    def _discard_damaged(self, done: Pass) -> bool:
        """A pass that was cut short leaves half-written files, on which the next one stumbles."""
        error = done.error
        blamed = (
            error is not None and error.location and Path(error.location.file) in self._carried()
        )
        if not blamed and not re.search(r"\.(aux|toc|lo[ft]|out|nav)\)?\s+Runaway", done.log):
            return False
        for path in self._carried():
            if path.suffix in _USUAL:
                path.unlink(missing_ok=True)
        return True

    def _latexmk_is_due(self, carried: list[Path]) -> bool:
        citations = auxiliary.citations(carried, self.aux)
        if not citations:
            self.memory.bibliographies = {}
            return False
        return citations != self.memory.citations or not unchanged(self.memory.bibliographies)

    def _note_latexmk(self, done: Pass, carried: list[Path]) -> None:
        read = auxiliary.latexmk_sources(self.tex.job(".fdb_latexmk"), self.paper.document.parent)
        lists = {"bbl", "ind", "gls", "nls", *auxiliary.glossaries(self.aux).values()}
        made = {path for path in done.inputs if path.suffix[1:] in lists}
        own = {
            path
            for path in read - done.inputs - done.outputs
            if self.paper.folder not in path.parents
        }
        self.memory.bibliographies = signatures(own | made)
        self.memory.citations = "" if done.error else auxiliary.citations(carried, self.aux)

    def _report(self, *errors: VtError, written: bool = False) -> Report:
        paper, memory = self.paper, self.memory
        results = self.answered()
        failed = bool(errors or results.errors)
        if not failed:
            paper.notes += memory.notes
            paper.notes += [
                f"there is no {Path(name).name}, so the bibliography is as it was last made"
                for name, status in memory.bibliographies.items()
                if status is None and name.endswith(".bib")
            ]
        paper.finish(memory.whole, *[memory.typeset] * (not failed))
        paper.run.watch(self.output, *memory.bibliographies)
        report = paper.report(results, *errors)
        return report if failed else replace(report, output=self.output, written=written)
