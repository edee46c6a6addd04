"""The paper for arXiv: it keeps our package and the results that it shows, and loses its code."""

from __future__ import annotations

import re
from pathlib import Path

from vt_publish.project import RESULTS_FOLDER
from vt_publish_latex import package
from vt_publish_latex.export.scanning import ENVIRONMENTS, Site
from vt_publish_latex.export.sites import Pairing, not_found
from vt_publish_latex.index import DOCUMENTS, INDEX, Index, command, document_line, stored_needs
from vt_publish_latex.paper import Paper, Results


class Arxiv:
    def __init__(self, paper: Paper, results: Results, main: str) -> None:
        self.paper, self.results, self.main = paper, results, main
        self.pairing = Pairing(paper.document, results)
        self._with_code = {item.entry: item for item in self.pairing.requests if item.code}

    def replace(self, site: Site, path: Path, text: str) -> str | None:
        if site.name == "setting":  # These hold paths on the author's machine.
            return ""
        if site.name not in ENVIRONMENTS:
            return None
        if (request := self.pairing.by_place(site, path)) is None:
            return ""
        self._with_code.pop(request.entry, None)
        ending = "\\ignorespaces" if request.kind == "cell" else ""
        return command("Block", request.kind, site.options, *request.entry) + ending

    def finish(self, sources: dict[str, str]) -> dict[str, bytes]:
        """The index has no inputs, and no link to a page that only the author has."""
        for request in self._with_code.values():  # Its code would be published.
            raise not_found(request, self.paper.document)
        index = Index(lines=stored_needs(self.results.index.text()), traceable=self.paper.traceable)
        index.add_chapters(self.results.reading)
        for request, answer in self.results.answers:
            link = answer.link or ""
            index.add(request, answer, link=link if re.match(r"https?://", link) else "")
            index.add_workflow(answer, self.paper.run, None)
        folder = f"{RESULTS_FOLDER}/{self.paper.folder.name}"
        texts = {f"{folder}/{name}": text for name, text in index.files.items()}
        texts[f"{folder}/{INDEX}"] = index.text()
        texts[f"{RESULTS_FOLDER}/{DOCUMENTS}"] = (
            document_line(Path(self.main), self.paper.folder) + "\n"
        )
        return {
            **{name: text.encode() for name, text in texts.items()},
            **{f"{folder}/{path.name}": path.read_bytes() for path in index.pictures},
            **{name: (package.FOLDER / name).read_bytes() for name in self.paper.styles()},
        }
