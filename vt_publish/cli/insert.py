"""`vt-publish insert`."""

from __future__ import annotations

import argparse
from collections.abc import Callable

from vt_publish.answers import Report
from vt_publish.cli.documents import end_progress, make_build
from vt_publish.cli.reports import show_report
from vt_publish_client import Build
from vt_publish_office import documents, editing
from vt_publish_office.host import Position


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("document", metavar="DOC")
    add(
        "reference",
        metavar="REFERENCE",
        help='a source, or what a placeholder would say: "filename=plots.py, output=tides"',
    )
    add("--value", metavar="NAME", help="insert this value of the source, such as mean:.2f")
    where = parser.add_mutually_exclusive_group().add_argument
    where("--after", metavar="NAME", help="Word: a heading or bookmark; the default is the end")
    where("--slide", type=int, metavar="N", help="PowerPoint: the slide, counted from 1")
    add("--shape", metavar="NAME", help="the text box, placeholder or picture on that slide")


def main(args: argparse.Namespace) -> int:
    document = documents.located(args.document)
    anchor = editing.wording(args.reference, args.value)
    position = Position(after=args.after, slide=args.slide, shape=args.shape)
    return edit(args, lambda run: editing.insert(document, run, anchor, position))


def edit(args: argparse.Namespace, job: Callable[[Build], Report]) -> int:
    """Edit and build a document, with progress and a report as `build` gives them."""
    run = make_build(args, args.document)
    try:
        report = job(run)
    finally:
        end_progress(run)
    return show_report(report, args)
