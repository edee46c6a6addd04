"""Making one result while TeX waits for it, which saves a whole pass."""

from __future__ import annotations

from vt_publish_latex.index import Index
from vt_publish_latex.paper import Paper, Results
from vt_publish_latex.requests import Reading, parse_reading

_MOST_WAITS = 8  # More results than this are quicker to make side by side, with a second pass.


class Waiting:
    def __init__(self, paper: Paper) -> None:
        self.paper = paper
        self.failed: Results | None = None
        self._waits = 0

    def answer(self, reading: Reading) -> str | None:
        """The entry that TeX is waiting for. After a cell, all its session is likely to follow."""
        paper, request = self.paper, reading.requests[-1]
        self._waits += 1
        later = len(parse_reading(paper.memory.whole.report).wanted()) - len(reading.wanted())
        if (
            reading.skipped
            or self._asks_a_server(reading)
            or self._waits > _MOST_WAITS
            or (request.kind == "cell" and later >= _MOST_WAITS)
        ):
            return None
        results = paper.answer(reading, prune=False)
        if results.errors:
            self.failed = results
            return None
        index = Index(traceable=paper.traceable)
        for asked, answer in results.answers:
            if asked.alias == request.alias:
                index.add(asked, answer, link=answer.link or "")
        index.write_files(paper.folder)
        return index.text()

    def _asks_a_server(self, reading: Reading) -> bool:
        """A shared server gets the whole document in one request."""
        settings = self.paper.run.settings
        return bool(settings.server) and (
            settings.run == "server"
            or any(reference.wfid for _, reference in self.paper.references(reading)[0])
        )
