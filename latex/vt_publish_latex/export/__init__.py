"""Archives of a paper for arXiv, for a journal that refuses our package, and for Overleaf."""

from __future__ import annotations

import os
import subprocess
import tempfile
from dataclasses import replace
from pathlib import Path

from vt_publish import leftovers
from vt_publish.answers import Report
from vt_publish.errors import Location, VtError
from vt_publish.project import RESULTS_FOLDER, relative
from vt_publish.zips import write_zip
from vt_publish_client import Build
from vt_publish_latex import logs, package
from vt_publish_latex.export.arxiv import Arxiv
from vt_publish_latex.export.layout import Layout
from vt_publish_latex.export.plain import Plain
from vt_publish_latex.export.scanning import FILE_COMMANDS, LOADERS, Scanner, Site, rewrite
from vt_publish_latex.index import DOCUMENTS, document_line
from vt_publish_latex.paper import Paper, Results
from vt_publish_latex.toolchain import program
from vt_publish_latex.typesetting import Typesetting

_SOURCES = (".tex", ".ltx", ".sty", ".cls", ".tikz")


def export(
    document: Path, run: Build, kind: str, output: Path, engine: str | None = None
) -> Report:
    """Bring the paper up to date and write the archive, or write nothing."""
    paper = Paper(document, run, engine)
    if kind == "overleaf":
        results = paper.refresh()
        report = paper.report(results)
    else:
        typesetting = Typesetting(paper, None)
        report, results = typesetting.build(), typesetting.answered()
    if report.errors or results.errors:
        return report
    if kind == "overleaf":
        files = _for_overleaf(paper)
    else:
        main, files = _whole_paper(paper, results, kind)
        _try_compiling(files, main, paper)
    if kind == "arxiv" and paper.tex.engine != "pdflatex":
        report = replace(
            report, notes=(*report.notes, f"it was tried with {paper.tex.engine} only")
        )
    write_zip(output, files)
    return replace(report, output=output, written=True)


def _for_overleaf(paper: Paper) -> dict[str, bytes]:
    listed = document_line(paper.document, paper.folder) + "\n"
    stored = [path for path in paper.folder.glob("*") if path.is_file()]
    return {
        **{name: (package.FOLDER / name).read_bytes() for name in paper.styles()},
        **{relative(path, paper.document.parent): path.read_bytes() for path in stored},
        f"{RESULTS_FOLDER}/{DOCUMENTS}": listed.encode(),
    }


def _whole_paper(paper: Paper, results: Results, kind: str) -> tuple[str, dict[str, bytes]]:
    memory = paper.memory
    read = {Path(name) for name in (*memory.typeset.sources, *memory.whole.sources)}
    if kind == "plain":  # A journal makes the bibliography again, in its own style.
        read.update(Path(name) for name in memory.bibliographies if name.endswith((".bib", ".bst")))
    layout = Layout(
        paper.document, (path for path in read if paper.folder.parent not in path.parents)
    )
    texts = {
        path: path.read_text(encoding="utf-8-sig", errors="surrogateescape")
        for path in layout.names
        if path.suffix.lower() in _SOURCES
    }
    scanner = Scanner(texts.values())
    edition = (Arxiv if kind == "arxiv" else Plain)(paper, results, layout.main)

    def rewritten(path: Path, text: str) -> str:
        def new_text(site: Site) -> str | None:
            if site.name == "comment":  # Those of a class or package hold its licence.
                return None if path.suffix in (".sty", ".cls") else site.argument
            new = edition.replace(site, path, text)
            if new is None and site.name in (*FILE_COMMANDS, *LOADERS):
                return layout.renamed(site, text)
            return new

        return rewrite(text, scanner.sites(text), new_text)

    sources = {layout.names[path]: rewritten(path, text) for path, text in texts.items()}
    files = edition.finish(sources)
    files |= {name: path.read_bytes() for path, name in layout.names.items() if path not in texts}
    files |= {name: text.encode(errors="surrogateescape") for name, text in sources.items()}
    return layout.main, files


def _try_compiling(files: dict[str, bytes], main: str, paper: Paper) -> None:
    """As the recipient will: in an empty folder, with no shell escape and no paths of ours."""
    engine = paper.tex.engine
    with tempfile.TemporaryDirectory(prefix=leftovers.prefix()) as scratch:
        for name, content in files.items():
            Path(scratch, name).parent.mkdir(parents=True, exist_ok=True)
            Path(scratch, name).write_bytes(content)
        env = {name: value for name, value in os.environ.items() if not name.endswith("INPUTS")}
        flags = [
            "-interaction=nonstopmode",
            "-file-line-error",
            "-halt-on-error",
            "-no-shell-escape",
        ]
        subprocess.run(
            [
                program(engine, paper.document),
                *flags,
                "-no-pdf" if engine == "xelatex" else "-draftmode",
                f"./{main}",
            ],
            cwd=scratch,
            env={**env, "TEXMFHOME": os.path.join(scratch, "none"), "max_print_line": "100000"},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            check=False,
        )
        log = logs.read_log(Path(scratch, main).with_suffix(".log"))
        error = logs.first_error(log, Path(scratch, main))
    _, missing, rest = log.partition("Package vistrails Warning: No result")
    if error is None and not missing:
        return
    cause = (
        f"No result{rest.splitlines()[0]}"
        if error is None
        else str(error).replace(scratch + os.sep, "")
    )
    raise VtError(
        "the exported paper does not compile on its own",
        "export",
        "Keep the files that it needs in the paper's folder, under plain names.",
        Location(str(paper.document)),
        cause,
    )
