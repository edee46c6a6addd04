"""The LaTeX adapter. TeX finds the references; this package answers them and drives the passes.

It is loaded on first use, since `head_start` must be quick to import.
"""

from __future__ import annotations

__all__ = ["build", "references", "status"]

TYPE_CHECKING = False
if TYPE_CHECKING:
    from pathlib import Path

    from vt_publish.answers import Options, Report
    from vt_publish.references import Reference
    from vt_publish_client import Build


def build(document: Path, run: Build, options: Options) -> Report:
    from vt_publish_latex.paper import Paper
    from vt_publish_latex.typesetting import Typesetting

    paper = Paper(document, run, options.engine, typesetting=not options.results_only)
    if options.results_only:
        return paper.report(paper.refresh())
    return Typesetting(paper, options.output, options.head_start).build()


def status(document: Path, run: Build) -> Report:
    from vt_publish_latex.paper import Paper

    paper = Paper(document, run)
    paper.note_old_pdf()
    return paper.report(paper.refresh())


def references(document: Path, run: Build) -> list[Reference]:
    from vt_publish_latex.paper import Paper

    paper = Paper(document, run)
    found, faults = paper.references(paper.read())
    if faults:
        raise faults[0][1]
    return [reference for _, reference in found]
