"""The LaTeX adapter. TeX finds the references; this package answers them and drives the passes."""

from __future__ import annotations

from pathlib import Path

from vt_publish.answers import Options, Report
from vt_publish.references import Reference
from vt_publish_client import Build
from vt_publish_latex.paper import Paper
from vt_publish_latex.typesetting import Typesetting

__all__ = ["build", "references", "status"]


def build(document: Path, run: Build, options: Options) -> Report:
    paper = Paper(document, run, options.engine, typesetting=not options.results_only)
    if options.results_only:
        return paper.report(paper.refresh())
    return Typesetting(paper, options.output).build()


def status(document: Path, run: Build) -> Report:
    paper = Paper(document, run)
    return paper.report(paper.refresh())


def references(document: Path, run: Build) -> list[Reference]:
    paper = Paper(document, run)
    found, faults = paper.references(paper.read())
    if faults:
        raise faults[0][1]
    return [reference for _, reference in found]
