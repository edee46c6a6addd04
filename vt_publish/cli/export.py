"""`vt-publish export`."""

from __future__ import annotations

import argparse
import os
from pathlib import Path

from vt_publish.cli.documents import adapter, adapter_name, end_progress, make_build
from vt_publish.cli.reports import show_report
from vt_publish.errors import Location, VtError

_LATEX_KINDS = ("arxiv", "plain", "overleaf")
_CRATE_OPTIONS = ("dry_run", "exclude", "include_outside", "include_hidden", "license")


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("document", metavar="DOC")
    add(
        "--to",
        required=True,
        type=str.casefold,
        choices=(*_LATEX_KINDS, "site", "prov", "ro-crate"),
        help="arxiv: all that the paper needs; plain: the same without our package; "
        "overleaf: only the package and the results; site: the pages for link_base; "
        "prov: W3C PROV; ro-crate: the document with its code and data",
    )
    add(
        "-o",
        "--output",
        metavar="OUT",
        help="a zip file; for site a folder; for prov a .json or .ttl file, or a folder for both "
        "(default: DOC-KIND, or for Sphinx _build/KIND)",
    )
    add("--frozen", action="store_true", help="run nothing; fail if a result is stale")
    add("--engine", choices=("pdflatex", "xelatex", "lualatex"), help="the TeX engine")
    add = parser.add_argument_group("for ro-crate").add_argument
    add("--dry-run", action="store_true", help="only list what it would hold")
    add("--exclude", action="append", default=[], metavar="PATTERN", help="leave out this data")
    add("--include-outside", action="store_true", help="take inputs from outside the project")
    add("--include-hidden", action="store_true", help="take inputs such as .env")
    add("--license", metavar="URL", help="the licence that you grant, as an address or a name")


def main(args: argparse.Namespace) -> int:
    if args.to != "ro-crate" and any(getattr(args, name) for name in _CRATE_OPTIONS):
        args.parser.error("--dry-run, --exclude, --include-* and --license are for --to ro-crate")
    if args.to not in ("site", "prov") and not (args.output or ".zip").lower().endswith(".zip"):
        args.parser.error("the export is a zip file, so OUT must end in .zip")
    if args.to in _LATEX_KINDS:
        return _export_paper(args)
    from vt_publish.cli.publishing import export_provenance

    return export_provenance(args)


def _export_paper(args: argparse.Namespace) -> int:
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
    run = make_build(args, document)
    try:
        report = export(document, run, args.to, output, args.engine)
    finally:
        end_progress(run)
    return show_report(report, args)
