"""`vt-publish build`."""

from __future__ import annotations

import argparse

from vt_publish.cli.documents import Documents


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("documents", nargs="+", metavar="DOC")
    add("-o", "--output", metavar="OUT", help="write the finished document here")
    add("--frozen", action="store_true", help="run nothing; fail if a result is stale")
    add("--force", action="store_true", help="run everything again")
    add("--rerun", action="append", default=[], metavar="NAME", help="run this result again")
    add("--results-only", action="store_true", help="make the results, and skip typesetting")
    add("--engine", choices=("pdflatex", "xelatex", "lualatex"), help="the TeX engine")
    add("--overwrite", action="store_true", help="replace text that was typed over a result")
    add("--track", action="store_true", help="write changes to a Word file as revisions")


def check(args: argparse.Namespace) -> None:
    if args.output and len(args.documents) > 1:
        args.parser.error("-o takes one document")


def main(args: argparse.Namespace) -> int:
    check(args)
    return Documents(args, look=False).run()
