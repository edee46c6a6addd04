"""`vt-publish export`."""

from __future__ import annotations

import argparse
import os
from pathlib import Path

from vt_publish.cli.documents import adapter, adapter_name, end_progress, make_build
from vt_publish.cli.reports import show_report
from vt_publish.errors import Location, VtError

_LATEX_KINDS = ("arxiv", "plain", "overleaf")


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("document", metavar="DOC")
    add(
        "--to",
        required=True,
        choices=_LATEX_KINDS,
        help="arxiv: all that the paper needs; plain: the same without our package; "
        "overleaf: only the package and the results",
    )
    add("-o", "--output", metavar="OUT", help="the zip file (default: DOC-KIND.zip)")
    add("--frozen", action="store_true", help="run nothing; fail if a result is stale")
    add("--engine", choices=("pdflatex", "xelatex", "lualatex"), help="the TeX engine")


def main(args: argparse.Namespace) -> int:
    from vt_publish_latex.export import export

    _, document = adapter(args.document)
    if adapter_name(args.document) != "vt_publish_latex":
        message = f"--to {args.to} is for LaTeX papers"
        raise VtError(
            message, "unknown-document", "Name the main .tex file.", Location(args.document)
        )
    output = Path(
        os.path.abspath(args.output or document.with_name(f"{document.stem}-{args.to}.zip"))
    )
    if output.suffix.lower() != ".zip":
        args.parser.error("the export is a zip file, so OUT must end in .zip")
    run = make_build(args, document)
    try:
        report = export(document, run, args.to, output, args.engine)
    finally:
        end_progress(run)
    return show_report(report, args)
