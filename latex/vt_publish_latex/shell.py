"""Answering vistrails.sty when the author runs TeX themselves, with shell escape.

TeX calls once before the first result is placed, and once more only if it then meets a reference
that the index lacks. To learn the references we read the document in a pass of our own, so every
result is right in the author's first pass.
"""

from __future__ import annotations

import contextlib
import re
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import psutil

from vt_publish.answers import Report
from vt_publish.errors import VtError
from vt_publish.results import digest
from vt_publish_client import Build
from vt_publish_latex import escape
from vt_publish_latex.index import command, need
from vt_publish_latex.paper import Paper, Results
from vt_publish_latex.requests import parse_reading

_PROGRAM = re.compile(r"(pdf|xe|lua|luahb)?(la)?tex(-dev)?(\.exe)?", re.IGNORECASE)
_TAKES_A_VALUE = re.compile(
    r"--?(jobname|job-name|output-directory|aux-directory|interaction|fmt|progname|synctex)"
)


@dataclass(frozen=True, slots=True)
class Caller:
    """The TeX pass that is waiting for us."""

    document: Path
    opening: tuple[str, ...]  # TeX code that its command line had, if not just a file's name.
    build: str  # The same for all passes of one run of latexmk.


def find_caller(job: str) -> Caller:
    """A job's name need not be its file's, and TeX cannot tell that; its command line does."""
    words: list[str] = []
    owner = psutil.Process()
    with contextlib.suppress(psutil.Error):
        for process in owner.parents():
            line = process.cmdline()
            if not words and line and _PROGRAM.fullmatch(Path(line[0]).name):
                words, owner = line, process
            elif words and any(Path(word).stem == "latexmk" for word in line[:2]):
                owner = process
                break
    operands = [
        word
        for before, word in pairwise(words)
        if not word.startswith(("-", "&")) and not _TAKES_A_VALUE.fullmatch(before)
    ]
    text = " ".join(operands)
    inputs = re.findall(r"\\input\s*(?:\{([^}]*)\}|(\S+))", text)
    names = [text, *("".join(groups) for groups in reversed(inputs)), job]
    paths = (Path(name.replace('"', "") + suffix) for name in names for suffix in (".tex", ""))
    document = next((path for path in paths if path.name and path.is_file()), None)
    if document is None:
        remedy = "Run TeX in the main file's folder, or use: vt-publish build"
        raise VtError(f'cannot tell the main file of the job "{job}"', "missing-file", remedy)
    document = document.parent.resolve() / document.name
    if document.parent != Path.cwd().resolve():
        raise VtError(
            f"TeX must run in the folder of {document.name}",
            "tex",
            "Run it there, or use latexmk -cd.",
        )
    build = digest(owner.pid, owner.create_time(), document.stat().st_mtime_ns)
    return Caller(document, tuple(operands) if inputs else (), build)


def serve(caller: Caller, engine: str, run: Build, *, lazily: bool) -> tuple[list[str], Report]:
    """Bring the index up to date. Returns the commands for TeX to carry out, and the report."""
    paper = Paper(caller.document, run, engine, opening=caller.opening)
    # A table that is still to be met could not load its package.
    orders = [command("Mode", "shell"), command("Folder", paper.folder.name), need("booktabs")]
    results = _as_last_read(paper) if lazily else None
    if results is None:
        # With code on its command line, this may be one of several editions of the document.
        results = paper.refresh(prune=not caller.opening)
    else:
        orders.append(command("Ask"))
    for request, error in results.errors:
        if request.alias:
            orders.append(command("Fault", request.alias, _message(error)))
    return orders, paper.report(results)


def failure(error: VtError) -> str:
    return command("Error", _message(error))


def _as_last_read(paper: Paper) -> Results | None:
    """Spare an edited document our own pass, provided that nothing of its last draft must run."""
    whole = paper.memory.whole
    if whole.how != paper.how or whole.holds(paper.how):
        return None
    reading = parse_reading(whole.report)
    looking = Paper(paper.document, Build(paper.run.settings.project, look=True), paper.tex.engine)
    seen = looking.answer(reading, prune=False)
    settled = not seen.faults and not any(
        answer.state == "stale" or "buildalways" in answer.reference.flags
        for _, answer in seen.answers
    )
    return paper.resolve(reading, prune=False) if settled else None


def _message(error: VtError) -> str:
    return escape.string(f"{error.message} [{error.code}]")
